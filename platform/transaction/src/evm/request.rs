//! A transaction or an EIP-5792 batch as JSON.

use alloy::{eips::eip2930::AccessListItem, primitives::Address};
use serde_json::Value;

use super::signed;
use crate::{
    Batch, Call, EvmTransaction, Submission,
    error::{Result, refuse, refuse_with},
    fields::{Fields, address, bytes, chain_id, flag, list, number, word},
};

pub(crate) const FROM: [&str; 3] = ["from", "account", "signer"];
pub(crate) const TO: [&str; 2] = ["to", "target"];
pub(crate) const DATA: [&str; 3] = ["data", "input", "calldata"];
pub(super) const CHAIN: [&str; 2] = ["chainId", "chain"];
pub(super) const AUTHORIZATIONS: [&str; 2] = ["authorizationList", "authorizations"];
/// The fields that decide what a transaction does.
const DECISIVE: [&str; 8] = ["from", "to", "value", "data", "input", "chainId", "chain", "authorizationList"];
/// Types by their numbers, as viem names them.
const TYPE_NAMES: [&str; 5] = ["legacy", "eip2930", "eip1559", "eip4844", "eip7702"];

impl EvmTransaction {
    /// Reads a transaction of any type as a node gives it, alone or in a block.
    pub fn from_node(json: &Value) -> Result<Self> {
        let fields = Fields::of(json)?;
        Ok(Self { mint: fields.get(&["mint"], number)?, ..transaction(&fields, None)? })
    }
}

pub(crate) fn read(fields: &Fields<'_>, sender: Option<Address>) -> Result<EvmTransaction> {
    refuse_misleading(fields)?;
    let mut transaction = transaction(fields, sender)?;
    if fields.has(&["blobs"]) && transaction.blob_hashes.is_empty() {
        return refuse_with(
            "the request has blobs, but not their hashes",
            "give `blobVersionedHashes`, or the raw bytes",
        );
    }
    if transaction.from.is_none() {
        transaction.from = signed::sender(fields, &transaction)?;
    }
    // ethers writes zero for a limit that the wallet is yet to choose.
    transaction.gas = transaction.gas.filter(|gas| *gas != 0);
    Ok(transaction)
}

pub(crate) fn batch(fields: &Fields<'_>) -> Result<Submission> {
    fields.refuse_misspelt(&DECISIVE)?;
    let chain = fields.get(&CHAIN, chain_id)?;
    let from = fields.get(&FROM, address)?;
    let own_call = |value| {
        let fields = Fields::of(value)?;
        let is_foreign = fields.get(&CHAIN, chain_id)?.is_some_and(|own| Some(own) != chain)
            || fields.get(&FROM, address)?.is_some_and(|own| Some(own) != from);
        if is_foreign || fields.has(&AUTHORIZATIONS) {
            return refuse_with("the call has a chain, a sender or authorizations of its own", "inspect it alone");
        }
        refuse_misleading(&fields)?;
        call(&fields)
    };
    Ok(Submission::EvmBatch(Batch {
        chain_id: chain,
        from,
        atomic_required: fields.get(&["atomicRequired", "forceAtomic"], flag)?.unwrap_or_default(),
        calls: fields.require(&["calls"], |calls| list(calls, own_call))?,
    }))
}

pub(super) fn call(fields: &Fields<'_>) -> Result<Call> {
    Ok(Call {
        to: fields.get(&TO, |to| if to == "0x" { Ok(None) } else { address(to).map(Some) })?.flatten(),
        value: fields.get(&["value"], number)?.unwrap_or_default(),
        data: fields.get(&DATA, bytes)?.unwrap_or_default(),
    })
}

