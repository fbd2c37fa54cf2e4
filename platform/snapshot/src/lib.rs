//! Serves a state file in this process, as if it were a node, so that it sits behind the same gateway.

mod alloc;
mod evm;
mod logs;
mod solana;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use inquest_gateway::{Endpoint, EndpointLimits, Reply, SendError, Upstream};
use inquest_policies::{Chain, Family, Network};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{alloc::Genesis, evm::EvmState, solana::SolanaState};

/// The state of a chain, read from a file.
pub struct Snapshot(Contents);

enum Contents {
    Evm(Genesis),
    Solana(SolanaState),
}

/// A file that is not a state file, or not one of this network.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SnapshotError(String);

/// Answers the JSON-RPC methods that the gateway sends.
trait State: Send + Sync {
    fn answer(&self, method: &str, params: &[Value]) -> Result<Value, RpcError>;
}

/// The `error` member of a reply.
#[derive(Debug)]
struct RpcError(Value);

#[derive(Clone)]
struct Node(Arc<dyn State>);

impl Snapshot {
    /// Reads a geth genesis or bare `alloc`, or Solana account JSON.
    pub fn parse(text: &str) -> Result<Self, SnapshotError> {
        let document: Value =
            serde_json::from_str(text).map_err(|error| SnapshotError(format!("it is not JSON: {error}")))?;
        let contents = if document.is_array() || document.get("pubkey").is_some() {
            SolanaState::parse(text).map(Contents::Solana)
        } else {
            Genesis::parse(text).map(Contents::Evm)
        };
        contents.map(Self).map_err(SnapshotError)
    }

    /// The state that is built in for this network, if it is a demo network.
    pub fn embedded(network: &Network) -> Option<Result<Self, SnapshotError>> {
        let contents = match network.id.as_str() {
            "demo" => Genesis::parse(include_str!("../data/demo.json")).map(Contents::Evm),
            "demo-solana" => SolanaState::parse(include_str!("../data/demo-solana.json")).map(Contents::Solana),
            _ => return None,
        };
        Some(contents.map(Self).map_err(SnapshotError))
    }

    /// The family of its accounts.
    pub fn family(&self) -> Family {
        match self.0 {
            Contents::Evm(_) => Family::Evm,
            Contents::Solana(_) => Family::Solana,
        }
    }

    /// The chain id that the file names, if it does.
    pub fn chain_id(&self) -> Option<u64> {
        match &self.0 {
            Contents::Evm(genesis) => genesis.chain_id,
            Contents::Solana(_) => None,
        }
    }

    /// A node that stands in for `network`. A chain id that the file names is kept, so the gateway refuses a wrong one.
    pub fn into_upstream(self, network: &Network) -> Result<impl Upstream + use<>, SnapshotError> {
        let family = self.family();
        Ok(Node(match (self.0, &network.chain) {
            (Contents::Evm(genesis), Chain::Evm { id, .. }) => Arc::new(EvmState::new(genesis, *id)),
            (Contents::Solana(mut state), Chain::Solana { genesis }) => {
                if let Some(genesis) = genesis {
                    state.genesis.clone_from(genesis);
                }
                Arc::new(state)
            }
            _ => return Err(SnapshotError(format!("it holds {family} accounts, which {} does not have", network.id))),
        }))
    }

    /// The same as an endpoint, which evidence calls `snapshot:NAME`.
    pub fn into_endpoint(self, name: &str, network: &Network) -> Result<Endpoint, SnapshotError> {
        Ok(Endpoint::new(format!("snapshot:{name}"), self.into_upstream(network)?, EndpointLimits::OWN))
    }
}

#[async_trait]
impl Upstream for Node {
    async fn send(&self, body: Bytes) -> Result<Reply, SendError> {
        let node = self.clone();
        // A call can execute for a while, which the async threads must not.
        let reply = tokio::task::spawn_blocking(move || match serde_json::from_slice(&body).unwrap_or_default() {
            Value::Array(batch) => batch.into_iter().map(|request| node.reply_to(request)).collect(),
            request => node.reply_to(request),
        });
        let reply = reply.await.map_err(|error| SendError::Broken(error.to_string()))?;
        Ok(Reply { status: 200, retry_after: None, body: reply.to_string().into() })
    }
}

impl Node {
    fn reply_to(&self, request: Value) -> Value {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Request {
            id: Value,
            method: String,
            params: Vec<Value>,
        }
        let Request { id, method, params } = serde_json::from_value(request).unwrap_or_default();
        match self.0.answer(&method, &params) {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err(RpcError(error)) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        }
    }
}

impl RpcError {
    fn new(code: i32, message: &str) -> Self {
        Self(json!({ "code": code, "message": message }))
    }

    fn unknown_method(method: &str) -> Self {
        Self::new(-32601, &format!("a snapshot holds state and no history, so it cannot answer {method}"))
    }

    fn invalid_params() -> Self {
        Self::new(-32602, "invalid params")
    }
}
