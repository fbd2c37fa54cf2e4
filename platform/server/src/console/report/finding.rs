//! One finding in a list.

use inquest_declaration::Severity;
use inquest_engine::{FindingOrigin, Outcome, ReportFinding, Trust, text};
use inquest_service::render::outline;
use maud::{Markup, html};

use crate::console::ui::{self, Tone};

/// More lines than this are folded away.
const OPEN_LINES: usize = 4;

pub(super) fn entry(finding: &ReportFinding, citations: &Markup) -> Markup {
    let details: Vec<_> = outline::details(finding).collect();
    let is_tree = details.iter().any(|line| line.contains("└─ ")) && finding.check.ends_with(".control");
    let is_effect =
        finding.check.contains(".tx.") && !finding.check.ends_with(".trace") && !finding.check.ends_with(".result");
    let is_open = is_effect || (details.len() <= OPEN_LINES && !is_tree && !finding.check.ends_with(".trace"));
    let lines = html! { ul.lines { @for line in &details { li { (ui::prose(line)) } } } };
    let has_data = finding.data.as_object().map_or(!finding.data.is_null(), |fields| !fields.is_empty());
    html! {
        li {
            div { (label(finding)) }
            .stack.tight {
                p.claim[finding.outcome != Outcome::NotFound] { (ui::prose(&finding.title)) }
                @if is_open && !details.is_empty() { (lines) }
                .cites {
                    (citations)
                    @if finding.trust > Trust::Observed && finding.outcome != Outcome::NotChecked {
                        (ui::badge(Tone::Info, &ui::capitalised(finding.trust.as_str())))
                    }
                    @if finding.origin == FindingOrigin::Creator { (ui::badge(Tone::Neutral, "The creator's check")) }
                    @if !is_open || has_data {
                        details {
                            summary { "Details" }
                            .stack.tight {
                                @if !is_open { (lines) }
                                @if has_data { span { "Data of " (ui::code(&finding.check)) } (ui::json(&text::abridged(&finding.data))) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn label(finding: &ReportFinding) -> Markup {
    match finding.outcome {
        _ if finding.origin == FindingOrigin::Ai => ui::badge(Tone::Neutral, "AI"),
        Outcome::NotChecked if finding.severity > Severity::Info => {
            html! { (ui::badge(Tone::Warn, "Unknown")) " " (ui::severity(finding.severity)) }
        }
        Outcome::Found => ui::severity(finding.severity),
        Outcome::NotFound => ui::badge(Tone::Neutral, "Not found"),
        Outcome::NotChecked => ui::badge(Tone::Warn, "Unknown"),
    }
}
