//! Fetches state for experiments in rounds: guess zero, collect every miss, fetch them together, run again.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
};

use alloy::primitives::{Address, Bytes, U256, keccak256, map::HashSet};
use futures::future::{join, join_all};
use inquest_engine::StepError;
use inquest_gateway::{Call, CallOutcome, Citations, Cited, Header, Reader};

use super::{
    Cell, Lab,
    facts::{Facts, Key, KnownAccount},
    memo::Memo,
    slots,
};

/// For one experiment. A sale through a proxy with a swap-back needs about eight.
const MAX_ROUNDS: usize = 24;
/// For one tool. Tokens that loop over their holders reach about 1,500.
const MAX_FETCHED: usize = 6000;
/// For one tool, in instructions: a few seconds of one core.
const MAX_WORK: u64 = 400_000_000;

/// Where contracts keep most of what they read first. These are fetched along with any contract's code.
static USUAL_SLOTS: LazyLock<Vec<U256>> = LazyLock::new(|| {
    let proxies =
        [slots::IMPLEMENTATION, slots::ADMIN, slots::BEACON, slots::ZEPPELINOS_IMPLEMENTATION, slots::ZEPPELINOS_ADMIN];
    (0..32_u8).map(U256::from).chain(proxies).collect()
});

/// More of the same for the contract that a tool is about: OpenZeppelin's gaps of 50, and its ERC-7201 namespaces.
static SUBJECT_SLOTS: LazyLock<Vec<U256>> = LazyLock::new(|| {
    let namespace = |name: &str| {
        let id = U256::from_be_bytes(keccak256(format!("openzeppelin.storage.{name}")).0) - U256::ONE;
        U256::from_be_bytes(keccak256(id.to_be_bytes::<32>()).0) & !U256::from(0xff)
    };
    let namespaced = ["Ownable", "Ownable2Step", "Pausable", "Initializable", "ReentrancyGuard"].map(namespace);
    let after_gaps = [101_u16, 151, 201, 251, 301].map(U256::from);
    (32..64_u8)
        .map(U256::from)
        .chain(after_gaps)
        .chain(namespaced)
        .chain([namespace("ERC20") + U256::from(2)])
        .collect()
});

/// One tool's view of the pinned block.
#[derive(Debug)]
pub(crate) struct World {
    reader: Reader,
    header: Cited<Arc<Header>>,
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
        let of_subject = SUBJECT_SLOTS.iter().map(|slot| Key::Slot(Cell { address: subject, slot: *slot }));
        let keys = contracts.iter().flat_map(|address| with_usual_slots(*address)).chain(of_subject).collect();
        let mut facts = Facts::default();
        fetch(reader, &mut facts, keys).await;
        // An experiment admits what it reaches, so it must not start on a subject that is out of scope.
        if let Some(failure) = facts.failures.remove(&Key::Account(subject)) {
            return Err(failure);
        }
        let prefetched = contracts.into_iter().collect();
        Ok(Self {
            reader: reader.clone(),
            header: header.await?,
            subject,
            facts,
            memo: Memo::default(),
            prefetched,
            work_left: MAX_WORK,
        })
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
        let (mut rounds, mut cites) = (0, self.header.cites.clone());
        loop {
            let is_spent = rounds >= MAX_ROUNDS || self.facts.accounts.len() + self.facts.slots.len() >= MAX_FETCHED;
            let (value, needs) = {
                let mut lab = Lab::new(
                    &self.facts,
                    &mut self.memo,
                    &self.header.value,
                    self.reader.network(),
                    self.work_left,
                    !is_spent,
                );
                (experiment(&mut lab), lab.finish())
            };
            for key in &needs.used {
                match key {
                    Key::Account(address) => {
                        self.facts.accounts.get(address).iter().for_each(|fact| cites.add(&fact.cites))
                    }
                    Key::Slot(cell) => self.facts.slots.get(cell).iter().for_each(|fact| cites.add(&fact.cites)),
                }
            }
            self.work_left = self.work_left.saturating_sub(needs.work);
            if needs.missed.is_empty() {
                return Settled { value, cites, gap: needs.gap };
            }
            rounds += 1;
            let new_contracts: Vec<_> =
                needs.contracts.into_iter().filter(|address| self.prefetched.insert(*address)).collect();
            let mut keys = needs.missed;
            keys.extend(new_contracts.into_iter().flat_map(with_usual_slots));
            keys.extend(needs.expected.into_iter().map(Key::Slot));
            keys.retain(|key| !self.facts.knows(key) && !self.facts.failures.contains_key(key));
            let reached: BTreeSet<_> =
                keys.iter().map(|(Key::Account(address) | Key::Slot(Cell { address, .. }))| *address).collect();
            for address in reached {
                self.reader.admit(address, format!("reached while examining {}", self.subject), &cites);
            }
            let ask = |(to, data): &(Address, Bytes)| {
                self.reader.hint(Call { to: *to, from: None, data: data.clone(), mentions: Vec::new() })
            };
            let answers = join_all(needs.hints.iter().map(ask));
            fetch(&self.reader, &mut self.facts, keys.into_iter().take(MAX_FETCHED).collect()).await;
            self.facts.hints.extend(needs.hints.into_iter().zip(answers.await.into_iter().map(
                |answer| match answer {
                    Ok(Cited { value: CallOutcome::Returned(data), .. }) => data,
                    _ => Bytes::new(),
                },
            )));
        }
    }
}

fn with_usual_slots(address: Address) -> impl Iterator<Item = Key> {
    [Key::Account(address)]
        .into_iter()
        .chain(USUAL_SLOTS.iter().map(move |slot| Key::Slot(Cell { address, slot: *slot })))
}

async fn fetch(reader: &Reader, facts: &mut Facts, keys: Vec<Key>) {
    let (mut addresses, mut cells) = (Vec::new(), Vec::new());
    for key in keys {
        match key {
            Key::Account(address) => addresses.push(address),
            Key::Slot(cell) => cells.push(cell),
        }
    }
    let accounts = join_all(addresses.iter().map(|address| reader.code_and_balance(*address)));
    let (accounts, slots) =
        join(accounts, join_all(cells.iter().map(|cell| reader.storage(cell.address, cell.slot)))).await;
    for (address, account) in addresses.into_iter().zip(accounts) {
        match account {
            Ok(account) => {
                _ = facts.accounts.insert(address, account.map(|(code, balance)| KnownAccount::new(balance, &code)))
            }
            Err(error) => _ = facts.failures.insert(Key::Account(address), error.into()),
        }
    }
    for (cell, slot) in cells.into_iter().zip(slots) {
        match slot {
            Ok(slot) => _ = facts.slots.insert(cell, slot),
            Err(error) => _ = facts.failures.insert(Key::Slot(cell), error.into()),
        }
    }
}