/// What no chain would take, in whichever form it came.
pub(crate) fn check(transaction: &EvmTransaction) -> Result<()> {
    let needs_target = !transaction.authorizations.is_empty() || !transaction.blob_hashes.is_empty();
    match transaction {
        EvmTransaction { tx_type: Some(tx_type @ 5..), .. } => refuse_with(
            format!("transactions of type {tx_type:#04x} cannot be run before they are mined"),
            "if it was mined, give its hash",
        ),
        // ethers' `toJSON` leaves both out.
        EvmTransaction { tx_type: Some(3), blob_hashes, .. } if blob_hashes.is_empty() => {
            refuse_with("it is of type 3, but has no `blobVersionedHashes`", "add them, or give its raw bytes")
        }
        EvmTransaction { tx_type: Some(4), authorizations, .. } if authorizations.is_empty() => {
            refuse_with("it is of type 4, but has no `authorizationList`", "add it, or give its raw bytes")
        }
        EvmTransaction { to: None, .. } if needs_target => {
            refuse("`to` is missing, and blobs and authorizations need one")
        }
        EvmTransaction { to: None, data, .. } if data.is_empty() => {
            refuse("the transaction has neither `to` nor init code")
        }
        EvmTransaction { gas_price: Some(_), max_fee_per_gas: Some(_), .. } => refuse("it has two kinds of gas price"),
        _ => Ok(()),
    }
}

/// Fields whose meaning would be lost if they were ignored.
pub(super) fn refuse_misleading(fields: &Fields<'_>) -> Result<()> {
    if fields.has(&["sender"]) && fields.has(&["callData"]) && !fields.has(&TO) {
        return refuse_with("this is an ERC-4337 user operation", "give the calls that it makes, as an EIP-5792 batch");
    }
    if !fields.has(&DATA) && fields.has(&["abi", "functionName", "args", "function"]) {
        return refuse_with(
            "the call is not encoded: it has no `data`",
            "encode it, with viem's encodeFunctionData or `cast calldata`",
        );
    }
    if !fields.has(&DATA) && !fields.has(&["value"]) && fields.has(&["amount"]) {
        return refuse_with("`amount` is no field of a transaction; is it `value`?", "correct or remove it");
    }
    fields.refuse_misspelt(&DECISIVE)
}

fn transaction(fields: &Fields<'_>, sender: Option<Address>) -> Result<EvmTransaction> {
    let Call { to, value, data } = call(fields)?;
    let from = fields.get(&FROM, address)?;
    let tx_type = fields.get(&["type"], tx_type)?;
    let gas_price = fields.get(&["gasPrice"], number)?;
    // Nodes give the price that was paid beside the caps, and some give caps for a transaction that has none.
    let has_caps = !(matches!(tx_type, Some(0 | 1)) && gas_price.is_some());
    let max_fee_per_gas = fields.get(&["maxFeePerGas"], number)?.filter(|_| has_caps);
    let authorization = |entry| signed::authorization(entry, from.or(sender));
    Ok(EvmTransaction {
        tx_type,
        chain_id: fields.get(&CHAIN, chain_id)?.filter(|id| *id != 0),
        from,
        to,
        value,
        data,
        nonce: fields.get(&["nonce"], number)?,
        gas: fields.get(&["gas", "gasLimit"], number)?,
        gas_price: gas_price.filter(|_| max_fee_per_gas.is_none()),
        max_fee_per_gas,
        max_priority_fee_per_gas: fields.get(&["maxPriorityFeePerGas"], number)?.filter(|_| has_caps),
        max_fee_per_blob_gas: fields.get(&["maxFeePerBlobGas"], number)?,
        access_list: fields.get(&["accessList"], |items| list(items, access))?.unwrap_or_default().into(),
        blob_hashes: fields.get(&["blobVersionedHashes"], |hashes| list(hashes, word))?.unwrap_or_default(),
        authorizations: fields.get(&AUTHORIZATIONS, |entries| list(entries, authorization))?.unwrap_or_default(),
        mint: None,
    })
}

fn tx_type(value: &Value) -> Result<u8> {
    (0..).zip(TYPE_NAMES).find(|(_, name)| value == name).map_or_else(|| number(value), |(tx_type, _)| Ok(tx_type))
}

/// An object, or ethers' pair.
fn access(value: &Value) -> Result<AccessListItem> {
    let (account, keys) = match value.as_array().map(Vec::as_slice) {
        Some([account, keys]) => (account, Some(keys)),
        _ => (Fields::of(value)?.require(&["address"], Ok)?, Fields::of(value)?.get(&["storageKeys"], Ok)?),
    };
    let keys = keys.map_or(Ok(&[][..]), |keys| {
        keys.as_array().map(Vec::as_slice).map_or_else(|| refuse("the storage keys are no list"), Ok)
    })?;
    Ok(AccessListItem { address: address(account)?, storage_keys: keys.iter().map(word).collect::<Result<_>>()? })
}
