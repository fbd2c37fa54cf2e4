//! Remembers executions with all that they looked at. Experiments repeat most of theirs: the same getter after
//! another call, and everything again once the guesses of a pass have turned out right.

use std::{collections::VecDeque, sync::Arc};

use alloy::primitives::{Address, B256, U256, map::HashMap};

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
    run: Arc<Run>,
}

impl Sight {
    fn holds(&self, layers: &mut Layers<'_>) -> bool {
        match self {
            Self::Account(address, seen) => {
                layers.account(*address).map(|(balance, nonce, code)| (balance, nonce, code.hash_slow())) == *seen
            }
            Self::Slot(cell, value) => layers.slot(*cell) == *value,
        }
    }
}

impl Memo {
    /// An earlier run that saw just what `layers` holds now. They have then been consulted as if it had run again.
    pub(super) fn recall(
        &mut self,
        question: &Question,
        offset: (u64, u64),
        layers: &mut Layers<'_>,
    ) -> Option<Arc<Run>> {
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
        let run = Arc::clone(&known.run);
        variants.push_front(known);
        Some(run)
    }

    pub(super) fn remember(&mut self, question: Question, offset: (u64, u64), sights: Vec<Sight>, run: &Arc<Run>) {
        if self.count < MAX_REMEMBERED && sights.len() <= MAX_SIGHTS {
            let variants = self.variants.entry(question).or_default();
            self.count += usize::from(variants.len() < MAX_VARIANTS);
            variants.truncate(MAX_VARIANTS - 1);
            variants.push_front(Remembered { sights, offset, run: Arc::clone(run) });
        }
    }
}
