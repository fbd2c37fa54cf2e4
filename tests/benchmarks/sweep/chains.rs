//! Reports and inspections.

use alloy::primitives::{Address, keccak256};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use inquest_tests::{Anvil, calldata, finding};
use serde_json::{Value, json};

use super::stand::Stand;

const SPREAD: &str = "spread(address[])";
/// More do not fit in a transaction's gas.
const MOST_RECIPIENTS: usize = 500;

pub(super) fn accounts(count: usize) -> Vec<String> {
    (0..count).map(|number| Address::from_word(keccak256(number.to_le_bytes())).to_string()).collect()
}

fn list(accounts: &[String]) -> String {
    format!("[{}]", accounts.join(","))
}

pub(super) fn token(stand: &Stand, holders: usize) {
    let token = stand.anvil.deploy("Spreader", &[]);
    for some in accounts(holders).chunks(MOST_RECIPIENTS) {
        stand.anvil.send(&token, SPREAD, &[&list(some)]);
    }
    stand.run_and_audit("inquest/address", "local", ("address", &token));
    stand.command("report as HTML", &["report", &token, "--network", "local", "--format", "html"]);
}

pub(super) fn wallet(stand: &Stand, tokens: usize) {
    for spender in accounts(tokens) {
        let token = stand.anvil.deploy("Spreader", &[]);
        stand.anvil.send(&token, SPREAD, &[&format!("[{}]", Anvil::SENDER)]);
        stand.anvil.send(&token, "approve(address,uint256)", &[&spender, "1000"]);
    }
    stand.run("inquest/address", "local", ("address", Anvil::SENDER));
}

/// Only the command line takes a state file.
pub(super) fn solana_wallet(stand: &Stand, tokens: usize) {
    let key = |kind: &str, number: usize| keccak256(format!("{kind}{number}")).0;
    let account = |key: [u8; 32], owner: &str, data: &[u8]| {
        let data = [&BASE64_STANDARD.encode(data), "base64"];
        let account =
            json!({"lamports": 10_000_000, "data": data, "owner": owner, "executable": false, "rentEpoch": 0});
        json!({"pubkey": bs58::encode(key).into_string(), "account": account})
    };
    let (wallet, program) = (key("wallet", 0), "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA");
    let mut state = vec![account(wallet, "11111111111111111111111111111111", &[])];
    for number in 0..tokens {
        let (mint, amount) = (key("mint", number), 1000_u64.to_le_bytes());
        state.push(account(mint, program, &[&[0; 36][..], &amount, &[6, 1], &[0; 36]].concat()));
        let held = [&mint[..], &wallet, &amount, &[0; 36], &[1], &[0; 56]].concat();
        state.push(account(key("held", number), program, &held));
    }
    stand.inquest.write("state.json", Value::from(state).to_string());
    stand.command("report", &["report", &bs58::encode(wallet).into_string(), "--snapshot", "state.json"]);
}

pub(super) fn transfers(stand: &Stand, count: usize) {
    let call = spreading(stand, &calldata(SPREAD, &[&list(&accounts(count))]));
    let report = stand.run_and_audit("inquest/transaction", "local", ("transaction", &call));
    assert_eq!(finding(&report, "evm.tx.result")["data"]["success"], true);
}

/// Every word of it looks like an address.
pub(super) fn call_data(stand: &Stand, kilobytes: usize) {
    let words = accounts(kilobytes * 1000 / 32).into_iter().map(|account| account.replace("0x", &"0".repeat(24)));
    let data = calldata(SPREAD, &[&list(&accounts(1))]) + &words.collect::<String>().to_lowercase();
    let report = stand.run_and_audit("inquest/transaction", "local", ("transaction", &spreading(stand, &data)));
    assert_eq!(finding(&report, "evm.tx.result")["data"]["success"], true);
}

fn spreading(stand: &Stand, data: &str) -> String {
    json!({"from": Anvil::SENDER, "to": stand.anvil.deploy("Spreader", &[]), "data": data}).to_string()
}
