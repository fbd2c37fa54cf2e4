//! Tokens that keep their buyers in, and those that only slow them down.

use alloy::primitives::U256;
use inquest_tests::findings;
use serde_json::{Value, json};

use super::{
    no_verdict,
    swaps::{Buyer, WETH, number, spent},
    venue::{Venue, ZERO},
    verdict,
};
use crate::fixtures::assert_holds;

fn ruled_on_v2(venue: &Venue, rule: &str, number: &str) -> Value {
    let token = venue.token("TradeRuled", &[rule, number]);
    venue.list_on_v2(&token);
    venue.report(&token)
}

#[track_caller]
fn assert_honeypot(report: &Value) -> &Value {
    let trade = verdict(report, false);
    assert_eq!(trade["severity"], "critical");
    assert_holds(&trade["title"], "is a honeypot");
    trade
}

#[test]
fn a_token_that_a_real_buyer_cannot_sell_is_a_honeypot() {
    let venue = Venue::start();
    let rules = [
        "sales revert",
        "buyers are blocked",
        "first block only",
        "sales must be free",
        "only contracts sell",
        "approvals do nothing",
        "buys deliver nothing",
        "largest sale",
    ];
    let ruled = rules.map(|rule| ("TradeRuled", vec![rule, "1 ether"]));
    let others = [("TradeTaxed", vec!["0", "10000", "0"]), ("TradeImpostor", Vec::new())];
    for (name, arguments) in ruled.into_iter().chain(others) {
        let token = venue.token(name, &arguments);
        let pair = venue.list_on_v2(&token);
        let report = venue.report(&token);
        let data = &assert_honeypot(&report)["data"];
        let [buy, sale] = Buyer::new(&venue.anvil).taxes_on_v2(&token, &pair, spent(data));
        assert_eq!((buy, sale), (data["buy_tax_bps"].as_u64(), None), "{name} {arguments:?}");
        assert_eq!(data["sell_tax_bps"], json!((name == "TradeTaxed").then_some(10_000)), "{name} {arguments:?}");
    }
}

#[test]
fn a_sale_that_returns_next_to_nothing_is_no_sale() {
    let venue = Venue::start();
    let token = venue.token("TradeTaxed", &["0", "9900", "0"]);
    venue.list_on_v2(&token);
    assert_eq!(assert_honeypot(&venue.report(&token))["data"]["sell_tax_bps"], 9900);
}

#[test]
fn the_tokens_own_words_are_given_in_spite_of_the_routers() {
    let report = ruled_on_v2(&Venue::start(), "buyers are blocked", "0");
    assert_holds(&assert_honeypot(&report)["details"][0], "the token's part reverted with \"blocked\"");
}

#[test]
fn honeypots_are_found_on_v3_and_v4() {
    let venue = Venue::start();
    let [on_v3, on_v4] = [(); 2].map(|()| venue.token("TradeRuled", &["first block only", "0"]));
    let hooked = venue.plain_token();
    venue.list_on_v3(&on_v3, WETH);
    venue.list_on_v4(&on_v4, ZERO);
    venue.list_on_v4(&hooked, &venue.hook(0, 10_000));
    for token in [on_v3, on_v4, hooked] {
        assert_honeypot(&venue.report(&token));
    }
}

#[test]
fn a_decoy_pool_neither_makes_a_honeypot_nor_hides_one() {
    let venue = Venue::start();
    let honest = venue.plain_token();
    venue.list_on_v2(&honest);
    venue.list_on_v4(&honest, &venue.hook(0, 10_000));
    assert_holds(&verdict(&venue.report(&honest), true)["title"], "one Uniswap V4 pool takes buys and no sales");

    // Its rule spares the V3 pool, which pays a hundredth of the pair's price.
    let token = venue.token("TradeRuled", &["no sales on V2", "0"]);
    venue.list_on_v3(&token, WETH);
    let pair = venue.list_on_v2_with(&token, "1 ether");
    assert_eq!(assert_honeypot(&venue.report(&token))["data"]["pool"], pair);
}

#[test]
fn sales_that_stop_after_a_while_are_reported() {
    let report = ruled_on_v2(&Venue::start(), "sales stop", "3600");
    let trade = verdict(&report, true);
    assert_eq!(trade["severity"], "high");
    assert_holds(&trade["title"], "a sale no longer works a day later");
}

#[test]
fn limits_are_measured_to_a_basis_point() {
    let venue = Venue::start();
    let limit = U256::from(2345 * 10_u128.pow(18));
    for (rule, name) in [("largest sale", "sale"), ("largest transfer", "buy"), ("largest wallet", "wallet")] {
        let report = ruled_on_v2(&venue, rule, "2345 ether");
        let found = number(&verdict(&report, true)["data"]["limits"][name]);
        assert!(found <= limit && limit - found <= limit / U256::from(10_000), "{rule}: {found}");
    }
}

#[test]
fn a_cooldown_is_no_honeypot() {
    let venue = Venue::start();
    for (rule, number, name, wait) in [
        ("wait blocks", "1", "sale", json!({"blocks": 1, "seconds": 12})),
        ("wait blocks", "30", "sale", json!({"blocks": 50, "seconds": 600})),
        ("wait seconds", "45", "sale", json!({"blocks": 5, "seconds": 60})),
        ("wait seconds", "86400", "sale", json!({"blocks": 200, "seconds": 86_400})),
        ("one buy a block", "0", "buy", json!({"blocks": 1, "seconds": 12})),
    ] {
        let report = ruled_on_v2(&venue, rule, number);
        assert_eq!(verdict(&report, true)["data"]["cooldown"][name], wait, "{rule} {number}");
    }
}

#[test]
fn a_token_that_only_trades_is_no_honeypot() {
    let report = ruled_on_v2(&Venue::start(), "no transfers", "0");
    assert_holds(&verdict(&report, true)["title"], "it cannot be sent to another wallet");
}

#[test]
fn with_no_pool_or_no_buy_nothing_is_concluded() {
    let venue = Venue::start();
    assert_holds(no_verdict(&ruled_on_v2(&venue, "not open", "0")), "trading is not open");
    let report = venue.report(&venue.plain_token());
    assert_holds(no_verdict(&report), "no pool was found");
    assert_eq!(
        no_verdict(&report)["data"]["searched"],
        json!(["Uniswap V2", "Uniswap V3", "Uniswap V4 without hooks"])
    );
    for other in [&venue.token("TradeCollectible", &[]), crate::fixtures::STRANGER] {
        assert!(findings(&venue.report(other), "evm.trade").is_empty());
    }
}
