use std::sync::Arc;

use alloy::primitives::{Address, B256, Bytes, U256};
use inquest_evidence::Item;
use serde::Serialize;
use serde_json::json;

use super::{Request, malformed, parse, result_of};
use crate::{
    Account, BlockId, BlockSelector, CallOutcome, Fault, Header, Receipt, answer::Answer, ledger::Unusable, read::Read,
};

pub(crate) fn chain_id_request() -> Request {
    Request::new("eth_chainId", json!([]))
}

/// The header of this block, or of the newest.
pub(crate) fn header_request(block: Option<BlockId>) -> Request {
    match block {
        None => Request::new("eth_getBlockByNumber", ("latest", false)),
        Some(BlockId::Number(number)) => Request::new("eth_getBlockByNumber", (format!("{number:#x}"), false)),
        Some(BlockId::Hash(hash)) => Request::new("eth_getBlockByHash", (hash, false)),
    }
}

/// EIP-1898's way to name a block by hash, which a reorganisation cannot redirect.
pub(crate) fn at(pinned: &Header) -> impl Serialize + use<> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct At {
        block_hash: B256,
    }
    At { block_hash: pinned.hash }
}

pub(crate) fn nonce_request(address: &Address, pinned: &Header) -> Request {
    Request::new("eth_getTransactionCount", (address, at(pinned)))
}

pub(super) fn requests(read: &Read, pinned: &Header) -> Result<Vec<Request>, String> {
    let of_account = |method, address| Request::new(method, (address, at(pinned)));
    Ok(match read {
        Read::Account(address) => {
            vec![
                of_account("eth_getBalance", address),
                nonce_request(address, pinned),
                of_account("eth_getCode", address),
            ]
        }
        Read::Code(address) => vec![of_account("eth_getCode", address)],
        Read::CodeAndBalance(address) => {
            ["eth_getCode", "eth_getBalance"].map(|method| of_account(method, address)).into()
        }
        Read::Storage(address, slot) => {
            vec![Request::new("eth_getStorageAt", (address, B256::from(*slot), at(pinned)))]
        }
        Read::Call(call) => {
            let transaction = match call.from {
                Some(from) => json!({ "from": from, "to": call.to, "data": call.data }),
                None => json!({ "to": call.to, "data": call.data }),
            };
            vec![Request::new("eth_call", (transaction, at(pinned)))]
        }
        Read::Block(BlockSelector::Number(number)) if *number > pinned.number => {
            return Err(format!("block {number} is later than the run's block, {}", pinned.number));
        }
        Read::Block(BlockSelector::Number(number)) if *number < pinned.number => {
            vec![header_request(Some(BlockId::Number(*number)))]
        }
        Read::Receipt(hash) => vec![Request::new("eth_getTransactionReceipt", json!([hash]))],
        Read::LocalCall(_)
        | Read::Header
        | Read::Block(_)
        | Read::Logs(_)
        | Read::EvmTransaction(_)
        | Read::SolanaAccounts(_)
        | Read::SolanaQuery(_)
        | Read::SolanaSimulation(_)
        | Read::Web(_) => Vec::new(),
    })
}

pub(super) fn decode(read: &Read, items: &[&Item], pinned: &Header) -> Result<Answer, Unusable> {
    Ok(match (read, items) {
        (Read::Account(_), [balance, nonce, code]) => {
            Answer::Account(Account { balance: quantity(balance)?, nonce: small_quantity(nonce)?, code: data(code)? })
        }
        (Read::Code(_), [item]) => Answer::Code(data(item)?),
        (Read::CodeAndBalance(_), [code, balance]) => Answer::CodeAndBalance((data(code)?, quantity(balance)?)),
        (Read::Storage(..), [item]) => Answer::Word(quantity(item)?),
        (Read::Call(_), [item]) => Answer::Call(call_outcome(item)?),
        (Read::Header | Read::LocalCall(_), []) => {
            Answer::Block(Arc::new(Header { transactions: Vec::new(), ..pinned.clone() }))
        }
        (Read::Block(_), []) => Answer::Block(Arc::new(pinned.clone())),
        (Read::Block(BlockSelector::Number(number)), [item]) => {
            Answer::Block(Arc::new(header(item, Some(BlockId::Number(*number)))?))
        }
        (Read::Receipt(hash), [item]) => Answer::Receipt(Arc::new(receipt(item, hash, pinned)?)),
        _ => return Err(malformed()),
    })
}

pub(crate) fn header(item: &Item, block: Option<BlockId>) -> Result<Header, Unusable> {
    let is_wanted = |header: &Header| {
        block.is_none_or(|block| [BlockId::Number(header.number), BlockId::Hash(header.hash)].contains(&block))
    };
    match parse::<Option<Header>>(item)? {
        Some(header) if is_wanted(&header) => Ok(header),
        Some(_) => Err(malformed()),
        None => Err(Unusable::Reply(match block {
            Some(BlockId::Number(number)) => format!("the node does not have block {number}"),
            Some(BlockId::Hash(hash)) => format!("the node does not have block {hash}"),
            None => "the node has no latest block".into(),
        })),
    }
}

pub(crate) fn small_quantity(item: &Item) -> Result<u64, Unusable> {
    quantity(item)?.try_into().map_err(|_| malformed())
}

/// A bare `0x` is what a broken node answers, so it is not zero.
fn quantity(item: &Item) -> Result<U256, Unusable> {
    let text: String = parse(item)?;
    let digits = text.strip_prefix("0x").filter(|digits| !digits.is_empty()).ok_or_else(malformed)?;
    U256::from_str_radix(digits, 16).map_err(|_| malformed())
}

pub(crate) fn data(item: &Item) -> Result<Bytes, Unusable> {
    let text: String = parse(item)?;
    text.starts_with("0x").then(|| text.parse().ok()).flatten().ok_or_else(malformed)
}

fn call_outcome(item: &Item) -> Result<CallOutcome, Unusable> {
    match result_of(item.header.status, &item.body) {
        Err(error) if error.fault() == Fault::Reverted => Ok(CallOutcome::Reverted(error.revert_data())),
        _ => data(item).map(CallOutcome::Returned),
    }
}

fn receipt(item: &Item, hash: &B256, pinned: &Header) -> Result<Receipt, Unusable> {
    match parse::<Option<Receipt>>(item)? {
        None => Err(Unusable::Reply(format!(
            "the node has no receipt for {hash}: it is pending, unknown, or too old for this node"
        ))),
        Some(receipt) if receipt.transaction_hash != *hash => Err(malformed()),
        Some(receipt) if receipt.block_number > pinned.number => {
            Err(Unusable::Reply(format!("{hash} was mined after the run's block, {}", pinned.number)))
        }
        Some(receipt) => Ok(receipt),
    }
}
