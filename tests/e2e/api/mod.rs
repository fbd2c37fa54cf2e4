//! `inquest serve`, over real connections.

mod limits;
mod remote;
mod runs;
mod tiles;

use serde_json::{Value, json};

use crate::fixtures::WALLET;

fn balance() -> Value {
    json!({"agent": "inquest/balance", "network": "demo", "inputs": {"address": WALLET}})
}
