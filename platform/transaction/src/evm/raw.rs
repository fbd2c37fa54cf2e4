//! EIP-2718 bytes, signed or not.

use alloy::{
    consensus::{EthereumTxEnvelope, Transaction, TxEip4844Variant, TypedTransaction, transaction::SignerRecoverable},
    eips::{Decodable2718, eip7594::BlobTransactionSidecarVariant},
    primitives::{Address, U256},
    rlp::{self, Header, PayloadView},
};

use super::signed::{INVALID_SIGNATURE, recovered};
use crate::{
    EvmTransaction, Submission,
    error::{Result, refuse, refuse_with},
};

/// Blob transactions may come with their blobs, and with proofs of either kind.
type Envelope = EthereumTxEnvelope<TxEip4844Variant<BlobTransactionSidecarVariant>>;

const AS_A_REQUEST: &str = "if this is call data, give it as {\"from\": …, \"to\": …, \"data\": …}";

pub(crate) fn read(bytes: &[u8]) -> Result<Submission> {
    let (tx_type, mut payload) = match bytes {
        [0xc0..=0xff, ..] => (0, bytes),
        [tx_type @ 1..=4, payload @ ..] => (*tx_type, payload),
        [tx_type @ ..0x80, 0xf8..=0xfa, ..] if !is_call_data(bytes) => {
            return refuse_with(
                format!("transactions of type {tx_type:#04x} cannot be read from their bytes"),
                "if it was mined, give its hash",
            );
        }
        _ => return unreadable(bytes, "they start with no transaction's type"),
    };
    let fields = match Header::decode_raw(&mut payload) {
        Ok(PayloadView::List(fields)) if payload.is_empty() => fields,
        Ok(PayloadView::List(_)) => return unreadable(bytes, "more bytes follow its end"),
        Err(rlp::Error::InputTooShort) => return unreadable(bytes, "it is cut off"),
        Ok(PayloadView::String(_)) | Err(_) => return unreadable(bytes, "they hold no list of fields"),
    };
    // EIP-155 puts zeros where a legacy transaction's signature will be, and some tools do so for every type.
    let has_blank_signature = matches!(fields.as_slice(), [.., r, s] if [r, s].iter().all(|field| rlp::decode_exact(field) == Ok(U256::ZERO)));
    let transaction = match Envelope::decode_2718_exact(bytes) {
        Ok(signed) if has_blank_signature && tx_type != 0 => describe(&signed, None),
        Ok(signed) if !has_blank_signature => {
            // Only blocks before Homestead took a signature with a high `s`.
            describe(&signed, Some(signed.recover_signer().or_else(|_| refuse(INVALID_SIGNATURE))?))
        }
        Err(cause) if tx_type == 0 && fields.len() > 6 && !has_blank_signature => return malformed(tx_type, cause),
        _ => {
            describe(&TypedTransaction::decode_unsigned(&mut &*bytes).or_else(|cause| malformed(tx_type, cause))?, None)
        }
    };
    Ok(Submission::Evm(transaction.into()))
}

fn describe(transaction: &impl Transaction, from: Option<Address>) -> EvmTransaction {
    EvmTransaction {
        tx_type: Some(transaction.ty()),
        chain_id: transaction.chain_id().filter(|id| *id != 0),
        from,
        to: transaction.to(),
        value: transaction.value(),
        data: transaction.input().clone(),
        nonce: Some(transaction.nonce()),
        // A library writes zero for a limit that the wallet is yet to choose.
        gas: Some(transaction.gas_limit()).filter(|gas| *gas != 0 || from.is_some()),
        gas_price: transaction.gas_price(),
        max_fee_per_gas: transaction.is_dynamic_fee().then(|| transaction.max_fee_per_gas()),
        max_priority_fee_per_gas: transaction.max_priority_fee_per_gas(),
        max_fee_per_blob_gas: transaction.max_fee_per_blob_gas(),
        access_list: transaction.access_list().cloned().unwrap_or_default(),
        blob_hashes: transaction.blob_versioned_hashes().unwrap_or_default().to_vec(),
        authorizations: transaction.authorization_list().unwrap_or_default().iter().map(recovered).collect(),
        mint: None,
    }
}

fn is_call_data(bytes: &[u8]) -> bool {
    bytes.len() % 32 == 4
}

fn unreadable<T>(bytes: &[u8], cause: &str) -> Result<T> {
    match bytes.len() {
        length @ 5..=33 => {
            refuse(format!("this is no transaction, and no hash: it has {length} bytes, and a hash has 32"))
        }
        _ if is_call_data(bytes) => {
            refuse_with(format!("the bytes are not a whole transaction: {cause}"), AS_A_REQUEST)
        }
        _ => refuse(format!("the bytes are not a whole transaction: {cause}")),
    }
}

fn malformed<T>(tx_type: u8, cause: impl std::fmt::Display) -> Result<T> {
    refuse(format!("the bytes do not have the fields of a transaction of type {tx_type}: {cause}"))
}
