//! `evm.holdings`.

use inquest_tests::{Anvil, checksummed, finding};
use serde_json::json;

use super::{ALICE, BOB, NO_DECIMALS, OWNER, USDC, columns, mint, outcomes, report, ten_block_node, token, token_at};
use crate::fixtures::assert_holds;

#[test]
fn amounts_are_exact_and_decimals_are_never_assumed() {
    let anvil = Anvil::start();
    token_at(&anvil, USDC, 6);
    mint(&anvil, USDC, ALICE, "1234567");
    let (whole, raw) = (token(&anvil, "Whole", "WHL", 0), token(&anvil, "Raw", "RAW", NO_DECIMALS));
    let (nft, stock) = (anvil.deploy("WalletNft", &[]), anvil.deploy("WalletStock", &[]));
    let (forged, absent) = (token(&anvil, "Free money", "USDC", 6), token(&anvil, "Absent", "ABS", 18));
    mint(&anvil, &whole, ALICE, "10000");
    mint(&anvil, &raw, ALICE, "5000000000000000000");
    anvil.send(&nft, "mint(address)", &[ALICE]);
    mint(&anvil, &stock, ALICE, "2500000000000000000");
    mint(&anvil, &forged, ALICE, "1");
    anvil.send(&absent, "pretend(address,address,uint256)", &[OWNER, ALICE, "7"]);

    let report = report("evm.holdings", ALICE, anvil.url());
    let found = finding(&report, "evm.holdings");
    assert_eq!(
        columns(
            &found["data"]["holdings"],
            &["token", "balance", "decimals", "balance_multiplied", "is_nft", "imitates"]
        ),
        json!([
            [USDC, "1234567", 6, null, false, null],
            [checksummed(&forged), "1", 6, null, false, "USDC"],
            [checksummed(&stock), "2500000000000000000", 18, "10000000000000000000", false, null],
            [checksummed(&nft), "1", null, null, true, null],
            [checksummed(&raw), "5000000000000000000", null, null, false, null],
            [checksummed(&whole), "10000", 0, null, false, null],
        ])
    );
    for line in [
        "1.234567 of USDC",
        "10,000 of \"WHL\"",
        "5,000,000,000,000,000,000 base units of \"RAW\"",
        "1 base units of \"TIX\"",
        "10 (raw: 2.5) of \"ACME\"",
    ] {
        assert_holds(&found["details"], line);
    }
    assert_eq!([&found["data"]["from_block"], &found["data"]["to_block"]], [0, anvil.head()]);
    assert_eq!(report["status"], "complete");
    assert_eq!(outcomes(&super::report("evm.holdings", BOB, anvil.url()), "evm.holdings"), ["not_found"]);
}

#[test]
fn a_node_with_short_ranges_gives_known_and_recent_tokens_and_names_the_rest() {
    let anvil = Anvil::start();
    token_at(&anvil, USDC, 6);
    let (old, recent) = (token(&anvil, "Old", "OLD", 18), token(&anvil, "Recent", "NEW", 18));
    mint(&anvil, USDC, ALICE, "5");
    mint(&anvil, &old, ALICE, "6");
    mint(&anvil, &old, BOB, "6");
    anvil.mine(120);
    mint(&anvil, &recent, ALICE, "7");
    let node = ten_block_node(anvil.url());

    let found = report("evm.holdings", ALICE, node.url());
    let data = &finding(&found, "evm.holdings")["data"];
    assert_eq!(columns(&data["holdings"], &["balance"]), json!([["5"], ["7"]]));
    assert_eq!([&data["from_block"], &data["to_block"]], [anvil.head() - 99, anvil.head()]);
    assert_eq!(outcomes(&found, "evm.holdings"), ["found", "not_checked"]);
    assert_eq!(node.calls_of("eth_getLogs").len(), 11, "one refusal and ten pages");
    assert_eq!(outcomes(&report("evm.holdings", BOB, node.url()), "evm.holdings"), ["not_checked"]);
}
