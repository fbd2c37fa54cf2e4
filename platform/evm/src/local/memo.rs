//! Remembers executions with all that they looked at. Experiments repeat most of theirs: the same getter after
//! another call, and everything again once the guesses of a pass have turned out right.

use std::collections::VecDeque;

use alloy::primitives::{Address, B256, U256, map::HashMap};
use revm::{Database, state::AccountInfo};

use super::{Cell, Message, Run, facts::Layers};

/// For one message. Each is compared with the state, so more would cost more than they save.
const MAX_VARIANTS: usize = 24;
/// For one tool, which bounds the memory at some tens of megabytes.
const MAX_REMEMBERED: usize = 20_000;
/// A run that looks at more is a loop over holders, which is large and seldom repeated.
const MAX_SIGHTS: usize = 200;

/// A piece of state as an execution saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sight {
    /// Its balance, nonce and code's hash, if it exists.
    Account(Address, Option<(U256, u64, B256)>),
    Slot(Cell, U256),
}

/// A message, and whether its values were followed.
pub(super) type Question = (Message, bool);

#[derive(Debug, Default)]
pub(super) struct Memo {
    /// The most recently used first.
    variants: HashMap<Question, VecDeque<Remembered>>,
    count: usize,
}

#[derive(Debug)]
struct Remembered {
    sights: Vec<Sight>,
    /// The blocks and seconds since the pinned block.
    offset: (u64, u64),
    run: Run,
}

impl Sight {
    pub(super) fn of_account(address: Address, info: Option<&AccountInfo>) -> Self {
        Self::Account(address, info.map(|info| (info.balance, info.nonce, info.code_hash)))
    }

    fn holds(self, layers: &mut Layers<'_>) -> bool {
        match self {
            Self::Account(address, _) => {
                let Ok(info) = layers.basic(address);
                Self::of_account(address, info.as_ref()) == self
            }
            Self::Slot(cell, value) => layers.storage(cell.address, cell.slot) == Ok(value),
        }
    }
}

impl Memo {
    /// An earlier run that saw just what `layers` holds now. They have then been consulted as if it had run again.
    pub(super) fn recall(&mut self, question: &Question, offset: (u64, u64), layers: &mut Layers<'_>) -> Option<Run> {
        let variants = self.variants.get_mut(question)?;
        let consulted = layers.consulted.len();
        let position = variants.iter().position(|known| {
            // What was read last is the likeliest to differ.
            let holds = (known.offset == offset || !known.run.reads_clock)
                && known.sights.iter().rev().all(|sight| sight.holds(layers));
            if !holds {
                layers.consulted.truncate(consulted);
            }
            holds
        });
        let known = variants.remove(position?)?;
        let run = known.run.clone();
        variants.push_front(known);
        Some(run)
    }

    pub(super) fn remember(&mut self, question: Question, offset: (u64, u64), sights: Vec<Sight>, run: &Run) {
        if self.count < MAX_REMEMBERED && sights.len() <= MAX_SIGHTS {
            let variants = self.variants.entry(question).or_default();
            self.count += usize::from(variants.len() < MAX_VARIANTS);
            variants.truncate(MAX_VARIANTS - 1);
            variants.push_front(Remembered { sights, offset, run: run.clone() });
        }
    }
}
