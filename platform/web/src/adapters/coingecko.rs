//! CoinGecko: prices, their history, markets and trending coins.

use futures::FutureExt;
use inquest_declaration::{Parameter, Shape, ValueType};
use inquest_engine::{Arguments, Output, StepError, Tool, text};
use inquest_gateway::Reader;
use inquest_policies::Address;
use jiff::civil::Date;
use serde_json::{Value, json};

use super::{
    NETWORK,
    fields::{INTEGER, Kind, NUMBER, optional, required, text_at},
    list::{LIMIT, List},
    source::{Client, Fault, Source},
    text_argument, tool,
};

pub(super) const COINGECKO: Source = Source {
    title: "CoinGecko",
    hosts: &["api.coingecko.com", "pro-api.coingecko.com"],
    networks: &[("ethereum", "ethereum"), ("base", "base"), ("robinhood", "robinhood"), ("solana", "solana")],
};

const MARKETS: &str = "coingecko.markets";
const LARGEST_PAGE: usize = 250;
const DEFAULT_DAYS: u32 = 30;

const COIN: Parameter = Parameter::optional("coin", ValueType::String, "CoinGecko's id of a coin, such as ethereum");
const TOKEN: Parameter = Parameter { required: false, ..super::TOKEN };
const CURRENCY: Parameter = Parameter::optional("currency", ValueType::String, "Such as eur; usd if left out");

const PRICE: Kind = Kind::Record(&[
    required("value", "/price", NUMBER),
    required("currency", "/currency", Kind::Text),
    optional("market_cap", "/market_cap", NUMBER),
    optional("volume_24h", "/volume", NUMBER),
    optional("change_24h", "/change", NUMBER),
    optional("updated_at", "/time", INTEGER),
]);
const POINT: Kind = Kind::Record(&[required("time", "/0", Kind::Milliseconds), optional("price", "/1", NUMBER)]);
const MARKET: Kind = Kind::Record(&[
    required("id", "/id", Kind::Text),
    optional("symbol", "/symbol", Kind::Text),
    optional("name", "/name", Kind::Text),
    optional("rank", "/market_cap_rank", INTEGER),
    optional("price", "/current_price", NUMBER),
    optional("market_cap", "/market_cap", NUMBER),
    optional("volume_24h", "/total_volume", NUMBER),
    optional("change_24h", "/price_change_percentage_24h", NUMBER),
    optional("circulating_supply", "/circulating_supply", NUMBER),
]);
const TRENDING: Kind = Kind::Record(&[
    required("id", "/item/id", Kind::Text),
    optional("symbol", "/item/symbol", Kind::Text),
    optional("name", "/item/name", Kind::Text),
    optional("rank", "/item/market_cap_rank", INTEGER),
    optional("price_usd", "/item/data/price", NUMBER),
]);

/// What has a price.
pub(super) enum Asset {
    Coin(String),
    Token(Address),
}

pub(super) fn tools() -> Vec<Tool> {
    let date = Parameter::optional("date", ValueType::String, "A past day, such as 2024-01-31; it needs `coin`");
    let days = Parameter::optional("days", ValueType::Uint256, "How far back to go; 30 if left out");
    let coins = Parameter::optional("coins", ValueType::Any, "A list of ids; the largest coins if left out");
    let count = ("count", ValueType::Uint256.into());
    vec![
        tool(
            "coingecko.price",
            COINGECKO.hosts,
            "Asks CoinGecko for the price of a coin or a token, now or on a past day.",
            &[COIN, TOKEN, CURRENCY, date, NETWORK],
            PRICE.shape(),
            |reader, arguments| price(reader, arguments).boxed(),
        ),
        tool(
            "coingecko.history",
            COINGECKO.hosts,
            "Asks CoinGecko for the recent prices of a coin or a token, oldest first.",
            &[COIN, TOKEN, CURRENCY, days, NETWORK],
            Shape::record([("value", Shape::list(POINT.shape())), count.clone(), ("currency", Kind::Text.shape())]),
            |reader, arguments| history(reader, arguments).boxed(),
        ),
        tool(
            MARKETS,
            COINGECKO.hosts,
            "Asks CoinGecko for coins by market capitalisation.",
            &[coins, CURRENCY, LIMIT],
            List::shape(&MARKET, &[]),
            |reader, arguments| markets(reader, arguments).boxed(),
        ),
        tool(
            "coingecko.trending",
            COINGECKO.hosts,
            "Asks CoinGecko which coins are searched for most.",
            &[],
            Shape::record([("value", Shape::list(TRENDING.shape())), count]),
            |reader, arguments| trending(reader, arguments).boxed(),
        ),
    ]
}

