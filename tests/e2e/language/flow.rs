//! Branches and loops: their results, their rounds and their order.

use inquest_tests::{Inquest, Proxy, checksummed, finding, findings, refused_rules, step, step_output};
use serde_json::{Value, json};

use super::{Agent, SUPPLY, TOKENS, agent, call, outcome, passes, run, supply, transform};
use crate::fixtures::{STRANGER, TOKEN, WALLET, assert_holds, demo_node};

fn over_tokens(max: u32, steps: Value) -> Agent {
    agent(json!([{"id": "each", "for_each": "{{input.tokens}}", "as": "token", "max": max, "steps": steps}]))
        .set("inputs/tokens/type", "address[]")
}

fn tokens(list: &[&str]) -> String {
    format!("tokens={}", list.join(","))
}

#[test]
fn only_the_branch_that_is_taken_reads() {
    let steps = json!([{
        "id": "choice",
        "if": "{{input.wanted}} == name",
        "then": [call("name", Agent::SUBJECT, "name() returns (string)")],
        "else": [{"id": "inner", "if": true, "then": [call("symbol", Agent::SUBJECT, "symbol() returns (string)")]}],
    }]);
    let agent = agent(steps)
        .set("inputs/wanted/type", "string")
        .set("findings", json!([{"check": "acme.name", "title": "{{name.value}}"}]));
    let (then, otherwise) = (run(&agent, &["wanted=name"]), run(&agent, &["wanted=symbol"]));
    assert_eq!(*step_output(&then, "choice"), json!({"holds": true, "value": "Demo Token"}));
    assert_eq!(*step_output(&otherwise, "choice"), json!({"holds": false, "value": "DEMO"}));
    assert_eq!(step(&then, "symbol")["status"], "skipped");
    assert_eq!(
        step(&otherwise, "symbol")["within"],
        json!([{"step": "choice", "branch": "else"}, {"step": "inner", "branch": "then"}])
    );
    assert_eq!((findings(&then, "acme.name").len(), findings(&otherwise, "acme.name").len()), (1, 0));
    for report in [then, otherwise] {
        assert_eq!((&report["status"], &report["usage"]["calls"]), (&json!("complete"), &json!(1)));
    }
}

#[test]
fn a_condition_that_cannot_be_decided_takes_neither_branch() {
    let steps =
        json!([{"id": "choice", "if": "{{network.id}} > 1", "then": [], "else": [supply("supply", Agent::SUBJECT)]}]);
    let report = run(&agent(steps), &[]);
    assert_eq!((outcome(&report, "inquest.if"), outcome(&report, "evm.call")), ("not_checked", "not_checked"));
    assert_eq!(report["usage"]["calls"], 0);
}

#[test]
fn the_passes_of_a_loop_share_rounds_on_a_real_node() {
    let mut held = call("held", "{{token}}", "balanceOf(address) returns (uint256)");
    held["with"]["args"] = json!(["{{owner.value}}"]);
    let steps = json!([
        call("owner", Agent::SUBJECT, "owner() returns (address)"),
        {"id": "owned", "if": "{{owner.value}} != 0", "then": [held]},
        supply("supply", "{{token}}"),
    ]);
    let (node, inquest) = (demo_node(), Inquest::new());
    let proxy = Proxy::start(node.url());
    let options = ["--input", &tokens(&TOKENS), "--rpc", proxy.url(), "--json"];
    let report = over_tokens(4, steps).run(&inquest, TOKEN, &options).exits(0).json();
    inquest.assert_replays(&report);

    assert_eq!(step_output(&report, "each")["value"], json!(vec![SUPPLY; 4]));
    assert_eq!((&report["usage"]["calls"], &report["usage"]["rounds"]), (&json!(9), &json!(2)));
    assert_eq!(proxy.calls_of("eth_call").len(), 9);
    let owners = passes(&report, "owner");
    assert_eq!(owners.iter().map(|it| it["calls"].clone()).collect::<Value>(), json!([1, 0, 0, 0]));
    assert_eq!(owners[3]["output"]["value"], checksummed(WALLET));
    assert_eq!(
        passes(&report, "held")[2]["within"],
        json!([{"step": "each", "pass": 2}, {"step": "owned", "branch": "then"}])
    );
}

#[test]
fn a_budget_is_spent_in_the_order_written() {
    let slot =
        |id, slot: &str| json!({"id": id, "tool": "evm.storage", "with": {"address": Agent::SUBJECT, "slot": slot}});
    let steps = json!([
        {"id": "each", "for_each": "{{slots.value}}", "max": 3, "steps": [slot("looped", "{{item}}")]},
        slot("after", "9"),
        transform("slots", "flatten", json!({"list": [[0, 1], 2]})),
    ]);
    let report = run(&agent(steps).set("permissions/tools/evm.storage@1/max_calls", 2), &[]);
    assert_eq!(refused_rules(&report), ["looped[2]: tool_calls", "after: tool_calls"]);
    let order: Value = report["steps"].as_array().unwrap().iter().map(|step| step["id"].clone()).collect();
    assert_eq!(order, json!(["each", "looped", "looped", "looped", "after", "slots"]));
}

