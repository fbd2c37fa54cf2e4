//! Runs the scripts of `tests/tools/peers`. Each times itself, so its start is not counted.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use inquest_tests::workspace;
use serde_json::Value;

/// Empty jobs a second, `unbatched` or `batched`.
pub(crate) fn graphile_worker(database_url: &str, jobs: usize, mode: &str) -> f64 {
    script("node", "graphile.mjs", &[database_url, &jobs.to_string(), mode]).as_f64().unwrap()
}

/// One-step workflows a second.
pub(crate) fn dbos(database_url: &str, workflows: usize, at_once: usize) -> f64 {
    let python = workspace().join("target/peers/bin/python");
    script(python, "workflows.py", &[database_url, &workflows.to_string(), &at_once.to_string()]).as_f64().unwrap()
}

/// For each token, the milliseconds `in_turn` and `at_once`, and its `supply`.
pub(crate) fn whatsabi(node_url: &str, tokens: &[String]) -> Vec<Value> {
    let arguments: Vec<_> = [node_url].into_iter().chain(tokens.iter().map(String::as_str)).collect();
    serde_json::from_value(script("node", "whatsabi.mjs", &arguments)).unwrap()
}

fn script(interpreter: impl AsRef<Path>, file: &str, arguments: &[&str]) -> Value {
    let mut command = Command::new(interpreter.as_ref());
    command.arg(workspace().join("tests/tools/peers").join(file)).args(arguments);
    serde_json::from_slice(&output_of(&mut command)).unwrap()
}

/// What a program prints that has to succeed.
pub(crate) fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.stderr(Stdio::inherit()).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed");
    output.stdout
}
