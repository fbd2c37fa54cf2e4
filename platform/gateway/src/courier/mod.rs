//! Delivers a live run's reads from its nodes, and files the replies as items.

mod fetch;
mod identity;
mod route;
mod witness;

use std::{collections::HashMap, sync::Arc};

use futures::future::{OptionFuture, join3};
use inquest_evidence::{Delivery, ItemId, Pin};
use inquest_policies::Network;

pub use self::identity::{Greeting, Identity, greet};
use self::{
    fetch::{Parcel, Shelf},
    route::Route,
    witness::Witness,
};
use crate::{
    BlockId, Endpoint, Terms, WebAccess,
    ledger::Ledger,
    pin::Anchor,
    read::Read,
    transport::{Exchange, Link, Outcome},
    trust::Check,
    web::Fetched,
    wire::{self, proof},
};

/// The nodes and hosts that a live run reads.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    /// In the order in which they are tried.
    pub endpoints: Vec<Arc<Endpoint>>,
    /// What the first of them has already said, for the block that the run wants.
    pub greeting: Option<Greeting>,
    /// Without it, every web read fails and nothing is sent.
    pub web: Option<WebAccess>,
    /// The server of the run's model, if it has one.
    pub model: Option<Arc<crate::ModelServer>>,
}

/// No node of the network could be used; one reason for each.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("; "))]
pub struct ConnectError(Vec<String>);

/// All that came for one read.
#[derive(Debug)]
pub(crate) struct Deliveries {
    pub(crate) outcome: Delivery,
    pub(crate) proof: Option<Delivery>,
    pub(crate) second: Option<Delivery>,
}

#[derive(Debug)]
pub(crate) struct Courier {
    link: Arc<Link>,
    greeting: Option<Greeting>,
    route: Arc<Route>,
    shelf: Shelf,
    witness: Option<Witness>,
    /// Replies that already have an id, by the address of their allocation, which the `Arc` keeps unique.
    filed: HashMap<usize, (Arc<Exchange>, ItemId)>,
    used: u32,
    set_aside: u32,
}

impl Courier {
    pub(crate) fn new(network: Arc<Network>, connection: Connection, link: Arc<Link>) -> Self {
        Self {
            route: Arc::new(Route::new(network, connection.endpoints, Arc::clone(&link))),
            link,
            greeting: connection.greeting,
            shelf: Shelf::default(),
            witness: None,
            filed: HashMap::new(),
            used: 0,
            set_aside: 0,
        }
    }

    pub(crate) fn link(&self) -> &Arc<Link> {
        &self.link
    }

    /// Gives the items that show the chain's identity and, on EVM, the header of the block that the run wants.
    /// Those of the first round's `reads` that name no pinned block travel along. With `mined`, the block wanted is the
    /// parent of that transaction's.
    pub(crate) async fn pin(
        &mut self,
        terms: Terms,
        reads: &[&Read],
        mined: Option<&Read>,
        ledger: &mut Ledger,
    ) -> Result<Pin, ConnectError> {
        let early = reads.iter().filter_map(|read| match read {
            Read::EvmTransaction(read) => wire::transaction::requests(read, None),
            _ => None,
        });
        let early: Vec<_> = early.flatten().collect();
        let (mut replies, early) = self.route.pin(terms.block, self.greeting.take(), &early).await?;
        self.shelf.stock(early);
        if let Some(parent) = OptionFuture::from(mined.map(|mined| self.parent_header(mined))).await.flatten() {
            replies.splice(1.., [parent]);
        }
        let items: Vec<_> = replies.iter().map(|reply| self.file(reply, ledger)).collect();
        self.witness = terms.cross_check.then(|| Witness::new(self.route.of_other_providers()));
        let header = items.get(1).and_then(|item| wire::evm::header(ledger.get(*item).ok()?, terms.block).ok());
        let asked = self.witness.as_ref().zip(header).map(|(witness, header)| witness.header(header.number));
        let second = OptionFuture::from(asked).await.map(|outcome| self.file_outcome(outcome, ledger));
        self.file_the_rest(ledger);
        Ok(Pin { items, block: None, second })
    }

