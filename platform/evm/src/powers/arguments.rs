//! Which arguments to try: a few seeds, a grid, and the values that the code compares them with.

use alloy::primitives::{Address, U256, U512};
use indexmap::IndexSet;

use super::{
    cast::Cast,
    functions::{Function, Word},
    stage::Stage,
};
use crate::{
    local::{Cell, Run, Source, TestKind},
    words::word,
};

/// Fees in percent, per mille, basis points and parts per million, each just under its whole.
const FEES: [u64; 8] = [1, 10, 25, 99, 300, 999, 9999, 999_999];
/// Single positions are varied only in functions with this few of them.
const MAX_VARIED: usize = 8;

pub(super) type Arguments = Vec<U256>;

/// The values that arguments are made of.
#[derive(Clone, Debug)]
pub(super) struct Palette {
    pub(super) cast: Cast,
    /// Half of a holder's stake.
    pub(super) part: U256,
    /// Ten times the supply.
    pub(super) excess: U256,
    /// The keys under which the code looks up its implementation.
    pub(super) keys: Vec<U256>,
    /// A selector that is delegated, left-aligned.
    pub(super) selector: U256,
}

/// One way to fill a function's words. Addresses and keys are taken in turn, the last repeating.
#[derive(Clone, Copy)]
struct Filling<'a> {
    addresses: &'a [Address],
    number: U256,
    flag: bool,
    keys: &'a [U256],
}

impl Palette {
    /// Enough to get through most functions once.
    pub(super) fn seeds(&self, function: &Function) -> Vec<Arguments> {
        let Cast { victim, caller_mark: caller, trap, .. } = self.cast;
        let filling = |addresses, number, flag| Filling { addresses, number, flag, keys: &self.keys };
        let (victim_first, caller_first, caller_only, trap_only) =
            ([victim, caller], [caller, victim], [caller], [trap]);
        let fillings = [
            filling(&victim_first, self.part, true),
            filling(&caller_only, self.part, true),
            filling(&caller_first, U256::ONE, true),
            filling(&victim_first, U256::ZERO, false),
            filling(&trap_only, U256::ONE, true),
            filling(&caller_only, self.excess, true),
        ];
        // Inference takes a `bytes32` that is only hashed for a number.
        let as_key = |word: &Word| if *word == Word::Number(U256::MAX) { Word::Key } else { *word };
        let keyed = Function { words: function.words.iter().map(as_key).collect(), ..function.clone() };
        let redirect = (!self.keys.is_empty()).then(|| self.fill(&keyed, &filling(&trap_only, U256::ONE, true)));
        distinct(fillings.iter().map(|filling| self.fill(function, filling)).chain(redirect))
    }

    pub(super) fn grid(&self, function: &Function) -> Vec<Arguments> {
        let Cast { victim, caller_mark: caller, trap, pool, recipient, .. } = self.cast;
        let patterns: [&[Address]; 7] = [
            &[victim, caller],
            &[caller, victim],
            &[caller],
            &[victim, recipient],
            &[pool, caller],
            &[trap],
            &[Address::ZERO],
        ];
        let fees = FEES.map(U256::from);
        let mut grid = Vec::new();
        for (rank, addresses) in patterns.into_iter().enumerate() {
            // Inference takes an address that is only stored or hashed for a number.
            let rarer = fees.into_iter().chain([word(victim), word(caller), U256::MAX]).filter(|_| rank == 0);
            for number in [self.part, U256::ZERO, self.excess].into_iter().chain(rarer) {
                grid.extend(
                    [true, false]
                        .map(|flag| self.fill(function, &Filling { addresses, number, flag, keys: &self.keys })),
                );
            }
        }
        let reversed: Vec<_> = self.keys.iter().rev().copied().collect();
        for keys in [&reversed[..], &[word(victim)], &[U256::ZERO]] {
            grid.push(self.fill(function, &Filling { addresses: &[trap], number: self.part, flag: true, keys }));
        }
        let varied: Vec<_> = function
            .words
            .iter()
            .enumerate()
            .filter(|(_, word)| matches!(word, Word::Number(_) | Word::Flag))
            .collect();
        if (2..=MAX_VARIED).contains(&varied.len()) {
            for others in [U256::ZERO, self.excess, U256::from(10_000)] {
                let base = self.fill(
                    function,
                    &Filling { addresses: patterns[0], number: others, flag: !others.is_zero(), keys: &self.keys },
                );
                let values = if others.is_zero() {
                    vec![self.part, U256::ONE, U256::from(25), U256::from(99), word(victim)]
                } else {
                    vec![U256::ZERO, U256::from(9999)]
                };
                grid.extend(varied.iter().flat_map(|(position, _)| {
                    values.iter().filter_map(|value| with(function, &base, *position, *value))
                }));
            }
        }
        distinct(grid)
    }

