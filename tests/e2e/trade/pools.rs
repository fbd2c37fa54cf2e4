//! Finding pools. Aerodrome and the launchpads publish no artifacts, so contracts with their interfaces stand in.

use alloy::{primitives::keccak256, sol_types::SolValue};
use inquest_tests::{Proxy, checksummed, contract, finding, findings};
use serde_json::json;

use super::{
    no_verdict,
    swaps::WETH,
    venue::{BASE, LOCAL, ROBINHOOD, Venue, address},
    verdict,
};
use crate::fixtures::{STRANGER, assert_holds};

const USDC: &str = "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48";

fn without_logs(venue: &Venue) -> Proxy {
    let refusal = json!({"error": {"code": -32601, "message": "the method eth_getLogs does not exist"}});
    Proxy::with_answers(venue.anvil.url(), move |call| (call["method"] == "eth_getLogs").then(|| refusal.clone()))
}

#[test]
fn a_pools_address_leads_to_its_tokens() {
    let venue = Venue::start();
    let token = venue.token("TradeTaxed", &["300", "0", "0"]);
    for (pool, exchange) in [(venue.list_on_v2(&token), "Uniswap V2"), (venue.list_on_v3(&token, WETH), "Uniswap V3")] {
        let report = venue.report(&pool);
        let expected = json!({"exchange": exchange, "token": checksummed(&token), "quote": WETH});
        assert_eq!(finding(&report, "evm.pool")["data"], expected);
        let data = &verdict(&report, true)["data"];
        assert_eq!([&data["pool"], &data["buy_tax_bps"]], [&json!(pool), &json!(300)]);
    }
}

#[test]
fn a_token_whose_only_pool_is_against_a_stablecoin_is_traded_there() {
    let venue = Venue::start();
    venue.place(USDC, &contract("TradeTaxed"), &["0", "0", "0"]);
    let token = venue.token("TradeTaxed", &["250", "0", "0"]);
    let pool = venue.list_on_v3(&token, USDC);
    let report = venue.report(&token);
    let data = &verdict(&report, true)["data"];
    assert_eq!([&data["pool"], &data["buy_tax_bps"]], [&json!(pool), &json!(250)]);
}

#[test]
fn a_pool_against_an_unknown_token_is_traded_only_when_it_is_the_subject() {
    let venue = Venue::start();
    let token = venue.plain_token();
    let pool = venue.list_on_v3(&token, &venue.plain_token());
    no_verdict(&venue.report(&token));
    assert_eq!(verdict(&venue.report(&pool), true)["data"]["pool"], pool);
}

#[test]
fn wrapped_ether_needs_no_pool() {
    assert_holds(&verdict(&Venue::start().report(WETH), true)["title"], "wraps and unwraps one for one");
}

#[test]
fn a_hooked_pool_is_found_in_logs_or_by_its_id() {
    let venue = Venue::start();
    let token = venue.plain_token();
    let pool = venue.list_on_v4(&token, &venue.hook(100, 100));
    let blind = without_logs(&venue);
    let report = venue.report(&token);
    assert_eq!(verdict(&report, true)["data"]["pool"], pool.id);
    assert_holds(&verdict(&report, true)["data"]["searched"], "V4 pools made in blocks 0 to");
    assert_holds(no_verdict(&venue.report_through(blind.url(), &token, None)), "no logs of new V4 pools");

    let by_id = |rpc, id| venue.report_through(rpc, &token, Some(id));
    assert_eq!(verdict(&by_id(venue.anvil.url(), &pool.id), true)["data"]["pool"], pool.id);
    let positions = "0xbd216513d74c8cf14cf4747e6aaa6420ff64ee9e";
    let false_id = keccak256("no pool").to_string();
    for id in [&pool.id, &false_id] {
        venue.teach(positions, "poolKeys(bytes25)", &[&id[..52]], &pool.encoded_key);
    }
    assert_eq!(verdict(&by_id(blind.url(), &pool.id), true)["data"]["pool"], pool.id);
    assert_holds(no_verdict(&by_id(venue.anvil.url(), &false_id)), "is not confirmed");
}

#[test]
fn a_pool_that_could_not_be_found_is_owned_up_to() {
    let venue = Venue::start();
    let token = venue.plain_token();
    venue.list_on_v2_with(&token, "1 ether");
    venue.list_on_v4(&token, &venue.hook(0, 10_000));
    let report = venue.report_through(without_logs(&venue).url(), &token, None);
    let statuses: Vec<_> = findings(&report, "evm.trade").iter().map(|trade| &trade["outcome"]).collect();
    assert_eq!(statuses, ["found", "not_checked"]);
}

