use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use alloy::{
    eips::eip4788::SYSTEM_ADDRESS,
    primitives::{Address, Log, U256},
};
use inquest_engine::text;

use crate::{
    abi::describe_revert,
    local::{CallFrame, CallKind, Cell, Changes, State, Verdict},
    tools::ether,
};

/// All that one transaction did.
#[derive(Clone, Debug)]
pub(crate) struct Execution {
    pub(crate) sender: Address,
    /// One that no block could hold is halted, with no calls, no gas and no change.
    pub(crate) verdict: Verdict,
    pub(crate) gas_limit: u64,
    pub(crate) gas_used: u64,
    pub(crate) fees: Fees,
    /// Those that contracts emitted and that stand, in order.
    pub(crate) logs: Vec<Log>,
    /// Depth first, starting with the transaction itself.
    pub(crate) calls: Vec<CallFrame>,
    /// The contract that a deployment made.
    pub(crate) created: Option<Address>,
    /// Whether each EIP-7702 authorization took effect. Empty if no block could hold the transaction.
    pub(crate) applied: Vec<bool>,
    /// Why a node would not take it as it stands. It ran as if they were lifted.
    pub(crate) obstacles: Vec<Obstacle>,
    /// A sentence on what the request left open.
    pub(crate) filled: Option<String>,
    /// With whatever the sender lacked for its fees, so that the difference to `after` is exactly what it did.
    pub(crate) before: State,
    pub(crate) after: State,
    /// The slots that it changed, with their new values.
    pub(crate) written: BTreeMap<Cell, U256>,
    /// For each of those, what was hashed to give it, as [`Run::preimages_of`](crate::local::Run::preimages_of) has it.
    pub(crate) preimages: BTreeMap<Cell, Vec<Vec<u8>>>,
    /// The accounts that it deployed, destroyed or delegated.
    pub(crate) recoded: BTreeSet<Address>,
    /// The native code that made it [`Verdict::Unknown`].
    pub(crate) native: Option<Address>,
    pub(super) effects: Changes,
    /// What the sender lacked.
    pub(super) loan: U256,
}

/// What a transaction costs, in wei.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fees {
    pub(crate) gas_price: U256,
    /// For execution.
    pub(crate) gas: U256,
    /// The part of `gas` that goes to the block's fee recipient.
    pub(crate) tip: U256,
    pub(crate) blobs: U256,
    /// Base's L1 and operator fees, or Arbitrum's gas for L1. `None` if the chain has such a fee and it is not known.
    pub(crate) rollup: Option<U256>,
}

/// Why a node would not take a transaction now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    CannotPay { needs: U256, has: U256 },
    NonceUsed { given: u64, next: u64 },
    NonceAhead { given: u64, next: u64 },
    FeeTooLow { offered: u128, base_fee: u128 },
    GasAboveCap { gas: u64, cap: u64 },
}

impl Execution {
    pub(super) fn idle(sender: Address, gas_limit: u64, verdict: Verdict) -> Self {
        Self {
            sender,
            verdict,
            gas_limit,
            gas_used: 0,
            fees: Fees::default(),
            logs: Vec::new(),
            calls: Vec::new(),
            created: None,
            applied: Vec::new(),
            obstacles: Vec::new(),
            filled: None,
            before: State::pinned(),
            after: State::pinned(),
            written: BTreeMap::new(),
            preimages: BTreeMap::new(),
            recoded: BTreeSet::new(),
            native: None,
            effects: Changes::default(),
            loan: U256::ZERO,
        }
    }

    pub(crate) fn succeeded(&self) -> bool {
        matches!(self.verdict, Verdict::Returned(_))
    }

    /// How it ended, in words that follow "it".
    pub(crate) fn ending(&self) -> String {
        match &self.verdict {
            Verdict::Returned(_) => "succeeded".into(),
            Verdict::Reverted(data) => format!("reverted {}", describe_revert(data)),
            Verdict::Halted(reason) => format!("failed: {reason}"),
            Verdict::Unknown => "could not be run".into(),
        }
    }

    /// Every movement of ETH that stands, fees apart: from, to and wei.
    pub(crate) fn paid(&self) -> impl Iterator<Item = (Address, Address, U256)> {
        let moves = |call: &&CallFrame| !call.is_undone && !call.value.is_zero() && call.kind != CallKind::CallCode;
        self.calls.iter().filter(moves).map(|call| (call.from, call.to, call.value))
    }
}

/// From Amsterdam on the chain itself logs each transfer of ETH as if by a token (EIP-7708).
pub(super) fn is_of_contract(log: &Log) -> bool {
    log.address != SYSTEM_ADDRESS
}

impl Default for Fees {
    fn default() -> Self {
        let zero = U256::ZERO;
        Self { gas_price: zero, gas: zero, tip: zero, blobs: zero, rollup: Some(zero) }
    }
}

impl Fees {
    pub(crate) fn total(&self) -> U256 {
        self.gas.saturating_add(self.blobs).saturating_add(self.rollup.unwrap_or_default())
    }
}

impl Obstacle {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::CannotPay { .. } => "cannot_pay",
            Self::NonceUsed { .. } => "nonce_used",
            Self::NonceAhead { .. } => "nonce_ahead",
            Self::FeeTooLow { .. } => "fee_too_low",
            Self::GasAboveCap { .. } => "gas_above_cap",
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::CannotPay { needs, has } => {
                write!(f, "The sender cannot pay: it needs {} and holds {}", ether(needs), ether(has))
            }
            Self::NonceUsed { given, next } => {
                write!(f, "Its nonce, {given}, is used up: the sender's next one is {next}")
            }
            Self::NonceAhead { given, next } => {
                write!(f, "Its nonce, {given}, has to wait: the sender's next one is {next}")
            }
            Self::FeeTooLow { offered, base_fee } => {
                let [offered, base_fee] = [offered, base_fee].map(|wei| text::amount(wei, 9));
                write!(f, "It offers {offered} gwei for gas, less than the base fee of {base_fee} gwei")
            }
            Self::GasAboveCap { gas, cap } => {
                let [gas, cap] = [gas, cap].map(|gas| text::amount(gas, 0));
                write!(f, "Its gas limit, {gas}, is above the {cap} that a transaction may have")
            }
        }
    }
}
