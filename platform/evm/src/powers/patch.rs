//! Overrides of single fields, and the search for the fewest that make a call work.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use alloy::primitives::U256;

use crate::{
    bytecode::holds,
    local::{Cell, Field, Lab, Run, State, TestKind, Verdict},
    words::word,
};

const MAX_REPAIR_DEPTH: usize = 5;
const MAX_REPAIR_ATTEMPTS: usize = 80;
/// A failure's cause is among the last few fields that were tested.
const SUSPECTED_FIELDS: usize = 4;
/// What fees are usually divided by.
const USUAL_DIVISOR: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Patch {
    pub(super) field: Field,
    pub(super) value: U256,
}

/// Which fields a repair may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// Plain variables that are zero, as in code that was never set up.
    Unset,
    /// Also those that are set, such as a pause that is in force.
    Global,
    /// Also mappings' entries, such as an allowlist.
    Entries,
}

impl Patch {
    pub(super) fn whole(cell: Cell, value: U256) -> Self {
        Self { field: Field { cell, mask: U256::MAX, shift: 0 }, value }
    }
}

pub(super) fn patched(lab: &mut Lab<'_>, state: &State, patches: &[Patch]) -> State {
    let mut state = state.clone();
    for Patch { field, value } in patches {
        let slot = lab.slot(&state, field.cell);
        state.set_slot(field.cell, field.set(slot, *value));
    }
    state
}

/// The smallest value that makes a field other than zero.
pub(super) fn lowest_bit(field: Field) -> U256 {
    U256::ONE << field.largest().trailing_zeros()
}

pub(super) fn is_flag(field: Field) -> bool {
    field.mask.count_ones() <= 8
}

/// Searches breadth-first for patches under which `attempt` passes. It gives `None` on success, and else the trace of
/// its failure, from which `suggest` takes the patches to try next.
pub(super) fn search<'w>(
    lab: &mut Lab<'w>,
    state: &State,
    mut attempt: impl FnMut(&mut Lab<'w>, &State) -> Option<Arc<Run>>,
    mut suggest: impl FnMut(&mut Lab<'w>, &State, &Run) -> Vec<Patch>,
) -> Option<Vec<Patch>> {
    let (mut queue, mut seen) = (VecDeque::from([Vec::new()]), HashSet::new());
    for _ in 0..MAX_REPAIR_ATTEMPTS {
        let patches: Vec<Patch> = queue.pop_front()?;
        let state = patched(lab, state, &patches);
        let Some(failure) = attempt(lab, &state) else { return Some(patches) };
        // A patch that changes neither the way taken nor what is read leads nowhere.
        if patches.len() < MAX_REPAIR_DEPTH && seen.insert((failure.path, failure.reads.len(), failure.word())) {
            let is_new = |next: &Patch| patches.iter().all(|patch| patch.field != next.field);
            let longer = suggest(lab, &state, &failure).into_iter().filter(is_new);
            queue.extend(longer.map(|next| [patches.as_slice(), &[next]].concat()));
        }
    }
    None
}

/// Patches that may get a failed call past its last tests. `plenty` passes for any limit.
pub(super) fn remedies(
    lab: &mut Lab<'_>,
    state: &State,
    failure: &Run,
    reach: Reach,
    plenty: U256,
    is_off_limits: impl Fn(Cell) -> bool,
) -> Vec<Patch> {
    let (mut fields, mut patches) = (Vec::new(), Vec::new());
    let small = U256::from(if is_division_by_zero(failure) { USUAL_DIVISOR } else { 1 });
    for test in failure.tests.iter().rev() {
        for (field, other) in
            test.sides().into_iter().flat_map(|(side, other)| side.fields().map(move |field| (field, other)))
        {
            let is_entry = !failure.preimages_of(field.cell.slot).is_empty();
            if fields.contains(&field) || is_off_limits(field.cell) || is_entry && reach != Reach::Entries {
                continue;
            }
            let is_unset = field.get(lab.slot(state, field.cell)).is_zero();
            let is_address = field.mask.count_ones() == 160;
            let values = match test.kind {
                TestKind::HasCode => continue,
                // Being taken for the owner is no repair.
                TestKind::Equal if other.value.bit_len() > 128 => continue,
                _ if !is_unset && reach == Reach::Unset => continue,
                TestKind::Less if !other.value.is_zero() && is_unset => vec![plenty],
                TestKind::Less if !other.value.is_zero() => vec![plenty, U256::ZERO],
                TestKind::Equal if !other.value.is_zero() => vec![other.value],
                _ if !is_unset && is_flag(field) => vec![U256::ZERO],
                _ if !is_unset => continue,
                _ if is_address => vec![word(lab.probe(10))],
                _ if is_flag(field) && small == U256::ONE => vec![lowest_bit(field)],
                _ => vec![small],
            };
            patches.extend(values.into_iter().map(|value| Patch { field, value: value.min(field.largest()) }));
            fields.push(field);
            if fields.len() == SUSPECTED_FIELDS {
                return patches;
            }
        }
    }
    patches
}

/// Solidity's panic, SafeMath's message, or the invalid instruction of older compilers.
fn is_division_by_zero(failure: &Run) -> bool {
    match &failure.verdict {
        Verdict::Reverted(data) => data.len() == 36 && data.last() == Some(&0x12) || holds(data, "division"),
        Verdict::Halted(_) => true,
        _ => false,
    }
}