async fn price(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (mut client, currency) = (Client::new(&COINGECKO, &reader, &arguments)?, currency(&arguments));
    let price = match (Asset::of(&arguments)?, text_argument(&arguments, "date")) {
        (asset, None) => current_price(&mut client, &asset, &currency).await?,
        (Asset::Coin(id), Some(date)) => past_price(&mut client, &id, date, &currency).await?,
        (Asset::Token(_), Some(_)) => return Err(StepError::new("`date` needs `coin`, not `token`")),
    };
    Ok(client.output(price, None))
}

pub(super) async fn current_price(client: &mut Client, asset: &Asset, currency: &str) -> Result<Value, StepError> {
    let flags = ["include_market_cap", "include_24hr_vol", "include_24hr_change", "include_last_updated_at"];
    let (path, parameter, name) = match asset {
        Asset::Coin(id) => ("price".to_owned(), "ids", id.clone()),
        Asset::Token(token) => {
            (format!("token_price/{}", client.network_name()?), "contract_addresses", client.about(*token)?)
        }
    };
    let path: Vec<_> = ["api", "v3", "simple"].into_iter().chain(path.split('/')).collect();
    let query = [&[(parameter, name.as_str()), ("vs_currencies", currency)], &flags.map(|flag| (flag, "true"))[..]];
    let reply = client.get(&path, &query.concat()).await?;
    let entries = reply.as_object().ok_or_else(|| client.malformed("it is not a record"))?;
    let entry = entries.iter().find(|(key, _)| key.eq_ignore_ascii_case(&name)).map(|(_, entry)| entry);
    let field = |suffix: &str| entry?.get(format!("{currency}{suffix}"));
    let fields = json!({
        "price": field(""),
        "currency": currency,
        "market_cap": field("_market_cap"),
        "volume": field("_24h_vol"),
        "change": field("_24h_change"),
        "time": entry.and_then(|entry| entry.get("last_updated_at")),
    });
    listed_price(client, &name, currency, &fields)
}

async fn past_price(client: &mut Client, id: &str, date: &str, currency: &str) -> Result<Value, StepError> {
    let day: Date = date.parse().map_err(|_| StepError::new("`date`: write a day like 2024-01-31"))?;
    let query = [("date", &*day.strftime("%d-%m-%Y").to_string()), ("localization", "false")];
    let reply = client.get(&["api", "v3", "coins", id, "history"], &query).await?;
    let field = |name: &str| reply.get("market_data")?.get(name)?.get(currency);
    let fields = json!({
        "price": field("current_price"),
        "currency": currency,
        "market_cap": field("market_cap"),
        "volume": field("total_volume"),
    });
    listed_price(client, id, currency, &fields)
}

/// CoinGecko leaves out what it does not list, under HTTP 200.
fn listed_price(client: &Client, name: &str, currency: &str, fields: &Value) -> Result<Value, StepError> {
    if fields.get("price").is_none_or(Value::is_null) {
        let (name, currency) = (text::quoted(name), text::quoted(currency));
        return Err(client.fault(Fault::Unknown, format!("has no price of {name} in {currency}")));
    }
    client.read(&PRICE, fields)
}