    fn fill(&self, function: &Function, filling: &Filling<'_>) -> Arguments {
        let (mut addresses, mut keys) = (filling.addresses.iter(), filling.keys.iter());
        let value = |kind: &Word| match kind {
            Word::Fixed(fixed) => *fixed,
            Word::Address => addresses.next().or(filling.addresses.last()).copied().map(word).unwrap_or_default(),
            Word::Number(max) => filling.number.min(*max),
            Word::Flag => U256::from(filling.flag),
            Word::Key => keys.next().or(filling.keys.last()).copied().unwrap_or_default(),
            Word::Selector => self.selector,
        };
        function.words.iter().map(value).collect()
    }
}

/// Arguments that meet, or just miss, what this run compared its own with: a fee's cap, a secret number, a balance.
pub(super) fn suggested_by(run: &Run, function: &Function, arguments: &Arguments) -> Vec<Arguments> {
    let positions = |sources: &[Source]| -> Vec<usize> {
        let of_argument =
            |source: &Source| if let Source::Argument(position) = source { Some(*position) } else { None };
        sources
            .iter()
            .filter_map(of_argument)
            .filter(|position| !matches!(function.words.get(*position), None | Some(Word::Fixed(_))))
            .collect()
    };
    let (mut suggestions, mut at_every_cap) = (Vec::new(), [arguments.clone(), arguments.clone()]);
    for (test, (side, other)) in run.tests.iter().flat_map(|test| test.sides().map(|sides| (test, sides))) {
        let involved = positions(&side.sources);
        if involved.is_empty() || !positions(&other.sources).is_empty() || other.value.is_zero() {
            continue;
        }
        let targets = match test.kind {
            TestKind::Equal => vec![other.value],
            TestKind::Less => vec![other.value, other.value - U256::ONE, other.value.saturating_add(U256::ONE)],
            _ => continue,
        };
        for (rank, target) in targets.into_iter().enumerate() {
            for position in &involved {
                let own = arguments.get(*position).copied().unwrap_or_default();
                // What was computed from an argument is taken to be a multiple of it, or a sum with it.
                let scaled = (U512::from(own) * U512::from(target))
                    .checked_div(U512::from(side.value))
                    .map(|scaled| scaled.saturating_to());
                let values = if side.is_exact {
                    [Some(target), None]
                } else {
                    [scaled, Some(own.wrapping_add(target).wrapping_sub(side.value))]
                };
                suggestions.extend(
                    values.into_iter().flatten().filter_map(|value| with(function, arguments, *position, value)),
                );
                if let Some(capped) = at_every_cap.get_mut(rank).filter(|_| test.kind == TestKind::Less) {
                    *capped = values[0]
                        .and_then(|value| with(function, capped, *position, value))
                        .unwrap_or_else(|| capped.clone());
                }
            }
        }
    }
    distinct(at_every_cap.into_iter().chain(suggestions))
}

/// If the run wrote to the very slot that an argument named: arguments that raise and wipe the token's books.
pub(super) fn aimed_at_books(run: &Run, stage: &Stage, arguments: &Arguments) -> Vec<Arguments> {
    let names_slot = |slot: &U256| {
        slot.bit_len() > 32 && run.effects.slots.contains_key(&Cell { address: stage.cast.token, slot: *slot })
    };
    let Some(named) = arguments.iter().position(names_slot) else { return Vec::new() };
    let cells = stage.ledger.iter().flat_map(|ledger| &ledger.cells);
    let aimed =
        |slot, value| (0..arguments.len()).map(|position| if position == named { slot } else { value }).collect();
    cells.flat_map(|cell| [U256::ZERO, stage.palette.excess].map(|value| aimed(cell.slot, value))).collect()
}

/// The arguments with one changed, if the value fits its type.
fn with(function: &Function, arguments: &Arguments, position: usize, value: U256) -> Option<Arguments> {
    let fits = match function.words.get(position)? {
        Word::Fixed(_) => false,
        Word::Address => (129..=160).contains(&value.bit_len()),
        Word::Number(max) => value <= *max,
        Word::Flag => value <= U256::ONE,
        Word::Key | Word::Selector => true,
    };
    let mut changed = arguments.clone();
    *changed.get_mut(position)? = value;
    fits.then_some(changed)
}

fn distinct(all: impl IntoIterator<Item = Arguments>) -> Vec<Arguments> {
    IndexSet::<Arguments>::from_iter(all).into_iter().collect()
}
