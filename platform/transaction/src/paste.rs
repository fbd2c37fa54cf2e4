//! Tells the forms of input apart.

use alloy::primitives::{Address, B256};
use inquest_policies::{Catalogue, ExplorerPage, Family, Network, strip_hex_prefix, unwrapped};
use serde_json::Value;

use crate::{
    SafeAction, Submission,
    contents::solana_signers,
    error::{Result, refuse, refuse_with},
    evm,
    fields::from_hex,
    json,
    signatures::starts_with_signed_transaction,
    solana,
    wrapper::{self, Place},
};

/// Room for a transaction with six blobs in hex, the most that Ethereum allows.
pub const MAX_TEXT_BYTES: usize = 2 << 20;
pub(crate) const FORMS: &str = "give a JSON request, raw bytes in hex, a Safe transaction, EIP-712 typed data, a Solana \
    transaction in base64 or base58, or a transaction's hash, signature or explorer link";

/// A submission as a person gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pasted {
    /// The submission.
    pub submission: Submission,
    /// The network, if a link or a prefix names one.
    pub network: Option<&'static Network>,
}

impl Submission {
    /// Reads any form of input.
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_value(&text.into())
    }

    /// Reads text, a request that is already JSON, or the canonical JSON.
    pub fn from_value(value: &Value) -> Result<Self> {
        Ok(Pasted::read(value, None)?.submission)
    }
}

impl Pasted {
    /// As [`Self::read`], for a sender of either family. On Solana it must be one of the signers.
    pub fn read_from(value: &Value, sender: Option<inquest_policies::Address>) -> Result<Self> {
        let signer = match sender {
            None => return Self::read(value, None),
            Some(inquest_policies::Address::Evm(sender)) => return Self::read(value, Some(sender)),
            Some(signer) => signer,
        };
        let pasted = Self::read(value, None)?;
        match &pasted.submission {
            Submission::Solana { message } if solana_signers(message).contains(&signer) => Ok(pasted),
            // Its signers are known once its record is read.
            Submission::SolanaSignature { .. } => Ok(pasted),
            _ => {
                refuse_with(format!("{signer} is not one of its signers"), "give --from an address that is to sign it")
            }
        }
    }

    /// Reads text or JSON. `sender` is for an input that names none; it is an error if the input names another.
    pub fn read(value: &Value, sender: Option<Address>) -> Result<Self> {
        let size = value.as_str().map_or_else(|| value.to_string().len(), str::len);
        if size > MAX_TEXT_BYTES {
            return refuse_with("the input is too large: the limit is 2 MiB", "give one transaction, and nothing else");
        }
        let mut pasted = match value.as_str().map(unwrapped).filter(|text| is_located(text)) {
            Some(text) => located(text)?,
            None => Self { submission: wrapper::read(value, Place { sender, depth: 0 })?, network: None },
        };
        check(&pasted.submission)?;
        sender.map_or(Ok(()), |sender| set_sender(&mut pasted.submission, sender))?;
        Ok(pasted)
    }
}

/// Reads text that is no link.
pub(crate) fn from_text(text: &str, place: Place) -> Result<Submission> {
    // Logs and wallets' requests hold JSON as a string, with its quotes escaped.
    let unescaped = serde_json::from_str::<String>(text.trim_start_matches('\u{feff}'));
    let text = unwrapped(unescaped.as_deref().unwrap_or(text));
    // A Markdown fence names its language.
    let fenced = text.split_once('\n').filter(|(first, _)| ["json", "js", "text"].contains(&first.trim_end()));
    let text = fenced.map_or(text, |(_, rest)| rest.trim_start());
    if text.starts_with(['{', '[']) || (text.starts_with("//") && text.contains('{')) {
        return wrapper::read(&json::parse(text)?, place);
    }
    let joined: String = text.split_whitespace().map(|line| line.trim_end_matches('\\')).collect();
    if joined.is_empty() {
        return refuse_with("the input is empty", FORMS);
    }
    if joined.parse::<inquest_policies::Address>().is_ok() {
        return refuse_with("this is an address, not a transaction", "`inquest report` tells what an address is");
    }
    let is_bare_hex = joined.bytes().all(|byte| byte.is_ascii_hexdigit());
    match strip_hex_prefix(&joined).or(is_bare_hex.then_some(&joined)) {
        Some(digits) => from_bytes(&from_hex(digits)?),
        None => solana::from_text(&joined),
    }
}

pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Submission> {
    match B256::try_from(bytes) {
        Ok(hash) => Ok(Submission::EvmHash { hash, chain_id: None }),
        Err(_) => evm::raw::read(bytes).or_else(|error| solana::from_bytes(bytes).map_err(|_| error)),
    }
}

/// Whether it is a link, or has a network's name in front. Neither base58 nor base64 has a colon or a dot.
fn is_located(text: &str) -> bool {
    let is_link = text.split_once('/').is_some_and(|(host, _)| host.contains('.') && !host.contains(".."));
    !text.contains(['{', '[', '\n']) && (is_link || text.contains(':'))
}

fn located(text: &str) -> Result<Pasted> {
    let hint = "give the transaction's hash or signature itself, and name its network with --network";
    let (network, name) = match text.split_once(':').filter(|_| !text.contains('/')) {
        Some((prefix, name)) => {
            let network = Catalogue::built_in().find(prefix);
            (network.or_else(|_| refuse_with("what stands before the colon is no network's name", FORMS))?, name.into())
        }
        None => match ExplorerPage::of(text).or_else(|error| refuse_with(error, hint))? {
            ExplorerPage { network, kind, name } if kind == "tx" => (network, name),
            _ => return refuse_with("the link is not to the page of a transaction", hint),
        },
    };
    let submission = match (from_text(&name, Place::default())?, network.family()) {
        (Submission::EvmHash { hash, .. }, Family::Evm) => Submission::EvmHash { hash, chain_id: network.chain_id() },
        (landed @ Submission::SolanaSignature { .. }, Family::Solana) => landed,
        _ => return refuse_with(format!("this is not the name of a transaction on {}", network.title), hint),
    };
    Ok(Pasted { submission, network: Some(network) })
}

/// What holds for every form.
fn check(submission: &Submission) -> Result<()> {
    if submission.payloads().iter().any(|payload| starts_with_signed_transaction(payload)) {
        return refuse_with(
            "its data is itself a signed transaction, which anyone who saw the report could send",
            "give those bytes alone, so that their signature is dropped",
        );
    }
    match submission {
        Submission::Evm(transaction) => evm::request::check(transaction),
        Submission::EvmBatch(batch) if batch.calls.is_empty() => refuse("the batch has no calls"),
        Submission::Safe(safe) if matches!(&safe.action, SafeAction::Calls(calls) if calls.len() < 2) => {
            refuse("the batch has too few calls")
        }
        Submission::Safe(safe) if safe.action.calls().iter().any(|call| call.to.is_none()) => {
            refuse("`to` is missing, and a Safe's call needs one")
        }
        _ => Ok(()),
    }
}

fn set_sender(submission: &mut Submission, sender: Address) -> Result<()> {
    let named = match submission {
        Submission::Evm(transaction) => *transaction.from.get_or_insert(sender),
        Submission::EvmBatch(batch) => *batch.from.get_or_insert(sender),
        Submission::TypedData(typed) => *typed.signer.get_or_insert(sender),
        Submission::Safe(safe) => safe.safe,
        Submission::EvmHash { .. } | Submission::Solana { .. } | Submission::SolanaSignature { .. } => {
            return refuse_with(
                "an EVM sender cannot be given for a mined or a Solana transaction",
                "leave --from out",
            );
        }
    };
    if named == sender {
        Ok(())
    } else {
        refuse_with(format!("the transaction is from {named}, not from {sender}"), "leave --from out")
    }
}
