//! Signing in with a key, and out again.

use axum::{
    Extension, Router,
    extract::State,
    http::header,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use inquest_service::ServiceError;
use maud::html;
use serde::Deserialize;

use super::{
    Form, Page, Query, Section, Shown,
    session::{Browser, Visit},
    ui,
};
use crate::{admission::in_time, routes::Shared};

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/sign-in", get(ask).post(sign_in)).route("/sign-out", post(sign_out))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignIn {
    key: String,
    /// The page to go on to.
    next: String,
}

async fn ask(Extension(visit): Extension<Visit>, Query(form): Query<SignIn>) -> Page {
    page(&visit, &form.next, None)
}

async fn sign_in(
    State(service): State<Shared>,
    Extension(visit): Extension<Visit>,
    Form(SignIn { key, next }): Form<SignIn>,
) -> Shown<Response> {
    let caller = match in_time(service.authenticate(&key)).await {
        Ok(caller) => caller,
        Err(error) => return Ok(page(&visit, &next, Some(&error)).refused(&error).into_response()),
    };
    service.close_session(&visit.browser.secret()).await?;
    // A new cookie, so that one planted earlier signs nobody in.
    let browser = Browser::new()?;
    service.open_session(&caller, &browser.secret()).await?;
    Ok(([(header::SET_COOKIE, browser.cookie())], Redirect::to(own_page(&next))).into_response())
}

/// The tab keeps the builder's draft, which whoever signs in next must not get back.
async fn sign_out(State(service): State<Shared>, Extension(visit): Extension<Visit>) -> Shown<impl IntoResponse> {
    service.close_session(&visit.browser.secret()).await?;
    Ok(([("clear-site-data", "\"storage\"")], Redirect::to("/")))
}

/// Browsers read `//host` and `/\host` as another site, also with tabs in between.
fn own_page(next: &str) -> &str {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

fn page(visit: &Visit, next: &str, error: Option<&ServiceError>) -> Page {
    let key = html! { input type="password" name="key" required autofocus autocomplete="current-password" placeholder="inq_…"; };
    let body = html! {
        .narrow.stack {
            (ui::heading("Sign in", "Your key stands for your account and what it may do.", html! {}))
            @if let Some(error) = error { (ui::error(error)) }
            form.card.stack method="post" action="/sign-in" {
                (visit.browser.csrf())
                input type="hidden" name="next" value=(own_page(next));
                (ui::field("Key", "", key))
                button.primary { "Sign in" }
            }
            p.muted.small {
                "No key yet? " code { "inquest serve" } " prints one the first time that it starts, and its operator makes more with "
                code { "inquest account create NAME" } "."
            }
        }
    };
    Page::new(Section::Elsewhere, "Sign in", body)
}

#[cfg(test)]
mod tests {
    use super::own_page;

    #[test]
    fn signing_in_leads_only_to_this_site() {
        assert_eq!(own_page("/audit?agent=a%2Fb"), "/audit?agent=a%2Fb");
        for foreign in ["", "//other.test", "/\\other.test", "/\t/other.test", "https://other.test"] {
            assert_eq!(own_page(foreign), "/", "{foreign}");
        }
    }
}
