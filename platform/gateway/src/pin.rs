//! The block that a run reads, and how far its header can be believed.

use alloy::primitives::{B256, U64};
use inquest_evidence::{Delivery, Pin, PinnedBlock};
use inquest_policies::{Family, Network};
use serde::{Deserialize, Serialize};

use crate::{
    Header, Identity,
    ledger::{Ledger, Unusable},
    trust::Check,
    wire::{self, Request, seal},
};

/// Which block a run reads, and how its reads are checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// The EVM block to pin; the newest if `None`.
    pub block: Option<BlockId>,
    /// Whether accounts and slots are checked against Merkle proofs.
    pub prove: bool,
    /// Whether a second provider is asked too.
    pub cross_check: bool,
}

/// An EVM block as the user names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum BlockId {
    /// By height.
    Number(u64),
    /// By hash, for which the user then vouches.
    Hash(B256),
}

/// Who says that the pinned block's hash is the chain's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Voucher {
    /// The node that was read.
    OneProvider,
    /// That node and another.
    TwoProviders,
    /// The user, who gave the hash.
    User,
}

/// A run's pin, decoded and checked.
#[derive(Debug)]
pub(crate) struct Anchor {
    pub(crate) pin: Pin,
    pub(crate) header: Option<Header>,
    /// If the run proves: the state root that the block's hash commits to.
    pub(crate) root: Option<Result<B256, Check>>,
    /// If a second provider was asked for the header: how it compares.
    pub(crate) second: Option<Check>,
}

impl Anchor {
    /// From the replies that give the chain's identity and, on EVM, the header.
    pub(crate) fn decode(pin: Pin, ledger: &Ledger, network: &Network, terms: Terms) -> Result<Self, Unusable> {
        let family = network.family();
        let (identity, item) = match (family, ledger.get_all(&pin.items)?.as_slice()) {
            (Family::Evm, [identity, header]) => (*identity, Some(*header)),
            (Family::Solana, [identity]) => (*identity, None),
            _ => return Err(Unusable::Mismatch("the pin cites the wrong number of items".into())),
        };
        Identity::request(family).check(identity)?;
        Identity::check(identity, network).map_err(Unusable::Mismatch)?;
        let Some(item) = item else {
            return Ok(Self { pin: Pin { block: None, second: None, ..pin }, header: None, root: None, second: None });
        };
        wire::evm::header_request(terms.block).check(item)?;
        let header = wire::evm::header(item, terms.block)?;

        let compare = |delivery: &Delivery| match second_header(delivery, ledger, header.number) {
            Ok((source, _)) if source == item.header.source => Ok(Check::same_provider()),
            Ok((_, other)) if other == header => Ok(Check::Passed),
            Ok((source, other)) => Ok(Check::Failed(format!(
                "{} and {source} give different headers for block {}, under the hashes {} and {}",
                item.header.source, header.number, header.hash, other.hash
            ))),
            Err(unusable) => Check::unmade(unusable),
        };
        let second = pin.second.as_ref().filter(|_| terms.cross_check).map(compare).transpose()?;
        let block = PinnedBlock { number: header.number, hash: header.hash.to_string(), timestamp: header.timestamp };
        let root = terms.prove.then(|| seal::state_root(item, &header));
        Ok(Self { pin: Pin { block: Some(block), ..pin }, header: Some(header), root, second })
    }

    /// The height by which a pin's header was asked for, if it was.
    pub(crate) fn height_asked(pin: &Pin, ledger: &Ledger) -> Option<BlockId> {
        let request = Request::of(ledger.get(*pin.items.last()?).ok()?).ok()?;
        request.params().map(|(number, _): (U64, bool)| BlockId::Number(number.to()))
    }

    /// `None` if there is no block, or its header is disputed.
    pub(crate) fn voucher(&self, terms: Terms) -> Option<Voucher> {
        self.header.as_ref().filter(|_| self.dispute().is_none()).map(|_| match (terms.block, &self.second) {
            (Some(BlockId::Hash(_)), _) => Voucher::User,
            (_, Some(Check::Passed)) => Voucher::TwoProviders,
            _ => Voucher::OneProvider,
        })
    }

    /// What speaks against the header. Every read rests on it.
    pub(crate) fn dispute(&self) -> Option<&str> {
        let of_root = self.root.as_ref().and_then(|root| root.as_ref().err());
        of_root.into_iter().chain(&self.second).find_map(Check::dispute)
    }
}

fn second_header<'l>(delivery: &Delivery, ledger: &'l Ledger, number: u64) -> Result<(&'l str, Header), Unusable> {
    let (item, block) = (ledger.only_item(delivery)?, Some(BlockId::Number(number)));
    wire::evm::header_request(block).check(item)?;
    Ok((&item.header.source, wire::evm::header(item, block)?))
}
