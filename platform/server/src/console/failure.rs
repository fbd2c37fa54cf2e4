//! An error as a page.

use axum::{
    Extension,
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use inquest_service::{ErrorCode, ServiceError};
use maud::html;

use super::{Page, Section, frame, ui};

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
        ErrorCode::Forbidden | ErrorCode::NotAllowed => "Not allowed",
        ErrorCode::RateLimited | ErrorCode::Unavailable => "Try again in a moment",
        _ => "That did not work",
    };
    let body = html! {
        .narrow.stack {
            h1 { (title) }
            (ui::error(error))
            .row { a.button href="/" { "Go to the home page" } }
        }
    };
    Page::new(Section::Elsewhere, title, body).refused(error)
}
