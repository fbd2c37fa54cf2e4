//! How deep a pool is, and who can empty it.

use alloy::{primitives::U256, sol_types::SolValue};
use inquest_tests::{Anvil, finding};
use serde_json::json;

use super::{
    no_verdict,
    swaps::{WETH, balance, number},
    venue::{Venue, ZERO, address},
};
use crate::fixtures::{STRANGER, assert_holds};

const DEAD: &str = "0x000000000000000000000000000000000000dEaD";
const UNCX: &str = "0x663a5c229c09b049e36dcc11a9b0d4a8eb9db214";
const PINKLOCK: &str = "0x71b5759d73262fbb223956913ecf4ecc51057641";

/// Gives away a percentage of the owner's shares.
fn give(venue: &Venue, pair: &str, to: &str, percent: u8) -> U256 {
    let shares = balance(&venue.anvil, pair, Anvil::SENDER) * U256::from(percent) / U256::from(100);
    venue.anvil.send(pair, "transfer(address,uint256)", &[to, &shares.to_string()]);
    shares
}

#[test]
fn shares_are_burnt_locked_withdrawable_or_unknown() {
    let venue = Venue::start();
    for (holder, percent, until, status, severity, parts) in [
        (DEAD, 100, None, "burnt", "info", [10_000, 0, 0]),
        ("0xdead000000000000000042069420694206942069", 100, None, "burnt", "info", [10_000, 0, 0]),
        ("0x0000000000000000000000000000000000000001", 100, None, "burnt", "info", [10_000, 0, 0]),
        (DEAD, 30, None, "withdrawable", "high", [3000, 0, 7000]),
        (STRANGER, 100, None, "withdrawable", "high", [0, 0, 10_000]),
        (UNCX, 100, Some(u64::from(u32::MAX)), "locked", "info", [0, 10_000, 0]),
        (UNCX, 100, Some(1), "withdrawable", "high", [0, 0, 10_000]),
        (PINKLOCK, 100, None, "locked", "low", [0, 10_000, 0]),
        (&venue.desk, 100, None, "unknown", "medium", [0, 0, 0]),
    ] {
        let token = venue.plain_token();
        let pair = venue.list_on_v2(&token);
        let shares = give(&venue, &pair, holder, percent);
        if let Some(until) = until {
            venue.teach(holder, "getNumLocksForToken(address)", &[&pair], &1.abi_encode());
            let lock = (0, shares, shares, until, 0, address(STRANGER)).abi_encode();
            venue.teach(holder, "tokenLocks(address,uint256)", &[&pair, "0"], &lock);
        }
        let report = venue.report(&token);
        let found = finding(&report, "evm.liquidity");
        let data = &found["data"];
        assert_eq!([&data["status"], &found["severity"]], [status, severity], "{found}");
        assert_eq!([&data["burnt_bps"], &data["locked_bps"], &data["withdrawable_bps"]], parts, "{found}");
        assert_eq!(number(&data["depth"]), balance(&venue.anvil, WETH, &pair));
    }
}

#[test]
fn concentrated_liquidity_has_a_depth_and_no_known_holder() {
    let venue = Venue::start();
    let [on_v3, on_v4] = [(); 2].map(|()| venue.plain_token());
    venue.list_on_v3(&on_v3, WETH);
    venue.list_on_v4(&on_v4, ZERO);
    for token in [on_v3, on_v4] {
        let report = venue.report(&token);
        let data = &finding(&report, "evm.liquidity")["data"];
        assert_eq!([&data["status"], &data["burnt_bps"]], [&json!("unknown"), &json!(null)]);
        assert!(number(&data["depth"]).abs_diff(U256::from(10_u128.pow(20))) < U256::from(100), "{data}");
    }
}

#[test]
fn a_pool_that_was_emptied_is_no_honeypot() {
    let venue = Venue::start();
    let token = venue.plain_token();
    let pair = venue.list_on_v2(&token);
    give(&venue, &pair, &pair, 100);
    venue.anvil.send(&pair, "burn(address)", &[Anvil::SENDER]);
    let report = venue.report(&token);
    assert_holds(no_verdict(&report), "is almost empty");
    assert_eq!(finding(&report, "evm.liquidity")["data"]["status"], "empty");
}
