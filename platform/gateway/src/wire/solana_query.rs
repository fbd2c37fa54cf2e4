//! Solana's indexes and history. Unlike plain accounts, a node may decline to serve them.

use std::{fmt, sync::Arc};

use inquest_evidence::Item;
use inquest_policies::SolanaAddress;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use solana_client::{
    rpc_request::RpcRequest,
    rpc_response::{EncodedTransaction, Response, RpcKeyedAccount, UiLoadedAddresses, UiTransactionStatusMeta},
};
use solana_message::{Address, VersionedMessage, v0::LoadedAddresses};

use super::{
    Request, malformed, parse, result_of,
    solana::{decode_account, decode_accounts},
    solana_details::Details,
};
use crate::{Fault, SolanaAccount, answer::Answer, ledger::Unusable};

const COMMITMENT: &str = "finalized";
const NEWEST_TRANSACTION_VERSION: u8 = 1;

/// One question to a Solana node.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Query {
    /// Accounts with only the first bytes of their data.
    Heads {
        addresses: Vec<SolanaAddress>,
        length: usize,
    },
    LargestAccounts {
        mint: SolanaAddress,
    },
    TokenAccounts {
        owner: SolanaAddress,
        program: SolanaAddress,
    },
    Signatures {
        address: SolanaAddress,
        limit: u16,
    },
    /// By its signature, in base58.
    Transaction(String),
}

/// A transaction that names an address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SolanaSignature {
    /// Its first signature, which is its name.
    pub signature: [u8; 64],
    /// Whether it took effect.
    pub is_success: bool,
}

/// A transaction that is on the chain.
#[derive(Clone, Debug, PartialEq)]
pub struct SolanaTransaction {
    /// The slot of its block.
    pub slot: u64,
    /// What was signed.
    pub message: VersionedMessage,
    /// What its lookup tables gave.
    pub loaded: LoadedAddresses,
    /// What it did.
    pub meta: UiTransactionStatusMeta,
}

// The only floats in it come from JSON, which has no NaN.
impl Eq for SolanaTransaction {}

impl SolanaTransaction {
    /// Its accounts, in the runtime's order.
    pub fn keys(&self) -> impl Iterator<Item = &Address> {
        self.message.static_account_keys().iter().chain(&self.loaded.writable).chain(&self.loaded.readonly)
    }

    /// Whether two records agree on every effect that both keep.
    pub(crate) fn has_effects_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.meta, &other.meta);
        (self.slot, &self.message, &self.loaded) == (other.slot, &other.message, &other.loaded)
            && (&ours.err, ours.fee, &ours.pre_balances, &ours.post_balances)
                == (&theirs.err, theirs.fee, &theirs.pre_balances, &theirs.post_balances)
            && Details::of(ours).agree_with(&Details::of(theirs))
    }
}

#[derive(Deserialize)]
struct WrittenBalance {
    address: SolanaAddress,
}

#[derive(Deserialize)]
struct WrittenSignature {
    signature: String,
    err: Option<Value>,
}

#[derive(Deserialize)]
struct WrittenTransaction {
    slot: u64,
    transaction: EncodedTransaction,
    meta: UiTransactionStatusMeta,
}

impl Query {
    pub(crate) fn addresses(&self) -> Vec<SolanaAddress> {
        match self {
            Self::Heads { addresses, .. } => addresses.clone(),
            Self::LargestAccounts { mint: address } | Self::Signatures { address, .. } => vec![*address],
            Self::TokenAccounts { owner, program } => vec![*owner, *program],
            Self::Transaction(_) => Vec::new(),
        }
    }

    pub(crate) fn request(&self) -> Request {
        let (method, params) = match self {
            Self::Heads { addresses, length } => {
                let slice = json!({ "offset": 0, "length": length });
                let config = json!({ "encoding": "base64", "dataSlice": slice, "commitment": COMMITMENT });
                (RpcRequest::GetMultipleAccounts, json!([addresses, config]))
            }
            Self::LargestAccounts { mint } => {
                (RpcRequest::GetTokenLargestAccounts, json!([mint, { "commitment": COMMITMENT }]))
            }
            Self::TokenAccounts { owner, program } => {
                let config = json!({ "encoding": "base64", "commitment": COMMITMENT });
                (RpcRequest::GetTokenAccountsByOwner, json!([owner, { "programId": program }, config]))
            }
            Self::Signatures { address, limit } => {
                (RpcRequest::GetSignaturesForAddress, json!([address, { "limit": limit, "commitment": COMMITMENT }]))
            }
            Self::Transaction(signature) => {
                let config = json!({
                    "encoding": "base64",
                    "maxSupportedTransactionVersion": NEWEST_TRANSACTION_VERSION,
                    "commitment": COMMITMENT,
                });
                (RpcRequest::GetTransaction, json!([signature, config]))
            }
        };
        Request::new(&method.to_string(), params)
    }

