use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use alloy::primitives::{Address, B256, Bytes, U64, U256};
use inquest_gateway::Header;
use revm::state::{Bytecode, EvmState};
use serde_json::{Map, Value, json};

use super::{Message, analyse};

/// The gap between two blocks on Ethereum, and the step that nodes take in a simulation.
const BLOCK_SECONDS: u64 = 12;

/// One storage slot of one account.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cell {
    pub(crate) address: Address,
    pub(crate) slot: U256,
}

/// Differences from the pinned block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    pub(crate) slots: BTreeMap<Cell, U256>,
    pub(super) balances: BTreeMap<Address, U256>,
    pub(super) codes: BTreeMap<Address, Bytecode>,
    pub(super) nonces: BTreeMap<Address, u64>,
    /// Accounts that were deployed or destroyed, so that no earlier slot of theirs is left.
    pub(super) wiped: BTreeSet<Address>,
}

/// The chain as an experiment has left it: the pinned block, then overrides and calls. Cheap to clone.
///
/// It remembers how it came about, so that any node can repeat it.
#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub(super) changes: Arc<Changes>,
    /// The simulated blocks. With none, calls see the pinned block itself.
    blocks: Arc<Vec<Arc<Block>>>,
}

#[derive(Clone, Debug, Default)]
struct Block {
    /// After the pinned block.
    seconds: u64,
    overrides: Changes,
    calls: Vec<Message>,
}

impl State {
    /// The pinned block's state, for reading.
    pub(crate) fn pinned() -> Self {
        Self::default()
    }

    /// The same state in the next block, at least this many seconds later.
    #[must_use]
    pub(crate) fn later(mut self, seconds: u64) -> Self {
        self.wait(seconds);
        self
    }

    /// The same in place.
    pub(crate) fn wait(&mut self, seconds: u64) {
        let seconds = self.offset().1 + seconds.max(BLOCK_SECONDS);
        Arc::make_mut(&mut self.blocks).push(Arc::new(Block { seconds, ..Block::default() }));
    }

    /// Overrides a slot.
    pub(crate) fn set_slot(&mut self, cell: Cell, value: U256) {
        self.set(|changes| _ = changes.slots.insert(cell, value));
    }

    /// Overrides an account's ETH.
    pub(crate) fn set_balance(&mut self, address: Address, wei: U256) {
        self.set(|changes| _ = changes.balances.insert(address, wei));
    }

    /// Overrides an account's code.
    pub(crate) fn set_code(&mut self, address: Address, code: &Bytes) {
        let code = analyse(code);
        self.set(|changes| _ = changes.codes.insert(address, code.clone()));
    }

    /// The parameters for `eth_simulateV1` that repeat every override and every call that was sent.
    pub(crate) fn demonstration(&self, pinned: &Header) -> Value {
        let blocks = self.blocks.iter().zip(1..).map(|(block, position)| {
            let price = block.calls.iter().map(|call| call.gas_price).min().unwrap_or(0);
            json!({
                "blockOverrides": {
                    "number": U64::from(pinned.number.saturating_add(position)),
                    "time": U64::from(pinned.timestamp.saturating_add(block.seconds)),
                    "baseFeePerGas": U64::from(pinned.base_fee_per_gas.unwrap_or(0).min(price)),
                },
                "stateOverrides": block.overrides.to_json(),
                "calls": block.calls.iter().map(call_json).collect::<Vec<_>>(),
            })
        });
        json!([{ "blockStateCalls": blocks.collect::<Vec<_>>(), "validation": false }, U64::from(pinned.number)])
    }

    /// The blocks and seconds since the pinned block.
    pub(super) fn offset(&self) -> (u64, u64) {
        (self.blocks.len() as u64, self.blocks.last().map_or(0, |block| block.seconds))
    }

    /// Nothing can be sent in the pinned block itself.
    pub(super) fn leave_pinned_block(&mut self) {
        if self.blocks.is_empty() {
            self.wait(0);
        }
    }

    pub(super) fn record(&mut self, message: &Message, effects: &Changes) {
        if let Some(block) = self.last_block() {
            block.calls.push(message.clone());
        }
        self.apply(effects);
    }

