//! Watches, their history and their deliveries.

use axum::{extract::State, http::StatusCode};
use inquest_service::{Budget, Delivery, NewWatch, Paged, Paging, Tick, Watch};
use utoipa_axum::routes;

use crate::{
    extract::{Auth, Json, Path, Query},
    problem::Answer,
    routes::{Routes, Shared},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_watches, add_watch))
        .routes(routes!(show_watch, remove_watch))
        .routes(routes!(pause_watch))
        .routes(routes!(resume_watch))
        .routes(routes!(check_watch))
        .routes(routes!(list_ticks))
        .routes(routes!(list_deliveries))
}

/// List watches
#[utoipa::path(get, path = "/v1/watches", tag = "watches", security(("key" = ["run"])),
    params(Paging),
    responses((status = 200, description = "Oldest first", body = Paged<Watch>)))]
async fn list_watches(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<Watch>>> {
    Ok(Json(service.watches(&caller, &paging).await?))
}

/// Make a watch
#[utoipa::path(post, path = "/v1/watches", tag = "watches", security(("key" = ["run"])),
    request_body = NewWatch,
    responses((status = 201, description = "The watch, whose first run is due at once", body = Watch)))]
async fn add_watch(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Json(body): Json<NewWatch>,
) -> Answer<(StatusCode, Json<Watch>)> {
    Ok((StatusCode::CREATED, Json(service.add_watch(&caller, body).await?)))
}

/// Show a watch
#[utoipa::path(get, path = "/v1/watches/{watch}", tag = "watches", security(("key" = ["run"])),
    params(("watch" = String, Path, description = "The watch's id")),
    responses((status = 200, description = "The watch", body = Watch)))]
async fn show_watch(State(service): State<Shared>, Auth(caller): Auth, Path(id): Path<String>) -> Answer<Json<Watch>> {
    Ok(Json(service.watch(&caller, &id).await?))
}

/// Remove a watch and its history
#[utoipa::path(delete, path = "/v1/watches/{watch}", tag = "watches", security(("key" = ["run"])),
    params(("watch" = String, Path, description = "The watch's id")),
    responses((status = 204, description = "It is removed")))]
async fn remove_watch(State(service): State<Shared>, Auth(caller): Auth, Path(id): Path<String>) -> Answer<StatusCode> {
    service.remove_watch(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Pause a watch
#[utoipa::path(post, path = "/v1/watches/{watch}/pause", tag = "watches", security(("key" = ["run"])),
    params(("watch" = String, Path, description = "The watch's id")),
    responses((status = 200, description = "The watch", body = Watch)))]
async fn pause_watch(State(service): State<Shared>, Auth(caller): Auth, Path(id): Path<String>) -> Answer<Json<Watch>> {
    Ok(Json(service.pause_watch(&caller, &id).await?))
}

/// Resume a watch, or change its budget
#[utoipa::path(post, path = "/v1/watches/{watch}/resume", tag = "watches", security(("key" = ["run"])),
    params(("watch" = String, Path, description = "The watch's id")),
    request_body = Budget,
    responses((status = 200, description = "The watch, which is due at once", body = Watch)))]
async fn resume_watch(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(id): Path<String>,
    Json(body): Json<Budget>,
) -> Answer<Json<Watch>> {
    Ok(Json(service.resume_watch(&caller, &id, body).await?))
}

/// Run a watch now
#[utoipa::path(post, path = "/v1/watches/{watch}/check", tag = "watches", security(("key" = ["run"])),
    params(("watch" = String, Path, description = "The watch's id")),
    responses((status = 202, description = "The watch, which is due at once", body = Watch)))]
async fn check_watch(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(id): Path<String>,
) -> Answer<(StatusCode, Json<Watch>)> {
    Ok((StatusCode::ACCEPTED, Json(service.check_watch(&caller, &id).await?)))
}

/// List a watch's ticks
#[utoipa::path(get, path = "/v1/watches/{watch}/history", tag = "watches", security(("key" = ["run"])),
    params(("watch" = String, Path, description = "The watch's id"), Paging),
    responses((status = 200, description = "Newest first", body = Paged<Tick>)))]
async fn list_ticks(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<Tick>>> {
    Ok(Json(service.watch_history(&caller, &id, &paging).await?))
}

/// List a watch's deliveries
#[utoipa::path(get, path = "/v1/watches/{watch}/deliveries", tag = "watches", security(("key" = ["run"])),
    params(("watch" = String, Path, description = "The watch's id"), Paging),
    responses((status = 200, description = "Newest first", body = Paged<Delivery>)))]
async fn list_deliveries(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<Delivery>>> {
    Ok(Json(service.watch_deliveries(&caller, &id, &paging).await?))
}
