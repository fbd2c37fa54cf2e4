use std::collections::BTreeMap;

use inquest_evidence::{Item, ItemId};

/// A run's items, by id.
#[derive(Debug, Default)]
pub(crate) struct Ledger {
    items: BTreeMap<ItemId, Item>,
}

impl Ledger {
    pub(crate) fn insert(&mut self, item: Item) {
        self.items.insert(item.header.id, item);
    }

    pub(crate) fn get(&self, id: ItemId) -> Result<&Item, Unusable> {
        self.items.get(&id).ok_or_else(|| Unusable::Mismatch(format!("item {id} is missing")))
    }

    pub(crate) fn get_all(&self, ids: &[ItemId]) -> Result<Vec<&Item>, Unusable> {
        ids.iter().map(|id| self.get(*id)).collect()
    }

    pub(crate) fn into_items(self) -> Vec<Item> {
        self.items.into_values().collect()
    }
}

/// Why items give no answer to a read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Unusable {
    /// The node replied with an error, or with something that is not an answer. The read fails.
    Reply(String),
    /// The items are not replies to this read at all. The record is false.
    Mismatch(String),
}
