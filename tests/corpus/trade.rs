//! `evm.trade` on the real Uniswap V2 pairs of the recorded worlds, judged by swaps that are sent on anvil.

#[path = "../e2e/trade/swaps.rs"]
mod swaps;

use alloy::primitives::U256;
use inquest_tests::{Agent, Anvil, Inquest, World, finding};
use serde_json::json;

use self::swaps::{Buyer, V2_ROUTER, WETH, has_taxes, spent};

/// A world lacks the slots that its block did not touch, so some tokens do not trade in it. Then both have to agree on that.
#[test]
fn taxes_on_recorded_pairs_are_those_of_real_swaps() {
    let (mut pairs, mut bought, mut sold, mut taxed, mut faults) = (0, 0, 0, 0, Vec::new());
    let worlds = World::numbers().into_iter().map(World::load);
    for world in worlds.filter(|world| world.recorded["alloc"].get(V2_ROUTER.to_lowercase()).is_some()) {
        let (anvil, inquest, weth) = (Anvil::with_genesis(&world.genesis()), Inquest::new(), WETH.to_lowercase());
        // A report's "next block" has to be the node's too.
        anvil.rpc("anvil_setBlockTimestampInterval", json!([12]));
        let buyer = Buyer::new(&anvil);
        let agent = Agent::new()
            .step("trade", "evm.trade", json!({"address": Agent::SUBJECT}))
            .set("permissions/tools/evm.trade@1/max_calls", 7000)
            .set("permissions/networks", ["ethereum"]);
        for derived in world.recorded["derived"]["v2_pairs"].as_array().unwrap() {
            let [pair, first, second] = ["pair", "token0", "token1"].map(|name| derived[name].as_str().unwrap());
            let Some(token) = (first == weth).then_some(second).or((second == weth).then_some(first)) else { continue };
            let report = agent.run(&inquest, pair, &["--rpc", anvil.url(), "--json"]).exits(0).json();
            let trade = finding(&report, "evm.trade");
            if finding(&report, "evm.pool")["data"]["exchange"] != "Uniswap V2" {
                continue;
            }
            let data = &trade["data"];
            let wei = if data["sellable"].is_null() { U256::from(10_u64.pow(16)) } else { spent(data) };
            let before = anvil.rpc("evm_snapshot", json!([]));
            let real = buyer.taxes_on_v2(token, pair, wei);
            anvil.rpc("evm_revert", json!([before]));
            pairs += 1;
            bought += usize::from(real[0].is_some());
            sold += usize::from(real[1].is_some());
            taxed += usize::from(real.iter().flatten().any(|tax| *tax > 0));
            if !has_taxes(data, real) || data["sellable"].as_bool() != real[0].map(|_| real[1].is_some()) {
                faults.push(format!("{} {token}: {real:?}, but {} {}", world.number, trade["title"], trade["details"]));
            }
        }
    }
    println!("{pairs} pairs, {bought} bought, {sold} sold, {taxed} taxed");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(sold >= 50 && taxed >= 10);
}
