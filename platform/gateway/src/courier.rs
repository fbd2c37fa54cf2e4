//! Delivers a live run's reads from its nodes, and files the replies as items.

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, OnceLock},
};

use futures::future::{join, join_all};
use indexmap::IndexSet;
use inquest_evidence::{Delivery, Item, ItemId};
use inquest_policies::{Catalogue, Chain, Family, Network, Span};
use tokio::sync::OnceCell;

use crate::{
    Endpoint, Fault, Header,
    ledger::{Ledger, Unusable},
    read::Read,
    transport::{Exchange, Link, Outcome, fetch_logs},
    wire::{self, Request},
};

/// The nodes that a live run reads.
#[derive(Clone, Debug)]
pub struct Connection {
    /// In the order in which they are tried.
    pub endpoints: Vec<Arc<Endpoint>>,
    /// The EVM block to pin; the newest if `None`.
    pub block: Option<u64>,
}

/// What a node says that it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// An EVM node's chain id.
    ChainId(u64),
    /// A Solana node's genesis hash.
    Genesis(String),
}

/// No node of the network could be used; one reason for each.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("; "))]
pub struct ConnectError(Vec<String>);

#[derive(Debug)]
pub(crate) struct Courier {
    network: Arc<Network>,
    block: Option<u64>,
    stations: Vec<Station>,
    link: Link,
    /// Replies that already have an id, by the address of their allocation, which the `Arc` keeps unique.
    filed: HashMap<usize, (Arc<Exchange>, ItemId)>,
    answered: HashMap<Request, Arc<Exchange>>,
    used: u32,
    set_aside: u32,
}

/// What this run has learnt of one endpoint.
#[derive(Debug)]
struct Station {
    endpoint: Arc<Endpoint>,
    identity: OnceCell<Result<(), String>>,
    /// Set once it stops answering, so that later rounds do not wait for it again.
    gone: OnceLock<String>,
}

/// Asks a node which chain of `family` it is on. This is no run, so nothing is recorded.
pub async fn identify(endpoint: &Endpoint, family: Family, time_limit: Span) -> Result<Identity, ConnectError> {
    let outcome = Link::new(time_limit, u32::MAX).send(endpoint, &[&Identity::request(family)], false).await.pop();
    let identity = outcome
        .unwrap_or_else(|| Err(String::new()))
        .and_then(|reply| Identity::of(&reply.to_item(ItemId::Input), family));
    identity.map_err(|reason| ConnectError(vec![reason]))
}

impl Identity {
    /// The catalogue's network for it. A Solana cluster that is not public is `local-solana`.
    pub fn network(&self) -> Option<&'static Network> {
        let catalogue = Catalogue::built_in();
        match self {
            Self::ChainId(id) => catalogue.by_chain_id(*id),
            Self::Genesis(hash) => catalogue.by_genesis(hash).or_else(|| catalogue.find("local-solana").ok()),
        }
    }

    pub(crate) fn request(family: Family) -> Request {
        match family {
            Family::Evm => wire::evm::chain_id_request(),
            Family::Solana => wire::solana::genesis_request(),
        }
    }

    fn of(item: &Item, family: Family) -> Result<Self, String> {
        let identity = match family {
            Family::Evm => wire::evm::small_quantity(item).map(Self::ChainId),
            Family::Solana => {
                wire::parse::<inquest_policies::SolanaAddress>(item).map(|hash| Self::Genesis(hash.to_string()))
            }
        };
        identity.map_err(|(Unusable::Reply(reason) | Unusable::Mismatch(reason))| {
            format!("{} does not answer as a node of the {family} family: {reason}", item.header.source)
        })
    }

    /// Fails unless `item` shows that its source is a node of `network`.
    pub(crate) fn check(item: &Item, network: &Network) -> Result<(), String> {
        let identity = Self::of(item, network.family())?;
        let is_right = match (&network.chain, &identity) {
            (Chain::Evm { id, .. }, Self::ChainId(found)) => id == found,
            (Chain::Solana { genesis: Some(genesis) }, Self::Genesis(found)) => genesis == found,
            (Chain::Solana { genesis: None }, Self::Genesis(found)) => {
                Catalogue::built_in().by_genesis(found).is_none()
            }
            _ => false,
        };
        if is_right {
            Ok(())
        } else {
            Err(format!("{} is on another chain: {identity}, not {}", item.header.source, network.id))
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ChainId(id) => write!(f, "chain id {id}"),
            Self::Genesis(hash) => write!(f, "genesis hash {hash}"),
        }?;
        self.network().map_or(Ok(()), |network| write!(f, " ({})", network.id))
    }
}

impl Courier {
    pub(crate) fn new(network: Arc<Network>, connection: Connection, link: Link) -> Self {
        let station = |endpoint| Station { endpoint, identity: OnceCell::new(), gone: OnceLock::new() };
        Self {
            network,
            block: connection.block,
            stations: connection.endpoints.into_iter().map(station).collect(),
            link,
            filed: HashMap::new(),
            answered: HashMap::new(),
            used: 0,
            set_aside: 0,
        }
    }

    pub(crate) fn link(&self) -> &Link {
        &self.link
    }

