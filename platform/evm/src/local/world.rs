//! Fetches state for experiments in rounds: guess zero, collect every miss, fetch them together, run again.

use std::{collections::BTreeSet, sync::Arc};

use alloy::primitives::{Address, Bytes, map::HashSet};
use futures::future::join_all;
use inquest_engine::StepError;
use inquest_gateway::{Call, CallOutcome, Citations, Cited, Header, Reader};

use super::{
    BlockContext, Cell, Lab, Wanted,
    facts::{Facts, Key},
    fetch::{fetch, subject_slots, with_usual_slots},
    memo::Memo,
};

/// A sale through a proxy with a swap-back needs about eight rounds. Tokens that loop over their holders read about
/// 1,500 slots.
const FOR_RESEARCH: Bounds = Bounds { rounds: 24, fetched: 6000 };
/// The transactions of a block build on each other, and read several thousand slots of hundreds of contracts.
const FOR_TRANSACTIONS: Bounds = Bounds { rounds: 100, fetched: 40_000 };
/// Beyond this many slots no more are fetched on a guess, so that a full block fits the default limit on calls.
const MAX_SLOTS_WITH_GUESSES: usize = 7000;
/// The same for the contracts of one prefetch.
const MAX_PREFETCHED_CONTRACTS: usize = 100;
/// For one tool, in instructions: a few seconds of one core.
const MAX_WORK: u64 = 400_000_000;

#[derive(Clone, Copy, Debug)]
struct Bounds {
    /// For one experiment.
    rounds: usize,
    /// Accounts and slots, for one tool.
    fetched: usize,
}

/// One tool's view of the pinned block.
#[derive(Debug)]
pub(crate) struct World {
    reader: Reader,
    header: Cited<Arc<Header>>,
    block: BlockContext,
    subject: Address,
    facts: Facts,
    memo: Memo,
    prefetched: HashSet<Address>,
    work_left: u64,
}

/// The result of an experiment that no longer guesses.
#[derive(Debug)]
pub(crate) struct Settled<T> {
    pub(crate) value: T,
    pub(crate) cites: Citations,
    /// Why some of its executions ended [`Verdict::Unknown`](super::Verdict::Unknown). With a gap, what was seen to
    /// happen is true, and nothing follows from what was not.
    pub(crate) gap: Option<StepError>,
}

/// What one pass of an experiment needed.
#[derive(Debug, Default)]
pub(super) struct Needs {
    pub(super) missed: BTreeSet<Key>,
    /// Contracts that it called, whose usual slots are worth fetching at once.
    pub(super) contracts: BTreeSet<Address>,
    pub(super) expected: BTreeSet<Cell>,
    pub(super) hints: BTreeSet<(Address, Bytes)>,
    pub(super) used: HashSet<Key>,
    pub(super) gap: Option<StepError>,
    pub(super) work: u64,
}

impl World {
    /// Reads the header, the subject and the `likely` contracts in one round. Those must be in scope already.
    pub(crate) async fn open(reader: &Reader, subject: Address, likely: &[Address]) -> Result<Self, StepError> {
        let header = reader.header();
        let contracts: BTreeSet<Address> = likely.iter().copied().chain([subject]).collect();
        let of_subject = subject_slots(subject);
        let keys = contracts.iter().flat_map(|address| with_usual_slots(*address)).chain(of_subject).collect();
        let mut facts = Facts::default();
        fetch(reader, &mut facts, keys).await;
        // An experiment admits what it reaches, so it must not start on a subject that is out of scope.
        if let Some(failure) = facts.failures.remove(&Key::Account(subject)) {
            return Err(failure);
        }
        Ok(Self {
            facts,
            prefetched: contracts.into_iter().collect(),
            ..Self::new(reader, header.await?, subject, false)
        })
    }

    /// A world for real transactions, of which nothing is fetched yet. The caller sees to it that they may admit what they reach.
    pub(crate) fn for_transactions(reader: &Reader, header: Cited<Arc<Header>>, subject: Address) -> Self {
        Self::new(reader, header, subject, true)
    }

    fn new(reader: &Reader, header: Cited<Arc<Header>>, subject: Address, is_exact: bool) -> Self {
        let (block, (facts, memo, prefetched)) =
            (BlockContext::of(&header.value, reader.network(), is_exact), Default::default());
        Self { reader: reader.clone(), header, block, subject, facts, memo, prefetched, work_left: MAX_WORK }
    }

