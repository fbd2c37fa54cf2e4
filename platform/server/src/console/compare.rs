//! What changed between two runs.

use axum::{Router, extract::State, routing::get};
use inquest_engine::{Outcome, text};
use inquest_service::{Caller, Change, ChangeKind, Comparison, FieldChange, Gist, Paging, RunQuery, Scope};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    Page, Query, Section, Shown, Visitor,
    opened::Opened,
    runs,
    ui::{self, Tone},
};
use crate::routes::Shared;

const OFFERED_RUNS: u32 = 20;

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/compare", get(show))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pair {
    from: String,
    to: String,
}

async fn show(State(service): State<Shared>, visitor: Visitor, Query(Pair { from, to }): Query<Pair>) -> Shown {
    visitor.caller.require_any(&[Scope::Run, Scope::Audit])?;
    let compared = match from.is_empty() || to.is_empty() {
        true => None,
        false => Some(service.compare_runs(&visitor.caller, &from, &to).await),
    };
    let run =
        |name, value: &str| html! { input.mono name=(name) value=(ui::plain(value)) required spellcheck="false"; };
    let body = html! {
        (ui::heading("Compare two runs", "What changed in substance. Blocks, times and moving amounts are left out.", html! {}))
        @match &compared {
            Some(Ok(comparison)) => (differences(comparison)),
            Some(Err(error)) => (ui::error(error)),
            None => {},
        }
        form.card.stack action="/compare" {
            .fields {
                (ui::field("Earlier run", "Its id, or the id's last characters.", run("from", &from)))
                (ui::field("Later run", "The same, or “latest”.", run("to", &to)))
            }
            .row { button.primary { "Compare" } }
        }
    };
    let page = Page::new(Section::Home, "Compare two runs", body);
    Ok(if let Some(Err(error)) = &compared { page.refused(error) } else { page })
}

fn differences(Comparison { from, to, remarks, complete, changes: found }: &Comparison) -> Markup {
    html! {
        @if !remarks.is_empty() {
            (ui::notice(Tone::Warn, html! { "These runs did not ask the same question: " (ui::text(remarks.join("; "))) "." }))
        }
        @if !complete {
            (ui::notice(Tone::Warn, html! { "At least one of these reports is partial or failed. A change may lie in what it could not check." }))
        }
        section.card {
            .row.spread {
                h2 { (text::count(found.len(), "change")) }
                span.small { (runs::link(*from)) " to " (runs::link(*to)) }
            }
            @if found.is_empty() {
                p.muted { "Both runs say the same. That covers only what they could check." }
            } @else { (changes(found)) }
        }
    }
}

pub(super) fn changes(changes: &[Change]) -> Markup {
    let side = |label: &str, gist: &Option<Gist>| {
        html! {
            @if let Some(gist) = gist {
                dt { (label) }
                dd {
                    @match gist.outcome {
                        Outcome::Found => (ui::severity(gist.severity)),
                        Outcome::NotFound => (ui::badge(Tone::Neutral, "Not found")),
                        Outcome::NotChecked => (ui::badge(Tone::Warn, "Not checked")),
                    }
                    " " (ui::prose(&gist.title))
                }
            }
        }
    };
    html! {
        ul.findings {
            @for change in changes {
                li {
                    div { (kind(change.kind)) }
                    .stack.tight {
                        dl.versus { (side("Before", &change.before)) (side("Now", &change.after)) }
                        @if !change.fields.is_empty() {
                            ul.lines {
                                @for line in change.fields.iter().flat_map(FieldChange::lines) { li { (ui::prose(&line)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn kind(kind: ChangeKind) -> Markup {
    match kind {
        ChangeKind::Appeared => ui::badge(Tone::Warn, "New"),
        ChangeKind::Changed => ui::badge(Tone::Info, "Changed"),
        ChangeKind::Resolved => ui::badge(Tone::Neutral, "Gone"),
        ChangeKind::NotChecked => ui::badge(Tone::Warn, "Not checked"),
        ChangeKind::CheckedAgain => ui::badge(Tone::Neutral, "Checked"),
    }
}

/// Offers the earlier runs of the same agent on the same subject.
pub(super) async fn chooser(service: &Shared, caller: &Caller, opened: &Opened) -> Shown<Markup> {
    if caller.is_guest() {
        return Ok(html! {});
    }
    let record = &opened.run.record;
    let query = RunQuery {
        agent: Some(record.agent.name.clone()),
        address: record.subjects.first().cloned(),
        until: Some(record.started_at.to_string()),
        ..RunQuery::default()
    };
    let mut earlier =
        service.search_runs(caller, &query, &Paging { limit: Some(OFFERED_RUNS), cursor: None }).await?.items;
    earlier.retain(|run| run.heading.expired_at.is_none());
    let options = html! {
        select name="from" {
            @for run in earlier.iter().map(|run| &run.heading) {
                option value=(run.run) { (run.started_at.strftime("%F %T UTC")) ", " (ui::plain(&run.network)) }
            }
        }
    };
    Ok(html! {
        section.card {
            h2 { "Compare" }
            @if earlier.is_empty() {
                p.muted.small {
                    "No earlier run of its kind is kept. Run it again later to see what changed, or "
                    a href={ "/compare?to=" (record.run) } { "choose any other run" } "."
                }
            } @else {
                form.stack.tight action="/compare" {
                    (ui::field("With an earlier run", "", options))
                    input type="hidden" name="to" value=(record.run);
                    .row { button { "Show what changed" } }
                }
            }
        }
    })
}
