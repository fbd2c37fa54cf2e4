//! A token as its amounts are shown: exact, and multiplied where ERC-8056 applies.

use alloy::{
    primitives::{Address, U256, U512},
    sol,
    sol_types::SolCall,
};
use inquest_declaration::ValueType;
use inquest_engine::{StepError, text};
use inquest_gateway::{Cited, Reader};
use inquest_policies::{FixedAddress, Network};
use serde_json::{Value, json};

use super::getters::{Getters, Unread, ask_node};
use crate::{
    standards::Erc20::{decimalsCall, nameCall, symbolCall, totalSupplyCall},
    tools::Token,
    words::first_word,
};

sol! {
    function uiMultiplier();
}

/// Of the multiplier.
pub(super) const MULTIPLIER_DECIMALS: u8 = 18;
const UNIT_MULTIPLIER: u64 = 1_000_000_000_000_000_000;
/// An NFT's `Transfer` has the same first topic, and its id as a fourth.
pub(super) const NFT_TOPICS: usize = 4;
/// The fields of [`Asset::data`].
pub(super) const FIELDS: [(&str, ValueType); 4] = [
    ("token", ValueType::Address),
    ("symbol", ValueType::String),
    ("decimals", ValueType::Uint256),
    ("multiplier", ValueType::Uint256),
];

/// What a token says of itself.
#[derive(Clone, Debug)]
pub(crate) struct Asset {
    pub(crate) address: Address,
    pub(crate) token: Token,
    /// ERC-8056: wallets show a raw amount times this, over 10^18.
    pub(crate) multiplier: Option<U256>,
}

impl Asset {
    pub(crate) fn read(getters: &mut Getters<'_, '_>, address: Address) -> Result<Self, Unread> {
        // All are tried before any can fail, so that their misses share a round.
        let (name, symbol) = (getters.bytes(address, &nameCall {}), getters.bytes(address, &symbolCall {}));
        let decimals = getters.bytes(address, &decimalsCall {});
        let supply = getters.bytes(address, &totalSupplyCall {});
        let multiplier = getters.number(address, &uiMultiplierCall {})?;
        Ok(Self { address, token: Token::decode([name?, symbol?, decimals?, supply?]), multiplier })
    }

    /// A token of which nothing is known, so that its amounts are base units.
    pub(crate) fn unknown(address: Address) -> Self {
        Self { address, token: Token::default(), multiplier: None }
    }

    /// What the catalogue says of a token, if anything.
    pub(crate) fn listed(network: &Network, address: Address) -> Self {
        let entry = known_token(network, address);
        let (symbol, decimals) = entry.map(|entry| (entry.symbol.clone(), entry.decimals)).unwrap_or_default();
        Self { token: Token { symbol, decimals, ..Token::default() }, ..Self::unknown(address) }
    }

    /// The same as [`Self::read`], in the node's word.
    pub(crate) async fn ask_node(reader: &Reader, address: Address) -> Result<Cited<Self>, StepError> {
        let multiplier = ask_node(reader, address, uiMultiplierCall::SELECTOR.into(), Vec::new());
        let Cited { value: token, mut cites } = Token::read(reader, address).await?;
        let multiplier = first_word(&multiplier.await?.noted_in(&mut cites));
        Ok(Cited { value: Self { address, token, multiplier }, cites })
    }

    /// Its name in a sentence. Only a token of the catalogue goes by its symbol alone.
    pub(crate) fn called(&self, network: &Network) -> String {
        match (known_token(network, self.address).and_then(|entry| entry.symbol.clone()), &self.token.symbol) {
            (Some(symbol), _) => symbol,
            (None, Some(symbol)) => format!("{} ({})", text::quoted(symbol), self.address),
            (None, None) => format!("the token {}", self.address),
        }
    }

    /// A raw amount as wallets show it, in base units, if the token has a multiplier.
    pub(crate) fn multiplied(&self, raw: U256) -> Option<String> {
        Some((U512::from(raw) * U512::from(self.multiplier?) / U512::from(UNIT_MULTIPLIER)).to_string())
    }

    /// An amount in words, with both figures if the token has a multiplier.
    pub(crate) fn amount(&self, raw: U256) -> String {
        match self.multiplied(raw) {
            Some(multiplied) => format!("{} (raw: {})", self.token.amount(multiplied), self.token.amount(raw)),
            None => self.token.amount(raw),
        }
    }

    /// A JSON object of [`FIELDS`], followed by the fields of `more`.
    pub(super) fn data(&self, more: Value) -> Value {
        let own = json!({
            "token": self.address.to_string(),
            "symbol": self.token.symbol,
            "decimals": self.token.decimals,
            "multiplier": self.multiplier.map(|multiplier| multiplier.to_string()),
        });
        [own, more].iter().filter_map(Value::as_object).flatten().map(|(name, value)| (name, value.clone())).collect()
    }
}

/// The catalogue's entry, if the address is one of the network's tokens.
pub(crate) fn known_token(network: &Network, address: Address) -> Option<&FixedAddress> {
    known_tokens(network).find_map(|(known, entry)| (known == address).then_some(entry))
}

/// The network's tokens in the catalogue.
pub(super) fn known_tokens(network: &Network) -> impl Iterator<Item = (Address, &FixedAddress)> {
    network.fixed.iter().filter(|entry| entry.symbol.is_some()).filter_map(|entry| Some((entry.evm()?, entry)))
}
