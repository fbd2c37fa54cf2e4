//! Etherscan's API, which Blockscout speaks too: transactions, token transfers and gas.

use futures::FutureExt;
use inquest_declaration::{Parameter, ValueType};
use inquest_engine::{Arguments, Output, StepError, Tool};
use inquest_gateway::Reader;
use serde_json::Value;

use super::{
    ADDRESS, NETWORK, TOKEN,
    blockscout::BLOCKSCOUT,
    fields::{self, INTEGER, Kind, NUMBER, optional, required, text_at},
    list::{LIMIT, List},
    source::{Client, Fault, Source},
    text_argument, tool,
};

pub(super) const ETHERSCAN: Source = Source { title: "Etherscan", hosts: &["api.etherscan.io"], networks: &[] };

/// The most that a free key gets.
const LARGEST_PAGE: usize = 1000;
/// An empty list has the status of an error, and only its message tells the two apart.
const NO_ROWS: [&str; 3] = ["No transactions found", "No token transfers found", "No records found"];

/// One of an account's lists.
pub(super) struct History {
    action: &'static str,
    row: Kind,
    name: &'static str,
}

pub(super) const TRANSACTIONS: History = History {
    action: "txlist",
    name: "transactions",
    row: Kind::Record(&[
        // Text, since a balance from the genesis block is listed as `GENESIS_…`.
        required("hash", "/hash", Kind::Text),
        required("block", "/blockNumber", INTEGER),
        required("time", "/timeStamp", INTEGER),
        optional("from", "/from", Kind::Party),
        optional("to", "/to", Kind::Party),
        required("value", "/value", INTEGER),
        optional("success", "/isError", Kind::NoError),
        optional("gas_used", "/gasUsed", INTEGER),
        optional("gas_price", "/gasPrice", INTEGER),
        optional("selector", "/input", Kind::Selector),
        optional("function", "/functionName", Kind::Text),
        optional("created", "/contractAddress", Kind::Party),
    ]),
};
const TRANSFERS: History = History {
    action: "tokentx",
    name: "token_transfers",
    row: Kind::Record(&[
        required("hash", "/hash", Kind::Text),
        required("block", "/blockNumber", INTEGER),
        required("time", "/timeStamp", INTEGER),
        optional("from", "/from", Kind::Party),
        optional("to", "/to", Kind::Party),
        optional("value", "/value", INTEGER),
        required("token", "/contractAddress", fields::ADDRESS),
        optional("name", "/tokenName", Kind::Text),
        optional("symbol", "/tokenSymbol", Kind::Text),
        optional("decimals", "/tokenDecimal", INTEGER),
    ]),
};
const GAS: Kind = Kind::Record(&[
    required("value", "/ProposeGasPrice", NUMBER),
    optional("slow", "/SafeGasPrice", NUMBER),
    optional("fast", "/FastGasPrice", NUMBER),
    optional("base_fee", "/suggestBaseFee", NUMBER),
    optional("block", "/LastBlock", INTEGER),
]);

pub(super) fn tools() -> Vec<Tool> {
    let of_transactions = [
        ADDRESS,
        LIMIT,
        Parameter::optional("order", ValueType::String, "asc for the oldest first; desc if left out"),
        Parameter::optional("from_block", ValueType::Uint256, "The first block to list"),
        Parameter::optional("to_block", ValueType::Uint256, "The last block to list"),
        NETWORK,
    ];
    let of_transfers = [&of_transactions[..], &[Parameter { required: false, ..TOKEN }]].concat();
    let transactions = |name, source: &Source, run| {
        let (summary, shape) =
            ("Asks the explorer for an address's transactions.", List::shape(&TRANSACTIONS.row, &[]));
        tool(name, source.hosts, summary, &of_transactions, shape, run)
    };
    let transfers = |name, source: &Source, run| {
        let (summary, shape) =
            ("Asks the explorer for an address's token transfers.", List::shape(&TRANSFERS.row, &[]));
        tool(name, source.hosts, summary, &of_transfers, shape, run)
    };
    vec![
        transactions("etherscan.transactions", &ETHERSCAN, |reader, arguments| {
            run(&ETHERSCAN, &TRANSACTIONS, reader, arguments).boxed()
        }),
        transactions("blockscout.transactions", &BLOCKSCOUT, |reader, arguments| {
            run(&BLOCKSCOUT, &TRANSACTIONS, reader, arguments).boxed()
        }),
        transfers("etherscan.token_transfers", &ETHERSCAN, |reader, arguments| {
            run(&ETHERSCAN, &TRANSFERS, reader, arguments).boxed()
        }),
        transfers("blockscout.token_transfers", &BLOCKSCOUT, |reader, arguments| {
            run(&BLOCKSCOUT, &TRANSFERS, reader, arguments).boxed()
        }),
        tool(
            "etherscan.gas",
            ETHERSCAN.hosts,
            "Asks Etherscan for gas prices, in gwei.",
            &[NETWORK],
            GAS.shape(),
            |reader, arguments| gas(reader, arguments).boxed(),
        ),
    ]
}

