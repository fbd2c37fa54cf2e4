//! Tries every function alone, against each switch, and after the calls that may prepare it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use alloy::primitives::{Address, B256, Bytes};
use revm::bytecode::opcode::{CALLCODE, DELEGATECALL};

use super::{
    access::{Access, Guard},
    cast::{has_opcode, is_ordinary},
    enabler::Enabler,
    explore::{Depth, Explored},
    functions::{FALLBACK, Function, RECEIVE, functions_of},
    patch::Patch,
    stage::{Stage, Subject, mentions},
    target::{Power, Target},
};
use crate::{
    local::{Cell, Lab, State},
    words::word,
};

/// The largest diamonds have about this many.
const MAX_FUNCTIONS: usize = 400;
const MAX_PAIRS: usize = 60;

/// What was found, and how much was tried.
#[derive(Clone, Debug)]
pub(super) struct Survey {
    pub(super) stage: Stage,
    pub(super) powers: Vec<Power>,
    pub(super) functions: usize,
    /// Functions that no attempt got through.
    pub(super) never_completed: usize,
    /// Why an unfound power may still be there.
    pub(super) doubt: Option<String>,
    /// The same for the powers over holders: a guarded function whose effect could not be seen.
    pub(super) stuck: Option<String>,
    pub(super) events: BTreeSet<B256>,
}

/// Work that rests on no guess, and so need not be done again when more state has come.
#[derive(Debug, Default)]
pub(super) struct Memory {
    /// The process keeps these too, but not for certain, and inference is too slow to repeat in each pass.
    functions: HashMap<Bytes, Arc<[Function]>>,
    stage: Option<Stage>,
    explored: HashMap<(Address, [u8; 4], usize, Access), Explored>,
}

impl Survey {
    /// The addresses that guards name, and from which a power was used.
    pub(super) fn named_holders(&self) -> impl Iterator<Item = Address> {
        let holder = |power: &Power| if let Guard::Held(holder) = power.access.guard { Some(holder) } else { None };
        self.powers.iter().filter_map(holder)
    }
}

impl Memory {
    pub(super) fn survey(&mut self, lab: &mut Lab<'_>, token: Address) -> Survey {
        let (stage, is_firm) = match &self.stage {
            Some(stage) => (stage.clone(), true),
            None => lab.watching(|lab| Stage::set(lab, token)),
        };
        if is_firm {
            self.stage.get_or_insert_with(|| stage.clone());
        }
        let mut targets = self.targets(lab, &stage);
        let is_cut = targets.len() > MAX_FUNCTIONS;
        targets.truncate(MAX_FUNCTIONS);
        let depth = if is_firm { Depth::Full } else { Depth::Scouting };
        let stranger = Access::stranger(stage.cast.operator);
        let alone: Vec<_> =
            targets.iter().map(|target| self.explore(lab, &stage, target, stranger.clone(), depth, None)).collect();
        let reads = alone.iter().map(|explored| &explored.reads);
        stage.expect_entries(
            lab,
            &reads.chain(stage.baselines.working.iter().map(|baseline| &baseline.reads)).flatten().collect(),
        );
        let mut powers: Vec<Power> = alone.iter().flat_map(|explored| explored.powers.clone()).collect();

        if is_firm {
            for (baseline, switch) in switches(lab, &stage) {
                let touching = targets.iter().zip(&alone).filter(|(_, explored)| {
                    explored.reads.contains(&switch.field.cell) || explored.writes.contains(&switch.field.cell)
                });
                for (target, _) in touching.filter(|(target, _)| !is_ordinary(target.function.selector)) {
                    let start = Access { setting: vec![switch], ..stranger.clone() };
                    powers.extend(self.explore(lab, &stage, target, start, Depth::Brief, Some(baseline)).powers);
                }
            }
            let second_calls = pairs(&targets, &alone)
                .into_iter()
                .map(|(enabler, target)| (enabler.access.after(&enabler.message), target));
            let as_buyer = Access { has_bought: true, ..stranger.clone() };
            let on_buyers =
                aimed_at_buyers(lab, &stage, &targets, &alone).into_iter().map(|target| (as_buyer.clone(), target));
            for (start, target) in second_calls.chain(on_buyers) {
                let found = self.explore(lab, &stage, target, start, Depth::Brief, None).powers;
                let adds = |new: &Power| !powers.iter().any(|known| known.outdoes(new, &stage));
                let news: Vec<_> = found.into_iter().filter(adds).collect();
                powers.extend(news);
            }
        }
        let sealed = targets
            .iter()
            .zip(&alone)
            .find(|(_, explored)| explored.is_sealed)
            .map(|(target, _)| target.function.name());
        let doubt = sealed.map(|function| {
            format!("{function} serves only a caller whose address is hidden behind a hash, so it could not be run")
        });
        let explored = || {
            targets
                .iter()
                .zip(&alone)
                .map(|(target, explored)| ((target.contract, target.function.selector), target, explored))
        };
        let completed: BTreeSet<_> =
            explored().filter(|(.., explored)| explored.has_succeeded).map(|(id, ..)| id).collect();
        let functions: BTreeSet<_> =
            explored().map(|(id, ..)| id).filter(|(_, selector)| ![FALLBACK, RECEIVE].contains(selector)).collect();
        let stuck = explored().filter(|(id, ..)| functions.contains(id) && !completed.contains(id)).find_map(
            |(_, target, explored)| {
                explored.stuck().map(|how| format!("no call of {} got through{how}", target.function.name()))
            },
        );
        let cut = is_cut.then(|| format!("only the first {MAX_FUNCTIONS} functions were tried"));
        Survey {
            powers,
            stuck,
            functions: functions.len() + usize::from(!targets.is_empty()),
            never_completed: functions.difference(&completed).count(),
            doubt: doubt.or(cut).or(stage.route.unseen_code.map(str::to_owned)),
            events: alone.into_iter().flat_map(|explored| explored.events).collect(),
            stage,
        }
    }