    /// The header before a mined transaction's block, if a node still has the state there.
    async fn parent_header(&mut self, mined: &Read) -> Option<Arc<Exchange>> {
        let Parcel::Replies(replies) = self.shelf.fetch(&self.route, &[mined], None).await.pop()?.ok()? else {
            return None;
        };
        let number = wire::transaction::height(&replies.first()?.to_item(ItemId::Input))?.checked_sub(1)?;
        let block = Some(BlockId::Number(number));
        let requests = vec![wire::evm::header_request(block), wire::transaction::state_probe(number)];
        let [Ok(header), Ok(probe)] = <[_; 2]>::try_from(self.route.send(requests).await).ok()? else { return None };
        let is_usable = probe.error.is_none() && wire::evm::header(&header.to_item(ItemId::Input), block).is_ok();
        is_usable.then_some(header)
    }

    /// Starts on a read of logs that a later round will deliver.
    pub(crate) fn start(&mut self, read: &Read, anchor: &Anchor) {
        if let (Read::Logs(filter), Some(pinned)) = (read, &anchor.header) {
            self.shelf.start(&self.route, filter, pinned.number);
        }
    }

    /// Stops what is still under way, and gives the number of requests sent.
    pub(crate) fn finish(&mut self, ledger: &mut Ledger) -> u32 {
        self.shelf = Shelf::default();
        self.file_the_rest(ledger);
        self.link.requests()
    }

    /// Sends one round's reads together, with their proofs and to a second provider if the run wants those.
    /// Items are numbered in the order of the reads, not of the replies.
    pub(crate) async fn deliver(&mut self, reads: &[&Read], anchor: &Anchor, ledger: &mut Ledger) -> Vec<Deliveries> {
        let pinned = anchor.header.as_ref();
        let provable = pinned.filter(|_| matches!(anchor.root, Some(Ok(_))));
        let (requests, positions) = provable.map(|pinned| proof::plan(reads, pinned)).unwrap_or_default();
        let has_block = anchor.second.as_ref().is_none_or(|check| *check == Check::Passed);
        let second = self.witness.as_mut().filter(|_| has_block).map(|witness| witness.fetch(reads, pinned));
        let (parcels, proofs, seconds) =
            join3(self.shelf.fetch(&self.route, reads, pinned), self.route.send(requests), OptionFuture::from(second))
                .await;

        let outcomes: Vec<_> = parcels.into_iter().map(|parcel| self.file_parcel(parcel, ledger)).collect();
        let proofs: Vec<_> = proofs.into_iter().map(|outcome| self.file_outcome(outcome, ledger)).collect();
        let (mut positions, mut seconds) = (positions.into_iter(), seconds.into_iter().flatten());
        let complete = |outcome| Deliveries {
            outcome,
            proof: positions.next().flatten().and_then(|position| proofs.get(position).cloned()),
            second: seconds.next().map(|parcel| self.file_parcel(parcel, ledger)),
        };
        let deliveries = outcomes.into_iter().map(complete).collect();
        self.file_the_rest(ledger);
        deliveries
    }

    /// Numbers a web read's replies among the nodes'.
    pub(crate) fn file_web(&mut self, Fetched { used, all }: Fetched, ledger: &mut Ledger) -> Deliveries {
        let outcome = self.file_parcel(used.map(Parcel::Replies), ledger);
        self.set_aside(all, ledger);
        Deliveries { outcome, proof: None, second: None }
    }

    fn file_outcome(&mut self, outcome: Outcome, ledger: &mut Ledger) -> Delivery {
        self.file_parcel(outcome.map(|reply| Parcel::Replies(vec![reply])), ledger)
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
        // Until then, it is not known which replies go unused.
        if self.shelf.is_waiting() {
            return;
        }
        self.set_aside(self.link.take_replies(), ledger);
    }

    fn set_aside(&mut self, replies: Vec<Arc<Exchange>>, ledger: &mut Ledger) {
        for reply in replies {
            if !self.filed.contains_key(&Arc::as_ptr(&reply).addr()) {
                self.set_aside += 1;
                ledger.insert(reply.to_item(ItemId::SetAside(self.set_aside)));
            }
        }
    }
}
