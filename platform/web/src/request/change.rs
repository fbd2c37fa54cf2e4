//! A request that changes something. A run only describes it: the gateway has no way to send one.

use std::collections::BTreeMap;

use inquest_declaration::Severity;
use inquest_engine::{Finding, Output, StepError};
use inquest_gateway::{Citations, WebRequest};
use inquest_policies::{Method, ToolId};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// A request for an approved plan to send. It holds no key. It is the `data` of the finding [`Self::CHECK`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WebChange {
    /// POST, PUT or DELETE.
    pub method: Method,
    /// With its values encoded.
    pub url: String,
    /// By their names in lower case.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Empty for none.
    #[serde(default)]
    pub body: String,
    /// The statuses besides 2xx that count as success.
    #[serde(default)]
    pub accept: Vec<u16>,
}

impl WebChange {
    /// The check whose finding holds one.
    pub const CHECK: &str = "web.change";

    /// The tool that builds them.
    pub fn tool() -> ToolId {
        ToolId { name: "web.request".into(), version: 1 }
    }
}

pub(super) fn describe(request: &WebRequest, accept: Vec<u16>) -> Result<Output, StepError> {
    let change = WebChange::deserialize(json!(request)).map_err(|error| StepError::new(error.to_string()))?;
    let (title, value) = (format!("{} {} is to be sent", change.method, change.url), json!({ "url": change.url }));
    let finding = Finding::found(WebChange::CHECK, Severity::Info, title, &Citations::default());
    Ok(Output { value, findings: vec![finding.with_data(json!(WebChange { accept, ..change }))] })
}