    fn targets(&mut self, lab: &mut Lab<'_>, stage: &Stage) -> Vec<Target> {
        let mut targets: Vec<Target> = Vec::new();
        for (contract, code_addresses) in stage.route.controllers.iter().filter(|_| stage.subject != Subject::Safe) {
            let codes: Vec<_> = code_addresses.iter().map(|address| lab.code(&State::pinned(), *address)).collect();
            // With no balances to watch, all that can be seen is a change of code.
            if stage.ledger.is_none()
                && !stage.route.is_looked_up
                && !codes.iter().any(|code| has_opcode(code, &[DELEGATECALL, CALLCODE]))
            {
                continue;
            }
            for code in codes.into_iter().filter(|code| !code.is_empty()) {
                for function in self.functions.entry(code).or_insert_with_key(|code| functions_of(code)).iter() {
                    let is_known = |known: &Target| {
                        (known.contract, known.function.selector, &known.function.words)
                            == (*contract, function.selector, &function.words)
                    };
                    if !targets.iter().any(is_known) {
                        targets.push(Target { contract: *contract, function: function.clone() });
                    }
                }
            }
        }
        targets
    }

    fn explore(
        &mut self,
        lab: &mut Lab<'_>,
        stage: &Stage,
        target: &Target,
        start: Access,
        depth: Depth,
        switched_off: Option<usize>,
    ) -> Explored {
        let key = (target.contract, target.function.selector, target.function.words.len(), start.clone());
        if let Some(known) = self.explored.get(&key) {
            return known.clone();
        }
        let (explored, is_firm) = lab.watching(|lab| target.explore(lab, stage, start, depth, switched_off));
        if is_firm && depth != Depth::Scouting {
            self.explored.insert(key, explored.clone());
        }
        explored
    }
}

