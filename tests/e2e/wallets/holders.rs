//! `evm.holders`.

use alloy::primitives::{Address, B256, keccak256};
use inquest_tests::{Anvil, Proxy, checksummed, finding, findings, step_output};
use serde_json::json;

use super::{ALICE, BOB, CAROL, NO_DECIMALS, columns, mint, outcomes, report, ten_block_node, token};
use crate::fixtures::assert_holds;

const DEAD: &str = "0x000000000000000000000000000000000000dEaD";

/// Where Uniswap V2 on Ethereum puts the token's pair with WETH.
fn v2_pair(token: &str) -> String {
    let address = |text: &str| text.parse::<Address>().unwrap();
    let mut tokens = [address(token), address("0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2")];
    tokens.sort();
    let code_hash: B256 = "0x96e8ac4277198ff8b6f785478aa9a39f403cb768dd02cbee326c3e7da348845f".parse().unwrap();
    address("0x5C69bEe701ef814a2B6a3EDD4B1652CB9cc5aA6f").create2(keccak256(tokens.concat()), code_hash).to_string()
}

#[test]
fn pools_and_burnt_tokens_are_listed_apart_and_not_counted() {
    let anvil = Anvil::start();
    let coin = anvil.deploy("WalletProxy", &[&token(&anvil, "", "", 0)]);
    let (pair, other_pool) = (v2_pair(&coin), anvil.deploy("WalletPool", &[&coin]));
    let unrelated_pool = anvil.deploy("WalletPool", &[ALICE]);
    for (holder, amount) in [
        (&*pair, "700"),
        (DEAD, "100"),
        (&coin, "90"),
        (&other_pool, "35"),
        (ALICE, "40"),
        (&unrelated_pool, "30"),
        (BOB, "5"),
    ] {
        mint(&anvil, &coin, holder, amount);
    }
    anvil.send(&coin, "pretend(address,address,uint256)", &[BOB, CAROL, "900"]);
    let node = Proxy::start(anvil.url());

    let report = report("evm.holders", &coin, node.url());
    let found = finding(&report, "evm.holders");
    let fields = ["address", "kind", "share_bps"];
    assert_eq!(
        columns(&found["data"]["apart"], &fields),
        json!([
            [pair, "pool", 7000],
            [DEAD, "burn", 1000],
            [checksummed(&coin), "token", 900],
            [checksummed(&other_pool), "claimed_pool", 350],
        ])
    );
    assert_eq!(
        columns(&found["data"]["holders"], &fields),
        json!([[ALICE, "wallet", 400], [checksummed(&unrelated_pool), "contract", 300], [BOB, "wallet", 50]])
    );
    assert_eq!(found["title"], "The largest holder has 4% of the supply, and the top 3 found have 7.5%");
    assert_eq!([&found["severity"], &report["status"]], ["info", "complete"]);
    assert_eq!(found["data"]["known_bps"], 10_000);
    assert_eq!(node.calls_of("eth_getLogs").len(), 1);
    assert!(report["usage"]["rounds"].as_u64().unwrap() <= 6, "{}", report["usage"]);
}

#[test]
fn whatever_nobody_can_send_on_is_burnt() {
    let anvil = Anvil::start();
    let coin = token(&anvil, "Coin", "COIN", 0);
    for (holder, amount) in [
        ("0xdead000000000000000042069420694206942069", "60"),
        ("0x0000000000000000000000000000000000000001", "30"),
        (ALICE, "10"),
    ] {
        mint(&anvil, &coin, holder, amount);
    }
    let report = report("evm.holders", &coin, anvil.url());
    let data = &finding(&report, "evm.holders")["data"];
    assert_eq!([&data["burnt_bps"], &data["largest_bps"]], [9000, 1000]);
}

#[test]
fn an_eip7702_holder_is_a_wallet_whatever_its_delegate_claims() {
    let anvil = Anvil::start();
    let coin = token(&anvil, "Coin", "COIN", 0);
    mint(&anvil, &coin, ALICE, "10");
    anvil.rpc("anvil_setStorageAt", json!([ALICE, "0x1", coin.parse::<Address>().unwrap().into_word()]));
    anvil.set_code(ALICE, &anvil.deploy("WalletPool", &[&coin]).replace("0x", "0xef0100"));
    let report = report("evm.holders", &coin, anvil.url());
    let holders = &finding(&report, "evm.holders")["data"]["holders"];
    assert_eq!(columns(holders, &["address", "kind", "share_bps"]), json!([[ALICE, "wallet", 10_000]]));
}

#[test]
fn a_holder_beyond_the_logs_is_unknown_and_never_low_concentration() {
    let anvil = Anvil::start();
    let coin = token(&anvil, "Raw", "RAW", NO_DECIMALS);
    mint(&anvil, &coin, ALICE, "990");
    anvil.mine(40);
    mint(&anvil, &coin, BOB, "10");

    let whole = report("evm.holders", &coin, anvil.url());
    assert_eq!(finding(&whole, "evm.holders")["severity"], "high");
    assert_holds(&finding(&whole, "evm.holders")["details"], &format!("99% with {ALICE}, a wallet: 990 base units"));

    let node = ten_block_node(anvil.url());
    let recent = report("evm.holders", &coin, node.url());
    let found = finding(&recent, "evm.holders");
    assert_eq!(found["title"], "The holders of 99% of the supply are unknown; the largest one found has 1%");
    assert_eq!([&found["data"]["from_block"], &found["data"]["to_block"]], [anvil.head() - 29, anvil.head()]);
    assert_eq!(outcomes(&recent, "evm.holders"), ["found", "not_checked"]);
}

#[test]
fn a_supply_that_the_balances_do_not_match_is_never_clean() {
    let anvil = Anvil::start();
    let coin = token(&anvil, "Coin", "COIN", 0);
    mint(&anvil, &coin, ALICE, "10");
    let with_supply = |supply: u8| {
        anvil.rpc("anvil_setStorageAt", json!([coin, "0x2", B256::with_last_byte(supply)]));
        anvil.mine(1);
        report("evm.holders", &coin, anvil.url())
    };
    assert_eq!(outcomes(&with_supply(250), "evm.holders"), ["found", "not_checked"]);
    assert_holds(&finding(&with_supply(5), "evm.holders")["title"], "more than the supply");
}

#[test]
fn a_stock_tokens_holders_show_both_amounts() {
    let anvil = Anvil::start();
    let stock = anvil.deploy("WalletStock", &[]);
    mint(&anvil, &stock, ALICE, "3000000000000000000");
    let report = report("evm.holders", &stock, anvil.url());
    let found = finding(&report, "evm.holders");
    let amounts = columns(&found["data"]["holders"], &["balance", "balance_multiplied"]);
    assert_eq!(amounts, json!([["3000000000000000000", "12000000000000000000"]]));
    assert_holds(&found["details"], "12 (raw: 3)");
}

#[test]
fn what_is_no_fungible_token_has_no_holders() {
    let anvil = Anvil::start();
    let nft = anvil.deploy("WalletNft", &[]);
    anvil.send(&nft, "mint(address)", &[ALICE]);
    for subject in [&nft, &anvil.deploy("WalletPool", &[ALICE]), ALICE] {
        let report = report("evm.holders", subject, anvil.url());
        assert!(findings(&report, "evm.holders").is_empty(), "{report:#}");
        assert_eq!(step_output(&report, "it")["is_fungible"], false);
    }
}
