//! Test results, traces and differences between versions.

use inquest_declaration::{Change, PermissionChange};
use inquest_engine::{StepTrace, text};
use serde_json::{Value, json};

use super::{Page, page::Entry};
use crate::{AgentDiff, Difference, TestResults, Traced};

const MAX_VALUE_CHARS: usize = 400;

impl From<&TestResults> for Page {
    fn from(results: &TestResults) -> Self {
        let mut page = Self::default();
        page.title(format!("{} {}", results.agent.name, results.agent.version));
        let entries = results.cases.iter().map(|case| {
            let differences = case.differences.iter().flat_map(|Difference { path, expected, actual }| {
                let actual = actual.as_ref().map_or("nothing".into(), compact);
                [path.clone(), format!("  expected {}", compact(expected)), format!("  but got  {actual}")]
            });
            let not_checked = case.not_checked.iter().map(|title| format!("not checked: {title}"));
            let trace = case.trace.iter().map(step).flat_map(|entry| {
                let heading = format!("{} [{}]", entry.text, entry.aside);
                [heading].into_iter().chain(entry.details.into_iter().map(|line| format!("  {line}")))
            });
            Entry {
                details: differences.chain(not_checked).chain(trace).collect(),
                ..format!("{} {}", if case.passed { "ok    " } else { "FAILED" }, case.name).into()
            }
        });
        page.section(None, entries);
        page.line(format!("{} passed, {} failed.", results.passed, results.failed));
        page
    }
}

impl From<&Traced> for Page {
    fn from(traced: &Traced) -> Self {
        let mut page = Self::from(&traced.report);
        page.section(Some("Trace"), traced.trace.iter().map(step));
        page
    }
}

impl From<&AgentDiff> for Page {
    fn from(AgentDiff { from, to, diff }: &AgentDiff) -> Self {
        let mut page = Self::default();
        page.title(format!("{} {} to {} {}", from.name, from.version, to.name, to.version));
        page.line(
            match (diff.widened, diff.permissions.is_empty()) {
                _ if from.digest == to.digest => "They are the same.",
                (true, _) => "Permissions widened.",
                (false, false) => "Permissions only narrowed.",
                (false, true) => "Permissions are unchanged.",
            }
            .into(),
        );
        for (heading, widens) in [("Wider", true), ("Narrower", false)] {
            page.section(Some(heading), diff.permissions.iter().filter(|it| it.widens == widens).map(permission));
        }
        page.section(Some("Other changes"), diff.changes.iter().map(change));
        page
    }
}

fn step(StepTrace { step, arguments, result }: &StepTrace) -> Entry {
    let what = step.doer();
    let fuel = step.fuel.map(|fuel| format!(", {} fuel", text::amount(fuel, 0))).unwrap_or_default();
    let values = [("with  ", arguments), ("result", result)].into_iter().filter(|(_, value)| !value.is_null());
    let values = values.map(|(label, value)| format!("{label} {}", compact(&text::abridged(value))));
    Entry {
        aside: format!("{}, {}{fuel}", text::shown(&json!(step.status)), text::count(step.calls as usize, "call")),
        details: values.chain(step.error.iter().map(|error| format!("error  {error}"))).collect(),
        ..format!("{}{}: {what}", "  ".repeat(step.within.len()), step.label()).into()
    }
}

fn permission(PermissionChange { kind, subject, from, to, .. }: &PermissionChange) -> String {
    let [from, to] = [from, to].map(|amount| amount.as_deref().unwrap_or("not allowed"));
    format!("{} {subject}: was {from}, now {to}", text::shown(&json!(kind)))
}

/// Values are shown whole, since what changed may be at the end of a script.
fn change(Change { path, from, to }: &Change) -> Entry {
    let lines = |sign: char, value: &Option<Value>| {
        let text = value.as_ref().map(text::typed);
        text.iter().flat_map(|text| text.lines()).map(|line| format!("{sign} {line}")).collect::<Vec<_>>()
    };
    Entry { details: [lines('-', from), lines('+', to)].concat(), ..path.clone().into() }
}

fn compact(value: &Value) -> String {
    text::cut(&value.to_string(), MAX_VALUE_CHARS)
}
