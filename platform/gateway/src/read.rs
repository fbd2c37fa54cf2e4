use std::fmt;

use alloy::primitives::{Address as EvmAddress, B256, Bytes, U256};
use inquest_policies::{Address, Capability, SolanaAddress};
use serde::Serialize;

use crate::{BlockId, Draft, WebRequest, wire::solana_query::Query};

use crate::address_in_word;

/// Everything that a tool can ask of a chain or a host. No variant signs or sends.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Read {
    Account(EvmAddress),
    Code(EvmAddress),
    CodeAndBalance(EvmAddress),
    Storage(EvmAddress, U256),
    Call(Call),
    /// Leave to run a call in this process. It is judged and charged as the call, and nothing is sent.
    LocalCall(Call),
    /// What the pinned block's hash commits to, so without the hashes of its transactions.
    Header,
    Logs(LogFilter),
    Block(BlockSelector),
    Receipt(B256),
    EvmTransaction(TransactionRead),
    /// Solana cannot be pinned, so what belongs together is one read.
    SolanaAccounts(Vec<SolanaAddress>),
    SolanaQuery(Query),
    SolanaSimulation(crate::wire::solana_simulation::Trial),
    Web(WebRequest),
}

/// What running an EVM transaction needs besides state.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TransactionRead {
    /// Only a hint. It is asked at the block that the user named or at the newest, so it need not wait for the pin.
    AccessList(Draft, Option<BlockId>),
    /// A transaction and its receipt, from the block after the pinned one at the latest.
    Mined(B256),
    NextBlock,
    NextReceipts,
    Simulation(Draft),
}

/// A contract call that changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Call {
    /// The contract.
    pub to: EvmAddress,
    /// The caller; the node's default if `None`.
    pub from: Option<EvmAddress>,
    /// The call data.
    pub data: Bytes,
    /// The addresses in its arguments, which are held to the run's scope like the target.
    pub mentions: Vec<EvmAddress>,
}

/// Which logs to read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct LogFilter {
    /// The contracts that emitted them; any if empty.
    pub addresses: Vec<EvmAddress>,
    /// For each position, the topics that may stand there; any if empty.
    pub topics: Vec<Vec<B256>>,
    /// The oldest block wanted.
    pub start: LogStart,
    /// The newest block wanted; never later than the pinned one.
    pub end: BlockSelector,
    /// The most replies to collect from a node that limits ranges. The newest blocks come first.
    pub max_pages: u32,
}

/// Where a range of logs begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LogStart {
    /// At this block.
    Block(u64),
    /// So that the range holds this many blocks.
    Last(u64),
}

/// The pinned block or an older one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockSelector {
    /// The run's own block.
    Pinned,
    /// The block at this height.
    Number(u64),
}

impl Read {
    pub(crate) fn capability(&self) -> Capability {
        match self {
            Self::SolanaSimulation(_) | Self::SolanaAccounts(_) | Self::SolanaQuery(_) => Capability::Solana,
            Self::Web(_) => Capability::Web,
            _ => Capability::Evm,
        }
    }

    pub(crate) fn as_web(&self) -> Option<&WebRequest> {
        if let Self::Web(request) = self { Some(request) } else { None }
    }

    /// The account, and perhaps the slot, whose Merkle proof would show its answer.
    pub(crate) fn state_key(&self) -> Option<(EvmAddress, Option<U256>)> {
        match self {
            Self::Account(address) | Self::Code(address) | Self::CodeAndBalance(address) => Some((*address, None)),
            Self::Storage(address, slot) => Some((*address, Some(*slot))),
            _ => None,
        }
    }

    /// Its target and every address that it shows to the node.
    pub(crate) fn addresses(&self) -> Vec<Address> {
        match self {
            Self::Account(address)
            | Self::Code(address)
            | Self::CodeAndBalance(address)
            | Self::Storage(address, _) => vec![(*address).into()],
            Self::Call(call) | Self::LocalCall(call) => [&call.to]
                .into_iter()
                .chain(&call.from)
                .chain(&call.mentions)
                .map(|address| (*address).into())
                .collect(),
            Self::EvmTransaction(TransactionRead::AccessList(draft, _) | TransactionRead::Simulation(draft)) => {
                draft.addresses()
            }
            Self::EvmTransaction(_) => Vec::new(),
            Self::Web(request) => request.addresses.clone(),
            Self::Logs(filter) => {
                let in_topics = filter.topics.iter().flatten().filter_map(address_in_word);
                filter.addresses.iter().copied().chain(in_topics).map(Address::from).collect()
            }
            Self::Header | Self::Block(_) | Self::Receipt(_) => Vec::new(),
            Self::SolanaSimulation(trial) => trial.named.iter().map(|address| (*address).into()).collect(),
            Self::SolanaQuery(query) => query.addresses().into_iter().map(Address::from).collect(),
            Self::SolanaAccounts(addresses) => addresses.iter().map(|address| (*address).into()).collect(),
        }
    }
}

impl fmt::Display for Read {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account(address) | Self::CodeAndBalance(address) => write!(f, "the account {address}"),
            Self::Code(address) => write!(f, "the code of {address}"),
            Self::Storage(address, slot) => write!(f, "slot {slot:#x} of {address}"),
            Self::Call(Call { to, data, .. }) | Self::LocalCall(Call { to, data, .. }) => {
                write!(f, "the call {} to {to}", data.slice(..data.len().min(4)))
            }
            Self::Logs(_) => f.write_str("a range of logs"),
            Self::Web(_) => f.write_str("a web request"),
            Self::Header | Self::Block(BlockSelector::Pinned) => f.write_str("the run's block"),
            Self::Block(BlockSelector::Number(number)) => write!(f, "block {number}"),
            Self::EvmTransaction(TransactionRead::AccessList(..)) => f.write_str("a transaction's access list"),
            Self::EvmTransaction(TransactionRead::Mined(hash)) => write!(f, "the transaction {hash}"),
            Self::EvmTransaction(TransactionRead::NextBlock) => f.write_str("the block after the run's"),
            Self::EvmTransaction(TransactionRead::NextReceipts) => {
                f.write_str("the receipts of the block after the run's")
            }
            Self::EvmTransaction(TransactionRead::Simulation(_)) => f.write_str("the simulation of a transaction"),
            Self::Receipt(hash) => write!(f, "the receipt of {hash}"),
            Self::SolanaSimulation(_) => f.write_str("the simulation of a transaction"),
            Self::SolanaQuery(query) => query.fmt(f),
            Self::SolanaAccounts(addresses) => {
                write!(f, "the accounts {}", addresses.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl LogFilter {
    /// The first and last block wanted, given the pinned one.
    pub(crate) fn range(&self, pinned: u64) -> Result<(u64, u64), String> {
        let last = match self.end {
            BlockSelector::Pinned => pinned,
            BlockSelector::Number(number) => number.min(pinned),
        };
        match self.start {
            LogStart::Block(first) if first > last => {
                Err(format!("the range starts at block {first}, after its end at {last}"))
            }
            LogStart::Block(first) => Ok((first, last)),
            LogStart::Last(count) => Ok((last.saturating_sub(count.saturating_sub(1)), last)),
        }
    }
}
