//! A transaction's effects, in the order in which a person about to sign asks for them.

use inquest_declaration::Severity;
use inquest_engine::ReportFinding;

use super::{Page, outline, page::Entry, report::entry};

/// The last part of a check's name, and its section's heading.
const SECTIONS: [(&str, &str); 5] = [
    ("warning", "Warnings"),
    ("result", "Outcome"),
    ("changes", "Who loses and gains what"),
    ("approval", "Who may spend afterwards"),
    ("control", "Changes of control"),
];

/// If a finding is about a transaction's effects, its place in their order.
pub fn effect_rank(finding: &ReportFinding) -> Option<usize> {
    // Only tools can have checks under these two names.
    let topic = ["evm.tx.", "solana.tx."].iter().find_map(|family| finding.check.strip_prefix(family))?;
    SECTIONS.iter().position(|(known, _)| *known == topic)
}

/// Shows the findings about a transaction's effects whole, and leaves the others in `found`.
pub(super) fn take_effects(page: &mut Page, found: &mut Vec<&ReportFinding>) {
    for (rank, (_, heading)) in SECTIONS.into_iter().enumerate() {
        let is_here = |finding: &mut &ReportFinding| effect_rank(finding) == Some(rank);
        page.section(Some(heading), found.extract_if(.., is_here).map(whole));
    }
}

/// A finding with its details, and its severity unless it is a plain fact.
pub(super) fn whole(finding: &ReportFinding) -> Entry {
    Entry {
        severity: Some(finding.severity).filter(|severity| *severity > Severity::Info),
        details: outline::details(finding).cloned().collect(),
        ..entry(finding)
    }
}