    /// Has code see the block after the pinned one. A receipt's `blob_price` holds whatever the chain's schedule is.
    pub(crate) fn enter(&mut self, next: &Header, blob_price: Option<u128>) {
        self.block = BlockContext::of(next, self.reader.network(), true);
        self.block.blob_price = blob_price.filter(|price| *price > 0).unwrap_or(self.block.blob_price);
    }

    /// Reads these, which must be in scope, and the block's fee recipient in one round.
    pub(crate) async fn prefetch(&mut self, Wanted { mut accounts, nonces, contracts, cells }: Wanted) {
        self.reader.admit(self.block.coinbase, "the block's fee recipient", &self.header.cites);
        accounts.extend(nonces.iter().chain([&self.block.coinbase]));
        let contracts: Vec<_> = contracts.into_iter().take(MAX_PREFETCHED_CONTRACTS).collect();
        self.prefetched.extend(&contracts);
        let mut keys: BTreeSet<_> = contracts.into_iter().flat_map(with_usual_slots).collect();
        keys.extend(accounts.into_iter().map(Key::Account).chain(nonces.into_iter().map(Key::Nonce)));
        keys.extend(cells.into_iter().map(Key::Slot));
        let keys = keys.into_iter().take(self.bounds().fetched).collect();
        fetch(&self.reader, &mut self.facts, keys).await;
    }

    pub(crate) fn block(&self) -> &BlockContext {
        &self.block
    }

    pub(crate) fn header(&self) -> &Header {
        &self.header.value
    }

    /// Runs an experiment until it rests on fetched state alone. Fails if any of it could not be had.
    pub(crate) async fn settle<T>(&mut self, experiment: impl FnMut(&mut Lab<'_>) -> T) -> Result<Cited<T>, StepError> {
        let Settled { value, cites, gap } = self.settle_partly(experiment).await;
        gap.map_or(Ok(Cited { value, cites }), Err)
    }

    /// The same, but gives what there is. The experiment runs several times, so it may keep only what [`Lab::watching`] calls firm.
    /// It should try all that it can even after a failure, which may be a guess, so that all misses share a round.
    pub(crate) async fn settle_partly<T>(&mut self, mut experiment: impl FnMut(&mut Lab<'_>) -> T) -> Settled<T> {
        let (mut rounds, mut cites, bounds) = (0, self.header.cites.clone(), self.bounds());
        loop {
            let is_spent =
                rounds >= bounds.rounds || self.facts.accounts.len() + self.facts.slots.len() >= bounds.fetched;
            let (value, needs) = {
                let mut lab = Lab::new(
                    &self.facts,
                    &mut self.memo,
                    &self.header.value,
                    self.reader.network(),
                    self.block,
                    self.work_left,
                    !is_spent,
                );
                (experiment(&mut lab), lab.finish())
            };
            needs.used.iter().filter_map(|key| self.facts.cites(key)).for_each(|used| cites.add(used));
            self.work_left = self.work_left.saturating_sub(needs.work);
            if needs.missed.is_empty() {
                return Settled { value, cites, gap: needs.gap };
            }
            rounds += 1;
            let new_contracts: Vec<_> =
                needs.contracts.into_iter().filter(|address| self.prefetched.insert(*address)).collect();
            let mut keys = needs.missed;
            let room = MAX_SLOTS_WITH_GUESSES.saturating_sub(self.facts.slots.len());
            keys.extend(new_contracts.into_iter().flat_map(with_usual_slots).take(room));
            keys.extend(needs.expected.into_iter().map(Key::Slot));
            keys.retain(|key| !self.facts.knows(key) && !self.facts.failures.contains_key(key));
            let reached: BTreeSet<_> = keys.iter().filter_map(Key::address).collect();
            for address in reached {
                self.reader.admit(address, format!("reached while examining {}", self.subject), &cites);
            }
            let ask = |(to, data): &(Address, Bytes)| {
                self.reader.hint(Call { to: *to, from: None, data: data.clone(), mentions: Vec::new() })
            };
            let answers = join_all(needs.hints.iter().map(ask));
            fetch(&self.reader, &mut self.facts, keys.into_iter().take(bounds.fetched).collect()).await;
            self.facts.hints.extend(needs.hints.into_iter().zip(answers.await.into_iter().map(
                |answer| match answer {
                    Ok(Cited { value: CallOutcome::Returned(data), .. }) => data,
                    _ => Bytes::new(),
                },
            )));
        }
    }

    fn bounds(&self) -> Bounds {
        if self.block.is_exact { FOR_TRANSACTIONS } else { FOR_RESEARCH }
    }
}
