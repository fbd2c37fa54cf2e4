//! Builds a request from a step's arguments, with each value encoded for its place.
//!
//! The checker calls the same code, with a mark for every value that only the run knows.

use inquest_declaration::{ArgumentProblem, Part, Parted, Refinement, Shape, ValueType, parse_integer};
use inquest_gateway::{WebRequest, is_sendable_header};
use inquest_policies::{Method, Target};
use serde::Deserialize;
use serde_json::{Map, Number, Value};

/// Stands for a value that only the run knows.
const GAP: &str = "\u{2026}";
const MAX_BODY_BYTES: usize = 256 << 10;
const MAX_HEADER_BYTES: usize = 8 << 10;
/// Servers and proxies let these replace a request's host, path or method.
const STEERING_HEADERS: [&str; 7] =
    ["forwarded", "proxy-", "x-forwarded-", "x-host", "x-http-method", "x-method-override", "x-original-"];

type With = Map<String, Value>;
type Composing<T> = Result<T, ArgumentProblem>;

pub(super) struct Composed {
    pub(super) request: WebRequest,
    pub(super) format: Format,
    pub(super) accept: Vec<u16>,
    /// Whether it is no read, and so is left for an approved plan to send.
    pub(super) changes: bool,
}

pub(super) enum Format {
    Json,
    Text,
}

pub(super) fn refine(with: &With) -> Composing<Refinement> {
    let mut with = with.clone();
    if let Some(name) = ["method", "changes"].into_iter().find(|name| with.get(*name).is_some_and(Value::is_null)) {
        return Err(problem(
            name,
            "it cannot be a reference",
            "write it out, so that users can see what the agent does",
        ));
    }
    with.retain(|_, value| !value.is_null());
    with.values_mut().for_each(fill_gaps);
    let writes = compose(&with)?.changes;
    let target = Target::parse(method(&with)?, &url(&with)?)
        .map_err(|refusal| problem("url", refusal, "write it like https://api.example.com/v1/prices"))?;
    // The run ends before a change is sent, so no step can see its reply.
    let output = writes.then(|| Shape::record([("url", ValueType::String)]));
    Ok(Refinement { output, writes, web: Some(target.with_gaps_at(GAP)), ..Refinement::default() })
}

fn fill_gaps(value: &mut Value) {
    match value {
        Value::Null => *value = GAP.into(),
        Value::Array(elements) => elements.iter_mut().for_each(fill_gaps),
        Value::Object(fields) => fields.values_mut().for_each(fill_gaps),
        _ => {}
    }
}

pub(super) fn compose(with: &With) -> Composing<Composed> {
    let (method, body) = (method(with)?, body(with)?);
    if method == Method::Get && body.is_some() {
        return Err(problem("method", "a GET has no body", "add `method: POST`, or use `query`"));
    }
    let (content_type, body) = body.unzip();
    if body.as_ref().is_some_and(|body| body.len() > MAX_BODY_BYTES) {
        return Err(problem("body", format!("it is larger than {MAX_BODY_BYTES} bytes"), "send less"));
    }
    let format = match with.get("format").and_then(Value::as_str) {
        None | Some("json") => Format::Json,
        Some("text") => Format::Text,
        Some(other) => return Err(problem("format", format!("{other:?} is no format"), "write json or text")),
    };
    let mut request = WebRequest::new(method, url(with)?, body.unwrap_or_default());
    let accepted = matches!(format, Format::Json).then_some(("accept", "application/json"));
    for (name, value) in accepted.into_iter().chain(content_type.map(|kind| ("content-type", kind))) {
        request = request.with_header(name, value);
    }
    for (name, value) in headers(with)? {
        request = request.with_header(&name, &value);
    }
    Ok(Composed { request, format, accept: accept(with)?, changes: changes(with, method)? })
}

fn method(with: &With) -> Composing<Method> {
    let written = with.get("method").and_then(Value::as_str).unwrap_or("GET");
    written.parse().map_err(|cause| problem("method", cause, "write GET, POST, PUT or DELETE"))
}

fn changes(with: &With, method: Method) -> Composing<bool> {
    match with.get("changes").and_then(Value::as_bool) {
        Some(true) if method == Method::Get => Err(problem("changes", "a GET only reads", "add `method: POST`")),
        Some(false) if method.always_changes() => {
            Err(problem("changes", format!("a {method} always does"), "remove it"))
        }
        said => Ok(said.unwrap_or(method.always_changes())),
    }
}

fn url(with: &With) -> Composing<String> {
    let unwritten = || {
        problem("url", "the host must be written out", "start it like https://api.example.com/, then use references")
    };
    let Some(Parted::Parts(parts)) = parted(with, "url") else { return Err(unwritten()) };
    let mut url = String::new();
    for part in parts {
        match part {
            Part::Written(text) if text.contains('#') => {
                return Err(problem("url", "a fragment is never sent", "remove it, or write `#` as %23"));
            }
            Part::Written(text) => url += &text,
            Part::Given { .. } if !url.split_once("://").is_some_and(|(_, rest)| is_past_host(rest)) => {
                return Err(unwritten());
            }
            Part::Given { value } => match text_of(&value, "url")? {
                text if text.is_empty() && !url.contains('?') => {
                    return Err(problem("url", "a value in the path is empty", "give it some text"));
                }
                text => url += &WebRequest::encode(&text),
            },
        }
    }
    let query = WebRequest::encode_pairs(pairs(with, "query")?);
    if !query.is_empty() {
        url.extend([if url.contains('?') { "&" } else { "?" }, &query]);
    }
    Ok(url)
}

/// URL parsers skip any further slashes before the host.
fn is_past_host(after_scheme: &str) -> bool {
    after_scheme.starts_with(char::is_alphanumeric) && after_scheme.contains(['/', '?'])
}

