//! Which steps run whatever the chain answers, and how many different reads their loops make of them.

use std::collections::BTreeSet;

use inquest_policies::Family;

use super::{Checker, steps::position_of};
use crate::{Condition, Root};

/// The field of `network` that is true on this family.
pub(super) fn network_flag(family: Family) -> &'static str {
    match family {
        Family::Evm => "evm",
        Family::Solana => "solana",
    }
}

impl Checker<'_> {
    /// For each draft, whether nothing can skip it on a network of this family: no branch, not its own `when`, and
    /// none that it waits for.
    pub(super) fn sure_to_run(&self, family: Family) -> Vec<bool> {
        let holds = |when: &Condition| match when {
            Condition::Constant(holds) => *holds,
            Condition::Reference(reference) => {
                reference.root == Root::Network && reference.path == [network_flag(family)]
            }
            _ => false,
        };
        let is_loop = |head: &usize| self.drafts.get(*head).is_some_and(|head| head.passes.is_some());
        let mut sure: Vec<_> =
            self.drafts.iter().map(|it| it.when.as_ref().is_some_and(holds) && it.within.iter().all(is_loop)).collect();
        let awaited: Vec<Vec<_>> = (self.drafts.iter())
            .map(|draft| {
                let needs = self.steps_in(draft.mentions.clone());
                needs
                    .iter()
                    .filter_map(|id| position_of(&self.drafts, id))
                    .chain(draft.within.iter().copied())
                    .collect()
            })
            .collect();
        loop {
            let stays = |(is_sure, awaited): (&bool, &Vec<usize>)| {
                *is_sure && awaited.iter().all(|other| sure.get(*other) == Some(&true))
            };
            let next: Vec<_> = sure.iter().zip(&awaited).map(stays).collect();
            if next == sure {
                return sure;
            }
            sure = next;
        }
    }

    /// For each draft, in how many passes its arguments can differ. A repeated read is free, so only these count.
    pub(super) fn distinct_passes(&self, order: &[usize]) -> Vec<u64> {
        let mut varies_with = vec![BTreeSet::new(); self.drafts.len()];
        // A loop's list can vary with an outer loop, and a loop comes after its own steps, so once is not enough.
        let depth = self.drafts.iter().map(|draft| draft.within.len()).max().unwrap_or_default();
        for &position in order.iter().cycle().take(order.len() * depth) {
            let Some(draft) = self.drafts.get(position) else { continue };
            let mut loops = BTreeSet::new();
            for mention in self.mentions.get(draft.mentions.clone()).unwrap_or_default() {
                let (each, source) = match &mention.reference.root {
                    Root::Item { binding, .. } => {
                        let each = self.bindings.get(*binding).and_then(|binding| binding.each);
                        (each, each)
                    }
                    Root::Index => (draft.within.last().copied(), None),
                    root => (None, root.step().and_then(|id| position_of(&self.drafts, id))),
                };
                loops
                    .extend(each.iter().chain(source.and_then(|source| varies_with.get(source)).into_iter().flatten()));
            }
            loops.retain(|each| draft.within.contains(each));
            if let Some(known) = varies_with.get_mut(position) {
                *known = loops;
            }
        }
        let passes = |loops: &BTreeSet<usize>| {
            loops.iter().filter_map(|each| self.drafts.get(*each)?.passes).map(u64::from).product()
        };
        varies_with.iter().map(passes).collect()
    }
}
