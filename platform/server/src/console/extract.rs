//! axum's extractors, with a page for a rejection.

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use serde::de::DeserializeOwned;

use super::Failure;

/// A posted form, whose token the frame has checked and taken out.
pub(super) struct Form<T>(pub(super) T);

pub(super) struct Query<T>(pub(super) T);

pub(super) struct Path<T>(pub(super) T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Form<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self, Failure> {
        let bytes = Bytes::from_request(request, state).await.map_err(Failure::invalid)?;
        let form = serde_urlencoded::from_bytes(&bytes);
        form.map(Self).map_err(|error| Failure::invalid(format!("the form cannot be read: {error}")))
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Failure;

    /// A field that was left empty counts as not given.
    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        let fields = parts.uri.query().unwrap_or_default().split('&');
        let filled: Vec<_> =
            fields.filter(|field| field.split_once('=').is_some_and(|(_, it)| !it.is_empty())).collect();
        let query = serde_urlencoded::from_str(&filled.join("&"));
        query.map(Self).map_err(|error| Failure::invalid(format!("the address cannot be read: {error}")))
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
        let path = axum::extract::Path::from_request_parts(parts, state).await.map_err(Failure::invalid)?;
        Ok(Self(path.0))
    }
}