fn headers(with: &With) -> Composing<Vec<(String, String)>> {
    let mut headers = pairs(with, "headers")?;
    for (name, value) in &mut headers {
        let is_plain = |character: char| character.is_ascii_graphic() || character == ' ';
        let encode = |it: char| if is_plain(it) { it.to_string() } else { WebRequest::encode(&it.to_string()) };
        *value = value.chars().map(encode).collect();
        let lower = name.to_ascii_lowercase().replace('_', "-");
        let is_steering = lower == "x-rewrite-url" || STEERING_HEADERS.iter().any(|start| lower.starts_with(start));
        if is_steering || !is_sendable_header(name, value) {
            return Err(problem("headers", format!("an agent cannot set the header {name:?}"), "remove it"));
        }
    }
    if headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > MAX_HEADER_BYTES {
        return Err(problem("headers", format!("they are larger than {MAX_HEADER_BYTES} bytes"), "send less"));
    }
    Ok(headers)
}

/// Its content type and its text.
fn body(with: &With) -> Composing<Option<(&'static str, String)>> {
    let json = match (parted(with, "body"), with.contains_key("form")) {
        (None, false) => return Ok(None),
        (Some(_), true) => return Err(problem("form", "a request has one body", "remove `body` or `form`")),
        (None, true) => {
            return Ok(Some(("application/x-www-form-urlencoded", WebRequest::encode_pairs(pairs(with, "form")?))));
        }
        (Some(Parted::Value(value)), false) => value.to_string(),
        (Some(Parted::Parts(parts)), false) => json_text(&parts)?,
    };
    Ok(Some(("application/json", json)))
}

/// Within quotes a value is escaped. Outside them it is one JSON value, and decimal text is a number.
fn json_text(parts: &[Part]) -> Composing<String> {
    let (mut json, mut is_in_quotes, mut is_escaped) = (String::new(), false, false);
    let malformed = || problem("body", "its text is not JSON", "write JSON, or the value itself as a mapping");
    for part in parts {
        match part {
            Part::Written(text) => {
                for character in text.chars() {
                    is_in_quotes ^= character == '"' && !is_escaped;
                    is_escaped = character == '\\' && !is_escaped;
                }
                json += text;
            }
            Part::Given { .. } if is_escaped => return Err(malformed()),
            Part::Given { value } if is_in_quotes => {
                let quoted = Value::from(text_of(value, "body")?).to_string();
                json += quoted.get(1..quoted.len() - 1).unwrap_or_default();
            }
            Part::Given { value: Value::String(text) } if text.parse::<Number>().is_ok() => json += text,
            Part::Given { value } => json += &value.to_string(),
        }
    }
    serde_json::from_str::<serde::de::IgnoredAny>(&json).map(|_| json).map_err(|_| malformed())
}

fn accept(with: &With) -> Composing<Vec<u16>> {
    let wrong = || problem("accept", "it must be a list of HTTP statuses", "write it like [404]");
    let listed = with.get("accept").map(|accept| accept.as_array().ok_or_else(wrong)).transpose()?;
    let status = |value| u16::try_from(parse_integer(value).ok()?).ok().filter(|status| (100..600).contains(status));
    listed.into_iter().flatten().map(|value| status(value).ok_or_else(wrong)).collect()
}

fn parted(with: &With, name: &str) -> Option<Parted> {
    Parted::deserialize(with.get(name)?).ok()
}

fn pairs(with: &With, name: &'static str) -> Composing<Vec<(String, String)>> {
    let wrong = || problem(name, "it must be a mapping", "write `{ name: value }`");
    let fields = with.get(name).map(|fields| fields.as_object().ok_or_else(wrong)).transpose()?;
    fields.into_iter().flatten().map(|(key, value)| Ok((key.clone(), text_of(value, name)?))).collect()
}

fn text_of(value: &Value, parameter: &'static str) -> Composing<String> {
    match value {
        Value::Null => Err(problem(parameter, "a value in it is missing", "leave it out with `filter` or `pick`")),
        Value::String(text) => Ok(text.clone()),
        Value::Array(elements) => {
            Ok(elements.iter().map(|element| text_of(element, parameter)).collect::<Composing<Vec<_>>>()?.join(","))
        }
        Value::Object(_) => Err(problem(parameter, "a record cannot stand in text", "refer to one of its fields")),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
    }
}

fn problem(parameter: &'static str, message: impl ToString, help: &str) -> ArgumentProblem {
    ArgumentProblem { parameter, message: message.to_string(), help: help.to_owned() }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_value_stays_one_value(value in r#"([./\\?#&=@:"{}% \r\naé]|%2e|%2f){1,8}"#) {
            let given = json!({ "value": value });
            let with = json!({
                "url": { "parts": ["https://a.io/v1/", given, "/b?q=", given] },
                "body": { "parts": [r#"{"in": "\"x"#, given, r#"", "out": "#, given, "}"] },
            });
            let with = with.as_object().unwrap();
            let url = url(with).unwrap();
            let pairs: Vec<_> = url::Url::parse(&url).unwrap().query_pairs().into_owned().collect();
            prop_assert_eq!(pairs, [("q".to_owned(), value.clone())]);
            if let Ok(target) = Target::parse(Method::Get, &url) {
                let segments: Vec<_> = target.url().path_segments().unwrap().collect();
                prop_assert!(target.host().as_str() == "a.io" && matches!(segments[..], ["v1", _, "b"]));
            }
            let body: Value = serde_json::from_str(&body(with).unwrap().unwrap().1).unwrap();
            prop_assert_eq!(body, json!({ "in": format!("\"x{value}"), "out": value }));
        }
    }
}
