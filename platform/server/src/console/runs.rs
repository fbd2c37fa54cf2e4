//! The list of runs, and one run's page: its progress, and then its report.

use std::{convert::Infallible, time::Duration};

use axum::{
    Router,
    extract::State,
    response::{
        IntoResponse, Redirect, Response, Sse,
        sse::{Event, KeepAlive},
    },
    routing::{get, post},
};
use futures::StreamExt as _;
use inquest_evidence::RunId;
use inquest_service::{
    Caller, FoundRun, Paging, RunListQuery, RunProgress, RunQuery, RunState, RunStatus, RunView, Scope, ServiceError,
};
use maud::{Markup, html};

use super::{
    Page, Path, Query, Section, Shown, Visitor, compare,
    opened::{Access, BASES, Opened},
    report, share, ui,
};
use crate::{download, extract::Json, routes::Shared};

/// A run that ends within this time shows its report without a page in between.
const PATIENCE: Duration = Duration::from_millis(500);
const COLUMNS: [&str; 5] = ["Subject", "Agent", "Network", "Status", "Started"];
/// As many of an id's last digits tell runs apart. Its first ones are the time.
const SHORT_ID_DIGITS: usize = 8;

pub(super) fn routes() -> Router<Shared> {
    let own = Router::new()
        .route("/runs", get(list))
        .route("/runs/{run}", get(show))
        .route("/runs/{run}/progress", get(progress))
        .route("/runs/{run}/cancel", post(cancel));
    BASES.iter().fold(own, |routes, base| routes.route(&format!("{base}/bundle"), get(bundle)))
}

async fn list(State(service): State<Shared>, visitor: Visitor, Query(paging): Query<Paging>) -> Shown {
    let (runs, next) = recent(&service, &visitor.caller, &paging).await?;
    let compare = html! { a.button href="/compare" { "Compare two runs" } };
    let body =
        html! { (ui::heading("Runs", "The newest come first.", compare)) (runs) (ui::more("/runs", next.as_deref())) };
    Ok(Page::new(Section::Home, "Runs", body))
}

/// A page of the account's logged runs, and the next one's cursor. The first page also has the latest without a report.
pub(super) async fn recent(service: &Shared, caller: &Caller, paging: &Paging) -> Shown<(Markup, Option<String>)> {
    let own = RunQuery { account: Some(caller.account().to_owned()), ..RunQuery::default() };
    let logged = service.search_runs(caller, &own, paging).await?;
    let mut rows: Vec<_> = logged.items.iter().map(|run| (run.heading.started_at, logged_row(run))).collect();
    if paging.cursor.is_none() {
        let submitted = service.list_runs(caller, &RunListQuery::default(), paging).await?.items;
        let is_unreported =
            |view: &&RunView| !view.status.has_ended() || view.status == RunStatus::Cancelled || view.error.is_some();
        rows.extend(submitted.iter().filter(is_unreported).map(|view| (view.submitted_at, unreported_row(view))));
    }
    rows.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    let runs = if rows.is_empty() {
        ui::empty(
            "No runs yet",
            html! { "Enter an address on the " a href="/" { "home page" } ", or try one of its demos." },
        )
    } else {
        table(html! { @for (_, row) in rows { (row) } })
    };
    Ok((runs, logged.next))
}

pub(super) fn table(rows: Markup) -> Markup {
    ui::table("Runs", &COLUMNS, rows)
}

pub(super) fn logged_row(FoundRun { heading, subjects, .. }: &FoundRun) -> Markup {
    html! {
        tr {
            td {
                @if let Some(subject) = subjects.first() { a href={ "/runs/" (heading.run) } { (ui::code(subject)) } }
                @else { (link(heading.run)) }
            }
            td { (ui::text(&heading.agent.name)) }
            td { (ui::text(&heading.network)) }
            td { @if heading.expired_at.is_some() { (ui::badge(ui::Tone::Neutral, "Expired")) } @else { (ui::status(heading.status.into())) } }
            td { (ui::time(heading.started_at)) }
        }
    }
}