#[test]
fn a_loop_that_meets_its_bound_says_so() {
    let agent = over_tokens(3, json!([supply("supply", "{{token}}")])).set(
        "findings",
        json!([{"check": "acme.empty", "when": "{{each.value}} contains 0", "title": "One has no supply"}]),
    );
    let whole = run(&agent, &[&tokens(&TOKENS[..3])]);
    assert_eq!((&whole["status"], outcome(&whole, "acme.empty")), (&json!("complete"), "not_found"));

    let cut = run(&agent, &[&tokens(&TOKENS)]);
    assert_eq!((&cut["status"], outcome(&cut, "acme.empty")), (&json!("partial"), "not_checked"));
    assert_eq!(
        finding(&cut, "inquest.loop")["title"],
        "Loop each left out 1 element: its `max` is 3, and the list has 4"
    );
    let result = json!({"value": vec![SUPPLY; 3], "count": "3", "total": "4", "truncated": true, "errors": []});
    assert_eq!(*step_output(&cut, "each"), result);

    let none = run(&agent, &["tokens="]);
    assert_eq!((&step_output(&none, "each")["value"], &none["status"]), (&json!([]), &json!("complete")));
}

#[test]
fn a_pass_that_fails_costs_only_itself() {
    let agent = over_tokens(
        3,
        json!([
            supply("supply", "{{token}}"),
            transform("half", "math", json!({"expression": "{{supply.value}} / 2e23"}))
        ]),
    )
    .set(
        "findings",
        json!([{"check": "acme.empty", "when": "{{each.value}} contains 0", "title": "One has no supply"}]),
    );
    let report = run(&agent, &[&tokens(&[TOKEN, STRANGER, TOKENS[1]])]);
    let result = step_output(&report, "each");
    assert_eq!((&result["value"], &result["errors"][0]["index"]), (&json!(["5", "5"]), &json!("1")));
    assert_holds(&result["errors"][0]["error"]["message"], "returned nothing");
    assert_holds(&finding(&report, "evm.call")["title"], "Step supply[1] failed");
    assert_eq!(outcome(&report, "acme.empty"), "not_checked");
}

#[test]
fn loops_nest_and_collect_what_applies() {
    let mut product = transform("product", "math", json!({"expression": "{{row}} * {{item}} * {{scale.value}}"}));
    product["when"] = "{{row}} != {{item}}".into();
    let steps = json!([
        {
            "id": "rows", "for_each": [2, 3], "as": "row",
            "steps": [{"id": "cells", "for_each": [2, 3, 5], "steps": [product]}],
            "collect": {"at": "{{index}}", "cells": "{{cells.value}}"},
        },
        transform("scale", "math", json!({"expression": "10"})),
    ]);
    let report = run(&agent(steps), &[]);
    let rows = json!([{"at": "0", "cells": ["60", "100"]}, {"at": "1", "cells": ["60", "150"]}]);
    assert_eq!((&step_output(&report, "rows")["value"], &report["status"]), (&rows, &json!("complete")));
}

#[test]
fn what_cannot_be_collected_is_not_checked() {
    let steps = json!([{
        "id": "each", "for_each": [{"a": 1}, {"b": 2}], "collect": "{{item.a}}",
        "steps": [transform("one", "math", json!({"expression": "1"}))],
    }]);
    let report = run(&agent(steps), &[]);
    assert_eq!(step_output(&report, "each")["value"], json!([1]));
    assert_holds(&finding(&report, "inquest.loop")["title"], "could not collect pass 1");
}

#[test]
fn scripts_in_a_loop_end_before_the_round_that_needs_them() {
    let steps = json!([
        supply("supply", "{{token}}"),
        {
            "id": "whale",
            "script": "export default (input) => ({ large: BigInt(input.held) >= 10n ** 24n })",
            "with": {"held": "{{supply.value}}"},
        },
        {"id": "choice", "if": "{{whale.large}}", "then": [call("decimals", "{{token}}", "decimals() returns (uint8)")]},
    ]);
    let report = run(&over_tokens(4, steps), &[&tokens(&TOKENS)]);
    assert_eq!(step_output(&report, "each")["value"], json!(vec!["18"; 4]));
    assert_eq!(report["usage"]["rounds"], 2);
    assert!(passes(&report, "whale").iter().all(|pass| pass["kind"] == "script" && pass["fuel"].as_u64() > Some(0)));
}
