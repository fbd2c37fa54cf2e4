//! `evm.identity`.

use alloy::primitives::Address;
use inquest_tests::{Anvil, finding, findings};
use serde_json::json;

use super::{ALICE, USDC, mint, outcomes, report, token, token_at};
use crate::fixtures::{assert_holds, node_without};

const IMPLEMENTATION_SLOT: &str = "0x360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc";

fn set_implementation(anvil: &Anvil, proxy: &str, code: &str) {
    anvil.rpc("anvil_setStorageAt", json!([proxy, IMPLEMENTATION_SLOT, code.parse::<Address>().unwrap().into_word()]));
}

#[test]
fn an_imitation_is_rated_by_its_spelling_and_its_network() {
    for (chain_id, cases) in [
        (
            31337,
            &[
                ("Dollar", "USDC", Some("high")),
                ("Tether USD", "T", Some("high")),
                ("Dollar", "U\u{405}D\u{200b}C", Some("high")),
                ("Gas", "ETH", Some("high")),
                ("Bridged AERO", "AERO", Some("medium")),
                ("Dollar", "USDC.e", None),
            ][..],
        ),
        (4663, &[("Dollar", "USDC", Some("high")), ("Car", "tsla", Some("high"))]),
        (11_155_111, &[("Dollar", "USDC", Some("low")), ("Dollar", "USD\u{421}", Some("high"))]),
    ] {
        let anvil = Anvil::with_chain_id(chain_id);
        for (name, symbol, severity) in cases {
            let report = report("evm.identity", &token(&anvil, name, symbol, 6), anvil.url());
            let found = finding(&report, "evm.imitation");
            let rating = found["severity"].as_str().filter(|_| found["outcome"] == "found");
            assert_eq!(rating, *severity, "{symbol} on {chain_id}: {found:#}");
            assert!(findings(&report, "evm.multiplier").is_empty());
        }
    }
}

#[test]
fn the_original_is_named_and_is_no_imitation_itself() {
    let anvil = Anvil::start();
    let forged = report("evm.identity", &token(&anvil, "Dollar", "usdc", 6), anvil.url());
    assert_eq!(finding(&forged, "evm.imitation")["data"]["imitates"]["address"], USDC);
    token_at(&anvil, USDC, 6);
    assert_eq!(outcomes(&report("evm.identity", USDC, anvil.url()), "evm.imitation"), ["not_found"]);
    assert!(findings(&report("evm.identity", ALICE, anvil.url()), "evm.imitation").is_empty());
}

#[test]
fn the_code_that_the_original_runs_is_no_imitation_and_no_claim_makes_it_so() {
    let anvil = Anvil::start();
    let [real, twin] = [(); 2].map(|()| token(&anvil, "USD Coin", "USDC", 6));
    let beacon = anvil.deploy("OzBeacon", &[&real, ALICE]);
    // It has the same code as the real one, and its slot names the original.
    set_implementation(&anvil, &twin, USDC);
    // Behind the beacon, the original's own slot names it too, though no call goes there.
    for (proxy, in_slot) in
        [(anvil.deploy("WalletProxy", &[&real]), &real), (anvil.deploy("ConstantBeaconProxy", &[&beacon]), &twin)]
    {
        anvil.set_code(USDC, anvil.rpc("eth_getCode", json!([proxy, "latest"])).as_str().unwrap());
        set_implementation(&anvil, USDC, in_slot);
        let cleared = report("evm.identity", &real, anvil.url());
        assert_eq!(outcomes(&cleared, "evm.imitation"), ["not_found"]);
        let behind = finding(&cleared, "evm.implementation");
        assert_eq!([&behind["severity"], &behind["data"]["address"], &cleared["status"]], ["info", USDC, "complete"]);
        assert_eq!(outcomes(&report("evm.identity", &twin, anvil.url()), "evm.imitation"), ["found"]);
    }

    mint(&anvil, &real, ALICE, "5");
    let minted = report("evm.identity", &real, anvil.url());
    assert_eq!(finding(&minted, "evm.implementation")["severity"], "medium");
    let unread = report("evm.identity", &real, node_without(anvil.url(), USDC).url());
    assert_eq!(outcomes(&unread, "evm.imitation"), ["found", "not_checked"]);
}

#[test]
fn a_multiplier_of_four_gives_four_times_the_raw_supply_with_both_shown() {
    let anvil = Anvil::with_chain_id(4663);
    let stock = anvil.deploy("WalletStock", &[]);
    mint(&anvil, &stock, ALICE, "250000000000000000000");
    let report = report("evm.identity", &stock, anvil.url());
    let found = finding(&report, "evm.multiplier");
    assert_holds(&found["title"], "multiplied by 4, so its supply is 1,000 (raw: 250)");
    assert_eq!(
        [&found["data"]["total_supply"], &found["data"]["total_supply_multiplied"]],
        ["250000000000000000000", "1000000000000000000000"]
    );
}
