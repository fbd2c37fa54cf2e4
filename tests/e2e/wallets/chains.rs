//! Blocks, receipts, logs and execution as Base and Robinhood Chain have them.

use std::sync::Arc;

use inquest_tests::{Agent, Anvil, POWER_CHECKS, Proxy, decimal, finding, step_output};
use serde_json::{Value, json};

use super::{ALICE, mint, outcomes, report, token};
use crate::fixtures::assert_holds;

const L1_HEIGHT: u64 = 23_456_789;
const ARB_SYS: &str = "0x0000000000000000000000000000000000000064";
const ARB_GAS_INFO: &str = "0x000000000000000000000000000000000000006c";

/// A node whose blocks, receipts and logs have these fields too.
fn with_fields(anvil: &Arc<Anvil>, block: Value, receipt: Value, log: Value) -> Proxy {
    let node = anvil.clone();
    Proxy::with_answers(anvil.url(), move |call| {
        let add =
            |to: &mut Value, fields: &Value| to.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let add_to_logs = |logs: &mut Value| logs.as_array_mut().unwrap().iter_mut().for_each(|one| add(one, &log));
        let method = call["method"].as_str()?;
        let mut result = node.try_rpc(method, call["params"].clone()).ok()?;
        match method {
            "eth_getBlockByNumber" => add(&mut result, &block),
            "eth_getLogs" => add_to_logs(&mut result),
            "eth_getTransactionReceipt" => {
                add(&mut result, &receipt);
                add_to_logs(&mut result["logs"]);
            }
            _ => {}
        }
        Some(json!({"result": result}))
    })
}

fn robinhood_block() -> Value {
    let root = format!("0x{}", "5e".repeat(32));
    json!({
        "l1BlockNumber": format!("{L1_HEIGHT:#x}"),
        "sendCount": "0x2a",
        "sendRoot": root,
        "extraData": root,
        "mixHash": format!("0x{:016x}{L1_HEIGHT:016x}{:032x}", 0x2a, 0),
        "gasLimit": "0x4000000000000",
        "difficulty": "0x1",
    })
}

/// Reads a transfer's block, receipt and log through a node with these fields, and gives the block and the fee.
fn read_transfer(anvil: &Arc<Anvil>, block: Value, receipt: Value, log: Value) -> (Value, String) {
    let coin = token(anvil, "Coin", "COIN", 18);
    let mined = anvil.send(&coin, "mint(address,uint256)", &[ALICE, "5"]);
    let node = with_fields(anvil, block, receipt, log);
    let event = "Transfer(address indexed from, address indexed to, uint256 value)";
    let report = Agent::new()
        .set("permissions/networks", ["base", "robinhood"])
        .step("block", "evm.block", json!({}))
        .step("receipt", "evm.receipt", json!({"hash": mined["transactionHash"]}))
        .step("logs", "evm.logs", json!({"address": Agent::SUBJECT, "event": event}))
        .report(&coin, node.url());
    let (block, receipt, logs) = ["block", "receipt", "logs"].map(|id| step_output(&report, id)).into();
    let header = anvil.rpc("eth_getBlockByNumber", json!(["latest", false]));
    assert_eq!(block["timestamp"].to_string(), decimal(&header["timestamp"]), "in seconds");
    for height in [&block["number"], &receipt["block_number"], &logs["logs"][0]["block_number"]] {
        assert_eq!(height, anvil.head(), "the chain's own height");
    }
    assert_eq!([&receipt["success"], &logs["logs"][0]["args"]["value"]], [&json!(true), &json!("5")]);
    (block.clone(), receipt["fee"].as_str().unwrap().to_owned())
}

#[test]
fn on_base_a_fee_includes_l1s_and_a_deposit_pays_none() {
    let anvil = Arc::new(Anvil::with_chain_id(8453));
    let fee = |receipt| {
        let milliseconds = "0x1a2b3c4d5e8";
        read_transfer(&anvil, json!({"timestampMs": milliseconds}), receipt, json!({"blockTimestampMs": milliseconds}))
            .1
    };
    // `blobGasUsed` is the data footprint there, and has no price.
    let plain = json!({
        "gasUsed": "0x3e8", "effectiveGasPrice": "0x7", "l1Fee": "0x14", "l1GasUsed": "0x640", "l1GasPrice": "0x3",
        "blobGasUsed": "0x9c40", "blobGasPrice": null,
    });
    assert_eq!(fee(plain), "7020");
    let deposit =
        json!({"type": "0x7e", "effectiveGasPrice": "0x0", "depositNonce": "0x9", "depositReceiptVersion": "0x1"});
    assert_eq!(fee(deposit), "0");
}

#[test]
fn on_robinhood_chain_every_transaction_type_is_read_and_l1s_gas_is_counted_once() {
    let anvil = Arc::new(Anvil::with_chain_id(4663));
    for kind in ["0x64", "0x65", "0x66", "0x68", "0x69", "0x6a"] {
        let receipt = json!({
            "type": kind, "gasUsed": "0x3e8", "effectiveGasPrice": "0x7", "gasUsedForL1": "0x64",
            "l1BlockNumber": format!("{L1_HEIGHT:#x}"),
        });
        let (block, fee) = read_transfer(&anvil, robinhood_block(), receipt, json!({"blockTimestamp": "0x0"}));
        assert_eq!(fee, "7000");
        assert_eq!(block["gas_limit"], 1_u64 << 50);
    }
}

#[test]
fn on_robinhood_chain_code_sees_the_l1_height_and_arbsys_gives_the_l2_one() {
    let anvil = Arc::new(Anvil::with_chain_id(4663));
    let heights = anvil.deploy("WalletHeights", &[]);
    anvil.set_code(ARB_SYS, "0xfe");
    let node = with_fields(&anvil, robinhood_block(), json!({}), json!({}));
    let report = report("evm.identity", &heights, node.url());
    let data = &finding(&report, "evm.multiplier")["data"];
    assert_eq!([&data["total_supply"], &data["multiplier"]], [&L1_HEIGHT.to_string(), &anvil.head().to_string()]);
}

#[test]
fn what_reaches_another_precompile_or_stylus_code_is_not_checked() {
    let anvil = Anvil::with_chain_id(4663);
    for (ledger, code) in [(ARB_GAS_INFO, "0xfe"), ("0x5555555555555555555555555555555555555555", "0xeff000001b")] {
        let coin = anvil.deploy("WalletOutsourced", &[ledger]);
        mint(&anvil, &coin, ALICE, "5");
        anvil.set_code(ledger, code);
        let report = report("evm.powers", &coin, anvil.url());
        assert_eq!(report["status"], "partial");
        assert_holds(&report["findings"], "native code");
        for check in POWER_CHECKS.into_iter().filter(|check| !check.ends_with("upgrade")) {
            assert!(!outcomes(&report, check).contains(&"not_found"), "{check}: {report:#}");
        }
    }
}
