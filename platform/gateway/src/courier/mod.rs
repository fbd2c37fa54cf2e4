//! Delivers a live run's reads from its nodes, and files the replies as items.

mod fetch;
mod identity;
mod route;

use std::{collections::HashMap, sync::Arc};

use inquest_evidence::{Delivery, ItemId};
use inquest_policies::Network;

pub use self::identity::{Greeting, Identity, greet};
use self::{
    fetch::{Parcel, Shelf},
    route::Route,
};
use crate::{
    Endpoint, Header,
    ledger::Ledger,
    read::Read,
    transport::{Exchange, Link},
};

/// The nodes that a live run reads.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    /// In the order in which they are tried.
    pub endpoints: Vec<Arc<Endpoint>>,
    /// What the first of them has already said, for the block that the run wants.
    pub greeting: Option<Greeting>,
}

/// No node of the network could be used; one reason for each.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("; "))]
pub struct ConnectError(Vec<String>);

#[derive(Debug)]
pub(crate) struct Courier {
    link: Arc<Link>,
    greeting: Option<Greeting>,
    route: Route,
    shelf: Shelf,
    /// Replies that already have an id, by the address of their allocation, which the `Arc` keeps unique.
    filed: HashMap<usize, (Arc<Exchange>, ItemId)>,
    used: u32,
    set_aside: u32,
}

impl Courier {
    pub(crate) fn new(network: Arc<Network>, connection: Connection, link: Link) -> Self {
        let link = Arc::new(link);
        Self {
            route: Route::new(network, connection.endpoints, Arc::clone(&link)),
            link,
            greeting: connection.greeting,
            shelf: Shelf::default(),
            filed: HashMap::new(),
            used: 0,
            set_aside: 0,
        }
    }

    pub(crate) fn link(&self) -> &Link {
        &self.link
    }

    /// Gives the items that show the chain's identity and, on EVM, the header of `block`.
    pub(crate) async fn pin(&mut self, block: Option<u64>, ledger: &mut Ledger) -> Result<Vec<ItemId>, ConnectError> {
        let replies = self.route.pin(block, self.greeting.take()).await?;
        let items = replies.iter().map(|reply| self.file(reply, ledger)).collect();
        self.file_the_rest(ledger);
        Ok(items)
    }

    /// Sends one round's reads together. Items are numbered in the order of the reads, not of the replies.
    pub(crate) async fn deliver(
        &mut self,
        reads: &[&Read],
        pinned: Option<&Header>,
        ledger: &mut Ledger,
    ) -> Vec<Delivery> {
        let parcels = self.shelf.fetch(&self.route, reads, pinned).await;
        let deliveries = parcels.into_iter().map(|parcel| self.file_parcel(parcel, ledger)).collect();
        self.file_the_rest(ledger);
        deliveries
    }

    fn file_parcel(&mut self, parcel: Result<Parcel, String>, ledger: &mut Ledger) -> Delivery {
        match parcel {
            Ok(Parcel::Replies(replies)) => {
                Delivery::Items(replies.iter().map(|reply| self.file(reply, ledger)).collect())
            }
            Ok(Parcel::Bulk { reply, place, nonce }) => Delivery::Bulk {
                item: self.file(&reply, ledger),
                place,
                nonce: nonce.map(|nonce| self.file(&nonce, ledger)),
            },
            Err(reason) => Delivery::Undelivered(reason),
        }
    }

    fn file(&mut self, reply: &Arc<Exchange>, ledger: &mut Ledger) -> ItemId {
        let (_, id) = self.filed.entry(Arc::as_ptr(reply).addr()).or_insert_with(|| {
            self.used += 1;
            ledger.insert(reply.to_item(ItemId::Used(self.used)));
            (Arc::clone(reply), ItemId::Used(self.used))
        });
        *id
    }

    /// Replies that no read uses are evidence too.
    fn file_the_rest(&mut self, ledger: &mut Ledger) {
        for reply in self.link.take_replies() {
            if !self.filed.contains_key(&Arc::as_ptr(&reply).addr()) {
                self.set_aside += 1;
                ledger.insert(reply.to_item(ItemId::SetAside(self.set_aside)));
            }
        }
    }
}
