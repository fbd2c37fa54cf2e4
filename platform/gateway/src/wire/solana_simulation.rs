//! `simulateTransaction`, for a message alone: the signatures that the format needs are zeros.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use inquest_evidence::Item;
use inquest_policies::SolanaAddress;
use inquest_transaction::unsigned_solana_transaction;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use solana_client::{
    rpc_config::{
        CommitmentConfig, RpcSimulateTransactionAccountsConfig, RpcSimulateTransactionConfig, UiAccountEncoding,
        UiTransactionEncoding,
    },
    rpc_request::RpcRequest,
    rpc_response::{
        Response, TransactionError, UiAccount, UiInnerInstructions, UiTransactionError, UiTransactionTokenBalance,
    },
};
use solana_message::{VersionedMessage, v0::LoadedAddresses};

use super::{Request, malformed, parse, solana::decode_account};
use crate::{SolanaAccount, answer::Answer, ledger::Unusable};

/// A message to simulate.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Trial {
    /// In base64.
    unsigned: String,
    /// Its keys, its lookup tables and the keys that those hold.
    pub(crate) named: Vec<SolanaAddress>,
    writable: Vec<SolanaAddress>,
    replaces_blockhash: bool,
}

/// What a node says that a message would do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SolanaSimulation {
    /// The slot on whose state it ran.
    pub slot: u64,
    /// Why it fails, if it does.
    pub error: Option<SolanaFailure>,
    /// What its programs logged.
    pub logs: Vec<String>,
    /// The compute units that it used.
    pub units: Option<u64>,
    /// Each writable account afterwards, `None` if it is gone. An account that the node did not report is left out,
    /// as all are after a failure.
    pub accounts: BTreeMap<SolanaAddress, Option<SolanaAccount>>,
    /// What its instructions called in turn, where the node tells.
    pub inner_instructions: Option<Vec<UiInnerInstructions>>,
    /// In lamports, where the node tells.
    pub fee: Option<u64>,
    /// Balances before and after, both of this slot, where the node tells.
    pub balances: Option<[SolanaBalances; 2]>,
}

/// What a transaction's accounts hold at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SolanaBalances {
    /// In the order of the transaction's accounts.
    pub lamports: Vec<u64>,
    /// One for each token account.
    pub tokens: Vec<SolanaTokenBalance>,
}

/// What one token account holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SolanaTokenBalance {
    /// Its position among the transaction's accounts.
    pub account_index: u8,
    /// Its token.
    pub mint: SolanaAddress,
    /// Whose it is; old records do not say.
    pub owner: Option<SolanaAddress>,
    /// In base units.
    pub amount: u64,
    /// The mint's.
    pub decimals: u8,
}

/// A transaction's error as the node wrote it, since newer nodes know errors that this release does not.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct SolanaFailure(pub Value);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    /// Required, so that an empty object cannot pass for a success.
    #[serde(deserialize_with = "Option::deserialize")]
    err: Option<SolanaFailure>,
    logs: Option<Vec<String>>,
    units_consumed: Option<u64>,
    accounts: Option<Vec<Option<UiAccount>>>,
    inner_instructions: Option<Vec<UiInnerInstructions>>,
    fee: Option<u64>,
    pre_balances: Option<Vec<u64>>,
    post_balances: Option<Vec<u64>>,
    pre_token_balances: Option<Vec<UiTransactionTokenBalance>>,
    post_token_balances: Option<Vec<UiTransactionTokenBalance>>,
}

impl Trial {
    pub(crate) fn new(message: &VersionedMessage, loaded: &LoadedAddresses) -> Self {
        let keys = || message.static_account_keys().iter().chain(&loaded.writable).chain(&loaded.readonly);
        let tables = message.address_table_lookups().into_iter().flatten().map(|lookup| &lookup.account_key);
        let is_writable =
            |index: &usize| message.is_maybe_writable_with_reserved_addresses(*index, None::<&BTreeSet<_>>);
        let writable = keys().enumerate().filter(|(index, _)| is_writable(index)).map(|(_, key)| key);
        Self {
            unsigned: BASE64_STANDARD.encode(unsigned_solana_transaction(message)),
            named: keys().chain(tables).map(|key| SolanaAddress(key.to_bytes())).collect(),
            writable: writable.map(|key| SolanaAddress(key.to_bytes())).collect(),
            replaces_blockhash: true,
        }
    }

