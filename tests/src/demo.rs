//! The demo network on a real node.

use serde_json::Value;

use crate::Anvil;

/// The demo network's state as a genesis of another chain.
pub fn demo_genesis(chain_id: u64) -> Value {
    let mut genesis: Value = serde_json::from_str(include_str!("../../platform/snapshot/data/demo.json")).unwrap();
    genesis["config"]["chainId"] = chain_id.into();
    genesis
}

/// A node of the network `local` that holds the demo state.
pub fn demo_node() -> Anvil {
    Anvil::with_genesis(&demo_genesis(31337))
}
