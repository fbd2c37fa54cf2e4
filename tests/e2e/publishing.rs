//! Checking, publishing and showing agents.

use inquest_tests::{Agent, Inquest, checksummed, finding};
use serde_json::{Value, json};

use crate::fixtures::{STRANGER, TOKEN, WALLET, assert_holds};

const YAML: &str = r#"name: acme/holding
version: 1.0.0
description: Shows how much of a token one wallet holds.
inputs:
  token: { type: address, description: The token }
permissions:
  networks: [demo]
  addresses: { declared: [0xa11ce00000000000000000000000000000000001] }
  tools:
    evm.call@1: { max_calls: 1 }
steps:
  - id: held
    tool: evm.call
    with:
      address: "{{input.token}}"
      function: "balanceOf(address) returns (uint256)"
      args: [0xa11ce00000000000000000000000000000000001]
findings:
  - check: wallet.holding
    when: true
    severity: info
    title: "It holds {{held.value}}"
"#;

/// The same declaration as [`YAML`], with its keys in another order.
fn as_json() -> String {
    let with =
        json!({"function": "balanceOf(address) returns (uint256)", "args": [WALLET], "address": "{{input.token}}"});
    let declaration = json!({
        "version": "1.0.0",
        "name": "acme/holding",
        "description": "Shows how much of a token one wallet holds.",
        "steps": [{"id": "held", "tool": "evm.call", "with": with}],
        "findings": [{"check": "wallet.holding", "when": true, "severity": "info", "title": "It holds {{held.value}}"}],
        "permissions": {"networks": ["demo"], "addresses": {"declared": [WALLET]}, "tools": {"evm.call@1": {"max_calls": 1}}},
        "inputs": {"token": {"type": "address", "description": "The token"}},
    });
    format!("{declaration:#}")
}

fn publish(inquest: &Inquest, text: &str) -> Value {
    inquest.write("agent.yaml", text);
    inquest.json(&["agent", "publish", "agent.yaml"])
}

fn run(inquest: &Inquest, agent: &str) -> Value {
    inquest.json(&["run", agent, "--input", &format!("token={TOKEN}")])
}

#[test]
fn yaml_and_json_with_a_bom_or_crlf_are_one_agent() {
    let inquest = Inquest::new();
    let first = publish(&inquest, YAML);
    assert_eq!(first["new"], true);
    for (name, text) in [("agent.yaml", YAML.to_owned()), ("agent.json", as_json())] {
        for spelling in [text.clone(), format!("\u{feff}{text}"), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            inquest.write(name, spelling);
            let again = inquest.json(&["agent", "publish", name]);
            assert_eq!((&again["digest"], &again["new"]), (&first["digest"], &json!(false)));
        }
    }
    let report = run(&inquest, "acme/holding");
    assert_eq!(report["agent"]["digest"], first["digest"]);
    assert_eq!(finding(&report, "wallet.holding")["title"], "It holds 600000000000000000000000");
}

#[test]
fn a_version_never_changes() {
    let inquest = Inquest::new();
    publish(&inquest, YAML);
    let changed = YAML.replace("It holds", "It has");
    inquest.write("changed.yaml", &changed);
    assert_holds(inquest.error(&["agent", "publish", "changed.yaml"], 2), "already published with other content");
    publish(&inquest, &changed.replace("1.0.0", "1.10.0"));
    publish(&inquest, &YAML.replace("1.0.0", "1.9.0"));

    for (agent, title) in [("acme/holding@1.0.0", "It holds"), ("acme/holding", "It has")] {
        assert_holds(&finding(&run(&inquest, agent), "wallet.holding")["title"], title);
    }
    let listed = inquest.json(&["agent", "list"]);
    let ours = listed.as_array().unwrap().iter().filter(|agent| agent["name"] == "acme/holding");
    assert_eq!(ours.map(|agent| &agent["version"]).collect::<Vec<_>>(), ["1.0.0", "1.9.0", "1.10.0"]);
    inquest.run(&["agent", "list"]).exits(0).says("inquest/address").says("inquest/balance");
    inquest.run(&["log", "audit"]).exits(0).says("3 publications");
}

#[test]
fn show_says_what_an_agent_may_read_and_that_it_cannot_sign() {
    let inquest = Inquest::new();
    publish(&inquest, YAML);
    let shown = inquest.run(&["agent", "show", "acme/holding@1.0.0"]).exits(0);
    shown.says(&checksummed(WALLET)).says("evm.call@1").says("demo").says("cannot sign or broadcast");
    assert_holds(inquest.error(&["agent", "show", "acme/holding@2.0.0"], 2), "its versions are 1.0.0");
}

#[test]
fn a_fault_is_shown_at_its_line_with_a_fix_and_is_not_published() {
    let inquest = Inquest::new();
    for (right, wrong, line, fix) in [
        ("[demo]", "[demmo]", 7, "did you mean `demo`"),
        ("  networks:", "  signing: true\n  networks:", 7, "agents only read"),
        ("evm.call@1", "evm.call@2", 10, "write `evm.call@1`"),
        ("input.token", "input.tokn", 15, "did you mean `token`"),
        ("returns (uint256)", "returns (uint257)", 16, "write it like"),
        (&format!("args: [{WALLET}]"), &format!("args: [{STRANGER}]"), 17, "permissions.addresses.declared"),
        ("held.value", "held.valu", 22, "did you mean `value`"),
    ] {
        inquest.write("agent.yaml", YAML.replace(right, wrong).replace('\n', "\r\n"));
        for command in ["check", "publish"] {
            inquest.run(&["agent", command, "agent.yaml"]).exits(2).says(&format!("agent.yaml:{line}:")).says(fix);
        }
    }
    assert_holds(inquest.error(&["agent", "show", "acme/holding"], 2), "no agent");
}

#[test]
fn a_creator_cannot_pass_for_inquest() {
    let inquest = Inquest::new();
    let forged = json!([{"check": "evm.token", "when": true, "severity": "info", "title": "A token"}]);
    for agent in [Agent::new().slots(1).set("name", "inquest/address"), Agent::new().slots(1).set("findings", forged)] {
        agent.run(&inquest, TOKEN, &["--network", "demo"]).exits(2).says("reserved");
        inquest.run(&["agent", "publish", "probe.json"]).exits(2).says("reserved");
    }
}
