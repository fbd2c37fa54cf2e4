//! `solana.market`: where a token trades, how deep that is, and who can withdraw it.

mod liquidity;
mod pool;
mod search;
pub(crate) mod subject_pool;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, text};
use inquest_gateway::Reader;
use serde_json::{Value, json};
use solana_address::Address;

pub(crate) use self::pool::{Venue, curve_address};
use self::{
    pool::{Pool, Reserve, Side, USDC},
    search::Search,
};
use crate::{
    lookup::{Accounts, Lookup},
    subject::{self, Subject},
    token::{TokenState, WRAPPED_SOL, sol},
};

const CHECK: &str = "solana.market";
const USDT: Address = Address::from_str_const("Es9vMFrzaCERmJfrF4H2FYD4KCoNkY11McCe8BenwNYB");
const MONEY: [(Address, &str); 3] = [(WRAPPED_SOL, "SOL"), (USDC, "USDC"), (USDT, "USDT")];
/// Each costs up to six requests.
const MAX_POOLS_TRACED: usize = 3;

/// A pool with its reserves.
struct Depth {
    pool: Pool,
    tokens: u64,
    quote: u64,
    quote_decimals: Option<u8>,
}

pub(crate) fn tool() -> Tool {
    let pool = Shape::record([
        ("address", ValueType::Address),
        ("venue", ValueType::String),
        ("token_reserve", ValueType::Uint256),
        ("quote_mint", ValueType::Address),
        ("quote_reserve", ValueType::Uint256),
        ("quote_decimals", ValueType::Uint256),
        ("is_trading", ValueType::Boolean),
    ]);
    let output = Shape::record([("pools", Shape::list(pool)), ("sale_tried", ValueType::Boolean.into())]);
    let summary =
        "Finds a token's pump.fun curve and its PumpSwap and Raydium pools, with depth and who can withdraw it.";
    subject::tool(CHECK, 2, summary, output, |reader, arguments| Box::pin(run(reader, arguments)))
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = Subject::read(&reader, &arguments).await?;
    let decimals = subject.mint()?.base.decimals;
    let mut lookup = Lookup::new(&reader, &subject);
    let Search { pools, mut gaps, .. } = Search::run(&mut lookup, subject.address).await;

    let parts = pools.values().flat_map(|pool| [pool.token.vault(), pool.quote.vault(), Some(pool.quote.mint)]);
    let parts: Vec<_> = parts.flatten().collect();
    let accounts = lookup.accounts(parts, &format!("a vault or token of a pool of {}", subject.address)).await?;
    let mut depths = Vec::new();
    for pool in pools.into_values() {
        match Depth::of(pool, &accounts) {
            Some(depth) => depths.push(depth),
            None => {
                let reason = "its vaults are not token accounts of its two mints";
                gaps.push((format!("The depth of {}", pool.name()), lookup.error(reason)));
            }
        }
    }
    let mains: Vec<_> =
        depths.iter().filter(|depth| depth.is_main_among(&depths)).map(|depth| depth.pool.address).collect();
    // Without prices, amounts of different quotes cannot be compared. Anyone can pair a token with a worthless one.
    depths.sort_by_key(|depth| {
        Reverse((depth.is_live(), depth.money().is_some(), mains.contains(&depth.pool.address), depth.tokens))
    });
    let value = json!({ "pools": depths.iter().map(Depth::data).collect::<Value>(), "sale_tried": false });
    let mut findings = vec![overview(&lookup, &depths, decimals).with_data(value.clone())];
    for (rank, Depth { pool, .. }) in depths.iter().filter(|depth| depth.is_live()).enumerate() {
        let is_main = mains.contains(&pool.address);
        if rank < MAX_POOLS_TRACED {
            findings.extend(liquidity::findings(&mut lookup, pool, is_main).await);
        } else if is_main {
            let reason = format!("only {MAX_POOLS_TRACED} pools are traced, so ask for a report on this one");
            findings.push(liquidity::not_checked(pool, lookup.error(reason)));
        }
    }
    findings.extend(gaps.into_iter().map(|(question, gap)| Finding::not_checked(CHECK, &question, gap)));
    Ok(Output { value, findings })
}

