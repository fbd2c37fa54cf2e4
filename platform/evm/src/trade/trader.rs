use std::{
    cell::Cell as Flag,
    sync::{Arc, LazyLock},
};

use alloy::{
    primitives::{Address, Bytes, U160, U256, uint},
    sol_types::{SolCall, SolError, SolEvent},
};

use super::{
    abi::{Aerodrome, Router, V2, V4, WrappedEther},
    exchanges,
    market::{ETHER, Market, loss, scale},
    pool::Design,
};
use crate::{
    local::{Lab, Message, Run, State, Verdict},
    standards::Erc20,
};

#[expect(clippy::expect_used, reason = "the file is embedded, and a script writes it")]
static ROUTER_CODE: LazyLock<Bytes> = LazyLock::new(|| include_str!("router.hex").parse().expect("the router is hex"));
/// The probe that stands for a buyer.
pub(super) const BUYER: u8 = 1;
/// The probe that stands for someone else.
pub(super) const BYSTANDER: u8 = 2;
const ROUTER: u8 = 3;
/// One gwei over the base fee. Some honeypots let every free call through, since scanners send no gas price.
const TIP: u64 = 1_000_000_000;
/// In ether: enough for every attempt at any base fee that has been seen.
const GAS_MONEY: u16 = 1000;
/// The bounds of a concentrated pool's root price, each one step inside.
const LOWEST_ROOT_PRICE: U256 = uint!(4_295_128_740_U256);
const HIGHEST_ROOT_PRICE: U256 = uint!(1_461_446_703_485_210_103_287_273_052_203_988_822_378_723_970_341_U256);

/// A fresh key-held account that trades on one pool.
#[derive(Debug)]
pub(super) struct Trader<'m> {
    market: &'m Market,
    account: Address,
    /// The exchange's own router where it has code, since tokens treat it specially. Otherwise ours.
    router: Address,
    has_real_router: bool,
    gas_price: u64,
    /// Set once any execution ends [`Verdict::Unknown`], after which no failure means anything.
    is_unsure: &'m Flag<bool>,
}

/// A swap that went through.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fill {
    /// What left the trader.
    pub(super) sent: U256,
    /// How much of it the pool got.
    pub(super) arrived: U256,
    /// What the pool paid for that, after its own fee and any hook's.
    pub(super) paid: U256,
    /// How much of it the trader got.
    pub(super) received: U256,
    /// Whether it took a router that sends more than the pool asks for, as ordinary ones do not.
    pub(super) is_overpaid: bool,
    /// On V4, where each swap can have its own: the pool's fee, in basis points.
    pub(super) pool_fee: Option<u16>,
    /// What a hook took besides.
    pub(super) hook_fee: Option<u16>,
}

/// How an attempt ended. A failure is in words that follow "it".
pub(super) type Attempt<T> = Result<T, String>;

impl<'m> Trader<'m> {
    pub(super) fn new(lab: &mut Lab<'_>, market: &'m Market, probe: u8, is_unsure: &'m Flag<bool>) -> Self {
        let real = market.pool.router().filter(|router| !lab.code(&State::pinned(), *router).is_empty());
        Self {
            market,
            account: lab.probe(probe),
            router: real.unwrap_or(lab.probe(ROUTER)),
            has_real_router: real.is_some(),
            gas_price: lab.header().base_fee_per_gas.unwrap_or(0).saturating_add(TIP),
            is_unsure,
        }
    }

