//! A bulk reply's contents, for showing to a person. Runs read it through [`Table`](super::bulk::Table).

use alloy::primitives::{Address, U256};
use inquest_evidence::Item;

use super::{
    Request,
    bulk::{Bulk, Place, Target, is_bulk},
    evm,
};

/// What one place of a bulk reply holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields' names say it")]
pub enum BulkValue {
    /// A slot of storage.
    Slot { address: Address, slot: U256, word: U256 },
    /// An account's balance in wei, and the length of its code.
    Account { address: Address, balance: U256, code_size: usize },
    /// The read of this account had to be made another way.
    Unanswered(Address),
}

/// The value at each place, if the item is a bulk call that was answered.
pub fn bulk_values(item: &Item) -> Option<Vec<BulkValue>> {
    let bulk = Bulk::of_request(&Request::of(item).ok().filter(is_bulk)?)?;
    let places = bulk.decode(&evm::data(item).ok()?)?;
    let value = |pair| match pair {
        (Target::Slot(address, slot), Place::Word(word)) => BulkValue::Slot { address, slot, word },
        (Target::Account(address), Place::Account(code, balance)) => {
            BulkValue::Account { address, balance, code_size: code.len() }
        }
        (Target::Slot(address, _) | Target::Account(address), _) => BulkValue::Unanswered(address),
    };
    Some(bulk.targets.into_iter().zip(places).map(value).collect())
}