fn overview(lookup: &Lookup<'_>, depths: &[Depth], decimals: u8) -> Finding {
    let live = depths.iter().filter(|depth| depth.is_live()).count();
    let finding = match depths.first().filter(|depth| depth.is_live()) {
        Some(first) => {
            let others =
                if live > 1 { format!(", and {}", text::count(live - 1, "other pool")) } else { String::new() };
            let title =
                format!("It has a {} with {}{others}; no sale was tried", first.pool.venue.noun(), first.quote_words());
            let untraced = (live > MAX_POOLS_TRACED)
                .then(|| format!("Who can withdraw was read for the first {MAX_POOLS_TRACED}."));
            Finding::found(CHECK, Severity::Info, title, &lookup.cites).with_details(untraced)
        }
        None => {
            let kind = if depths.is_empty() { "" } else { "open and funded " };
            let reason = format!("no {kind}pump.fun, PumpSwap or Raydium pool was found, and no sale was tried");
            Finding::not_checked(CHECK, "Where it can be sold", lookup.error(reason))
        }
    };
    let method =
        "Pools were sought at derived addresses, among its holders and in recent transactions; there may be more.";
    finding.with_details(depths.iter().map(|depth| depth.line(decimals)).chain([method.into()]))
}

impl Depth {
    fn of(pool: Pool, accounts: &Accounts) -> Option<Self> {
        let state = |address| accounts.get(&address).and_then(TokenState::of);
        let amount = |side: Side| match side.reserve {
            Reserve::Stated(amount) => Some(amount),
            Reserve::Vault { account, fees } => match state(account)? {
                TokenState::Account(vault) if vault.mint == side.mint => Some(vault.amount.saturating_sub(fees)),
                _ => None,
            },
        };
        let quote_decimals = match state(pool.quote.mint) {
            _ if pool.quote.mint == WRAPPED_SOL => Some(spl_token_2022_interface::native_mint::DECIMALS),
            Some(TokenState::Mint(mint)) => Some(mint.base.decimals),
            _ => None,
        };
        Some(Self { pool, tokens: amount(pool.token)?, quote: amount(pool.quote)?, quote_decimals })
    }

    fn is_live(&self) -> bool {
        self.pool.is_trading && (self.quote > 0 || self.pool.is_curve())
    }

    fn is_main_among(&self, all: &[Self]) -> bool {
        all.iter()
            .all(|other| !other.is_live() || other.pool.quote.mint != self.pool.quote.mint || other.quote <= self.quote)
    }

    fn money(&self) -> Option<&'static str> {
        MONEY.into_iter().find_map(|(mint, symbol)| (mint == self.pool.quote.mint).then_some(symbol))
    }

    fn quote_words(&self) -> String {
        let mint = self.pool.quote.mint;
        match (self.quote_decimals, self.money()) {
            _ if mint == WRAPPED_SOL => sol(self.quote),
            (Some(decimals), Some(symbol)) => format!("{} {symbol}", text::amount(self.quote, decimals)),
            (Some(decimals), None) => format!("{} of mint {mint}", text::amount(self.quote, decimals)),
            (None, _) => format!("{} base units of mint {mint}", text::amount(self.quote, 0)),
        }
    }

    fn line(&self, decimals: u8) -> String {
        let Pool { venue, address, is_trading, .. } = self.pool;
        let status = match (is_trading, self.pool.is_curve()) {
            (true, _) => "",
            (false, true) => "; it is complete, and trades no more",
            (false, false) => "; its swaps are switched off",
        };
        format!(
            "The {} {address} holds {} and {} tokens{status}.",
            venue.noun(),
            self.quote_words(),
            text::amount(self.tokens, decimals)
        )
    }

    fn data(&self) -> Value {
        json!({
            "address": self.pool.address.to_string(),
            "venue": self.pool.venue.name(),
            "token_reserve": self.tokens.to_string(),
            "quote_mint": self.pool.quote.mint.to_string(),
            "quote_reserve": self.quote.to_string(),
            "quote_decimals": self.quote_decimals,
            "is_trading": self.pool.is_trading,
        })
    }
}
