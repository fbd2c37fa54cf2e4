//! Curves and pools. Their accounts are written field by field, in the order of their makers' SDKs.

use super::*;

const WRAPPED_SOL: &str = "So11111111111111111111111111111111111111112";

fn pools(report: &Value) -> Vec<[&str; 3]> {
    let pools = finding(report, "solana.market")["data"]["pools"].as_array().unwrap().iter();
    pools.map(|pool| ["venue", "token_reserve", "quote_reserve"].map(|field| pool[field].as_str().unwrap())).collect()
}

fn numbers(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// A mint of 1,000 base units, and two vaults of `owner` with 900 of them and 5,000 lamports.
fn node_with_vaults(owner: &str) -> (Surfpool, [[u8; 32]; 2]) {
    let node = Surfpool::start();
    node.set_account(SPARE, SOL, TOKEN_PROGRAM, &padded(&[&[0; 36], &numbers(&[1000]), &[0, 1]], 82));
    for (vault, mint, amount) in [(1, SPARE, 900), (2, WRAPPED_SOL, 5000)] {
        node.set_account(
            &Address::from([vault; 32]).to_string(),
            SOL,
            TOKEN_PROGRAM,
            &token_account(mint, owner, amount),
        );
    }
    (node, [[1; 32], [2; 32]])
}

#[test]
fn the_demo_pools_show_their_depth_and_who_can_withdraw() {
    let (burnt, kept) = (demo_report(FIXED_MINT), demo_report(MINT));
    assert_eq!(pools(&burnt), [["pump_swap", "14700000000000000", "85000000000"], ["pump_curve", "0", "0"]]);
    assert_eq!(finding(&burnt, "solana.market")["title"], "It has a PumpSwap pool with 85 SOL; no sale was tried");
    assert_eq!(finding(&burnt, "solana.liquidity")["outcome"], "not_found");
    assert_eq!(pools(&kept), [["raydium_cpmm", "300000000000", "40000000000"]]);
    let liquidity = finding(&kept, "solana.liquidity");
    assert_eq!(liquidity["data"]["holders"], json!([{"address": ISSUER, "share_bps": 8000}]));
    assert_eq!((&liquidity["severity"], &liquidity["data"]["burnt_bps"]), (&json!("high"), &json!(2000)));
}

#[test]
fn no_pool_is_not_checked_and_a_live_curve_shows_its_real_reserves() {
    let (node, _) = node_with_vaults(WALLET);
    let report = node_report(node.url(), SPARE);
    let market = finding(&report, "solana.market");
    assert_eq!((&market["outcome"], &report["status"]), (&json!("not_checked"), &json!("partial")));
    assert!(market["title"].as_str().unwrap().ends_with("no sale was tried"));

    let program = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P";
    let curve = padded(&[&tag("BondingCurve"), &numbers(&[1073, 30_000, 793, 12, 1000])], 49);
    node.set_account(&derive(program, &[b"bonding-curve", &bytes(SPARE)]), SOL, program, &curve);
    assert_eq!(pools(&node_report(node.url(), SPARE)), [["pump_curve", "793", "12"]]);
}

#[test]
fn a_pool_with_no_derivable_address_is_found_in_its_vaults_transactions() {
    let program = "675kPX9MHTjS2zt1qfr1NYHuzeLXfQM9H24wFSUt1Mp8";
    let (node, [tokens, sol]) = node_with_vaults(&derive(program, &[b"amm authority"]));
    let (pool, shares) = (Address::from([3; 32]).to_string(), [4; 32]);
    // The token is this pool's second side.
    let head = padded(&[&numbers(&[6]), &[0; 23 * 8], &numbers(&[50, 9])], 32 * 8 + 80);
    let state = [
        &head[..],
        &sol,
        &tokens,
        &bytes(WRAPPED_SOL),
        &bytes(SPARE),
        &shares,
        &[0; 7 * 32],
        &numbers(&[100, 0, 0, 0]),
    ];
    node.set_account(&pool, SOL, program, &state.concat());
    node.set_account(&Address::from(shares).to_string(), SOL, TOKEN_PROGRAM, &padded(&[&[0; 45], &[1]], 82));
    assert!(pools(&node_report(node.url(), SPARE)).is_empty());

    mention(&node, &[&Address::from(tokens).to_string(), &pool, program]);
    let report = node_report(node.url(), SPARE);
    assert_eq!(pools(&report), [["raydium_amm", "891", "4950"]]);
    assert_eq!(finding(&report, "solana.liquidity")["data"]["burnt_bps"], 10_000);
    assert_eq!(finding(&report, "solana.holders")["data"]["pools_bps"], 9000);
}

#[test]
fn a_pool_of_positions_is_found_through_its_vault_and_never_called_locked() {
    let program = "CAMMCzo5YL8w4VFF8KVHrK22GGUsp5VTaW7grrKgrWqK";
    let pool = derive(program, &[b"a fee tier of the future"]);
    let (node, [tokens, sol]) = node_with_vaults(&pool);
    let prices = [0; 32 + 4 + 32 + 8 + 32];
    let fields = [
        &tag("PoolState")[..],
        &[0; 65],
        &bytes(SPARE),
        &bytes(WRAPPED_SOL),
        &tokens,
        &sol,
        &prices,
        &numbers(&[1, 2]),
    ];
    node.set_account(&pool, SOL, program, &padded(&fields, 1544));
    let report = node_report(node.url(), SPARE);
    assert_eq!(pools(&report), [["raydium_clmm", "899", "4998"]]);
    assert_eq!(finding(&report, "solana.liquidity")["outcome"], "not_checked");
}

#[test]
fn a_search_that_could_not_read_the_holders_says_so() {
    let node = demo_node();
    let proxy = Proxy::with_answers(node.url(), |call| {
        call["params"][0]
            .as_array()
            .is_some_and(|asked| asked.contains(&json!(TOKEN_ACCOUNT)))
            .then(|| json!({"error": {"code": -32602, "message": "no such luck"}}))
    });
    let report = node_report(proxy.url(), FIXED_MINT);
    let [found, gap] = findings(&report, "solana.market")[..] else { panic!("{report:#}") };
    assert_eq!([&found["outcome"], &gap["outcome"]], ["found", "not_checked"]);
}

#[test]
fn an_untraced_pool_that_is_the_deepest_of_its_quote_is_not_checked() {
    let program = "LanMV9sAd7wArD4vJFi2qDdfnVhFxYSUg6eADduJ3uj";
    let (node, _) = node_with_vaults(WALLET);
    let curves = [5, 6, 7, 8].map(|quote| {
        let curve = derive(program, &[b"pool", &bytes(SPARE), &[quote; 32]]);
        let fields = [&padded(&[&tag("PoolState")], 205)[..], &bytes(SPARE), &[quote; 32]];
        node.set_account(&curve, SOL, program, &padded(&fields, 429));
        curve
    });
    mention(&node, &[&[SPARE, program][..], &curves.each_ref().map(String::as_str)].concat());
    let report = node_report(node.url(), SPARE);
    let outcomes = findings(&report, "solana.liquidity").into_iter().map(|finding| &finding["outcome"]);
    assert_eq!(Vec::from_iter(outcomes), ["not_found", "not_found", "not_found", "not_checked"]);
}
