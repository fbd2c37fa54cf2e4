//! Web reads: the guard by itself, then `web.request` and secrets through the binary. Every host is a server on loopback.

mod guard;
mod requests;
mod secrets;
mod transport;

use inquest_tests::{Inquest, Reply, WebServer, step};
use serde_json::{Value, json};

const HOST: &str = "api.example.com";
const OTHER: &str = "cdn.example.com";
const POLICY: &str = "[web]\n'*.example.com' = { allow = true, query_api = true, requests_per_second = 1000 }";

fn server(hook: impl Fn(&inquest_tests::Request) -> Reply + Send + Sync + 'static) -> WebServer {
    WebServer::start(&[HOST, OTHER], hook)
}

fn installation(server: &WebServer) -> Inquest {
    Inquest::new().with_web(server).with_policy(POLICY)
}

/// An agent with no network and one text input, `x`, whose step `read` is this request.
fn agent(with: Value) -> Value {
    json!({
        "name": "acme/reader",
        "version": "1.0.0",
        "inputs": {"x": {"type": "string", "default": "plain"}},
        "permissions": {
            "tools": {"web.request@1": {"max_calls": 5}},
            "web": {HOST: {"paths": ["/v1"], "methods": ["GET", "POST"]}},
        },
        "steps": [{"id": "read", "tool": "web.request", "with": with}],
    })
}

fn getting(path: &str) -> Value {
    agent(json!({"url": format!("https://{HOST}{path}")}))
}

/// The report of a run, whatever its status, once its bundle has replayed.
#[track_caller]
fn run(inquest: &Inquest, agent: &Value, options: &[&str]) -> Value {
    inquest.write("agent.json", agent.to_string());
    let output = inquest.run(&[&["run", "agent.json", "--json"], options].concat());
    let report = output.json();
    assert!(report["run"].is_string(), "{output}");
    inquest.assert_replays(&report);
    report
}

#[track_caller]
fn assert_failed(report: &Value, phrase: &str) {
    let read = step(report, "read");
    assert!(read["error"].as_str().is_some_and(|error| error.contains(phrase)), "no {phrase:?} in {read:#}");
    assert_ne!(report["status"], "complete");
}

fn paths(server: &WebServer) -> Vec<String> {
    server.requests().into_iter().map(|request| request.path).collect()
}
