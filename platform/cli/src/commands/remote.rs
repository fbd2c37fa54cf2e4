//! Runs on a server.

use std::sync::Arc;

use inquest_engine::Report;
use inquest_service::{ErrorCode, Inspected, InspectionRequest, IntendedEffects, NewRun, RunState, ServiceError};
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
        return Err(ServiceError::invalid("a server runs built-in and published agents, not files")
            .with_hint("publish it there with `inquest agent publish`, and run it by its name"));
    }
    let request = NewRun { agent: agent.to_owned(), inputs, ..options.for_server()? };
    let _spinner = Spinner::saying("Waiting for the server");
    submit(client, &request, None).await?.into_report().map(Arc::unwrap_or_clone)
}

/// Submits a request that is ready, and waits for its run's end with nothing shown. After an error the run may exist.
pub(super) async fn submit(
    client: &Client,
    request: &NewRun,
    idempotency_key: Option<&str>,
) -> Result<RunState, ServiceError> {
    let accepted: Value = client.post_once(route(["v1", "runs"]), request, idempotency_key).await?;
    if let Some(intent) = accepted.get("intent") {
        let intent = Some(serde_json::from_value(intent.clone()).map_err(foreign)?);
        let message = format!("{} runs only as a step of a plan that a person approved", request.agent);
        return Err(ServiceError { intent, ..ServiceError::new(ErrorCode::ApprovalRequired, message) });
    }
    let run = accepted.get("run").and_then(Value::as_str).ok_or_else(|| foreign("it names no run"))?;
    loop {
        let waited = client.get::<Value>(route(["v1", "runs", run]).query(&json!({ "wait": true }))).await;
        let answer = waited
            .map_err(|error| error.with_hint(format!("the server keeps the run: `inquest evidence show {run}`")))?;
        // The form is chosen here, so that a report which cannot be read says why.
        let state = match answer.get("findings") {
            Some(_) => serde_json::from_value(answer).map(RunState::Reported),
            None => serde_json::from_value(answer).map(RunState::Unreported),
        };
        let state = state.map_err(foreign)?;
        if state.status().has_ended() {
            return Ok(state);
        }
    }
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