    /// Finds the first node that is on the right chain and has the block, in one round trip each.
    pub(crate) async fn pin(&mut self, ledger: &mut Ledger) -> Result<Vec<ItemId>, ConnectError> {
        let family = self.network.family();
        let (identity, header) = (Identity::request(family), wire::evm::header_request(self.block));
        let requests = if family == Family::Evm { vec![&identity, &header] } else { vec![&identity] };
        let mut reasons = Vec::new();
        for (position, station) in self.stations.iter().enumerate() {
            let outcomes = self.link.send(&station.endpoint, &requests, position + 1 < self.stations.len()).await;
            let replies = outcomes.into_iter().collect::<Result<Vec<_>, _>>();
            match replies.and_then(|replies| self.check_pin(&replies).map(|()| replies)) {
                Ok(replies) => {
                    station.identity.get_or_init(|| async { Ok(()) }).await;
                    let items = replies.iter().map(|reply| self.file(reply, ledger)).collect();
                    self.file_the_rest(ledger);
                    return Ok(items);
                }
                Err(reason) => reasons.push(station.gone.get_or_init(|| reason).clone()),
            }
        }
        Err(ConnectError(reasons))
    }

    fn check_pin(&self, replies: &[Arc<Exchange>]) -> Result<(), String> {
        let mut items = replies.iter().map(|reply| reply.to_item(ItemId::Input));
        items.next().map_or(Ok(()), |identity| Identity::check(&identity, &self.network))?;
        items.next().map_or(Ok(()), |item| match wire::evm::header(&item, self.block) {
            Ok(_) => Ok(()),
            Err(Unusable::Reply(reason) | Unusable::Mismatch(reason)) => {
                Err(format!("{}: {reason}", item.header.source))
            }
        })
    }

    /// Sends one round's reads together. Items are numbered in the order of the reads, not of the replies.
    pub(crate) async fn deliver(
        &mut self,
        reads: &[&Read],
        pinned: Option<&Header>,
        ledger: &mut Ledger,
    ) -> Vec<Delivery> {
        let plans: Vec<_> = reads.iter().map(|read| wire::requests(read, pinned)).collect();
        let unsent: IndexSet<&Request> =
            plans.iter().flatten().flatten().filter(|request| !self.answered.contains_key(request)).collect();
        let unsent: Vec<Request> = unsent.into_iter().cloned().collect();
        let paged = join_all(reads.iter().map(|read| self.fetch_pages(read, pinned)));
        let (outcomes, paged) = join(self.send(unsent.clone()), paged).await;

        let mut failures = HashMap::new();
        for (request, outcome) in unsent.into_iter().zip(outcomes) {
            match outcome {
                Ok(reply) => drop(self.answered.insert(request, reply)),
                Err(reason) => drop(failures.insert(request, reason)),
            }
        }
        let mut deliveries = Vec::new();
        for (plan, pages) in plans.into_iter().zip(paged) {
            let reply = |request| {
                self.answered.get(request).cloned().ok_or_else(|| failures.get(request).cloned().unwrap_or_default())
            };
            let replies = pages.unwrap_or_else(|| plan.as_ref().map_err(Clone::clone)?.iter().map(reply).collect());
            deliveries.push(match replies {
                Ok(replies) => Delivery::Items(replies.iter().map(|reply| self.file(reply, ledger)).collect()),
                Err(reason) => Delivery::Undelivered(reason),
            });
        }
        self.file_the_rest(ledger);
        deliveries
    }

    async fn fetch_pages(&self, read: &Read, pinned: Option<&Header>) -> Option<Result<Vec<Arc<Exchange>>, String>> {
        let Read::Logs(filter) = read else { return None };
        Some(match filter.range(pinned?.number) {
            Ok(range) => fetch_logs(filter, range, |requests| self.send(requests)).await,
            Err(reason) => Err(reason),
        })
    }

    /// Sends requests to the first node that is up, and those that it cannot serve to the next.
    async fn send(&self, requests: Vec<Request>) -> Vec<Outcome> {
        let mut outcomes: Vec<Option<Outcome>> = vec![None; requests.len()];
        let mut last_loss = String::new();
        for (position, station) in self.stations.iter().enumerate() {
            let open = requests
                .iter()
                .zip(&mut outcomes)
                .filter(|(_, outcome)| outcome.as_ref().is_none_or(is_for_another_node));
            let (asked, slots): (Vec<_>, Vec<_>) = open.unzip();
            if asked.is_empty() {
                break;
            }
            if let Err(reason) = self.check_station(station).await {
                last_loss = reason;
                continue;
            }
            let has_fallback = self.stations.iter().skip(position + 1).any(|next| next.gone.get().is_none());
            let results = self.link.send(&station.endpoint, &asked, has_fallback).await;
            if has_fallback && results.iter().all(is_node_down) {
                station.gone.get_or_init(|| format!("{} stopped answering", station.endpoint.source()));
            }
            for (slot, result) in slots.into_iter().zip(results) {
                // An earlier node's error says more than a later one's silence.
                if result.is_ok() || !matches!(slot, Some(Ok(_))) {
                    *slot = Some(result);
                }
            }
        }
        outcomes.into_iter().map(|outcome| outcome.unwrap_or_else(|| Err(last_loss.clone()))).collect()
    }

    async fn check_station(&self, station: &Station) -> Result<(), String> {
        if let Some(reason) = station.gone.get() {
            return Err(reason.clone());
        }
        let check = || async {
            let outcomes = self.link.send(&station.endpoint, &[&Identity::request(self.network.family())], true).await;
            outcomes
                .into_iter()
                .try_for_each(|outcome| Identity::check(&outcome?.to_item(ItemId::Input), &self.network))
        };
        station.identity.get_or_init(check).await.clone()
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

fn is_node_down(outcome: &Outcome) -> bool {
    outcome
        .as_ref()
        .map_or(true, |reply| matches!(reply.fault(), Some(Fault::Throttled | Fault::Transient | Fault::Denied)))
}

fn is_for_another_node(outcome: &Outcome) -> bool {
    outcome.as_ref().map_or(true, |reply| !matches!(reply.fault(), None | Some(Fault::Reverted | Fault::TooWide)))
}
