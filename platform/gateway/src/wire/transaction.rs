//! The reads that serve the execution of EVM transactions.

use std::sync::Arc;

use alloy::{
    eips::eip2930::AccessList,
    primitives::{Address, B256, Bytes, Log, U64},
};
use inquest_evidence::Item;
use inquest_transaction::EvmTransaction;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Request, evm, malformed, parse};
use crate::{
    BlockId, Draft, EvmSimulation, Header, MinedTransaction, NextBlock, Receipt, answer::Answer, ledger::Unusable,
    read::TransactionRead,
};

pub(super) const HINT_METHOD: &str = "eth_createAccessList";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AccessListReply {
    access_list: AccessList,
}

#[derive(Deserialize)]
struct SimulatedBlock {
    calls: [SimulatedCall; 1],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SimulatedCall {
    status: U64,
    gas_used: U64,
    #[serde(default)]
    return_data: Bytes,
    logs: Option<Vec<Log>>,
    #[serde(default)]
    error: Value,
}

/// `None` if they name the pinned block and there is none yet. The others can share the round trip that pins it.
pub(crate) fn requests(read: &TransactionRead, pinned: Option<&Header>) -> Option<Vec<Request>> {
    let next = || pinned.map(|pinned| U64::from(pinned.number.saturating_add(1)));
    Some(match read {
        TransactionRead::AccessList(draft, block) => vec![access_list_request(draft, *block)],
        TransactionRead::Mined(hash) => {
            ["eth_getTransactionByHash", "eth_getTransactionReceipt"].map(|it| Request::new(it, json!([hash]))).into()
        }
        TransactionRead::NextBlock => vec![Request::new("eth_getBlockByNumber", json!([next()?, true]))],
        TransactionRead::NextReceipts => vec![Request::new("eth_getBlockReceipts", json!([next()?]))],
        TransactionRead::Simulation(draft) => {
            let blocks = json!({ "blockStateCalls": [{ "calls": [call(draft, draft.gas)] }] });
            vec![Request::new("eth_simulateV1", json!([blocks, evm::at(pinned?)]))]
        }
    })
}

/// Without gas, which a node would expect the sender to afford.
pub(crate) fn access_list_request(draft: &Draft, block: Option<BlockId>) -> Request {
    let block = match block {
        None => json!("latest"),
        Some(BlockId::Number(number)) => json!(U64::from(number)),
        Some(BlockId::Hash(hash)) => json!({ "blockHash": hash }),
    };
    Request::new(HINT_METHOD, json!([call(draft, None), block]))
}

/// Only a node that still has the state of this block can answer it.
pub(crate) fn state_probe(number: u64) -> Request {
    Request::new("eth_getBalance", json!([Address::ZERO, U64::from(number)]))
}

/// The height of the block that holds a transaction, from the node's reply about it.
pub(crate) fn height(item: &Item) -> Option<u64> {
    Some(U64::deserialize(parse::<Value>(item).ok()?.get("blockNumber")?).ok()?.to())
}

pub(super) fn decode(read: &TransactionRead, items: &[&Item], pinned: &Header) -> Result<Answer, Unusable> {
    Ok(match (read, items) {
        (TransactionRead::AccessList(..), [item]) => {
            Answer::AccessList(Arc::new(parse::<AccessListReply>(item)?.access_list))
        }
        (TransactionRead::Mined(hash), [body, receipt]) => Answer::Mined(Arc::new(mined(hash, body, receipt, pinned)?)),
        (TransactionRead::NextBlock, [item]) => Answer::NextBlock(Arc::new(next_block(item, pinned)?)),
        (TransactionRead::NextReceipts, [item]) => Answer::Receipts(Arc::new(parse(item)?)),
        (TransactionRead::Simulation(_), [item]) => {
            let [SimulatedBlock { calls: [call] }] = parse(item)?;
            // geth puts a revert's data in the error, and reth in `returnData`.
            let in_error = call.error.get("data").and_then(|data| Bytes::deserialize(data).ok());
            let success = !call.status.is_zero();
            // A failed call has no events, so only there may a node leave the list out.
            let logs = call.logs.or_else(|| (!success).then(Vec::new));
            Answer::EvmSimulation(Arc::new(EvmSimulation {
                success,
                output: in_error.unwrap_or(call.return_data),
                gas_used: call.gas_used.to(),
                logs: logs.ok_or_else(|| Unusable::Reply("the node's simulation leaves out the events".into()))?,
            }))
        }
        _ => return Err(malformed()),
    })
}

fn call(draft: &Draft, gas: Option<u64>) -> Value {
    let fields = [
        ("from", json!(draft.from)),
        ("to", json!(draft.to)),
        ("value", json!(draft.value)),
        ("data", json!(draft.data)),
        ("gas", json!(gas.map(U64::from))),
    ];
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

fn mined(hash: &B256, body: &Item, receipt: &Item, pinned: &Header) -> Result<MinedTransaction, Unusable> {
    let failed = |why: String| Err(Unusable::Reply(why));
    let json: Value = parse(body)?;
    if json.is_null() {
        return failed(format!("the node does not know {hash}: it is on another network, or too old for this node"));
    }
    let Some(number) = height(body) else {
        return failed(format!("{hash} is not mined yet; give the transaction itself to see what it would do"));
    };
    if number > pinned.number.saturating_add(1) {
        return failed(format!("{hash} was mined in block {number}, after the run's block, {}", pinned.number));
    }
    match parse::<Option<Receipt>>(receipt)? {
        None => failed(format!("the node has no receipt for {hash}")),
        Some(receipt) if [receipt.transaction_hash, hash_of(&json)?] != [*hash; 2] => Err(malformed()),
        Some(receipt) => Ok(MinedTransaction { transaction: transaction(&json)?, receipt }),
    }
}

fn next_block(item: &Item, pinned: &Header) -> Result<NextBlock, Unusable> {
    let mut json: Value = parse(item)?;
    let Some(Value::Array(members)) = json.as_object_mut().and_then(|block| block.remove("transactions")) else {
        return Err(Unusable::Reply(format!("the node does not have the block after {}", pinned.number)));
    };
    let header = Header::deserialize(json).map_err(|_| malformed())?;
    if header.parent_hash != pinned.hash {
        return Err(Unusable::Reply(format!("the node's block {} does not follow the run's block", header.number)));
    }
    Ok(NextBlock {
        header: Header { transactions: members.iter().map(hash_of).collect::<Result<_, _>>()?, ..header },
        transactions: members.iter().map(transaction).collect::<Result<_, _>>()?,
    })
}

fn hash_of(transaction: &Value) -> Result<B256, Unusable> {
    transaction.get("hash").and_then(|hash| B256::deserialize(hash).ok()).ok_or_else(malformed)
}

fn transaction(json: &Value) -> Result<EvmTransaction, Unusable> {
    EvmTransaction::from_node(json)
        .map_err(|error| Unusable::Reply(format!("the node gave a transaction that cannot be read: {}", error.message)))
}
