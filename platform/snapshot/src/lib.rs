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
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::{alloc::Genesis, evm::EvmState, solana::SolanaState};

/// They execute code or search the whole state, which the async threads must not.
const SLOW_METHODS: [&str; 4] = ["eth_call", "eth_getLogs", "getTokenAccountsByOwner", "getTokenLargestAccounts"];

/// Bounds the threads that answer them, since each costs memory.
static THREADS: Semaphore = Semaphore::const_new(8);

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

#[derive(Deserialize)]
struct Request {
    id: Value,
    method: String,
    #[serde(default)]
    params: Vec<Value>,
}

#[derive(Serialize)]
struct Response {
    jsonrpc: &'static str,
    id: Value,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Result(Value),
    Error(Value),
}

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
        let is_batch = body.starts_with(b"[");
        let requests =
            if is_batch { serde_json::from_slice(&body) } else { serde_json::from_slice(&body).map(|one| vec![one]) };
        let (node, requests): (_, Vec<Request>) = (self.clone(), requests.map_err(broken)?);
        let is_slow = requests.iter().any(|request| SLOW_METHODS.contains(&request.method.as_str()));
        let answer = move || match Vec::from_iter(requests.into_iter().map(|request| node.reply_to(request))).as_slice()
        {
            [one] if !is_batch => serde_json::to_vec(one),
            batch => serde_json::to_vec(batch),
        };
        let reply = if is_slow {
            let _thread = THREADS.acquire().await;
            tokio::task::spawn_blocking(answer).await.map_err(broken)?
        } else {
            answer()
        };
        Ok(Reply { status: 200, retry_after: None, body: reply.map_err(broken)?.into() })
    }
}

impl Node {
    fn reply_to(&self, Request { id, method, params }: Request) -> Response {
        let outcome =
            self.0.answer(&method, &params).map_or_else(|RpcError(error)| Outcome::Error(error), Outcome::Result);
        Response { jsonrpc: "2.0", id, outcome }
    }
}

fn broken(cause: impl ToString) -> SendError {
    SendError::Broken(cause.to_string())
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