#[test]
fn launchpads_name_their_hooked_pools() {
    for (chain, name, at) in [
        (LOCAL, "Doppler", "0xde3599a2ec440b296373a983c85c365da55d9dfa"),
        (BASE, "Clanker", "0xe85a59c628f7d27878aceb4bf3b35733630083a9"),
        (BASE, "Flaunch", "0x23321f11a6d44fd1ab790044fdfde5758c902fdc"),
        (ROBINHOOD, "Pons", "0x7ed598bcef8bd9edd8c97a195c6d13f40801ec7e"),
    ] {
        let venue = Venue::on(chain);
        let token = venue.plain_token();
        let hook = if name == "Pons" { venue.pons_hook() } else { venue.hook(100, 100) };
        let pool = venue.list_on_v4(&token, &hook);
        let teach =
            |at, function: &str, answer: &[u8]| venue.teach(at, &format!("{function}(address)"), &[&token], answer);
        let (named, second) = (address(&token), address(STRANGER));
        let key_among_others = [&(32, named).abi_encode()[..], &pool.encoded_key, &[0; 64]].concat();
        match name {
            "Doppler" => {
                teach(at, "getAssetData", &(0, 0, 0, 0, second, 0).abi_encode());
                teach(STRANGER, "getState", &key_among_others);
            }
            "Clanker" => {
                teach(at, "tokenDeploymentInfo", &(32, named, address(&hook), second, 128, 0).abi_encode());
                teach(STRANGER, "tokenRewards", &key_among_others);
            }
            "Flaunch" => teach(at, "poolKey", &pool.encoded_key),
            _ => teach(at, "getLaunchedToken", &(named, 0, 0, 0, 0, 0, 3000, 60).abi_encode()),
        }
        let report = venue.report_through(without_logs(&venue).url(), &token, None);
        assert_eq!(verdict(&report, true)["data"]["pool"], pool.id, "{name}");
        assert_holds(finding(&report, "evm.liquidity"), &format!("It was found through {name}"));
    }
}

#[test]
fn aerodromes_pools_are_traded() {
    let venue = Venue::on(BASE);
    let factory = "0x420dd381b31aef6683db6b902084cb0ffece40da";
    let clone = "3d602d80600a3d3981f3363d3d373d3d3d363d73a4e46b4f701c62e14df11b48dce76a7d793cd6d75af43d82803e903d91602b57fd5bf3";
    for is_derived in [true, false] {
        let token = venue.token("TradeTaxed", &["300", "1234", "0"]);
        let (a, b) = (address(&token), address(venue.weth));
        let salt = keccak256((a.min(b), a.max(b), false).abi_encode_packed());
        let derived = address(factory).create2_from_code(salt, hex::decode(clone).unwrap());
        let at = if is_derived { derived } else { address(STRANGER) };
        let pool = venue.mark(&token, at.into_word().into());
        venue.place(&pool, &contract("TradeAerodromePool"), &[&token, venue.weth]);
        venue.place("0xcf77a3ba9a5ca399b7c97c74d54e5b1beb874e43", &contract("TradeAerodromeRouter"), &[&pool]);
        for asset in [&token, venue.weth] {
            venue.anvil.send(asset, "transfer(address,uint256)", &[&pool, "100 ether"]);
        }
        venue.anvil.send(&pool, "sync()", &[]);
        let question = [&a.min(b).to_string(), &a.max(b).to_string(), "false"];
        venue.teach(factory, "getPool(address,address,bool)", &question, &at.abi_encode());
        venue.teach(factory, "getFee(address,bool)", &[&pool, "false"], &5.abi_encode());
        let report = venue.report(&token);
        let data = &verdict(&report, true)["data"];
        assert_eq!([&data["exchange"], &data["pool"]], ["Aerodrome", &pool]);
        assert_eq!([&data["buy_tax_bps"], &data["sell_tax_bps"], &data["pool_fee_bps"]], [300, 1234, 5]);
    }

    // Slipstream swaps as Uniswap V3 does.
    let token = venue.token("TradeTaxed", &["300", "0", "0"]);
    let (pool, a, b) = (venue.list_on_v3(&token, venue.weth), address(&token), address(venue.weth));
    let question = [&a.min(b).to_string(), &a.max(b).to_string(), "100"];
    let factory = "0x5e7bb104d84c7cb9b682aac2f3d509f5f406809a";
    venue.teach(factory, "getPool(address,address,int24)", &question, &address(&pool).abi_encode());
    let report = venue.report(&token);
    let data = &verdict(&report, true)["data"];
    assert_eq!([&data["exchange"], &data["buy_tax_bps"]], [&json!("Aerodrome Slipstream"), &json!(300)]);
}
