//! Holds a report to what a case expects.

use inquest_declaration::{ExpectedFinding, ExpectedReport};
use inquest_engine::{Outcome, Report, ReportFinding};
use inquest_policies::parse_decimal;
use serde::Serialize;
use serde_json::{Value, json};

use crate::ServiceError;

/// One thing that is not as expected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// Where, such as `outputs.share`.
    pub path: String,
    /// What the case says.
    pub expected: Value,
    /// What the run gave; left out if it has nothing there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Value>,
}

impl Difference {
    fn new(path: &str, expected: impl Into<Value>, actual: Option<Value>) -> Self {
        Self { path: path.to_owned(), expected: expected.into(), actual }
    }
}

pub(super) fn report(expected: &ExpectedReport, report: &Report) -> Vec<Difference> {
    let mut differences = compare("status", &expected.status.into(), Some(&json!(report.status)));
    differences.extend(findings(&expected.findings, &report.findings));
    for (name, expected) in &expected.outputs {
        let output = report.outputs.iter().find(|output| output.name == *name);
        if output.is_none_or(|output| *expected != output.text.as_str()) {
            let nothing = expected.is_null().then_some(&Value::Null);
            differences.extend(compare(&format!("outputs.{name}"), expected, output.map(|it| &it.value).or(nothing)));
        }
    }
    let response = report.response.as_ref().map(|response| response.text.as_str());
    differences.extend(expected.response.as_ref().and_then(|words| lacking("response", words, response)));
    differences
}

pub(super) fn no_report(error: &ServiceError) -> Difference {
    let hint = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
    Difference::new("run", "a report", Some(format!("{error}{hint}").into()))
}

pub(super) fn error(words: &str, error: Option<&ServiceError>) -> Option<Difference> {
    lacking("error", words, error.map(|error| error.message.as_str()))
}

pub(super) fn not_checked(report: &Report) -> impl Iterator<Item = String> {
    let open = report.findings.iter().filter(|finding| finding.outcome == Outcome::NotChecked);
    open.map(|finding| finding.title.clone())
}

/// Gives each expectation a finding of its own, and compares one that gets none with the nearest that is left.
fn findings(expected: &[ExpectedFinding], actual: &[ReportFinding]) -> Vec<Difference> {
    let compare_all = |expected: &ExpectedFinding| {
        let of_check = actual.iter().enumerate().filter(|(_, finding)| finding.check == expected.check);
        of_check.map(|(position, actual)| (position, finding(expected, actual))).collect()
    };
    let candidates: Vec<Vec<_>> = expected.iter().map(compare_all).collect();
    let mut takers = vec![None; actual.len()];
    let unmet: Vec<_> =
        (0..expected.len()).filter(|own| !assign(*own, &candidates, &mut takers, &mut Vec::new())).collect();
    let explain = |own: usize| {
        let expected = expected.get(own)?;
        let free = candidates.get(own)?.iter().filter(|(position, _)| takers.get(*position) == Some(&None));
        match free.map(|(_, differences)| differences).min_by_key(|differences| differences.len()) {
            Some(nearest) => Some(nearest.clone()),
            None => Some(vec![Difference::new(&format!("findings.{}", expected.check), expected.outcome?, None)]),
        }
    };
    unmet.into_iter().filter_map(explain).flatten().collect()
}

/// Finds the expectation a finding that fits, moving others on if need be, so that their order does not matter.
fn assign(
    own: usize,
    candidates: &[Vec<(usize, Vec<Difference>)>],
    takers: &mut [Option<usize>],
    tried: &mut Vec<usize>,
) -> bool {
    for (position, differences) in candidates.get(own).into_iter().flatten() {
        if differences.is_empty() && !tried.contains(position) {
            tried.push(*position);
            let other = takers.get(*position).copied().flatten();
            if other.is_none_or(|other| assign(other, candidates, takers, tried)) {
                takers.get_mut(*position).into_iter().for_each(|taker| *taker = Some(own));
                return true;
            }
        }
    }
    false
}

fn finding(expected: &ExpectedFinding, actual: &ReportFinding) -> Vec<Difference> {
    let path = |key: &str| format!("findings.{}.{key}", expected.check);
    let outcome = expected.outcome.unwrap_or("absent").into();
    let mut differences = compare(&path("outcome"), &outcome, Some(&json!(actual.outcome)));
    if let Some(severity) = expected.severity {
        differences.extend(compare(&path("severity"), &json!(severity), Some(&json!(actual.severity))));
    }
    differences.extend(expected.title.as_ref().and_then(|words| lacking(&path("title"), words, Some(&actual.title))));
    differences.extend(compare(&path("data"), &expected.data.clone().into(), Some(&actual.data)));
    differences
}

fn lacking(path: &str, words: &str, text: Option<&str>) -> Option<Difference> {
    (!text.is_some_and(|text| text.contains(words))).then(|| Difference::new(path, words, text.map(Value::from)))
}

/// A mapping may have more keys than expected. A list must have the same length.
fn compare(path: &str, expected: &Value, actual: Option<&Value>) -> Vec<Difference> {
    match (expected, actual) {
        (Value::Object(expected), Some(Value::Object(actual))) => {
            expected.iter().flat_map(|(key, value)| compare(&format!("{path}.{key}"), value, actual.get(key))).collect()
        }
        (Value::Array(expected), Some(Value::Array(actual))) if expected.len() == actual.len() => {
            let pairs = expected.iter().zip(actual).enumerate();
            pairs
                .flat_map(|(index, (value, actual))| compare(&format!("{path}.{index}"), value, Some(actual)))
                .collect()
        }
        (_, Some(actual)) if is_same(expected, actual) => Vec::new(),
        _ => vec![Difference::new(path, expected.clone(), actual.cloned())],
    }
}

/// Numbers are compared exactly however they are written, and hex in any case.
fn is_same(expected: &Value, actual: &Value) -> bool {
    match expected.as_str().zip(actual.as_str()) {
        Some((expected, actual)) if actual.starts_with("0x") => expected.eq_ignore_ascii_case(actual),
        _ => expected == actual || parse_decimal(expected).is_ok_and(|number| parse_decimal(actual) == Ok(number)),
    }
}
