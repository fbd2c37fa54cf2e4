//! The signed log. `/v1/log` is the prefix of a C2SP tiled log, and is public: its entries are salted hashes.

use axum::{
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use inquest_service::Audit;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    extract::{Auth, Json, Path},
    problem::Answer,
    routes::{Routes, Shared},
    shapes,
};

const FOR_GOOD: &str = "public, max-age=31536000, immutable";

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AuditRequest {
    /// An earlier checkpoint that the log must extend.
    since: Option<String>,
}

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(show_log_key))
        .routes(routes!(show_checkpoint))
        .routes(routes!(download_tile))
        .routes(routes!(audit_log))
}

/// Give the key that checks checkpoints
#[utoipa::path(get, path = "/v1/log/key", tag = "log",
    responses((status = 200, description = "A signed note's verifier key", body = String, content_type = "text/plain")))]
async fn show_log_key(State(service): State<Shared>) -> Answer<String> {
    Ok(service.log_key().await?.to_string())
}

/// Give the latest checkpoint
#[utoipa::path(get, path = "/v1/log/checkpoint", tag = "log",
    responses((status = 200, description = "A C2SP checkpoint", body = String, content_type = "text/plain")))]
async fn show_checkpoint(State(service): State<Shared>) -> Answer<String> {
    Ok(service.checkpoint().await?)
}

/// Give a tile of hashes, or a bundle of entries
#[utoipa::path(get, path = "/v1/log/tile/{*tile}", tag = "log",
    params(("tile" = String, Path, description = "As in C2SP tlog-tiles: `0/x001/234`, `1/000.p/5`, `entries/000`", example = "0/000.p/1")),
    responses((status = 200, description = "It never changes", content_type = "application/octet-stream")))]
async fn download_tile(State(service): State<Shared>, Path(tile): Path<String>) -> Answer<Response> {
    Ok(([(header::CACHE_CONTROL, FOR_GOOD)], service.tile(&tile).await?).into_response())
}

/// Check every stored byte against the signed log
#[utoipa::path(post, path = "/v1/log/audit", tag = "log", request_body = AuditRequest, security(("key" = ["admin"])),
    responses((status = 200, description = "The audit, whether or not it passed", body = shapes::Audit)))]
async fn audit_log(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Json(request): Json<AuditRequest>,
) -> Answer<Json<Audit>> {
    Ok(Json(service.audit(&caller, request.since.as_deref()).await?))
}
