//! Answers that a browser saves, and never shows.

use axum::{
    http::{HeaderName, header},
    response::IntoResponse,
};
use inquest_evidence::Item;

/// `file` is a name of our own making.
pub(crate) fn attachment(file: &str) -> [(HeaderName, String); 1] {
    [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{file}\""))]
}

/// An item's exact bytes. A stranger wrote them, so no browser may take them for a page of this origin.
pub(crate) fn reply(Item { header: about, body }: Item) -> impl IntoResponse {
    let inert = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"),
    ];
    (inert, attachment(&format!("{}.bin", about.id)), body)
}
