//! Trades on one pool at two sizes, and looks for its limits.

use alloy::primitives::U256;

use super::{
    abi::{Aerodrome, V3},
    market::Market,
    pool::Design,
    trader::{Attempt, BYSTANDER, Trader},
    trial::{Position, Sale, Trial, Wait, largest_below},
};
use crate::local::{Lab, State};

/// The two buys are a thousandth and a fiftieth of the depth, so that neither moves the price much.
const SMALL_DIVISOR: u16 = 1000;
const LARGE_DIVISOR: u16 = 50;
/// The small buy lies between these fractions of an ether: above rounding, and what a person might spend.
const SMALL_BOUNDS_DIVISORS: (u32, u32) = (100_000, 10);
/// A limit on sales below this fraction of the small buy lets only dust out.
const DUST_SALE_DIVISOR: u8 = 10;
/// A tax on fewer base units than this cannot be told from rounding.
const PRECISE_AMOUNT: u32 = 100_000;
/// How many buys of the largest size are made to fill a wallet.
const MAX_REPEATED_BUYS: u8 = 8;
/// Two taxes that differ by no more than this are the same one: rounding and reflection vary with size.
pub(super) const SAME_TAX_BPS: u16 = 100;
const V2_FEE_BPS: u16 = 30;

/// What trading on one pool showed, once a buy has worked.
#[derive(Clone, Debug)]
pub(super) struct RoundTrip {
    pub(super) market: Market,
    /// The smaller buy that worked.
    first: Trial,
    second: Option<Trial>,
    /// The largest buy that worked.
    largest: Position,
    /// Whether a larger one failed.
    is_capped: bool,
    budget: U256,
    /// The pool's own fee, in basis points.
    pub(super) pool_fee: Option<u16>,
    /// When no sale goes through: the tax on a plain transfer to the pool.
    pub(super) deposit_tax: Option<u16>,
}

/// In base units of the token. `None` where none was met.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Limits {
    pub(super) buy: Option<U256>,
    pub(super) sale: Option<U256>,
    pub(super) wallet: Option<U256>,
    /// The first wait after which a second buy worked, if it failed at once.
    pub(super) between_buys: Option<Wait>,
}

impl RoundTrip {
    /// Fails if no buy works.
    pub(super) fn run(lab: &mut Lab<'_>, trader: &Trader<'_>) -> Attempt<Self> {
        let market = trader.market();
        let [mut small, mut large, ceiling] = sizes(market);
        let budget = ceiling.saturating_mul(U256::from(MAX_REPEATED_BUYS + 2));
        let mut funded = State::pinned();
        trader.fund(lab, &mut funded, budget)?;

        let mut largest = Position::open(lab, trader, &funded, ceiling).ok();
        let is_capped = largest.is_none();
        if is_capped && !lab.is_guessing() {
            largest = largest_below(ceiling, |size| Position::open(lab, trader, &funded, size).ok());
            if let Some(most) = largest.as_ref().map(|position| position.buy.sent).filter(|most| *most < large) {
                (small, large) = (small.min(most / U256::from(2)), most);
            }
        }
        let [first, second] = [small, large]
            .map(|size| Position::open(lab, trader, &funded, size).map(|position| Trial::run(lab, trader, position)));
        let (first, second) = match (first, second, &largest) {
            (Ok(first), second, _) => (first, second.ok()),
            (Err(_), Ok(second), _) => (second, None),
            (Err(_), Err(_), Some(largest)) => (Trial::run(lab, trader, largest.clone()), None),
            (Err(ending), Err(_), None) => return Err(ending),
        };
        let Position { buy, state } = &first.position;
        let deposit_tax = (first.later_sales().all(|sale| sale.fill.is_err()) && !buy.received.is_zero())
            .then(|| trader.transfer(lab, &mut Wait::BLOCK.after(state), market.pool.address, buy.received).ok());
        Ok(Self {
            market: market.clone(),
            pool_fee: buy.pool_fee.or_else(|| fixed_fee(lab, market)),
            largest: largest.unwrap_or_else(|| first.position.clone()),
            deposit_tax: deposit_tax.flatten(),
            first,
            second,
            is_capped,
            budget,
        })
    }

    /// The smaller buy first.
    pub(super) fn trials(&self) -> impl Iterator<Item = &Trial> {
        [&self.first].into_iter().chain(&self.second)
    }

