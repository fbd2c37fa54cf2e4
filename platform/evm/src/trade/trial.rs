//! One buy, and every attempt to get out of it.

use alloy::primitives::U256;
use inquest_engine::text;
use serde_json::{Value, json};

use super::{
    market::{loss, scale},
    trader::{Attempt, BYSTANDER, Fill, Trader},
};
use crate::local::{Lab, State};

/// A sale that gives back less than this fraction of its tokens' price returns almost nothing.
const WORTHLESS_DIVISOR: u8 = 20;
/// A limit is looked for this many powers of ten below an amount that failed.
const MAX_DECADES: usize = 7;
/// Enough to narrow a power of ten to under a basis point.
const BISECTIONS: usize = 17;

/// Time that passes before the next call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wait {
    pub(super) blocks: u64,
    pub(super) seconds: u64,
}

/// A buy that went through.
#[derive(Clone, Debug)]
pub(super) struct Position {
    pub(super) buy: Fill,
    /// Just after the buy.
    pub(super) state: State,
}

/// An attempt to sell some of a position.
#[derive(Clone, Debug)]
pub(super) struct Sale {
    pub(super) wait: Wait,
    pub(super) amount: U256,
    pub(super) fill: Attempt<Fill>,
    /// What the amount cost at the buy's price.
    pub(super) cost: U256,
    /// Just after the attempt.
    pub(super) state: State,
}

/// What came of one buy.
#[derive(Clone, Debug)]
pub(super) struct Trial {
    pub(super) position: Position,
    /// The shortest wait first, and of each wait the whole position first.
    pub(super) sales: Vec<Sale>,
    /// The tax on a transfer to another wallet.
    pub(super) transfer: Attempt<u16>,
}

impl Wait {
    pub(super) const NONE: Self = Self { blocks: 0, seconds: 0 };
    pub(super) const BLOCK: Self = Self { blocks: 1, seconds: 12 };
    /// A node simulates at most 256 blocks, so here they are further apart than on any chain.
    pub(super) const DAY: Self = Self { blocks: 200, seconds: 86_400 };
    /// Tried in turn until something works.
    pub(super) const LADDER: [Self; 5] = [
        Self::BLOCK,
        Self { blocks: 5, seconds: 60 },
        Self { blocks: 50, seconds: 600 },
        Self { blocks: 100, seconds: 3600 },
        Self::DAY,
    ];

    pub(super) fn after(self, state: &State) -> State {
        let rest = self.seconds.saturating_sub(self.blocks.saturating_sub(1) * Self::BLOCK.seconds);
        (1..=self.blocks).fold(state.clone(), |state, block| state.later(if block == self.blocks { rest } else { 0 }))
    }

    /// Words such as "in the next block".
    pub(super) fn words(self) -> String {
        match self {
            Self::NONE => "in the same block".into(),
            Self::BLOCK => "in the next block".into(),
            Self::DAY => "a day later".into(),
            Self { seconds, .. } => {
                format!("{} later", text::count(usize::try_from(seconds / 60).unwrap_or(0), "minute"))
            }
        }
    }

    pub(super) fn to_json(self) -> Value {
        json!({ "blocks": self.blocks, "seconds": self.seconds })
    }
}

impl Position {
    pub(super) fn open(lab: &mut Lab<'_>, trader: &Trader<'_>, funded: &State, size: U256) -> Attempt<Self> {
        let mut state = funded.clone();
        Ok(Self { buy: trader.buy(lab, &mut state, size)?, state })
    }

    pub(super) fn tax(&self) -> u16 {
        loss(self.buy.paid, self.buy.received)
    }

    pub(super) fn sell(&self, lab: &mut Lab<'_>, trader: &Trader<'_>, wait: Wait, amount: U256) -> Sale {
        let mut state = wait.after(&self.state);
        let fill = trader.sell(lab, &mut state, amount);
        Sale { wait, amount, fill, cost: scale(amount, self.buy.sent, self.buy.paid), state }
    }

    /// The largest sale that works, given that selling everything does not.
    pub(super) fn largest_sale(&self, lab: &mut Lab<'_>, trader: &Trader<'_>, wait: Wait) -> Option<Sale> {
        largest_below(self.buy.received, |amount| Some(self.sell(lab, trader, wait, amount)).filter(Sale::works))
    }
}

impl Sale {
    /// Whether it went through, and returned more than almost nothing.
    pub(super) fn works(&self) -> bool {
        self.fill.as_ref().is_ok_and(|fill| fill.received > self.cost / U256::from(WORTHLESS_DIVISOR))
    }

