//! EVM transactions in reads and answers.

use alloy::primitives::{Address, Bytes, Log, U256};
use inquest_transaction::{EvmTransaction, SafeAction, Submission, holds_signature};
use serde::Serialize;

use crate::{Header, Receipt};

/// With the two requests that pin a block, these fit in any keyless endpoint's batch.
const MAX_DRAFTS: usize = 6;

/// A transaction as a node may be shown it. None can be made of call data that holds a signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Draft {
    pub(crate) from: Option<Address>,
    pub(crate) to: Option<Address>,
    pub(crate) value: U256,
    pub(crate) data: Bytes,
    pub(crate) gas: Option<u64>,
    #[serde(skip)]
    addresses: Vec<Address>,
}

/// A transaction in a block, and what it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MinedTransaction {
    /// Without its signatures.
    pub transaction: EvmTransaction,
    /// Its receipt.
    pub receipt: Receipt,
}

/// The block that follows the pinned one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NextBlock {
    /// With the hashes of its transactions.
    pub header: Header,
    /// In the same order.
    pub transactions: Vec<EvmTransaction>,
}

/// What a node says that a draft would do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EvmSimulation {
    /// Whether it succeeds.
    pub success: bool,
    /// What it returns, or reverts with.
    pub output: Bytes,
    /// The gas that it uses.
    pub gas_used: u64,
    /// Its events.
    pub logs: Vec<Log>,
}

impl Draft {
    /// `None` if its call data holds a signature, which whoever sees it could use.
    pub fn of(transaction: &EvmTransaction) -> Option<Self> {
        let EvmTransaction { from, to, value, gas, ref data, .. } = *transaction;
        let addresses = transaction.addresses();
        (!holds_signature(data)).then(|| Self { from, to, value, data: data.clone(), gas, addresses })
    }

    /// A call that carries nothing.
    pub(crate) fn empty(to: Address) -> Self {
        Self { from: None, to: Some(to), value: U256::ZERO, data: Bytes::new(), gas: None, addresses: vec![to] }
    }

    /// The calls of a submission whose access lists are worth asking for.
    pub fn all_of(submission: &Submission) -> Vec<Self> {
        let is_delegated =
            matches!(submission, Submission::Safe(safe) if matches!(safe.action, SafeAction::DelegateCall(_)));
        let count = if is_delegated || submission.has_inner_signatures() { 0 } else { MAX_DRAFTS };
        submission.evm_calls().iter().take(count).filter_map(Self::of).collect()
    }

    /// All that it names, which is held to the run's scope.
    pub fn addresses(&self) -> Vec<inquest_policies::Address> {
        self.addresses.iter().map(|address| (*address).into()).collect()
    }
}
