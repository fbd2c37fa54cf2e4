//! Verifying a bundle that is dropped onto the page.

use axum::{
    Router,
    body::Bytes,
    extract::{Request, State},
    response::Html,
    routing::get,
};
use inquest_engine::text;
use inquest_service::{RunQuery, Verification, render::outline};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    Failure, Page, Query, Section, Shown, Visitor,
    audit::{self, Tab},
    frame::TOKEN_HEADER,
    report,
    ui::{self, Tone},
};
use crate::{limits::UPLOAD_BYTES, routes::Shared};

pub(super) fn routes() -> Router<Shared> {
    Router::new().route(Tab::Verify.path(), get(show).post(verify))
}

/// Whether a request's body is a bundle. With the token in a header, it is read only once its sender is known.
pub(crate) fn is_upload(request: &Request) -> bool {
    request.uri().path() == Tab::Verify.path() && request.headers().contains_key(TOKEN_HEADER)
}

#[derive(Deserialize)]
struct Trusted {
    key: Option<String>,
}

async fn show(State(service): State<Shared>, visitor: Visitor) -> Shown {
    visitor.caller.require_account()?;
    let log_head = audit::log_head(&service).await?;
    let hint = "Only for a bundle from another Inquest. Get the key from that log's operator, not from whoever sent the bundle.";
    let body = html! {
        (audit::heading(Tab::Verify, &RunQuery::default()))
        noscript { (ui::notice(Tone::Warn, html! { "Sending a bundle needs JavaScript. Without it, use " code { "inquest verify FILE" } "." })) }
        form.card.stack #verify action=(Tab::Verify.path()) data-limit=(UPLOAD_BYTES) {
            label.drop.stack.tight {
                strong { "Drop a bundle here" }
                span.muted.small { "Its signature and hashes are checked, and its run is replayed from its own evidence. Nothing is kept." }
                input type="file" name="bundle" accept=".json,application/json" required;
            }
            (ui::field("Key to trust, if not this log's", hint, html! { input.mono name="key" spellcheck="false" autocomplete="off"; }))
            .row { button.primary { "Verify" } }
        }
        div.stack #verdict aria-live="polite" {}
        (log_head)
    };
    Ok(Page::new(Section::Audit, "Verify a bundle", body).with_script("verify.js"))
}

/// A failed verification is an answer, not an error.
async fn verify(
    State(service): State<Shared>,
    visitor: Visitor,
    Query(Trusted { key }): Query<Trusted>,
    request: Request,
) -> Shown<Html<String>> {
    visitor.caller.require_account()?;
    let bundle: Bytes = axum::body::to_bytes(request.into_body(), UPLOAD_BYTES).await.map_err(Failure::invalid)?;
    let verified = service.verify_upload(&visitor.caller, &bundle, key.as_deref()).await;
    Ok(Html(verified.map_or_else(|error| ui::error(&error), |checked| verdict(&checked)).into_string()))
}

fn verdict(checked: &Verification) -> Markup {
    let report = &checked.report;
    let facts = [
        ("Inputs", ui::prose(&text::shown(&text::abridged(&report.inputs.clone().into())))),
        ("Network", ui::text(ui::network_name(&report.network.title))),
        ("Agent", ui::text(format!("{} {}", checked.agent.name, checked.agent.version))),
        ("Run", html! { (ui::code(checked.run)) " " (ui::status(report.status.into())) }),
        ("Evidence", ui::text(text::count(checked.items, "item"))),
        ("Logged", html! { "As entry " (checked.log_index) ", under the key " (ui::code(&checked.key)) }),
    ];
    html! {
        (ui::notice(if checked.replayed { Tone::Good } else { Tone::Warn }, html! { strong { (ui::text(checked.verdict())) } }))
        section.card {
            h2 { "The report inside the bundle" }
            ul.remarks { @for line in outline::basis(report) { li { (ui::prose(&line)) } } }
            (ui::facts(facts))
        }
        (report::findings(report))
    }
}