async fn history(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (mut client, currency) = (Client::new(&COINGECKO, &reader, &arguments)?, currency(&arguments));
    let asset = match Asset::of(&arguments)? {
        Asset::Coin(id) => vec![id],
        Asset::Token(token) => vec![client.network_name()?, "contract".into(), client.about(token)?],
    };
    let path = ["api", "v3", "coins"].into_iter().chain(asset.iter().map(String::as_str)).chain(["market_chart"]);
    let days = arguments.integer("days")?.unwrap_or(DEFAULT_DAYS).to_string();
    let reply = client.get(&path.collect::<Vec<_>>(), &[("vs_currency", &currency), ("days", &days)]).await?;
    let points = client.read_all(&POINT, reply.get("prices"))?;
    if points.is_empty() {
        return Err(client.fault(Fault::Unknown, "has no prices for those days"));
    }
    Ok(client.output(json!({ "value": points, "count": points.len().to_string(), "currency": currency }), None))
}

async fn markets(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (mut client, mut list) = (Client::new(&COINGECKO, &reader, &arguments)?, List::new(&arguments)?);
    let (coins, currency, size) = (coins(&arguments)?, currency(&arguments), list.page_size(LARGEST_PAGE));
    let (ids, per_page) = (coins.join(","), size.to_string());
    for page in 1_u32.. {
        let page = page.to_string();
        let mut query = vec![("vs_currency", currency.as_str()), ("per_page", &per_page), ("page", &page)];
        query.extend((!coins.is_empty()).then_some(("ids", ids.as_str())));
        let reply = client.get(&["api", "v3", "coins", "markets"], &query).await?;
        let rows = client.read_all(&MARKET, Some(&reply))?;
        let has_next = rows.len() >= size;
        if !list.add(&client, rows, has_next)? {
            break;
        }
    }
    let is_listed = |id: &&String| list.rows().iter().any(|row| text_at(row, "/id") == Some(id));
    if let Some(id) = coins.iter().find(|id| !is_listed(id)).filter(|_| !list.is_truncated()) {
        return Err(client.fault(Fault::Unknown, format!("lists no coin with the id {}", text::quoted(id))));
    }
    Ok(list.not_empty(&client, "lists no coins")?.output(&client, MARKETS))
}

async fn trending(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let mut client = Client::new(&COINGECKO, &reader, &arguments)?;
    let reply = client.get(&["api", "v3", "search", "trending"], &[]).await?;
    let coins = client.read_all(&TRENDING, reply.get("coins"))?;
    if coins.is_empty() {
        return Err(client.fault(Fault::Unknown, "lists no coins"));
    }
    Ok(client.output(json!({ "value": coins, "count": coins.len().to_string() }), None))
}

impl Asset {
    fn of(arguments: &Arguments) -> Result<Self, StepError> {
        match (text_argument(arguments, COIN.name), arguments.get(TOKEN.name)) {
            (Some(id), None) => Ok(Self::Coin(id.trim().to_lowercase())),
            (None, Some(_)) => Ok(Self::Token(arguments.address(TOKEN.name)?)),
            _ => Err(StepError::new("give either `coin` or `token`")),
        }
    }
}

fn currency(arguments: &Arguments) -> String {
    text_argument(arguments, CURRENCY.name).unwrap_or("usd").trim().to_lowercase()
}

/// From a list, or from text with commas. CoinGecko drops an id that has a space before it, without a word.
fn coins(arguments: &Arguments) -> Result<Vec<String>, StepError> {
    let ids: Option<Vec<_>> = match arguments.get("coins") {
        None => return Ok(Vec::new()),
        Some(Value::Array(ids)) => ids.iter().map(Value::as_str).collect(),
        Some(text) => text.as_str().map(|text| text.split(',').collect()),
    };
    let ids = ids.filter(|ids| !ids.is_empty()).ok_or_else(|| StepError::new("`coins`: give a list of ids"))?;
    Ok(ids.iter().map(|id| id.trim().to_lowercase()).collect())
}
