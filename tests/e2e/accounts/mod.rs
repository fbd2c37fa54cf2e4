//! Accounts, quotes and evidence, through the binary and its HTTP API.

mod evidence;
mod keys;
mod publishers;
mod quotes;

use inquest_tests::{Agent, Answer, Served};
use serde_json::{Value, json};

use crate::fixtures::WALLET;

/// The key that `inquest account ARGUMENTS` prints, run on the server's data folder.
fn new_key(served: &Served, arguments: &[&str]) -> String {
    served.inquest.json(&[&["account"], arguments].concat())["key"].as_str().unwrap().to_owned()
}

fn submit(served: &Served, key: &str, request: &Value) -> Answer {
    served.post(key, "/v1/runs?wait=true", request)
}

fn publish(served: &Served, key: &str, agent: &Agent) -> Answer {
    served.post(key, "/v1/agents", &serde_json::from_str(&agent.text()).unwrap())
}

fn balance_run() -> Value {
    json!({"agent": "inquest/balance", "network": "demo", "inputs": {"address": WALLET}})
}

fn with(object: &Value, field: &str, value: impl Into<Value>) -> Value {
    let mut object = object.clone();
    object[field] = value.into();
    object
}

fn column(rows: &Value, field: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}
