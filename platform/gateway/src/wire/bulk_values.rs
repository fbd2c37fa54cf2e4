//! A bulk reply's contents, for showing to a person. Runs read it through [`Table`](super::bulk::Table).

use std::ops::Range;

use alloy::primitives::{Address, U256};
use inquest_evidence::Item;

use super::{
    Request,
    bulk::{Bulk, Place, Target, is_bulk},
    evm, result_of,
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

/// If the item is a bulk call that was answered: the value at each place, and where its hex digits are in the body.
pub fn bulk_values(item: &Item) -> Option<Vec<(BulkValue, Option<Range<usize>>)>> {
    let bulk = Bulk::of_request(&Request::of(item).ok().filter(is_bulk)?)?;
    let places = bulk.decode(&evm::data(item).ok()?)?;
    let result = result_of(item.header.status, &item.body).ok()?.get();
    let first_digit = result.as_ptr().addr() - item.body.as_ptr().addr() + r#""0x"#.len();
    // JSON may escape any character, which moves those after it.
    let is_plain = !result.contains('\\');
    let spans = bulk
        .spans(&places)
        .into_iter()
        .map(|span| (is_plain && !span.is_empty()).then(|| first_digit + 2 * span.start..first_digit + 2 * span.end));
    let value = |pair| match pair {
        (Target::Slot(address, slot), Place::Word(word)) => BulkValue::Slot { address, slot, word },
        (Target::Account(address), Place::Account(code, balance)) => {
            BulkValue::Account { address, balance, code_size: code.len() }
        }
        (Target::Slot(address, _) | Target::Account(address), _) => BulkValue::Unanswered(address),
    };
    Some(bulk.targets.into_iter().zip(places).map(value).zip(spans).collect())
}
