//! Items, refusals, bundles and exports.

use axum::{extract::State, response::IntoResponse};
use inquest_evidence::ItemId;
use inquest_service::{
    Export, FoundItem, FoundRefusal, FoundRun, ItemView, Paged, Paging, RunEvidence, RunQuery, Traced,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::runs::RunPath;
use crate::{
    download,
    extract::{Auth, Json, Path, Query},
    problem::Answer,
    routes::{Routes, Shared},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct HashFilter {
    /// Items whose reply has this SHA-256.
    hash: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RuleFilter {
    /// Refusals by this rule, such as `address_scope`.
    rule: Option<String>,
}

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(search_evidence))
        .routes(routes!(search_logged_runs))
        .routes(routes!(search_refusals))
        .routes(routes!(export_evidence))
        .routes(routes!(show_run_evidence))
        .routes(routes!(trace_run))
        .routes(routes!(show_item))
        .routes(routes!(download_item))
        .routes(routes!(download_bundle))
}

/// Search items
#[utoipa::path(get, path = "/v1/evidence", tag = "evidence",
    params(RunQuery, HashFilter, Paging),
    security(("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "One page", body = Paged<FoundItem>)))]
async fn search_evidence(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(query): Query<RunQuery>,
    Query(filter): Query<HashFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<FoundItem>>> {
    Ok(Json(service.search_items(&caller, &query, filter.hash.as_deref(), &paging).await?))
}

/// Search logged runs
#[utoipa::path(get, path = "/v1/evidence/runs", tag = "evidence",
    params(RunQuery, Paging),
    security(("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "One page", body = Paged<FoundRun>)))]
async fn search_logged_runs(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(query): Query<RunQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<FoundRun>>> {
    Ok(Json(service.search_runs(&caller, &query, &paging).await?))
}

/// Search refusals
#[utoipa::path(get, path = "/v1/refusals", tag = "evidence",
    params(RunQuery, RuleFilter, Paging),
    security(("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "One page", body = Paged<FoundRefusal>)))]
async fn search_refusals(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(query): Query<RunQuery>,
    Query(filter): Query<RuleFilter>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<FoundRefusal>>> {
    Ok(Json(service.search_refusals(&caller, &query, filter.rule.as_deref(), &paging).await?))
}

/// Export runs as bundles, all under one checkpoint
#[utoipa::path(get, path = "/v1/evidence/export", tag = "evidence",
    params(RunQuery, Paging),
    security(("key" = ["audit"])),
    responses((status = 200, description = "One page", body = Export)))]
async fn export_evidence(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(query): Query<RunQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Export>> {
    Ok(Json(service.export(&caller, &query, &paging).await?))
}

/// Show a run's report and record
#[utoipa::path(get, path = "/v1/runs/{run}/evidence", tag = "evidence",
    params(RunPath),
    security((), ("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "The run", body = RunEvidence)))]
async fn show_run_evidence(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(run): Path<String>,
) -> Answer<Json<RunEvidence>> {
    Ok(Json(service.run_evidence(&caller, &run).await?))
}

/// Show a run step by step
#[utoipa::path(get, path = "/v1/runs/{run}/trace", tag = "evidence",
    params(RunPath),
    security((), ("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "Its report, with each step's arguments and result in `trace`", body = Object)))]
async fn trace_run(State(service): State<Shared>, Auth(caller): Auth, Path(run): Path<String>) -> Answer<Json<Traced>> {
    Ok(Json(service.trace(&caller, &run).await?))
}

/// Show an item's request and reply
#[utoipa::path(get, path = "/v1/runs/{run}/evidence/{item}", tag = "evidence",
    params(
        RunPath,
        ("item" = String, Path, description = "The item's id, such as `e1`"),
    ),
    security((), ("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "The item", body = ItemView)))]
async fn show_item(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path((run, item)): Path<(String, ItemId)>,
) -> Answer<Json<ItemView>> {
    Ok(Json(service.evidence_item(&caller, &run, item).await?.into()))
}

/// Download the exact bytes of an item's reply
#[utoipa::path(get, path = "/v1/runs/{run}/evidence/{item}/raw", tag = "evidence",
    params(
        RunPath,
        ("item" = String, Path, description = "The item's id, such as `e1`"),
    ),
    security((), ("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "The bytes that hash to its `sha256`", content_type = "application/octet-stream")))]
async fn download_item(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path((run, item)): Path<(String, ItemId)>,
) -> Answer<impl IntoResponse> {
    Ok(download::reply(service.evidence_item(&caller, &run, item).await?))
}

/// Download a run as a bundle that anyone can verify
#[utoipa::path(get, path = "/v1/runs/{run}/bundle", tag = "evidence",
    params(RunPath),
    security((), ("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "What `inquest verify` checks", body = Object)))]
async fn download_bundle(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(run): Path<String>,
) -> Answer<impl IntoResponse> {
    let (run, bundle) = service.bundle(&caller, &run).await?;
    Ok((download::attachment(&format!("{run}.json")), Json(bundle)))
}
