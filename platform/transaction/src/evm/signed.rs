//! Recovers who signed. The signatures go no further than this.

use alloy::{
    consensus::{SignableTransaction, TxEip1559, TxEip2930, TxEip4844, TxEip7702, TxLegacy, crypto::secp256k1},
    eips::eip7702::{self, SignedAuthorization},
    primitives::{Address, B256, Signature, U256, normalize_v},
};
use serde_json::Value;

use super::request::AUTHORIZATIONS;
use crate::{
    Authorization, EvmTransaction,
    error::{Result, refuse, refuse_with},
    fields::{Fields, address, bytes, list, number},
};

pub(super) const INVALID_SIGNATURE: &str = "the signature is invalid, so the transaction has no sender";

/// A signature's numbers, as they were written.
struct Parts {
    parity: u8,
    r: U256,
    s: U256,
}

pub(super) fn recovered(signed: &SignedAuthorization) -> Authorization {
    let eip7702::Authorization { chain_id, address, nonce } = *signed.inner();
    Authorization { chain_id, delegate: address, nonce, authority: signed.recover_authority().ok() }
}

/// One that is yet unsigned is taken to be the sender's, who is about to be asked for it.
pub(super) fn authorization(value: &Value, sender: Option<Address>) -> Result<Authorization> {
    let fields = Fields::of(value)?;
    let entry = recovered(&signed_authorization(value)?);
    if parts(&fields)?.is_some() {
        return Ok(entry);
    }
    match fields.get(&["authority"], address)?.or(sender) {
        None => refuse_with("it is unsigned, and the transaction has no sender", "name the sender with --from"),
        authority => Ok(Authorization { authority, ..entry }),
    }
}

/// The sender of a request that carries a signature.
pub(super) fn sender(fields: &Fields<'_>, transaction: &EvmTransaction) -> Result<Option<Address>> {
    let Some(Parts { parity, r, s }) = parts(fields)? else { return Ok(None) };
    let authorizations = fields.get(&AUTHORIZATIONS, |value| list(value, signed_authorization))?.unwrap_or_default();
    let hash = signing_hash(transaction.clone(), authorizations);
    secp256k1::recover_signer(&Signature::new(r, s, parity == 1), hash).map(Some).or_else(|_| refuse(INVALID_SIGNATURE))
}

fn signed_authorization(value: &Value) -> Result<SignedAuthorization> {
    let fields = Fields::of(value)?;
    let inner = eip7702::Authorization {
        chain_id: fields.require(&["chainId"], number)?,
        address: fields.require(&["address", "contractAddress"], address)?,
        nonce: fields.require(&["nonce"], number)?,
    };
    let Parts { parity, r, s } = parts(&fields)?.unwrap_or(Parts { parity: 0, r: U256::ZERO, s: U256::ZERO });
    Ok(SignedAuthorization::new_unchecked(inner, parity, r, s))
}

/// ethers nests the numbers, or joins them as bytes; others put them beside the other fields.
fn parts(fields: &Fields<'_>) -> Result<Option<Parts>> {
    let read = || match fields.get(&["signature", "sig"], Ok)? {
        Some(nested) if nested.is_object() => parts(&Fields::of(nested)?),
        Some(joined) => {
            let signature = Signature::from_raw(&bytes(joined)?).or_else(refuse)?;
            Ok(Some(Parts { parity: signature.v().into(), r: signature.r(), s: signature.s() }))
        }
        None => {
            let (r, s) =
                (fields.get(&["r"], number)?.unwrap_or_default(), fields.get(&["s"], number)?.unwrap_or_default());
            if (r, s) == (U256::ZERO, U256::ZERO) {
                return Ok(None);
            }
            let parity = match fields.get(&["yParity"], number)? {
                Some(parity) => parity,
                None => normalize_v(fields.require(&["v"], number)?).map_or(u8::MAX, u8::from),
            };
            Ok(Some(Parts { parity, r, s }))
        }
    };
    // The cause could quote a part of it.
    read().or_else(|_| refuse("the signature is malformed: it needs `r`, `s`, and `yParity` or `v`"))
}

/// Libraries leave out the fields that are zero.
fn signing_hash(transaction: EvmTransaction, authorization_list: Vec<SignedAuthorization>) -> B256 {
    let tx_type = transaction.tx_type.unwrap_or(match &transaction {
        _ if !authorization_list.is_empty() => 4,
        EvmTransaction { blob_hashes, .. } if !blob_hashes.is_empty() => 3,
        EvmTransaction { max_fee_per_gas: Some(_), .. } => 2,
        EvmTransaction { access_list, .. } => (!access_list.is_empty()).into(),
    });
    let EvmTransaction { to, value, data: input, access_list, blob_hashes: blob_versioned_hashes, .. } = transaction;
    let [chain_id, nonce, gas_limit] =
        [transaction.chain_id, transaction.nonce, transaction.gas].map(Option::unwrap_or_default);
    let [gas_price, max_fee_per_gas, max_priority_fee_per_gas, max_fee_per_blob_gas] = [
        transaction.gas_price,
        transaction.max_fee_per_gas,
        transaction.max_priority_fee_per_gas,
        transaction.max_fee_per_blob_gas,
    ]
    .map(Option::unwrap_or_default);
    let (kind, to) = (to.into(), to.unwrap_or_default());
    match tx_type {
        0 => TxLegacy { chain_id: transaction.chain_id, nonce, gas_price, gas_limit, to: kind, value, input }
            .signature_hash(),
        1 => TxEip2930 { chain_id, nonce, gas_price, gas_limit, to: kind, value, access_list, input }.signature_hash(),
        2 => TxEip1559 {
            chain_id,
            nonce,
            gas_limit,
            max_fee_per_gas,
            max_priority_fee_per_gas,
            to: kind,
            value,
            access_list,
            input,
        }
        .signature_hash(),
        3 => TxEip4844 {
            chain_id,
            nonce,
            gas_limit,
            max_fee_per_gas,
            max_priority_fee_per_gas,
            to,
            value,
            access_list,
            blob_versioned_hashes,
            max_fee_per_blob_gas,
            input,
        }
        .signature_hash(),
        _ => TxEip7702 {
            chain_id,
            nonce,
            gas_limit,
            max_fee_per_gas,
            max_priority_fee_per_gas,
            to,
            value,
            access_list,
            authorization_list,
            input,
        }
        .signature_hash(),
    }
}
