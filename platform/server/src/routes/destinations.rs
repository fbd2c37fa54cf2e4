//! Where notifications go.

use axum::{extract::State, http::StatusCode};
use inquest_service::{Challenged, Destination, NewDestination, Paged, Paging};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    extract::{Auth, Json, Path, Query},
    problem::Answer,
    routes::{Routes, Shared},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ChallengeAnswer {
    /// The code that the destination was sent.
    code: String,
}

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_destinations, add_destination))
        .routes(routes!(show_destination, remove_destination))
        .routes(routes!(verify_destination))
        .routes(routes!(challenge_destination))
}

/// List destinations
#[utoipa::path(get, path = "/v1/destinations", tag = "watches", security(("key" = ["run"])),
    params(Paging),
    responses((status = 200, description = "Oldest first", body = Paged<Destination>)))]
async fn list_destinations(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<Destination>>> {
    Ok(Json(service.destinations(&caller, &paging).await?))
}

/// Add a destination, and send it a code
#[utoipa::path(post, path = "/v1/destinations", tag = "watches", security(("key" = ["run"])),
    request_body = NewDestination,
    responses((status = 201, description = "The destination, with its signing secret", body = Challenged)))]
async fn add_destination(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Json(body): Json<NewDestination>,
) -> Answer<(StatusCode, Json<Challenged>)> {
    Ok((StatusCode::CREATED, Json(service.add_destination(&caller, body).await?)))
}

/// Show a destination
#[utoipa::path(get, path = "/v1/destinations/{destination}", tag = "watches", security(("key" = ["run"])),
    params(("destination" = String, Path, description = "The destination's id")),
    responses((status = 200, description = "The destination", body = Destination)))]
async fn show_destination(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(id): Path<String>,
) -> Answer<Json<Destination>> {
    Ok(Json(service.destination(&caller, &id).await?))
}

/// Remove a destination
#[utoipa::path(delete, path = "/v1/destinations/{destination}", tag = "watches", security(("key" = ["run"])),
    params(("destination" = String, Path, description = "The destination's id")),
    responses((status = 204, description = "It is removed")))]
async fn remove_destination(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(id): Path<String>,
) -> Answer<StatusCode> {
    service.remove_destination(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Verify a destination with its code
#[utoipa::path(post, path = "/v1/destinations/{destination}/verify", tag = "watches", security(("key" = ["run"])),
    params(("destination" = String, Path, description = "The destination's id")),
    request_body = ChallengeAnswer,
    responses((status = 200, description = "The destination", body = Destination)))]
async fn verify_destination(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(id): Path<String>,
    Json(body): Json<ChallengeAnswer>,
) -> Answer<Json<Destination>> {
    Ok(Json(service.verify_destination(&caller, &id, &body.code).await?))
}

/// Send a destination a new code
#[utoipa::path(post, path = "/v1/destinations/{destination}/challenge", tag = "watches", security(("key" = ["run"])),
    params(("destination" = String, Path, description = "The destination's id")),
    responses((status = 200, description = "The destination", body = Challenged)))]
async fn challenge_destination(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(id): Path<String>,
) -> Answer<Json<Challenged>> {
    Ok(Json(service.challenge_destination(&caller, &id).await?))
}
