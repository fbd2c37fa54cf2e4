//! `evm.identity`.

use inquest_tests::{Anvil, finding, findings};

use super::{ALICE, USDC, mint, outcomes, report, token, token_at};
use crate::fixtures::assert_holds;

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
