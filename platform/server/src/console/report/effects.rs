//! What a plan's step would do, for the person who approves it.

use std::cmp::Reverse;

use inquest_engine::{Outcome, ReportFinding};
use inquest_service::render::outline;
use maud::{Markup, html};

use super::{Cites, finding::entry, flows};

/// What was found, gravest first, then what could not be checked. A plan keeps only some of a run's findings, so
/// their citations lead nowhere: the run's own page has those.
pub(in crate::console) fn effects(findings: &[&ReportFinding]) -> Markup {
    let mut shown: Vec<_> = findings.iter().copied().filter(|it| it.outcome != Outcome::NotFound).collect();
    shown.sort_by_key(|it| (Reverse(it.severity), it.outcome == Outcome::Found, outline::effect_rank(it)));
    let changes = shown.iter().filter(|it| it.check == "evm.tx.changes" && it.outcome == Outcome::Found);
    html! {
        ul.findings { @for finding in shown.iter().copied().enumerate() { (entry(finding, Cites::Unlinked)) } }
        @for drawn in changes.filter_map(|finding| flows::draw(&finding.data)) { (drawn) }
    }
}
