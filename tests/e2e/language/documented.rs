//! The manual's examples do what it says.

use inquest_tests::{Anvil, Inquest, finding, step_output};

use crate::fixtures::{TOKEN, demo_genesis};

/// The fenced blocks of a page, each with its language.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

#[test]
fn each_declaration_gives_the_lines_shown_after_it() {
    let (inquest, mut commands) = (Inquest::new(), 0);
    for (language, block) in blocks(include_str!("../../../docs/declarations.md")) {
        if language == "yaml" {
            inquest.write("agent.yaml", block);
            inquest.run(&["agent", "check", "agent.yaml"]).exits(0);
        } else if let Some((command, lines)) = block.strip_prefix("$ inquest ").and_then(|it| it.split_once('\n')) {
            let output = inquest.run(&command.split(' ').collect::<Vec<_>>()).exits(0);
            lines
                .lines()
                .fold(output, |output, line| output.says(&line.split_whitespace().collect::<Vec<_>>().join(" ")));
            commands += 1;
        }
    }
    assert!(commands >= 2);
}

#[test]
fn each_transform_gives_the_value_in_its_comment() {
    let (_, declaration) = blocks(include_str!("../../../docs/transforms.md")).next().unwrap();
    let inquest = Inquest::new();
    inquest.write("agent.yaml", declaration);
    let report = inquest.json(&["run", "agent.yaml"]);
    let examples: Vec<_> =
        declaration.lines().filter_map(|line| line.strip_prefix("  - id: ")?.split_once('#')).collect();
    assert_eq!(examples.len(), inquest_declaration::TransformKind::ALL.len());
    for (id, expected) in examples {
        let expected: serde_json::Value = serde_json::from_str(expected).unwrap();
        assert_eq!(step_output(&report, id.trim())["value"], expected, "{id}");
    }
}

/// Users' own files depend on each name in this one.
const FIXED_NAMES: &str = r#"name: acme/owner-share
version: 1.0.0
description: Shows how much of a token its owner holds.
inputs:
  token: { type: address, description: The token's address }
permissions:
  networks: [ethereum, base]
  addresses: { returned_by_chain: true, declared: [] }
  tools:
    evm.call@1: { max_calls: 2 }
  limits: { calls: 2, time: 10s, report_size: 64KiB }
  signing: false
  broadcasting: false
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
  - id: whale
    script: "export default (input) => ({ large: BigInt(input.held) > 10n ** 24n })"
    with: { held: "{{held.value}}" }
findings:
  - check: owner.share
    when: "{{whale.large}}"
    severity: medium
    title: "The owner holds {{held.value}} base units"
"#;

#[test]
fn the_declaration_with_the_fixed_names_runs() {
    let (inquest, node) = (Inquest::new(), Anvil::with_genesis(&demo_genesis(1)));
    inquest.write("agent.yaml", FIXED_NAMES);
    inquest.run(&["agent", "check", "agent.yaml"]).exits(0);
    let report = inquest.json(&["run", "agent.yaml", "--input", &format!("token={TOKEN}"), "--rpc", node.url()]);
    let share = finding(&report, "owner.share");
    assert_eq!([&report["status"], &share["outcome"]], ["complete", "not_found"]);
    assert_eq!(share["title"], "The owner holds 600000000000000000000000 base units");
}
