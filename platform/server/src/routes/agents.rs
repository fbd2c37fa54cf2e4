//! Agents and their versions.

use axum::{extract::State, http::StatusCode};
use inquest_service::{
    AgentDiff, AgentSummary, AgentView, CheckedAgent, Package, Paged, Paging, Upload, VersionChange, Visibility,
};
use serde::{Deserialize, de::IgnoredAny};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    extract::{Auth, Json, Path, Query, Raw, malformed},
    problem::Answer,
    routes::{Routes, Shared},
    shapes,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct AgentPath {
    /// The part of the name before the slash, or `-` if `name` is a digest alone.
    #[param(example = "inquest")]
    publisher: String,
    /// The rest, with `@` and a version, a range or a digest if wanted. A change needs an exact version.
    #[param(example = "balance")]
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PublishOptions {
    /// Lets every account see and run it.
    #[serde(default)]
    public: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Earlier {
    /// The earlier agent, such as `acme/owner-share@1.0.0`.
    #[param(example = "inquest/address")]
    from: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct VisibilityRequest {
    #[schema(value_type = String, pattern = "^(public|private)$")]
    visibility: Visibility,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Withdrawal {
    /// Whoever tries to run it is told.
    #[serde(default)]
    reason: String,
}

impl AgentPath {
    fn reference(self) -> String {
        if self.publisher == "-" { self.name } else { format!("{}/{}", self.publisher, self.name) }
    }
}

/// A body is an [`Upload`], or else the declaration itself, which has no key `source`.
fn upload(Raw(body): Raw) -> Answer<Upload> {
    #[derive(Deserialize)]
    struct Envelope {
        #[serde(rename = "source")]
        _source: IgnoredAny,
    }
    if serde_json::from_slice::<Envelope>(&body).is_ok() {
        return Json::parse(&body);
    }
    let source = String::from_utf8(body.into()).map_err(|_| malformed("the declaration is not UTF-8"))?;
    Ok(Upload { source, ..Upload::default() })
}

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_agents, publish_agent))
        .routes(routes!(check_agent))
        .routes(routes!(show_agent))
        .routes(routes!(download_agent))
        .routes(routes!(diff_agents))
        .routes(routes!(set_visibility))
        .routes(routes!(withdraw_agent))
}

/// List every version that the account can see
#[utoipa::path(get, path = "/v1/agents", tag = "agents", params(Paging), security((), ("key" = ["run"]), ("key" = ["publish"])),
    responses((status = 200, description = "Built-in agents first, then by name and version", body = Paged<shapes::AgentSummary>)))]
async fn list_agents(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<AgentSummary>>> {
    Ok(Json(service.list_agents(&caller, &paging).await?))
}

/// Publish a version for good
///
/// A declaration without modules may also be the whole body, in YAML or JSON.
#[utoipa::path(post, path = "/v1/agents", tag = "agents", params(PublishOptions), request_body = Upload, security(("key" = ["publish"])),
    responses(
        (status = 201, description = "It is published", body = shapes::VersionChange),
        (status = 200, description = "It was already published with this content", body = shapes::VersionChange)))]
async fn publish_agent(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(options): Query<PublishOptions>,
    body: Raw,
) -> Answer<(StatusCode, Json<VersionChange>)> {
    let upload = upload(body)?;
    let change = service.publish(&caller, Upload { public: upload.public || options.public, ..upload }).await?;
    Ok((if change.new { StatusCode::CREATED } else { StatusCode::OK }, Json(change)))
}

/// Find every fault that can be found without running it
///
/// It takes the same bodies as publishing, and stores nothing.
#[utoipa::path(post, path = "/v1/agents/check", tag = "agents", request_body = Upload, security(("key" = ["publish"])),
    responses((status = 200, description = "It is valid", body = CheckedAgent)))]
async fn check_agent(State(service): State<Shared>, Auth(caller): Auth, body: Raw) -> Answer<Json<CheckedAgent>> {
    Ok(Json(service.check_agent(&caller, upload(body)?).await?))
}

/// Show what an agent takes and what it may read
#[utoipa::path(get, path = "/v1/agents/{publisher}/{name}", tag = "agents", params(AgentPath),
    security((), ("key" = ["run"]), ("key" = ["publish"])), responses((status = 200, description = "The agent", body = shapes::AgentView)))]
async fn show_agent(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(path): Path<AgentPath>,
) -> Answer<Json<AgentView>> {
    Ok(Json(service.show_agent(&caller, &path.reference()).await?.view()))
}

/// Give an agent's declaration and modules
#[utoipa::path(get, path = "/v1/agents/{publisher}/{name}/package", tag = "agents", params(AgentPath),
    security((), ("key" = ["run"]), ("key" = ["publish"])), responses((status = 200, description = "The agent", body = Package)))]
async fn download_agent(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(path): Path<AgentPath>,
) -> Answer<Json<Package>> {
    Ok(Json(service.show_agent(&caller, &path.reference()).await?.into()))
}

/// Show what changed since an earlier agent, and whether permissions widened
#[utoipa::path(get, path = "/v1/agents/{publisher}/{name}/diff", tag = "agents", params(AgentPath, Earlier),
    security((), ("key" = ["run"]), ("key" = ["publish"])), responses((status = 200, description = "The differences", body = shapes::AgentDiff)))]
async fn diff_agents(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(path): Path<AgentPath>,
    Query(earlier): Query<Earlier>,
) -> Answer<Json<AgentDiff>> {
    let earlier = service.show_agent(&caller, &earlier.from).await?;
    Ok(Json(earlier.diff(&service.show_agent(&caller, &path.reference()).await?)))
}

/// Make a version public or private
#[utoipa::path(put, path = "/v1/agents/{publisher}/{name}/visibility", tag = "agents", params(AgentPath), request_body = VisibilityRequest,
    security(("key" = ["publish"])), responses((status = 200, description = "How it stands now", body = shapes::VersionChange)))]
async fn set_visibility(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(path): Path<AgentPath>,
    Json(request): Json<VisibilityRequest>,
) -> Answer<Json<VersionChange>> {
    Ok(Json(service.set_visibility(&caller, &path.reference(), request.visibility).await?))
}

/// Stop a version from running, for good
///
/// An admin can withdraw any account's version.
#[utoipa::path(post, path = "/v1/agents/{publisher}/{name}/withdraw", tag = "agents", params(AgentPath), request_body = Withdrawal,
    security(("key" = ["publish"]), ("key" = ["admin"])), responses((status = 200, description = "How it stands now", body = shapes::VersionChange)))]
async fn withdraw_agent(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(path): Path<AgentPath>,
    Json(request): Json<Withdrawal>,
) -> Answer<Json<VersionChange>> {
    Ok(Json(service.withdraw(&caller, &path.reference(), &request.reason).await?))
}