    pub(super) fn decode(&self, item: &Item) -> Result<Answer, Unusable> {
        match self {
            Self::Heads { addresses, .. } => decode_accounts(addresses, item),
            Self::LargestAccounts { .. } => {
                let largest: Response<Vec<WrittenBalance>> = self.served(item)?;
                Ok(Answer::SolanaAddresses(largest.value.into_iter().map(|balance| balance.address).collect()))
            }
            Self::TokenAccounts { .. } => {
                let held: Response<Vec<RpcKeyedAccount>> = self.served(item)?;
                let decode = |RpcKeyedAccount { pubkey, account }| {
                    Ok((pubkey.parse().map_err(|_| malformed())?, decode_account(&account)?))
                };
                let mut held: Vec<(SolanaAddress, SolanaAccount)> =
                    held.value.into_iter().map(decode).collect::<Result<_, Unusable>>()?;
                // Nodes list them in the order of their own indexes.
                held.sort_by_key(|(address, _)| *address);
                Ok(Answer::SolanaTokenAccounts(held.into()))
            }
            Self::Signatures { .. } => {
                let decode = |WrittenSignature { signature, err }| {
                    let signature = bs58::decode(signature).into_vec().ok()?.try_into().ok()?;
                    Some(SolanaSignature { signature, is_success: err.is_none() })
                };
                let written: Vec<WrittenSignature> = self.served(item)?;
                written
                    .into_iter()
                    .map(decode)
                    .collect::<Option<_>>()
                    .map(Answer::SolanaSignatures)
                    .ok_or_else(malformed)
            }
            Self::Transaction(signature) => {
                let absent = || Unusable::Reply("the node has no finalized transaction with that signature".into());
                let written = self.served::<Option<WrittenTransaction>>(item)?.ok_or_else(absent)?;
                written.decode(signature).map(|mined| Answer::SolanaTransaction(Arc::new(mined))).ok_or_else(malformed)
            }
        }
    }

    /// The result. A refusal that waiting does not cure names the setting that would.
    fn served<T: DeserializeOwned>(&self, item: &Item) -> Result<T, Unusable> {
        match result_of(item.header.status, &item.body) {
            Err(error) if matches!(error.fault(), Fault::Rejected | Fault::Denied | Fault::Pruned) => {
                Err(Unusable::Reply(format!(
                    "{error}; name a node that serves {} with --rpc, or in the network's `upstreams` in config.toml",
                    self.request().method
                )))
            }
            _ => parse(item),
        }
    }
}

impl WrittenTransaction {
    fn decode(self, signature: &str) -> Option<SolanaTransaction> {
        let signed = self
            .transaction
            .decode()
            .filter(|signed| signed.signatures.first().is_some_and(|first| first.to_string() == signature))?;
        let UiLoadedAddresses { writable, readonly } =
            Option::from(self.meta.loaded_addresses.clone()).unwrap_or_else(UiLoadedAddresses::default);
        let parse =
            |addresses: Vec<String>| addresses.iter().map(|address| address.parse().ok()).collect::<Option<Vec<_>>>();
        let loaded = LoadedAddresses { writable: parse(writable)?, readonly: parse(readonly)? };
        let lookups = signed.message.address_table_lookups().unwrap_or_default();
        let looked_up = lookups.iter().map(|lookup| lookup.writable_indexes.len() + lookup.readonly_indexes.len());
        (looked_up.sum::<usize>() == loaded.len()).then_some(SolanaTransaction {
            slot: self.slot,
            message: signed.message,
            loaded,
            meta: self.meta,
        })
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Heads { addresses, .. } => {
                write!(f, "the accounts {}", addresses.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::LargestAccounts { mint } => write!(f, "the largest accounts of {mint}"),
            Self::TokenAccounts { owner, .. } => write!(f, "the token accounts of {owner}"),
            Self::Signatures { address, .. } => write!(f, "the recent transactions of {address}"),
            Self::Transaction(signature) => write!(f, "the transaction {signature}"),
        }
    }
}
