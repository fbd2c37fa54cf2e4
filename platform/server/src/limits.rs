//! Bounds on one request's size and time.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody as _},
    extract::Request,
    http::{StatusCode, header},
    middleware::Next,
    response::Response,
};
use futures::StreamExt as _;
use http_body_util::Limited;
use inquest_service::{ErrorCode, Scope};
use tokio::time::timeout;

use crate::{
    console,
    extract::Identity,
    problem::{Answer, Problem},
};

/// Room for the largest transaction, escaped as JSON.
const BODY_BYTES: usize = 4 << 20;
/// Eight modules of 4 MiB, in base64, or a bundle to verify.
pub(crate) const UPLOAD_BYTES: usize = 48 << 20;
const ANSWER_TIME: Duration = Duration::from_secs(60);
/// For a request that waits for a run, an audit or an expiry.
const WAITING_TIME: Duration = Duration::from_secs(15 * 60);
/// How long a request waits for a run, so that it is answered within that time.
pub(crate) const PATIENCE: Duration = Duration::from_secs(14 * 60);
/// A client that is still sending would see a reset connection instead of the refusal.
const DISCARD_TIME: Duration = Duration::from_secs(2);

pub(crate) fn too_large() -> Problem {
    let hint = format!("the limit is {} MiB, and {} MiB for an agent", BODY_BYTES >> 20, UPLOAD_BYTES >> 20);
    Problem::new(ErrorCode::InvalidInput, "the request's body is too large", hint)
        .with_status(StatusCode::PAYLOAD_TOO_LARGE)
}

pub(crate) async fn bound(request: Request, next: Next) -> Answer<Response> {
    let (size, time) = (size_limit(&request), time_limit(&request));
    if request.body().size_hint().lower() > size as u64 {
        if !request.headers().contains_key(header::EXPECT) {
            let rest = request.into_body().into_data_stream().any(async |chunk| chunk.is_err());
            let _ = timeout(DISCARD_TIME, rest).await;
        }
        return Err(too_large());
    }
    // In a task of its own, a use case is not cut off between two writes when its client hangs up.
    let handling = tokio::spawn(next.run(request.map(|body| Body::new(Limited::new(body, size)))));
    let late = |_| {
        let detail = format!("the request took longer than {} seconds", time.as_secs());
        Problem::new(ErrorCode::Unavailable, detail, "it may still take effect, so look before you repeat it")
    };
    let panicked = |_| Problem::new(ErrorCode::Internal, "the server failed", "this is a bug; its log tells where");
    timeout(time, handling).await.map_err(late)?.map_err(panicked)
}

fn size_limit(request: &Request) -> usize {
    let is_publisher = matches!(request.extensions().get(), Some(Identity(Ok(caller))) if caller.has(Scope::Publish));
    let is_agent = is_publisher && request.uri().path().starts_with("/v1/agents");
    if is_agent || console::is_upload(request) { UPLOAD_BYTES } else { BODY_BYTES }
}

fn time_limit(request: &Request) -> Duration {
    let waits = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "wait=true"));
    if waits || matches!(request.uri().path(), "/mcp" | "/v1/log/audit" | "/v1/log/expire") {
        WAITING_TIME
    } else {
        ANSWER_TIME
    }
}
