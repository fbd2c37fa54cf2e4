//! The style sheets and scripts, embedded in the binary.

use axum::{
    extract::Path,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use inquest_evidence::Digest;

macro_rules! embedded {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("assets/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = embedded![
    "agents.css",
    "builder.css",
    "builder.js",
    "console.css",
    "console.js",
    "evidence.js",
    "icon.svg",
    "morph.js",
    "progress.js",
    "report.css",
    "request.js",
    "share.js",
    "verify.js",
    "waiting.js",
];

/// An asset's text; empty if there is none of that name.
pub(super) fn text(name: &str) -> &'static str {
    ASSETS.iter().find(|(known, _)| *known == name).map_or("", |(_, text)| text)
}

/// Browsers ask each time whether their copy still holds, so a new release shows at once.
pub(super) async fn serve(Path(name): Path<String>, headers: HeaderMap) -> Response {
    let text = text(&name);
    let kind = match name.rsplit('.').next() {
        _ if text.is_empty() => return StatusCode::NOT_FOUND.into_response(),
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let tag = format!("\"{}\"", Digest::of(text));
    let about = [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "no-cache"), (header::ETAG, &tag)];
    if headers.get(header::IF_NONE_MATCH).is_some_and(|held| *held == tag) {
        return (StatusCode::NOT_MODIFIED, about).into_response();
    }
    (about, text).into_response()
}
