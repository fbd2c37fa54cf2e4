//! Finds the transaction in a JSON document: wallets, nodes and services each wrap it in their own way.

use alloy::primitives::Address;
use serde_json::Value;

use crate::{
    Submission, canonical,
    error::{Result, refuse, refuse_with},
    evm::{request, safe, typed_data},
    fields::{Fields, address, byte_list, chain_id, text, word},
    paste::{FORMS, from_bytes, from_text},
};

/// Keys under which signers give the bytes, beside a description of the same transaction.
const RAW: [&str; 4] = ["raw", "rawTransaction", "serializedTransaction", "signedTransaction"];
const WRAPPERS: [&str; 11] = [
    "transaction",
    "tx",
    "txParams",
    "transactionRequest",
    "swapTransaction",
    "safeTransactionData",
    "typedData",
    "request",
    "params",
    "result",
    "results",
];
const ONE_AT_A_TIME: &str = "give one at a time, or one account's calls as {\"from\": …, \"calls\": […]}";

/// Text can hold JSON that holds text, without end.
const MAX_DEPTH: u8 = 12;

/// What is known on the way into a document.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    /// The sender that the user named.
    pub(crate) sender: Option<Address>,
    pub(crate) depth: u8,
}

pub(crate) fn read(value: &Value, place: Place) -> Result<Submission> {
    if place.depth == MAX_DEPTH {
        return refuse_with(
            "the input is wrapped too many times",
            "the limit is 12 levels; give the transaction itself",
        );
    }
    let place = Place { depth: place.depth + 1, ..place };
    if let Some(bytes) = byte_list(value).filter(|bytes| !bytes.is_empty()) {
        return from_bytes(&bytes);
    }
    match value {
        Value::String(text) => from_text(text, place),
        Value::Array(elements) => from_list(elements, place),
        Value::Object(_) => from_object(value, place),
        _ => refuse_with("this is not a transaction", FORMS),
    }
}

fn from_list(elements: &[Value], place: Place) -> Result<Submission> {
    match elements {
        [] => refuse_with("the list is empty", FORMS),
        [only] => read(only, place),
        [bytes, encoding] if encoding == "base64" || encoding == "base58" => read(bytes, place),
        [signer, data] | [data, signer] if signer.is_string() && address(signer).is_ok() => {
            typed_data::read(data, Some(address(signer)?))
        }
        _ => refuse_with(format!("this is a list of {} things, not one transaction", elements.len()), ONE_AT_A_TIME),
    }
}

fn from_object(value: &Value, place: Place) -> Result<Submission> {
    let fields = Fields::of(value)?;
    if let Some(canonical) = canonical::read(&fields, value) {
        return canonical;
    }
    let is_call = fields.has(&request::TO) || fields.has(&request::DATA) || fields.has(&["value"]);
    let is_wrapper = fields.has(&WRAPPERS);
    if let Some(raw) = fields.get(&RAW, |raw| read(raw, place))? {
        Ok(raw)
    } else if fields.has(&request::TO) && (is_wrapper || fields.has(&["calls", "transactions", "types"])) {
        refuse_with("this is a call, and also holds another transaction or message", "keep only the one that is meant")
    } else if fields.has(&["method"]) && fields.has(&["params"]) {
        from_method(fields.require(&["method"], text)?, fields.require(&["params"], Ok)?, place)
    } else if fields.has(&["types"]) {
        typed_data::read(value, fields.get(&request::FROM, address)?)
    } else if fields.has(&["calls"]) {
        request::batch(&fields)
    } else if fields.has(&["transactions"]) {
        safe::from_builder(&fields, place.sender)
    } else if safe::is_safe(&fields) {
        safe::read(&fields, place.sender)
    } else if fields.has(&["blockHash"]) && fields.has(&["hash", "transactionHash"]) {
        let hash = fields.require(&["hash", "transactionHash"], word)?;
        Ok(Submission::EvmHash { hash, chain_id: fields.get(&["chainId"], chain_id)?.filter(|id| *id != 0) })
    } else if let Some(inner) = value.get("data").filter(|data| data.get("to").is_some() && !fields.has(&request::TO)) {
        // The Safe SDK keeps a transaction's fields under `data`, beside its signatures.
        read(inner, place)
    } else if is_call && !is_wrapper {
        Ok(Submission::Evm(request::read(&fields, place.sender)?.into()))
    } else {
        from_wrapper(&fields, place)
    }
}

fn from_wrapper(fields: &Fields<'_>, place: Place) -> Result<Submission> {
    let mut inner = match fields.named(&WRAPPERS).as_slice() {
        [(_, inner)] => read(inner, place)?,
        [(first, _), (second, _), ..] => {
            return refuse_with(format!("both `{first}` and `{second}` may hold a transaction"), ONE_AT_A_TIME);
        }
        [] if fields.has(&["signatures", "instructions", "accountKeys"]) => {
            let hint = "give its bytes in base64 or base58, or its signature if it has landed";
            return refuse_with("this describes a Solana transaction, but is not one", hint);
        }
        [] if fields.has(&["error"]) => return refuse("this is an error's reply, not a transaction"),
        [] => return refuse_with("the JSON has no `to`, `data`, `calls`, `transactions` or `types`", FORMS),
    };
    // WalletConnect names the chain beside the request.
    let outer_chain = fields.get(&["chainId"], chain_id).ok().flatten();
    let chain = match &mut inner {
        Submission::Evm(transaction) => &mut transaction.chain_id,
        Submission::EvmBatch(batch) => &mut batch.chain_id,
        Submission::Safe(safe) => &mut safe.chain_id,
        _ => return Ok(inner),
    };
    if let Some((own, outer)) = chain.zip(outer_chain).filter(|(own, outer)| own != outer && *outer != 0) {
        let message = format!("the transaction is for chain {own}, and the request around it for chain {outer}");
        return refuse_with(message, "keep only the `chainId` that is meant");
    }
    *chain = chain.or(outer_chain);
    Ok(inner)
}

fn from_method(method: &str, params: &Value, place: Place) -> Result<Submission> {
    match (method.trim_start_matches("solana_"), params.as_array().map(Vec::as_slice)) {
        ("personal_sign" | "eth_sign" | "signMessage", _) => refuse_with(
            "this asks to sign a plain message, whose effect only the program that checks it knows",
            "Inquest inspects transactions and EIP-712 typed data",
        ),
        ("eth_call" | "eth_estimateGas", Some([_, _, _, ..])) => {
            refuse_with("the request overrides state, which an inspection does not", "give its first parameter alone")
        }
        // The second parameter is a block or the node's options.
        ("eth_call" | "eth_estimateGas" | "sendTransaction" | "simulateTransaction", Some([first, _])) => {
            read(first, place)
        }
        _ => read(params, place),
    }
}
