//! The routes, inside the layers that every request passes.

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::DefaultBodyLimit,
    http::{HeaderMap, StatusCode, header},
    middleware::{from_fn, from_fn_with_state},
    response::IntoResponse as _,
};
use inquest_service::ErrorCode;

use crate::{
    Problem, PublicHost,
    admission::{self, Admission},
    console, hosts, limits, mcp,
    observe::{self, Metrics},
    openapi,
    routes::{self, Shared},
};

pub(crate) fn app(service: &Shared, hosts: &[PublicHost], admission: Arc<Admission>, metrics: Arc<Metrics>) -> Router {
    let (api, document) = routes::all().split_for_parts();
    let router = api.with_state(service.clone()).merge(mcp::router(service.clone()));
    let router = router.merge(console::router(service.clone()));
    // The last layer is the first that a request meets.
    finish(router)
        .layer(Extension(Arc::new(openapi::complete(document))))
        .layer(Extension(metrics.clone()))
        .layer(from_fn(limits::bound))
        .layer(from_fn_with_state(admission, admission::admit))
        .layer(from_fn_with_state(Arc::from(hosts), hosts::guard))
        .layer(from_fn_with_state(metrics, observe::observe))
}

/// Answers what no route takes, and leaves the size of bodies to [`limits`].
pub(crate) fn finish(router: Router) -> Router {
    let no_route = async |headers: HeaderMap| {
        if headers.get(header::ACCEPT).is_some_and(|accepted| accepted.as_bytes().starts_with(b"text/html")) {
            return console::no_page().await;
        }
        Problem::new(ErrorCode::NotFound, "there is no such route", "/openapi.json lists them").into_response()
    };
    let no_method = async || {
        Problem::new(
            ErrorCode::InvalidInput,
            "this route does not take that method",
            "the Allow header lists its methods",
        )
        .with_status(StatusCode::METHOD_NOT_ALLOWED)
    };
    router.fallback(no_route).method_not_allowed_fallback(no_method).layer(DefaultBodyLimit::disable())
}
