//! `evm.trade` on the makers' own Uniswap contracts, and on the demo network.

mod demo;
mod honeypots;
mod liquidity;
mod pools;
pub(crate) mod swaps;
mod taxes;
pub(crate) mod venue;

use inquest_tests::finding;
use serde_json::{Value, json};

/// The finding `evm.trade`, which has to say whether the token can be sold.
#[track_caller]
fn verdict(report: &Value, is_sellable: bool) -> &Value {
    let trade = finding(report, "evm.trade");
    assert_eq!(
        (&trade["outcome"], &trade["data"]["sellable"]),
        (&json!("found"), &json!(is_sellable)),
        "{}",
        trade["title"]
    );
    trade
}

/// The finding `evm.trade`, which has to give no verdict.
#[track_caller]
fn no_verdict(report: &Value) -> &Value {
    let trade = finding(report, "evm.trade");
    assert_eq!(
        (&trade["outcome"], &trade["data"]["sellable"]),
        (&json!("not_checked"), &Value::Null),
        "{}",
        trade["title"]
    );
    assert_eq!(report["status"], "partial");
    trade
}