    pub(super) fn tax(&self) -> Option<u16> {
        self.fill.as_ref().ok().map(|fill| loss(fill.sent, fill.arrived))
    }

    /// How it ended, in words that follow "it".
    pub(super) fn ending(&self) -> String {
        match &self.fill {
            Ok(_) if self.works() => "worked".into(),
            Ok(_) => "returned almost nothing".into(),
            Err(ending) => ending.clone(),
        }
    }

    fn to_json(&self) -> Value {
        json!({
            "wait": self.wait.to_json(),
            "amount": self.amount.to_string(),
            "returned": self.fill.as_ref().ok().map(|fill| fill.received.to_string()),
            "tax_bps": self.tax(),
            "result": self.ending(),
        })
    }
}

impl Trial {
    pub(super) fn run(lab: &mut Lab<'_>, trader: &Trader<'_>, position: Position) -> Self {
        let all = position.buy.received;
        let amounts: Vec<_> = [all, all / U256::from(2)].into_iter().filter(|amount| !amount.is_zero()).collect();
        let mut sales = Vec::new();
        let mut can_sell_all = false;
        for wait in [Wait::NONE].into_iter().chain(Wait::LADDER) {
            // A day later is always tried, since a sale can also stop working.
            if wait <= Wait::BLOCK || wait == Wait::DAY || !(can_sell_all || lab.is_guessing()) {
                sales.extend(amounts.iter().map(|amount| position.sell(lab, trader, wait, *amount)));
                can_sell_all = sales.iter().any(|sale| sale.wait > Wait::NONE && sale.amount == all && sale.works());
            }
        }
        let mut trial = Self { position, sales, transfer: Err("had nothing to send".into()) };
        if trial.exit().is_none() && !lab.is_guessing() {
            let mut waits = [Wait::BLOCK, Wait::DAY].into_iter();
            trial.sales.extend(waits.find_map(|wait| trial.position.largest_sale(lab, trader, wait)));
        }
        if let Some(least) = amounts.last() {
            let (wait, amount) =
                trial.exit().map_or((Wait::BLOCK, *least), |exit| (exit.wait, exit.amount.min(*least)));
            trial.transfer = trader.transfer(lab, &mut wait.after(&trial.position.state), lab.probe(BYSTANDER), amount);
        }
        trial
    }

    /// The first sale that works in a later block. One in the buy's own block is of no use to a person.
    pub(super) fn exit(&self) -> Option<&Sale> {
        self.later_sales().find(|sale| sale.works())
    }

    pub(super) fn later_sales(&self) -> impl Iterator<Item = &Sale> {
        self.sales.iter().filter(|sale| sale.wait > Wait::NONE)
    }

    /// The sale of the same amount as `sale` after another wait.
    pub(super) fn repeat_of(&self, sale: &Sale, wait: Wait) -> Option<&Sale> {
        self.sales.iter().find(|other| other.wait == wait && other.amount == sale.amount)
    }

    pub(super) fn to_json(&self, pool: &str) -> Value {
        json!({
            "pool": pool,
            "spent": self.position.buy.sent.to_string(),
            "received": self.position.buy.received.to_string(),
            "buy_tax_bps": self.position.tax(),
            "transfer_tax_bps": self.transfer.as_ref().ok(),
            "sales": self.sales.iter().map(Sale::to_json).collect::<Vec<_>>(),
        })
    }
}

/// The result of the largest amount that works, below one that is known to fail.
pub(super) fn largest_below<T>(failed: U256, mut attempt: impl FnMut(U256) -> Option<T>) -> Option<T> {
    let ten = U256::from(10);
    let decades = std::iter::successors(Some(failed / ten), |amount| Some(*amount / ten));
    let mut decades = decades.take(MAX_DECADES).take_while(|amount| !amount.is_zero());
    let (mut low, mut best) = decades.find_map(|amount| Some((amount, attempt(amount)?)))?;
    let mut high = low * ten;
    for _ in 0..BISECTIONS {
        let middle = low + (high - low) / U256::from(2);
        match attempt(middle) {
            Some(result) => (low, best) = (middle, result),
            None => high = middle,
        }
    }
    Some(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bisection_ends_within_a_basis_point_below_a_limit() {
        let failed = U256::from(10_u64.pow(18));
        for limit in [999_999_999_999_999_999_u64, 123_456_789_012_345_678, 100_000_000_000_000_001, 271_828_182_845] {
            let found: u64 =
                largest_below(failed, |amount| (amount <= U256::from(limit)).then_some(amount)).unwrap().to();
            assert!(found <= limit && limit - found < limit / 10_000, "{found} for {limit}");
        }
        assert_eq!(largest_below(failed, |_| None::<U256>), None);
    }
}
