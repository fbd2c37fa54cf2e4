//! Quotes and consent.

use axum::extract::State;
use inquest_service::{Consent, Quote, QuoteRequest};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    extract::{Auth, Json},
    problem::Answer,
    routes::{Routes, Shared},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ConsentRequest {
    /// A name, with a version, a range or a digest if wanted.
    agent: String,
    /// Withdraws the consent.
    #[serde(default)]
    withdraw: bool,
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(quote_run)).routes(routes!(set_consent))
}

/// Quote a run: the most that it can cost, and who will see its inputs
#[utoipa::path(post, path = "/v1/quotes", tag = "quotes",
    request_body = QuoteRequest,
    security((), ("key" = ["run"])),
    responses((status = 200, description = "The quote", body = Quote)))]
async fn quote_run(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Json(body): Json<QuoteRequest>,
) -> Answer<Json<Quote>> {
    Ok(Json(service.quote(&caller, body).await?))
}

/// Give or withdraw consent for one version of an agent
#[utoipa::path(post, path = "/v1/consents", tag = "quotes",
    request_body = ConsentRequest,
    security(("key" = ["run"])),
    responses((status = 200, description = "How it stands now", body = Consent)))]
async fn set_consent(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Json(body): Json<ConsentRequest>,
) -> Answer<Json<Consent>> {
    Ok(Json(service.set_consent(&caller, &body.agent, !body.withdraw).await?))
}
