//! Searching runs, evidence and refusals, beside the log's head.

use axum::{Router, extract::State, routing::get};
use inquest_engine::text;
use inquest_service::{Caller, ErrorCode, FoundItem, FoundRefusal, Paged, Paging, RunQuery, Scope, ServiceError};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::{Page, Query, Section, Shown, Visitor, evidence::short_hash, report::Cites, runs, ui};
use crate::routes::Shared;

/// The part of the audit pages that is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tab {
    Evidence,
    Refusals,
    Runs,
    Verify,
}

impl Tab {
    const ALL: [Self; 4] = [Self::Evidence, Self::Refusals, Self::Runs, Self::Verify];

    pub(super) const fn path(self) -> &'static str {
        match self {
            Self::Evidence => "/audit",
            Self::Refusals => "/audit/refusals",
            Self::Runs => "/audit/runs",
            Self::Verify => "/audit/verify",
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Evidence => "Evidence",
            Self::Refusals => "Refusals",
            Self::Runs => "Runs",
            Self::Verify => "Verify a bundle",
        }
    }
}

pub(super) fn routes() -> Router<Shared> {
    [Tab::Evidence, Tab::Refusals, Tab::Runs].into_iter().fold(Router::new(), |routes, tab| {
        let handler = move |State(service): State<Shared>,
                            visitor: Visitor,
                            Query(search): Query<Search>,
                            Query(paging): Query<Paging>| async move {
            show(tab, &service, &visitor.caller, &search, &paging).await
        };
        routes.route(tab.path(), get(handler))
    })
}

#[derive(Serialize, Deserialize)]
struct Search {
    #[serde(flatten)]
    runs: RunQuery,
    hash: Option<String>,
    rule: Option<String>,
}

async fn show(tab: Tab, service: &Shared, caller: &Caller, search: &Search, paging: &Paging) -> Shown {
    caller.require_any(&[Scope::Run, Scope::Audit])?;
    let found = find(tab, service, caller, search, paging).await;
    let body = html! {
        (heading(tab, &search.runs))
        (form(tab, search, caller.has(Scope::Audit)))
        @match &found {
            Err(error) => (ui::error(error)),
            Ok(None) if tab == Tab::Refusals => (ui::empty("No refusals fit", html! { "A refusal is a read that the policy stopped before it was sent. Widen the search to see others." })),
            Ok(None) => (ui::empty("Nothing fits", html! { "Widen the search, or " a href="/" { "get a report" } ": every run leaves its evidence here." })),
            Ok(Some((table, next))) => { (table) (ui::more(&ui::link(tab.path(), search), next.as_deref())) },
        }
    };
    let page = Page::new(Section::Audit, "Audit", html! { (body) (log_head(service).await?) });
    Ok(if let Err(error) = &found { page.refused(error) } else { page })
}

/// A page of results and the next one's cursor, if anything fits.
async fn find(
    tab: Tab,
    service: &Shared,
    caller: &Caller,
    Search { runs: query, hash, rule }: &Search,
    paging: &Paging,
) -> Result<Option<(Markup, Option<String>)>, ServiceError> {
    let (Paged { items, next }, table): (_, fn(Markup) -> Markup) = match tab {
        Tab::Refusals => {
            (service.search_refusals(caller, query, rule.as_deref(), paging).await?.map(refusal_row), |rows| {
                ui::table("Refusals", &["Run", "Agent", "Rule", "What was refused", "Started"], rows)
            })
        }
        Tab::Runs => (service.search_runs(caller, query, paging).await?.map(|run| runs::logged_row(&run)), runs::table),
        Tab::Evidence | Tab::Verify => {
            (service.search_items(caller, query, hash.as_deref(), paging).await?.map(item_row), |rows| {
                ui::table("Evidence", &["Item", "Run", "Agent", "Source", "SHA-256", "Received"], rows)
            })
        }
    };
    Ok((!items.is_empty()).then(|| (table(html! { @for row in items { (row) } }), next)))
}

fn item_row(FoundItem { heading, id, sha256, source, time }: FoundItem) -> Markup {
    html! {
        tr {
            td { (Cites::Pages(&format!("/runs/{}", heading.run)).one(id, None)) @if heading.expired_at.is_some() { " " (ui::badge(ui::Tone::Neutral, "Expired")) } }
            td { (runs::link(heading.run)) }
            td { (ui::text(&heading.agent.name)) }
            td { (ui::text(source)) }
            td { (short_hash(sha256)) }
            td { (ui::time(time)) }
        }
    }
}

fn refusal_row(FoundRefusal { heading, step, rule, message }: FoundRefusal) -> Markup {
    html! {
        tr {
            td { (runs::link(heading.run)) }
            td { (ui::text(&heading.agent.name)) }
            td { (ui::badge(ui::Tone::Warn, &rule)) }
            td { (ui::sentence(&message)) @if let Some(step) = step { span.muted { " (step " (ui::text(step)) ")" } } }
            td { (ui::time(heading.started_at)) }
        }
    }
}

/// The tabs keep the search that they have in common.
pub(super) fn heading(current: Tab, query: &RunQuery) -> Markup {
    html! {
        (ui::heading("Audit", "What agents read, and what they were refused. A signed log covers all of it.", html! { a.button href="#log" { "The log's head" } }))
        nav.tabs aria-label="Audit" {
            @for tab in Tab::ALL {
                a href=(ui::link(tab.path(), query)) aria-current=[(tab == current).then_some("page")] { (tab.name()) }
            }
        }
    }
}

fn form(tab: Tab, Search { runs: query, hash, rule }: &Search, is_auditor: bool) -> Markup {
    let field = |label, name: &str, kind: &str, example: &str, value: &Option<String>| {
        let value = value.as_ref().map(ui::plain);
        ui::field(
            label,
            "",
            html! { input type=(kind) name=(name) value=[value] placeholder=(example) spellcheck="false"; },
        )
    };
    html! {
        form.card.stack action=(tab.path()) role="search" {
            .fields.search {
                (field("Address", "address", "text", "0x…", &query.address))
                (field("Agent", "agent", "text", "publisher/name", &query.agent))
                (field("Run", "run", "text", "Its id", &query.run))
                @if tab == Tab::Evidence { (field("Reply's SHA-256", "hash", "text", "64 hex digits", hash)) }
                @if tab == Tab::Refusals { (field("Rule", "rule", "text", "address_scope", rule)) }
                @if is_auditor { (field("Account", "account", "text", "Any", &query.account)) }
                (field("From (UTC)", "since", "date", "", &query.since))
                (field("To (UTC)", "until", "date", "", &query.until))
            }
            .row { button.primary { "Search" } a.button.quiet href=(tab.path()) { "Clear" } }
        }
    }
}

pub(super) async fn log_head(service: &Shared) -> Shown<Markup> {
    let (note, key) = (service.checkpoint().await?, service.log_key().await?);
    let (head, _) = key.open(&note).map_err(|error| ServiceError::new(ErrorCode::Storage, error))?;
    let facts = [
        ("Entries", html! { (text::amount(head.size, 0)) }),
        ("Root hash", ui::code(head.root)),
        ("Public key", html! { (ui::code(&key)) " " (ui::copy(&key.to_string())) }),
    ];
    Ok(html! {
        section.card #log {
            .row.spread { h2 { "The log's head" } a.small href="/v1/log/checkpoint" download="checkpoint.txt" { "Download the checkpoint" } }
            (ui::facts(facts))
            p.muted.small { "Keep the checkpoint. Later, " code { "inquest log audit --since checkpoint.txt" } " shows that the log has only grown." }
        }
    })
}
