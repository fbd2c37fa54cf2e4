//! A Safe's transaction, as its service, its SDK and its Transaction Builder write it. Confirmations are never read.

use alloy::{
    dyn_abi::{JsonAbiExt, Specifier},
    json_abi::{Function, Param, StateMutability},
    primitives::{Address, Bytes},
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    request::{CHAIN, DATA, call, refuse_misleading},
    values::{Dialect, check_type_names, normalise},
};
use crate::{
    Call, SafeAction, SafeTransaction, Submission,
    error::{Result, refuse, refuse_with},
    fields::{Fields, address, chain_id, list, number, text, word},
};

const SAFE: [&str; 2] = ["safe", "safeAddress"];

pub(crate) fn is_safe(fields: &Fields<'_>) -> bool {
    fields.has(&["to"]) && (fields.has(&SAFE) || fields.has(&["safeTxGas", "operation"]))
}

pub(crate) fn read(fields: &Fields<'_>, sender: Option<Address>) -> Result<Submission> {
    refuse_misleading(fields)?;
    let safe = fields.get(&SAFE, address)?.or(sender).map_or_else(unnamed, Ok)?;
    Ok(Submission::Safe(transaction(fields, safe, fields.get(&CHAIN, chain_id)?)?.into()))
}

pub(super) fn transaction(fields: &Fields<'_>, safe: Address, chain_id: Option<u64>) -> Result<SafeTransaction> {
    Ok(SafeTransaction {
        chain_id,
        safe,
        action: action(fields, call(fields)?)?,
        safe_tx_gas: fields.get(&["safeTxGas"], number)?.unwrap_or_default(),
        base_gas: fields.get(&["baseGas", "dataGas"], number)?.unwrap_or_default(),
        gas_price: fields.get(&["gasPrice"], number)?.unwrap_or_default(),
        gas_token: fields.get(&["gasToken"], address)?.unwrap_or_default(),
        refund_receiver: fields.get(&["refundReceiver"], address)?.unwrap_or_default(),
        nonce: fields.get(&["nonce"], number)?,
        claimed_hash: fields.get(&["safeTxHash", "contractTransactionHash"], word)?,
    })
}

/// Any Safe can import a Builder file, so the user's choice overrules the file's.
pub(crate) fn from_builder(fields: &Fields<'_>, sender: Option<Address>) -> Result<Submission> {
    let mut actions = fields.require(&["transactions"], |entries| list(entries, builder_entry))?;
    let action = match actions.len() {
        0 => return refuse("the Builder file has no transactions"),
        1 => actions.remove(0),
        _ if actions.iter().any(|action| matches!(action, SafeAction::DelegateCall(_))) => {
            let hint = "give the Safe transaction that was made from it";
            return refuse_with(
                "the file asks for a delegatecall, which the Builder would turn into a plain call",
                hint,
            );
        }
        _ => SafeAction::Calls(actions.iter().flat_map(SafeAction::calls).cloned().collect()),
    };
    let origin = fields.get(&["meta"], |meta| Fields::of(meta)?.get(&["createdFromSafeAddress"], address))?.flatten();
    let safe = sender.or(fields.get(&SAFE, address)?).or(origin).map_or_else(unnamed, Ok)?;
    let transaction = transaction(fields, safe, fields.get(&CHAIN, chain_id)?)?;
    Ok(Submission::Safe(SafeTransaction { action, ..transaction }.into()))
}

fn unnamed() -> Result<Address> {
    refuse_with("this is a Safe's transaction, but it does not say which Safe's", "name the Safe with --from")
}

fn action(fields: &Fields<'_>, call: Call) -> Result<SafeAction> {
    match fields.get(&["operation"], number::<u8>)? {
        None | Some(0) => Ok(SafeAction::Call(call)),
        Some(1) => Ok(SafeAction::DelegateCall(call)),
        Some(other) => {
            refuse(format!("`operation` is {other}, but a Safe knows only 0, a call, and 1, a delegatecall"))
        }
    }
}

fn builder_entry(value: &Value) -> Result<SafeAction> {
    let fields = Fields::of(value)?;
    refuse_misleading(&fields)?;
    fields.require(&["to"], address)?;
    let mut call = call(&fields)?;
    if let Some(method) = fields.get(&["contractMethod"], Ok)? {
        let encoded = encode(method, fields.get(&["contractInputsValues"], Ok)?.unwrap_or(&Value::Null));
        // The Builder sends `data` if there is any, but shows its reader the method.
        if !fields.has(&DATA) {
            call.data = encoded?;
        } else if encoded.is_ok_and(|encoded| encoded != call.data) {
            return refuse_with(
                "`data` is not the call that `contractMethod` describes",
                "keep only the one that is meant",
            );
        }
    }
    action(&fields, call)
}

fn encode(method: &Value, values: &Value) -> Result<Bytes> {
    check_type_names(method)?;
    let method = Fields::of(method)?;
    let name = method.require(&["name"], text)?;
    let inputs =
        method.get(&["inputs"], |inputs| Vec::<Param>::deserialize(inputs).or_else(refuse))?.unwrap_or_default();
    if inputs.is_empty() && matches!(name, "receive" | "fallback") {
        return Ok(Bytes::new());
    }
    let argument = |(position, input): (usize, &Param)| {
        let key = if input.name.is_empty() { position.to_string() } else { input.name.clone() };
        let read = || {
            let ty = input.resolve().or_else(refuse)?;
            let value = normalise(&ty, values.get(&key).unwrap_or(&Value::Null), Dialect::Builder)?;
            ty.coerce_json(&value).or_else(refuse)
        };
        read().map_err(|error| error.within(&key).within("contractInputsValues"))
    };
    let arguments = inputs.iter().enumerate().map(argument).collect::<Result<Vec<_>>>()?;
    let function =
        Function { name: name.into(), inputs, outputs: Vec::new(), state_mutability: StateMutability::Payable };
    function.abi_encode_input(&arguments).map(Bytes::from).or_else(refuse)
}