    /// The same way of trading, for another account or on another pool.
    pub(super) fn other<'o>(&'o self, lab: &mut Lab<'_>, market: &'o Market, probe: u8) -> Trader<'o> {
        Trader::new(lab, market, probe, self.is_unsure)
    }

    pub(super) fn market(&self) -> &'m Market {
        self.market
    }

    /// Gives the account gas money and `budget` of the quote, ready to spend.
    pub(super) fn fund(&self, lab: &mut Lab<'_>, state: &mut State, budget: U256) -> Attempt<()> {
        let quote = self.market.pool.quote;
        let is_wrapped = exchanges::wrapped_ether(lab.network()) == Some(quote);
        let ether = if is_wrapped || quote.is_zero() { budget } else { U256::ZERO };
        state.set_balance(self.account, ether.saturating_add(ETHER * U256::from(GAS_MONEY)));
        self.install_router(state);
        if quote.is_zero() {
            return Ok(());
        }
        if is_wrapped {
            self.send(lab, state, quote, WrappedEther::depositCall {}.abi_encode(), budget);
        } else {
            self.override_balance(lab, state, budget);
        }
        self.approve(lab, state, quote)?;
        (self.holding(lab, state, quote, self.account)? >= budget).then_some(()).ok_or_else(|| {
            format!("could not be paid for, since no way was found to give the buyer {}", self.market.quote.symbol)
        })
    }

    pub(super) fn install_router(&self, state: &mut State) {
        if !self.has_real_router {
            state.set_code(self.router, &ROUTER_CODE);
        }
    }

    pub(super) fn buy(&self, lab: &mut Lab<'_>, state: &mut State, amount: U256) -> Attempt<Fill> {
        let fill = self.swap(lab, state, [self.market.pool.quote, self.market.pool.token], amount)?;
        if fill.paid.is_zero() { Err("got nothing from the pool".into()) } else { Ok(fill) }
    }

    /// Approves the router, and sells.
    pub(super) fn sell(&self, lab: &mut Lab<'_>, state: &mut State, amount: U256) -> Attempt<Fill> {
        self.approve(lab, state, self.market.pool.token)?;
        self.swap(lab, state, [self.market.pool.token, self.market.pool.quote], amount)
    }

    /// Sends tokens with no router, and gives the tax in basis points.
    pub(super) fn transfer(&self, lab: &mut Lab<'_>, state: &mut State, to: Address, amount: U256) -> Attempt<u16> {
        let token = self.market.pool.token;
        let before = [self.tokens(lab, state)?, self.holding(lab, state, token, to)?];
        succeeded(&self.send(lab, state, token, Erc20::transferCall { to, amount }.abi_encode(), U256::ZERO))?;
        let after = [self.tokens(lab, state)?, self.holding(lab, state, token, to)?];
        Ok(loss(amount.max(before[0].saturating_sub(after[0])), after[1].saturating_sub(before[1])))
    }

    /// The account's balance of the token.
    pub(super) fn tokens(&self, lab: &mut Lab<'_>, state: &State) -> Attempt<U256> {
        self.holding(lab, state, self.market.pool.token, self.account)
    }

    fn swap(&self, lab: &mut Lab<'_>, state: &mut State, path: [Address; 2], amount: U256) -> Attempt<Fill> {
        let balances = |lab: &mut Lab<'_>, state: &State| -> Attempt<[U256; 2]> {
            let [input, output] = path.map(|asset| self.holding(lab, state, asset, self.account));
            Ok([input?, output?])
        };
        let (start, before) = (state.clone(), balances(lab, state)?);
        let value = if path[0].is_zero() { amount } else { U256::ZERO };
        let mut run = self.send(lab, state, self.router, self.order(path, amount, amount), value);
        let short = match &run.verdict {
            Verdict::Reverted(data) => Router::Short::abi_decode(data).ok().map(|short| short.arrived),
            _ => None,
        };
        if let Some(arrived) = short {
            if arrived.is_zero() {
                return Err("failed, since nothing reached the pool".into());
            }
            *state = start.clone();
            run = self.send(lab, state, self.router, self.order(path, amount, arrived), value);
        }
        succeeded(&run).map_err(|ending| self.explained(lab, &start, &run).unwrap_or(ending))?;
        let flow = self.flow(&run, path, amount).ok_or("made no swap on the pool")?;
        let after = balances(lab, state)?;
        let gas = U256::from(run.gas_used) * U256::from(self.gas_price);
        // A token can charge its tax on top of the amount.
        let fall = if path[0].is_zero() { U256::ZERO } else { before[0].saturating_sub(after[0]) };
        let refund = if path[1].is_zero() { gas } else { U256::ZERO };
        let (pool_fee, hook_fee) = self.fees(&run, path, &flow).unzip();
        Ok(Fill {
            sent: flow.sent.max(fall),
            arrived: flow.arrived,
            paid: flow.paid,
            received: after[1].saturating_add(refund).saturating_sub(before[1]),
            is_overpaid: short.is_some(),
            pool_fee,
            hook_fee: hook_fee.flatten(),
        })
    }

    /// Exchanges put their own words in place of a token's, so the token's call that failed is made again by itself.
    fn explained(&self, lab: &mut Lab<'_>, start: &State, run: &Run) -> Option<String> {
        let token = self.market.pool.token;
        let position = run.frames.iter().position(|frame| frame.context == token && !frame.succeeded)?;
        let (failed, earlier) = run.frames.get(..=position)?.split_last()?;
        let caller = earlier.iter().rfind(|frame| frame.depth < failed.depth)?.context;
        let alone = lab.run(start, &Message::new(caller, token, failed.input.clone()));
        let has_words = matches!(&alone.verdict, Verdict::Reverted(data) if !data.is_empty());
        (has_words && alone.verdict != run.verdict)
            .then(|| format!("{} (by itself, the token's part {})", run.ending(), alone.ending()))
    }

    /// The call data for the router.
    fn order(&self, [from, to]: [Address; 2], amount: U256, priced: U256) -> Vec<u8> {
        // A swap stops once the price has moved fourfold, so that it does not walk every tick of a drained pool.
        let root_price = self.market.root_price;
        let limit = if from < to { root_price >> 1 } else { root_price << 1 };
        let limit: U160 = U256::clamp(limit, LOWEST_ROOT_PRICE, HIGHEST_ROOT_PRICE).saturating_to();
        let order =
            Router::Order { pool: self.market.pool.address, tokenIn: from, tokenOut: to, amount, priced, limit };
        let (least, deadline) = (U256::ZERO, U256::MAX);
        match (&self.market.pool.design, self.has_real_router) {
            (Design::Pair { .. }, true) => {
                let (path, to) = (vec![from, to], self.account);
                V2::swapExactTokensForTokensSupportingFeeOnTransferTokensCall { amount, least, path, to, deadline }
                    .abi_encode()
            }
            (&Design::Classic { factory, stable, .. }, true) => {
                let (routes, to) = (vec![Aerodrome::Route { from, to, stable, factory }], self.account);
                Aerodrome::swapExactTokensForTokensSupportingFeeOnTransferTokensCall {
                    amount,
                    least,
                    routes,
                    to,
                    deadline,
                }
                .abi_encode()
            }
            (Design::Pair { .. }, false) => Router::swapPairCall { order, asksPool: false }.abi_encode(),
            (Design::Classic { .. }, false) => Router::swapPairCall { order, asksPool: true }.abi_encode(),
            (Design::Ranged, _) => Router::swapRangedCall { order }.abi_encode(),
            (Design::Singleton(key), _) => Router::swapSingletonCall { order, key: key.clone() }.abi_encode(),
        }
    }

    /// What the pool says that it got and paid. A token that sells its own taxes swaps earlier, and to someone else.
    fn flow(&self, run: &Run, [from, to]: [Address; 2], sent: U256) -> Option<Router::Flow> {
        let of_pair = |recipient: Address, [in0, in1, out0, out1]: [U256; 4]| {
            let (arrived, paid) = if from < to { (in0, out1) } else { (in1, out0) };
            (recipient == self.account).then_some(Router::Flow { sent, arrived, paid })
        };
        if !self.market.pool.has_shares() {
            return Router::swapRangedCall::abi_decode_returns(run.output()?).ok();
        }
        let uniswap =
            self.events(run).find_map(|swap: V2::Swap| of_pair(swap.to, [swap.in0, swap.in1, swap.out0, swap.out1]));
        uniswap.or_else(|| {
            self.events(run)
                .find_map(|swap: Aerodrome::Swap| of_pair(swap.to, [swap.in0, swap.in1, swap.out0, swap.out1]))
        })
    }

    /// A V4 pool's fee, and how much worse the hook made the swap. A hook that fills the order itself has no such figure.
    fn fees(&self, run: &Run, [from, to]: [Address; 2], flow: &Router::Flow) -> Option<(u16, Option<u16>)> {
        let id = self.market.pool.key()?.id();
        let swap = self.events(run).find(|swap: &V4::Swap| swap.id == id && swap.sender == self.router)?;
        let [input, output] = if from < to { [swap.amount0, swap.amount1] } else { [swap.amount1, swap.amount0] }
            .map(|amount| U256::from(amount.unsigned_abs()));
        let hook_fee = (!output.is_zero()).then(|| loss(scale(output, flow.arrived, input), flow.paid));
        Some((u16::try_from(swap.fee.to::<u32>() / 100).ok()?, hook_fee))
    }

    /// The pool's events of one kind, the last first.
    fn events<E: SolEvent>(&self, run: &Run) -> impl Iterator<Item = E> {
        let own = run.logs.iter().rev().filter(|log| log.address == self.market.pool.address);
        own.filter_map(|log| E::decode_log_data(&log.data).ok())
    }

    fn approve(&self, lab: &mut Lab<'_>, state: &mut State, token: Address) -> Attempt<()> {
        let data = Erc20::approveCall { spender: self.router, amount: U256::MAX }.abi_encode();
        succeeded(&self.send(lab, state, token, data, U256::ZERO))
            .map_err(|ending| format!("needed an approval, which {ending}"))
    }

    /// Tries each slot that the quote's `balanceOf` reads under the account's address.
    fn override_balance(&self, lab: &mut Lab<'_>, state: &mut State, budget: U256) {
        let quote = self.market.pool.quote;
        let run = self.view_balance(lab, state, quote, self.account);
        for cell in run.reads.iter().filter(|cell| run.is_keyed_by(cell.slot, self.account)) {
            let mut funded = state.clone();
            funded.set_slot(*cell, budget);
            if self.holding(lab, &funded, quote, self.account).is_ok_and(|held| held >= budget) {
                *state = funded;
                return;
            }
        }
    }

    fn holding(&self, lab: &mut Lab<'_>, state: &State, asset: Address, holder: Address) -> Attempt<U256> {
        if asset.is_zero() {
            return Ok(lab.balance(state, holder));
        }
        let run = self.view_balance(lab, state, asset, holder);
        run.word().ok_or_else(|| format!("needed a balance, and balanceOf() {} with no number", run.ending()))
    }

    fn view_balance(&self, lab: &mut Lab<'_>, state: &State, asset: Address, holder: Address) -> Arc<Run> {
        self.watched(lab.run(state, &Message::new(self.account, asset, Erc20::balanceOfCall { holder }.abi_encode())))
    }

    fn send(&self, lab: &mut Lab<'_>, state: &mut State, to: Address, data: Vec<u8>, value: U256) -> Arc<Run> {
        self.watched(
            lab.send(state, &Message { value, gas_price: self.gas_price, ..Message::new(self.account, to, data) }),
        )
    }

    fn watched(&self, run: Arc<Run>) -> Arc<Run> {
        if run.verdict == Verdict::Unknown {
            self.is_unsure.set(true);
        }
        run
    }
}

fn succeeded(run: &Run) -> Attempt<()> {
    if run.succeeded() { Ok(()) } else { Err(run.ending()) }
}
