//! One watch: how it stands, what each run found, and what was delivered.

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use inquest_engine::text::typed;
use inquest_service::{
    Caller, Delivery, DeliveryStatus, Destination, NoticeKind, Paging, ServiceError, Tick, TickOutcome, Watch,
    WatchStatus,
};
use maud::{Markup, html};
use serde::Deserialize;

use super::{new::budget, schedule, status};
use crate::{
    console::{
        Form, Page, Path, Query, Section, Shown, Visitor, agents, compare,
        fields::{Fields, unknown_act},
        ui::{self, Tone, code, text},
    },
    routes::Shared,
};

const DELIVERIES_SHOWN: u32 = 20;

#[derive(Default, Deserialize)]
pub(super) struct View {
    cursor: Option<String>,
    /// A run was asked for when this many had ended.
    #[serde(default)]
    after: i64,
}

pub(super) async fn show(
    State(service): State<Shared>,
    visitor: Visitor,
    Path(id): Path<String>,
    Query(view): Query<View>,
) -> Shown {
    page(&service, &visitor, &id, view, None).await
}

pub(super) async fn act(
    State(service): State<Shared>,
    visitor: Visitor,
    Path(id): Path<String>,
    Form(fields): Form<Fields>,
) -> Shown<Response> {
    Ok(match perform(&service, &visitor.caller, &id, &fields).await {
        Ok(path) => Redirect::to(&path).into_response(),
        Err(error) => {
            page(&service, &visitor, &id, View::default(), Some(&error)).await?.refused(&error).into_response()
        }
    })
}

/// Gives the page to show next.
async fn perform(service: &Shared, caller: &Caller, id: &str, fields: &Fields) -> Result<String, ServiceError> {
    let before = service.watch(caller, id).await?;
    match fields.get("act") {
        "check" => service.check_watch(caller, id).await?,
        "pause" => service.pause_watch(caller, id).await?,
        "resume" => service.resume_watch(caller, id, budget(fields)?).await?,
        "remove" => return service.remove_watch(caller, id).await.map(|()| "/watches".into()),
        _ => return Err(unknown_act()),
    };
    Ok(format!("/watches/{}?after={}", before.id, before.ticks))
}

async fn page(service: &Shared, visitor: &Visitor, id: &str, view: View, error: Option<&ServiceError>) -> Shown {
    let caller = &visitor.caller;
    let watch = service.watch(caller, id).await?;
    let history = service.watch_history(caller, id, &Paging { limit: None, cursor: view.cursor }).await?;
    let deliveries =
        service.watch_deliveries(caller, id, &Paging { limit: Some(DELIVERIES_SHOWN), cursor: None }).await?.items;
    let destinations = service.destinations(caller, &Paging::default()).await?.items;
    let (path, is_active) = (format!("/watches/{}", watch.id), watch.status == WatchStatus::Active);
    let actions = html! {
        form.row method="post" action=(path) {
            (visitor.csrf())
            @match watch.status {
                WatchStatus::Active => {
                    button.primary name="act" value="check" { "Check now" }
                    button name="act" value="pause" { "Pause" }
                },
                WatchStatus::Paused => button.primary name="act" value="resume" { "Resume" },
                WatchStatus::Stopped => {},
            }
        }
    };
    let body = html! {
        (ui::heading(&watch.definition.name, "", actions))
        @if let Some(error) = error { (ui::error(error)) }
        @if !watch.warnings.is_empty() || !watch.not_checked.is_empty() {
            (ui::notice(Tone::Warn, html! {
                @for warning in &watch.warnings { p { (ui::sentence(warning)) "." } }
                @if !watch.not_checked.is_empty() {
                    p {
                        "Its latest run could not check " (code(watch.not_checked.join(", ")))
                        ", so a change there would go unseen."
                    }
                }
            }))
        }
        .split {
            .stack {
                @if !is_active { (new_budget(visitor, &watch, &path)) }
                section.card {
                    h2 { "History" }
                    @if is_active && watch.ticks <= view.after {
                        p.row role="status" data-waiting {
                            span.spinner {} "It is running. " a href=(path) { "Look again" }
                        }
                    } @else if history.items.is_empty() {
                        p.muted { "No run has ended yet. Resume the watch to make its first." }
                    }
                    ol.entries { @for tick in &history.items { li { (entry(tick)) } } }
                    (ui::more(&path, history.next.as_deref()))
                }
                @if !deliveries.is_empty() {
                    section.card { h2 { "Latest notices" } (notices(&deliveries, &destinations)) }
                }
            }
            aside.card {
                h2 { "About this watch" }
                (about(&watch, &destinations))
                details {
                    summary { "Remove it" }
                    form.stack.tight method="post" action=(path) {
                        (visitor.csrf())
                        p.small { "Its history goes with it. Its runs stay in the log." }
                        button.danger name="act" value="remove" { "Remove for good" }
                    }
                }
            }
        }
    };
    Ok(Page::new(Section::Watches, &watch.definition.name, body).with_style("agents.css").with_script("waiting.js"))
}

