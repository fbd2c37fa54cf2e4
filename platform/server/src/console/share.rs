//! Links by which anyone can read one report, until they are revoked.

use axum::{
    Router,
    extract::State,
    response::Redirect,
    routing::{get, post},
};
use inquest_engine::Inspection;
use inquest_service::Scope;
use maud::{Markup, html};

use super::{Page, Path, Section, Shown, Visitor, opened::Opened, report, ui};
use crate::routes::Shared;

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/shared/{token}", get(show))
        .route("/runs/{run}/links", post(create))
        .route("/runs/{run}/links/{link}/revoke", post(revoke))
}

async fn show(opened: Opened) -> Page {
    report::page(&opened, html! {})
}

/// For the run's owner: its links, and the button that makes one.
pub(super) async fn card(service: &Shared, visitor: &Visitor, opened: &Opened) -> Shown<Markup> {
    let caller = &visitor.caller;
    if !caller.has(Scope::Run) || caller.account() != opened.run.record.account {
        return Ok(html! {});
    }
    let links = service.shares(caller, &opened.report.run.to_string()).await?;
    Ok(html! {
        section.card #share {
            h2 { "Share" }
            p.muted.small { "Anyone with the link can read this report, its inputs and its evidence, and see your account's name." }
            @if opened.report.inspection.as_ref().is_some_and(Inspection::holds_a_signature) {
                (ui::notice(ui::Tone::Warn, html! { p.small { "This transaction's data holds a signature, which a reader could use." } }))
            }
            @for link in &links {
                form.row.spread method="post" action={ (opened.base) "/links/" (link.id) "/revoke" } {
                    (visitor.csrf())
                    span.small { "Made " (ui::time(link.created_at)) }
                    button.small.danger { "Revoke" }
                }
            }
            form method="post" action={ (opened.base) "/links" } { (visitor.csrf()) button { "Create a link" } }
        }
    })
}

async fn create(State(service): State<Shared>, visitor: Visitor, Path(run): Path<String>) -> Shown {
    let (run, token) = service.share(&visitor.caller, &run).await?;
    let path = format!("/shared/{token}");
    let body = html! {
        .narrow.stack {
            (ui::heading("Your link is ready", "Copy it now: it is shown only this once.", html! {}))
            .card.stack.tight { a.mono #link href=(path) { (path) } .row { (ui::copy(&path)) } }
            p.muted.small { "It needs no key, and works until you revoke it on the report's page." }
            .row { a.button href={ "/runs/" (run) "#share" } { "Back to the report" } }
        }
    };
    Ok(Page::new(Section::Home, "Your link is ready", body).with_script("share.js"))
}

async fn revoke(
    State(service): State<Shared>,
    visitor: Visitor,
    Path((run, link)): Path<(String, String)>,
) -> Shown<Redirect> {
    Ok(Redirect::to(&format!("/runs/{}#share", service.revoke_share(&visitor.caller, &run, &link).await?)))
}
