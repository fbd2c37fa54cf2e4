//! `inquest doctor`.

mod evm;
mod installation;
mod solana;

use inquest_tests::{Inquest, Output};
use serde_json::{Value, json};

/// With patience enough for a busy machine.
fn doctor(inquest: &Inquest, arguments: &[&str]) -> Output {
    inquest.run(&[&["doctor", "--timeout", "60"], arguments].concat())
}

#[track_caller]
fn diagnosis(inquest: &Inquest, arguments: &[&str], code: i32) -> Value {
    doctor(inquest, &[arguments, &["--json"]].concat()).exits(code).json()
}

#[track_caller]
fn check<'a>(checks: &'a Value, name: &str) -> &'a Value {
    let found = checks.as_array().unwrap().iter().find(|check| check["check"] == name);
    found.unwrap_or_else(|| panic!("no check {name} in {checks:#}"))
}

/// Each check whose answer is not yes, as `name: answer`.
fn shortfalls(checks: &Value) -> Vec<String> {
    let short = checks.as_array().unwrap().iter().filter(|check| check["works"] != "yes");
    short.map(|check| format!("{}: {}", check["check"].as_str().unwrap(), check["works"].as_str().unwrap())).collect()
}

fn of_upstream(diagnosis: &Value, position: usize) -> &Value {
    &diagnosis["networks"][0]["upstreams"][position]["checks"]
}

fn refusal(code: i64, message: &str) -> Option<Value> {
    Some(json!({"error": {"code": code, "message": message}}))
}
