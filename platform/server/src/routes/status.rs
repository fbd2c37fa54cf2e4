//! The server's own state. None of it needs a key, or tells of an account.

use std::sync::Arc;

use axum::{
    Extension,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use inquest_service::{ErrorCode, ServiceError};
use serde::Serialize;
use utoipa::{ToSchema, openapi::OpenApi};
use utoipa_axum::routes;

use crate::{
    extract::Json,
    observe::Metrics,
    problem::Answer,
    routes::{Routes, Shared},
};

/// A supervisor must get its answer however busy its address is, so the rate does not hold for these.
pub(crate) const PROBES: [&str; 2] = ["/healthz", "/readyz"];

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const WELL: Health = Health { status: "ok", version: env!("CARGO_PKG_VERSION") };

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
    /// Inquest's release.
    version: &'static str,
}

pub(super) fn routes() -> Routes {
    supervision().routes(routes!(show_openapi))
}

/// All that a worker serves.
pub(crate) fn supervision() -> Routes {
    Routes::new().routes(routes!(check_health)).routes(routes!(check_readiness)).routes(routes!(show_metrics))
}

/// Tell whether the process answers
#[utoipa::path(get, path = "/healthz", tag = "server", responses((status = 200, description = "It does", body = Health)))]
async fn check_health() -> Json<Health> {
    Json(WELL)
}

/// Tell whether it can take work
#[utoipa::path(get, path = "/readyz", tag = "server", responses((status = 200, description = "It can", body = Health)))]
async fn check_readiness(State(service): State<Shared>) -> Answer<Json<Health>> {
    // The cause may name the operator's files, and anyone can ask.
    let unready = |error: ServiceError| {
        tracing::error!(cause = error.message, "not ready");
        ServiceError::new(ErrorCode::Unavailable, "the server cannot take work").with_hint("its log tells why")
    };
    service.check_ready().await.map_err(unready)?;
    Ok(Json(WELL))
}

/// Give the metrics, for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "server",
    responses((status = 200, description = "Totals over all accounts", body = String, content_type = "application/openmetrics-text")))]
async fn show_metrics(State(service): State<Shared>, Extension(metrics): Extension<Arc<Metrics>>) -> Answer<Response> {
    let text = metrics.text(&service.load().await).map_err(|error| ServiceError::new(ErrorCode::Internal, error))?;
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}

/// Give this document
#[utoipa::path(get, path = "/openapi.json", tag = "server", responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
async fn show_openapi(Extension(document): Extension<Arc<OpenApi>>) -> Json<Arc<OpenApi>> {
    Json(document)
}