    /// The sale by which a trial's buyer gets out, unless only dust can be sold.
    pub(super) fn exit_of<'t>(&self, trial: &'t Trial) -> Option<&'t Sale> {
        trial.exit().filter(|sale| sale.amount >= self.first.position.buy.received / U256::from(DUST_SALE_DIVISOR))
    }

    pub(super) fn is_sellable(&self) -> bool {
        self.trials().any(|trial| self.exit_of(trial).is_some())
    }

    /// The trial whose figures are reported: the small one, unless only the large one gets out, measures well, or is
    /// taxed clearly more.
    pub(super) fn main_trial(&self) -> &Trial {
        let rank =
            |trial: &Trial| (self.exit_of(trial).is_some(), trial.position.buy.paid >= U256::from(PRECISE_AMOUNT));
        let is_better = |second: &&Trial| match rank(second).cmp(&rank(&self.first)) {
            std::cmp::Ordering::Equal => total_tax(second) > total_tax(&self.first) + SAME_TAX_BPS,
            order => order.is_gt(),
        };
        self.second.as_ref().filter(is_better).unwrap_or(&self.first)
    }

    /// The buy and sell taxes together.
    pub(super) fn total_tax(&self) -> u16 {
        total_tax(self.main_trial())
    }

    pub(super) fn limits(&self, lab: &mut Lab<'_>, trader: &Trader<'_>) -> Limits {
        let Position { buy, state } = &self.first.position;
        let mut waits = [Wait::NONE].into_iter().chain(Wait::LADDER);
        let pause = waits.find(|wait| trader.buy(lab, &mut wait.after(state), buy.sent / U256::from(2)).is_ok());
        let between_buys = pause.filter(|wait| *wait > Wait::NONE);

        let wait = self.main_trial().exit().map_or(Wait::BLOCK, |exit| exit.wait);
        let can_sell_all = self.largest.sell(lab, trader, wait, self.largest.buy.received).works();
        if lab.is_guessing() {
            return Limits::default();
        }
        let sale = (!can_sell_all).then(|| self.largest.largest_sale(lab, trader, wait)).flatten();
        Limits {
            buy: self.is_capped.then_some(self.largest.buy.paid),
            sale: sale.map(|sale| sale.amount),
            wallet: pause.filter(|_| self.is_capped).and_then(|pause| self.fullest_wallet(lab, trader, pause)),
            between_buys,
        }
    }

    /// Buys the most again and again. The limit is the wallet's if someone else can still buy when this buyer cannot.
    fn fullest_wallet(&self, lab: &mut Lab<'_>, trader: &Trader<'_>, pause: Wait) -> Option<U256> {
        let size = self.largest.buy.sent;
        let mut state = pause.after(&self.largest.state);
        for _ in 0..MAX_REPEATED_BUYS {
            let Ok(next) = Position::open(lab, trader, &state, size) else {
                let (bystander, mut elsewhere) = (trader.other(lab, trader.market(), BYSTANDER), state.clone());
                bystander.fund(lab, &mut elsewhere, self.budget).ok()?;
                bystander.buy(lab, &mut elsewhere, size).ok()?;
                let last = largest_below(size, |size| Position::open(lab, trader, &state, size).ok());
                return trader.tokens(lab, &last.map_or(state, |last| last.state)).ok();
            };
            state = pause.after(&next.state);
        }
        None
    }
}

fn total_tax(trial: &Trial) -> u16 {
    trial.position.tax() + trial.exit().and_then(Sale::tax).unwrap_or(0)
}

/// The small buy, the large one, and the size up to which a limit is looked for.
fn sizes(market: &Market) -> [U256; 3] {
    let per_ether = market.quote.per_ether();
    let depth = if market.is_shallow() { per_ether.unwrap_or(market.quote.unit()) } else { market.depth };
    let mut small = depth / U256::from(SMALL_DIVISOR);
    if let Some(per_ether) = per_ether {
        let (least, most) = SMALL_BOUNDS_DIVISORS;
        small = small.clamp(per_ether / U256::from(least), per_ether / U256::from(most));
    }
    let large = (depth / U256::from(LARGE_DIVISOR)).max(small.saturating_mul(U256::from(2)));
    // On a concentrated pool, a larger buy would cross many ticks, each of which has to be fetched.
    [small, large, if market.pool.has_shares() { large.max(depth / U256::from(2)) } else { large }]
}

fn fixed_fee(lab: &mut Lab<'_>, Market { pool, .. }: &Market) -> Option<u16> {
    match pool.design {
        Design::Pair { .. } => Some(V2_FEE_BPS),
        Design::Classic { factory, stable, .. } => {
            lab.view(&State::pinned(), factory, &Aerodrome::getFeeCall { pool: pool.address, stable })?.try_into().ok()
        }
        Design::Ranged => {
            (lab.view(&State::pinned(), pool.address, &V3::feeCall {})?.to::<u32>() / 100).try_into().ok()
        }
        Design::Singleton(_) => None,
    }
}
