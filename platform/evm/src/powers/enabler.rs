//! Picks out the calls of one function that may prepare another's.

use std::collections::BTreeSet;

use alloy::primitives::U256;
use indexmap::IndexMap;

use super::{
    access::{Access, Guard},
    act::Act,
    patch::{Patch, patched},
    stage::{Stage, mentions},
};
use crate::local::{Cell, Lab, Message, Run, State};

/// A call that changed something, and may prepare another.
#[derive(Clone, Debug)]
pub(super) struct Enabler {
    pub(super) access: Access,
    pub(super) message: Message,
    pub(super) writes: BTreeSet<Cell>,
    pub(super) uncovered: BTreeSet<Cell>,
    /// The largest value that it wrote.
    pub(super) size: U256,
}

#[derive(Debug, Default)]
pub(super) struct Enablers {
    /// What a stranger's call writes, when the function is one that every holder uses.
    ordinary_writes: BTreeSet<Cell>,
    kept: IndexMap<(Vec<Cell>, bool), [Enabler; 2]>,
}

impl Enablers {
    /// The writes that may change how others' transfers go. Moving tokens also moves counters and fills wallets,
    /// which is no power.
    pub(super) fn telling(
        &mut self,
        lab: &mut Lab<'_>,
        stage: &Stage,
        act: Act<'_>,
        before: &State,
        run: &Run,
        writes: &BTreeSet<Cell>,
    ) -> BTreeSet<Cell> {
        let cast = &stage.cast;
        let parties = [cast.victim, cast.recipient, cast.pool, cast.token, act.access.caller];
        let parties = parties.into_iter().filter(|party| writes.iter().any(|cell| run.is_keyed_by(cell.slot, party)));
        let mut booked: BTreeSet<Cell> = BTreeSet::new();
        for party in parties {
            let query = cast.balance_query(party);
            let (old, changed) =
                (lab.run(before, &query), run.effects.slots.iter().map(|(cell, value)| Patch::whole(*cell, *value)));
            let after = patched(lab, before, &changed.collect::<Vec<_>>());
            // A blocklist can share its slot with the balance.
            if lab.run(&after, &query).word() != old.word() {
                booked.extend(&old.reads);
            }
        }
        if !booked.is_empty() {
            if stage.ledger.is_some() {
                booked.extend(&lab.run(before, &cast.supply_query()).reads);
            }
            if act.access.guard == Guard::Anyone {
                self.ordinary_writes.extend(writes);
            }
        }
        let is_telling = |cell: &&Cell| !booked.contains(cell) && !self.ordinary_writes.contains(cell);
        let mut telling: BTreeSet<Cell> = writes.iter().filter(is_telling).copied().collect();
        if let Some(prelude) = &act.access.prelude {
            let alone = Access { prelude: None, waits: [0, act.access.waits[0]], ..act.access.clone() };
            let unprepared = stage.prepare(lab, &alone, &[], prelude).state;
            telling.extend(lab.run(&unprepared, prelude).effects.slots.keys());
        }
        telling
    }

    /// For each set of slots, keeps the first call and the one that wrote most, by the weakest guard.
    pub(super) fn keep(&mut self, stage: &Stage, enabler: Enabler) {
        let key = (enabler.writes.iter().copied().collect(), mentions(&enabler.message, stage.cast.trap));
        let [first, largest] = self.kept.entry(key).or_insert_with(|| [enabler.clone(), enabler.clone()]);
        let (rank, names_itself) = (enabler.access.guard.rank(), mentions(&enabler.message, enabler.access.caller));
        if (rank, names_itself) > (first.access.guard.rank(), mentions(&first.message, first.access.caller)) {
            *first = enabler.clone();
        }
        if (rank, enabler.size) > (largest.access.guard.rank(), largest.size) {
            *largest = enabler;
        }
    }

    pub(super) fn into_kept(self) -> impl Iterator<Item = Enabler> {
        self.kept.into_values().flat_map(|[first, largest]| {
            let is_same = first.message == largest.message;
            [first].into_iter().chain((!is_same).then_some(largest))
        })
    }
}
