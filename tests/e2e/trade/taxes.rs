//! Reported taxes against those of swaps that are really sent.

use alloy::primitives::U256;
use inquest_tests::Anvil;
use serde_json::{Value, json};

use super::{
    swaps::{BUYER, Buyer, NEVER, WETH, balance, has_taxes, number, spent, tax},
    venue::{KEY, V3_FACTORY, V4Pool, Venue, ZERO, uniswap, v4},
    verdict,
};
use crate::fixtures::assert_holds;

const RATES: [[&str; 3]; 3] = [["0", "0", "0"], ["137", "0", "0"], ["300", "1234", "50"]];

/// The taxes of a buy and of a sale of all that it gave, by the balances of the buyer and the pool.
fn taxes_by_balances(anvil: &Anvil, token: &str, pool: &str, buy: impl Fn(), sell: impl Fn(&str)) -> [Option<u64>; 2] {
    let before = balance(anvil, token, pool);
    buy();
    let (between, received) = (balance(anvil, token, pool), balance(anvil, token, BUYER));
    sell(&received.to_string());
    [tax(before - between, received), tax(received, balance(anvil, token, pool) - between)].map(Some)
}

/// Buys through Uniswap's own test router.
fn buy_on_v4(venue: &Venue, pool: &V4Pool, wei: U256) {
    let router = venue.deploy(&v4("PoolSwapTest"), &[venue.manager]);
    let swap = format!("swap({KEY},(bool,int256,uint160),(bool,bool),bytes)");
    let order = format!("(true,-{wei},4295128740)");
    Buyer::new(&venue.anvil).send(&router, &swap, &[&pool.key, &order, "(false,false)", "0x"], wei).unwrap();
}

#[track_caller]
fn assert_demonstrated(anvil: &Anvil, data: &Value) {
    let blocks = anvil.rpc("eth_simulateV1", data["demonstration"].clone());
    let calls: Vec<_> =
        blocks.as_array().unwrap().iter().flat_map(|block| block["calls"].as_array().unwrap()).collect();
    assert!(calls.len() >= 3 && calls.iter().all(|call| call["status"] == "0x1"), "{calls:?}");
}

#[test]
fn v2_taxes_are_those_of_real_swaps() {
    let venue = Venue::start();
    let taxed = RATES.iter().map(|rates| ("TradeTaxed", &rates[..]));
    for (name, arguments) in taxed.chain([("TradeSwapBack", &["500", "2500"][..]), ("TradeReflection", &["400"])]) {
        let token = venue.token(name, arguments);
        let pair = venue.list_on_v2(&token);
        let report = venue.report(&token);
        let data = &verdict(&report, true)["data"];
        assert_eq!((&data["pool"], &data["pool_fee_bps"]), (&json!(pair), &json!(30)));
        assert_eq!((&report["status"], &data["cooldown"]), (&json!("complete"), &Value::Null));
        assert_eq!(data["limits"], json!({"buy": null, "sale": null, "wallet": null}));
        if let Some(on_transfers) = arguments.get(2) {
            assert_eq!(data["transfer_tax_bps"].to_string(), *on_transfers);
        }
        assert_demonstrated(&venue.anvil, data);
        let real = Buyer::new(&venue.anvil).taxes_on_v2(&token, &pair, spent(data));
        assert!(has_taxes(data, real), "{name} {arguments:?} paid {real:?}, not {data}");
    }
}

#[test]
fn v3_taxes_are_those_of_real_swaps() {
    let venue = Venue::start();
    let buyer = Buyer::new(&venue.anvil);
    let router = uniswap("v3-periphery/artifacts/contracts/SwapRouter.sol/SwapRouter");
    let router = venue.deploy(&router, &[V3_FACTORY, WETH]);
    for rates in RATES {
        let token = venue.token("TradeTaxed", &rates);
        let pool = venue.list_on_v3(&token, WETH);
        let report = venue.report(&token);
        let trade = verdict(&report, true);
        let (data, wei) = (&trade["data"], spent(&trade["data"]));
        assert_eq!((&data["exchange"], &data["pool"]), (&json!("Uniswap V3"), &json!(pool)));
        assert_demonstrated(&venue.anvil, data);
        let swap = |from: &str, to: &str, amount: &str, wei| {
            let signature = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint256,uint160))";
            buyer.send(&router, signature, &[&format!("({from},{to},3000,{BUYER},{NEVER},{amount},0,0)")], wei)
        };
        let buy = || assert!(swap(WETH, &token, &wei.to_string(), wei).is_some());
        let real = taxes_by_balances(&venue.anvil, &token, &pool, buy, |amount| {
            buyer.approve(&token, &router);
            if swap(&token, WETH, amount, U256::ZERO).is_none() {
                assert_holds(&trade["title"], "ordinary routers cannot sell it");
                buyer.approve(&token, &venue.desk);
                let sell = "sellOnV3(address,address,uint256)";
                buyer.send(&venue.desk, sell, &[&pool, &token, amount], U256::ZERO).unwrap();
            }
        });
        assert!(has_taxes(data, real), "{rates:?} paid {real:?}, not {data}");
    }
}

#[test]
fn v4_taxes_are_those_of_real_swaps() {
    let venue = Venue::start();
    let buyer = Buyer::new(&venue.anvil);
    for rates in RATES {
        let token = venue.token("TradeTaxed", &rates);
        let pool = venue.list_on_v4(&token, ZERO);
        let report = venue.report(&token);
        let data = &verdict(&report, true)["data"];
        assert_eq!([&data["pool"], &data["pool_fee_bps"]], [&json!(pool.id), &json!(30)]);
        assert_demonstrated(&venue.anvil, data);
        let buy = || buy_on_v4(&venue, &pool, spent(data));
        let real = taxes_by_balances(&venue.anvil, &token, venue.manager, buy, |amount| {
            buyer.approve(&token, &venue.desk);
            let sell = format!("sellOnV4(address,{KEY},uint256)");
            buyer.send(&venue.desk, &sell, &[venue.manager, &pool.key, amount], U256::ZERO).unwrap();
        });
        assert!(has_taxes(data, real), "{rates:?} paid {real:?}, not {data}");
    }
}

#[test]
fn a_hooks_fee_is_told_apart_from_the_tokens_tax() {
    let venue = Venue::start();
    let (token, hook) = (venue.token("TradeTaxed", &["200", "0", "0"]), venue.hook(750, 0));
    let pool = venue.list_on_v4(&token, &hook);
    let report = venue.report(&token);
    let trade = verdict(&report, true);
    let data = &trade["data"];
    assert_eq!([&data["buy_tax_bps"], &data["sell_tax_bps"], &data["hook_fee_bps"]], [200, 0, 750]);
    assert_holds(&trade["title"], "the pool's hook takes 7.5%");
    buy_on_v4(&venue, &pool, spent(data));
    assert_eq!(balance(&venue.anvil, &token, BUYER), number(&data["trials"][0]["received"]));
    venue.assert_replays(&report);
}
