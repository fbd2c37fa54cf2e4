//! Approved plans.

use axum::{extract::State, http::StatusCode};
use inquest_service::{Paged, Paging, Plan, PlanRequest, PlanSummary, ReceiptRequest, StartRequest};
use utoipa_axum::routes;

use crate::{
    extract::{Auth, Json, Path, Query},
    problem::Answer,
    routes::{Routes, Shared},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_plans, submit_plan))
        .routes(routes!(show_plan))
        .routes(routes!(approve_plan))
        .routes(routes!(reject_plan))
        .routes(routes!(revoke_plan))
        .routes(routes!(start_step))
        .routes(routes!(confirm_step))
}

/// Submit intents for a person's approval
#[utoipa::path(post, path = "/v1/plans", tag = "plans", request_body = PlanRequest, security(("key" = ["run"])),
    responses((status = 201, description = "The plan, with what each intent would do", body = Plan)))]
async fn submit_plan(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Json(request): Json<PlanRequest>,
) -> Answer<(StatusCode, Json<Plan>)> {
    Ok((StatusCode::CREATED, Json(service.submit_plan(&caller, request).await?)))
}

/// List plans, newest first
#[utoipa::path(get, path = "/v1/plans", tag = "plans", params(Paging),
    security(("key" = ["run"]), ("key" = ["approve"]), ("key" = ["audit"])),
    responses((status = 200, description = "A page of plans", body = Paged<PlanSummary>)))]
async fn list_plans(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<PlanSummary>>> {
    Ok(Json(service.plans(&caller, &paging).await?))
}

/// Show a plan
#[utoipa::path(get, path = "/v1/plans/{plan}", tag = "plans",
    params(("plan" = String, Path, description = "The plan's id")),
    security(("key" = ["run"]), ("key" = ["approve"]), ("key" = ["audit"])),
    responses((status = 200, description = "The plan", body = Plan)))]
async fn show_plan(State(service): State<Shared>, Auth(caller): Auth, Path(plan): Path<String>) -> Answer<Json<Plan>> {
    Ok(Json(service.plan(&caller, &plan).await?))
}

/// Approve a plan, with a key other than the one that submitted it
#[utoipa::path(post, path = "/v1/plans/{plan}/approve", tag = "plans",
    params(("plan" = String, Path, description = "The plan's id")), security(("key" = ["approve"])),
    responses((status = 200, description = "The approved plan", body = Plan)))]
async fn approve_plan(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(plan): Path<String>,
) -> Answer<Json<Plan>> {
    Ok(Json(service.approve_plan(&caller, &plan).await?))
}

/// Reject a plan
#[utoipa::path(post, path = "/v1/plans/{plan}/reject", tag = "plans",
    params(("plan" = String, Path, description = "The plan's id")), security(("key" = ["approve"])),
    responses((status = 200, description = "The rejected plan", body = Plan)))]
async fn reject_plan(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(plan): Path<String>,
) -> Answer<Json<Plan>> {
    Ok(Json(service.reject_plan(&caller, &plan).await?))
}

/// Call a plan off
#[utoipa::path(post, path = "/v1/plans/{plan}/revoke", tag = "plans",
    params(("plan" = String, Path, description = "The plan's id")), security(("key" = ["run"]), ("key" = ["approve"])),
    responses((status = 200, description = "The revoked plan", body = Plan)))]
async fn revoke_plan(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(plan): Path<String>,
) -> Answer<Json<Plan>> {
    Ok(Json(service.revoke_plan(&caller, &plan).await?))
}

/// Start an approved plan's next step
#[utoipa::path(post, path = "/v1/plans/{plan}/start", tag = "plans", request_body = StartRequest,
    params(("plan" = String, Path, description = "The plan's id")), security(("key" = ["run"])),
    responses((status = 200, description = "The plan, whose step now has a `handover` or an `outcome`", body = Plan)))]
async fn start_step(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(plan): Path<String>,
    Json(request): Json<StartRequest>,
) -> Answer<Json<Plan>> {
    Ok(Json(service.start_step(&caller, &plan, request).await?))
}

/// Confirm a step by its mined transaction
#[utoipa::path(post, path = "/v1/plans/{plan}/receipt", tag = "plans", request_body = ReceiptRequest,
    params(("plan" = String, Path, description = "The plan's id")), security(("key" = ["run"])),
    responses((status = 200, description = "The plan, whose step now has an `outcome`", body = Plan)))]
async fn confirm_step(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(plan): Path<String>,
    Json(request): Json<ReceiptRequest>,
) -> Answer<Json<Plan>> {
    Ok(Json(service.confirm_step(&caller, &plan, request).await?))
}
