//! `evm.approvals`, with the makers' own Permit2.

use std::fs;

use alloy::primitives::{U160, U256};
use inquest_tests::{Anvil, Proxy, checksummed, contract, decimal, finding, findings, workspace};
use serde_json::{Value, json};

use super::{ALICE, BOB, CAROL, OWNER, USDC, mint, outcomes, report, ten_block_node, token, token_at};
use crate::fixtures::{assert_holds, node_without};

pub(crate) const PERMIT2: &str = "0x000000000022D473030F116dDEE9F6B43aC78BA3";
const V2_ROUTER: &str = "0x7a250d5630B4cF539739dF2C5dAcb4c659F2488D";

pub(crate) fn chain_with_permit2() -> Anvil {
    let path = "tests/tools/node_modules/@uniswap/v4-periphery/lib/permit2/test/utils/DeployPermit2.sol";
    let source = fs::read_to_string(workspace().join(path)).unwrap();
    let code = source.split("hex\"").nth(1).unwrap().split('"').next().unwrap();
    let anvil = Anvil::start();
    anvil.set_code(PERMIT2, &format!("0x{code}"));
    anvil
}

fn approve(anvil: &Anvil, token: &str, spender: &str, amount: impl ToString) {
    anvil.send(token, "approve(address,uint256)", &[spender, &amount.to_string()]);
}

fn permit(anvil: &Anvil, token: &str, spender: &str, amount: impl ToString, expiration: u64) {
    let arguments = [token, spender, &amount.to_string(), &expiration.to_string()];
    anvil.send(PERMIT2, "approve(address,address,uint160,uint48)", &arguments);
}

/// Each approval's severity, followed by these fields.
fn listed(report: &Value, fields: &[&str]) -> Value {
    let row = |finding: &Value| {
        [&finding["severity"]]
            .into_iter()
            .chain(fields.iter().map(|field| &finding["data"][field]))
            .cloned()
            .collect::<Value>()
    };
    findings(report, "evm.approval").into_iter().map(row).collect()
}

#[test]
fn each_live_allowance_is_listed_with_what_its_spender_is() {
    let anvil = Anvil::start();
    let coin = token(&anvil, "Coin", "COIN", 18);
    mint(&anvil, &coin, OWNER, "1000");
    let (plain, proxy) = (anvil.deploy("WalletPool", &[ALICE]), anvil.deploy("WalletProxy", &[&coin]));
    anvil.set_code(V2_ROUTER, &contract("WalletPool").runtime);
    anvil.rpc("anvil_setNonce", json!([ALICE, "0x1"]));
    let delegated = "0x4444444444444444444444444444444444444444";
    anvil.set_code(delegated, &plain.replace("0x", "0xef0100"));
    for (spender, amount) in
        [(V2_ROUTER, 5), (&plain, 4), (&proxy, 3), (delegated, 6), (BOB, 2), (ALICE, 1), (CAROL, 9)]
    {
        approve(&anvil, &coin, spender, amount);
    }
    approve(&anvil, &coin, CAROL, 0);
    anvil.send(&coin, "pretend(address,address,uint256)", &[OWNER, USDC, "7"]);

    let found = report("evm.approvals", OWNER, anvil.url());
    assert_eq!(
        listed(&found, &["spender", "spender_kind", "amount", "unlimited"]),
        json!([
            ["high", ALICE, "key", "1", false],
            ["high", BOB, "no_code", "2", false],
            ["high", delegated, "key", "6", false],
            ["medium", checksummed(&proxy), "proxy", "3", false],
            ["low", checksummed(&plain), "contract", "4", false],
            ["info", V2_ROUTER, "known", "5", false],
        ])
    );
    assert_holds(&finding(&found, "evm.approval")["title"], "can take 0.000000000000000001 of \"COIN\"");
    assert_eq!(found["status"], "complete");
    assert_eq!(outcomes(&report("evm.approvals", BOB, anvil.url()), "evm.approvals"), ["not_found"]);
}

#[test]
fn a_diamond_is_a_proxy_though_it_refuses_unknown_functions() {
    let anvil = Anvil::start();
    approve(&anvil, &token(&anvil, "Coin", "COIN", 18), &anvil.deploy("OddDiamond", &[]), 1);
    assert_eq!(listed(&report("evm.approvals", OWNER, anvil.url()), &["spender_kind"]), json!([["medium", "proxy"]]));
}