fn new_budget(visitor: &Visitor, watch: &Watch, path: &str) -> Markup {
    let limit = |label, name, value: Option<u64>| {
        ui::field(label, "", html! { input type="number" min="0" name=(name) value=[value]; })
    };
    html! {
        form.card method="post" action=(path) {
            (visitor.csrf())
            h2 { "Budget" }
            p.muted { "For the watch's whole life, so what it has used counts against it." }
            .inline-form {
                (limit("Credits", "credits", watch.budget.credits))
                (limit("Runs", "runs", watch.budget.runs))
                button name="act" value="resume" { "Save and resume" }
            }
        }
    }
}

fn entry(tick: &Tick) -> Markup {
    let (tone, outcome) = match tick.outcome {
        TickOutcome::Baseline => (Tone::Info, "First report"),
        TickOutcome::Unchanged => (Tone::Neutral, "No change"),
        TickOutcome::Changed => (Tone::Warn, "Something changed"),
        TickOutcome::Failed => (Tone::Bad, "Failed"),
    };
    html! {
        .row.spread {
            .row { (ui::badge(tone, outcome)) span.muted.small { (ui::time(tick.at)) } }
            @if let Some(run) = tick.run { a.small href={ "/runs/" (run) } { "Report " (tick.tick) } }
        }
        @if let Some(error) = &tick.error { p { (ui::sentence(error)) } }
        @if !tick.changes.is_empty() { (compare::changes(&tick.changes)) }
    }
}

fn label(destinations: &[Destination], id: &str) -> Markup {
    text(destinations.iter().find(|it| it.id == id).map_or("A removed destination", |it| &it.label))
}

fn notices(deliveries: &[Delivery], destinations: &[Destination]) -> Markup {
    let rows = html! {
        @for delivery in deliveries {
            tr {
                td {
                    @match delivery.notice {
                        NoticeKind::Changed => "A change",
                        NoticeKind::NotChecked => "Not checked",
                        NoticeKind::Failing => "Runs are failing",
                        NoticeKind::Recovered => "Runs work again",
                        NoticeKind::Stopped => "The watch stopped",
                    }
                }
                td { (label(destinations, &delivery.destination)) }
                td {
                    @match delivery.status {
                        DeliveryStatus::Pending => (ui::badge(Tone::Info, "On its way")),
                        DeliveryStatus::Delivered => (ui::badge(Tone::Good, "Delivered")),
                        DeliveryStatus::Failed => (ui::badge(Tone::Bad, "Given up")),
                    }
                    @if let Some(error) = &delivery.error { .muted.small { (ui::sentence(error)) } }
                }
                td { (ui::time(delivery.at)) }
            }
        }
    };
    ui::table("Latest notices", &["Notice", "To", "Status", "When"], rows)
}

fn about(watch: &Watch, destinations: &[Destination]) -> Markup {
    let definition = &watch.definition;
    let used = |used: u64, limit: Option<u64>| html! { (used) @if let Some(limit) = limit { " of " (limit) } };
    let told = html! {
        @if definition.destinations.is_empty() { "Nobody" }
        @for id in &definition.destinations { div { (label(destinations, id)) } }
    };
    let inputs = html! { @for (name, value) in &definition.inputs { div { (text(name)) ": " (code(typed(value))) } } };
    let facts = [
        Some(("Status", html! { .row { (status(watch)) } })),
        Some((
            "Agent",
            html! {
                a href=(agents::path(&definition.agent)) {
                    (text(&definition.agent.name)) " " (text(&definition.agent.version))
                }
            },
        )),
        definition.network.as_ref().map(|network| ("Network", text(network))),
        (!definition.inputs.is_empty()).then_some(("Inputs", inputs)),
        Some(("Schedule", schedule(&definition.schedule))),
        watch.next_at.map(|at| ("Next run", ui::time(at))),
        Some(("Tells", told)),
        Some(("Runs", used(watch.used.runs, watch.budget.runs))),
        watch.budget.credits.map(|_| ("Credits", used(watch.used.credits, watch.budget.credits))),
    ];
    ui::facts(facts.into_iter().flatten())
}
