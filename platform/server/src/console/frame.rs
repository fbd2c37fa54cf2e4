//! What happens around every page: the session, the check of a form's token, the layout and the protective headers.

use axum::{
    body::{Body, Bytes},
    extract::{FromRequest, Request, State},
    http::{HeaderName, HeaderValue, Method, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use inquest_service::{Caller, ErrorCode, ServiceError};

use super::{
    Failure, Page, Shown,
    failure::MustSignIn,
    session::{Browser, TOKEN_FIELD, Visit},
    ui,
};
use crate::{admission::in_time, extract::Identity, routes::Shared};

pub(super) const TOKEN_HEADER: &str = "x-csrf-token";
const PROTECTIONS: [(&str, &str); 8] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    // A shared report's address is its secret. With `no-referrer`, forms would send `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-robots-tag", "noindex"),
    ("cache-control", "no-store"),
];

pub(super) async fn protect(mut response: Response) -> Response {
    for (name, value) in PROTECTIONS {
        response.headers_mut().entry(HeaderName::from_static(name)).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub(super) async fn surround(State(service): State<Shared>, request: Request, next: Next) -> Shown<Response> {
    let (mut parts, body) = request.into_parts();
    let known = Browser::of(&parts.headers);
    let caller = match caller(&service, known, &parts).await {
        Ok(caller) => caller,
        // Nobody knows who is signed in, so the page does not say.
        Err(error) => return Ok(framed(Failure::from(error).into_response(), None)),
    };
    let visit = Visit { browser: known.map_or_else(Browser::new, Ok)?, caller };
    parts.extensions.insert(visit.clone());
    let back_to = parts.uri.path_and_query().filter(|_| parts.method == Method::GET).map(ToString::to_string);
    let answered = async { Ok::<_, Failure>(next.run(checked(parts, body, known).await?).await) };
    let mut response = framed(answered.await.into_response(), Some(&visit));

    if response.extensions().get::<MustSignIn>().is_some() {
        response = Redirect::to(&ui::link("/sign-in", [("next", back_to.as_deref().unwrap_or("/"))])).into_response();
    }
    if let (None, Ok(cookie)) = (known, HeaderValue::try_from(visit.browser.cookie())) {
        response.headers_mut().append(header::SET_COOKIE, cookie);
    }
    Ok(response)
}

fn framed(mut response: Response, visit: Option<&Visit>) -> Response {
    if let Some(page) = response.extensions_mut().remove::<Page>() {
        *response.body_mut() = page.framed(visit).into_string().into();
    }
    response
}

async fn caller(service: &Shared, browser: Option<Browser>, parts: &Parts) -> Result<Option<Caller>, ServiceError> {
    if let Some(browser) = browser
        && let Some(caller) = in_time(service.session(&browser.secret())).await?
    {
        return Ok(Some(caller));
    }
    Ok(parts.extensions.get::<Identity>().and_then(|identity| identity.0.clone().ok()))
}

/// Lets a request that may change something pass only with its browser's token.
async fn checked(parts: Parts, body: Body, browser: Option<Browser>) -> Shown<Request> {
    if parts.method.is_safe() {
        return Ok(Request::from_parts(parts, body));
    }
    let forbidden = |message, hint| ServiceError::new(ErrorCode::Forbidden, message).with_hint(hint);
    let browser = browser.ok_or_else(|| {
        forbidden(
            "your browser sent no cookie",
            "allow cookies for this site, and open it over HTTPS or at localhost: its cookie travels no other way",
        )
    })?;
    let (token, body) = match parts.headers.get(TOKEN_HEADER) {
        Some(token) => (token.to_str().unwrap_or_default().to_owned(), body),
        None => {
            let bytes = Bytes::from_request(Request::from_parts(parts.clone(), body), &()).await;
            let bytes = bytes.map_err(|rejection| Failure::invalid(rejection.body_text()))?;
            let (token, rest) = take_token(&bytes);
            (token, rest.into())
        }
    };
    if !browser.has_token(&token) {
        let message = "the form is out of date, or came from another site, so nothing was done";
        return Err(forbidden(message, "go back, reload the page and try again").into());
    }
    Ok(Request::from_parts(parts, body))
}

/// A form's token, and the form without it.
fn take_token(form: &[u8]) -> (String, Vec<u8>) {
    let prefix = format!("{TOKEN_FIELD}=");
    let (tokens, rest): (Vec<_>, Vec<_>) =
        form.split(|byte| *byte == b'&').partition(|field| field.starts_with(prefix.as_bytes()));
    let token = tokens.first().and_then(|field| field.strip_prefix(prefix.as_bytes())).unwrap_or_default();
    (String::from_utf8_lossy(token).into_owned(), rest.join(&b'&'))
}
