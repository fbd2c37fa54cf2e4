//! Times whole, cold token reports against a node that is 50 ms away and has no tracing or simulation methods.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a panic fails the benchmark")]

use std::{
    collections::BTreeSet,
    thread::sleep,
    time::{Duration, Instant},
};

use inquest_tests::{Anvil, Inquest, Proxy, World};
use serde_json::{Value, json};

const ROUND_TRIP: Duration = Duration::from_millis(50);
const WRAPPED_ETHER: &str = "0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2";

/// The tokens that a world trades against wrapped ether.
fn tokens(world: &World) -> BTreeSet<&str> {
    let pairs = world.recorded["derived"]["v2_pairs"].as_array().unwrap();
    let sides = pairs.iter().map(|pair| ["token0", "token1"].map(|side| pair[side].as_str().unwrap_or_default()));
    let traded = sides.filter(|sides| sides.contains(&WRAPPED_ETHER)).flatten();
    traded.filter(|token| *token != WRAPPED_ETHER && world.recorded["alloc"][token].get("code").is_some()).collect()
}

fn refuse_tracing(call: &Value) -> Option<Value> {
    let method = call["method"].as_str()?;
    (method.starts_with("debug_") || method == "eth_simulateV1")
        .then(|| json!({"error": {"code": -32601, "message": "method not found"}}))
}

fn main() {
    let mut samples: [Vec<u64>; 4] = Default::default();
    for world in World::numbers().into_iter().map(World::load) {
        let anvil = Anvil::with_genesis(&world.genesis());
        let node = Proxy::with_hook(anvil.url(), |request| {
            sleep(ROUND_TRIP);
            let is_refused = request.calls().iter().any(|call| refuse_tracing(call).is_some());
            if is_refused { request.answer_each(refuse_tracing) } else { request.forward() }
        });
        let inquest = Inquest::new();
        for token in tokens(&world) {
            node.clear();
            let start = Instant::now();
            let output = inquest.run(&["report", token, "--rpc", node.url(), "--json"]);
            let milliseconds = start.elapsed().as_millis() as u64;
            let usage = &output.exits(0).json()["usage"];
            let sample = [
                milliseconds,
                node.calls().len() as u64,
                node.requests().len() as u64,
                usage["calls"].as_u64().unwrap(),
            ];
            eprintln!("{} {token} {sample:?}", world.number);
            samples.iter_mut().zip(sample).for_each(|(all, value)| all.push(value));
        }
    }
    println!("{} token reports, each in a new process, with the node {ROUND_TRIP:?} away", samples[0].len());
    println!("{:<20}{:>8}{:>8}{:>8}", "", "median", "p90", "max");
    for (name, mut values) in ["milliseconds", "JSON-RPC requests", "HTTP requests", "calls"].into_iter().zip(samples) {
        values.sort_unstable();
        let [median, high, max] = [50, 90, 100].map(|percent| values[(values.len() - 1) * percent / 100]);
        println!("{name:<20}{median:>8}{high:>8}{max:>8}");
    }
}
