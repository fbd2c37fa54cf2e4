//! Walks through the console in Chromium.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Output, Served, workspace};

/// Runs `tests/browser/SCRIPT.mjs` against a server, and gives what it returns.
#[track_caller]
pub fn browse(served: &Served, script: &str, given: &Value) -> Value {
    let input = served.inquest.write("walk.json", json!({ "url": served.url, "given": given }).to_string());
    let path = workspace().join(format!("tests/browser/{script}.mjs"));
    let output = Command::new("node").arg(path).arg(input).output().expect("Node is installed, as tests/run does");
    Output::new("node", &[script], output).exits(0).json()
}
