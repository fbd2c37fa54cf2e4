use std::sync::Arc;

use alloy::{
    eips::eip2930::AccessList,
    primitives::{Address, B256, Bytes, U256},
    serde::quantity,
};
use inquest_policies::{Refusal, SolanaAddress};
use serde::Deserialize;

use crate::Citations;
use crate::{EvmSimulation, MinedTransaction, NextBlock, SolanaSignature, SolanaTransaction};

/// The decoded reply to a read; one variant for each kind of read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Account(Account),
    Code(Bytes),
    CodeAndBalance((Bytes, U256)),
    Word(U256),
    Call(CallOutcome),
    Logs(Arc<Logs>),
    Block(Arc<Header>),
    Receipt(Arc<Receipt>),
    Receipts(Arc<Vec<Receipt>>),
    AccessList(Arc<AccessList>),
    Mined(Arc<MinedTransaction>),
    NextBlock(Arc<NextBlock>),
    EvmSimulation(Arc<EvmSimulation>),
    SolanaAccounts(Arc<SolanaAccounts>),
    SolanaAddresses(Vec<SolanaAddress>),
    SolanaTokenAccounts(Arc<[(SolanaAddress, SolanaAccount)]>),
    SolanaSignatures(Vec<SolanaSignature>),
    SolanaTransaction(Arc<SolanaTransaction>),
    SolanaSimulation(Arc<crate::SolanaSimulation>),
    Web(Arc<crate::WebReply>),
}

/// Why a read has no answer. Whatever needed it is `not_checked`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// The policy refused it, so it was never sent.
    #[error("refused: {0}")]
    Refused(Refusal),
    /// It was allowed, but no usable reply came.
    #[error("{reason}")]
    Failed {
        /// The cause.
        reason: String,
        /// The read, whose error reply is evidence too.
        cites: Citations,
    },
}

/// An EVM account at the pinned block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    /// In wei.
    pub balance: U256,
    /// Transactions sent, or contracts created.
    pub nonce: u64,
    /// Empty if it has none.
    pub code: Bytes,
}

/// What a contract did when called. A node's own failure is a [`ReadError`] instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallOutcome {
    /// It returned these bytes. So does an address with no code, with none.
    Returned(Bytes),
    /// It reverted with these bytes, or met an invalid instruction.
    Reverted(Bytes),
}

/// The fields of a block that every supported chain has, and a few that some have.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    /// Its height.
    #[serde(with = "quantity")]
    pub number: u64,
    /// Its hash.
    pub hash: B256,
    /// The hash of the block before.
    pub parent_hash: B256,
    /// Seconds since 1970.
    #[serde(with = "quantity")]
    pub timestamp: u64,
    /// Who receives its fees.
    pub miner: Address,
    /// The most gas that it could hold.
    #[serde(with = "quantity")]
    pub gas_limit: u64,
    /// The gas that it holds.
    #[serde(with = "quantity")]
    pub gas_used: u64,
    /// In wei; absent before London.
    #[serde(default, with = "quantity::opt")]
    pub base_fee_per_gas: Option<u64>,
    /// The randomness that `PREVRANDAO` gives.
    #[serde(default)]
    pub mix_hash: Option<B256>,
    /// Zero from the Merge on.
    #[serde(default)]
    pub difficulty: U256,
    /// Present from Shanghai on.
    #[serde(default)]
    pub withdrawals_root: Option<B256>,
    /// Present from Cancun on.
    #[serde(default, with = "quantity::opt")]
    pub excess_blob_gas: Option<u64>,
    /// Present from Cancun on.
    #[serde(default)]
    pub parent_beacon_block_root: Option<B256>,
    /// Present from Prague on.
    #[serde(default)]
    pub requests_hash: Option<B256>,
    /// Present from Amsterdam on.
    #[serde(default)]
    pub block_access_list_hash: Option<B256>,
    /// What `SLOTNUM` gives, from Amsterdam on.
    #[serde(default, with = "quantity::opt")]
    pub slot_number: Option<u64>,
    /// On Arbitrum chains, what `block.number` gives.
    #[serde(default, with = "quantity::opt")]
    pub l1_block_number: Option<u64>,
    /// The hashes of its transactions.
    #[serde(default)]
    pub transactions: Vec<B256>,
}

/// One event.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Log {
    /// The contract that emitted it.
    pub address: Address,
    /// Its indexed words.
    pub topics: Vec<B256>,
    /// Its other data.
    pub data: Bytes,
    /// Its block's height.
    #[serde(with = "quantity")]
    pub block_number: u64,
    /// Its block's hash.
    pub block_hash: B256,
    /// Its transaction.
    pub transaction_hash: B256,
    /// Its position in the block.
    #[serde(with = "quantity")]
    pub log_index: u64,
}

/// The logs of a range of blocks, oldest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Logs {
    /// The logs.
    pub logs: Vec<Log>,
    /// The first block covered.
    pub first_block: u64,
    /// The last block covered.
    pub last_block: u64,
    /// The first block that was asked for. Nothing is known of those from here to `first_block`.
    pub first_wanted: u64,
}

/// What a mined transaction did.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// Its hash.
    pub transaction_hash: B256,
    /// Its block's height.
    #[serde(with = "quantity")]
    pub block_number: u64,
    /// Its sender.
    pub from: Address,
    /// Its target; `None` for a deployment.
    pub to: Option<Address>,
    /// The contract that it deployed.
    pub contract_address: Option<Address>,
    /// 1 for success and 0 for failure; absent before Byzantium.
    #[serde(default, with = "quantity::opt")]
    pub status: Option<u64>,
    /// The gas that it used.
    #[serde(with = "quantity")]
    pub gas_used: u64,
    /// The same with all before it in its block.
    #[serde(default, with = "quantity::opt")]
    pub cumulative_gas_used: Option<u64>,
    /// On Arbitrum chains, the part of its gas that paid for L1.
    #[serde(default, with = "quantity::opt")]
    pub gas_used_for_l1: Option<u64>,
    /// What it paid for each unit of gas, in wei.
    pub effective_gas_price: Option<U256>,
    /// The blob gas that it used.
    pub blob_gas_used: Option<U256>,
    /// What it paid for each unit of blob gas, in wei; absent unless it carried blobs.
    pub blob_gas_price: Option<U256>,
    /// On Base, what it paid for L1 on top of its gas, in wei.
    pub l1_fee: Option<U256>,
    /// Its events.
    pub logs: Vec<Log>,
}

/// Solana accounts, all from one slot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SolanaAccounts {
    /// The slot at which the node read them.
    pub slot: u64,
    /// In the order asked; `None` where there is no account.
    pub accounts: Vec<Option<SolanaAccount>>,
}

/// One Solana account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SolanaAccount {
    /// Its balance.
    pub lamports: u64,
    /// The program that may change it.
    pub owner: SolanaAddress,
    /// Whether it is a program.
    pub executable: bool,
    /// Its data.
    pub data: Vec<u8>,
}

impl Logs {
    /// Whether every block that was asked for is covered.
    pub fn is_complete(&self) -> bool {
        self.first_block == self.first_wanted
    }
}
