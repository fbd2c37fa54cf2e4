use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use alloy::primitives::B256;
use inquest_evidence::{Delivery, Item, ItemId};

use crate::{
    Header,
    answer::Answer,
    read::Read,
    wire::{self, bulk::Table, proof::Proof},
};

/// A run's items, by id.
#[derive(Debug, Default)]
pub(crate) struct Ledger {
    items: BTreeMap<ItemId, Item>,
    /// The bulk items that have been decoded.
    tables: BTreeMap<ItemId, Table>,
    /// The proofs that have been checked.
    proofs: BTreeMap<ItemId, Result<Proof, Unusable>>,
}

impl Ledger {
    pub(crate) fn insert(&mut self, item: Item) {
        self.items.insert(item.header.id, item);
    }

    pub(crate) fn remove(&mut self, id: ItemId) -> Option<Item> {
        self.items.remove(&id)
    }

    pub(crate) fn get(&self, id: ItemId) -> Result<&Item, Unusable> {
        find(&self.items, id)
    }

    pub(crate) fn get_all(&self, ids: &[ItemId]) -> Result<Vec<&Item>, Unusable> {
        ids.iter().map(|id| self.get(*id)).collect()
    }

    /// The item of a delivery that has just one.
    pub(crate) fn only_item(&self, delivery: &Delivery) -> Result<&Item, Unusable> {
        self.get(only_id(delivery)?)
    }

    /// Who answered.
    pub(crate) fn sources(&self, delivery: &Delivery) -> Result<BTreeSet<&str>, Unusable> {
        delivery.places().into_iter().map(|(item, _)| Ok(self.get(item)?.header.source.as_str())).collect()
    }

    /// What a delivery proves under the pinned block's state root.
    pub(crate) fn proof(&mut self, delivery: &Delivery, pinned: &Header, root: B256) -> Result<&Proof, Unusable> {
        let item = find(&self.items, only_id(delivery)?)?;
        self.proofs
            .entry(item.header.id)
            .or_insert_with(|| Proof::of(item, pinned, root))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// The answer that a delivery gives to a read.
    pub(crate) fn decode(
        &mut self,
        read: &Read,
        delivery: &Delivery,
        pinned: Option<&Header>,
    ) -> Result<Answer, Unusable> {
        match delivery {
            Delivery::Items(items) => wire::decode(read, &self.get_all(items)?, pinned),
            Delivery::Bulk { item, place, nonce } => {
                let pinned = pinned.ok_or_else(|| Unusable::Mismatch("a bulk read has no pinned block".into()))?;
                let table = match self.tables.entry(*item) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(Table::of(find(&self.items, *item)?, pinned)?),
                };
                table.answer(read, *place, nonce.map(|nonce| find(&self.items, nonce)).transpose()?, pinned)
            }
            Delivery::Undelivered(reason) => Err(Unusable::Reply(reason.clone())),
        }
    }

    pub(crate) fn into_items(self) -> Vec<Item> {
        self.items.into_values().collect()
    }
}

fn only_id(delivery: &Delivery) -> Result<ItemId, Unusable> {
    match (delivery, delivery.places().as_slice()) {
        (Delivery::Undelivered(reason), _) => Err(Unusable::Reply(reason.clone())),
        (_, [(item, None)]) => Ok(*item),
        _ => Err(Unusable::Mismatch("a proof or a header cites the wrong number of items".into())),
    }
}

fn find(items: &BTreeMap<ItemId, Item>, id: ItemId) -> Result<&Item, Unusable> {
    items.get(&id).ok_or_else(|| Unusable::Mismatch(format!("item {id} is missing")))
}

/// Why items give no answer to a read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unusable {
    /// The node replied with an error, or with something that is not an answer. The read fails.
    #[error("{0}")]
    Reply(String),
    /// The items are not replies to this read at all. The record is false.
    #[error("{0}")]
    Mismatch(String),
}
