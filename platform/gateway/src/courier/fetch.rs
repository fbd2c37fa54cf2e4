//! Gets one round's reads answered in as few requests as the node allows.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use futures::future::{FutureExt, RemoteHandle, join, join_all};
use indexmap::IndexSet;

use super::route::{Route, may_answer_plainly};
use crate::{
    Header, LogFilter,
    read::Read,
    transport::{Exchange, Outcome, fetch_logs},
    wire::{
        self, Request,
        bulk::{Bulk, Place, Target},
    },
};

/// A round with no more reads of state than this travels plain, as evidence that anyone can read.
const MAX_PLAIN_READS: usize = 2;

/// The replies to one read of logs, or why none came.
type Pages = Result<Vec<Arc<Exchange>>, String>;

/// The replies that answer one read, before they are filed as items.
#[derive(Debug)]
pub(super) enum Parcel {
    Replies(Vec<Arc<Exchange>>),
    Bulk { reply: Arc<Exchange>, place: u32, nonce: Option<Arc<Exchange>> },
}

/// What one route has answered so far in the run, so that nothing is asked twice.
#[derive(Debug, Default)]
pub(super) struct Shelf {
    replies: HashMap<Request, Outcome>,
    places: HashMap<Target, (Outcome, u32)>,
    /// Dropping one stops it.
    started: HashMap<LogFilter, RemoteHandle<Pages>>,
}

impl Shelf {
    /// Keeps what was asked along with the pin.
    pub(super) fn stock(&mut self, answered: Vec<(Request, Outcome)>) {
        self.replies.extend(answered);
    }

    pub(super) fn start(&mut self, route: &Arc<Route>, filter: &LogFilter, pinned: u64) {
        self.started.entry(filter.clone()).or_insert_with(|| {
            let (route, filter) = (Arc::clone(route), filter.clone());
            let (task, handle) = async move { pages(&route, &filter, pinned).await }.remote_handle();
            tokio::spawn(task);
            handle
        });
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.started.is_empty()
    }

    /// For each read, its replies or why none came.
    pub(super) async fn fetch(
        &mut self,
        route: &Route,
        reads: &[&Read],
        pinned: Option<&Header>,
    ) -> Vec<Result<Parcel, String>> {
        // What was lost in an earlier round may arrive in this one.
        self.replies.retain(|request, outcome| outcome.is_ok() || request.is_hint());
        self.places.retain(|_, (outcome, _)| outcome.as_ref().is_ok_and(|reply| reply.error.is_none()));
        let paged = reads.iter().filter_map(|read| match (read, pinned) {
            (Read::Logs(filter), Some(pinned)) => {
                let started = self.started.remove(filter).map(FutureExt::left_future);
                Some(started.unwrap_or_else(|| pages(route, filter, pinned.number).right_future()))
            }
            _ => None,
        });
        let paged: Vec<_> = paged.collect();
        let ((), paged) = join(self.fill(route, reads, pinned), join_all(paged)).await;
        let mut paged = paged.into_iter();
        let parcel = |read: &&Read| match matches!(read, Read::Logs(_)).then(|| paged.next()).flatten() {
            Some(pages) => pages.map(Parcel::Replies),
            None => self.parcel(read, pinned),
        };
        reads.iter().map(parcel).collect()
    }

    /// Sends bulk calls and plain requests together, and then whatever the bulk calls left unanswered.
    async fn fill(&mut self, route: &Route, reads: &[&Read], pinned: Option<&Header>) {
        let mut in_bulk = if route.takes_overrides() { self.choose_targets(reads, pinned) } else { BTreeSet::new() };
        loop {
            let plain = reads.iter().flat_map(|read| {
                let is_in_bulk =
                    Target::of(read).is_some_and(|it| in_bulk.contains(&it) || self.places.contains_key(&it));
                if is_in_bulk {
                    Vec::from_iter(nonce_request(read, pinned))
                } else {
                    wire::requests(read, pinned).unwrap_or_default()
                }
            });
            let plain: IndexSet<Request> = plain.filter(|request| !self.replies.contains_key(request)).collect();
            let calls = Bulk::plan(&std::mem::take(&mut in_bulk));
            if calls.is_empty() && plain.is_empty() {
                return;
            }
            let requests = calls.iter().filter_map(|call| Some(call.request(pinned?))).chain(plain.iter().cloned());
            let mut outcomes = route.send(requests.collect()).await.into_iter();
            for (call, outcome) in calls.iter().zip(outcomes.by_ref()) {
                in_bulk.extend(self.shelve(call, &outcome));
            }
            self.replies.extend(plain.into_iter().zip(outcomes));
        }
    }

    /// A read of a whole account needs a request for its nonce anyway, so it only joins a call that others fill.
    fn choose_targets(&self, reads: &[&Read], pinned: Option<&Header>) -> BTreeSet<Target> {
        let is_answered = |read, target: &Target| {
            self.places.contains_key(target)
                || matches!(target, Target::Account(_)) && self.parcel(read, pinned).is_ok()
        };
        let open = reads.iter().filter_map(|read| Some((*read, Target::of(read).filter(|it| !is_answered(read, it))?)));
        let (open, targets): (Vec<&Read>, BTreeSet<Target>) = open.unzip();
        let count = open.iter().filter(|read| !matches!(read, Read::Account(_))).count();
        if count > MAX_PLAIN_READS && pinned.is_some() { targets } else { BTreeSet::new() }
    }

    /// Keeps the places that a reply answers, and gives the targets for which it had no room.
    fn shelve(&mut self, call: &Bulk, outcome: &Outcome) -> Vec<Target> {
        let numbered = call.targets.iter().copied().zip(0..);
        let Some(reply) = outcome.as_ref().ok().filter(|reply| may_answer_plainly(reply)) else {
            // Hundreds of plain requests would fare no better on nodes that are down or throttled.
            self.places.extend(numbered.map(|(target, number)| (target, (outcome.clone(), number))));
            return Vec::new();
        };
        let data = reply.result().ok().and_then(|result| serde_json::from_str(result.get()).ok());
        let mut left_out = Vec::new();
        for ((target, number), place) in numbered.zip(data.and_then(|data| call.decode(&data)).unwrap_or_default()) {
            match place {
                Place::Word(_) | Place::Account(..) => drop(self.places.insert(target, (outcome.clone(), number))),
                Place::LeftOut => left_out.push(target),
                Place::Native => {}
            }
        }
        left_out
    }

    fn parcel(&self, read: &Read, pinned: Option<&Header>) -> Result<Parcel, String> {
        match Target::of(read).and_then(|target| self.places.get(&target)) {
            Some((outcome, place)) => Ok(Parcel::Bulk {
                reply: outcome.clone()?,
                place: *place,
                nonce: nonce_request(read, pinned).map(|request| self.reply(&request)).transpose()?,
            }),
            None => {
                let replies = wire::requests(read, pinned)?.into_iter().map(|request| self.reply(&request));
                replies.collect::<Result<_, _>>().map(Parcel::Replies)
            }
        }
    }

    fn reply(&self, request: &Request) -> Outcome {
        self.replies.get(request).cloned().unwrap_or_else(|| Err("it was not sent".into()))
    }
}

async fn pages(route: &Route, filter: &LogFilter, pinned: u64) -> Pages {
    fetch_logs(filter, filter.range(pinned)?, |requests| route.send(requests)).await
}

/// What a bulk call cannot tell of a read.
fn nonce_request(read: &Read, pinned: Option<&Header>) -> Option<Request> {
    let Read::Account(address) = read else { return None };
    Some(wire::evm::nonce_request(address, pinned?))
}
