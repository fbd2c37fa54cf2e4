//! A contract's verified ABI, from Sourcify, Etherscan or Blockscout.

use alloy::json_abi::{Function, StateMutability};
use futures::FutureExt;
use inquest_declaration::{Shape, ValueType};
use inquest_engine::{Arguments, Output, StepError, Tool, text};
use inquest_gateway::Reader;
use inquest_policies::Address;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    ADDRESS, NETWORK,
    blockscout::BLOCKSCOUT,
    explorer::{self, ETHERSCAN},
    fields::text_at,
    source::{Client, Source},
    tool,
};
use crate::json;

pub(super) const SOURCIFY: Source = Source { title: "Sourcify", hosts: &["sourcify.dev"], networks: &[] };

const NOT_VERIFIED: &str = "Contract source code not verified";
const MAX_SIGNATURE_CHARS: usize = 1000;

/// The interface of a contract whose source code was verified.
pub(super) struct Verified {
    abi: Value,
    pub(super) functions: Vec<NamedFunction>,
    /// Sourcify's `exact_match` or `match`.
    closeness: Option<String>,
}

/// A function whose selector was computed here from its signature, so that a source cannot pair the two at will.
pub(super) struct NamedFunction {
    pub(super) selector: String,
    pub(super) signature: String,
    pub(super) changes_state: bool,
}

pub(super) fn tools() -> Vec<Tool> {
    let abi = |name, source: &Source, run| {
        let function = Shape::record([("selector", ValueType::Bytes), ("signature", ValueType::String)]);
        let output = Shape::record([
            ("value", Shape::Unknown),
            ("verified", ValueType::Boolean.into()),
            ("match", ValueType::String.into()),
            ("functions", Shape::list(function)),
        ]);
        tool(name, source.hosts, "Asks the source for a contract's verified ABI.", &[ADDRESS, NETWORK], output, run)
    };
    vec![
        abi("sourcify.abi", &SOURCIFY, |reader, arguments| run(&SOURCIFY, reader, arguments).boxed()),
        abi("etherscan.abi", &ETHERSCAN, |reader, arguments| run(&ETHERSCAN, reader, arguments).boxed()),
        abi("blockscout.abi", &BLOCKSCOUT, |reader, arguments| run(&BLOCKSCOUT, reader, arguments).boxed()),
    ]
}

async fn run(source: &'static Source, reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let mut client = Client::new(source, &reader, &arguments)?;
    let value = match Verified::of(&mut client, arguments.address(ADDRESS.name)?).await? {
        Some(Verified { abi, functions, closeness }) => {
            let functions: Vec<_> = functions.iter().map(NamedFunction::to_value).collect();
            json!({ "value": abi, "verified": true, "match": closeness, "functions": functions })
        }
        // An empty list would say that it has no functions.
        None => json!({ "value": null, "verified": false, "match": null, "functions": null }),
    };
    Ok(client.output(value, None))
}

impl Verified {
    /// `None` only if the source says in so many words that the contract is not verified.
    pub(super) async fn of(client: &mut Client, contract: Address) -> Result<Option<Self>, StepError> {
        let (chain, address) = (client.network_name()?, client.about(contract)?);
        if client.source().hosts != SOURCIFY.hosts {
            let reply = explorer::ask(client, "contract", "getabi", &[("address", &address)]).await?;
            if explorer::complaint(&reply) == NOT_VERIFIED {
                return Ok(None);
            }
            let text = explorer::result_in(client, &reply)?.as_str().unwrap_or_default();
            let abi = json::exact(text.as_bytes()).map_err(|cause| client.malformed(cause))?;
            return Self::new(client, abi, None).map(Some);
        }
        let (status, reply) =
            client.get_any(&["server", "v2", "contract", &chain, &address], &[("fields", "abi")]).await?;
        match (status, reply.get("match")) {
            (404, Some(Value::Null)) => Ok(None),
            (200, Some(Value::String(closeness))) => {
                let abi = reply.get("abi").cloned().unwrap_or_default();
                Self::new(client, abi, Some(text::foreign(closeness))).map(Some)
            }
            _ => Err(client.refusal(status, &reply)),
        }
    }

    fn new(client: &Client, abi: Value, closeness: Option<String>) -> Result<Self, StepError> {
        let entries = abi.as_array().ok_or_else(|| client.malformed("the ABI is missing"))?;
        let functions = entries.iter().filter(|entry| text_at(entry, "/type") == Some("function")).map(|entry| {
            let function =
                Function::deserialize(entry).map_err(|_| client.malformed("a function is not well formed"))?;
            Ok(NamedFunction {
                selector: function.selector().to_string(),
                signature: text::cut(&function.signature(), MAX_SIGNATURE_CHARS),
                changes_state: !matches!(function.state_mutability, StateMutability::View | StateMutability::Pure),
            })
        });
        Ok(Self { functions: functions.collect::<Result<_, StepError>>()?, abi, closeness })
    }
}

impl NamedFunction {
    pub(super) fn to_value(&self) -> Value {
        json!({ "selector": self.selector, "signature": self.signature })
    }
}
