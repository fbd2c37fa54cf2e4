//! Tries one function: as a stranger, then by every way in that its tests suggest, with the arguments that they suggest.

use std::collections::{BTreeSet, VecDeque};

use alloy::primitives::{B256, U256, map::HashSet};
use indexmap::IndexMap;

use super::{
    access::{Access, Guard},
    act::{Act, Observation},
    arguments::{Arguments, aimed_at_books, suggested_by},
    cast::{PAYMENT, is_ordinary, moves_tokens},
    effect::{Effect, Kind},
    enabler::{Enabler, Enablers},
    stage::{Stage, mentions},
    target::{Power, Target},
};
use crate::local::{Cell, Lab, Run, State, Verdict};

const MAX_OUT_OF_GAS: usize = 3;
const MAX_ACCESSES: usize = 24;
/// Guards, allowances and repairs on top of one another.
const MAX_OVERRIDES: usize = 4;

/// How hard a function is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Depth {
    /// Just enough to learn which state it reads, while state is still being fetched.
    Scouting,
    /// Seeds and suggestions, after a first call.
    Brief,
    Full,
}

/// All that was learnt of one function.
#[derive(Clone, Debug, Default)]
pub(super) struct Explored {
    pub(super) powers: Vec<Power>,
    pub(super) enablers: Vec<Enabler>,
    pub(super) reads: BTreeSet<Cell>,
    pub(super) writes: BTreeSet<Cell>,
    /// The events that its guarded calls emit, which is how a table's members are announced.
    pub(super) events: BTreeSet<B256>,
    /// The weakest guard with which it changed anything.
    pub(super) best_guard: Option<Guard>,
    pub(super) has_succeeded: bool,
    /// It tests a hash of its caller, and no known address passed.
    pub(super) is_sealed: bool,
    /// Whether a call that had passed a live guard failed for no reason that could be seen, and whether one failed for a plain one.
    failures: (bool, bool),
    /// Whether a call that may change something was stopped by our bound on its gas.
    has_starved: bool,
}

impl Explored {
    /// If someone can probably get through it and these experiments could not: how, in words that follow "got through".
    pub(super) fn stuck(&self) -> Option<&'static str> {
        match self {
            Self { has_succeeded: true, .. } => None,
            Self { has_starved: true, .. } => Some(" on the gas that an experiment has"),
            Self { failures, .. } => (*failures == (true, false)).then_some(", even from its holder"),
        }
    }
}

struct Way {
    access: Access,
    parent: Option<usize>,
    has_grid: bool,
    paths: HashSet<u64>,
    /// The states that calls meet, without and with the trap.
    states: [Option<State>; 2],
    /// The gravest effect of each kind so far.
    gravest: IndexMap<Kind, (u64, Effect, Arguments)>,
}

struct Explorer<'a> {
    stage: &'a Stage,
    target: &'a Target,
    depth: Depth,
    /// The baseline that is switched off in this exploration, if that is what is being tried.
    switched_off: Option<usize>,
    ways: Vec<Way>,
    queue: VecDeque<(usize, Arguments)>,
    paths: HashSet<u64>,
    observed: HashSet<(usize, Vec<(Cell, U256)>)>,
    enablers: Enablers,
    found: Explored,
}

impl Target {
    pub(super) fn explore(
        &self,
        lab: &mut Lab<'_>,
        stage: &Stage,
        start: Access,
        depth: Depth,
        switched_off: Option<usize>,
    ) -> Explored {
        let mut explorer = Explorer {
            stage,
            target: self,
            depth,
            switched_off,
            ways: Vec::new(),
            queue: VecDeque::new(),
            paths: HashSet::default(),
            observed: HashSet::default(),
            enablers: Enablers::default(),
            found: Explored::default(),
        };
        explorer.add_way(start, None, None);
        let max_runs = match depth {
            Depth::Scouting => 24,
            Depth::Brief => 60,
            Depth::Full => 400,
        };
        let (mut tried, mut out_of_gas) = (HashSet::<(usize, Arguments)>::default(), 0);
        while let Some((way, arguments)) =
            explorer.queue.pop_front().filter(|_| tried.len() < max_runs && out_of_gas < MAX_OUT_OF_GAS)
        {
            if tried.insert((way, arguments.clone())) {
                let verdict = explorer.attempt(lab, way, &arguments);
                out_of_gas += usize::from(verdict.is_some_and(|verdict| verdict.is_out_of_gas()));
            }
        }
        explorer.finish()
    }
}

