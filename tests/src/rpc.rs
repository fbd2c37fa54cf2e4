//! A plain JSON-RPC client that shares no code with the product.

use std::sync::LazyLock;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;

use crate::Reply;

/// Enough idle connections that the proxy never has to open one in the middle of a benchmark.
const IDLE_CONNECTIONS: usize = 256;

pub(crate) static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(Duration::from_secs(60)))
        .max_idle_connections(IDLE_CONNECTIONS)
        .max_idle_connections_per_host(IDLE_CONNECTIONS)
        .build()
        .into()
});

pub(crate) fn post(url: &str, body: &str) -> Result<Reply, ureq::Error> {
    let mut response = AGENT.post(url).content_type("application/json").send(body)?;
    let body = response.body_mut().with_config().read_to_string()?;
    Ok(Reply::text(response.status().as_u16(), body))
}

/// The result of one call, or its error object.
pub(crate) fn call(url: &str, method: &str, params: Value) -> Result<Value, Value> {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let mut reply = post(url, &request.to_string()).unwrap().parsed();
    match reply.get("error") {
        Some(error) => Err(error.clone()),
        None => Ok(reply["result"].take()),
    }
}
