//! DexScreener: pairs and their liquidity.

use std::cmp::Reverse;

use alloy::primitives::{U256, utils::parse_units};
use futures::FutureExt;
use inquest_declaration::{Parameter, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, text};
use inquest_gateway::Reader;
use inquest_policies::{Address, parse_decimal};
use serde_json::{Value, json};

use super::{
    NETWORK, TOKEN,
    fields::{INTEGER, Kind, NUMBER, optional, required, text_at},
    list::List,
    source::{Client, Fault, Source},
    text_argument, tool,
};

pub(super) const DEXSCREENER: Source = Source {
    title: "DexScreener",
    hosts: &["api.dexscreener.com"],
    networks: &[("ethereum", "ethereum"), ("base", "base"), ("robinhood", "robinhood"), ("solana", "solana")],
};

const PAIRS: &str = "dexscreener.pairs";
/// It gives no more for one token, and has no further pages.
const MOST_PAIRS: usize = 30;
/// The decimal places to which dollars are added up.
const PLACES: u8 = 18;

const SIDE: Kind = Kind::Record(&[
    optional("address", "/address", Kind::Party),
    optional("name", "/name", Kind::Text),
    optional("symbol", "/symbol", Kind::Text),
]);
const PAIR: Kind = Kind::Record(&[
    // Text, since a Uniswap V4 pool has an id and no address.
    required("address", "/pairAddress", Kind::Text),
    optional("dex", "/dexId", Kind::Text),
    required("base", "/baseToken", SIDE),
    required("quote", "/quoteToken", SIDE),
    optional("price_usd", "/priceUsd", NUMBER),
    optional("price_native", "/priceNative", NUMBER),
    optional("liquidity_usd", "/liquidity/usd", NUMBER),
    optional("volume_24h", "/volume/h24", NUMBER),
    optional("change_24h", "/priceChange/h24", NUMBER),
    optional("buys_24h", "/txns/h24/buys", INTEGER),
    optional("sells_24h", "/txns/h24/sells", INTEGER),
    optional("market_cap", "/marketCap", NUMBER),
    optional("fdv", "/fdv", NUMBER),
    optional("created_at", "/pairCreatedAt", Kind::Milliseconds),
]);

/// A token's pairs, deepest first. There is at least one.
pub(super) struct Market {
    pairs: Vec<Value>,
    token: String,
}

pub(super) fn tools() -> Vec<Tool> {
    let id = Parameter::required("pair", ValueType::String, "The pair's address, or a Uniswap V4 pool's id");
    vec![
        tool(
            PAIRS,
            DEXSCREENER.hosts,
            "Asks DexScreener for a token's pairs, deepest first.",
            &[TOKEN, NETWORK],
            List::shape(&PAIR, &[("liquidity_usd", ValueType::Number), ("price_usd", ValueType::Number)]),
            |reader, arguments| pairs(reader, arguments).boxed(),
        ),
        tool(
            "dexscreener.pair",
            DEXSCREENER.hosts,
            "Asks DexScreener about one pair.",
            &[id, NETWORK],
            Shape::record([("value", PAIR.shape())]),
            |reader, arguments| pair(reader, arguments).boxed(),
        ),
    ]
}

async fn pairs(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let mut client = Client::new(&DEXSCREENER, &reader, &arguments)?;
    let market = Market::of(&mut client, arguments.address(TOKEN.name)?).await?;
    let is_truncated = market.pairs.len() >= MOST_PAIRS;
    let gap = is_truncated.then(|| {
        let cause = client.fault(Fault::Failed, format!("gives no more than {MOST_PAIRS}"));
        Finding::not_checked(PAIRS, "Whether the token has further pairs", cause)
    });
    let value = json!({
        "value": market.pairs,
        "count": market.pairs.len().to_string(),
        "truncated": is_truncated,
        "liquidity_usd": market.liquidity(),
        "price_usd": market.price(),
    });
    Ok(client.output(value, gap))
}

async fn pair(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let mut client = Client::new(&DEXSCREENER, &reader, &arguments)?;
    let (network, id) = (client.network_name()?, text_argument(&arguments, "pair").unwrap_or_default().trim());
    let reply = client.get(&["latest", "dex", "pairs", &network, id], &[]).await?;
    // Its links spell even Solana's addresses in lower case.
    let is_asked = |pair: &Value| text_at(pair, "/address").is_some_and(|address| address.eq_ignore_ascii_case(id));
    let pair = pairs_in(&client, &reply)?.into_iter().find(is_asked);
    let pair = pair.ok_or_else(|| client.fault(Fault::Unknown, format!("knows no pair {}", text::quoted(id))))?;
    Ok(client.output(json!({ "value": pair }), None))
}

impl Market {
    pub(super) async fn of(client: &mut Client, token: Address) -> Result<Self, StepError> {
        let (network, token) = (client.network_name()?, client.about(token)?);
        let reply = client.get(&["token-pairs", "v1", &network, &token], &[]).await?;
        let mut pairs = pairs_in(client, &reply)?;
        pairs.retain(|pair| ["/base/address", "/quote/address"].iter().any(|side| text_at(pair, side) == Some(&token)));
        if pairs.is_empty() {
            // It answers the same for a dead token, a new one and a wrong network.
            return Err(
                client.fault(Fault::Unknown, format!("knows no pair of {token}, which may have one all the same"))
            );
        }
        pairs.sort_by_cached_key(|pair| Reverse(liquidity(pair)));
        Ok(Self { pairs, token })
    }

    /// A pair's price is its base token's.
    pub(super) fn price(&self) -> Option<&str> {
        let mut own = self.pairs.iter().filter(|pair| text_at(pair, "/base/address") == Some(&self.token));
        own.find_map(|pair| text_at(pair, "/price_usd"))
    }

    /// The sum over the pairs that state theirs, if any does.
    pub(super) fn liquidity(&self) -> Option<String> {
        let sum = self.pairs.iter().filter_map(liquidity).reduce(U256::saturating_add)?;
        parse_decimal(&format!("{sum}e-{PLACES}").into()).ok()
    }
}

/// Some paths give a bare list, and others `pairs`, which is null when there are none.
fn pairs_in(client: &Client, reply: &Value) -> Result<Vec<Value>, StepError> {
    let (network, list) = (client.network_name()?, reply.get("pairs").unwrap_or(reply));
    let mut pairs = match list {
        Value::Null => Vec::new(),
        Value::Array(pairs) => pairs.clone(),
        _ => return Err(client.malformed("its list is missing")),
    };
    pairs.retain(|pair| text_at(pair, "/chainId") == Some(&network));
    pairs.iter().map(|pair| client.read(&PAIR, pair)).collect()
}

fn liquidity(pair: &Value) -> Option<U256> {
    let units = parse_units(text_at(pair, "/liquidity_usd")?, PLACES).ok()?;
    (!units.is_negative()).then(|| units.get_absolute())
}
