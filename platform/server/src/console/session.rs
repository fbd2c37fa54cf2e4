//! Who is at the browser. The cookie is a random name, and the database knows which key it stands for.

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, header, request::Parts},
};
use inquest_evidence::{Digest, random_bytes};
use inquest_service::{Caller, ErrorCode, ServiceError};
use maud::{Markup, html};

use super::Failure;

/// With this prefix, browsers take the cookie only from this very host, and only over HTTPS or from loopback.
const COOKIE: &str = "__Host-inquest";
/// The form field that holds [`Browser::token`].
pub(super) const TOKEN_FIELD: &str = "csrf";

/// One browser, signed in or not, by its cookie.
#[derive(Clone, Copy)]
pub(super) struct Browser(Digest);

/// What the frame knows of a request.
#[derive(Clone)]
pub(super) struct Visit {
    pub(super) browser: Browser,
    /// `None` if nobody is signed in, and guests are not let in.
    pub(super) caller: Option<Caller>,
}

/// Someone who is signed in, or a guest. Anyone else is sent to sign in.
pub(super) struct Visitor {
    pub(super) caller: Caller,
    browser: Browser,
}

impl Browser {
    pub(super) fn new() -> Result<Self, ServiceError> {
        random_bytes().map(|bytes| Self(Digest(bytes))).map_err(|error| ServiceError::new(ErrorCode::Internal, error))
    }

    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        lines.into_iter().find_map(|line| {
            line.split(';')
                .find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('=')?.parse().ok().map(Self))
        })
    }

    /// What its session is known by.
    pub(super) fn secret(self) -> String {
        self.0.to_string()
    }

    /// The value of `Set-Cookie`.
    pub(super) fn cookie(self) -> String {
        format!("{COOKIE}={}; Path=/; Secure; HttpOnly; SameSite=Lax", self.0)
    }

    /// What its pages send back with every change. Another site can neither read nor compute it.
    pub(super) fn token(self) -> String {
        Digest::of(format!("inquest form {}", self.0)).to_string()
    }

    /// Hashes are compared, so that the time taken says nothing of the token.
    pub(super) fn has_token(self, given: &str) -> bool {
        Digest::of(given) == Digest::of(self.token())
    }

    pub(super) fn csrf(self) -> Markup {
        html! { input type="hidden" name=(TOKEN_FIELD) value=(self.token()); }
    }
}

impl Visitor {
    /// The hidden field that every posted form needs.
    pub(super) fn csrf(&self) -> Markup {
        self.browser.csrf()
    }
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        match parts.extensions.get() {
            Some(Visit { browser, caller: Some(caller), .. }) => Ok(Self { caller: caller.clone(), browser: *browser }),
            _ => Err(ServiceError::new(ErrorCode::Unauthenticated, "this needs a key").into()),
        }
    }
}
