//! `evm.call`: every kind of ABI type, in both directions.

use alloy::primitives::{U256, keccak256};
use inquest_tests::{Agent, Anvil, checksummed, contract, finding, findings, step, step_output};
use serde_json::{Value, json};

use crate::fixtures::{STRANGER, assert_holds};

const PLAN: &str =
    "plan((int32 x, int32 y)) returns ((string label, (int32 x, int32 y)[] stops, (int32 x, int32 y) home) route)";

fn run(agent: Agent) -> Value {
    let anvil = Anvil::start();
    agent.report(&anvil.deploy("Types", &[]), anvil.url())
}

#[test]
fn each_kind_of_type_is_encoded_and_decoded() {
    let route = json!({"label": "round trip", "stops": [{"x": "4", "y": "-4"}, {"x": "3", "y": "-5"}], "home": {"x": "3", "y": "-4"}});
    let half_of_most = "57896044618658097711785492504343953926634992332820282019728792003956564819967";
    let cases = [
        ("half(uint256) returns (uint256)", json!([U256::MAX.to_string()]), json!({"value": half_of_most})),
        ("half(uint)(uint)", json!(["0x20"]), json!({"value": "16"})),
        ("negate(int24) returns (int24)", json!([8388607]), json!({"value": "-8388607"})),
        ("negate(int24) returns (int24)", json!(["-5"]), json!({"value": "5"})),
        ("function not(bool flag) external pure returns (bool)", json!([true]), json!({"value": false})),
        ("greet(string) returns (string)", json!(["Zoë 🦀"]), json!({"value": "hello Zoë 🦀"})),
        (
            "join(bytes4,bytes) returns (bytes whole, bytes2 start)",
            json!(["0x01020304", "0xff"]),
            json!({"whole": "0x01020304ff", "start": "0x0102"}),
        ),
        (
            "isSelf(address) returns (bool, address)",
            json!([Agent::SUBJECT]),
            json!({"value_0": true, "value_1": format!("0x{:040}", 0)}),
        ),
        ("sums(uint8[2][]) returns (uint16[])", json!([[[255, 255], [1, 2]]]), json!({"value": ["510", "3"]})),
        ("sums(uint8[2][]) returns (uint16[])", json!([[]]), json!({"value": []})),
        (PLAN, json!([[3, -4]]), json!({"route": route})),
        (PLAN, json!([{"y": -4, "x": 3}]), json!({"route": route})),
    ];
    let add = |agent: Agent, (index, (function, args, _)): (usize, &(&str, Value, Value))| {
        agent.call(&format!("case_{index}"), function, args.clone())
    };
    let report = run(cases.iter().enumerate().fold(Agent::new(), add));
    for (index, (function, _, expected)) in cases.iter().enumerate() {
        assert_eq!(step_output(&report, &format!("case_{index}")), expected, "{function}");
    }
    assert_eq!(report["status"], "complete");
}

#[test]
fn an_abi_gives_the_names_and_an_overload_is_picked_by_its_signature() {
    let abi = contract("Types").abi;
    let with = |function, args| json!({"address": Agent::SUBJECT, "abi": abi, "function": function, "args": args});
    let report = run(Agent::new().step("plan", "evm.call", with("plan", json!({"from": {"x": 1, "y": 2}}))).step(
        "size",
        "evm.call",
        with("size(uint256[])", json!([[5, 6, 7]])),
    ));
    assert_eq!(step_output(&report, "plan")["route"]["stops"][0], json!({"x": "2", "y": "2"}));
    assert_eq!(step_output(&report, "size")["value"], "3");
}

#[test]
fn the_caller_is_who_the_step_names() {
    let with = json!({"address": Agent::SUBJECT, "function": "isSelf(address) returns (bool, address caller)", "args": [STRANGER], "from": STRANGER});
    let report = run(Agent::new().step("who", "evm.call", with).set("permissions/addresses/declared", [STRANGER]));
    assert_eq!(step_output(&report, "who"), &json!({"value_0": false, "caller": checksummed(STRANGER)}));
}

