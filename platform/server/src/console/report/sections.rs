//! A report's sections, in order.

use std::cmp::Reverse;

use inquest_declaration::Severity;
use inquest_engine::{FindingOrigin, Outcome, Report, ReportFinding, text};
use inquest_evidence::{ItemId, Status};
use inquest_service::render::outline;
use maud::{Markup, html};

use super::{Cites, Sharing, calls, control, finding::entry, flows, holders};
use crate::console::ui::{self, Tone};

/// A finding and its position in its report.
type Placed<'a> = (usize, &'a ReportFinding);

pub(super) fn all(report: &Report, cites: Cites<'_>) -> Markup {
    let (claims, own): (Vec<Placed>, Vec<Placed>) =
        report.findings.iter().enumerate().partition(|(_, finding)| finding.origin == FindingOrigin::Ai);
    let ended = |outcome| own.iter().copied().filter(|(_, finding)| finding.outcome == outcome).collect::<Vec<_>>();
    let (mut found, unchecked, absent) = (ended(Outcome::Found), ended(Outcome::NotChecked), ended(Outcome::NotFound));
    found.sort_by_key(|(_, finding)| (Reverse(finding.severity), outline::effect_rank(finding)));
    let (matters, facts): (Vec<Placed>, Vec<Placed>) = found
        .iter()
        .partition(|(_, finding)| finding.severity > Severity::Info || outline::effect_rank(finding).is_some());
    let refusals: Vec<_> = outline::unexplained_refusals(report).collect();
    let results: Vec<_> = outline::shown_steps(report).collect();
    let remarks: Vec<_> = outline::analysis_remarks(report).collect();
    let sharing = Sharing::of(report);
    let cited = |(position, finding): Placed| cites.all(&sharing.own_first(finding), Some(position));
    let entries = |findings: &[Placed]| html! { @for placed in findings { (entry(placed.1, &cited(*placed))) } };
    html! {
        (answer(report, cites))
        @if !own.is_empty() {
            section.card #matters {
                h2 { "What matters" }
                @if !matters.is_empty() { ul.findings { (entries(&matters)) } }
                @else if report.status == Status::Complete { p { "The checks below found plain facts at most. That says nothing of what they do not cover." } }
                @else { p { "Not everything could be checked, so something that matters may be missing here." } }
            }
        }
        @if !unchecked.is_empty() || !refusals.is_empty() {
            section.card.gaps #not-checked {
                h2 { "Could not be checked" }
                p.muted.small { "Each of these may or may not be there." }
                ul.findings {
                    (entries(&unchecked))
                    @for refusal in refusals { li { div { (ui::badge(Tone::Warn, "Refused")) } p { (ui::sentence(&refusal.message)) } } }
                }
            }
        }
        @for (position, finding) in &own {
            @if let Some((title, drawn)) = picture(finding) {
                section.card { h2 { (title) } (drawn) .cites { (cited((*position, finding))) } }
            }
        }
        @if !facts.is_empty() { section.card { h2 { "Also found" } ul.findings { (entries(&facts)) } } }
        @if !absent.is_empty() { section.card #not-found { h2 { "Looked for and not found" } ul.findings { (entries(&absent)) } } }
        @if !results.is_empty() {
            section.card {
                h2 { "Results" }
                @for step in results {
                    .stack.tight {
                        h3 { (ui::text(&step.id)) " " span.muted.small { (ui::text(step.doer())) } }
                        (ui::json(&step.output))
                        .cites { (cites.all(&step.evidence, None)) }
                    }
                }
            }
        }
        @if !claims.is_empty() || !remarks.is_empty() {
            section.card.model {
                h2 { "AI-assisted analysis" }
                p.muted.small { "A model's words, which may be wrong. They decide nothing above." }
                @if !claims.is_empty() { ul.findings { (entries(&claims)) } }
                ul.remarks { @for remark in &remarks { li { (ui::prose(remark)) } } }
            }
        }
    }
}

/// Only tools can have checks under these names, so a creator cannot draw one of these.
fn picture(finding: &ReportFinding) -> Option<(&'static str, Markup)> {
    let topic = finding.check.strip_prefix("evm.").or_else(|| finding.check.strip_prefix("solana."));
    let data = &finding.data;
    match topic.filter(|_| finding.outcome == Outcome::Found)? {
        "control" => Some(("Who controls it", control::draw(data)?)),
        "holders" => Some(("Who holds it", holders::draw(data)?)),
        "tx.changes" => Some(("Asset flows", flows::draw(data)?)),
        "tx.trace" => Some(("Call tree", calls::of_evm(data)?)),
        "tx.result" => Some(("Instructions", calls::of_solana(data)?)),
        _ => None,
    }
}

fn answer(report: &Report, cites: Cites<'_>) -> Markup {
    let footing = |reason: &Option<String>, evidence: &[ItemId]| {
        html! {
            @if let Some(reason) = reason { p.small { (ui::badge(Tone::Warn, "Incomplete")) " " (ui::sentence(reason)) } }
            .cites { (cites.all(evidence, None)) }
        }
    };
    let outputs = report.outputs.iter().map(|output| {
        let value =
            html! { .stack.tight { strong { (ui::prose(&output.text)) } (footing(&output.reason, &output.evidence)) } };
        (text::foreign(&output.label), value)
    });
    html! {
        @if report.response.is_some() || !report.outputs.is_empty() {
            section.card {
                h2 { "The agent's answer" }
                @if let Some(response) = &report.response {
                    .stack.tight {
                        .answer { @for line in response.text.lines() { (ui::prose(line)) "\n" } }
                        (footing(&response.reason, &response.evidence))
                    }
                }
                @if !report.outputs.is_empty() { (ui::facts(outputs)) }
            }
        }
    }
}
