use inquest_evidence::{Delivery, Item, ItemId, Pin, ReadEntry, StepRefusal};
use inquest_policies::Admission;

use crate::{Citations, ReadId, Standing, Trust, Voucher};

/// All that a run asked and was told.
#[derive(Debug)]
pub struct Transcript {
    /// The chain's identity and the pinned block; `None` if no read was allowed.
    pub pin: Option<Pin>,
    /// Every reply.
    pub items: Vec<Item>,
    /// Every allowed read.
    pub reads: Vec<ReadEntry>,
    /// What came of checking each of `reads`.
    pub standings: Vec<Standing>,
    /// Who vouches for the pinned block's hash; `None` without a block, or if its header is disputed.
    pub voucher: Option<Voucher>,
    /// Every distinct refusal.
    pub refusals: Vec<StepRefusal>,
    /// Why each address that was read was in scope.
    pub scope: Vec<Admission>,
    /// The reads that each step had answered, in the order in which the steps were opened.
    pub step_cites: Vec<Citations>,
    /// The calls that each step was charged, in the same order.
    pub step_calls: Vec<u32>,
    /// Reads counted against the limits.
    pub calls: u32,
    /// JSON-RPC members really sent.
    pub requests: u32,
    /// Rounds judged.
    pub rounds: u32,
    /// The round during which time ran out. Every later one was refused.
    pub deadline_round: Option<u32>,
}

impl Transcript {
    /// The items that answer a read or check it, each with the read's place in it if it answers many.
    pub fn places(&self, read: ReadId) -> Vec<(ItemId, Option<u32>)> {
        let Some((entry, standing)) = self.reads.get(read.0 as usize).zip(self.standing(read)) else {
            return Vec::new();
        };
        let needs_header = entry.outcome == Delivery::Items(Vec::new())
            || standing.trust == Trust::Proven
            || standing.dispute.is_some();
        let headers = self.pin.iter().filter(|_| needs_header).flat_map(|pin| {
            pin.items.last().map(|item| (*item, None)).into_iter().chain(pin.second.iter().flat_map(Delivery::places))
        });
        entry.places().chain(headers).collect()
    }

    /// What came of checking a read.
    pub fn standing(&self, read: ReadId) -> Option<&Standing> {
        self.standings.get(read.0 as usize)
    }

    /// The strength of the weakest of these reads.
    pub fn trust(&self, cites: &Citations) -> Trust {
        cites.reads().filter_map(|read| self.standing(read)).map(|standing| standing.trust).min().unwrap_or_default()
    }
}
