//! The adapters' paging and errors, links as subjects, and what built-in agents take from sources.

mod adapters;
mod built_in;
mod links;

use serde_json::{Value, json};

const BOB: &str = "0x2222222222222222222222222222222222222222";
const POOL: &str = "0x3333333333333333333333333333333333333333";

/// A row of Etherscan's `txlist`, a day after the one before.
fn transaction(number: u64) -> Value {
    json!({
        "hash": format!("{number:#066x}"), "blockNumber": number.to_string(), "timeStamp": (number * 86_400).to_string(),
        "from": BOB, "to": "", "value": "1", "isError": "1", "input": "0xa9059cbb00",
    })
}

fn envelope(result: impl Into<Value>) -> Value {
    json!({"status": "1", "message": "OK", "result": result.into()})
}

fn pair(chain: &str, address: &str, token: &str) -> Value {
    json!({
        "chainId": chain, "pairAddress": address, "baseToken": {"address": token}, "quoteToken": {"address": BOB},
        "priceUsd": "0.25", "liquidity": {"usd": 1000.5},
    })
}

/// A transaction as Safe's service writes it.
fn proposal(safe: &str, nonce: u64) -> Value {
    json!({
        "safe": safe, "to": BOB, "value": "7", "data": null, "operation": 0, "safeTxGas": "0", "baseGas": 0,
        "gasPrice": "0", "gasToken": null, "refundReceiver": null, "nonce": nonce.to_string(),
        "safeTxHash": format!("{nonce:#066x}"), "isExecuted": false, "confirmationsRequired": 2, "confirmations": [],
    })
}
