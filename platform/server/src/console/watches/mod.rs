//! Watches: the list, a new one, each one's history, and where their notices go.

mod destinations;
mod history;
mod new;

use axum::{Router, extract::State, routing::get};
use inquest_service::{Paging, Schedule, Watch, WatchStatus};
use maud::{Markup, html};

use super::{
    Page, Query, Section, Shown, Visitor,
    ui::{self, Tone, text},
};
use crate::routes::Shared;

/// The intervals that the form offers, in words.
const INTERVALS: [(&str, &str); 5] = [
    ("5m", "Every 5 minutes"),
    ("15m", "Every 15 minutes"),
    ("1h", "Every hour"),
    ("6h", "Every 6 hours"),
    ("1d", "Every day"),
];

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/watches", get(list))
        .route("/watches/new", get(new::show).post(new::create))
        .route("/watches/destinations", get(destinations::list).post(destinations::act))
        .route("/watches/{watch}", get(history::show).post(history::act))
}

async fn list(State(service): State<Shared>, visitor: Visitor, Query(paging): Query<Paging>) -> Shown {
    let watches = service.watches(&visitor.caller, &paging).await?;
    let rows = html! {
        @for watch in &watches.items {
            @let definition = &watch.definition;
            tr {
                td {
                    a href={ "/watches/" (watch.id) } { (text(&definition.name)) }
                    .muted.small {
                        (text(&definition.agent.name)) @if let Some(network) = &definition.network {
                            " on " (text(network))
                        }
                    }
                }
                td { .row { (status(watch)) } }
                td { (schedule(&definition.schedule)) }
                td { @if let Some(at) = watch.next_at { (ui::time(at)) } }
            }
        }
    };
    let body = html! {
        (head("/watches"))
        @if watches.items.is_empty() {
            (ui::empty("Nothing is watched yet", html! {
                a href="/watches/new" { "Set a watch" }
                " on a token or a contract, and hear when its owner, code or powers change."
            }))
        } @else {
            (ui::table("Watches", &["Watch", "Status", "Schedule", "Next run"], rows))
        }
        @if let Some(cursor) = &watches.next {
            .row { a.button href=(ui::link("/watches", [("cursor", cursor)])) { "Newer" } }
        }
    };
    Ok(Page::new(Section::Watches, "Watches", body))
}

fn head(current: &str) -> Markup {
    let lead = "A watch runs an agent on a schedule, and tells you when a finding changes.";
    html! {
        (ui::heading("Watches", lead, html! { a.button.primary href="/watches/new" { "New watch" } }))
        nav.tabs aria-label="Watches and destinations" {
            @for (path, name) in [("/watches", "Your watches"), ("/watches/destinations", "Destinations")] {
                a href=(path) aria-current=[(path == current).then_some("page")] { (name) }
            }
        }
    }
}

fn status(watch: &Watch) -> Markup {
    html! {
        @match watch.status {
            WatchStatus::Active => (ui::badge(Tone::Info, "Active")),
            WatchStatus::Paused => (ui::badge(Tone::Neutral, "Paused")),
            WatchStatus::Stopped => (ui::badge(Tone::Bad, "Stopped")),
        }
        @if !watch.warnings.is_empty() || !watch.not_checked.is_empty() { (ui::badge(Tone::Warn, "Needs a look")) }
    }
}

fn schedule(schedule: &Schedule) -> Markup {
    match schedule {
        Schedule::Every(interval) => match INTERVALS.iter().find(|(known, _)| known == interval) {
            Some((_, words)) => text(words),
            None => text(format!("Every {interval}")),
        },
        Schedule::Cron(expression) => html! { (ui::code(expression)) " in UTC" },
    }
}
