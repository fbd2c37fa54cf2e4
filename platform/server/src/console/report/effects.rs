//! What a plan's step would do, for the person who approves it.

use std::cmp::Reverse;

use inquest_engine::{Outcome, ReportFinding};
use inquest_service::render::outline;
use maud::{Markup, html};

use super::{Cites, finding::entry, flows};

/// The gravest first, and among equals what could not be checked. A plan keeps only some of a run's findings, so
/// their citations lead nowhere: the run's own page has those.
pub(in crate::console) fn effects(findings: &[&ReportFinding]) -> Markup {
    let mut shown = findings.to_vec();
    shown.sort_by_key(|it| (Reverse(it.severity), it.outcome == Outcome::Found, outline::effect_rank(it)));
    let changes = shown.iter().filter(|it| it.check == "evm.tx.changes" && it.outcome == Outcome::Found);
    html! {
        ul.findings { @for finding in &shown { (entry(finding, &Cites::Unlinked.all(&finding.evidence, None))) } }
        @for drawn in changes.filter_map(|finding| flows::draw(&finding.data)) { (drawn) }
    }
}
