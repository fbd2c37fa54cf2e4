//! A report: what matters first, then what could not be checked, then detail.

mod calls;
mod cites;
mod control;
mod effects;
mod finding;
mod flows;
mod holders;
mod sections;

use inquest_declaration::Severity;
use inquest_engine::{FindingOrigin, Outcome, Report, text};
use inquest_evidence::Status;
use inquest_service::{Verdict, VerdictOutcome, render::outline};
use maud::{Markup, html};
use serde_json::Value;

pub(super) use self::{
    cites::{Cites, Sharing},
    effects::effects,
};
use super::{
    Page, Section,
    opened::Opened,
    ui::{self, Tone},
};

const SEVERITIES: [Severity; 4] = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low];

/// The report's page in the console. `tools` are further cards beside it.
pub(super) fn page(Opened { report, base, .. }: &Opened, tools: Markup) -> Page {
    let tools = html! {
        section.card {
            h2 { "Evidence" }
            p.muted.small { "The bundle is one file from which anyone can reach these findings again, offline." }
            .row {
                a.button href={ (base) "/bundle" } download { "Download the bundle" }
                a.small href={ (base) "/evidence" } { (text::count(report.evidence.len(), "item")) }
            }
        }
        (tools)
    };
    Page::new(Section::Home, &outline::subject(report), body(report, None, Cites::Pages(base), tools))
}

/// The findings alone, for a page that has its own heading and a run that is not stored here.
pub(super) fn findings(report: &Report) -> Markup {
    html! { .stack { (sections::all(report, Cites::Unlinked)) } }
}

pub(super) fn body(report: &Report, verdict: Option<&Verdict>, cites: Cites<'_>, tools: Markup) -> Markup {
    html! {
        (heading(report))
        @if let Some(verdict) = verdict { (expectation(verdict)) }
        @match report.status {
            Status::Complete => {},
            Status::Partial => (ui::notice(Tone::Warn, html! { (outline::standing(report.status)) })),
            Status::Failed => (ui::notice(Tone::Bad, html! { (outline::standing(report.status)) " Check the node, and run it again." })),
        }
        .split {
            .stack { (tally(report)) (sections::all(report, cites)) }
            aside.stack aria-label="About this report" { (about(report)) (tools) }
        }
    }
}

fn heading(report: &Report) -> Markup {
    let subject = outline::subject(report);
    let is_address = report.inspection.is_none() && subject != report.agent.name;
    let title = match &report.inspection {
        Some(_) if subject != report.agent.name => "Transaction".to_owned(),
        None if is_address => token_name(report).unwrap_or_else(|| "Address".to_owned()),
        _ => subject.clone(),
    };
    html! {
        .subject.stack {
            .row {
                (ui::badge(Tone::Info, &ui::network_name(&report.network.title)))
                @if report.network.snapshot.is_some() { (ui::badge(Tone::Neutral, "Snapshot, not a live chain")) }
                @if report.status != Status::Complete { (ui::status(report.status.into())) }
            }
            h1 { (ui::text(title)) }
            @if is_address {
                p { (ui::code(&subject)) " " (ui::copy(&subject)) }
            } @else if subject != report.agent.name {
                p { (ui::prose(&subject)) }
            } @else {
                (ui::facts(report.inputs.iter().map(|(name, value)| (name, ui::prose(&text::shown(&text::abridged(value)))))))
            }
            @for notice in report.inspection.iter().flat_map(|inspection| &inspection.notices) {
                p.muted.small { (ui::prose(notice)) }
            }
        }
    }
}

/// In quotes, because anyone can give a token any name.
fn token_name(report: &Report) -> Option<String> {
    let is_label = |check: &str| ["evm.token", "solana.metadata"].contains(&check);
    let data = &report.findings.iter().find(|it| it.outcome == Outcome::Found && is_label(&it.check))?.data;
    let name =
        ["name", "symbol"].map(|field| field_text(data, field)).into_iter().find(|name| !name.trim().is_empty())?;
    Some(format!("Token {}", text::quoted(name)))
}

/// A text field of a finding's data; empty if there is none.
fn field_text<'a>(data: &'a Value, name: &str) -> &'a str {
    data.get(name).and_then(Value::as_str).unwrap_or_default()
}

/// A list in a finding's data; empty if there is none.
fn field_list<'a>(data: &'a Value, name: &str) -> &'a [Value] {
    data.get(name).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn is_set(data: &Value, name: &str) -> bool {
    data.get(name) == Some(&Value::Bool(true))
}

fn expectation(verdict: &Verdict) -> Markup {
    let (heading, lines) = outline::verdict(verdict);
    let tone = match verdict.outcome {
        VerdictOutcome::Met => Tone::Good,
        VerdictOutcome::Unknown => Tone::Warn,
        VerdictOutcome::Violated => Tone::Bad,
    };
    ui::notice(tone, html! { strong { (heading) } @for line in &lines { p { (ui::sentence(line)) } } })
}

/// How many findings there are of each kind. A row of nothing but zeros would read as a clean bill, and is left out.
fn tally(report: &Report) -> Markup {
    let own = || report.findings.iter().filter(|finding| finding.origin != FindingOrigin::Ai);
    let ended = |outcome| own().filter(move |finding| finding.outcome == outcome);
    let found = SEVERITIES.map(|severity| {
        let (tone, name) = ui::severity_style(severity);
        (ended(Outcome::Found).filter(|finding| finding.severity == severity).count(), name, tone, "#matters")
    });
    let unchecked = ended(Outcome::NotChecked).count() + outline::unexplained_refusals(report).count();
    let others = [
        (unchecked, "Not checked", Tone::Warn, "#not-checked"),
        (ended(Outcome::NotFound).count(), "Not found", Tone::Neutral, "#not-found"),
    ];
    html! {
        @if found.iter().chain(&others).any(|(count, ..)| *count > 0) {
            nav.tally aria-label="Findings by kind" {
                @for (count, name, tone, target) in found.into_iter().chain(others) {
                    // While something is unchecked, none found of a severity does not mean none.
                    @if count == 0 { span { strong { @if unchecked > 0 && target == "#matters" { "?" } @else { "0" } } " " (name) } }
                    @else { a.(tone.class()) href=(target) { strong { (text::amount(count, 0)) } " " (name) } }
                }
            }
        }
    }
}

fn about(report: &Report) -> Markup {
    let (agent, usage) = (&report.agent, report.usage);
    let facts = [
        ("Agent", ui::text(format!("{} {}", agent.name, agent.version))),
        ("Run", ui::code(report.run)),
        (
            "Work",
            html! { (text::count(usage.calls as usize, "call")) " in " (text::count(usage.requests as usize, "request")) },
        ),
    ];
    let choice = outline::network_choice(report).map(|why| format!("{why}."));
    html! {
        section.card {
            h2 { "About this run" }
            ul.remarks {
                @for line in choice.into_iter().chain(outline::basis(report)) { li { (ui::sentence(&line)) } }
                @if report.status == Status::Complete { li { (outline::standing(report.status)) } }
            }
            (ui::facts(facts))
        }
    }
}
