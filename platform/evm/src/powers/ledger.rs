//! Gives accounts a balance, however the token keeps its books.

use std::{collections::BTreeSet, sync::Arc};

use alloy::primitives::{Address, U256, U512, uint};

use super::{
    cast::Cast,
    patch::{Patch, patched, search},
};
use crate::{
    local::{Cell, Lab, Message, Run, State},
    standards::Erc20::transferCall,
};

/// Given to a token that has none. It stays under usual mint caps.
const INVENTED_SUPPLY: U256 = uint!(1_000_000_000_000_000_000_000_000_U256);
/// A reflection token's total of shares, which must dwarf its supply.
const INVENTED_SHARES: U256 = U256::from_limbs([0, 0, 0, 1 << 48]);
/// A holder's stake is this fraction of the supply, which is under usual wallet limits.
const STAKES_IN_SUPPLY: u64 = 1000;
const LEAST_STAKE: u64 = 10;

/// A token's books, with the victim and the operator in them.
#[derive(Clone, Debug)]
pub(super) struct Ledger {
    pub(super) patches: Vec<Patch>,
    pub(super) supply: U256,
    pub(super) stake: U256,
    /// Whether its totals had to be invented, as for code that was never set up.
    pub(super) is_bare: bool,
    /// Whether a slot holds a balance itself, and not a share whose worth rounds and drifts.
    pub(super) is_plain: bool,
    /// What the supply and the victim's balance are computed from.
    pub(super) cells: BTreeSet<Cell>,
}

impl Ledger {
    /// `lenders` may hold tokens, for books that cannot be written to directly.
    pub(super) fn open(lab: &mut Lab<'_>, cast: &Cast, lenders: &[Address]) -> Option<Self> {
        let pinned = State::pinned();
        let supply_of = |lab: &mut Lab<'_>, state: &State| {
            lab.run(state, &cast.supply_query()).word().filter(|supply| !supply.is_zero())
        };
        let mut patches =
            fill(lab, &pinned, &cast.supply_query(), &[INVENTED_SUPPLY], |lab, state| supply_of(lab, state).is_some())
                .unwrap_or_default();
        let state = patched(lab, &pinned, &patches);
        let supply = supply_of(lab, &state).unwrap_or(INVENTED_SUPPLY);
        let stake = (supply / U256::from(STAKES_IN_SUPPLY)).max(U256::from(LEAST_STAKE));

        let can_grant = |lab: &mut Lab<'_>, state: &State| grant(lab, cast, state, cast.victim, stake).is_some();
        let totals = fill(lab, &state, &cast.balance_query(cast.victim), &[INVENTED_SHARES, supply], can_grant);
        patches.extend(totals.into_iter().flatten());
        let is_blank =
            (0..32_u8).all(|slot| lab.slot(&pinned, Cell { address: cast.token, slot: U256::from(slot) }).is_zero());
        let is_bare = !patches.is_empty() || is_blank && lab.run(&pinned, &cast.supply_query()).frames.len() <= 1;

        let mut is_plain = true;
        for holder in [cast.victim, cast.operator] {
            let state = patched(lab, &pinned, &patches);
            let granted = grant(lab, cast, &state, holder, stake)
                .or_else(|| borrow(lab, cast, &state, holder, stake, lenders))?;
            is_plain &= matches!(granted.as_slice(), [patch] if patch.value == stake);
            patches.extend(granted);
        }
        let state = patched(lab, &pinned, &patches);
        let cells = [cast.supply_query(), cast.balance_query(cast.victim)]
            .iter()
            .flat_map(|query| lab.run(&state, query).reads.clone())
            .collect();
        Some(Self { patches, supply, stake, is_bare, is_plain, cells })
    }

    /// More than any limit that a holder could meet.
    pub(super) fn plenty(&self) -> U256 {
        self.supply.saturating_mul(U256::from(1000))
    }

    /// The least change in a balance that is no rounding or reflection.
    pub(super) fn least_change(&self) -> U256 {
        if self.is_plain { U256::ONE } else { (self.stake / U256::from(100)).max(U256::ONE) }
    }
}

/// The patch that brings a holder up to about `amount`, or none if it has that much. Writes a trial value into each
/// slot keyed by the holder, reads the balance back, and scales, which serves packed, share and reflection books alike.
pub(super) fn grant(
    lab: &mut Lab<'_>,
    cast: &Cast,
    state: &State,
    holder: Address,
    amount: U256,
) -> Option<Vec<Patch>> {
    let run = lab.run(state, &cast.balance_query(holder));
    let held = run.word()?;
    let Some(lacking) = amount.checked_sub(held).filter(|lacking| !lacking.is_zero()) else { return Some(Vec::new()) };
    for cell in run.reads.iter().filter(|cell| run.is_keyed_by(cell.slot, holder)) {
        let slot = lab.slot(state, *cell);
        let mut gain_from = |added: U256| {
            let patch = Patch::whole(*cell, slot.checked_add(added)?);
            let state = patched(lab, state, &[patch]);
            Some((cast.balance(lab, &state, holder)?.checked_sub(held).filter(|gain| !gain.is_zero())?, patch))
        };
        for trial in [lacking, U256::ONE << 160, U256::ONE << 230] {
            let Some((gain, patch)) = gain_from(trial) else { continue };
            if gain == lacking {
                return Some(vec![patch]);
            }
            let scaled = (U512::from(trial) * U512::from(lacking)).div_ceil(U512::from(gain)).saturating_to();
            if let Some((_, patch)) =
                gain_from(scaled).filter(|(gain, _)| gain.abs_diff(lacking) <= lacking / U256::from(100))
            {
                return Some(vec![patch]);
            }
        }
    }
    None
}

/// The writes of a real transfer from someone who has enough.
fn borrow(
    lab: &mut Lab<'_>,
    cast: &Cast,
    state: &State,
    holder: Address,
    amount: U256,
    lenders: &[Address],
) -> Option<Vec<Patch>> {
    let runs: Vec<_> = lenders
        .iter()
        .map(|lender| lab.run(state, &cast.call(*lender, &transferCall { to: holder, amount })))
        .collect();
    runs.iter().find_map(|run| {
        let patches: Vec<_> = run.effects.slots.iter().map(|(cell, value)| Patch::whole(*cell, *value)).collect();
        let state = patched(lab, state, &patches);
        (cast.balance(lab, &state, holder)? >= amount / U256::from(2)).then_some(patches)
    })
}

/// Sets the fewest plain variables that `query` reads as zero, until `is_done`.
fn fill<'w>(
    lab: &mut Lab<'w>,
    state: &State,
    query: &Message,
    values: &[U256],
    is_done: impl Fn(&mut Lab<'w>, &State) -> bool,
) -> Option<Vec<Patch>> {
    let suggest = |lab: &mut Lab<'w>, state: &State, run: &Run| {
        let unset =
            run.reads.iter().filter(|cell| run.preimages_of(cell.slot).is_empty() && lab.slot(state, **cell).is_zero());
        let unset: Vec<_> = unset.collect();
        // Totals can be needed in pairs, of which neither changes anything alone.
        values.iter().flat_map(|value| unset.iter().map(|cell| Patch::whole(**cell, *value))).collect()
    };
    let mut attempts = 0_u64;
    let attempt = |lab: &mut Lab<'w>, state: &State| {
        attempts += 1;
        (!is_done(lab, state)).then(|| {
            let mut run = lab.run(state, &Message { gas: 300_000, ..query.clone() });
            Arc::make_mut(&mut run).path = attempts;
            run
        })
    };
    search(lab, state, attempt, suggest)
}
