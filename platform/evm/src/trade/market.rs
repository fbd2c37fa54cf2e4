use alloy::primitives::{Address, U256, U512, uint};
use inquest_engine::text;
use serde_json::{Value, json};

use super::{
    abi::{V2, V3},
    exchanges,
    pool::{Design, Pool},
};
use crate::{
    local::{Cell, Lab, State},
    standards::Erc20,
    tools::Token,
};

pub(super) const ETHER: U256 = uint!(1_000_000_000_000_000_000_U256);
/// Only to rank pools of different quotes and to size trades, so any price of the right order will do.
const DOLLARS_PER_ETHER: u16 = 3000;
/// A ten-thousandth of an ether: what rounding leaves behind when liquidity is withdrawn.
const DUST: U256 = uint!(100_000_000_000_000_U256);
const PRICE_BITS: usize = 160;
const PRICE_FRACTION_BITS: usize = 96;
const LIQUIDITY_BITS: usize = 128;
/// A V4 pool's liquidity lies this far behind its price.
const LIQUIDITY_OFFSET: u8 = 3;

/// A pool that exists, as it stands at the pinned block.
#[derive(Clone, Debug)]
pub(super) struct Market {
    pub(super) pool: Pool,
    pub(super) quote: Asset,
    /// In the quote. For concentrated liquidity, the reserve of a pair that is as deep at the current price, but no
    /// more than the pool's address holds.
    pub(super) depth: U256,
    /// The root of the price, with 96 bits of fraction. Zero for a pair.
    pub(super) root_price: U256,
}

/// How to show a token's amounts, and roughly what they are worth.
#[derive(Clone, Debug)]
pub(super) struct Asset {
    /// The catalogue's symbol, the token's own in quotes, or its address.
    pub(super) symbol: String,
    decimals: Option<u8>,
    /// About one ether's worth, if the catalogue knows it.
    per_ether: Option<U256>,
}

impl Market {
    /// `None` if the pool does not answer as one.
    pub(super) fn read(lab: &mut Lab<'_>, pool: Pool) -> Option<Self> {
        let pinned = State::pinned();
        let is_quote_first = pool.quote < pool.token;
        let quote = Asset::read(lab, pool.quote);
        let held = holding(lab, &pinned, pool.quote, pool.address).unwrap_or_default();
        let (root_price, liquidity) = match &pool.design {
            Design::Pair { .. } | Design::Classic { .. } => {
                let reserves = lab.view(&pinned, pool.address, &V2::getReservesCall {})?;
                let depth = if is_quote_first { reserves.reserve0 } else { reserves.reserve1 };
                return Some(Self { pool, quote, depth: depth.min(held), root_price: U256::ZERO });
            }
            Design::Ranged => (
                U256::from(lab.view(&pinned, pool.address, &V3::slot0Call {})?),
                U256::from(lab.view(&pinned, pool.address, &V3::liquidityCall {})?),
            ),
            Design::Singleton(key) => {
                let cell = key.price_cell(pool.address);
                let liquidity = Cell { slot: cell.slot.wrapping_add(U256::from(LIQUIDITY_OFFSET)), ..cell };
                let mut low_bits = |cell, bits: usize| lab.slot(&pinned, cell) % (U256::ONE << bits);
                (low_bits(cell, PRICE_BITS), low_bits(liquidity, LIQUIDITY_BITS))
            }
        };
        let one = U256::ONE << PRICE_FRACTION_BITS;
        let depth = if is_quote_first { scale(liquidity, one, root_price) } else { scale(liquidity, root_price, one) };
        (!root_price.is_zero()).then_some(Self { pool, quote, depth: depth.min(held), root_price })
    }

    /// Its depth, roughly in wei. Zero if the quote's worth is not known.
    pub(super) fn worth(&self) -> U256 {
        self.quote.worth(self.depth).unwrap_or_default()
    }

    /// Whether it holds next to none of the quote. A concentrated pool can start so, and still sell its tokens.
    pub(super) fn is_shallow(&self) -> bool {
        self.quote.worth(self.depth).map_or(self.depth.is_zero(), |worth| worth < DUST)
    }

    /// Words such as "the Uniswap V2 pool 0x…".
    pub(super) fn called(&self) -> String {
        format!("the {} pool {}", self.pool.exchange, self.pool.name())
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "pool": self.pool.name(),
            "exchange": self.pool.exchange,
            "quote": self.pool.quote.to_string(),
            "depth": self.depth.to_string(),
            "hook": self.pool.key().map(|key| key.hooks).filter(|hook| !hook.is_zero()).map(|hook| hook.to_string()),
        })
    }
}

