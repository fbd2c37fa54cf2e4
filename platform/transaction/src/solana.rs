//! Solana's wire format, in every version.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use solana_message::{Address, VersionedMessage, inline_nonce::is_advance_nonce_instruction_data, v1};
use solana_transaction::versioned::VersionedTransaction;
use wincode::ReadError;

use crate::{
    Submission, SubmissionError,
    error::{Result, refuse, refuse_with},
    paste::FORMS,
};

/// What fits in one packet, and so the limit before version 1.
const MAX_PACKET_BYTES: usize = 1232;
/// The largest transaction in base58, whose decoding takes quadratic time.
const MAX_TEXT_CHARS: usize = v1::MAX_TRANSACTION_SIZE * 137 / 100 + 1;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The message of a whole transaction's bytes.
pub fn solana_message(transaction: &[u8]) -> Result<VersionedMessage> {
    checked(wincode::deserialize_exact::<VersionedTransaction>(transaction).map_err(unreadable)?.message)
}

/// A whole transaction's bytes, with zeros where the signatures belong.
pub fn unsigned_solana_transaction(message: &VersionedMessage) -> Vec<u8> {
    let signatures = vec![Default::default(); message.header().num_required_signatures.into()];
    // Writing fails only for lists that are longer than a sanitized message's.
    wincode::serialize(&VersionedTransaction { signatures, message: message.clone() }).unwrap_or_default()
}

/// Whether it has a nonce in place of a blockhash, which the System program's first instruction then advances.
pub fn has_durable_nonce(message: &VersionedMessage) -> bool {
    message.instructions().first().is_some_and(|first| {
        message.static_account_keys().get(usize::from(first.program_id_index)) == Some(&Address::default())
            && is_advance_nonce_instruction_data(&first.data)
    })
}

pub(crate) fn bare_message(bytes: &[u8]) -> Result<VersionedMessage> {
    checked(wincode::deserialize_exact(bytes).map_err(unreadable)?)
}

pub(crate) fn signature(text: &str) -> Option<[u8; 64]> {
    let mut bytes = [0; 64];
    (bs58::decode(text).onto(&mut bytes) == Ok(64)).then_some(bytes)
}

pub(crate) fn from_text(text: &str) -> Result<Submission> {
    if let Some(signature) = signature(text) {
        // Wallets export keys in the very same shape, and a signature is sent to a node.
        if ed25519_dalek::SigningKey::from_keypair_bytes(&signature).is_ok() {
            return refuse_with(
                "this is a private key, not a signature",
                "it was neither sent nor stored; keep it secret",
            );
        }
        return Ok(Submission::SolanaSignature { signature });
    }
    if text.contains("..") || text.contains('…') {
        return refuse("the input is cut off: a part was replaced by dots");
    }
    if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=-_".contains(&byte)) {
        return refuse_with("this is not a transaction: it is not JSON, hex, base64 or base58", FORMS);
    }
    if text.len() > MAX_TEXT_CHARS {
        return refuse(format!(
            "the input is too large for a Solana transaction, which has at most {} bytes",
            v1::MAX_TRANSACTION_SIZE
        ));
    }
    let base58 = bs58::decode(text).into_vec().ok();
    if base58.as_ref().is_some_and(|bytes| bytes.len() < 64) {
        return refuse_with("this is not a transaction, and too short for a Solana signature", FORMS);
    }
    let base64 = BASE64.decode(text.replace('-', "+").replace('_', "/")).ok();
    the_one_reading(base58.into_iter().chain(base64).map(|bytes| from_bytes(&bytes)).collect())
}

pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Submission> {
    let readings = [solana_message(bytes), bare_message(bytes)];
    the_one_reading(readings.into_iter().map(|reading| reading.map(|message| Submission::Solana { message })).collect())
}

/// Nothing marks the encoding, or whether signatures are there, so each is tried.
fn the_one_reading(readings: Vec<Result<Submission>>) -> Result<Submission> {
    let valid: Vec<_> = readings.iter().flatten().collect();
    match valid.as_slice() {
        [only] => Ok((*only).clone()),
        [_, _, ..] => {
            refuse_with("the input reads as two different Solana transactions", "give the whole transaction in base64")
        }
        [] => {
            // A reading that got as far as a message has the better complaint.
            let errors = readings.into_iter().filter_map(Result::err);
            let best = errors.min_by_key(|error| error.hint == FORMS);
            best.map_or_else(|| refuse("the base64 is cut off, or has characters after its end"), Err)
        }
    }
}

fn checked(message: VersionedMessage) -> Result<VersionedMessage> {
    message.sanitize().or_else(|cause| refuse(format!("the Solana message contradicts itself: {cause}")))?;
    let limit = if matches!(message, VersionedMessage::V1(_)) { v1::MAX_TRANSACTION_SIZE } else { MAX_PACKET_BYTES };
    match unsigned_solana_transaction(&message).len() {
        size if size > limit => refuse_with(
            format!("the Solana transaction is too large: signed, it has {size} bytes, and its version allows {limit}"),
            "no node would take it; split it",
        ),
        _ => Ok(message),
    }
}

fn unreadable(error: ReadError) -> SubmissionError {
    let cause = match error {
        ReadError::Io(_) => "it is cut off".into(),
        ReadError::TrailingBytes => "more bytes follow its end".into(),
        ReadError::InvalidTagEncoding(version) => format!("its version, {version}, is unknown"),
        other => other.to_string(),
    };
    SubmissionError::new(format!("this is not a whole Solana transaction or message: {cause}")).with_hint(FORMS)
}
