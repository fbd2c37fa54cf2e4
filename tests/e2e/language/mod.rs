//! The workflow language through the binary, on the demo snapshot unless a test needs a node.

mod checking;
mod conditions;
mod documented;
mod flow;
mod inputs;
mod limits;
mod outputs;
mod transforms;

use inquest_tests::{Agent, Inquest, finding, step};
use serde_json::{Value, json};

use crate::fixtures::TOKEN;

/// The four tokens of the demo network. Each has a supply of a million, with 18 decimals.
const TOKENS: [&str; 4] = [
    TOKEN,
    "0xde30000000000000000000000000000000000002",
    "0xde30000000000000000000000000000000000003",
    "0xde30000000000000000000000000000000000004",
];
const SUPPLY: &str = "1000000000000000000000000";

/// An agent with these steps, which may call contracts and read slots.
fn agent(steps: Value) -> Agent {
    let tools = json!({"evm.call@1": {"max_calls": 1000}, "evm.storage@1": {"max_calls": 1000}});
    Agent::new().set("steps", steps).set("permissions/tools", tools)
}

fn call(id: &str, address: &str, function: &str) -> Value {
    json!({"id": id, "tool": "evm.call", "with": {"address": address, "function": function}})
}

fn supply(id: &str, address: &str) -> Value {
    call(id, address, "totalSupply() returns (uint256)")
}

fn transform(id: &str, name: &str, with: Value) -> Value {
    json!({"id": id, "transform": name, "with": with})
}

/// Runs an agent on the demo token with further inputs, and checks that the run replays.
#[track_caller]
fn run(agent: &Agent, inputs: &[&str]) -> Value {
    let inquest = Inquest::new();
    let inputs = inputs.iter().flat_map(|input| ["--input", input]);
    let options: Vec<_> = inputs.chain(["--network", "demo", "--json"]).collect();
    let report = agent.run(&inquest, TOKEN, &options).exits(0).json();
    inquest.assert_replays(&report);
    report
}

/// The entries of a step in a loop, one for each pass.
fn passes<'a>(report: &'a Value, id: &str) -> Vec<&'a Value> {
    report["steps"].as_array().unwrap().iter().filter(|step| step["id"] == id).collect()
}

#[track_caller]
fn outcome<'a>(report: &'a Value, check: &str) -> &'a str {
    finding(report, check)["outcome"].as_str().unwrap()
}

/// Runs one transform with each `with`. Each must give the value beside it, or fail with the phrase in `{"fails": …}`.
#[track_caller]
fn assert_gives(name: &str, cases: &[(Value, Value)]) {
    let steps = cases.iter().enumerate().map(|(at, (with, _))| transform(&format!("case_{at}"), name, with.clone()));
    let report = run(&agent(steps.collect()), &[]);
    for (at, (with, expected)) in cases.iter().enumerate() {
        let step = step(&report, &format!("case_{at}"));
        match expected["fails"].as_str() {
            Some(phrase) => assert!(step["error"].as_str().is_some_and(|it| it.contains(phrase)), "{with}: {step}"),
            None => assert_eq!(step["output"]["value"], *expected, "{with}: {step}"),
        }
    }
}

fn fails(phrase: &str) -> Value {
    json!({"fails": phrase})
}
