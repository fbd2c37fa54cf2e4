//! What is worth fetching before it is missed, and the fetching itself.

use std::{collections::BTreeSet, sync::LazyLock};

use alloy::primitives::{Address, B256, Bytes, U256, keccak256};
use futures::future::{BoxFuture, FutureExt, TryFutureExt, join_all};
use inquest_gateway::{Account, BlockSelector, Cited, ReadResult, Reader};

use super::{
    Cell,
    facts::{Facts, Key, KnownAccount},
    slots,
};

/// Where contracts keep most of what they read first. These are fetched along with any contract's code.
static USUAL_SLOTS: LazyLock<Vec<U256>> = LazyLock::new(|| {
    let proxies =
        [slots::IMPLEMENTATION, slots::ADMIN, slots::BEACON, slots::ZEPPELINOS_IMPLEMENTATION, slots::ZEPPELINOS_ADMIN];
    (0..32_u8).map(U256::from).chain(proxies).collect()
});

/// More of the same for the contract that a tool is about: OpenZeppelin's gaps of 50, and its ERC-7201 namespaces.
static SUBJECT_SLOTS: LazyLock<Vec<U256>> = LazyLock::new(|| {
    let namespace = |name: &str| {
        let id = U256::from_be_bytes(keccak256(format!("openzeppelin.storage.{name}")).0) - U256::ONE;
        U256::from_be_bytes(keccak256(id.to_be_bytes::<32>()).0) & !U256::from(0xff)
    };
    let namespaced = ["Ownable", "Ownable2Step", "Pausable", "Initializable", "ReentrancyGuard"].map(namespace);
    let after_gaps = [101_u16, 151, 201, 251, 301].map(U256::from);
    (32..64_u8)
        .map(U256::from)
        .chain(after_gaps)
        .chain(namespaced)
        .chain([namespace("ERC20") + U256::from(2)])
        .collect()
});

/// State that is likely to be needed.
#[derive(Debug, Default)]
pub(crate) struct Wanted {
    pub(crate) accounts: BTreeSet<Address>,
    /// Accounts with their nonces.
    pub(crate) nonces: BTreeSet<Address>,
    /// Accounts with their usual slots.
    pub(crate) contracts: BTreeSet<Address>,
    pub(crate) cells: BTreeSet<Cell>,
}

enum Fact {
    Account(Address, (Bytes, U256)),
    Whole(Address, Account),
    Slot(Cell, U256),
    BlockHash(u64, B256),
}

impl Wanted {
    pub(crate) fn addresses(&self) -> impl Iterator<Item = Address> {
        self.accounts.iter().chain(&self.nonces).chain(&self.contracts).copied()
    }
}

pub(super) fn with_usual_slots(address: Address) -> impl Iterator<Item = Key> {
    [Key::Account(address)].into_iter().chain(slots_of(address, &USUAL_SLOTS))
}

pub(super) fn subject_slots(address: Address) -> impl Iterator<Item = Key> {
    slots_of(address, &SUBJECT_SLOTS)
}

fn slots_of(address: Address, slots: &[U256]) -> impl Iterator<Item = Key> {
    slots.iter().map(move |slot| Key::Slot(Cell { address, slot: *slot }))
}

/// Reads all that is new of these keys in one round, accounts first.
pub(super) async fn fetch(reader: &Reader, facts: &mut Facts, mut keys: Vec<Key>) {
    keys.retain(|key| !facts.knows(key) && !facts.failures.contains_key(key));
    keys.sort_by_key(|key| matches!(key, Key::Slot(_)));
    let answers = join_all(keys.iter().map(|key| ask(reader, *key))).await;
    for (key, answer) in keys.into_iter().zip(answers) {
        let Cited { value: fact, cites } = match answer {
            Ok(answer) => answer,
            Err(error) => {
                facts.failures.insert(key, error.into());
                continue;
            }
        };
        match fact {
            Fact::Account(address, (code, balance)) => {
                facts.accounts.insert(address, Cited { value: KnownAccount::new(balance, &code), cites });
            }
            Fact::Whole(address, account) => _ = facts.nonces.insert(address, Cited { value: account.nonce, cites }),
            Fact::Slot(cell, value) => _ = facts.slots.insert(cell, Cited { value, cites }),
            Fact::BlockHash(number, value) => _ = facts.block_hashes.insert(number, Cited { value, cites }),
        }
    }
}

fn ask(reader: &Reader, key: Key) -> BoxFuture<'static, ReadResult<Fact>> {
    match key {
        Key::Account(at) => reader.code_and_balance(at).map_ok(move |it| it.map(|it| Fact::Account(at, it))).boxed(),
        Key::Nonce(at) => reader.account(at).map_ok(move |it| it.map(|it| Fact::Whole(at, it))).boxed(),
        Key::Slot(at) => reader.storage(at.address, at.slot).map_ok(move |it| it.map(|it| Fact::Slot(at, it))).boxed(),
        Key::BlockHash(at) => {
            let header = reader.block(BlockSelector::Number(at));
            header.map_ok(move |it| it.map(|header| Fact::BlockHash(at, header.hash))).boxed()
        }
    }
}