    pub(crate) fn keeping_nonce(self) -> Self {
        Self { replaces_blockhash: false, ..self }
    }

    pub(super) fn request(&self) -> Request {
        let config = RpcSimulateTransactionConfig {
            sig_verify: false,
            replace_recent_blockhash: self.replaces_blockhash,
            commitment: Some(CommitmentConfig::finalized()),
            encoding: Some(UiTransactionEncoding::Base64),
            accounts: Some(RpcSimulateTransactionAccountsConfig {
                encoding: Some(UiAccountEncoding::Base64),
                addresses: self.writable.iter().map(ToString::to_string).collect(),
            }),
            min_context_slot: None,
            inner_instructions: true,
        };
        Request::new(&RpcRequest::SimulateTransaction.to_string(), json!([self.unsigned, config]))
    }

    pub(super) fn decode(&self, item: &Item) -> Result<Answer, Unusable> {
        let Response { context, value } = parse::<Response<Written>>(item)?;
        let reported = value.accounts.unwrap_or_default();
        if ![0, self.writable.len()].contains(&reported.len()) {
            return Err(malformed());
        }
        let mut accounts = BTreeMap::new();
        for (address, account) in self.writable.iter().zip(reported) {
            if let Some(account) = account {
                accounts.insert(*address, Some(decode_account(&account)?).filter(|account| account.lamports > 0));
            }
        }
        let before = SolanaBalances::decode(value.pre_balances, value.pre_token_balances);
        let after = SolanaBalances::decode(value.post_balances, value.post_token_balances);
        Ok(Answer::SolanaSimulation(Arc::new(SolanaSimulation {
            slot: context.slot,
            error: value.err,
            logs: value.logs.unwrap_or_default(),
            units: value.units_consumed,
            accounts,
            inner_instructions: value.inner_instructions,
            fee: value.fee,
            balances: before.zip(after).map(Into::into),
        })))
    }
}

impl SolanaSimulation {
    /// Whether a second provider says the same. Fails where honest nodes can differ.
    pub(crate) fn agrees_with(&self, other: &Self) -> Result<bool, &'static str> {
        if self.error != other.error || self.accounts != other.accounts {
            return if self.slot == other.slot { Ok(false) } else { Err("the providers simulated at different slots") };
        }
        let is_same = Self { slot: other.slot, ..self.clone() } == *other;
        is_same.then_some(true).ok_or("the providers report a simulation's details in different ways")
    }
}

impl SolanaBalances {
    /// From a node's two lists. `None` if one is missing or malformed.
    pub fn decode(lamports: Option<Vec<u64>>, tokens: Option<Vec<UiTransactionTokenBalance>>) -> Option<Self> {
        let decode = |token: UiTransactionTokenBalance| {
            Some(SolanaTokenBalance {
                account_index: token.account_index,
                mint: token.mint.parse().ok()?,
                owner: Option::<String>::from(token.owner).and_then(|owner| owner.parse().ok()),
                amount: token.ui_token_amount.amount.parse().ok()?,
                decimals: token.ui_token_amount.decimals,
            })
        };
        Some(Self { lamports: lamports?, tokens: tokens?.into_iter().map(decode).collect::<Option<_>>()? })
    }
}

impl SolanaFailure {
    /// The error, if this release knows it.
    pub fn known(&self) -> Option<TransactionError> {
        UiTransactionError::deserialize(&self.0).ok().map(Into::into)
    }
}

impl fmt::Display for SolanaFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known() {
            Some(error) => error.fmt(f),
            None => self.0.fmt(f),
        }
    }
}
