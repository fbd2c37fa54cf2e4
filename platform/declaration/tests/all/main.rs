//! Declarations as creators write them, checked against a small set of made-up tools.
#![cfg(test)]

mod canonical;
mod cost;
mod faults;
mod language;
mod model;
mod values;

use indexmap::IndexMap;
use inquest_declaration::{
    Action, ArgumentProblem, Checked, Declaration, Expression, Parameter, Problems, Refinement, Shape, Step,
    ToolDescription, ValueType,
};
use inquest_policies::Capability;
use proptest::{prelude::ProptestConfig, test_runner::RngSeed};
use serde_json::{Map, Value};

/// One of EIP-55's examples, which no catalogue lists.
const STRANGER: &str = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed";

const AGENT: &str = r#"name: acme/owner-share
version: 1.0.0
description: Shows how much of a token its owner holds.
inputs:
  token: { type: address, description: The token's address }
permissions:
  networks: [ethereum, base]
  addresses: { returned_by_chain: true, declared: [] }
  tools:
    evm.call@1: { max_calls: 2 }
    evm.storage@1: { max_calls: 1 }
  limits: { calls: 3, time: 10s, report_size: 64KiB }
  signing: false
steps:
  - id: owner
    tool: evm.call
    with: { address: "{{input.token}}", function: "owner() returns (address)" }
  - id: held
    tool: evm.call
    with:
      address: "{{input.token}}"
      function: "balanceOf(address) returns (uint256)"
      args: ["{{owner.value}}"]
  - id: slot
    tool: evm.storage
    with: { address: "{{owner.value}}", slot: 0 }
findings:
  - check: owner.share
    when: "{{slot.is_set}}"
    severity: medium
    title: "The owner holds {{held.value}} base units"
"#;

/// [`AGENT`] with the first of each text replaced.
fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(AGENT.to_owned(), |text, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replacen(from, to, 1)
    })
}

fn check(text: &str) -> Result<Checked, Problems> {
    let address = Parameter::required("address", ValueType::Address, "the account to read");
    let tool = |id: &str, parameters, output| ToolDescription {
        id: id.parse().unwrap(),
        revision: 1,
        capability: Capability::Evm,
        hosts: &[],
        summary: "",
        parameters,
        output,
        least_calls: 1,
        refine: None,
    };
    let function = Parameter::required("function", ValueType::String, "its signature");
    let call =
        tool("evm.call@1", vec![address, function, Parameter::optional("args", ValueType::Any, "")], Shape::Unknown);
    let storage = tool(
        "evm.storage@1",
        vec![address, Parameter::required("slot", ValueType::Uint256, "the slot's number")],
        Shape::record([
            ("value", Shape::from(ValueType::Bytes32)),
            ("is_set", ValueType::Boolean.into()),
            ("writers", Shape::list(ValueType::Address)),
        ]),
    );
    Declaration::check("agent.yaml", text, &[ToolDescription { refine: Some(refine_call), ..call }, storage])
}

fn arguments(step: &Step) -> &IndexMap<String, Expression> {
    let Action::Tool { with, .. } = &step.action else { panic!("{step:?} has no tool") };
    with
}

fn refine_call(arguments: &Map<String, Value>) -> Result<Refinement, ArgumentProblem> {
    let returned = match arguments["function"].as_str() {
        None => return Ok(Refinement::default()),
        Some(function) if function.ends_with("(address)") => ValueType::Address,
        Some(function) if function.ends_with("(uint256)") => ValueType::Uint256,
        Some(_) => {
            return Err(ArgumentProblem { parameter: "function", message: "no result".into(), help: "add one".into() });
        }
    };
    let written = arguments.get("args").and_then(Value::as_array).into_iter().flatten();
    let addresses = written.filter_map(|argument| argument.as_str()?.parse().ok()).collect();
    Ok(Refinement { output: Some(Shape::record([("value", returned)])), addresses, ..Refinement::default() })
}

/// What a terminal would be sent, without colour.
fn render(problems: &Problems) -> String {
    let mut shown = String::new();
    let handler = miette::GraphicalReportHandler::new_themed(miette::GraphicalTheme::none());
    handler.render_report(&mut shown, problems).unwrap();
    shown
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() }
}
