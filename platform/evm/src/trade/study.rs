//! Chooses the pools to trade on, and weighs their results so that a decoy neither hides a honeypot nor makes one.

use std::cell::Cell as Flag;

use alloy::primitives::{Address, U256};
use inquest_engine::text;

use super::{
    exchanges,
    liquidity::Liquidity,
    market::{Asset, Market, holding},
    pool::{Design, Origin},
    round_trip::{Limits, RoundTrip, SAME_TAX_BPS},
    search::{Leads, Named},
    trader::{BUYER, Trader},
    trial::{Position, Wait},
};
use crate::local::{Lab, State};

/// Pools are tried, the deepest first, until a buy has worked on this many.
const MAX_BOUGHT: usize = 3;
/// Or until this many have been tried.
const MAX_TRIED: usize = 6;
/// Above this fee, a loss says more of the pool than of the token.
const GREEDY_FEE_BPS: u16 = 1000;
/// A pool outweighs a stranger's only if it holds this many times the buy.
const OUTWEIGHING_DEPTH: u8 = 10;

/// All that was learnt of one token.
#[derive(Debug)]
pub(super) struct Study {
    pub(super) token: Address,
    pub(super) asset: Asset,
    /// The deepest first.
    pub(super) markets: Vec<Market>,
    /// The pools on which a buy worked.
    pub(super) trips: Vec<RoundTrip>,
    /// Why it did not on the others that were tried, each as a clause.
    pub(super) refusals: Vec<String>,
    /// The pools on which a buy worked and no sale did.
    pub(super) traps: Vec<Trap>,
    /// The same, where a sale on another pool could not be run, so that the token may be a honeypot.
    pub(super) open_traps: Vec<RoundTrip>,
    /// The pool that the finding is about.
    pub(super) main: Option<RoundTrip>,
    pub(super) limits: Limits,
    pub(super) liquidity: Option<Liquidity>,
    pub(super) is_on_v4: bool,
    /// Whether the V4 pool manager holds more than any pool that was traded, and none of those is on V4.
    pub(super) is_mostly_elsewhere: bool,
}

/// A pool that sells the token and does not buy it back.
#[derive(Debug)]
pub(super) struct Trap {
    pub(super) trip: RoundTrip,
    /// A pool that shows the fault to be this pool's alone. With none, the token is a honeypot.
    pub(super) escape: Option<Market>,
}

impl Study {
    /// Trades on the named pool, or on the best ones.
    pub(super) fn run(lab: &mut Lab<'_>, leads: &Leads, named: Option<Named>) -> Self {
        let (token, network) = (leads.token, lab.network());
        let markets = leads.markets(lab, named);
        let wanted: Vec<_> = markets.iter().filter(|market| named.is_none_or(|named| named.is(&market.pool))).collect();
        let (trips, refusals) = trade(lab, &wanted);

        let (sellable, trapped): (Vec<_>, Vec<_>) = trips.iter().partition(|trip| trip.is_sellable());
        let (mut traps, mut open_traps) = (Vec::new(), Vec::new());
        for trip in trapped {
            match surely(lab, &trip.market, |lab, trader| escape(lab, trader, trip, &markets)) {
                Some(escape) => traps.push(Trap { trip: trip.clone(), escape }),
                None => open_traps.push(trip.clone()),
            }
        }
        // A pool that is exempt from the tax must not stand for one that is not.
        let most_taxed = sellable.iter().copied().reduce(|main, other| {
            if is_vouched_for(other) && other.total_tax() > main.total_tax() + SAME_TAX_BPS { other } else { main }
        });
        let honeypot = traps.iter().find(|trap| trap.escape.is_none()).map(|trap| &trap.trip);
        let main = honeypot.or(most_taxed).or(traps.first().map(|trap| &trap.trip)).cloned();
        let limits = main.as_ref().and_then(|main| surely(lab, &main.market, |lab, trader| main.limits(lab, trader)));

        let deepest = trips.first().map(|trip| &trip.market).or(wanted.first().copied());
        let is_judged = named.is_some() || !exchanges::quotes(network).contains(&token);
        let mut held_by = |holder| holding(lab, &State::pinned(), token, holder).unwrap_or_default();
        let most_traded = trips.iter().map(|trip| held_by(trip.market.pool.address)).max();
        let on_v4 = exchanges::manager(network).map(held_by).unwrap_or_default();
        Self {
            token,
            asset: Asset::read(lab, token),
            liquidity: deepest.filter(|_| is_judged).map(|market| Liquidity::read(lab, market)),
            is_on_v4: !on_v4.is_zero(),
            is_mostly_elsewhere: is_judged && named.is_none() && most_traded.is_some_and(|most| on_v4 > most),
            limits: limits.unwrap_or_default(),
            markets,
            trips,
            refusals,
            traps,
            open_traps,
            main,
        }
    }

