//! Call trees: `evm.trace`'s, held to those of geth's `callTracer`.

use serde_json::{Value, json};

use crate::{Agent, Inquest, Output, checksummed, decimal, finding};

impl Agent {
    /// An agent for every EVM network whose one step, `trace`, traces its input.
    pub fn tracer() -> Self {
        let networks = ["local", "ethereum", "sepolia", "base", "base-sepolia", "robinhood", "robinhood-testnet"];
        Self::new()
            .set("inputs/subject/type", "transaction")
            .set("permissions/networks", networks)
            .set("permissions/addresses/returned_by_chain", false)
            .step("trace", "evm.trace", json!({"transaction": Self::SUBJECT}))
            .set("permissions/tools/evm.trace@1/max_calls", 20_000)
            .set("permissions/limits", json!({"calls": 20_000, "time": "2m", "report_size": "4MiB"}))
    }
}

/// Traces a request, raw bytes or a hash, with further options.
pub fn trace(inquest: &Inquest, transaction: &Value, options: &[&str]) -> Output {
    let text = transaction.as_str().map_or_else(|| transaction.to_string(), str::to_owned);
    Agent::tracer().run(inquest, &text, &[options, &["--json"]].concat()).exits(0)
}

/// Asserts that a report's calls are those of a `callTracer` result, with their logs if `has_logs`.
#[track_caller]
pub fn assert_same_calls(report: &Value, expected: &Value, has_logs: bool) {
    let mut theirs = Vec::new();
    flatten(expected, 0, &mut theirs);
    let found = finding(report, "evm.tx.trace");
    let ours = found["data"]["calls"].as_array().unwrap_or_else(|| panic!("no calls in {found:#}"));
    assert_eq!(ours.len(), theirs.len(), "{:#}", found["details"]);
    for (position, (ours, (depth, theirs))) in ours.iter().zip(theirs).enumerate() {
        let same =
            |field: &str, expected: Value| assert_eq!(ours[field], expected, "{field} of call {position}: {theirs}");
        let address = |field: &Value| json!(field.as_str().map(checksummed));
        let number = |field: &Value| json!(decimal(field).parse::<u64>().unwrap());
        same("depth", json!(depth));
        same("type", theirs["type"].clone());
        same("from", address(&theirs["from"]));
        same("to", address(&theirs["to"]));
        same("input", theirs["input"].clone());
        same("output", theirs.get("output").cloned().unwrap_or("0x".into()));
        same("gas_used", number(&theirs["gasUsed"]));
        assert_eq!(ours["error"].is_null(), theirs["error"].is_null(), "the error of call {position}: {theirs}");
        if depth > 0 {
            same("gas", number(&theirs["gas"]));
        }
        // Tracers show the value that a delegated call sees, though it moves none.
        let moved = theirs.get("value").filter(|_| theirs["type"] != "DELEGATECALL");
        same("value", moved.map_or("0".into(), decimal).into());
        // geth drops the logs of a call that is undone, and anvil keeps some.
        if has_logs && ours["undone"] == false {
            let content = |log: &Value| (address(&log["address"]), log["topics"].clone(), log["data"].clone());
            let logs = |call: &Value| call["logs"].as_array().into_iter().flatten().map(content).collect::<Vec<_>>();
            assert_eq!(logs(ours), logs(theirs), "call {position}");
        }
    }
}

fn flatten<'a>(call: &'a Value, depth: usize, all: &mut Vec<(usize, &'a Value)>) {
    all.push((depth, call));
    call["calls"].as_array().into_iter().flatten().for_each(|inner| flatten(inner, depth + 1, all));
}
