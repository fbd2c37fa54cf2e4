//! Who is at the browser. The cookie is a random name: the key that it stands for stays in this process's memory.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, header, request::Parts},
};
use inquest_evidence::{Digest, random_bytes};
use inquest_service::{Caller, ErrorCode, ServiceError};
use maud::{Markup, html};
use quick_cache::sync::Cache;

use super::Failure;

/// With this prefix, browsers take the cookie only from this very host, and only over HTTPS or from loopback.
const COOKIE: &str = "__Host-inquest";
const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
const MAX_SESSIONS: usize = 10_000;
/// The form field that holds [`Browser::token`].
pub(super) const TOKEN_FIELD: &str = "csrf";

/// One browser, signed in or not, by its cookie.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Browser(Digest);

/// The key of each browser that is signed in, and since when.
pub(super) struct Sessions(Cache<Browser, (Arc<str>, Instant)>);

/// What the frame knows of a request.
#[derive(Clone)]
pub(super) struct Visit {
    pub(super) browser: Browser,
    pub(super) sessions: Arc<Sessions>,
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

impl Default for Sessions {
    fn default() -> Self {
        Self(Cache::new(MAX_SESSIONS))
    }
}

impl Sessions {
    /// Gives a new cookie, so that one planted earlier signs nobody in.
    pub(super) fn open(&self, key: &str) -> Result<Browser, ServiceError> {
        let browser = Browser::new()?;
        self.0.insert(browser, (key.into(), Instant::now()));
        Ok(browser)
    }

    pub(super) fn close(&self, browser: Browser) {
        self.0.remove(&browser);
    }

    pub(super) fn key(&self, browser: Browser) -> Option<Arc<str>> {
        self.0.get(&browser).filter(|(_, since)| since.elapsed() < LIFETIME).map(|(key, _)| key)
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
