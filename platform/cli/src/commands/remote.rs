//! Runs on a server.

use inquest_engine::Report;
use inquest_service::{ErrorCode, Inspected, InspectionRequest, IntendedEffects, NewRun, RunView, ServiceError};
use serde::Deserialize as _;
use serde_json::{Map, Value, json};

use super::agent_file;
use crate::{
    arguments::RunOptions,
    client::{Client, foreign, route},
    progress::Spinner,
};

/// Submits a run and waits for its report.
pub(super) async fn run(
    client: &Client,
    agent: &str,
    inputs: Map<String, Value>,
    options: &RunOptions,
) -> Result<Report, ServiceError> {
    if agent_file(agent).is_some() {
        return Err(ServiceError::new(
            ErrorCode::InvalidInput,
            "a server runs built-in and published agents, not files",
        )
        .with_hint("publish it there with `inquest agent publish`, and run it by its name"));
    }
    let request = NewRun { agent: agent.to_owned(), inputs, ..options.for_server()? };
    let _spinner = Spinner::saying("Waiting for the server");
    submit(client, &request).await
}

/// The same for a request that is ready, with nothing shown meanwhile.
pub(super) async fn submit(client: &Client, request: &NewRun) -> Result<Report, ServiceError> {
    let mut answer: Value = client.post(route(["v1", "runs"]).query(&json!({ "wait": true })), request).await?;
    if let Some(intent) = answer.get("intent") {
        let intent = Some(serde_json::from_value(intent.clone()).map_err(foreign)?);
        let message = format!("{} runs only as a step of a plan that a person approved", request.agent);
        return Err(ServiceError { intent, ..ServiceError::new(ErrorCode::ApprovalRequired, message) });
    }
    while answer.get("findings").is_none() {
        if let Some(error) = RunView::deserialize(&answer).ok().filter(|run| run.status.has_ended()).map(unreported) {
            return Err(error);
        }
        let run = answer.get("run").and_then(Value::as_str).ok_or_else(|| foreign("it names no run"))?;
        let waited = client.get(route(["v1", "runs", run]).query(&json!({ "wait": true }))).await;
        answer = waited
            .map_err(|error| error.with_hint(format!("the server keeps the run: `inquest evidence show {run}`")))?;
    }
    serde_json::from_value(answer).map_err(foreign)
}

fn unreported(run: RunView) -> ServiceError {
    run.error
        .map_or_else(|| ServiceError::new(ErrorCode::Conflict, format!("run {} was cancelled", run.run)), Into::into)
}

/// Signatures are dropped here, so the server never has a transaction that it could send.
pub(super) async fn inspect(
    client: &Client,
    request: InspectionRequest,
    expect: Vec<String>,
    options: &RunOptions,
) -> Result<Inspected, ServiceError> {
    let report = run(client, InspectionRequest::AGENT, request.inputs()?, options).await?;
    if expect.is_empty() {
        return Ok(Inspected { report, expectation: None });
    }
    client
        .post(route(["v1", "runs", &report.run.to_string(), "expect"]), &IntendedEffects { expect, from: request.from })
        .await
}
