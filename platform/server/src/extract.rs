//! axum's extractors, failing with problem details.

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use inquest_service::{Caller, ErrorCode};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    limits,
    problem::{Answer, Problem},
};

/// Whom the request's key speaks for, or a guest.
pub(crate) struct Auth(pub(crate) Caller);

/// What became of the request's credential. A public route never asks.
#[derive(Clone)]
pub(crate) struct Identity(pub(crate) Answer<Caller>);

/// A JSON body. Its media type is not checked, since `curl -d` names another; an empty body reads as `{}`.
pub(crate) struct Json<T>(pub(crate) T);

/// A body's bytes.
pub(crate) struct Raw(pub(crate) Bytes);

pub(crate) struct Path<T>(pub(crate) T);

pub(crate) struct Query<T>(pub(crate) T);

pub(crate) fn malformed(cause: impl ToString) -> Problem {
    Problem::new(ErrorCode::InvalidInput, cause, "/openapi.json describes every request")
}

impl<S: Sync> FromRequestParts<S> for Auth {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let unchecked = || Problem::new(ErrorCode::Internal, "the request's key was not checked", "this is a bug");
        parts.extensions.get::<Identity>().ok_or_else(unchecked)?.0.clone().map(Self)
    }
}

impl<S: Send + Sync> FromRequest<S> for Raw {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        Bytes::from_request(request, state).await.map(Self).map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => limits::too_large(),
            _ => malformed(rejection.body_text()),
        })
    }
}

impl<T: DeserializeOwned> Json<T> {
    pub(crate) fn parse(body: &[u8]) -> Answer<T> {
        let parsed = axum::Json::from_bytes(if body.is_empty() { b"{}" } else { body });
        parsed.map(|axum::Json(value)| value).map_err(|rejection| malformed(rejection.body_text()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        Self::parse(&Raw::from_request(request, state).await?.0).map(Self)
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|rejection| malformed(rejection.body_text()))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| malformed(rejection.body_text()))
    }
}
