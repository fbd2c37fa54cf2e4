//! A run's evidence: the list of its items, and each item's page.

mod item;

use std::collections::BTreeSet;

use axum::{Router, response::IntoResponse, routing::get};
use inquest_engine::{ReportFinding, text};
use inquest_evidence::{Digest, Item, ItemHeader, ItemId};
use inquest_service::{ErrorCode, ServiceError};
use maud::{Markup, html};
use serde::Deserialize;

pub(super) use self::item::{Dossier, subject};
use super::{
    Page, Path, Query, Section, Shown,
    opened::{BASES, Opened},
    report::{Cites, Sharing},
    ui,
};
use crate::{download, routes::Shared};

const ITEMS_PER_PAGE: usize = 100;
const SHORT_HASH_CHARS: usize = 17;

pub(super) fn routes() -> Router<Shared> {
    BASES.iter().fold(Router::new(), |routes, base| {
        routes
            .route(&format!("{base}/evidence"), get(list))
            .route(&format!("{base}/evidence/{{item}}"), get(show))
            .route(&format!("{base}/evidence/{{item}}/raw"), get(raw))
    })
}

#[derive(Deserialize)]
struct Named {
    item: ItemId,
}

#[derive(Deserialize)]
struct Focus {
    /// The position of the finding whose citation was followed.
    finding: Option<usize>,
    /// How many items of the list to pass over.
    #[serde(default)]
    skip: usize,
}

impl Opened {
    fn item(&self, id: ItemId) -> Shown<Item> {
        let found = self.run.record.items.iter().zip(&self.run.bodies).find(|(header, _)| header.id == id);
        let missing = || {
            ServiceError::new(ErrorCode::NotFound, format!("this run has no item {id}"))
                .with_hint("its report lists them")
        };
        Ok(found.map(|(header, body)| Item { header: header.clone(), body: body.clone() }).ok_or_else(missing)?)
    }

    fn finding(&self, position: Option<usize>) -> Option<&ReportFinding> {
        self.report.findings.get(position?)
    }

    /// The heading of a page of evidence, with the finding that led here.
    fn heading(&self, title: &str, lead: &str, finding: Option<&ReportFinding>) -> Markup {
        html! {
            (ui::heading(title, lead, html! { a.button href=(self.base) { "Back to the report" } }))
            @if let Some(finding) = finding {
                (ui::notice(ui::Tone::Info, html! { strong { "Cited for: " } (ui::prose(&finding.title)) }))
            }
        }
    }
}

async fn list(opened: Opened, Query(Focus { finding: position, skip }): Query<Focus>) -> Page {
    let finding = opened.finding(position);
    let cited = finding.map(|finding| BTreeSet::from_iter(&finding.evidence));
    let is_wanted = |item: &&ItemHeader| cited.as_ref().is_none_or(|cited| cited.contains(&item.id));
    let items: Vec<_> = opened.run.record.items.iter().filter(is_wanted).collect();
    let cites = Cites::Pages(&opened.base);
    let rows = html! {
        @for item in items.iter().skip(skip).take(ITEMS_PER_PAGE) {
            tr {
                td { (cites.one(item.id, position)) }
                td { (ui::text(subject(item))) }
                td { (ui::text(&item.source)) }
                td { (text::count(item.size as usize, "byte")) }
                td { (short_hash(item.sha256)) }
            }
        }
    };
    let turn = |label: &str, skip: usize| {
        html! { a.button href=(ui::link(&format!("{}/evidence", opened.base), [("finding", position), ("skip", Some(skip))])) { (label) } }
    };
    let lead = format!("{}. Each is one request, and the exact bytes of its reply.", text::count(items.len(), "item"));
    let end = skip.saturating_add(ITEMS_PER_PAGE);
    let body = html! {
        (opened.heading("Evidence", &lead, finding))
        @if skip < items.len() { (ui::table("Items", &["Item", "Request", "Source", "Size", "SHA-256"], rows)) }
        @else { (ui::empty("No items here", html! { "The report says what was read, and what could not be." })) }
        @if items.len() > ITEMS_PER_PAGE {
            .row {
                @if skip > 0 { (turn("Previous", skip.saturating_sub(ITEMS_PER_PAGE))) }
                @if end < items.len() { (turn("Next", end)) }
            }
        }
    };
    Page::new(Section::Home, "Evidence", body)
}

async fn show(opened: Opened, Path(Named { item }): Path<Named>, Query(focus): Query<Focus>) -> Shown {
    let (found, finding) = (opened.item(item)?, opened.finding(focus.finding));
    let (title, cites) = (format!("Evidence {item}"), Cites::Pages(&opened.base));
    let bytes = format!("{}/evidence/{item}/raw", opened.base);
    let body = html! {
        (opened.heading(&title, "One request, and the exact bytes of its reply.", finding))
        @if let Some(finding) = finding { .cites { (cites.all(&Sharing::of(&opened.report).own_first(finding), focus.finding)) } }
        (Dossier::new(&opened.run.record, &opened.report, cites).item(&found, &bytes, finding, usize::MAX))
    };
    Ok(Page::new(Section::Home, &title, body).with_script("evidence.js"))
}

async fn raw(opened: Opened, Path(Named { item }): Path<Named>) -> Shown<impl IntoResponse> {
    Ok(download::reply(opened.item(item)?))
}

/// For a list. The item's own page has all of it.
pub(super) fn short_hash(hash: Digest) -> Markup {
    html! { span title=(hash) { (ui::code(text::cut(&hash.to_string(), SHORT_HASH_CHARS))) } }
}
