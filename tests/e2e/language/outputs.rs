//! The response and the output fields.

use inquest_tests::{Inquest, finding, step};
use serde_json::{Value, json};

use super::{Agent, agent, call, run, supply, transform};
use crate::fixtures::{STRANGER, TOKEN, assert_holds};

fn token_facts() -> Agent {
    let steps = json!([
        supply("supply", Agent::SUBJECT),
        call("decimals", Agent::SUBJECT, "decimals() returns (uint8)"),
        call("symbol", Agent::SUBJECT, "symbol() returns (string)"),
    ]);
    let fields = json!([
        {"name": "supply", "label": "Supply", "value": "{{supply.value}}", "format": "number", "decimals": "{{decimals.value}}", "unit": "{{symbol.value}}"},
        {"name": "share", "value": "12.345", "format": "number", "places": 1, "unit": "%"},
        {"name": "price", "value": "1234.5", "format": "currency", "unit": "EUR", "locale": "de"},
        {"name": "dust", "value": "0.0000123456", "format": "currency", "unit": "USD"},
        {"name": "born", "value": 1_700_000_000, "format": "date"},
        {"name": "tags", "value": ["a", "b"]},
    ]);
    agent(steps)
        .set("output", json!({"response": "This is {{symbol.value}}.\n{{input.note}}", "fields": fields}))
        .set("inputs/note", json!({"type": "string", "default": "Second line"}))
        .set("findings", json!([{"check": "acme.seen", "severity": "high", "title": "A finding"}]))
}

#[test]
fn fields_hold_exact_values_texts_and_citations() {
    let report = run(&token_facts(), &[]);
    let column = |key| report["outputs"].as_array().unwrap().iter().map(|it| it[key].clone()).collect::<Value>();
    let texts = ["1,000,000 DEMO", "12.3%", "1.234,50 EUR", "0.00001235 USD", "2023-11-14 22:13:20 UTC", "[a, b]"];
    assert_eq!(column("text"), json!(texts));
    assert_eq!(
        column("value"),
        json!(["1000000", "12.345", "1234.5", "0.0000123456", "2023-11-14T22:13:20Z", ["a", "b"]])
    );
    assert_eq!(report["outputs"][0]["evidence"].as_array().unwrap().len(), 3);
    assert_eq!(report["outputs"][1]["evidence"], json!(["input"]));
    assert_eq!(
        report["response"],
        json!({"text": "This is DEMO.\nSecond line", "evidence": step(&report, "symbol")["evidence"]})
    );
}

#[test]
fn the_answer_comes_first_and_stays_text() {
    for (format, field, note) in
        [("text", "Supply: 1,000,000 DEMO", r"\u{1b}[2J<b>"), ("markdown", "- Supply: 1,000,000 DEMO", r"2J\<b\>")]
    {
        let options = ["--network", "demo", "--format", format, "--input", "note=\u{1b}[2J<b>"];
        let shown = token_facts().run(&Inquest::new(), TOKEN, &options).exits(0).stdout;
        let answer = &shown[shown.find("The agent's answer").unwrap()..];
        let places = ["This is DEMO.", note, field, "A finding"]
            .map(|text| answer.find(text).unwrap_or_else(|| panic!("{text}: {shown}")));
        assert!(places.is_sorted() && !shown.contains('\u{1b}'), "{shown}");
    }
}

#[test]
fn what_is_not_known_says_why_and_what_does_not_apply_is_left_out() {
    let mut skipped = supply("skipped", Agent::SUBJECT);
    skipped["when"] = false.into();
    let steps = json!([supply("unread", STRANGER), skipped]);
    let fields =
        json!([{"name": "unread", "value": "{{unread.value}}"}, {"name": "skipped", "value": "{{skipped.value}}"}]);
    let report =
        run(&agent(steps).set("output", json!({"response": "It is {{unread.value}}.", "fields": fields})), &[]);
    let reason = "it needs step unread, which failed";
    assert_eq!((&report["response"]["text"], &report["response"]["reason"]), (&json!("It is …."), &json!(reason)));
    let [only] = report["outputs"].as_array().unwrap().as_slice() else { panic!("{report:#}") };
    assert_eq!((&only["value"], &only["text"], &only["reason"]), (&Value::Null, &json!("not known"), &json!(reason)));
}

#[test]
fn a_missing_reference_makes_the_report_partial() {
    let steps = json!([transform("list", "flatten", json!({"list": []}))]);
    let report = run(&agent(steps).set("output/response", "First: {{list.value.0}}"), &[]);
    assert_eq!(report["status"], "partial");
    assert_holds(&finding(&report, "inquest.output")["title"], "{{list.value.0}} does not exist");
}
