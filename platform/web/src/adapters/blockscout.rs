//! Blockscout's own API: what it knows of an address, and a token's holders.

use futures::FutureExt;
use inquest_declaration::Shape;
use inquest_engine::{Arguments, Output, StepError, Tool};
use inquest_gateway::Reader;
use serde_json::{Map, Value, json};

use super::{
    ADDRESS, NETWORK, TOKEN,
    fields::{self, BOOLEAN, HASH, INTEGER, Kind, optional, required},
    list::{LIMIT, List},
    source::{Client, Source},
    tool,
};

pub(super) const BLOCKSCOUT: Source = Source { title: "Blockscout", hosts: &["api.blockscout.com"], networks: &[] };

const HOLDERS: &str = "blockscout.holders";

const PROFILE: Kind = Kind::Record(&[
    required("address", "/hash", fields::ADDRESS),
    optional("name", "/name", Kind::Text),
    optional("ens_name", "/ens_domain_name", Kind::Text),
    optional("is_contract", "/is_contract", BOOLEAN),
    optional("is_verified", "/is_verified", BOOLEAN),
    optional("is_scam", "/is_scam", BOOLEAN),
    optional("creator", "/creator_address_hash", Kind::Party),
    optional("creation_transaction", "/creation_transaction_hash", HASH),
    optional("balance", "/coin_balance", INTEGER),
]);
const HOLDER: Kind = Kind::Record(&[
    required("address", "/address/hash", fields::ADDRESS),
    optional("name", "/address/name", Kind::Text),
    optional("is_contract", "/address/is_contract", BOOLEAN),
    required("value", "/value", INTEGER),
    optional("token_id", "/token_id", INTEGER),
]);

pub(super) fn tools() -> Vec<Tool> {
    vec![
        tool(
            "blockscout.address",
            BLOCKSCOUT.hosts,
            "Asks Blockscout for an address's labels and creator.",
            &[ADDRESS, NETWORK],
            Shape::record([("value", PROFILE.shape())]),
            |reader, arguments| address(reader, arguments).boxed(),
        ),
        tool(
            HOLDERS,
            BLOCKSCOUT.hosts,
            "Asks Blockscout for a token's holders, largest first.",
            &[TOKEN, LIMIT, NETWORK],
            List::shape(&HOLDER, &[]),
            |reader, arguments| holders(reader, arguments).boxed(),
        ),
    ]
}

async fn address(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let mut client = Client::new(&BLOCKSCOUT, &reader, &arguments)?;
    let (chain, address) = (client.network_name()?, client.about(arguments.address(ADDRESS.name)?)?);
    let reply = client.get(&[&chain, "api", "v2", "addresses", &address], &[]).await?;
    Ok(client.output(json!({ "value": client.read(&PROFILE, &reply)? }), None))
}

async fn holders(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (mut client, mut list) = (Client::new(&BLOCKSCOUT, &reader, &arguments)?, List::new(&arguments)?);
    let (chain, token) = (client.network_name()?, client.about(arguments.address(TOKEN.name)?)?);
    let mut cursor = Map::new();
    loop {
        // Blockscout wants even a null sent back, as the word.
        let query: Vec<_> = cursor.iter().map(|(name, value)| (name.as_str(), word(value))).collect();
        let query: Vec<_> = query.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let reply = client.get(&[&chain, "api", "v2", "tokens", &token, "holders"], &query).await?;
        cursor = reply.get("next_page_params").and_then(Value::as_object).cloned().unwrap_or_default();
        if !list.add(&client, client.read_all(&HOLDER, reply.get("items"))?, !cursor.is_empty())? {
            let unknown = format!("knows no holder of {token}, which may have some all the same");
            return Ok(list.not_empty(&client, &unknown)?.output(&client, HOLDERS));
        }
    }
}

fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
