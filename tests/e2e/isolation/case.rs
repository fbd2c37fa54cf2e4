use inquest_tests::{Answer, Served};
use serde_json::{Value, json};

/// One request to a route or a tool.
pub(super) struct Case {
    /// `GET /v1/runs/{run}`, or a tool's name.
    pub(super) name: String,
    pub(super) kind: Kind,
    /// For a tool, the scopes of which it needs one. A route's are in the document.
    pub(super) tool_scopes: Vec<String>,
    /// `None` for a tool.
    pub(super) path: Option<String>,
    pub(super) body: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Hidden,
    Same,
    Scoped,
}

impl Case {
    /// It names one of the owner's objects: by these values of its path, or in its body or query.
    pub(super) fn hidden(operation: &str, values: &[&str]) -> Self {
        let mut values = values.iter();
        let segments = operation.split_once(' ').unwrap().1.split('/');
        let path: Vec<_> = segments.map(|it| if it.starts_with('{') { *values.next().unwrap() } else { it }).collect();
        Self {
            name: operation.into(),
            kind: Kind::Hidden,
            tool_scopes: Vec::new(),
            path: Some(path.join("/")),
            body: Value::Null,
        }
    }

    /// A list or a search, in which a stranger must find nothing of the owner's.
    pub(super) fn same(operation: &str) -> Self {
        Self { kind: Kind::Same, ..Self::hidden(operation, &[]) }
    }

    /// It involves no other account's object, or is the operator's.
    pub(super) fn scoped(operation: &str, values: &[&str]) -> Self {
        Self { kind: Kind::Scoped, ..Self::hidden(operation, values) }
    }

    /// A tool that is given one of the owner's objects.
    pub(super) fn tool(name: &str, arguments: Value) -> Self {
        Self { name: name.into(), kind: Kind::Hidden, tool_scopes: vec!["run".into()], path: None, body: arguments }
    }

    /// A tool that names no object.
    pub(super) fn built_in_tool(name: &str) -> Self {
        Self { kind: Kind::Scoped, ..Self::tool(name, json!({})) }
    }

    pub(super) fn body(self, body: Value) -> Self {
        Self { body, ..self }
    }

    pub(super) fn query(self, query: &str) -> Self {
        Self { path: self.path.map(|path| format!("{path}?{query}")), ..self }
    }

    pub(super) fn send(&self, served: &Served, key: &str) -> Answer {
        let Some(path) = &self.path else {
            return call_mcp(served, key, "tools/call", json!({"name": self.name, "arguments": self.body}));
        };
        let body = if self.body.is_null() { String::new() } else { self.body.to_string() };
        served.request(self.name.split(' ').next().unwrap(), key, path, &body)
    }

    pub(super) fn is_not_found(&self, answer: &Answer) -> bool {
        self.failed_with(answer, 404, "not_found")
    }

    pub(super) fn is_forbidden(&self, answer: &Answer) -> bool {
        self.failed_with(answer, 403, "forbidden")
    }

    fn failed_with(&self, answer: &Answer, status: u16, code: &str) -> bool {
        if self.path.is_some() {
            return answer.status == status && answer.json()["code"] == code;
        }
        let text = answer.text().replace('\\', "");
        text.contains(&format!("\"code\":\"{code}\""))
    }
}

pub(crate) fn call_mcp(served: &Served, key: &str, method: &str, params: Value) -> Answer {
    let bearer = format!("Bearer {key}");
    let mut headers = vec![
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
        ("mcp-protocol-version", "2025-11-25"),
    ];
    headers.extend((!key.is_empty()).then_some(("authorization", bearer.as_str())));
    served.send(
        "POST",
        "/mcp",
        &headers,
        json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
    )
}
