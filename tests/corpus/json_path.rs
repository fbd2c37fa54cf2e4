//! The JSONPath compliance test suite, through the `json_path` transform.

use inquest_tests::{Inquest, corpus_json, finding};
use serde_json::{Value, json};

/// Within the limits on a declaration's steps and on the problems that one check reports.
const CASES_PER_RUN: usize = 150;

fn cases(are_invalid: bool) -> Vec<Value> {
    let suite = corpus_json("vectors/jsonpath/cts.json");
    let cases = suite["tests"].as_array().unwrap().iter();
    cases.filter(|case| (case["invalid_selector"] == true) == are_invalid).cloned().collect()
}

/// Writes an agent with each case's step on a line of its own, from line 2. Documents go as text, to keep their floats.
fn write_agent(inquest: &Inquest, cases: &[Value]) {
    let (mut steps, mut findings) = (Vec::new(), Vec::new());
    for (at, case) in cases.iter().enumerate() {
        let with = json!({"from": case["document"].to_string(), "parse": true, "path": case["selector"]});
        steps.push(json!({"id": format!("s{at}"), "transform": "json_path", "with": with}).to_string());
        findings.push(
            json!({"check": format!("case.{at}"), "title": "It", "data": {"all": format!("{{{{s{at}.values}}}}")}}),
        );
    }
    let head = r#""name": "acme/suite", "version": "1.0.0", "permissions": {"networks": ["demo"], "tools": {}}"#;
    inquest.write(
        "suite.json",
        format!("{{{head}, \"steps\": [\n{}\n], \"findings\": {}}}", steps.join(",\n"), json!(findings)),
    );
}

#[test]
fn every_valid_query_selects_what_the_suite_says() {
    let (inquest, cases, mut wrong) = (Inquest::new(), cases(false), Vec::new());
    for cases in cases.chunks(CASES_PER_RUN) {
        write_agent(&inquest, cases);
        let report = inquest.json(&["run", "suite.json"]);
        for (at, case) in cases.iter().enumerate() {
            let finding = finding(&report, &format!("case.{at}"));
            let allowed = case["results"].as_array().cloned().unwrap_or_else(|| vec![case["result"].clone()]);
            if !allowed.contains(&finding["data"]["all"]) {
                wrong.push(format!("{case}: {finding}"));
            }
        }
    }
    assert_eq!((cases.len(), wrong), (456, Vec::new()));
}

#[test]
fn every_invalid_query_is_refused_by_the_checker() {
    let (inquest, cases, mut accepted) = (Inquest::new(), cases(true), Vec::new());
    for cases in cases.chunks(CASES_PER_RUN) {
        write_agent(&inquest, cases);
        let shown = inquest.run(&["agent", "check", "suite.json", "--json"]).exits(2).json();
        let problems = shown["error"]["problems"].as_array().unwrap();
        let is_refused = |at: usize| problems.iter().any(|problem| problem["line"] == at + 2);
        accepted.extend(cases.iter().enumerate().filter(|(at, _)| !is_refused(*at)).map(|(_, case)| case.to_string()));
    }
    assert_eq!((cases.len(), accepted), (247, Vec::new()));
}