#[test]
fn an_nft_approval_lives_until_it_is_revoked_or_the_nft_is_gone() {
    let anvil = Anvil::start();
    let nft = anvil.deploy("WalletNft", &[]);
    for id in 1..=2 {
        anvil.send(&nft, "mint(address)", &[OWNER]);
        approve(&anvil, &nft, ALICE, id);
    }
    for (operator, is_approved) in [(BOB, "true"), (CAROL, "true"), (CAROL, "false")] {
        anvil.send(&nft, "setApprovalForAll(address,bool)", &[operator, is_approved]);
    }
    anvil.send(&nft, "transferFrom(address,address,uint256)", &[OWNER, CAROL, "2"]);
    assert_eq!(
        listed(&report("evm.approvals", OWNER, anvil.url()), &["kind", "spender", "token_id", "unlimited"]),
        json!([["high", "nft_for_all", BOB, null, true], ["high", "nft", ALICE, "1", false]])
    );
}

#[test]
fn a_permit2_allowance_lives_until_it_expires() {
    let anvil = chain_with_permit2();
    let (coin, unlinked) = (token(&anvil, "Coin", "COIN", 18), token(&anvil, "Other", "OTHER", 18));
    let block = anvil.rpc("eth_getBlockByNumber", json!(["latest", false]));
    let now: u64 = decimal(&block["timestamp"]).parse().unwrap();
    approve(&anvil, &coin, PERMIT2, U256::MAX);
    permit(&anvil, &coin, ALICE, U160::MAX, now + 90_000);
    permit(&anvil, &coin, BOB, 5, now + 1000);
    permit(&anvil, &unlinked, CAROL, 1, now + 90_000);
    anvil.rpc("evm_mine", json!([now + 2000]));
    assert_eq!(
        listed(
            &report("evm.approvals", OWNER, anvil.url()),
            &["kind", "spender", "unlimited", "expiration", "dormant"]
        ),
        json!([
            ["high", "permit2", ALICE, true, now + 90_000, false],
            ["low", "permit2", CAROL, false, now + 90_000, true],
            ["info", "erc20", PERMIT2, true, null, false],
        ])
    );
}

#[test]
fn approvals_older_than_the_logs_are_found_for_known_tokens_and_spenders() {
    let anvil = chain_with_permit2();
    token_at(&anvil, USDC, 6);
    anvil.set_code(V2_ROUTER, &contract("WalletPool").runtime);
    approve(&anvil, USDC, PERMIT2, 1);
    permit(&anvil, USDC, V2_ROUTER, 2, (1 << 48) - 1);
    approve(&anvil, USDC, ALICE, 3);
    anvil.mine(120);
    let node = ten_block_node(anvil.url());

    let found = report("evm.approvals", OWNER, node.url());
    assert_eq!(listed(&found, &["spender", "amount"]), json!([["info", PERMIT2, "1"], ["info", V2_ROUTER, "2"]]));
    assert_eq!(outcomes(&found, "evm.approvals"), ["found", "not_checked"]);
    assert_eq!(finding(&found, "evm.approvals")["data"]["from_block"], anvil.head() - 99);
    assert_eq!(outcomes(&report("evm.approvals", BOB, node.url()), "evm.approvals"), ["not_checked"]);
}

#[test]
fn a_node_that_wants_an_address_gives_the_approvals_of_known_tokens() {
    let anvil = Anvil::start();
    token_at(&anvil, USDC, 6);
    approve(&anvil, USDC, ALICE, 3);
    approve(&anvil, &token(&anvil, "Coin", "COIN", 18), BOB, 4);
    let node = Proxy::with_answers(anvil.url(), |call| {
        let names_none = call["params"][0]["address"].as_array().is_none_or(Vec::is_empty);
        (call["method"] == "eth_getLogs" && names_none)
            .then(|| json!({"error": {"code": -32701, "message": "Please specify an address in your request"}}))
    });
    let found = report("evm.approvals", OWNER, node.url());
    assert_eq!(listed(&found, &["spender", "amount"]), json!([["high", ALICE, "3"]]));
    assert_eq!(outcomes(&found, "evm.approvals"), ["found", "not_checked"]);
    assert_eq!(outcomes(&report("evm.approvals", BOB, node.url()), "evm.approvals"), ["not_checked"]);
}

#[test]
fn a_spender_that_cannot_be_read_leaves_the_list_partial() {
    let anvil = Anvil::start();
    approve(&anvil, &token(&anvil, "Coin", "COIN", 18), BOB, 1);
    let report = report("evm.approvals", OWNER, node_without(anvil.url(), BOB).url());
    assert_eq!(listed(&report, &["spender_kind"]), json!([["medium", "unknown"]]));
    assert_eq!(outcomes(&report, "evm.approvals"), ["found", "not_checked"]);
}
