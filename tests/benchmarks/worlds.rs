//! The subjects of reports, and nodes that serve the corpus's recorded blocks as a public endpoint would.

use std::{collections::BTreeSet, thread::sleep, time::Duration};

use inquest_tests::{Anvil, Proxy, World};
use serde_json::{Value, json};

pub(crate) const ROUND_TRIP: Duration = Duration::from_millis(50);
pub(crate) const DEMO_TOKEN: &str = "0xde30000000000000000000000000000000000001";
const WRAPPED_ETHER: &str = "0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2";

/// A node that is a round trip away, and has no tracing or simulation methods, nor those of `also_refused`.
pub(crate) fn far_node(anvil: &Anvil, also_refused: &'static [&str]) -> Proxy {
    let refuse = move |call: &Value| {
        let method = call["method"].as_str()?;
        (method.starts_with("debug_") || method == "eth_simulateV1" || also_refused.contains(&method))
            .then(|| json!({"error": {"code": -32601, "message": "method not found"}}))
    };
    Proxy::with_hook(anvil.url(), move |request| {
        sleep(ROUND_TRIP);
        let is_refused = request.calls().iter().any(|call| refuse(call).is_some());
        if is_refused { request.answer_each(refuse) } else { request.forward() }
    })
}

/// Every Nth token that the worlds trade against wrapped ether, a world at a time, with a node that holds that world.
pub(crate) fn tokens(stride: usize) -> impl Iterator<Item = (Anvil, Vec<String>)> {
    let mut is_taken = (0..stride).cycle().map(|place| place == 0);
    World::numbers().into_iter().map(World::load).filter_map(move |world| {
        let taken = traded_tokens(&world).into_iter().filter(|_| is_taken.next().unwrap());
        let taken: Vec<_> = taken.map(str::to_owned).collect();
        (!taken.is_empty()).then(|| (Anvil::with_genesis(&world.genesis()), taken))
    })
}

fn traded_tokens(world: &World) -> BTreeSet<&str> {
    let pairs = world.recorded["derived"]["v2_pairs"].as_array().unwrap();
    let sides = pairs.iter().map(|pair| ["token0", "token1"].map(|side| pair[side].as_str().unwrap_or_default()));
    let traded = sides.filter(|sides| sides.contains(&WRAPPED_ETHER)).flatten();
    traded.filter(|token| *token != WRAPPED_ETHER && world.recorded["alloc"][token].get("code").is_some()).collect()
}
