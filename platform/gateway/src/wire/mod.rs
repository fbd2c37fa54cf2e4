//! JSON-RPC: the requests that each read needs, and the decoding of their replies.
//!
//! Live runs and replays decode through this one path, which also checks that each item's request is the one
//! that the read needs.

pub(crate) mod bulk;
pub(crate) mod bulk_values;
pub(crate) mod evm;
pub(crate) mod logs;
pub(crate) mod proof;
pub(crate) mod seal;
pub(crate) mod solana;
mod solana_details;
pub(crate) mod solana_query;
pub(crate) mod solana_simulation;
pub(crate) mod transaction;

use inquest_evidence::Item;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::{Header, NodeError, answer::Answer, ledger::Unusable, read::Read};

/// A JSON-RPC request without its id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// JSON, as it is sent. Requests are hashed, compared and cached far more often than they are looked into.
    params: String,
}

/// A request as an item holds it.
#[derive(Deserialize)]
struct Sent<'a> {
    method: &'a str,
    #[serde(borrow)]
    params: &'a RawValue,
}

/// One JSON-RPC reply.
#[derive(Debug, Deserialize)]
pub(crate) struct Envelope<'a> {
    #[serde(default)]
    pub(crate) id: Value,
    #[serde(borrow, default, deserialize_with = "present")]
    result: Option<&'a RawValue>,
    #[serde(default)]
    error: Value,
}

/// Tells `"result": null` from no result at all.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl Request {
    #[expect(clippy::expect_used, reason = "parameters are plain data whose maps have text keys")]
    pub(crate) fn new(method: &str, params: impl Serialize) -> Self {
        Self { method: method.to_owned(), params: serde_json::to_string(&params).expect("plain data serialises") }
    }

    /// The request that an item answers.
    pub(crate) fn of(item: &Item) -> Result<Self, Unusable> {
        Sent::of(item)
            .map(|Sent { method, params }| Self { method: method.to_owned(), params: params.get().to_owned() })
    }

    /// `None` if they have another shape.
    pub(crate) fn params<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.params).ok()
    }

    pub(crate) fn to_json(&self, id: u32) -> String {
        let id = id.to_string();
        [r#"{"jsonrpc":"2.0","id":"#, &id, r#","method":""#, &self.method, r#"","params":"#, &self.params, "}"].concat()
    }

    /// Whether it names its block by hash, so that its result can never change.
    pub(crate) fn is_immutable(&self) -> bool {
        self.params.contains(r#"{"blockHash":"#)
    }

    /// Whether it asks only for a hint. That is not worth a second try, and its failure says nothing of the node.
    pub(crate) fn is_hint(&self) -> bool {
        self.method == transaction::HINT_METHOD
    }

    /// Fails unless `item` is a reply to this very request.
    pub(crate) fn check(&self, item: &Item) -> Result<(), Unusable> {
        let Sent { method, params } = Sent::of(item)?;
        if method == self.method && params.get() == self.params { Ok(()) } else { Err(mismatch(item)) }
    }
}

impl<'a> Sent<'a> {
    fn of(item: &'a Item) -> Result<Self, Unusable> {
        serde_json::from_str(&item.header.request).map_err(|_| mismatch(item))
    }
}

pub(crate) fn mismatch(item: &Item) -> Unusable {
    Unusable::Mismatch(format!("item {} is not a reply to the read that cites it", item.header.id))
}

/// The `result` of a reply, or the error that it is.
pub(crate) fn result_of(status: u16, body: &[u8]) -> Result<&RawValue, NodeError> {
    match serde_json::from_slice::<Envelope<'_>>(body) {
        Ok(Envelope { result: Some(result), error: Value::Null, .. }) if (200..300).contains(&status) => Ok(result),
        Ok(Envelope { error, .. }) if !error.is_null() => Err(NodeError::from_json(status, &error)),
        _ => Err(NodeError::from_text(status, body)),
    }
}

/// The typed `result` of an item.
pub(crate) fn parse<T: DeserializeOwned>(item: &Item) -> Result<T, Unusable> {
    let result = result_of(item.header.status, &item.body).map_err(|error| Unusable::Reply(error.to_string()))?;
    serde_json::from_str(result.get()).map_err(|_| malformed())
}

pub(crate) fn malformed() -> Unusable {
    Unusable::Reply("the node's reply is not an answer to what was asked".into())
}

/// The requests that answer a read in one go. Logs have none, since their pages depend on the node.
pub(crate) fn requests(read: &Read, pinned: Option<&Header>) -> Result<Vec<Request>, String> {
    match (read, pinned) {
        (Read::SolanaSimulation(trial), _) => Ok(vec![trial.request()]),
        (Read::SolanaQuery(query), _) => Ok(vec![query.request()]),
        (Read::SolanaAccounts(addresses), _) => Ok(vec![solana::accounts_request(addresses)]),
        (Read::EvmTransaction(read), _) => {
            transaction::requests(read, pinned).ok_or_else(|| "no block is pinned".into())
        }
        (_, Some(pinned)) => evm::requests(read, pinned),
        (_, None) => Err("no block is pinned".into()),
    }
}

/// The answer that `items` give to `read`.
pub(crate) fn decode(read: &Read, items: &[&Item], pinned: Option<&Header>) -> Result<Answer, Unusable> {
    if let (Read::Logs(filter), Some(pinned)) = (read, pinned) {
        return logs::decode(filter, items, pinned);
    }
    let expected = requests(read, pinned).map_err(Unusable::Mismatch)?;
    if expected.len() != items.len() {
        return Err(Unusable::Mismatch("a read cites the wrong number of items".into()));
    }
    expected.iter().zip(items).try_for_each(|(request, item)| request.check(item))?;
    match (read, items, pinned) {
        (Read::SolanaSimulation(trial), [item], _) => trial.decode(item),
        (Read::SolanaQuery(query), [item], _) => query.decode(item),
        (Read::SolanaAccounts(addresses), [item], _) => solana::decode_accounts(addresses, item),
        (Read::EvmTransaction(read), _, Some(pinned)) => transaction::decode(read, items, pinned),
        (_, _, Some(pinned)) => evm::decode(read, items, pinned),
        _ => Err(malformed()),
    }
}
