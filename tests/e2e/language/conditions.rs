//! Each operator, and errors as data.

use inquest_tests::{checksummed, finding, findings, step, step_output};
use serde_json::{Value, json};

use super::{Agent, SUPPLY, agent, call, outcome, run, supply, transform};
use crate::fixtures::{STRANGER, TOKEN, assert_holds};

/// Each condition with the outcome of a finding that rests on it, or `None` if that finding is left out.
#[track_caller]
fn assert_outcomes(steps: Value, cases: &[(Value, Option<&str>)]) -> Value {
    let declared =
        |(at, (when, _)): (usize, &(Value, _))| json!({"check": format!("case.{at}"), "when": when, "title": "It"});
    let agent = agent(steps).set("findings", cases.iter().enumerate().map(declared).collect::<Value>());
    let report = run(&agent.set("inputs/nothing", json!({"type": "string", "required": false})), &[]);
    for (at, (when, expected)) in cases.iter().enumerate() {
        let found = findings(&report, &format!("case.{at}"));
        assert_eq!(found.first().map(|it| it["outcome"].as_str().unwrap()), *expected, "{when}: {found:?}");
    }
    report
}

const YES: Option<&str> = Some("found");
const NO: Option<&str> = Some("not_found");
const UNKNOWN: Option<&str> = Some("not_checked");

#[test]
fn each_operator_decides_both_ways() {
    let steps = json!([supply("supply", Agent::SUBJECT), call("name", Agent::SUBJECT, "name() returns (string)")]);
    let above = "1000000000000000000000001";
    assert_outcomes(
        steps,
        &[
            (json!("{{supply.value}} == 1e24"), YES),
            (json!(format!("{{{{supply.value}}}} eq {above}")), NO),
            (json!("{{name.value}} == 'Demo Token'"), YES),
            (json!("{{name.value}} == 'demo token'"), NO),
            (json!({"eq": [TOKEN, checksummed(TOKEN)]}), YES),
            (json!({"eq": [[1, {"a": "2.0"}], ["1", {"a": 2}]]}), YES),
            (json!("{{network.evm}} == true"), YES),
            (json!("{{supply.value}} != 1"), YES),
            (json!({"neq": ["{{supply.value}}", SUPPLY]}), NO),
            (json!({"gt": [above, "{{supply.value}}"]}), YES),
            (json!("{{supply.value}}>1e24"), NO),
            (json!("{{supply.value}} >= 1e24"), YES),
            (json!({"gte": ["{{supply.value}}", above]}), NO),
            (json!("-0.5 < {{supply.value}}"), YES),
            (json!("{{supply.value}} lt {{supply.value}}"), NO),
            (json!("{{supply.value}} <= 1e24"), YES),
            (json!("{{supply.value}} lte 9"), NO),
            (json!("{{name.value}} contains Tok"), YES),
            (json!({"contains": [[STRANGER, TOKEN], "{{input.subject}}"]}), YES),
            (json!({"contains": [["10"], 1]}), NO),
            (json!({"contains": [null, "scam"]}), UNKNOWN),
            (json!("{{name.error.message}} contains reverted"), NO),
            (json!("{{supply}} contains value"), YES),
            (json!("{{name.value}} not_contains Coin"), YES),
            (json!({"not_contains": [[1], "0x01"]}), NO),
            (json!("{{input.nothing}} is_empty"), YES),
            (json!({"all": [{"is_empty": []}, {"is_empty": ""}, {"is_empty": "0x"}]}), YES),
            (json!({"is_empty": 0}), NO),
            (json!("{{name.value}} is_not_empty"), YES),
            (json!({"is_not_empty": "{{input.nothing}}"}), NO),
            (json!({"all": [true, false]}), NO),
            (json!({"any": [false, "{{network.evm}}"]}), YES),
            (json!({"any": [false, "not {{network.evm}}"]}), NO),
            (json!({"not": "{{network.solana}}"}), YES),
            (json!("{{name.value}} > 1"), UNKNOWN),
            (json!("{{input.nothing}} < 1"), UNKNOWN),
        ],
    );
}

#[test]
fn an_error_is_data_but_never_an_answer() {
    let mut skipped = supply("skipped", Agent::SUBJECT);
    skipped["when"] = false.into();
    let steps = json!([
        supply("good", Agent::SUBJECT),
        supply("refused", STRANGER),
        call("reverted", Agent::SUBJECT, "cap() returns (uint256)"),
        transform("broken", "math", json!({"expression": "1 / 0"})),
        transform("later", "math", json!({"expression": "{{refused.value}}"})),
        skipped,
    ]);
    let report = assert_outcomes(
        steps,
        &[
            (json!("{{good.error}} is_empty"), YES),
            (json!("{{good.error.code}} == refused"), NO),
            (json!("{{refused.error.code}} == refused"), YES),
            (json!("{{refused.error.rule}} == address_scope"), YES),
            (json!("{{reverted.error.code}} == reverted"), YES),
            (json!("{{broken.error.message}} contains zero"), YES),
            (json!("{{later.error.code}} == dependency"), YES),
            (json!("{{refused.error}} is_empty"), UNKNOWN),
            (json!({"all": ["{{refused.error}} is_empty", "{{refused.value}} > 0"]}), UNKNOWN),
            (json!({"any": ["{{refused.value}} > 0", "{{good.value}} > 0"]}), YES),
            (json!({"any": ["{{refused.value}} > 0", false]}), UNKNOWN),
            (json!({"any": ["{{skipped.value}} > 0", false]}), NO),
            (json!({"all": ["{{skipped.value}} > 0", "{{refused.value}} > 0"]}), UNKNOWN),
            (json!("{{skipped.value}} > 0"), None),
        ],
    );
    assert_eq!(report["status"], "partial");
    assert_eq!(step(&report, "refused")["error_code"], "refused");
    assert_eq!(findings(&report, "inquest.transform").len(), 1, "only `broken` failed by itself");
}

#[test]
fn a_fallback_does_not_turn_an_unread_thing_into_not_found() {
    let steps = json!([
        supply("supply", STRANGER),
        {
            "id": "amount",
            "if": "{{supply.error}} is_not_empty",
            "then": [transform("zero", "math", json!({"expression": "0"}))],
            "else": [transform("real", "math", json!({"expression": "{{supply.value}}"}))],
        },
    ]);
    let declared = json!([
        {"check": "acme.merged", "when": "{{amount.value}} > 0", "title": "It has a supply"},
        {"check": "acme.fallback", "when": "{{zero.value}} > 0", "title": "It has a supply"},
        {"check": "acme.untaken", "when": "{{real.value}} > 0", "title": "It has a supply"},
        {"check": "acme.shown", "title": "The supply is {{amount.value}}"},
    ]);
    let report = run(&agent(steps).set("findings", declared), &[]);
    assert_eq!(*step_output(&report, "amount"), json!({"holds": true, "value": "0"}));
    for check in ["evm.call", "acme.merged", "acme.fallback", "acme.untaken"] {
        assert_eq!(outcome(&report, check), "not_checked", "{check}");
    }
    assert_holds(&finding(&report, "acme.shown")["details"], "may be incomplete: it needs step supply");
}
