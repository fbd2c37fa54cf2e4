//! Publishers' API keys. No route gives a value back.

use axum::{extract::State, http::StatusCode};
use inquest_service::{Paged, Paging, SecretEntry, SecretSlot};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    extract::{Auth, Json, Path, Query},
    problem::Answer,
    routes::{Routes, Shared},
    shapes,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct SecretPath {
    /// Only this publisher's agents can name the secret.
    #[param(example = "acme")]
    publisher: String,
    #[param(example = "example-key")]
    name: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewSecret {
    /// The one host that it is sent to.
    #[schema(example = "api.example.com")]
    host: String,
    #[schema(write_only, min_length = 8, max_length = 4096)]
    value: String,
}

impl SecretPath {
    fn full_name(&self) -> String {
        format!("{}/{}", self.publisher, self.name)
    }
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_secrets)).routes(routes!(set_secret, remove_secret))
}

/// List the account's secrets
#[utoipa::path(get, path = "/v1/secrets", tag = "secrets", params(Paging), security(("key" = ["publish"])),
    responses((status = 200, description = "By name", body = Paged<shapes::SecretEntry>)))]
async fn list_secrets(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<SecretEntry>>> {
    Ok(Json(service.secrets(&caller, &paging).await?))
}

/// Keep a secret, in place of any of that name
#[utoipa::path(put, path = "/v1/secrets/{publisher}/{name}", tag = "secrets", params(SecretPath), request_body = NewSecret,
    security(("key" = ["publish"])), responses((status = 200, description = "It is kept", body = shapes::SecretEntry)))]
async fn set_secret(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(path): Path<SecretPath>,
    Json(secret): Json<NewSecret>,
) -> Answer<Json<SecretEntry>> {
    let slot = SecretSlot::new(&path.full_name(), &secret.host)?;
    Ok(Json(service.set_secret(&caller, &slot, &secret.value).await?))
}

/// Forget a secret
#[utoipa::path(delete, path = "/v1/secrets/{publisher}/{name}", tag = "secrets", params(SecretPath),
    security(("key" = ["publish"])), responses((status = 204, description = "It is gone")))]
async fn remove_secret(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(path): Path<SecretPath>,
) -> Answer<StatusCode> {
    service.remove_secret(&caller, &path.full_name()).await?;
    Ok(StatusCode::NO_CONTENT)
}