    /// Keeps changes that need no demonstration.
    pub(crate) fn apply(&mut self, effects: &Changes) {
        let Changes { slots, balances, codes, nonces, wiped } = effects;
        if slots.is_empty() && balances.is_empty() && codes.is_empty() && nonces.is_empty() && wiped.is_empty() {
            return;
        }
        let changes = Arc::make_mut(&mut self.changes);
        if !wiped.is_empty() {
            changes.slots.retain(|cell, _| !wiped.contains(&cell.address));
        }
        changes.wiped.extend(wiped);
        changes.slots.extend(slots);
        changes.balances.extend(balances);
        changes.nonces.extend(nonces);
        changes.codes.extend(codes.clone());
    }

    fn last_block(&mut self) -> Option<&mut Block> {
        Arc::make_mut(&mut self.blocks).last_mut().map(Arc::make_mut)
    }

    /// A node applies overrides only at the start of a block, so one that follows a call opens the next.
    fn set(&mut self, change: impl Fn(&mut Changes)) {
        if self.blocks.last().is_none_or(|block| !block.calls.is_empty()) {
            self.wait(0);
        }
        change(Arc::make_mut(&mut self.changes));
        if let Some(block) = self.last_block() {
            change(&mut block.overrides);
        }
    }
}

impl Changes {
    /// What an execution left behind.
    pub(super) fn of(state: EvmState) -> Self {
        let mut changes = Self::default();
        for (address, account) in state.into_iter().filter(|(_, account)| account.is_touched()) {
            let (before, is_gone) = (account.original_info(), account.is_selfdestructed());
            let written = account.changed_storage_slots().filter(|_| !is_gone);
            changes.slots.extend(written.map(|(slot, value)| (Cell { address, slot: *slot }, value.present_value)));
            changes.wiped.extend((is_gone || account.is_created()).then_some(address));
            let after = if is_gone { Default::default() } else { account.info };
            changes.balances.extend((after.balance != before.balance).then_some((address, after.balance)));
            changes.nonces.extend((after.nonce != before.nonce).then_some((address, after.nonce)));
            if after.code_hash != before.code_hash {
                changes.codes.insert(address, after.code.unwrap_or_default());
            }
        }
        changes
    }

    /// One account's balance and nonce.
    pub(crate) fn account(address: Address, wei: U256, nonce: u64) -> Self {
        Self { balances: [(address, wei)].into(), nonces: [(address, nonce)].into(), ..Self::default() }
    }

    pub(crate) fn balance(&self, address: Address) -> Option<U256> {
        self.balances.get(&address).copied()
    }

    pub(crate) fn set_balance(&mut self, address: Address, wei: U256) {
        self.balances.insert(address, wei);
    }

    /// The accounts whose code changed.
    pub(crate) fn recoded(&self) -> impl Iterator<Item = Address> {
        self.codes.keys().copied()
    }

    fn to_json(&self) -> Value {
        let mut accounts = BTreeMap::<Address, Map<String, Value>>::new();
        for (address, wei) in &self.balances {
            accounts.entry(*address).or_default().insert("balance".into(), json!(wei));
        }
        for (address, code) in &self.codes {
            accounts.entry(*address).or_default().insert("code".into(), json!(code.original_bytes()));
        }
        for (cell, value) in &self.slots {
            let diff = accounts.entry(cell.address).or_default().entry("stateDiff").or_insert_with(|| json!({}));
            if let Some(diff) = diff.as_object_mut() {
                diff.insert(B256::from(cell.slot).to_string(), json!(B256::from(*value)));
            }
        }
        json!(accounts)
    }
}

fn call_json(call: &Message) -> Value {
    let always = [("from", json!(call.from)), ("to", json!(call.to)), ("data", json!(call.data))];
    let value = (!call.value.is_zero()).then(|| ("value", json!(call.value)));
    let fees = ["maxFeePerGas", "maxPriorityFeePerGas"].into_iter().filter(|_| call.gas_price > 0);
    let price = fees.map(|name| (name, json!(U64::from(call.gas_price))));
    always.into_iter().chain(value).chain(price).map(|(name, value)| (name.to_owned(), value)).collect()
}
