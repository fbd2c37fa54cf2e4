//! Recorded data that is kept outside the repository.

use std::path::PathBuf;
use std::{env, fs, io};

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::workspace;

/// The corpus folder: `INQUEST_CORPUS`, or `../shared/corpus` beside the checkout.
pub fn corpus() -> PathBuf {
    let path = env::var_os("INQUEST_CORPUS").map_or_else(|| workspace().join("../shared/corpus"), PathBuf::from);
    assert!(path.is_dir(), "there is no corpus at {}: set INQUEST_CORPUS", path.display());
    path
}

/// A `.json` or `.json.gz` file of the corpus.
pub fn corpus_json(path: &str) -> Value {
    let file = fs::File::open(corpus().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"));
    let text = if path.ends_with(".gz") { io::read_to_string(GzDecoder::new(file)) } else { io::read_to_string(file) };
    serde_json::from_str(&text.unwrap()).unwrap()
}

/// The state of Ethereum before one block, as far as that block touched it.
pub struct World {
    /// The block's number.
    pub number: u64,
    /// The recording: `alloc`, `block` and `derived`.
    pub recorded: Value,
}

impl World {
    /// The blocks that have a world.
    pub fn numbers() -> Vec<u64> {
        let index = corpus_json("evm-mainnet/worlds/index.json");
        index.as_array().unwrap().iter().map(|world| world["block"].as_u64().unwrap()).collect()
    }

    /// Loads the world of one block.
    pub fn load(number: u64) -> Self {
        Self { number, recorded: corpus_json(&format!("evm-mainnet/worlds/{number}.json.gz")) }
    }

    /// The world as a geth genesis with chain id 1, for anvil or for `--snapshot`.
    pub fn genesis(&self) -> Value {
        // Most worlds write the time in hex, and one as a number.
        let time = &self.recorded["block"]["timestamp"];
        json!({
            "config": {"chainId": 1},
            "number": format!("{:#x}", self.number),
            "timestamp": time.as_u64().map_or_else(|| time.clone(), |seconds| format!("{seconds:#x}").into()),
            "alloc": self.recorded["alloc"],
        })
    }
}
