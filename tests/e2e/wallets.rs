//! Wallets, holders and names, and what Base and Robinhood Chain do differently.

pub(crate) mod approvals;
mod b20;
mod chains;
mod holders;
mod holdings;
mod identity;
mod names;

use inquest_tests::{Agent, Anvil, Inquest, Proxy, decimal, findings};
use serde_json::{Value, json};

const OWNER: &str = Anvil::SENDER;
const ALICE: &str = "0x1111111111111111111111111111111111111111";
const BOB: &str = "0x2222222222222222222222222222222222222222";
const CAROL: &str = "0x3333333333333333333333333333333333333333";
const USDC: &str = "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48";
/// For [`token`]: it has no `decimals()`.
const NO_DECIMALS: u8 = 255;

/// The report of one tool, once `verify` has reached it again.
#[track_caller]
fn report(tool: &str, subject: &str, rpc: &str) -> Value {
    let inquest = Inquest::new();
    let agent = Agent::new()
        .step("it", tool, json!({"address": Agent::SUBJECT}))
        .set(&format!("permissions/tools/{tool}@1/max_calls"), 8000)
        .set("permissions/networks", ["local", "sepolia", "base", "robinhood"]);
    let report = agent.run(&inquest, subject, &["--rpc", rpc, "--json"]).exits(0).json();
    assert_eq!(report["refusals"], json!([]));
    inquest.assert_replays(&report);
    report
}

fn token(anvil: &Anvil, name: &str, symbol: &str, decimals: u8) -> String {
    let bytes = |text| format!("0x{}", hex::encode(text));
    anvil.deploy("WalletToken", &[&bytes(name), &bytes(symbol), &decimals.to_string()])
}

/// Puts a token with these decimals at an address of the catalogue.
fn token_at(anvil: &Anvil, address: &str, decimals: u8) {
    let code = anvil.rpc("eth_getCode", json!([token(anvil, "", "", decimals), "latest"]));
    anvil.set_code(address, code.as_str().unwrap());
}

fn mint(anvil: &Anvil, token: &str, to: &str, amount: &str) {
    anvil.send(token, "mint(address,uint256)", &[to, amount]);
}

/// A node that gives the logs of at most ten blocks at a time, in Alchemy's words.
fn ten_block_node(node: &str) -> Proxy {
    Proxy::with_answers(node, |call| {
        let block = |key| decimal(&call["params"][0][key]).parse::<u64>().unwrap();
        let message = "Under the Free tier plan, you can make eth_getLogs requests with up to a 10 block range.";
        (call["method"] == "eth_getLogs" && block("toBlock") - block("fromBlock") >= 10)
            .then(|| json!({"error": {"code": -32600, "message": message}}))
    })
}

fn outcomes<'r>(report: &'r Value, check: &str) -> Vec<&'r str> {
    findings(report, check).iter().map(|finding| finding["outcome"].as_str().unwrap()).collect()
}

/// These fields of each record in a list.
fn columns(list: &Value, fields: &[&str]) -> Value {
    let row = |record: &Value| fields.iter().map(|field| record[field].clone()).collect::<Value>();
    list.as_array().unwrap().iter().map(row).collect()
}
