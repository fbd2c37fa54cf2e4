//! Safe's transaction service: the transactions that wait for a Safe's owners. The gateway has dropped their signatures.

use futures::FutureExt;
use inquest_declaration::{Parameter, Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool};
use inquest_gateway::Reader;
use serde_json::{Value, json};

use super::{
    NETWORK,
    fields::{ADDRESS, BOOLEAN, HASH, INTEGER, Kind, optional, required, text_at},
    list::{LIMIT, List},
    source::{Client, Source},
    text_argument, tool,
};

pub(super) const SAFE: Source = Source {
    title: "Safe's transaction service",
    hosts: &["api.safe.global"],
    networks: &[
        ("ethereum", "eth"),
        ("base", "base"),
        ("robinhood", "robinhood"),
        ("sepolia", "sep"),
        ("base-sepolia", "basesep"),
        ("robinhood-testnet", "robinhood-testnet"),
    ],
};

const ONE: &str = "safe.transaction";
const PENDING: &str = "safe.pending";
const LARGEST_PAGE: usize = 100;

const TRANSACTION: Kind = Kind::Record(&[
    required("hash", "/safeTxHash", HASH),
    required("safe", "/safe", ADDRESS),
    required("to", "/to", ADDRESS),
    required("value", "/value", INTEGER),
    optional("data", "/data", Kind::Plain(ValueType::Bytes)),
    required("operation", "/operation", INTEGER),
    required("safe_tx_gas", "/safeTxGas", INTEGER),
    required("base_gas", "/baseGas", INTEGER),
    required("gas_price", "/gasPrice", INTEGER),
    optional("gas_token", "/gasToken", ADDRESS),
    optional("refund_receiver", "/refundReceiver", ADDRESS),
    required("nonce", "/nonce", INTEGER),
    optional("is_executed", "/isExecuted", BOOLEAN),
    optional("confirmations", "/confirmations", Kind::Count),
    optional("confirmations_required", "/confirmationsRequired", INTEGER),
]);
const STATE: Kind = Kind::Record(&[required("nonce", "/nonce", INTEGER)]);

pub(super) fn tools() -> Vec<Tool> {
    vec![
        tool(
            ONE,
            SAFE.hosts,
            "Asks Safe's service for the transaction with a Safe transaction hash.",
            &[Parameter::required("hash", ValueType::Bytes32, "The Safe transaction hash"), NETWORK],
            Shape::record([("value", TRANSACTION.shape())]),
            |reader, arguments| transaction(reader, arguments).boxed(),
        ),
        tool(
            PENDING,
            SAFE.hosts,
            "Asks Safe's service which transactions wait for a Safe's owners, by nonce.",
            &[Parameter::required("safe", ValueType::Address, "The Safe"), LIMIT, NETWORK],
            List::shape(&TRANSACTION, &[]),
            |reader, arguments| pending(reader, arguments).boxed(),
        ),
    ]
}

async fn transaction(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let mut client = Client::new(&SAFE, &reader, &arguments)?;
    let hash = text_argument(&arguments, "hash").unwrap_or_default();
    let reply = get(&mut client, &["v2", "multisig-transactions", hash], &[]).await?;
    let transaction = client.read(&TRANSACTION, &reply)?;
    let title = format!("{} says that it holds a transaction with the hash {hash}", SAFE.title);
    // A finding's data is whole, where a report cuts a step's long call data.
    let finding = Finding::found(ONE, Severity::Info, title, &client.cites).with_data(transaction.clone());
    Ok(client.output(json!({ "value": transaction }), [finding]))
}

async fn pending(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (mut client, mut list) = (Client::new(&SAFE, &reader, &arguments)?, List::new(&arguments)?);
    let safe = client.about(arguments.address("safe")?)?;
    // This fails for an address that the service does not know as a Safe, where the list would just be empty.
    let state = get(&mut client, &["v1", "safes", &safe], &[]).await?;
    let state = client.read(&STATE, &state)?;
    let (nonce, size) = (text_at(&state, "/nonce").unwrap_or_default(), list.page_size(LARGEST_PAGE).to_string());
    loop {
        let offset = list.rows().len().to_string();
        let query = [
            ("executed", "false"),
            ("nonce__gte", nonce),
            ("ordering", "nonce"),
            ("limit", &size),
            ("offset", &offset),
        ];
        let reply = get(&mut client, &["v2", "safes", &safe, "multisig-transactions"], &query).await?;
        let has_next = text_at(&reply, "/next").is_some();
        if !list.add(&client, client.read_all(&TRANSACTION, reply.get("results"))?, has_next)? {
            return Ok(list.output(&client, PENDING));
        }
    }
}

/// Its paths end with a slash.
async fn get(client: &mut Client, path: &[&str], query: &[(&str, &str)]) -> Result<Value, StepError> {
    let network = client.network_name()?;
    client.get(&[&["tx-service", &network, "api"], path, &[""]].concat(), query).await
}
