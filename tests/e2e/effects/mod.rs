//! `inquest inspect` on EVM transactions, held to what really sending them does.

mod approvals;
mod balances;
mod control;
mod gate;
pub(crate) mod safes;
mod typed;

use std::collections::BTreeMap;

use alloy::primitives::{I256, U256};
use inquest_tests::{Anvil, Inquest, calldata, checksummed, decimal, finding, findings};
use serde_json::{Value, json};

use crate::trade::swaps::{number, view};

const ME: &str = Anvil::SENDER;
const ZERO: &str = "0x0000000000000000000000000000000000000000";
const ALICE: &str = "0x1111111111111111111111111111111111111111";
const BOB: &str = "0x2222222222222222222222222222222222222222";
const CAROL: &str = "0x3333333333333333333333333333333333333333";

/// Each party's change in each asset, fees included.
type Changes = BTreeMap<(String, String), I256>;

fn request(to: &str, signature: &str, arguments: &[&str]) -> Value {
    json!({"from": ME, "to": to, "data": calldata(signature, arguments), "gas": "0x200000", "gasPrice": "0x77359400"})
}

fn token(anvil: &Anvil) -> String {
    checksummed(&anvil.deploy("EffectsPermit", &[]))
}

/// The report, once `verify` has reached it again.
#[track_caller]
fn inspect(rpc: &str, input: &Value) -> Value {
    let inquest = Inquest::new();
    let report = inquest.json(&["inspect", &input.to_string(), "--rpc", rpc]);
    assert_eq!(report["refusals"], json!([]));
    inquest.assert_replays(&report);
    report
}

/// Inspects a request and then sends it. The report must hold just the changes that the node then shows.
#[track_caller]
fn predict(anvil: &Anvil, request: &Value, parties: &[&str], tokens: &[&str]) -> Value {
    let report = inspect(anvil.url(), request);
    assert_eq!(report["status"], "complete", "{:#}", report["findings"]);
    let mut receipt = Value::Null;
    let real = observe(anvil, parties, tokens, || receipt = anvil.transact(request.clone()));
    let result = &finding(&report, "evm.tx.result")["data"];
    assert_eq!(result["success"], receipt["status"] == "0x1");
    assert_eq!(result["gas_used"].to_string(), decimal(&receipt["gasUsed"]));
    assert_eq!(changes(&report), real);
    report
}

fn observe(anvil: &Anvil, parties: &[&str], tokens: &[&str], act: impl FnOnce()) -> Changes {
    let balance = |party: &str, asset: &str| match asset {
        "native" => number(&anvil.rpc("eth_getBalance", json!([party, "latest"]))),
        token => view(anvil, token, "balanceOf(address)", &[party]),
    };
    let pairs: Vec<_> =
        parties.iter().flat_map(|party| tokens.iter().chain(&["native"]).map(|asset| (*party, *asset))).collect();
    let before: Vec<U256> = pairs.iter().map(|(party, asset)| balance(party, asset)).collect();
    act();
    let change = |((party, asset), before): ((&str, &str), U256)| {
        ((party.to_lowercase(), asset.to_lowercase()), I256::from_raw(balance(party, asset).wrapping_sub(before)))
    };
    pairs.into_iter().zip(before).map(change).filter(|(_, change)| !change.is_zero()).collect()
}

#[track_caller]
fn changes(report: &Value) -> Changes {
    let mut changes = Changes::new();
    for change in finding(report, "evm.tx.changes")["data"]["changes"].as_array().unwrap() {
        let text = |field: &str| change[field].as_str().unwrap().to_lowercase();
        *changes.entry((text("party"), text("asset"))).or_default() += text("amount").parse::<I256>().unwrap();
    }
    changes
}

/// These fields of each `found` finding of a check, sorted.
fn rows(report: &Value, check: &str, fields: &[&str]) -> Value {
    let found = findings(report, check).into_iter().filter(|finding| finding["outcome"] == "found");
    let mut rows: Vec<Value> =
        found.map(|finding| fields.iter().map(|field| finding["data"][field].clone()).collect()).collect();
    rows.sort_by_key(Value::to_string);
    rows.into()
}

fn approvals(report: &Value) -> Value {
    rows(report, "evm.tx.approval", &["owner", "spender", "asset", "amount", "unlimited"])
}

fn controls(report: &Value) -> Value {
    rows(report, "evm.tx.control", &["what", "before", "after"])
}

fn warnings(report: &Value) -> Vec<&str> {
    findings(report, "evm.tx.warning").iter().map(|warning| warning["data"]["kind"].as_str().unwrap()).collect()
}
