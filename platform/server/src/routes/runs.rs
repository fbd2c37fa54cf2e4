//! Submitting runs, and following them.

use std::time::Duration;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::StreamExt as _;
use inquest_service::{
    Comparison, Inspected, IntendedEffects, NewRun, Paged, Paging, RunListQuery, RunProgress, RunState, RunView,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    extract::{Auth, Json, Path, Query, malformed},
    limits::PATIENCE,
    problem::Answer,
    routes::{Routes, Shared},
    shapes,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct RunPath {
    /// The run's id; for a logged run of one's own, also its last characters or `latest`.
    #[param(example = "latest")]
    run: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Waiting {
    /// Answers once the run has ended.
    #[serde(default)]
    wait: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct EarlierRun {
    /// The earlier run.
    #[param(example = "latest")]
    from: String,
}

/// A run that is stored, and will end.
#[derive(Serialize, ToSchema)]
struct Accepted {
    run: String,
}

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_runs, submit_run))
        .routes(routes!(show_run))
        .routes(routes!(stream_progress))
        .routes(routes!(cancel_run))
        .routes(routes!(compare_runs))
        .routes(routes!(judge_inspection))
}

/// Submit a run
#[utoipa::path(post, path = "/v1/runs", tag = "runs", request_body = NewRun, security((), ("key" = ["run"])),
    params(Waiting, ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "The same request under it gives the first run again")),
    responses(
        (status = 202, description = "It is stored. With `wait`, it has not ended yet", body = Accepted),
        (status = 200, description = "With `wait`, its report. For an agent that needs approval, its intent", body = shapes::Submitted)))]
async fn submit_run(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(Waiting { wait }): Query<Waiting>,
    headers: HeaderMap,
    Json(request): Json<NewRun>,
) -> Answer<Response> {
    let key = headers.get("idempotency-key").map(|key| key.to_str()).transpose();
    let key = key.map_err(|_| malformed("the Idempotency-Key is not printable ASCII"))?;
    let run = match service.submit_run(&caller, request, key).await {
        Err(inquest_service::ServiceError { intent: Some(intent), .. }) => {
            return Ok(Json(intent.to_answer()).into_response());
        }
        submitted => submitted?.to_string(),
    };
    let location = [(header::LOCATION, format!("/v1/runs/{run}"))];
    if wait {
        let state = service.wait_for_run(&caller, &run, PATIENCE).await?;
        if state.status().has_ended() {
            return Ok((location, state.into_report().map(Json).map_err(crate::Problem::from)).into_response());
        }
    }
    Ok((StatusCode::ACCEPTED, location, Json(Accepted { run })).into_response())
}

/// List the runs that the account submitted
#[utoipa::path(get, path = "/v1/runs", tag = "runs", params(RunListQuery, Paging), security(("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "Newest first", body = Paged<RunView>)))]
async fn list_runs(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Query(query): Query<RunListQuery>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Paged<RunView>>> {
    Ok(Json(service.list_runs(&caller, &query, &paging).await?))
}

/// Give a run's report, or its status if it has none
#[utoipa::path(get, path = "/v1/runs/{run}", tag = "runs", params(RunPath, Waiting), security((), ("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "The run", body = shapes::RunState)))]
async fn show_run(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(RunPath { run }): Path<RunPath>,
    Query(Waiting { wait }): Query<Waiting>,
) -> Answer<Json<RunState>> {
    Ok(Json(service.wait_for_run(&caller, &run, if wait { PATIENCE } else { Duration::ZERO }).await?))
}

/// Stream a run's progress
///
/// Each server-sent event is a `progress`, until the `end` that holds the last status. A stream that closes without one
/// was cut off, and can be opened again.
#[utoipa::path(get, path = "/v1/runs/{run}/events", tag = "runs", params(RunPath), security((), ("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "Events whose data is `{run, status, stage}`", content_type = "text/event-stream")))]
async fn stream_progress(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(RunPath { run }): Path<RunPath>,
) -> Answer<Response> {
    let event = |progress: RunProgress| {
        Event::default().event(if progress.status.has_ended() { "end" } else { "progress" }).json_data(progress)
    };
    let events = Sse::new(service.run_progress(&caller, &run).await?.map(event)).keep_alive(KeepAlive::default());
    // nginx would otherwise hold the events back.
    Ok(([("x-accel-buffering", "no")], events).into_response())
}

/// Cancel a run that has not ended
#[utoipa::path(post, path = "/v1/runs/{run}/cancel", tag = "runs", params(RunPath), security(("key" = ["run"])),
    responses((status = 200, description = "It is cancelled, and costs nothing", body = RunView)))]
async fn cancel_run(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(RunPath { run }): Path<RunPath>,
) -> Answer<Json<RunView>> {
    Ok(Json(service.cancel_run(&caller, &run).await?))
}

/// Show what changed in substance since an earlier run
#[utoipa::path(get, path = "/v1/runs/{run}/diff", tag = "runs", params(RunPath, EarlierRun), security(("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "The changes", body = Comparison)))]
async fn compare_runs(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(RunPath { run }): Path<RunPath>,
    Query(EarlierRun { from }): Query<EarlierRun>,
) -> Answer<Json<Comparison>> {
    Ok(Json(service.compare_runs(&caller, &from, &run).await?))
}

/// Hold an inspection to the effects that were intended
#[utoipa::path(post, path = "/v1/runs/{run}/expect", tag = "runs", params(RunPath), request_body = IntendedEffects,
    security((), ("key" = ["run"]), ("key" = ["audit"])),
    responses((status = 200, description = "The report, with `expectation`: its `outcome` and `violations`", body = shapes::Report)))]
async fn judge_inspection(
    State(service): State<Shared>,
    Auth(caller): Auth,
    Path(RunPath { run }): Path<RunPath>,
    Json(intended): Json<IntendedEffects>,
) -> Answer<Json<Inspected>> {
    Ok(Json(service.judge_inspection(&caller, &run, &intended).await?))
}
