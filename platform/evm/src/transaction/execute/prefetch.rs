//! What to fetch before a transaction first runs. A wrong guess costs reads, and never changes a result.

use std::sync::Arc;

use alloy::{
    eips::eip2930::AccessList,
    primitives::{Address, B256, U256, keccak256},
};
use inquest_gateway::{Cited, Reader};
use inquest_transaction::EvmTransaction;

use crate::local::{Cell, Wanted};

/// An airdrop names hundreds of accounts, and runs the code of none.
const MAX_NAMED_ACCOUNTS: usize = 48;
/// A swap's path names this many tokens and pools at most.
const MAX_NAMED_CONTRACTS: usize = 12;
/// Tokens keep their balances and allowances among their first variables.
const LIKELY_MAPPINGS: u8 = 12;
/// A transfer or an approval names its sender, its token, and at most two others.
const MAX_HOLDERS: usize = 4;
/// A block's gas pays for this many at most, so a longer list is not one.
const MAX_LISTED: usize = 3000;

/// What pending transactions name. Without a hint, any address in their call data may be a contract that they call.
pub(super) fn named(transactions: &[EvmTransaction], named: &[Address], is_hinted: bool) -> Wanted {
    let mut wanted = parties(transactions);
    let senders = transactions.iter().filter_map(|transaction| transaction.from);
    wanted.nonces.extend(senders.clone());
    wanted.accounts.extend(named.iter().take(MAX_NAMED_ACCOUNTS));
    let others = named.iter().filter(|address| !senders.clone().any(|sender| sender == **address));
    wanted.contracts.extend(others.take(if is_hinted { 0 } else { MAX_NAMED_CONTRACTS }));
    if let ([transaction], false) = (transactions, is_hinted) {
        wanted.cells.extend(token_cells(transaction, named).into_iter().flatten());
    }
    wanted
}

/// Where the target would keep the balances of those named and the sender's allowances to them, if it is a token.
fn token_cells(transaction: &EvmTransaction, named: &[Address]) -> Option<impl Iterator<Item = Cell>> {
    let (sender, address) = (transaction.from?, transaction.to?);
    let entry = |key: Address, mapping: B256| keccak256([key.into_word(), mapping].concat());
    let of_mapping = move |mapping: B256| {
        let holders = named.iter().filter(move |holder| **holder != address);
        holders.flat_map(move |holder| [entry(*holder, mapping), entry(*holder, entry(sender, mapping))])
    };
    let slots = (0..LIKELY_MAPPINGS).map(B256::with_last_byte).flat_map(of_mapping);
    let is_likely = !transaction.data.is_empty() && named.len() <= MAX_HOLDERS;
    is_likely.then(|| slots.map(move |slot| Cell { address, slot: U256::from_be_bytes(slot.0) }))
}

/// Senders, targets and authorities, and what the transactions' own access lists hold.
pub(super) fn parties(transactions: &[EvmTransaction]) -> Wanted {
    let mut wanted = Wanted::default();
    for transaction in transactions {
        wanted.accounts.extend(transaction.from.into_iter().chain(transaction.to));
        wanted.contracts.extend(transaction.to.filter(|_| !transaction.data.is_empty()));
        wanted.nonces.extend(transaction.authorizations.iter().filter_map(|it| it.authority));
        wanted.accounts.extend(transaction.authorizations.iter().map(|it| it.delegate));
        add_list(&mut wanted, &transaction.access_list);
    }
    wanted
}

/// What the node says that a call reaches. The usual slots come too, since they hold a token's symbol and decimals.
pub(super) fn add_hint(reader: &Reader, wanted: &mut Wanted, hint: &Cited<Arc<AccessList>>) {
    for item in hint.value.iter().take(MAX_LISTED) {
        reader.admit(item.address, "reached by the transaction, as the node ran it", &hint.cites);
    }
    let with_storage = hint.value.iter().filter(|item| !item.storage_keys.is_empty());
    wanted.contracts.extend(with_storage.map(|item| item.address).take(MAX_NAMED_ACCOUNTS));
    add_list(wanted, &hint.value);
}

fn add_list(wanted: &mut Wanted, list: &AccessList) {
    wanted.accounts.extend(list.iter().map(|item| item.address).take(MAX_LISTED));
    let cells = list
        .iter()
        .flat_map(|item| item.storage_keys.iter().map(|key| Cell { address: item.address, slot: (*key).into() }));
    wanted.cells.extend(cells.take(MAX_LISTED));
}
