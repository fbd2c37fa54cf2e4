//! Where anvil says that a call is delegated.

use inquest_tests::{Anvil, checksummed};
use serde_json::{Value, json};

/// The contracts to which a stranger's call data is passed on, outermost first.
pub(crate) fn delegations(anvil: &Anvil, to: &str, data: &str) -> Vec<String> {
    let call = json!({"from": "0x5757575757575757575757575757575757575757", "to": to, "data": data, "gas": "0x400000"});
    let trace = anvil.rpc("debug_traceCall", json!([call, "latest", {"tracer": "callTracer"}]));
    let passes_on = |call: &&Value| call["type"] == "DELEGATECALL" && call["input"].as_str().unwrap().starts_with(data);
    let frames = std::iter::successors(Some(&trace), |frame| frame["calls"].as_array()?.iter().find(passes_on));
    frames.skip(1).map(|frame| checksummed(frame["to"].as_str().unwrap())).collect()
}