async fn run(
    source: &'static Source,
    history: &'static History,
    reader: Reader,
    arguments: Arguments,
) -> Result<Output, StepError> {
    let mut client = Client::new(source, &reader, &arguments)?;
    let order = match text_argument(&arguments, "order").unwrap_or("desc") {
        order @ ("asc" | "desc") => order,
        _ => return Err(StepError::new("`order`: write asc or desc")),
    };
    let mut filter = vec![("address", client.about(arguments.address(ADDRESS.name)?)?), ("sort", order.to_owned())];
    if arguments.get(TOKEN.name).is_some() {
        filter.push(("contractaddress", client.about(arguments.address(TOKEN.name)?)?));
    }
    let (first, last) = (arguments.integer::<u64>("from_block")?, arguments.integer::<u64>("to_block")?);
    if first.zip(last).is_some_and(|(first, last)| first > last) {
        return Err(StepError::new("`from_block` comes after `to_block`"));
    }
    filter.extend(first.map(|block| ("startblock", block.to_string())));
    filter.extend(last.map(|block| ("endblock", block.to_string())));
    let list = history.read(&mut client, filter, List::new(&arguments)?).await?;
    Ok(list.output(&client, &format!("{}.{}", source.title.to_lowercase(), history.name)))
}

impl History {
    pub(super) async fn read(
        &self,
        client: &mut Client,
        mut filter: Vec<(&'static str, String)>,
        mut list: List,
    ) -> Result<List, StepError> {
        let size = list.page_size(LARGEST_PAGE);
        let is_newest_first = filter.contains(&("sort", "desc".into()));
        for page in 1_u32.. {
            let paging = [("page", page.to_string()), ("offset", size.to_string())];
            let query: Vec<_> = filter.iter().chain(&paging).map(|(name, value)| (*name, value.as_str())).collect();
            let reply = ask(client, "account", self.action, &query).await?;
            if says_no_rows(&reply) {
                break;
            }
            let rows = client.read_all(&self.row, Some(result_in(client, &reply)?))?;
            if rows.is_empty() && page == 1 {
                return Err(client.fault(Fault::Unknown, "gave an empty list, without saying that there is nothing"));
            }
            // Else a transaction that lands meanwhile would shift the later pages.
            if let Some(newest) = rows.first().and_then(|row| text_at(row, "/block"))
                && is_newest_first
                && page == 1
            {
                filter.retain(|(name, _)| *name != "endblock");
                filter.push(("endblock", newest.to_owned()));
            }
            let has_next = rows.len() >= size;
            if !list.add(client, rows, has_next)? {
                break;
            }
        }
        Ok(list)
    }
}

async fn gas(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let mut client = Client::new(&ETHERSCAN, &reader, &arguments)?;
    let reply = ask(&mut client, "gastracker", "gasoracle", &[]).await?;
    Ok(client.output(client.read(&GAS, result_in(&client, &reply)?)?, None))
}

/// The whole envelope, whatever its `status`.
pub(super) async fn ask(
    client: &mut Client,
    module: &str,
    action: &str,
    query: &[(&str, &str)],
) -> Result<Value, StepError> {
    let (chain, query) = (client.network_name()?, [&[("module", module), ("action", action)], query].concat());
    if client.source().hosts == BLOCKSCOUT.hosts {
        client.get(&[&chain, "api"], &query).await
    } else {
        client.get(&["v2", "api"], &[&[("chainid", chain.as_str())], &query[..]].concat()).await
    }
}

/// An envelope's result, or the error that it holds under HTTP 200.
pub(super) fn result_in<'a>(client: &Client, reply: &'a Value) -> Result<&'a Value, StepError> {
    match (text_at(reply, "/status"), reply.get("result")) {
        (Some("1"), Some(result)) => Ok(result),
        (Some(_), _) => Err(client.refusal_in_words(200, complaint(reply))),
        (None, _) => Err(client.malformed("it has no status")),
    }
}

/// Etherscan puts the cause in `result`, and Blockscout in `message`.
pub(super) fn complaint(reply: &Value) -> &str {
    text_at(reply, "/result").filter(|cause| !cause.is_empty()).or(text_at(reply, "/message")).unwrap_or_default()
}

fn says_no_rows(reply: &Value) -> bool {
    let is_empty = |result: &Value| result == "" || result.as_array().is_some_and(Vec::is_empty);
    text_at(reply, "/status") == Some("0")
        && reply.get("result").is_some_and(is_empty)
        && NO_ROWS.contains(&complaint(reply))
}