/// Each repair that a baseline needed, as the patch that undoes it.
fn switches(lab: &mut Lab<'_>, stage: &Stage) -> Vec<(usize, Patch)> {
    let mut switches: Vec<(usize, Patch)> = Vec::new();
    for (position, baseline) in
        stage.baselines.working.iter().enumerate().filter(|(_, baseline)| baseline.scenario.kind.shows_blocks())
    {
        for Patch { field, .. } in &baseline.repairs {
            if switches.iter().all(|(_, known)| known.field != *field) {
                switches.push((
                    position,
                    Patch { field: *field, value: field.get(lab.slot(&State::pinned(), field.cell)) },
                ));
            }
        }
    }
    switches
}

/// Calls, each with a function that reads what it wrote, or that sets what it uncovered. The likeliest come first.
fn pairs<'a>(targets: &'a [Target], alone: &'a [Explored]) -> Vec<(&'a Enabler, &'a Target)> {
    let mut pairs = Vec::new();
    for (first, enabler) in alone
        .iter()
        .enumerate()
        .flat_map(|(first, explored)| explored.enablers.iter().map(move |enabler| (first, enabler)))
    {
        for (second, (target, explored)) in targets.iter().zip(alone).enumerate().filter(|(second, _)| *second != first)
        {
            let meets = |cells: &BTreeSet<Cell>, others: &BTreeSet<Cell>| !cells.is_disjoint(others);
            let is_reader = target.function.seems_idle && explored.has_succeeded && explored.writes.is_empty();
            let is_weaker = explored.best_guard.is_none_or(|guard| guard.rank() < enabler.access.guard.rank());
            // Handing a guard on to oneself gains nothing, so a function that ran as it was is tried again only if it did nothing of note.
            let priority = match (
                meets(&enabler.writes, &explored.reads) && !is_reader,
                meets(&enabler.uncovered, &explored.writes),
            ) {
                (true, _) if is_weaker && !explored.powers.is_empty() => 0,
                (true, _) if is_weaker => 1,
                (_, true) => 1,
                (true, _) if explored.powers.is_empty() && !mentions(&enabler.message, enabler.access.caller) => 2,
                (true, _) if is_ordinary(target.function.selector) => 3,
                _ => continue,
            };
            pairs.push(((priority, std::cmp::Reverse(enabler.access.guard.rank()), second), enabler, target));
        }
    }
    pairs.sort_by_key(|(order, ..)| *order);
    pairs.into_iter().take(MAX_PAIRS).map(|(_, enabler, target)| (enabler, target)).collect()
}

/// If a purchase leaves a note of its buyer: the functions that read what it wrote, or set what a buyer's transfers read.
fn aimed_at_buyers<'a>(lab: &mut Lab<'_>, stage: &Stage, targets: &'a [Target], alone: &[Explored]) -> Vec<&'a Target> {
    let (Some(purchase), Some(ledger)) = (stage.baselines.purchase(), &stage.ledger) else { return Vec::new() };
    let (cast, message) = (&stage.cast, purchase.by(&stage.cast, stage.cast.victim));
    let mut bought = stage.prepare(lab, &Access::stranger(cast.operator), &purchase.patches, &message);
    let run = bought.send(lab, &message, "the holder buys");
    let written = || run.effects.slots.iter().filter(|(cell, _)| !ledger.cells.contains(cell));
    if !written().any(|(cell, value)| *value == word(cast.victim) || run.is_keyed_by(cell.slot, cast.victim)) {
        return Vec::new();
    }
    let plain = stage.baselines.working.iter().filter(|baseline| baseline.scenario.kind.shows_blocks()).take(3);
    let read: BTreeSet<_> =
        plain.flat_map(|baseline| baseline.scenario.play(lab, cast, &mut bought.clone()).reads).collect();
    let is_aimed = |explored: &Explored| {
        written().any(|(cell, _)| explored.reads.contains(cell)) || !explored.writes.is_disjoint(&read)
    };
    let is_open_question = |target: &Target, explored: &Explored| {
        explored.powers.is_empty() && !target.function.seems_idle && !is_ordinary(target.function.selector)
    };
    targets
        .iter()
        .zip(alone)
        .filter(|(target, explored)| is_open_question(target, explored) && is_aimed(explored))
        .map(|(target, _)| target)
        .collect()
}