impl Asset {
    pub(super) fn read(lab: &mut Lab<'_>, address: Address) -> Self {
        let network = lab.network();
        if address.is_zero() || exchanges::wrapped_ether(network) == Some(address) {
            let symbol = if address.is_zero() { "ETH" } else { "WETH" };
            return Self { symbol: symbol.into(), decimals: Some(18), per_ether: Some(ETHER) };
        }
        if let Some(entry) = network.with_role("stablecoin").find(|entry| entry.evm() == Some(address)) {
            let per_ether =
                entry.decimals.map(|decimals| whole(decimals).saturating_mul(U256::from(DOLLARS_PER_ETHER)));
            let symbol = entry.symbol.clone().unwrap_or_else(|| address.to_string());
            return Self { symbol, decimals: entry.decimals, per_ether };
        }
        let symbol = lab.view(&State::pinned(), address, &Erc20::symbolCall {}).filter(|symbol| !symbol.is_empty());
        Self {
            symbol: symbol.map_or_else(|| address.to_string(), |symbol| text::quoted(&symbol)),
            decimals: lab.view(&State::pinned(), address, &Erc20::decimalsCall {}),
            per_ether: None,
        }
    }

    /// An exact amount, with its symbol.
    pub(super) fn amount(&self, base_units: U256) -> String {
        let number = Token { decimals: self.decimals, ..Token::default() }.amount(base_units);
        format!("{number} {}{}", if self.decimals.is_some() { "" } else { "of " }, self.symbol)
    }

    /// The same cut to four digits, for a title.
    pub(super) fn rough_amount(&self, base_units: U256) -> String {
        let dropped = U256::from(10).pow(U256::from(base_units.checked_log10().unwrap_or(0).saturating_sub(3)));
        let kept = base_units - base_units % dropped;
        format!("{}{}", if kept == base_units { "" } else { "about " }, self.amount(kept))
    }

    /// Roughly in wei.
    pub(super) fn worth(&self, base_units: U256) -> Option<U256> {
        self.per_ether.map(|per_ether| scale(base_units, ETHER, per_ether))
    }

    /// About one ether's worth, if that is known.
    pub(super) fn per_ether(&self) -> Option<U256> {
        self.per_ether
    }

    /// One whole token.
    pub(super) fn unit(&self) -> U256 {
        whole(self.decimals.unwrap_or(0))
    }
}

/// What an account holds of a token, or of ether for the zero address.
pub(super) fn holding(lab: &mut Lab<'_>, state: &State, asset: Address, holder: Address) -> Option<U256> {
    if asset.is_zero() {
        Some(lab.balance(state, holder))
    } else {
        lab.view(state, asset, &Erc20::balanceOfCall { holder })
    }
}

/// `amount * numerator / denominator` without overflow. Zero if the denominator is.
pub(super) fn scale(amount: U256, numerator: U256, denominator: U256) -> U256 {
    let product: U512 = amount.widening_mul(numerator);
    product.checked_div(U512::from(denominator)).unwrap_or_default().saturating_to()
}

/// `part` of `whole` in basis points, to the nearest one, and at most all of it.
pub(super) fn basis_points(part: U256, whole: U256) -> u16 {
    scale(part.min(whole), U256::from(20_000), whole).saturating_to::<u16>().div_ceil(2)
}

/// How much of `sent` did not arrive, in basis points.
pub(super) fn loss(sent: U256, arrived: U256) -> u16 {
    basis_points(sent.saturating_sub(arrived), sent)
}

fn whole(decimals: u8) -> U256 {
    U256::from(10).saturating_pow(U256::from(decimals))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn losses_round_to_the_nearest_basis_point_and_never_overflow() {
        let lost = |sent: u64, arrived: u64| loss(U256::from(sent), U256::from(arrived));
        assert_eq!([lost(1_000_000, 950_001), lost(1_000_000, 950_051), lost(1_000_000, 949_951)], [500, 499, 500]);
        assert_eq!([lost(7, 0), lost(7, 9), lost(0, 0)], [10_000, 0, 0]);
        assert_eq!(loss(U256::MAX, U256::MAX >> 1), 5000);
    }
}
