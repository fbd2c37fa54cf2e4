//! What has been fetched of the pinned block, and the database that executions see over it.

use std::{convert::Infallible, sync::Arc};

use alloy::primitives::{Address, B256, Bytes, U256, keccak256, map::HashMap};
use inquest_engine::StepError;
use inquest_gateway::{Cited, Header};
use revm::{
    Database,
    state::{AccountInfo, Bytecode},
};

use super::{Cell, analyse, memo::Sight, state::Changes};

/// A piece of state that can be fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Key {
    /// Its code and balance.
    Account(Address),
    Slot(Cell),
}

#[derive(Debug, Default)]
pub(super) struct Facts {
    pub(super) accounts: HashMap<Address, Cited<KnownAccount>>,
    pub(super) slots: HashMap<Cell, Cited<U256>>,
    /// What was asked for and could not be had.
    pub(super) failures: HashMap<Key, StepError>,
    /// What the node returned for a contract and call data. Empty if the call failed.
    pub(super) hints: HashMap<(Address, Bytes), Bytes>,
}

#[derive(Clone, Debug)]
pub(super) struct KnownAccount {
    balance: U256,
    code_hash: B256,
    code: Bytecode,
}

/// Changes over facts. What is not known reads as zero, and is noted, so that the guess can be thrown away.
#[derive(Debug)]
pub(super) struct Layers<'w> {
    pub(super) facts: &'w Facts,
    pub(super) header: &'w Header,
    pub(super) changes: Arc<Changes>,
    /// Every key that was not answered by `changes`.
    pub(super) consulted: Vec<Key>,
    /// Every answer given.
    pub(super) sights: Vec<Sight>,
}

impl KnownAccount {
    pub(super) fn new(balance: U256, code: &Bytes) -> Self {
        Self { balance, code_hash: keccak256(code), code: analyse(code) }
    }
}

impl Facts {
    pub(super) fn knows(&self, key: &Key) -> bool {
        match key {
            Key::Account(address) => self.accounts.contains_key(address),
            Key::Slot(cell) => self.slots.contains_key(cell),
        }
    }
}

impl Database for Layers<'_> {
    type Error = Infallible;

    fn basic(&mut self, address: Address) -> Result<Option<AccountInfo>, Infallible> {
        self.consulted.push(Key::Account(address));
        let known = self.facts.accounts.get(&address).map(|account| &account.value);
        let balance = self.changes.balances.get(&address).copied().or(known.map(|account| account.balance));
        let code = self
            .changes
            .codes
            .get(&address)
            .cloned()
            .or(known.map(|account| (account.code_hash, account.code.clone())));
        let info = match (balance.unwrap_or_default(), code.filter(|(_, code)| !code.is_empty())) {
            (balance, None) => (!balance.is_zero()).then(|| AccountInfo::from_balance(balance)),
            // A nonce decides only where `CREATE` deploys, and cannot be read in bulk.
            (balance, Some((hash, code))) => Some(AccountInfo::new(balance, 1, hash, code)),
        };
        self.sights.push(Sight::of_account(address, info.as_ref()));
        Ok(info)
    }

    // Never asked, since every account comes with its code.
    fn code_by_hash(&mut self, _: B256) -> Result<Bytecode, Infallible> {
        Ok(Bytecode::default())
    }

    fn storage(&mut self, address: Address, slot: U256) -> Result<U256, Infallible> {
        let cell = Cell { address, slot };
        let value = self.changes.slots.get(&cell).copied().unwrap_or_else(|| {
            self.consulted.push(Key::Slot(cell));
            self.facts.slots.get(&cell).map_or(U256::ZERO, |slot| slot.value)
        });
        self.sights.push(Sight::Slot(cell, value));
        Ok(value)
    }

    // Contracts use these as randomness, so for blocks whose hash is not at hand any unpredictable value will do.
    fn block_hash(&mut self, number: u64) -> Result<B256, Infallible> {
        Ok(match self.header.number.checked_sub(number) {
            Some(0) => self.header.hash,
            Some(1) => self.header.parent_hash,
            _ => keccak256([self.header.hash.as_slice(), &number.to_be_bytes()].concat()),
        })
    }
}
