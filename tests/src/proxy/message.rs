//! What passes through the proxy.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::rpc;

/// An HTTP request that reached the proxy.
#[derive(Clone, Debug)]
pub struct Request {
    /// Such as `GET`.
    pub method: String,
    /// The path, with its query.
    pub path: String,
    /// The headers, by lower-case name.
    pub headers: BTreeMap<String, String>,
    /// The body, as sent.
    pub body: String,
    pub(super) node: String,
}

impl Request {
    /// Whether the body is an array of calls.
    pub fn is_batch(&self) -> bool {
        self.body.trim_start().starts_with('[')
    }

    /// The one call, or the members of the batch.
    pub fn calls(&self) -> Vec<Value> {
        match serde_json::from_str(&self.body).unwrap() {
            Value::Array(members) => members,
            call => vec![call],
        }
    }

    /// Whether any of its calls has this method.
    pub fn asks(&self, method: &str) -> bool {
        self.calls().iter().any(|call| call["method"] == method)
    }

    /// The node's reply, byte for byte.
    pub fn forward(&self) -> Reply {
        self.post(&self.body)
    }

    /// Answers each call with `hook`'s `{"result": …}` or `{"error": …}`, or with the node's answer where it has none.
    pub fn answer_each(&self, hook: impl Fn(&Value) -> Option<Value>) -> Reply {
        let answer = |call: &Value| match hook(call) {
            Some(mut answer) => {
                answer["jsonrpc"] = json!("2.0");
                answer["id"] = call["id"].clone();
                answer.to_string()
            }
            None => self.post(&call.to_string()).body,
        };
        let members = self.calls().iter().map(answer).collect::<Vec<_>>().join(",");
        Reply::text(200, if self.is_batch() { format!("[{members}]") } else { members })
    }

    fn post(&self, body: &str) -> Reply {
        rpc::post(&self.node, body).unwrap_or_else(|error| Reply::text(502, error.to_string()))
    }
}

/// An HTTP reply.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// Headers besides the type and the length.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: String,
}

impl Reply {
    /// A reply with any body.
    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// A reply with a JSON body.
    pub fn json(status: u16, body: &Value) -> Self {
        Self::text(status, body.to_string())
    }

    /// Adds a header.
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// The same reply with another status.
    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// The body as JSON.
    pub fn parsed(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error} in {}", self.body))
    }
}
