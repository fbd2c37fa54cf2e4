//! An error as a page.

use axum::{
    Extension,
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use inquest_service::{ErrorCode, Remains, ServiceError};
use maud::{Markup, html};

use super::{Page, Section, evidence::short_hash, frame, ui};

pub(super) type Shown<T = Page> = Result<T, Failure>;

/// Why a page cannot be shown.
pub(super) struct Failure(Box<ServiceError>);

/// Tells the frame to lead to the sign-in page, and back afterwards.
#[derive(Clone)]
pub(super) struct MustSignIn;

impl Failure {
    pub(super) fn invalid(cause: impl ToString) -> Self {
        ServiceError::new(ErrorCode::InvalidInput, cause).with_hint("go back, and check what you entered").into()
    }
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        Self(Box::new(error))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self.0.code {
            ErrorCode::Unauthenticated => Extension(MustSignIn).into_response(),
            _ => page(&self.0).into_response(),
        }
    }
}

/// For a browser that asks for a path which no route takes, and so which the frame never sees.
pub(crate) async fn no_page() -> Response {
    let error = ServiceError::new(ErrorCode::NotFound, "there is no page at this address").with_hint("check the link");
    frame::protect((StatusCode::NOT_FOUND, Html(page(&error).framed(None).into_string())).into_response()).await
}

fn page(error: &ServiceError) -> Page {
    let title = match error.code {
        ErrorCode::NotFound => "Not found",
        ErrorCode::Expired => "This run has expired",
        ErrorCode::Forbidden | ErrorCode::NotAllowed => "Not allowed",
        ErrorCode::RateLimited | ErrorCode::Unavailable => "Try again in a moment",
        _ => "That did not work",
    };
    let body = html! {
        .narrow.stack {
            h1 { (title) }
            (ui::error(error))
            @if let Some(expired) = &error.expired { (remains(expired)) }
            .row { a.button href="/" { "Go to the home page" } }
        }
    };
    Page::new(Section::Elsewhere, title, body).refused(error)
}

fn remains(expired: &Remains) -> Markup {
    let rows = html! { @for item in &expired.items { tr { td { (item.id) } td { (short_hash(item.sha256)) } } } };
    html! { @if !expired.items.is_empty() { (ui::table("The hashes of its replies", &["Item", "SHA-256"], rows)) } }
}
