//! A Solana node.

use serde_json::{Value, json};

use crate::process::{Server, tool};
use crate::rpc;

const ANNOUNCEMENT: &str = "Listening on ";

/// A running Surfpool, offline. Its genesis hash is random, so it is the network `local-solana`.
pub struct Surfpool {
    url: String,
    _server: Server,
}

impl Surfpool {
    /// Starts an empty cluster.
    pub fn start() -> Self {
        let script = tool("surfpool.mjs");
        let command = ["node".as_ref(), script.as_os_str()];
        // Surfpool now and then stalls as it starts.
        let (server, url) =
            Server::try_start(&command, ANNOUNCEMENT).unwrap_or_else(|| Server::start(&command, ANNOUNCEMENT));
        Self { url, _server: server }
    }

    /// Where it listens.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The result of a call that has to succeed.
    pub fn rpc(&self, method: &str, params: Value) -> Value {
        rpc::call(&self.url, method, params).unwrap_or_else(|error| panic!("{method}: {error}"))
    }

    /// Creates or replaces an account that is not a program.
    pub fn set_account(&self, address: &str, lamports: u64, owner: &str, data: &[u8]) {
        let account = json!({"lamports": lamports, "owner": owner, "executable": false, "data": hex::encode(data)});
        self.rpc("surfnet_setAccount", json!([address, account]));
    }
}
