use alloy::primitives::{Address, U256};
use inquest_declaration::Severity;
use inquest_engine::text;
use inquest_policies::Network;
use serde_json::{Value, json};

use crate::{
    tools::{ETHER_DECIMALS, ether},
    transaction::warning::Warning,
    wallet::Asset,
};

/// 0.1 ETH, which is a million gas at 100 gwei.
const HIGH_FEE_WEI: u64 = 100_000_000_000_000_000;

/// Something that has a balance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Holding {
    Native,
    Token(Address),
    /// Of ERC-721 or ERC-1155. With no id, only the count is known.
    Nft(Address, Option<U256>),
}

/// A difference, kept as two sums, since a balance can use all 256 bits.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Delta {
    gained: U256,
    lost: U256,
}

/// One party's gain or loss of one holding.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub(crate) party: Address,
    pub(crate) holding: Holding,
    pub(super) delta: Delta,
    pub(crate) is_fee: bool,
}

impl Holding {
    pub(crate) fn token(self) -> Option<Address> {
        match self {
            Self::Native => None,
            Self::Token(token) | Self::Nft(token, _) => Some(token),
        }
    }
}

impl Delta {
    pub(super) fn between([before, after]: [U256; 2]) -> Self {
        Self { gained: after.saturating_sub(before), lost: before.saturating_sub(after) }
    }

    pub(super) fn subtract(&mut self, other: Self) {
        self.gain(other.lost);
        self.lose(other.gained);
    }

    pub(super) fn gain(&mut self, amount: U256) {
        self.gained = self.gained.saturating_add(amount);
    }

    pub(super) fn lose(&mut self, amount: U256) {
        self.lost = self.lost.saturating_add(amount);
    }

    pub(super) fn size(self) -> U256 {
        self.gained.abs_diff(self.lost)
    }

    pub(super) fn is_loss(self) -> bool {
        self.lost > self.gained
    }

    /// In base units, with a sign if it is a loss.
    pub(super) fn signed(self) -> String {
        format!("{}{}", if self.is_loss() { "-" } else { "" }, self.size())
    }
}

impl Change {
    /// `None` if nothing changes.
    pub(crate) fn new(party: Address, holding: Holding, delta: Delta) -> Option<Self> {
        (!delta.size().is_zero()).then_some(Self { party, holding, delta, is_fee: false })
    }

    pub(crate) fn fee(payer: Address, wei: U256) -> Option<Self> {
        Some(Self { is_fee: true, ..Self::new(payer, Holding::Native, Delta::between([wei, U256::ZERO]))? })
    }

    pub(in crate::transaction) fn fee_warning(&self) -> Option<Warning> {
        (self.is_fee && self.delta.size() > U256::from(HIGH_FEE_WEI)).then(|| {
            let title = format!("The fee is very high: {} pays {}", self.party, ether(self.delta.size()));
            Warning::new("high_fee", Severity::High, title)
        })
    }

    /// Words that follow the party.
    pub(crate) fn words(&self, asset: Option<&Asset>, network: &Network) -> String {
        let (size, verb) = (self.delta.size(), if self.delta.is_loss() { "loses" } else { "gains" });
        let Some(asset) = asset else {
            return if self.is_fee {
                format!("pays {} in fees", ether(size))
            } else {
                format!("{verb} {}", ether(size))
            };
        };
        let what = match self.holding {
            Holding::Nft(_, Some(id)) if size == U256::ONE => format!("number {id}"),
            Holding::Nft(_, Some(id)) => format!("{} of number {id}", text::amount(size, 0)),
            Holding::Nft(_, None) => format!("{} with ids unknown", text::amount(size, 0)),
            _ => asset.amount(size),
        };
        format!("{verb} {what} of {}", asset.called(network))
    }

    pub(crate) fn data(&self, asset: Option<&Asset>) -> Value {
        let (kind, id, decimals) = match self.holding {
            Holding::Native => ("native", None, Some(ETHER_DECIMALS)),
            Holding::Token(_) => ("token", None, asset.and_then(|asset| asset.token.decimals)),
            Holding::Nft(_, id) => ("nft", id, None),
        };
        let sign = if self.delta.is_loss() { "-" } else { "" };
        let shown = asset.and_then(|asset| asset.multiplied(self.delta.size()));
        let mut data = json!({
            "party": self.party.to_string(),
            "asset": asset.map_or("native".into(), |asset| asset.address.to_string()),
            "kind": kind,
            "token_id": id.map(|id| id.to_string()),
            "amount": self.delta.signed(),
            "symbol": asset.map_or(Some("ETH"), |asset| asset.token.symbol.as_deref()),
            "decimals": decimals,
            "multiplier": asset.and_then(|asset| asset.multiplier).map(|multiplier| multiplier.to_string()),
            "multiplied_amount": shown.map(|shown| format!("{sign}{shown}")),
            "is_fee": self.is_fee.then_some(true),
        });
        data.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        data
    }
}
