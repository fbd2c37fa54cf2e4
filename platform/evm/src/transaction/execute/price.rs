//! A transaction's gas and prices: those that it states, and for the rest what a wallet would fill in.

use alloy::{eips::eip4844::DATA_GAS_PER_BLOB, primitives::U256};
use inquest_engine::text;
use inquest_policies::EvmRules;
use inquest_transaction::EvmTransaction;

use super::{Fees, Obstacle};
use crate::local::BlockContext;

/// More than any chain here gives a transaction. It bounds the time that one takes.
const MAX_GAS: u64 = 200_000_000;

/// In wei for each unit of gas.
#[derive(Clone, Copy, Debug)]
pub(super) struct Price {
    pub(super) gas_limit: u64,
    pub(super) gas: u128,
    pub(super) blob: u128,
    /// The most that it offers, which its sender must be able to afford.
    gas_cap: u128,
    blob_cap: u128,
    base_fee: u128,
    blob_gas: u64,
}

impl Price {
    /// An offer below the base fee is raised to it.
    pub(super) fn of(transaction: &EvmTransaction, block: &BlockContext) -> Self {
        let base_fee = u128::from(block.base_fee);
        let tipped = base_fee.saturating_add(transaction.max_priority_fee_per_gas.unwrap_or(0));
        let gas_cap = offer(transaction).unwrap_or(tipped).max(base_fee);
        let gas = match transaction.gas_price {
            // Arbitrum's sequencer takes no tips.
            _ if block.rules == EvmRules::Arbitrum => base_fee,
            Some(_) => gas_cap,
            None => gas_cap.min(tipped),
        };
        Self {
            gas_limit: transaction.gas.unwrap_or(block.gas_cap()).min(MAX_GAS),
            gas,
            blob: block.blob_price,
            gas_cap,
            blob_cap: transaction.max_fee_per_blob_gas.unwrap_or(0).max(block.blob_price),
            base_fee,
            blob_gas: DATA_GAS_PER_BLOB * transaction.blob_hashes.len() as u64,
        }
    }

    pub(super) fn waived(self) -> Self {
        Self { gas: 0, gas_cap: 0, ..self }
    }

    pub(super) fn fees(&self, gas_used: u64, rollup: Option<U256>) -> Fees {
        Fees {
            gas_price: U256::from(self.gas),
            gas: cost(gas_used, self.gas),
            tip: cost(gas_used, self.gas.saturating_sub(self.base_fee)),
            blobs: cost(self.blob_gas, self.blob),
            rollup,
        }
    }

    /// What a node wants to see in the sender's account for this much gas.
    pub(super) fn reserve(&self, gas: u64) -> U256 {
        cost(gas, self.gas_cap) + cost(self.blob_gas, self.blob_cap)
    }
}

pub(super) fn cost(gas: u64, price: u128) -> U256 {
    U256::from(gas) * U256::from(price)
}

/// What is wrong with the gas and the prices that a transaction states.
pub(super) fn obstacles(transaction: &EvmTransaction, block: &BlockContext) -> impl Iterator<Item = Obstacle> {
    let too_low = |offered: Option<u128>, base_fee| {
        offered.filter(|offered| *offered < base_fee).map(|offered| Obstacle::FeeTooLow { offered, base_fee })
    };
    let for_blobs = transaction.max_fee_per_blob_gas.filter(|_| !transaction.blob_hashes.is_empty());
    // On Arbitrum chains the limit also holds the gas for L1, which has no cap.
    let (cap, is_capped) = (block.gas_cap(), block.rules != EvmRules::Arbitrum);
    let above_cap = transaction.gas.filter(|gas| is_capped && *gas > cap).map(|gas| Obstacle::GasAboveCap { gas, cap });
    [too_low(offer(transaction), block.base_fee.into()), too_low(for_blobs, block.blob_price), above_cap]
        .into_iter()
        .flatten()
}

/// A sentence on what a request leaves open, and what was taken for it.
pub(super) fn filled(transaction: &EvmTransaction, price: &Price, nonce: u64) -> Option<String> {
    let has_price = offer(transaction).or(transaction.max_priority_fee_per_gas).is_some();
    let parts = [
        transaction.from.is_none().then(|| "a new account as its sender".to_owned()),
        transaction.nonce.is_none().then(|| format!("the nonce {nonce}")),
        transaction.gas.is_none().then(|| "as much gas as it takes".to_owned()),
        (!has_price).then(|| format!("the base fee of {} gwei with no tip", text::amount(price.base_fee, 9))),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| format!("Where the request is silent, it ran with {}.", parts.join(", ")))
}

fn offer(transaction: &EvmTransaction) -> Option<u128> {
    transaction.gas_price.or(transaction.max_fee_per_gas)
}
