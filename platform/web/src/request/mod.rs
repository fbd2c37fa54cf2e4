//! `web.request`: one request that a creator writes.

mod change;
mod compose;

use futures::FutureExt;
use inquest_declaration::{Parameter, Shape, ToolDescription, ValueType};
use inquest_engine::{Arguments, Output, StepError, Tool, Workload, text};
use inquest_gateway::{Cited, Reader};
use inquest_policies::Capability;
use serde_json::json;

pub use self::change::WebChange;
use self::compose::{Composed, Format};

const QUOTED_CHARS: usize = 200;

pub(crate) fn tool() -> Tool {
    let parameters = vec![
        Parameter::required("url", ValueType::Any, "An https:// URL; references may stand in its path and query")
            .in_parts(),
        Parameter::optional("method", ValueType::String, "GET, POST, PUT or DELETE"),
        Parameter::optional(
            "changes",
            ValueType::Boolean,
            "Whether a POST changes something, and so needs an approved plan",
        ),
        Parameter::optional("query", ValueType::Any, "Query parameters, by name; a list is joined with commas"),
        Parameter::optional("headers", ValueType::Any, "Headers, by name"),
        Parameter::optional("body", ValueType::Any, "Its JSON, as a value or as text").in_parts(),
        Parameter::optional("form", ValueType::Any, "Its form fields, by name"),
        Parameter::optional("format", ValueType::String, "How the reply is read: json, or text"),
        Parameter::optional("accept", ValueType::Any, "The statuses besides 2xx that are an answer, like [404]"),
    ];
    let description = ToolDescription {
        id: WebChange::tool(),
        revision: 1,
        capability: Capability::Web,
        hosts: &[],
        summary: "Reads a URL of a host that the agent declares, or builds a request for an approved plan to send.",
        parameters,
        output: Shape::record([("status", Shape::from(ValueType::Number)), ("value", Shape::Unknown)]),
        least_calls: 1,
        refine: Some(compose::refine),
    };
    Tool { description, workload: Workload::Heavy, run: |reader, arguments| run(reader, arguments).boxed() }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let Composed { request, format, accept, changes } = compose::compose(arguments.as_map())?;
    if changes {
        return change::describe(&request, accept);
    }
    let Cited { value: reply, cites } = reader.web(request).await?;
    let (status, is_success) = (reply.status, reply.status / 100 == 2);
    if !is_success && !accept.contains(&status) {
        let said = text::quoted(&text::cut(String::from_utf8_lossy(&reply.body).trim(), QUOTED_CHARS));
        return Err(StepError::citing(format!("the host answered HTTP {status}: {said}"), cites).with_code("status"));
    }
    let value = match format {
        Format::Text => String::from_utf8_lossy(&reply.body).into(),
        Format::Json => match crate::json::exact(&reply.body) {
            Ok(value) => value,
            Err(_) if !is_success || status == 204 => serde_json::Value::Null,
            Err(cause) => return Err(StepError::citing(cause, cites).with_code("malformed")),
        },
    };
    Ok(Output::value(json!({ "status": status.to_string(), "value": value })))
}