fn unreported_row(view: &RunView) -> Markup {
    html! {
        tr {
            td { (link(view.run)) }
            td { (ui::text(&view.agent.name)) }
            td { (ui::text(view.network.as_deref().unwrap_or_default())) }
            td { (ui::status(view.status)) }
            td { (ui::time(view.submitted_at)) }
        }
    }
}

pub(super) fn short_name(run: RunId) -> String {
    let id = run.to_string();
    format!("Run …{}", id.get(id.len() - SHORT_ID_DIGITS..).unwrap_or(&id))
}

pub(super) fn link(run: RunId) -> Markup {
    html! { a.run href={ "/runs/" (run) } { (short_name(run)) } }
}

async fn show(State(service): State<Shared>, visitor: Visitor, Path(name): Path<String>) -> Shown {
    if let RunState::Unreported(view) = service.wait_for_run(&visitor.caller, &name, PATIENCE).await? {
        return Ok(unreported(&visitor, *view));
    }
    let opened = Opened::by(&visitor, &name, &service).await?;
    let tools = html! {
        (compare::chooser(&service, &visitor.caller, &opened).await?)
        (share::card(&service, &visitor, &opened).await?)
    };
    Ok(report::page(&opened, tools))
}

fn unreported(visitor: &Visitor, view: RunView) -> Page {
    let title = match view.status {
        RunStatus::Queued | RunStatus::Running => "Working on your report",
        RunStatus::Cancelled => "This run was cancelled",
        _ => "This run has no report",
    };
    let lead = format!("{} of {} {}", short_name(view.run), view.agent.name, view.agent.version);
    let body = html! {
        .narrow.stack {
            (ui::heading(title, &lead, html! {}))
            @if view.status.has_ended() {
                @if let Some(error) = view.error { (ui::error(&ServiceError::from(error))) }
                p { "Nothing is known of its subject, and nothing was charged." }
                .row { a.button.primary href="/" { "Start another run" } }
            } @else {
                noscript { meta http-equiv="refresh" content="2"; }
                .card.row { span.spinner {} span #progress role="status" { (doing(view.status)) } }
                p.muted.small { "The report opens here when it is ready. The run goes on if you leave this page." }
                @if visitor.caller.has(Scope::Run) {
                    form method="post" action={ "/runs/" (view.run) "/cancel" } { (visitor.csrf()) button { "Cancel the run" } }
                }
            }
        }
    };
    Page::new(Section::Home, title, body).with_script("progress.js")
}

fn doing(status: RunStatus) -> &'static str {
    if status == RunStatus::Queued { "Waiting for its turn" } else { "Connecting" }
}

async fn progress(State(service): State<Shared>, visitor: Visitor, Path(name): Path<String>) -> Shown<Response> {
    let event = |RunProgress { status, stage, .. }| match stage {
        _ if status.has_ended() => Event::default().event("ended").data(status.as_str()),
        Some(stage) => Event::default().data(ui::plain(stage)),
        None => Event::default().data(doing(status)),
    };
    let moments = service.run_progress(&visitor.caller, &name).await?;
    Ok(Sse::new(moments.map(event).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response())
}

async fn cancel(State(service): State<Shared>, visitor: Visitor, Path(name): Path<String>) -> Shown<Redirect> {
    Ok(Redirect::to(&format!("/runs/{}", service.cancel_run(&visitor.caller, &name).await?.run)))
}

async fn bundle(State(service): State<Shared>, access: Access) -> Shown<Response> {
    let (run, bundle) = match access {
        Access::Account(visitor, name) => service.bundle(&visitor.caller, &name).await?,
        Access::Link(token) => service.shared_bundle(&token).await?,
    };
    Ok((download::attachment(&format!("inquest-{run}.json")), Json(bundle)).into_response())
}
