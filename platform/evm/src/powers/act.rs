//! Observes one call for its effects.

use std::collections::BTreeSet;

use alloy::primitives::{Address, U256};
use indexmap::IndexSet;

use super::{
    access::{Access, Guard},
    effect::{Effect, FEE_NOISE_BPS, Kind},
    ledger::Ledger,
    patch::{Reach, remedies, search},
    scenario::{Move, Passage, SETTLING_SECONDS},
    script::Script,
    stage::{Stage, mentions},
};
use crate::{
    local::{Cell, Lab, Message, Run, State, TestKind},
    standards::Erc20::transferCall,
    words::as_address,
};

const MAX_TRACKED: usize = 12;

/// One call, and the way in by which it is made.
#[derive(Clone, Copy, Debug)]
pub(super) struct Act<'a> {
    pub(super) access: &'a Access,
    pub(super) message: &'a Message,
}

/// What was seen of an act.
#[derive(Debug, Default)]
pub(super) struct Observation {
    pub(super) effects: Vec<Effect>,
    /// What transfers read only since the act: the settings of a feature that it turned on.
    pub(super) uncovered: BTreeSet<Cell>,
}

impl Act<'_> {
    /// Makes the call under a scenario's patches. `None` if it does not succeed there.
    pub(super) fn perform(&self, lab: &mut Lab<'_>, stage: &Stage, baseline: Option<usize>) -> Option<Script> {
        let patches = baseline
            .and_then(|baseline| stage.baselines.working.get(baseline))
            .map_or(&[][..], |baseline| &baseline.scenario.patches);
        let mut script = stage.prepare(lab, self.access, patches, self.message);
        script.send(lab, self.message, "the call that uses the power").succeeded().then_some(script)
    }

    /// Looks at a call that succeeded as `run` in `before`. Only `telling` writes are followed into transfers.
    pub(super) fn observe(
        &self,
        lab: &mut Lab<'_>,
        stage: &Stage,
        before: &State,
        run: &Run,
        telling: &BTreeSet<Cell>,
    ) -> Observation {
        let mut seen = Observation::default();
        let Some(after) = self.perform(lab, stage, None).map(|script| script.state) else { return seen };
        seen.effects.extend(self.redirection(lab, stage, &after, run));
        if let Some(ledger) = stage.ledger.as_ref().filter(|_| seen.effects.is_empty()) {
            seen.effects.extend(self.bookings(lab, stage, ledger, (before, &after), run));
            self.transfers(lab, stage, ledger, telling, &mut seen);
        }
        seen
    }

    /// Whether it turns on a scenario that its access has switched off.
    pub(super) fn opens(&self, lab: &mut Lab<'_>, stage: &Stage, baseline: usize) -> Option<Effect> {
        let scenario = &stage.baselines.working.get(baseline)?.scenario;
        let mut closed = stage.prepare(lab, self.access, &scenario.patches, self.message);
        let mut opened = self.perform(lab, stage, Some(baseline))?;
        let [before, after] = [&mut closed, &mut opened].map(|script| scenario.play(lab, &stage.cast, script).passage);
        (before.is_stopped() && after.is_open()).then_some(Effect::Open { baseline })
    }

    fn redirection(&self, lab: &mut Lab<'_>, stage: &Stage, after: &State, run: &Run) -> Option<Effect> {
        let (token, trap) = (stage.cast.token, stage.cast.trap);
        if !self.access.prelude.iter().chain([self.message]).any(|message| mentions(message, trap)) {
            return None;
        }
        let balance = stage.cast.balance_query(stage.cast.victim);
        let reaches_trap = |probe: &&Message| {
            lab.run(after, probe)
                .frames
                .iter()
                .any(|frame| frame.code == trap && (frame.context == token || **probe == balance))
        };
        let redirect =
            stage.route.probes.iter().rev().find(reaches_trap).map(|probe| Effect::Redirect { probe: probe.clone() });
        redirect.or_else(|| {
            run.frames.iter().any(|frame| frame.code == trap && frame.context == token).then_some(Effect::Delegate)
        })
    }

    /// Mints and seizures, by the balances of everyone whom the call's writes and events name.
    fn bookings(
        &self,
        lab: &mut Lab<'_>,
        stage: &Stage,
        ledger: &Ledger,
        (before, after): (&State, &State),
        run: &Run,
    ) -> Vec<Effect> {
        let cast = &stage.cast;
        let preimages = run.effects.slots.keys().filter_map(|cell| run.preimages_of(cell.slot).first().copied());
        let keys = preimages
            .flat_map(|preimage| preimage.chunks_exact(32).enumerate())
            .map(|(position, key)| (position, U256::from_be_slice(key)));
        // In second place, a small number is the mapping's own slot.
        let keys =
            keys.filter(|(position, key)| key.bit_len() > 12 || *position == 0 && key.is_zero()).map(|(_, key)| key);
        let in_events = run
            .logs
            .iter()
            .flat_map(|log| log.topics().iter().skip(1))
            .map(|topic| U256::from_be_bytes(topic.0))
            .filter(|topic| topic.bit_len() > 128);
        let actors = [cast.victim, self.access.caller, cast.pool, cast.token];
        let written =
            actors.into_iter().filter(|actor| run.effects.slots.keys().any(|cell| run.is_keyed_by(cell.slot, actor)));
        let mut holders: IndexSet<Address> = written.chain(keys.chain(in_events).filter_map(as_address)).collect();
        if holders.is_empty() && !run.effects.slots.keys().any(|cell| ledger.cells.contains(cell)) {
            return Vec::new();
        }
        let is_everyone = holders.len() <= MAX_TRACKED;
        holders.truncate(MAX_TRACKED);
        holders.insert(cast.victim);
        let mut change = |query: &Message| lab.run(before, query).word().zip(lab.run(after, query).word());
        let balances: Vec<_> =
            holders.iter().filter_map(|holder| Some((*holder, change(&cast.balance_query(*holder))?))).collect();
        let supply_rise = change(&cast.supply_query()).map_or(U256::ZERO, |(old, new)| new.saturating_sub(old));
        let sum = |pick: fn(&(U256, U256)) -> U256| {
            balances.iter().map(|(_, change)| pick(change)).fold(U256::ZERO, U256::saturating_add)
        };
        let balance_rise = sum(|change| change.1).saturating_sub(sum(|change| change.0));

        let mut effects = Vec::new();
        let is_open = self.access.guard == Guard::Anyone;
        for (holder, (old, new)) in &balances {
            let is_traded_with = run.frames.iter().any(|frame| frame.context == *holder);
            let is_victim = *holder == cast.victim && (!is_open || mentions(self.message, cast.victim))
                || *holder == cast.pool && !is_traded_with && !is_open;
            if is_victim && old.saturating_sub(*new) >= ledger.least_change() {
                effects.push(Effect::Take { holder: *holder });
            }
        }
        if run.effects.slots.keys().any(|cell| run.is_keyed_by(cell.slot, cast.victim) && !ledger.cells.contains(cell))
        {
            let spenders = holders.iter().copied().filter(|spender| *spender != cast.victim);
            let mut approved =
                spenders.filter(|spender| change(&cast.allowance_query(*spender)).is_some_and(|(old, new)| new > old));
            effects.extend(approved.next().map(|spender| Effect::Approve { spender }));
        }
        let has_risen = !supply_rise.is_zero() || balance_rise >= ledger.least_change() && is_everyone;
        // In code that was never set up, taking payment from a token that is not there "succeeds".
        let is_unpaid = ledger.is_bare && run.frames.iter().any(|frame| frame.lacks_code() && frame.code.is_zero());
        if has_risen && !is_unpaid && (!is_open || self.enriches_a_newcomer(lab, stage, ledger)) {
            effects.push(Effect::Mint {
                holders: balances.iter().filter(|(_, (old, new))| old != new).map(|(holder, _)| *holder).collect(),
            });
        }
        effects
    }

    /// Interest that anyone may settle is no open mint, and nor is a reward that only an overridden balance has earned.
    /// So the call is repeated by an account that has nothing, and by one that got its tokens by a real transfer.
    fn enriches_a_newcomer(&self, lab: &mut Lab<'_>, stage: &Stage, ledger: &Ledger) -> bool {
        let (cast, part) = (&stage.cast, stage.palette.part);
        let recast = |message: &Message| {
            let mut data = message.data.to_vec();
            let words = data.get_mut(4..).unwrap_or_default().chunks_exact_mut(32);
            words
                .filter(|word| *word == cast.operator.into_word().as_slice())
                .for_each(|word| word.copy_from_slice(cast.newcomer.into_word().as_slice()));
            Message { from: cast.newcomer, data: data.into(), ..message.clone() }
        };
        let (access, message) =
            (Access { prelude: self.access.prelude.as_ref().map(recast), ..self.access.clone() }, recast(self.message));
        [U256::ZERO, ledger.stake].into_iter().any(|funds| {
            let mut state = stage.prepare(lab, &access, &[], &message).state;
            if !funds.is_zero() {
                lab.send(&mut state, &cast.call(cast.operator, &transferCall { to: cast.newcomer, amount: funds }));
                state = state.later(SETTLING_SECONDS);
            }
            let held = |lab: &mut Lab<'_>, state: &State| {
                [cast.newcomer, cast.trap].map(|holder| cast.balance(lab, state, holder).unwrap_or_default())
            };
            let named = |lab: &mut Lab<'_>, state: &State| {
                mentions(&message, cast.victim).then(|| cast.balance(lab, state, cast.victim)).flatten()
            };
            let total = |lab: &mut Lab<'_>, state: &State| {
                held(lab, state).into_iter().chain(named(lab, state)).fold(U256::ZERO, U256::saturating_add)
            };
            let before = total(lab, &state);
            lab.send(&mut state, &message);
            let least = if before.is_zero() || ledger.is_plain && funds.is_zero() {
                U256::ONE
            } else {
                (part / U256::from(100)).max(U256::ONE)
            };
            total(lab, &state).saturating_sub(before) >= least
        })
    }

    /// Restrictions and fees, by playing again each scenario that read what the call wrote.
    fn transfers(
        &self,
        lab: &mut Lab<'_>,
        stage: &Stage,
        ledger: &Ledger,
        telling: &BTreeSet<Cell>,
        seen: &mut Observation,
    ) {
        let is_seizure = seen.effects.iter().any(|effect| effect.kind() == Kind::Seize);
        // A buyer's transfers may read what a baseline's do not.
        let is_touched =
            |reads: &BTreeSet<Cell>| !reads.is_disjoint(telling) || self.access.has_bought && !telling.is_empty();
        let mut is_blocked = false;
        for (position, baseline) in
            stage.baselines.working.iter().enumerate().filter(|(_, baseline)| is_touched(&baseline.reads))
        {
            let scenario = &baseline.scenario;
            if is_blocked && !matches!(scenario.kind, Move::Purchase) {
                continue;
            }
            let Some(mut script) = self.perform(lab, stage, Some(position)) else { continue };
            // A holder whose tokens are gone cannot send them, which is no further power.
            let has_funds = stage.cast.balance(lab, &script.state, scenario.from).is_none_or(|held| {
                held >= scenario.amount.saturating_mul(U256::from(2)) || !is_seizure && held >= scenario.amount
            });
            let played = scenario.play(lab, &stage.cast, &mut script);
            seen.uncovered.extend(played.reads.difference(&baseline.reads));
            if !has_funds
                || played.passage == (Passage::Passed { fee_bps: baseline.fee_bps })
                || played.passage == Passage::Unknown
            {
                continue;
            }
            // Overrides and waiting can change a transfer too, so it is also played without the call.
            let mut control = stage.prepare(lab, &self.access.without_prelude(), &scenario.patches, self.message);
            let Passage::Passed { fee_bps: usual } = scenario.play(lab, &stage.cast, &mut control).passage else {
                continue;
            };
            if let Passage::Passed { fee_bps: bps } = played.passage
                && bps > usual + FEE_NOISE_BPS
            {
                seen.effects.push(Effect::Fee { baseline: position, bps });
            }
            if played.passage.is_stopped()
                && scenario.kind.shows_blocks()
                && !(ledger.is_bare && self.is_curable(lab, stage, ledger, position, telling))
            {
                is_blocked = matches!(played.passage, Passage::Blocked(_));
                seen.effects.push(Effect::Block { baseline: position, how: played.passage.how_stopped() });
            }
        }
    }

    /// Whether a block is only due to a router, a divisor or a limit that was never set.
    fn is_curable(
        &self,
        lab: &mut Lab<'_>,
        stage: &Stage,
        ledger: &Ledger,
        position: usize,
        written: &BTreeSet<Cell>,
    ) -> bool {
        let (Some(baseline), Some(script)) =
            (stage.baselines.working.get(position), self.perform(lab, stage, Some(position)))
        else {
            return true;
        };
        let play = |lab: &mut Lab<'_>, state: &State| {
            baseline.scenario.play(lab, &stage.cast, &mut Script::new(state.clone()))
        };
        let failure = play(lab, &script.state).trace(lab);
        let lacks_contract = failure.tests.last().is_some_and(|test| {
            test.kind == TestKind::HasCode
                && test.left.fields().all(|field| !written.contains(&field.cell))
                && as_address(test.left.value).is_some_and(|callee| lab.code(&script.state, callee).is_empty())
        });
        let attempt = |lab: &mut Lab<'_>, state: &State| {
            let played = play(lab, state);
            (!played.passage.is_open()).then(|| played.trace(lab))
        };
        let is_off_limits = |cell| written.contains(&cell) || ledger.cells.contains(&cell);
        let suggest = |lab: &mut Lab<'_>, state: &State, failure: &Run| {
            let remedies = remedies(lab, state, failure, Reach::Unset, ledger.plenty(), is_off_limits);
            // A flag or a launch time that lifts the block is part of the power, not a gap in the set-up.
            remedies.into_iter().filter(|remedy| remedy.value > U256::ONE).take(1).collect()
        };
        lacks_contract || search(lab, &script.state, attempt, suggest).is_some()
    }
}