impl Explorer<'_> {
    /// A new way in is tried next, first with the arguments that led to it.
    fn add_way(&mut self, access: Access, parent: Option<usize>, first: Option<&Arguments>) {
        let is_new = self.ways.iter().all(|way| way.access != access);
        if is_new && self.ways.len() < MAX_ACCESSES && access.keys.len() + access.setting.len() <= MAX_OVERRIDES {
            let way = self.ways.len();
            match first {
                Some(arguments) => self.queue.push_front((way, arguments.clone())),
                None => self.queue.extend(
                    self.stage.palette.seeds(&self.target.function).into_iter().map(|arguments| (way, arguments)),
                ),
            }
            self.ways.push(Way {
                access,
                parent,
                has_grid: false,
                paths: HashSet::default(),
                states: [None, None],
                gravest: IndexMap::new(),
            });
        }
    }

    fn attempt(&mut self, lab: &mut Lab<'_>, position: usize, arguments: &Arguments) -> Option<Verdict> {
        let (stage, function) = (self.stage, &self.target.function);
        let way = self.ways.get_mut(position)?;
        let access = way.access.clone();
        let message = self.target.message(stage, &access, arguments);
        let state = way.states.get_mut(usize::from(mentions(&message, stage.cast.trap)))?;
        let state = state.get_or_insert_with(|| stage.prepare(lab, &access, &[], &message).state).clone();
        let run = lab.trace(&state, &message);
        self.found.reads.extend(&run.reads);
        self.found.has_succeeded |= run.succeeded();
        self.found.has_starved |= run.verdict.has_spent_its_gas() && !function.seems_idle;

        let is_first = way.paths.is_empty() && way.parent.is_some();
        let (is_new_here, is_new) = (way.paths.insert(run.path), self.paths.insert(run.path));
        // A way in that leads where another did adds nothing, unless it names another holder.
        if is_first && !is_new && !(run.succeeded() && access.keys.is_empty()) || !access.is_honest(stage, &run) {
            return Some(run.verdict.clone());
        }
        if is_new_here {
            let ordinary = is_ordinary(function.selector);
            let leads = access.leads(lab, stage, &state, &run, ordinary);
            let is_idle = function.seems_idle && run.effects.slots.is_empty() && position == 0;
            let wants_grid = self.depth == Depth::Full
                && !leads.is_refused
                && !is_idle
                && (!ordinary || !matches!(access.guard, Guard::Table(_)));
            let grid =
                (wants_grid && !std::mem::replace(&mut way.has_grid, true)).then(|| stage.palette.grid(function));
            let seeds = (is_first && !leads.is_refused).then(|| stage.palette.seeds(function));
            let suggested =
                (self.depth != Depth::Scouting && !is_idle).then(|| suggested_by(&run, function, arguments));
            self.queue.extend(
                [seeds, suggested, grid].into_iter().flatten().flatten().map(|arguments| (position, arguments)),
            );
            self.found.is_sealed |= leads.is_sealed;
            if run.failed()
                && !leads.is_refused
                && !ordinary
                && !function.seems_idle
                && matches!(access.guard, Guard::Held(_) | Guard::Table(_))
            {
                self.found.failures.0 |= !leads.is_explained;
                self.found.failures.1 |= leads.is_explained;
            }
            // What anyone can buy for money is a sale, and no power.
            let may_pay =
                function.is_payable && access.payment.is_zero() && access.guard != Guard::Anyone && !leads.is_refused;
            if may_pay && run.effects.slots.is_empty() {
                self.add_way(Access { payment: PAYMENT, ..access.clone() }, Some(position), Some(arguments));
            }
            leads.accesses.into_iter().for_each(|lead| self.add_way(lead, Some(position), Some(arguments)));
        }
        if run.succeeded() {
            self.queue
                .extend(aimed_at_books(&run, stage, arguments).into_iter().map(|arguments| (position, arguments)));
            self.observe(lab, position, Act { access: &access, message: &message }, arguments, &state, &run);
        }
        Some(run.verdict.clone())
    }

    fn observe(
        &mut self,
        lab: &mut Lab<'_>,
        position: usize,
        act: Act<'_>,
        arguments: &Arguments,
        before: &State,
        run: &Run,
    ) {
        let (stage, access) = (self.stage, act.access);
        let writes: BTreeSet<Cell> = run.effects.slots.keys().copied().collect();
        let reaches_trap = run.frames.iter().any(|frame| frame.code == stage.cast.trap);
        // An entry that the call uses up was an entitlement, such as a reward, and no guard.
        let spends_its_key = access
            .keys
            .first()
            .is_some_and(|key| matches!(access.guard, Guard::Table(_)) && writes.contains(&key.field.cell));
        // What is open to anyone only in a state that was made up is not open.
        let is_made_up =
            access.guard == Guard::Anyone && access.setting.len() > usize::from(self.switched_off.is_some());
        let is_known = !self.observed.insert((position, run.effects.slots.clone().into_iter().collect()));
        if writes.is_empty() && !reaches_trap || spends_its_key || is_made_up || is_known && !reaches_trap {
            return;
        }
        self.found.writes.extend(&writes);
        self.found.best_guard =
            self.found.best_guard.into_iter().chain([access.guard]).max_by_key(|guard| guard.rank());
        if access.guard != Guard::Anyone {
            self.found.events.extend(run.logs.iter().filter_map(|log| log.topics().first()));
        }

        let telling = self.enablers.telling(lab, stage, act, before, run, &writes);
        let seen = match self.switched_off {
            Some(baseline) => {
                Observation { effects: Vec::from_iter(act.opens(lab, stage, baseline)), ..Observation::default() }
            }
            None => act.observe(lab, stage, before, run, &telling),
        };
        if !telling.is_empty() && access.prelude.is_none() && !moves_tokens(self.target.function.selector) {
            let size = run.effects.slots.values().copied().max().unwrap_or_default();
            let enabler = Enabler {
                access: access.clone(),
                message: act.message.clone(),
                writes: telling,
                uncovered: seen.uncovered,
                size,
            };
            self.enablers.keep(stage, enabler);
        }
        for effect in seen.effects {
            let weight = effect.weight(stage);
            let Some(way) = self.ways.get_mut(position) else { continue };
            if way.gravest.get(&effect.kind()).is_none_or(|(known, ..)| weight > *known) {
                way.gravest.insert(effect.kind(), (weight, effect, arguments.clone()));
            }
        }
    }

    fn finish(mut self) -> Explored {
        let is_upgrade = self.ways.iter().any(|way| way.gravest.contains_key(&Kind::Upgrade));
        for way in &self.ways {
            let ancestors: Vec<&Way> =
                std::iter::successors(Some(way), |way| self.ways.get(way.parent?)).skip(1).collect();
            for (kind, (weight, effect, arguments)) in &way.gravest {
                // Replacing the code changes everything, and is reported as that alone.
                let is_implied = is_upgrade && *kind != Kind::Upgrade;
                let is_inherited = ancestors
                    .iter()
                    .any(|ancestor| ancestor.gravest.get(kind).is_some_and(|(known, ..)| known >= weight));
                if !is_implied && !is_inherited {
                    self.found.powers.push(Power {
                        effect: effect.clone(),
                        target: self.target.clone(),
                        access: way.access.clone(),
                        arguments: arguments.clone(),
                    });
                }
            }
        }
        self.found.is_sealed &= self.found.best_guard.is_none_or(|guard| guard == Guard::Anyone);
        self.found.enablers.extend(self.enablers.into_kept().filter(|_| !is_upgrade));
        self.found
    }
}
