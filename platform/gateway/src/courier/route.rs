//! The nodes that a run may ask, and failover between them.

use std::sync::{Arc, OnceLock};

use inquest_evidence::ItemId;
use inquest_policies::Network;
use tokio::sync::OnceCell;

use super::{ConnectError, Greeting, Identity};
use crate::{
    BlockId, Endpoint, Fault,
    transport::{Exchange, Link, Outcome},
    wire::{self, Request, bulk, proof},
};

/// Nodes in the order in which they are tried.
#[derive(Debug)]
pub(super) struct Route {
    network: Arc<Network>,
    stations: Vec<Station>,
    link: Arc<Link>,
}

/// What this run has learnt of one endpoint.
#[derive(Debug)]
struct Station {
    endpoint: Arc<Endpoint>,
    identity: OnceCell<Result<(), String>>,
    /// Set once it stops answering, so that later rounds do not wait for it again.
    gone: OnceLock<String>,
}

impl Route {
    pub(super) fn new(network: Arc<Network>, endpoints: Vec<Arc<Endpoint>>, link: Arc<Link>) -> Self {
        let station = |endpoint| Station { endpoint, identity: OnceCell::new(), gone: OnceLock::new() };
        Self { network, stations: endpoints.into_iter().map(station).collect(), link }
    }

    /// Finds the first node that is on the right chain and has the block, in one round trip each, which the `early`
    /// requests share. The node that gave `greeting` is not asked again.
    pub(super) async fn pin(
        &self,
        block: Option<BlockId>,
        mut greeting: Option<Greeting>,
        early: &[Request],
    ) -> Result<(Vec<Arc<Exchange>>, Vec<(Request, Outcome)>), ConnectError> {
        let own = Greeting::requests(self.network.family(), block);
        let mut reasons = Vec::new();
        for (position, station) in self.stations.iter().enumerate() {
            let mut answered = match greeting.take() {
                Some(greeting) => greeting.join(&self.link),
                None => {
                    let (requests, has_fallback) =
                        (Vec::from_iter(own.iter().chain(early)), position + 1 < self.stations.len());
                    let outcomes = self.link.send(&station.endpoint, &requests, has_fallback).await;
                    requests.into_iter().cloned().zip(outcomes).collect()
                }
            };
            let mut early = answered.split_off(own.len().min(answered.len()));
            early.retain(|(request, outcome)| !is_for_another_node(request, outcome));
            let outcomes = answered.into_iter().map(|(_, outcome)| outcome);
            let replies = outcomes.collect::<Result<Vec<_>, _>>();
            match replies.and_then(|replies| self.check_pin(&replies, block).map(|()| replies)) {
                Ok(replies) => {
                    station.identity.get_or_init(|| async { Ok(()) }).await;
                    return Ok((replies, early));
                }
                Err(reason) => reasons.push(station.gone.get_or_init(|| reason).clone()),
            }
        }
        Err(ConnectError(reasons))
    }

    /// The nodes of other providers than the one that will be asked first.
    pub(super) fn of_other_providers(&self) -> Self {
        let first = self.stations.iter().find(|station| station.is_usable()).map(|station| station.endpoint.source());
        let others = self.stations.iter().filter(|station| Some(station.endpoint.source()) != first);
        let fresh = |station: &Station| Station {
            endpoint: Arc::clone(&station.endpoint),
            identity: OnceCell::new(),
            gone: station.gone.clone(),
        };
        Self { network: Arc::clone(&self.network), stations: others.map(fresh).collect(), link: Arc::clone(&self.link) }
    }

    /// Whether the node that will be asked first is not known to drop or refuse state overrides.
    pub(super) fn takes_overrides(&self) -> bool {
        let first = self.stations.iter().find(|station| station.is_usable());
        first.is_none_or(|station| station.endpoint.takes_overrides())
    }

    /// Sends requests to the first node that is up, and those that it cannot serve to the next.
    pub(super) async fn send(&self, requests: Vec<Request>) -> Vec<Outcome> {
        let mut outcomes: Vec<Option<Outcome>> = vec![None; requests.len()];
        let mut losses = Vec::new();
        for (position, station) in self.stations.iter().enumerate() {
            let open = requests
                .iter()
                .zip(&mut outcomes)
                .filter(|(request, outcome)| outcome.as_ref().is_none_or(|last| is_for_another_node(request, last)));
            let (asked, slots): (Vec<_>, Vec<_>) = open.unzip();
            if asked.is_empty() {
                break;
            }
            if let Err(reason) = self.check_station(station).await {
                losses.push(reason);
                continue;
            }
            let has_fallback = self.stations.iter().skip(position + 1).any(Station::is_usable);
            let results = self.link.send(&station.endpoint, &asked, has_fallback).await;
            // A node that serves no proofs may serve all else.
            let is_telling = asked.iter().any(|request| request.method != proof::METHOD && !request.is_hint());
            if has_fallback && is_telling && results.iter().all(is_node_down) {
                station.gone.get_or_init(|| format!("{} stopped answering", station.endpoint.source()));
            }
            for ((request, slot), result) in asked.into_iter().zip(slots).zip(results) {
                if bulk::is_bulk(request) && result.as_deref().is_ok_and(lacks_overrides) {
                    station.endpoint.forgo_overrides();
                }
                // An earlier node's error says more than a later one's silence.
                if result.is_ok() || !matches!(slot, Some(Ok(_))) {
                    *slot = Some(result);
                }
            }
        }
        outcomes.into_iter().map(|outcome| outcome.unwrap_or_else(|| Err(losses.join("; ")))).collect()
    }

    fn check_pin(&self, replies: &[Arc<Exchange>], block: Option<BlockId>) -> Result<(), String> {
        let mut items = replies.iter().map(|reply| reply.to_item(ItemId::Input));
        items.next().map_or(Ok(()), |identity| Identity::check(&identity, &self.network))?;
        items.next().map_or(Ok(()), |item| match wire::evm::header(&item, block) {
            Ok(_) => Ok(()),
            Err(unusable) => Err(format!("{}: {unusable}", item.header.source)),
        })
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
}

impl Station {
    fn is_usable(&self) -> bool {
        self.gone.get().is_none() && !matches!(self.identity.get(), Some(Err(_)))
    }
}

/// Whether a node that gave this reply to a bulk call may still answer the same reads one by one.
pub(super) fn may_answer_plainly(reply: &Exchange) -> bool {
    matches!(reply.fault(), None | Some(Fault::Rejected | Fault::Reverted | Fault::TooWide | Fault::BatchTooLarge))
}

fn lacks_overrides(reply: &Exchange) -> bool {
    match reply.result() {
        Ok(result) => !bulk::has_marker(result.get()),
        Err(error) => error.refuses_overrides(),
    }
}

fn is_node_down(outcome: &Outcome) -> bool {
    outcome
        .as_ref()
        .map_or(true, |reply| matches!(reply.fault(), Some(Fault::Throttled | Fault::Transient | Fault::Denied)))
}

fn is_for_another_node(request: &Request, outcome: &Outcome) -> bool {
    match outcome {
        _ if request.is_hint() => false,
        Ok(reply) if bulk::is_bulk(request) => !may_answer_plainly(reply),
        Ok(reply) => !matches!(reply.fault(), None | Some(Fault::Reverted | Fault::TooWide)),
        Err(_) => true,
    }
}