    /// `None` if no buy worked, or a trap is open.
    pub(super) fn is_sellable(&self) -> Option<bool> {
        let has_escapes = self.traps.iter().all(|trap| trap.escape.is_some());
        (self.main.is_some() && (!has_escapes || self.open_traps.is_empty())).then_some(has_escapes)
    }
}

fn trade(lab: &mut Lab<'_>, markets: &[&Market]) -> (Vec<RoundTrip>, Vec<String>) {
    let (mut trips, mut refusals, mut untried) = (Vec::<RoundTrip>::new(), Vec::new(), 0);
    for (rank, market) in markets.iter().enumerate() {
        // Buyers are sent to these two, so no number of deeper pools keeps them from being tried.
        let is_home = matches!(market.pool.origin, Origin::Launchpad(_))
            || matches!(market.pool.design, Design::Pair { .. } if !market.is_shallow()
                && exchanges::wrapped_ether(lab.network()) == Some(market.pool.quote));
        // A buy that fails on a guess will probably work, and is no reason to fetch further pools.
        let bought = if lab.is_guessing() { rank } else { trips.len() };
        let is_needed = rank < MAX_TRIED && bought < MAX_BOUGHT && (!market.is_shallow() || bought == 0);
        if market.is_shallow() && market.pool.has_shares() {
            refusals.push(format!("{} is almost empty", market.called()));
        } else if is_home || is_needed {
            match surely(lab, market, RoundTrip::run) {
                Some(Ok(trip)) => trips.push(trip),
                Some(Err(ending)) => refusals.push(format!("on {}, a buy {ending}", market.called())),
                None => refusals.push(format!("trades on {} could not be run", market.called())),
            }
        } else {
            untried += 1;
        }
    }
    refusals.extend((untried > 0).then(|| format!("no trade was tried on {}", text::count(untried, "shallower pool"))));
    (trips, refusals)
}

/// Another pool that takes what was bought on the trap: at a fair price, or at any price if the trap's own code or
/// fee may be to blame and that pool is sound.
fn escape(lab: &mut Lab<'_>, trader: &Trader<'_>, trap: &RoundTrip, markets: &[Market]) -> Option<Market> {
    let Position { buy, state } = &trap.main_trial().position;
    let cost = trap.market.quote.worth(buy.sent);
    let others = markets.iter().filter(|market| market.pool.name() != trap.market.pool.name() && !market.is_shallow());
    let mut escapes = others.take(MAX_TRIED).filter(|market| {
        let (seller, mut state) = (trader.other(lab, market, BUYER), Wait::BLOCK.after(state));
        seller.install_router(&mut state);
        let sale = seller.sell(lab, &mut state, buy.received);
        let returned = sale.as_ref().ok().and_then(|fill| market.quote.worth(fill.received));
        if returned.zip(cost).is_some_and(|(returned, cost)| returned > cost / U256::from(2)) {
            return true;
        }
        let is_deep = market.worth() >= cost.unwrap_or_default().saturating_mul(U256::from(OUTWEIGHING_DEPTH));
        !is_vouched_for(trap)
            && is_deep
            && (sale.is_ok() || buy.received.is_zero())
            && RoundTrip::run(lab, &seller).is_ok_and(|trip| trip.is_sellable() && is_vouched_for(&trip))
    });
    escapes.next().cloned()
}

/// Whether a loss on this pool is the token's doing, or its launchpad's.
pub(super) fn is_vouched_for(trip: &RoundTrip) -> bool {
    match trip.market.pool.origin {
        Origin::Factory => trip.pool_fee.is_none_or(|fee| fee <= GREEDY_FEE_BPS),
        Origin::Launchpad(_) => true,
        Origin::Stranger => false,
    }
}

/// The result of some trading, unless any part of it could not be run.
fn surely<T>(lab: &mut Lab<'_>, market: &Market, trading: impl FnOnce(&mut Lab<'_>, &Trader<'_>) -> T) -> Option<T> {
    let is_unsure = Flag::new(false);
    let trader = Trader::new(lab, market, BUYER, &is_unsure);
    let result = trading(lab, &trader);
    (!is_unsure.get()).then_some(result)
}
