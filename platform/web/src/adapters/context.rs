//! What the operator's configured sources add to a report: a price, functions' names and history.
//!
//! Each is a finding of its own, of no severity, that names whose word it is. Nothing else rests on them.

use futures::{FutureExt, future::join_all};
use indexmap::IndexMap;
use inquest_declaration::{Parameter, Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, text};
use inquest_gateway::{Citations, Reader};
use inquest_policies::Address;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    ADDRESS, TOKEN,
    abi::{NamedFunction, SOURCIFY, Verified},
    blockscout::BLOCKSCOUT,
    coingecko::{self, Asset, COINGECKO},
    dexscreener::{DEXSCREENER, Market},
    explorer::{ETHERSCAN, TRANSACTIONS},
    fields::text_at,
    list::List,
    source::{Client, Source},
    tool,
};

const PRICE: &str = "sources.price";
const FUNCTIONS: &str = "sources.functions";
const HISTORY: &str = "sources.history";

/// The sources of each, in the order in which they are asked.
const OF_PRICES: &[&Source] = &[&COINGECKO, &DEXSCREENER];
const OF_FUNCTIONS: &[&Source] = &[&SOURCIFY, &ETHERSCAN, &BLOCKSCOUT];
const OF_HISTORY: &[&Source] = &[&ETHERSCAN, &BLOCKSCOUT];

const RECENT_TRANSACTIONS: usize = 5;
const MAX_CONTRACTS: usize = 10;
const MAX_FUNCTIONS: usize = 100;

pub(super) fn tools() -> Vec<Tool> {
    let calls = Parameter::required("calls", ValueType::Any, "A list of `address`, each with a `selector` or for all");
    let flags = Shape::record(["price", "functions", "history"].map(|name| (name, ValueType::Boolean)));
    let summary =
        "Tells for which of the `sources` tools a source is configured that covers the network. It asks none.";
    let mut configured = tool(
        "sources.configured",
        &[
            "api.coingecko.com",
            "pro-api.coingecko.com",
            "api.dexscreener.com",
            "sourcify.dev",
            "api.etherscan.io",
            "api.blockscout.com",
        ],
        summary,
        &[],
        Shape::Unknown,
        |reader, _| {
            let has = |sources| !available(&reader, sources).is_empty();
            let value = json!({ "price": has(OF_PRICES), "functions": has(OF_FUNCTIONS), "history": has(OF_HISTORY) });
            futures::future::ok(Output::value(value)).boxed()
        },
    );
    (configured.description.least_calls, configured.description.output) = (0, flags);
    vec![
        configured,
        tool(
            PRICE,
            &["api.coingecko.com", "pro-api.coingecko.com", "api.dexscreener.com"],
            "Reports a token's price as the configured sources give it.",
            &[TOKEN],
            Shape::Unknown,
            |reader, arguments| price(reader, arguments).boxed(),
        ),
        tool(
            FUNCTIONS,
            &["sourcify.dev", "api.etherscan.io", "api.blockscout.com"],
            "Reports the names that the configured sources have for contracts' functions.",
            &[calls],
            Shape::Unknown,
            |reader, arguments| functions(reader, arguments).boxed(),
        ),
        tool(
            HISTORY,
            &["api.etherscan.io", "api.blockscout.com"],
            "Reports an address's first and latest transactions as the configured sources list them.",
            &[ADDRESS],
            Shape::Unknown,
            |reader, arguments| history(reader, arguments).boxed(),
        ),
    ]
}

