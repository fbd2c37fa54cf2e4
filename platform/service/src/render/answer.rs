//! An agent's response and output fields, under a heading that says whose words they are.

use inquest_engine::Report;
use inquest_evidence::ItemId;

use super::{Page, page::Entry, report::citations};

pub(super) fn show(page: &mut Page, report: &Report) {
    let response = report.response.iter().map(|response| {
        let mut lines = response.text.lines().map(str::to_owned);
        entry(lines.next().unwrap_or_default(), lines.collect(), response.reason.as_deref(), &response.evidence)
    });
    let outputs = report.outputs.iter().map(|output| {
        entry(format!("{}: {}", output.label, output.text), Vec::new(), output.reason.as_deref(), &output.evidence)
    });
    page.section(Some("The agent's answer"), response.chain(outputs));
}

fn entry(text: String, mut details: Vec<String>, reason: Option<&str>, evidence: &[ItemId]) -> Entry {
    details.extend(reason.map(|reason| format!("Incomplete: {reason}.")));
    Entry { severity: None, text, aside: citations(evidence).unwrap_or_default(), details }
}
