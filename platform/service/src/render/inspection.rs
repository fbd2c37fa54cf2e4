//! A transaction's effects, in the order in which a person about to sign asks for them.

use inquest_declaration::Severity;
use inquest_engine::ReportFinding;

use super::{Page, page::Entry, report::entry};
use crate::{Verdict, VerdictOutcome};

/// The last part of a check's name, and its section's heading.
const SECTIONS: [(&str, &str); 5] = [
    ("warning", "Warnings"),
    ("result", "Outcome"),
    ("changes", "Who loses and gains what"),
    ("approval", "Who may spend afterwards"),
    ("control", "Changes of control"),
];

pub(super) fn verdict(page: &mut Page, verdict: &Verdict) {
    match verdict.outcome {
        VerdictOutcome::Met => {
            page.section(Some("As expected"), ["Every effect that was found is one that you stated.".to_owned()])
        }
        VerdictOutcome::Unknown => {
            page.section(
                Some("No verdict"),
                ["Not everything could be checked, so there may be effects that you did not state.".to_owned()],
            );
        }
        VerdictOutcome::Violated => page.section(Some("NOT as expected"), verdict.violations.iter().cloned()),
    }
}

/// Shows the findings about a transaction's effects whole, and leaves the others in `found`.
pub(super) fn take_effects(page: &mut Page, found: &mut Vec<&ReportFinding>) {
    for (topic, heading) in SECTIONS {
        // Only tools can have checks under these two names.
        let is_here = |finding: &mut &ReportFinding| {
            ["evm", "solana"].iter().any(|family| finding.check == format!("{family}.tx.{topic}"))
        };
        let whole = |finding: &ReportFinding| Entry {
            severity: Some(finding.severity).filter(|severity| *severity > Severity::Info),
            // A change that is shown twice reads as two.
            details: finding.details.iter().filter(|line| **line != finding.title).cloned().collect(),
            ..entry(finding)
        };
        page.section(Some(heading), found.extract_if(.., is_here).map(whole));
    }
}