fn available(reader: &Reader, sources: &[&'static Source]) -> Vec<Client> {
    let usable =
        sources.iter().filter(|source| source.is_configured(reader) && source.name_of(reader.network()).is_some());
    usable.map(|source| Client::in_background(source, reader)).collect()
}

/// Why the sources asked so far gave nothing.
#[derive(Default)]
struct Failures {
    reasons: Vec<String>,
    cites: Citations,
}

impl Failures {
    fn note<T>(&mut self, result: Result<T, StepError>) -> Option<T> {
        let note = |error: StepError| {
            self.reasons.push(error.reason);
            self.cites.add(&error.cites);
        };
        result.map_err(note).ok()
    }

    fn finding(self, check: &str, what: &str) -> Finding {
        let reason = if self.reasons.is_empty() { "no source is configured".into() } else { self.reasons.join("; ") };
        Finding::not_checked(check, what, StepError::citing(reason, self.cites))
    }
}

/// `predicate` follows the source's name.
fn word_of(client: &Client, check: &str, predicate: &str, data: Value) -> Finding {
    let title = format!("{} {predicate}", client.source().title);
    Finding::found(check, Severity::Info, title, &client.cites).with_data(client.output(data, None).value)
}

fn reported(findings: impl IntoIterator<Item = Finding>) -> Output {
    Output { value: Value::Null, findings: findings.into_iter().collect() }
}

async fn price(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (token, mut failures) = (arguments.address(TOKEN.name)?, Failures::default());
    for mut client in available(&reader, OF_PRICES) {
        let quote = if client.source().hosts == COINGECKO.hosts {
            let price = coingecko::current_price(&mut client, &Asset::Token(token), "usd").await;
            price.map(|price| (text_at(&price, "/value").map(str::to_owned), None))
        } else {
            Market::of(&mut client, token).await.map(|market| (market.price().map(str::to_owned), market.liquidity()))
        };
        let Some((price, liquidity)) = failures.note(quote) else { continue };
        let worth = price
            .as_ref()
            .map_or("is the base of no pair with a price".into(), |price| format!("is worth {price} USD"));
        let depth = liquidity.as_ref().map(|sum| format!(", and that the pairs it lists hold {sum} USD"));
        let data = json!({ "token": token.to_string(), "price_usd": price, "liquidity_usd": liquidity });
        let predicate = format!("says that the token {worth}{}", depth.unwrap_or_default());
        return Ok(reported([word_of(&client, PRICE, &predicate, data)]));
    }
    Ok(reported([failures.finding(PRICE, "The token's price")]))
}

async fn functions(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let calls =
        arguments.get("calls").and_then(Value::as_array).ok_or_else(|| StepError::new("`calls`: give a list"))?;
    let mut contracts = IndexMap::<Address, Vec<&str>>::new();
    for (call, address) in calls.iter().filter_map(|call| Some((call, text_at(call, "/address")?))) {
        let address = address.parse().map_err(|error| StepError::new(format!("`calls`: {error}")))?;
        contracts.entry(address).or_default().extend(text_at(call, "/selector"));
    }
    let asked = contracts.iter().take(MAX_CONTRACTS);
    let mut findings = join_all(asked.map(|(contract, selectors)| names(&reader, *contract, selectors))).await;
    if contracts.len() > MAX_CONTRACTS {
        let note = format!("Only the first {MAX_CONTRACTS} of {} contracts were looked up", contracts.len());
        let last = findings.pop();
        findings.extend(last.map(|last| last.with_details([note])));
    }
    Ok(reported(findings))
}

/// With no selectors, all the functions that can change state.
async fn names(reader: &Reader, contract: Address, selectors: &[&str]) -> Finding {
    let (mut failures, mut unverified) = (Failures::default(), Vec::new());
    for mut client in available(reader, OF_FUNCTIONS) {
        let Some(answer) = failures.note(Verified::of(&mut client, contract).await) else { continue };
        let Some(verified) = answer else {
            unverified.push(client.source().title);
            failures.cites.add(&client.cites);
            continue;
        };
        let is_wanted = |function: &&NamedFunction| match selectors {
            [] => function.changes_state,
            _ => selectors.contains(&function.selector.as_str()),
        };
        let wanted: Vec<_> = verified.functions.iter().filter(is_wanted).collect();
        let kind = if selectors.is_empty() { "that can change state" } else { "called here" };
        let predicate =
            format!("says that {contract} is verified, and names {} {kind}", text::count(wanted.len(), "function"));
        let shown = wanted.iter().take(MAX_FUNCTIONS);
        let listed: Vec<_> = shown.clone().map(|function| function.to_value()).collect();
        let data = json!({ "address": contract.to_string(), "functions": listed });
        let lines = shown.map(|function| format!("{} {}", function.selector, text::quoted(&function.signature)));
        return word_of(&client, FUNCTIONS, &predicate, data).with_details(lines);
    }
    if unverified.is_empty() || !failures.reasons.is_empty() {
        return failures.finding(FUNCTIONS, &format!("The names of the functions of {contract}"));
    }
    let title = format!("Verified source code of {contract}, according to {}", unverified.join(" and "));
    Finding::not_found(FUNCTIONS, title, &failures.cites)
}

async fn history(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (address, mut failures) = (arguments.address(ADDRESS.name)?, Failures::default());
    for mut client in available(&reader, OF_HISTORY) {
        if let Some(finding) = failures.note(history_from(&mut client, address).await) {
            return Ok(reported([finding]));
        }
    }
    Ok(reported([failures.finding(HISTORY, "The address's history")]))
}

async fn history_from(client: &mut Client, address: Address) -> Result<Finding, StepError> {
    let address = client.about(address)?;
    let filter = |order: &str| vec![("address", address.clone()), ("sort", order.to_owned())];
    let latest = TRANSACTIONS.read(client, filter("desc"), List::of_first(RECENT_TRANSACTIONS)).await?;
    let Some(last) = latest.rows().first() else {
        let title = format!("Transactions from or to the address, according to {}", client.source().title);
        return Ok(Finding::not_found(HISTORY, title, &client.cites));
    };
    let first = match latest.is_truncated() {
        true => TRANSACTIONS.read(client, filter("asc"), List::of_first(1)).await?.rows().first().cloned(),
        false => latest.rows().last().cloned(),
    };
    let first = first.ok_or_else(|| client.malformed("it lists latest transactions, and no first one"))?;
    let predicate = format!("says that its first transaction was on {}, and its latest on {}", day(&first), day(last));
    let line = |row: &Value| {
        let [hash, from, to] = ["/hash", "/from", "/to"].map(|field| text_at(row, field).unwrap_or("none"));
        format!("{}: {} from {from} to {to}", day(row), text::quoted(hash))
    };
    let data = json!({ "first": first, "latest": latest.rows() });
    Ok(word_of(client, HISTORY, &predicate, data).with_details(latest.rows().iter().map(line)))
}

fn day(row: &Value) -> String {
    let time = text_at(row, "/time").and_then(|seconds| Timestamp::from_second(seconds.parse().ok()?).ok());
    time.map_or("an unknown day".into(), |time| time.strftime("%Y-%m-%d").to_string())
}
