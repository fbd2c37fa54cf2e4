//! Puts steps after those that they wait for, and reports cycles.

use super::{
    references::Mention,
    steps::{Draft, position_of},
};
use crate::problem::{Faults, Place};

/// The positions of the drafts, each after all that must end before it does.
pub(super) fn of(drafts: &[Draft<'_>], mentions: &[Mention], faults: &mut Faults) -> Vec<usize> {
    let references = |range: &std::ops::Range<usize>| {
        let mut edges: Vec<Edge> = Vec::new();
        for mention in mentions.get(range.clone()).unwrap_or_default() {
            let target = mention.reference.root.step().and_then(|id| position_of(drafts, id));
            let is_new = |target: &usize| edges.iter().all(|(known, _)| known != target);
            edges.extend(target.filter(is_new).map(|target| (target, Some(mention.place))));
        }
        edges
    };
    let to_start: Vec<_> = drafts.iter().map(|draft| references(&draft.mentions)).collect();
    let edges = drafts.iter().enumerate().map(|(position, draft)| {
        let heads = draft.within.iter().chain([&position]).filter_map(|head| to_start.get(*head)).flatten().copied();
        let inner = drafts.iter().enumerate().filter(|(_, other)| other.within.last() == Some(&position));
        heads.chain(inner.map(|(inner, _)| (inner, None))).chain(references(&draft.late_mentions)).collect()
    });
    let mut search = Search { drafts, edges: &edges.collect::<Vec<_>>(), trail: Vec::new(), done: Vec::new() };
    (0..drafts.len()).for_each(|position| search.visit(position, Place::default(), faults));
    search.done
}

/// A step that is waited for, and the reference to it. A branch or a loop waits for its own steps without one.
type Edge = (usize, Option<Place>);

/// A depth-first search, which reports each reference that leads back into its own trail.
struct Search<'s> {
    drafts: &'s [Draft<'s>],
    edges: &'s [Vec<Edge>],
    trail: Vec<usize>,
    done: Vec<usize>,
}

impl Search<'_> {
    fn visit(&mut self, position: usize, last_reference: Place, faults: &mut Faults) {
        if self.done.contains(&position) {
            return;
        }
        self.trail.push(position);
        for (next, place) in self.edges.get(position).into_iter().flatten() {
            let place = place.unwrap_or(last_reference);
            let cycle = self.trail.iter().skip_while(|earlier| *earlier != next);
            let cycle: Vec<_> =
                cycle.filter_map(|step| self.drafts.get(*step)).map(|it| it.id.as_deref().unwrap_or("?")).collect();
            match cycle.as_slice() {
                [] => self.visit(*next, place, faults),
                [id] => faults.add(place, format!("the step `{id}` refers to itself"), "refer to another step"),
                [id, ..] => {
                    let message = format!("steps wait for each other in a cycle: {} → {id}", cycle.join(" → "));
                    faults.add(place, message, "remove one of these references");
                }
            }
        }
        self.done.extend(self.trail.pop());
    }
}
