use std::fmt::Display;

use alloy::{
    primitives::{Address, Bytes, U256},
    sol_types::{SolCall, SolValue},
};
use futures::{FutureExt, future::join_all};
use inquest_declaration::{Severity, Shape, ToolDescription, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::{Citations, Cited, Reader};
use serde_json::json;

use super::{ADDRESS, describe};
use crate::{
    standards::Erc20::{decimalsCall, nameCall, symbolCall, totalSupplyCall},
    wallet::ask_node,
    words::first_word,
};

/// What a token says of itself. Every getter is optional, and none is ever assumed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Token {
    pub(crate) name: Option<String>,
    pub(crate) symbol: Option<String>,
    pub(crate) decimals: Option<u8>,
    pub(crate) total_supply: Option<U256>,
}

pub(super) fn tool() -> Tool {
    let output = Shape::record([
        ("address", ValueType::Address),
        ("is_token", ValueType::Boolean),
        ("name", ValueType::String),
        ("symbol", ValueType::String),
        ("decimals", ValueType::Uint256),
        ("total_supply", ValueType::Uint256),
    ]);
    let description =
        describe("evm.token", 1, "Reads a token's name, symbol, decimals and supply.", &[ADDRESS], output);
    Tool {
        description: ToolDescription { least_calls: 4, ..description },
        workload: Workload::Light,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let address = arguments.evm_address("address")?;
    let Cited { value: token, cites } = Token::read(&reader, address).await?;
    let value = json!({
        "address": address.to_string(),
        "is_token": token.is_token(),
        "name": token.name,
        "symbol": token.symbol,
        "decimals": token.decimals,
        "total_supply": token.total_supply.map(|supply| supply.to_string()),
    });
    let finding = if token.is_token() {
        let decimals = token.decimals.map_or("It gives no decimals, so amounts are in base units".into(), |decimals| {
            format!("{decimals} decimals")
        });
        Finding::found("evm.token", Severity::Info, token.title(), &cites).with_details([decimals])
    } else {
        Finding::not_found(
            "evm.token",
            "It does not answer as a token: name(), symbol(), decimals() and totalSupply() were tried",
            &cites,
        )
    };
    Ok(Output { findings: vec![finding.with_data(value.clone())], value })
}

impl Token {
    pub(crate) async fn read(reader: &Reader, address: Address) -> Result<Cited<Self>, StepError> {
        let selectors = [nameCall::SELECTOR, symbolCall::SELECTOR, decimalsCall::SELECTOR, totalSupplyCall::SELECTOR];
        let ask = |selector: [u8; 4]| ask_node(reader, address, selector.into(), Vec::new());
        let mut cites = Citations::default();
        let mut returned = Vec::new();
        for answer in join_all(selectors.map(ask)).await {
            returned.push(answer?.noted_in(&mut cites));
        }
        Ok(Cited { value: Self::decode(returned.try_into().unwrap_or_default()), cites })
    }

    /// From what its four getters returned, which is nothing for one that failed.
    pub(crate) fn decode([name, symbol, decimals, supply]: [Bytes; 4]) -> Self {
        let decimals = first_word(&decimals).and_then(|decimals| decimals.try_into().ok());
        Self { name: label(&name), symbol: label(&symbol), decimals, total_supply: first_word(&supply) }
    }

    /// A name alone makes no token: governors and routers have one too.
    pub(crate) fn is_token(&self) -> bool {
        self.total_supply.is_some() || self.symbol.is_some()
    }

    /// An amount of this token, exact, and marked as base units if it gives no decimals.
    pub(crate) fn amount(&self, base_units: impl Display) -> String {
        match self.decimals {
            Some(decimals) => text::amount(base_units, decimals),
            None => format!("{} base units", text::amount(base_units, 0)),
        }
    }

    fn title(&self) -> String {
        let called = match (&self.name, &self.symbol) {
            (Some(name), Some(symbol)) => {
                format!("A token that calls itself {} ({})", text::quoted(name), text::quoted(symbol))
            }
            (Some(label), None) | (None, Some(label)) => format!("A token that calls itself {}", text::quoted(label)),
            (None, None) => "A token with no name".into(),
        };
        match self.total_supply {
            Some(supply) => format!("{called}, with a supply of {}", self.amount(supply)),
            None => format!("{called}, which does not give its supply"),
        }
    }
}

/// A `string`, or the `bytes32` that tokens as old as MKR return.
fn label(data: &[u8]) -> Option<String> {
    let bytes = match data {
        [first, ..] if data.len() == 32 && *first != 0 => data.to_vec(),
        _ => Bytes::abi_decode(data).ok()?.to_vec(),
    };
    let label = text::foreign(String::from_utf8_lossy(&bytes).trim_end_matches('\0'));
    (!label.is_empty()).then_some(label)
}
