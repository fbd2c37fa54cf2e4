//! `report` on inputs that other analysers got wrong, where the answer takes several tools together.
//!
//! The cases that one tool decides are with that tool: odd names and decimals in `tokens`, B20 tokens in `wallets`,
//! pools other than V2 pairs in `trade`, and nodes that limit ranges or rates in `logs` and `providers`.

use alloy::primitives::keccak256;
use inquest_tests::{Anvil, Inquest, calldata, checksummed, finding, findings};
use serde_json::{Value, json};

use crate::fixtures::assert_holds;

const ALICE: &str = "0x1111111111111111111111111111111111111111";
const DEAD: &str = "0x000000000000000000000000000000000000dEaD";

fn report(anvil: &Anvil, address: &str) -> Value {
    Inquest::new().json(&["report", address, "--rpc", anvil.url()])
}

/// A token with no decimal places, which anyone can mint.
fn coin(anvil: &Anvil) -> String {
    anvil.deploy("WalletToken", &["0x41", "0x41", "0"])
}

fn mint(anvil: &Anvil, token: &str, to: &str, amount: &str) {
    anvil.send(token, "mint(address,uint256)", &[to, amount]);
}

#[test]
fn a_beacon_proxy_runs_the_beacons_code_and_the_beacons_owner_upgrades_it() {
    let anvil = Anvil::start();
    let logic = checksummed(&coin(&anvil));
    let beacon = anvil.deploy("OzBeacon", &[&logic, ALICE]);
    let stored = anvil.deploy("OzBeaconProxy", &[&beacon, &calldata("decimals()", &[])]);
    for proxy in [stored, anvil.deploy("ConstantBeaconProxy", &[&beacon])] {
        let report = report(&anvil, &proxy);
        assert_eq!(finding(&report, "evm.proxy")["data"]["implementation"], logic);
        assert_eq!(finding(&report, "evm.power.upgrade")["data"]["holders"], json!([ALICE]));
        assert_holds(&finding(&report, "evm.control")["title"], &format!("the key {ALICE}"));
    }
}

#[test]
fn a_diamond_at_an_unusual_position_has_its_facets_and_their_owner() {
    let anvil = Anvil::start();
    let (diamond, facet) = (anvil.deploy("OddDiamond", &[]), anvil.deploy("PlainOwned", &[]));
    for call in [calldata("owner()", &[]), calldata("setOwner(address)", &[ALICE])] {
        anvil.send(&diamond, "add(address,bytes4,bool,bool)", &[&facet, &call[..10], "true", "false"]);
    }
    anvil.send(&diamond, "setOwner(address)", &[ALICE]);
    let report = report(&anvil, &diamond);
    let data = &finding(&report, "evm.proxy")["data"];
    assert_eq!([&data["kind"], &data["facets"][0]["address"]], ["diamond", &checksummed(&facet)]);
    assert_holds(&finding(&report, "evm.control")["details"], &format!("owner: the key {ALICE}"));
}

#[test]
fn a_token_behind_a_slot_of_its_own_has_the_implementations_functions_and_the_proxys_state() {
    let anvil = Anvil::start();
    let (logic, slot) = (coin(&anvil), keccak256("a slot of its own choosing").to_string());
    let proxy = anvil.deploy("AnySlotProxy", &[&slot]);
    anvil.rpc("anvil_setStorageAt", json!([proxy, slot, format!("0x{:0>64}", &logic[2..])]));
    mint(&anvil, &logic, ALICE, "1");
    mint(&anvil, &proxy, ALICE, "700");
    let report = report(&anvil, &proxy);
    assert_eq!(finding(&report, "evm.proxy")["data"]["implementation"], checksummed(&logic));
    assert_eq!(finding(&report, "evm.token")["data"]["total_supply"], "700");
    assert_eq!(finding(&report, "evm.power.mint")["data"]["held_by"], "anyone");
}

#[test]
fn an_eip7702_account_is_a_wallet_even_if_its_delegate_is_a_token() {
    let anvil = Anvil::start();
    let token = checksummed(&coin(&anvil));
    mint(&anvil, &token, ALICE, "10000");
    anvil.set_code(ALICE, &token.replace("0x", "0xef0100"));
    let report = report(&anvil, ALICE);
    let account = &finding(&report, "evm.account")["data"];
    assert_eq!([&account["kind"], &account["delegate"]], ["delegated", &token]);
    assert_holds(&finding(&report, "evm.control")["title"], "its own key");
    assert_holds(&finding(&report, "evm.holdings")["details"], "10,000 of \"A\"");
    for check in ["evm.token", "evm.power.mint", "evm.holders"] {
        assert!(findings(&report, check).is_empty(), "{check}: {report:#}");
    }
}

#[test]
fn a_pool_with_70_percent_and_10_percent_burnt_are_no_large_holders() {
    let anvil = Anvil::start();
    let token = coin(&anvil);
    mint(&anvil, &token, &anvil.deploy("WalletPool", &[&token]), "700");
    mint(&anvil, &token, DEAD, "100");
    (1..=5).for_each(|holder| mint(&anvil, &token, &format!("0x{holder:7>40}"), "40"));
    let report = report(&anvil, &token);
    let holders = finding(&report, "evm.holders");
    assert_eq!(["pools_bps", "burnt_bps", "largest_bps"].map(|share| &holders["data"][share]), [7000, 1000, 400]);
    assert_eq!(holders["severity"], "info");
}

#[test]
fn an_allowance_of_one_base_unit_is_listed() {
    let anvil = Anvil::start();
    anvil.send(&coin(&anvil), "approve(address,uint256)", &[ALICE, "1"]);
    let report = report(&anvil, Anvil::SENDER);
    let approval = &finding(&report, "evm.approval")["data"];
    assert_eq!([&approval["spender"], &approval["amount"]], [ALICE, "1"]);
}

#[test]
fn a_stock_token_and_its_holder_show_four_times_the_raw_amount_beside_it() {
    let anvil = Anvil::with_chain_id(4663);
    let stock = anvil.deploy("WalletStock", &[]);
    mint(&anvil, &stock, ALICE, "250000000000000000000");
    for (address, check) in [(stock.as_str(), "evm.multiplier"), (ALICE, "evm.holdings")] {
        assert_holds(finding(&report(&anvil, address), check), "1,000 (raw: 250)");
    }
}
