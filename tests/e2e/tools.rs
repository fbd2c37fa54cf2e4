//! The tools for accounts, code, storage, blocks and receipts, judged by the node's own answers.

use alloy::primitives::U256;
use inquest_tests::{
    Agent, Anvil, Inquest, calldata, checksummed, contract, decimal, finding, findings, step, step_output,
};
use serde_json::{Value, json};

use crate::fixtures::{STRANGER, assert_holds};

#[test]
fn an_account_is_a_wallet_a_delegated_wallet_or_a_contract() {
    let anvil = Anvil::start();
    let token = anvil.deploy("Bytes32Token", &[]);
    anvil.set_balance(STRANGER, 1_500_000_000_000_000_001);
    let report = |address| Inquest::new().json(&["report", address, "--rpc", anvil.url()]);
    let kind_and_balance =
        |report: &Value| ["kind", "balance"].map(|key| finding(report, "evm.account")["data"][key].clone());

    assert_eq!(kind_and_balance(&report(&token)), ["contract", "0"]);
    let wallet = report(STRANGER);
    assert_eq!(kind_and_balance(&wallet), ["eoa", "1500000000000000001"]);
    assert_holds(&finding(&wallet, "evm.account")["title"], "1.500000000000000001 ETH");
    assert!(findings(&wallet, "evm.token").is_empty(), "a check that does not apply is left out");

    anvil.set_code(STRANGER, &token.replace("0x", "0xef0100"));
    let delegated = report(STRANGER);
    assert_eq!(kind_and_balance(&delegated), ["delegated", "1500000000000000001"]);
    assert_eq!(finding(&delegated, "evm.account")["data"]["delegate"], checksummed(&token));
    assert!(findings(&delegated, "evm.token").is_empty(), "a wallet is no token, whatever code it borrows");
}

#[test]
fn an_address_to_which_nobody_holds_a_key_is_no_wallet() {
    let anvil = Anvil::start();
    for address in [
        "0x0000000000000000000000000000000000000000",
        "0x0000000000000000000000000000000000000001",
        "0x0000000000000000000000000000000000000100",
        "0x000000000000000000000000000000000000dead",
        "0xdead000000000000000042069420694206942069",
        "0xffffffffffffffffffffffffffffffffffffffff",
    ] {
        anvil.set_balance(address, 7);
        let report = Inquest::new().json(&["report", address, "--rpc", anvil.url()]);
        let account = finding(&report, "evm.account");
        assert_eq!([&account["data"]["is_wallet"], &account["data"]["is_contract"]], [false, false], "{address}");
        assert_holds(&account["title"], "nobody holds a key");
        assert_eq!(report["status"], "complete", "{report:#}");
        assert!(findings(&report, "evm.approvals").is_empty(), "{address}");
    }
}

#[test]
fn code_and_storage_are_what_the_node_holds() {
    let anvil = Anvil::start();
    let signpost = anvil.deploy("Signpost", &[STRANGER, "north"]);
    let (far_slot, word) = (format!("{:#x}", U256::MAX), format!("0x{}", "ab".repeat(32)));
    anvil.rpc("anvil_setStorageAt", json!([signpost, far_slot, word]));
    anvil.mine(1);
    let report = Agent::new()
        .slots(3)
        .step("far", "evm.storage", json!({"address": Agent::SUBJECT, "slot": far_slot}))
        .step("code", "evm.code", json!({"address": Agent::SUBJECT}))
        .report(&signpost, anvil.url());

    for slot in 0..3 {
        let stored = anvil.rpc("eth_getStorageAt", json!([signpost, format!("{slot:#x}"), "latest"]));
        assert_eq!(step_output(&report, &format!("slot_{slot}"))["value"], stored);
    }
    assert_eq!(step_output(&report, "slot_0")["address"], checksummed(STRANGER));
    assert_eq!(step_output(&report, "far")["value"], word);
    let code = step_output(&report, "code");
    assert_eq!(code["hash"], anvil.rpc("eth_getProof", json!([signpost, [], "latest"]))["codeHash"]);
    assert_eq!(code["size"], contract("Signpost").runtime.len() / 2 - 1);
}

#[test]
fn a_block_is_the_pinned_one_or_an_older_one() {
    let anvil = Anvil::start();
    anvil.deploy("Types", &[]);
    anvil.mine(3);
    let report = Agent::new()
        .step("pinned", "evm.block", json!({}))
        .step("older", "evm.block", json!({"number": 1}))
        .step("future", "evm.block", json!({"number": 5}))
        .report(STRANGER, anvil.url());
    for (id, tag) in [("pinned", "latest"), ("older", "0x1")] {
        let (ours, nodes) = (step_output(&report, id), anvil.rpc("eth_getBlockByNumber", json!([tag, false])));
        assert_eq!([&ours["hash"], &ours["transactions"]], [&nodes["hash"], &nodes["transactions"]]);
        assert_eq!(ours["timestamp"].to_string(), decimal(&nodes["timestamp"]));
        assert_eq!(ours["base_fee"], decimal(&nodes["baseFeePerGas"]));
    }
    assert_holds(&step(&report, "future")["error"], "later than the run's block");
}

#[test]
fn a_receipt_tells_success_from_failure_and_from_no_receipt() {
    let anvil = Anvil::start();
    let signpost = anvil.deploy("Signpost", &[STRANGER, "north"]);
    let balance = || decimal(&anvil.rpc("eth_getBalance", json!([Anvil::SENDER, "latest"]))).parse::<u128>().unwrap();
    let before = balance();
    let mined = anvil.send(&signpost, "point(address,uint256)", &[STRANGER, "1"]);
    let paid = before - balance();
    let reverted = anvil.transact(json!({"to": signpost, "data": calldata("absent()", &[]), "gas": "0x20000"}));
    let report = Agent::new()
        .step("mined", "evm.receipt", json!({"hash": mined["transactionHash"]}))
        .step("reverted", "evm.receipt", json!({"hash": reverted["transactionHash"]}))
        .step("unknown", "evm.receipt", json!({"hash": format!("0x{}", "ab".repeat(32))}))
        .report(&signpost, anvil.url());

    let receipt = step_output(&report, "mined");
    assert_eq!([&receipt["success"], &step_output(&report, "reverted")["success"]], [true, false]);
    assert_eq!([&receipt["from"], &receipt["to"]], [Anvil::SENDER, &checksummed(&signpost)]);
    assert_eq!(receipt["gas_used"].to_string(), decimal(&mined["gasUsed"]));
    assert_eq!(receipt["fee"], paid.to_string());
    assert_eq!(receipt["logs"][0]["topics"], mined["logs"][0]["topics"]);
    assert_eq!(finding(&report, "evm.receipt")["outcome"], "not_checked");
    assert_holds(&step(&report, "unknown")["error"], "no receipt");
}
