//! What has been fetched of the pinned block, and the database that executions see over it.

use std::{
    convert::Infallible,
    sync::{Arc, LazyLock},
};

use alloy::primitives::{Address, B256, Bytes, U256, keccak256, map::HashMap};
use inquest_engine::StepError;
use inquest_gateway::{Citations, Cited, Header};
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
    /// It cannot be read in bulk, so it is fetched only where a transaction's outcome depends on it.
    Nonce(Address),
    BlockHash(u64),
}

#[derive(Debug, Default)]
pub(super) struct Facts {
    pub(super) accounts: HashMap<Address, Cited<KnownAccount>>,
    pub(super) slots: HashMap<Cell, Cited<U256>>,
    pub(super) nonces: HashMap<Address, Cited<u64>>,
    pub(super) block_hashes: HashMap<u64, Cited<B256>>,
    /// What was asked for and could not be had.
    pub(super) failures: HashMap<Key, StepError>,
    /// What the node returned for a contract and call data. Empty if the call failed.
    pub(super) hints: HashMap<(Address, Bytes), Bytes>,
}

#[derive(Clone, Debug)]
pub(super) struct KnownAccount {
    balance: U256,
    code: Bytecode,
}

/// Changes over facts. What is not known reads as zero, and is noted, so that the guess can be thrown away.
#[derive(Debug)]
pub(super) struct Layers<'w> {
    pub(super) facts: &'w Facts,
    pub(super) header: &'w Header,
    pub(super) changes: Arc<Changes>,
    /// Whether the hashes of older blocks are fetched.
    pub(super) is_exact: bool,
    /// Every key that was not answered by `changes`.
    pub(super) consulted: Vec<Key>,
    /// Every answer given to the machine.
    pub(super) sights: Vec<Sight>,
}

impl KnownAccount {
    pub(super) fn new(balance: U256, code: &Bytes) -> Self {
        Self { balance, code: analyse(code) }
    }
}

impl Key {
    pub(super) fn address(&self) -> Option<Address> {
        match self {
            Self::Account(address) | Self::Nonce(address) | Self::Slot(Cell { address, .. }) => Some(*address),
            Self::BlockHash(_) => None,
        }
    }
}

impl Facts {
    pub(super) fn knows(&self, key: &Key) -> bool {
        self.cites(key).is_some()
    }

    pub(super) fn cites(&self, key: &Key) -> Option<&Citations> {
        match key {
            Key::Account(address) => self.accounts.get(address).map(|fact| &fact.cites),
            Key::Slot(cell) => self.slots.get(cell).map(|fact| &fact.cites),
            Key::Nonce(address) => self.nonces.get(address).map(|fact| &fact.cites),
            Key::BlockHash(number) => self.block_hashes.get(number).map(|fact| &fact.cites),
        }
    }
}

impl Layers<'_> {
    /// An account's balance, nonce and code, if it exists.
    pub(super) fn account(&mut self, address: Address) -> Option<(U256, u64, &Bytecode)> {
        static NO_CODE: LazyLock<Bytecode> = LazyLock::new(Bytecode::default);
        self.consulted.push(Key::Account(address));
        let known = self.facts.accounts.get(&address).map(|account| &account.value);
        let balance = self.changes.balances.get(&address).copied().or(known.map(|account| account.balance));
        let code = self.changes.codes.get(&address).or(known.map(|account| &account.code));
        let nonce = self.changes.nonces.get(&address).or(self.facts.nonces.get(&address).map(|nonce| &nonce.value));
        match (balance.unwrap_or_default(), nonce.copied(), code.filter(|code| !code.is_empty())) {
            (balance, None | Some(0), None) if balance.is_zero() => None,
            (balance, nonce, None) => Some((balance, nonce.unwrap_or(0), &NO_CODE)),
            (balance, nonce, Some(code)) => Some((balance, nonce.unwrap_or(1), code)),
        }
    }

    pub(super) fn slot(&mut self, cell: Cell) -> U256 {
        let if_wiped = || self.changes.wiped.contains(&cell.address).then_some(U256::ZERO);
        self.changes.slots.get(&cell).copied().or_else(if_wiped).unwrap_or_else(|| {
            self.consulted.push(Key::Slot(cell));
            self.facts.slots.get(&cell).map_or(U256::ZERO, |slot| slot.value)
        })
    }

    /// Notes that an account's nonce counts.
    pub(super) fn consult_nonce(&mut self, address: Address) {
        self.consulted.extend((!self.changes.nonces.contains_key(&address)).then_some(Key::Nonce(address)));
    }

    /// The same, if only its nonce can tell whether it exists.
    pub(super) fn consult_existence(&mut self, address: Address) {
        let Ok(account) = self.basic(address);
        let is_known = self.facts.accounts.contains_key(&address);
        if is_known && account.is_none_or(|account| account.balance.is_zero() && account.is_empty_code_hash()) {
            self.consult_nonce(address);
        }
    }
}

impl Database for Layers<'_> {
    type Error = Infallible;

    fn basic(&mut self, address: Address) -> Result<Option<AccountInfo>, Infallible> {
        let account = self.account(address);
        let info =
            account.map(|(balance, nonce, code)| AccountInfo::new(balance, nonce, code.hash_slow(), code.clone()));
        self.sights.push(Sight::Account(address, info.as_ref().map(|info| (info.balance, info.nonce, info.code_hash))));
        Ok(info)
    }

    // Never asked, since every account comes with its code.
    fn code_by_hash(&mut self, _: B256) -> Result<Bytecode, Infallible> {
        Ok(Bytecode::default())
    }

    fn storage(&mut self, address: Address, slot: U256) -> Result<U256, Infallible> {
        let cell = Cell { address, slot };
        let value = self.slot(cell);
        self.sights.push(Sight::Slot(cell, value));
        Ok(value)
    }

    // Contracts use these as randomness, so in an experiment any unpredictable value will do for one that is not at hand.
    fn block_hash(&mut self, number: u64) -> Result<B256, Infallible> {
        Ok(match self.header.number.checked_sub(number) {
            Some(0) => self.header.hash,
            Some(1) => self.header.parent_hash,
            _ if self.is_exact => {
                self.consulted.push(Key::BlockHash(number));
                self.facts.block_hashes.get(&number).map_or(B256::ZERO, |hash| hash.value)
            }
            _ => keccak256([self.header.hash.as_slice(), &number.to_be_bytes()].concat()),
        })
    }
}
