//! A log line and a count for each request. Both name the route's pattern, never the path, the query or the body.

use std::{fmt, sync::Arc, time::Instant};

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, Method, header},
    middleware::Next,
    response::Response,
};
use inquest_service::Load;
use prometheus_client::{
    encoding::{
        EncodeLabelSet,
        text::{encode_eof, encode_registry},
    },
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use serde_json::json;
use uuid::Uuid;

use crate::{Problem, admission::Sender};

/// A client can make methods up, and each would be a series of its own.
const METHODS: [Method; 5] = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::DELETE];

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Outcome, Counter>,
    durations: Family<Operation, Histogram>,
    pub(crate) connections: Gauge,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Operation {
    method: String,
    route: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Outcome {
    status: u16,
    #[prometheus(flatten)]
    operation: Operation,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let (mut registry, requests, connections) =
            (Registry::with_prefix("inquest"), Family::default(), Gauge::default());
        let durations: Family<_, _> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 3.0, 11)));
        registry.register("http_requests", "Requests answered", requests.clone());
        registry.register("http_request_duration_seconds", "Time until an answer starts", durations.clone());
        registry.register("http_connections", "Open connections", connections.clone());
        Self { registry, requests, durations, connections }
    }

    pub(crate) fn text(&self, load: &Load) -> Result<String, fmt::Error> {
        let mut runs = Registry::with_prefix("inquest");
        let mut gauge = |name, help, value: usize| runs.register(name, help, ConstGauge::new(value as i64));
        // Every node of a cluster gives the same three, so take their maximum and not their sum.
        if let Some(waiting) = load.waiting {
            gauge("runs_queued", "Runs that wait, in the whole cluster", waiting.runs);
            gauge("runs_ready", "Those of them that their account's limit does not hold back", waiting.ready);
            gauge("oldest_queued_run_seconds", "How long the oldest has waited", waiting.longest.as_secs() as usize);
        }
        gauge("runs_running", "Runs in this process's hands", load.running);
        gauge("run_slots", "How many it works on at most", load.slots);
        runs.register("accepting_runs", "1 if new runs are taken", ConstGauge::new(i64::from(load.is_accepting)));
        let ended = Family::<_, Counter>::default();
        for (status, count) in &load.ended {
            ended.get_or_create(&[("status", status.as_str())]).inc_by(*count);
        }
        runs.register("runs_ended", "Runs that ended since the start", ended);
        let mut text = String::new();
        [&self.registry, &runs].into_iter().try_for_each(|registry| encode_registry(&mut text, registry))?;
        encode_eof(&mut text).map(|()| text)
    }
}

pub(crate) async fn observe(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let (id, started) = (Uuid::now_v7().to_string(), Instant::now());
    let method = if METHODS.contains(request.method()) { request.method().as_str() } else { "other" };
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
    let operation = Operation { method: method.to_owned(), route: route.to_owned() };

    let mut response = next.run(request).await;

    let (status, elapsed) = (response.status().as_u16(), started.elapsed());
    let problem = response.extensions().get::<Problem>();
    let code = problem.map(|problem| json!(problem.code()));
    let account = match response.extensions().get() {
        Some(Sender::Account(account)) => Some(account.as_str()),
        _ => None,
    };
    tracing::info!(
        request = id,
        method = operation.method,
        route = operation.route,
        status,
        milliseconds = elapsed.as_micros() as f64 / 1000.0,
        account,
        code = code.as_ref().and_then(|code| code.as_str()),
        cause = problem.and_then(Problem::own_fault),
        "answered"
    );
    metrics.durations.get_or_create(&operation).observe(elapsed.as_secs_f64());
    metrics.requests.get_or_create(&Outcome { status, operation }).inc();

    let headers = response.headers_mut();
    if let Ok(id) = id.parse() {
        headers.insert("x-request-id", id);
    }
    // Evidence holds strangers' bytes, which a browser must not take for a page.
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
