//! What a declaration can make the engine compute is bounded.

use inquest_tests::{findings, refused_rules, step, step_output};
use serde_json::{Value, json};

use super::{agent, assert_gives, fails, outcome, run, transform};
use crate::fixtures::assert_holds;

/// Steps `s0` to `sN`, each made from the one before.
fn chain(first: Value, length: usize, name: &str, with: impl Fn(&str) -> Value) -> Value {
    let next = (1..=length).map(|at| transform(&format!("s{at}"), name, with(&format!("{{{{s{}.value}}}}", at - 1))));
    [transform("s0", "flatten", json!({"list": [first]}))].into_iter().chain(next).collect()
}

#[track_caller]
fn assert_limit(report: &Value, phrase: &str) {
    let first = report["steps"].as_array().unwrap().iter().find(|step| step["status"] == "failed").unwrap();
    assert_eq!(first["error_code"], "limit");
    assert_holds(&first["error"], phrase);
    assert_eq!(outcome(report, "inquest.transform"), "not_checked");
}

#[test]
fn a_value_that_doubles_meets_the_size_limit() {
    let steps = chain("x".into(), 60, "template", |last| json!({"text": format!("{last}{last}")}));
    assert_limit(&run(&agent(steps), &[]), "larger than 16MiB");
}

#[test]
fn a_value_that_deepens_meets_the_depth_limit() {
    let steps = chain("x".into(), 200, "map", |last| json!({"list": [0], "to": last}));
    assert_limit(&run(&agent(steps), &[]), "nested more than 48 deep");
}

#[test]
fn copying_in_a_loop_meets_the_runs_allowance() {
    let steps = json!([
        transform("text", "template", json!({"text": "x".repeat(500_000)})),
        {"id": "each", "for_each": vec![0; 400], "steps": [transform("copy", "template", json!({"text": "{{text.value}}"}))]},
    ]);
    let declared = json!([{"check": "acme.after", "when": "{{text.value}} is_not_empty", "title": "It goes on"}]);
    let report = run(&agent(steps).set("findings", declared), &[]);
    assert_limit(&report, "limit of 128MiB");
    assert_eq!(outcome(&report, "acme.after"), "found");
    let failures = findings(&report, "inquest.transform");
    assert_eq!(failures.len(), 10);
    assert_holds(&failures[9]["details"], "times in all");
}

/// No machine computes this much in a millisecond. `run` replays it, which has to stop at the same pass.
#[test]
fn transforms_stop_once_they_have_used_the_runs_time() {
    let sought = transform("sought", "json_path", json!({"from": ["a"], "path": "$[?match(@, '[a-z]{2000}')]"}));
    let agent = agent(json!([{"id": "each", "for_each": vec![0; 1000], "steps": [sought]}]));
    let report = run(&agent.set("permissions/limits/time", "1ms"), &[]);
    let passes = super::passes(&report, "sought");
    assert_eq!((&passes[0]["status"], &passes[999]["error_code"]), (&json!("done"), &json!("time")));
    assert_eq!(outcome(&report, "inquest.transform"), "not_checked");
}

#[test]
fn fractions_that_share_their_first_digits_are_ordered_by_the_rest() {
    let [low, middle, high] = ["125", "2", "31"].map(|end| format!("0.{}{end}", "142857".repeat(40)));
    let list = json!([middle, format!("-{low}"), high, format!("-{high}"), low]);
    assert_gives("sort", &[(json!({"list": list}), json!([list[3], list[1], low, middle, high]))]);
    assert_gives("aggregate", &[(json!({"list": list, "operation": "max"}), json!(high))]);
}

#[test]
fn a_path_is_refused_before_it_can_explode() {
    let deep = (0..40).fold(json!(1), |inner, _| json!([inner]));
    let patterns: Vec<_> = (0..17).map(|at| at.to_string()).collect();
    assert_gives(
        "json_path",
        &[
            (json!({"from": deep, "path": format!("${}", "[*,*,*]".repeat(40))}), fails("could take too long")),
            (json!({"from": deep, "path": format!("${}", "..*".repeat(12))}), fails("could take too long")),
            (json!({"from": vec![0; 2000], "path": "$[?$[?$[*]]]"}), fails("could take too long")),
            (
                json!({"from": {"least": 7, "all": (0..5000).collect::<Vec<_>>()}, "path": "$.all[?@ > $.least]"}),
                json!(8),
            ),
            (json!({"from": patterns, "path": "$[?match(@, @)]"}), fails("more than 16 patterns")),
            (json!({"from": ["a"], "path": "$[?match(@, '(a{999}){999}')]"}), fails("too large")),
        ],
    );
}

#[test]
fn the_largest_loop_runs_and_its_report_is_cut_to_size() {
    let steps = json!([
        {"id": "each", "for_each": (1..=1000).collect::<Vec<_>>(), "steps": [transform("square", "math", json!({"expression": "{{item}} ** 2"}))]},
        transform("sum", "aggregate", json!({"list": "{{each.value}}", "operation": "sum"})),
    ]);
    let fields = json!([{"name": "sum", "value": "{{sum.value}}"}, {"name": "all", "value": "{{each.value}}"}]);
    let agent = agent(steps).set("output/fields", fields);
    let whole = run(&agent, &[]);
    assert_eq!(step_output(&whole, "sum")["value"], (1000 * 1001 * 2001 / 6).to_string());
    assert_eq!(step(&whole, "each")["kind"], "for_each");

    let cut = run(&agent.set("permissions/limits/report_size", "4KiB"), &[]);
    assert_eq!(refused_rules(&cut), ["report_size"]);
    assert_eq!(cut["outputs"][0], whole["outputs"][0]);
    assert_holds(&cut["outputs"][1]["reason"], "did not fit");
}
