//! Holds, and the removal of what has outlived the retention period.

use axum::extract::State;
use inquest_service::{Hold, Paged, Paging, RunHolds, Sweep};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::runs::RunPath;
use crate::{
    extract::{Auth, Json, Path, Query},
    problem::Answer,
    routes::{Routes, Shared},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct HoldRequest {
    /// Why, for the log. The run's account can read it.
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Holder {
    /// Whose hold, if not the caller's own. Needs the scope `admin`.
    holder: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SweepRequest {
    /// Only count.
    #[serde(default)]
    dry_run: bool,
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_holds)).routes(routes!(hold_run, release_run)).routes(routes!(expire_runs))
}

/// List holds
#[utoipa::path(get, path = "/v1/holds", tag = "evidence", params(Paging),
    security(("key" = ["audit"]), ("key" = ["admin"])),
    responses((status = 200, description = "One page, newest first", body = Paged<Hold>)))]
async fn list_holds(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<Hold>>> {
    Ok(Json(service.holds(&caller, &paging).await?))
}

/// Keep a run from expiring
#[utoipa::path(put, path = "/v1/runs/{run}/hold", tag = "evidence", params(RunPath), request_body = HoldRequest,
    security(("key" = ["audit"]), ("key" = ["admin"])),
    responses((status = 200, description = "The holds on it now", body = RunHolds)))]
async fn hold_run(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(run): Path<String>,
    Json(request): Json<HoldRequest>,
) -> Answer<Json<RunHolds>> {
    Ok(Json(service.hold(&caller, &run, &request.reason).await?))
}

/// End a hold
#[utoipa::path(delete, path = "/v1/runs/{run}/hold", tag = "evidence", params(RunPath, Holder),
    security(("key" = ["audit"]), ("key" = ["admin"])),
    responses((status = 200, description = "The holds that are left", body = RunHolds)))]
async fn release_run(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(run): Path<String>,
    Query(Holder { holder }): Query<Holder>,
) -> Answer<Json<RunHolds>> {
    Ok(Json(service.release_hold(&caller, &run, holder.as_deref()).await?))
}

/// Apply the retention period now
#[utoipa::path(post, path = "/v1/log/expire", tag = "log", request_body = SweepRequest, security(("key" = ["admin"])),
    responses((status = 200, description = "What was removed", body = Sweep)))]
async fn expire_runs(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Json(request): Json<SweepRequest>,
) -> Answer<Json<Sweep>> {
    Ok(Json(service.expire(&caller, request.dry_run).await?))
}