#[test]
fn tuple_fields_are_reached_by_dots_and_a_finding_cites_every_read_behind_it() {
    let declared = json!([{"check": "route.end", "when": true, "severity": "low", "title": "{{plan.route.label}} ends at {{flip.value}}"}]);
    let report = run(Agent::new()
        .call("plan", PLAN, json!([[3, -4]]))
        .call("flip", "negate(int24) returns (int24)", json!(["{{plan.route.stops.1.y}}"]))
        .call("aside", "not(bool) returns (bool)", json!([true]))
        .set("findings", declared));
    let found = finding(&report, "route.end");
    assert_eq!((&found["title"], &found["origin"]), (&json!("round trip ends at 5"), &json!("creator")));
    assert_eq!(found["evidence"], json!([step(&report, "plan")["evidence"][0], step(&report, "flip")["evidence"][0]]));
}

#[test]
fn a_long_array_is_shown_cut_to_ten_but_is_passed_on_whole() {
    let declared = json!([{"check": "list.shown", "when": true, "severity": "info", "title": "{{squares.value}}"}]);
    let report = run(Agent::new()
        .call("squares", "squares(uint256) returns (uint256[])", json!([25]))
        .call("size", "size(uint256[]) returns (uint256)", json!(["{{squares.value}}"]))
        .set("findings", declared));
    assert_eq!(
        finding(&report, "list.shown")["title"],
        "[0, 1, 4, 9, 16, 25, 36, 49, 64, 81, … cut to the first 10 of 25]"
    );
    assert_eq!(step_output(&report, "size")["value"], "25");
}

#[test]
fn a_call_without_a_result_is_not_checked_and_says_why() {
    let denied = format!("reverted with the error 0x{}", hex::encode(&keccak256("Denied(uint256)")[..4]));
    let cases = [
        ("fail(uint256) returns (uint256)", json!([0]), "division or modulo by zero"),
        ("fail(uint256) returns (uint256)", json!([1]), "reverted with \"over rate limit\""),
        ("fail(uint256) returns (uint256)", json!([2]), &denied),
        ("fail(uint256) returns (uint256)", json!([3]), "reverted without a reason"),
        ("absent() returns (uint256)", json!([]), "reverted without a reason"),
        ("half(uint256) returns (address)", json!([U256::MAX.to_string()]), "not the declared results"),
        ("half(uint256) returns (bool)", json!([4]), "not the declared results"),
    ];
    let add = |agent: Agent, (index, (function, args, _)): (usize, &(&str, Value, &str))| {
        agent.call(&format!("case_{index}"), function, args.clone())
    };
    let report = run(cases.iter().enumerate().fold(Agent::new(), add));
    let failures = findings(&report, "evm.call");
    assert_eq!((failures.len(), &report["status"]), (cases.len(), &json!("partial")));
    for (failure, (_, _, reason)) in failures.into_iter().zip(cases) {
        assert_eq!(failure["outcome"], "not_checked");
        assert_holds(&failure["reason"], reason);
        assert_eq!(failure["evidence"].as_array().unwrap().len(), 1, "the error is evidence too");
    }
}

#[test]
fn a_declared_finding_is_found_not_found_or_not_checked() {
    let declared = |check, when| json!({"check": check, "when": when, "severity": "high", "title": "It holds"});
    let anvil = Anvil::start();
    let agent = Agent::new()
        .call("yes", "not(bool) returns (bool)", json!([false]))
        .call("no", "not(bool) returns (bool)", json!([true]))
        .set("findings", [declared("flag.yes", "{{yes.value}}"), declared("flag.no", "{{no.value}}")]);
    let outcomes = |report: Value| ["flag.yes", "flag.no"].map(|check| finding(&report, check)["outcome"].clone());
    assert_eq!(outcomes(agent.report(&anvil.deploy("Types", &[]), anvil.url())), ["found", "not_found"]);
    // A call to an address with no code succeeds with no data, which is not `false`.
    assert_eq!(outcomes(agent.report(STRANGER, anvil.url())), ["not_checked", "not_checked"]);
}
