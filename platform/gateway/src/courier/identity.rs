//! Which chain a node is on.

use std::{fmt, sync::Arc};

use inquest_evidence::{Item, ItemId};
use inquest_policies::{Catalogue, Chain, Family, Network, Span};

use super::ConnectError;
use crate::{
    BlockId, Draft, Endpoint,
    transport::{Link, Outcome},
    wire::{self, Request},
};

/// What a node says that it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// An EVM node's chain id.
    ChainId(u64),
    /// A Solana node's genesis hash.
    Genesis(String),
}

/// A node's first replies, asked for before the run's network was known. The run pins its block with them.
#[derive(Clone, Debug)]
pub struct Greeting {
    /// What the node says that it is.
    pub identity: Identity,
    answered: Vec<(Request, Outcome)>,
    link: Arc<Link>,
}

/// Asks a node which chain of `family` it is on and, in the same round trip, for the header of `block` and the
/// access lists of `drafts`. The caller must have judged those.
pub async fn greet(
    endpoint: &Endpoint,
    family: Family,
    block: Option<BlockId>,
    drafts: &[Draft],
    time_limit: Span,
) -> Result<Greeting, ConnectError> {
    let link = Arc::new(Link::new(time_limit, u32::MAX));
    let mut requests = Greeting::requests(family, block);
    requests.extend(drafts.iter().map(|draft| wire::transaction::access_list_request(draft, block)));
    let outcomes = link.send(endpoint, &Vec::from_iter(&requests), false).await;
    let first = outcomes.first().cloned().unwrap_or_else(|| Err(String::new()));
    let identity = first.and_then(|reply| Identity::of(&reply.to_item(ItemId::Input), family));
    let answered = requests.into_iter().zip(outcomes).collect();
    Ok(Greeting { identity: identity.map_err(|reason| ConnectError(vec![reason]))?, answered, link })
}

impl Greeting {
    pub(super) fn requests(family: Family, block: Option<BlockId>) -> Vec<Request> {
        let header = (family == Family::Evm).then(|| wire::evm::header_request(block));
        [Identity::request(family)].into_iter().chain(header).collect()
    }

    /// Counts its requests and replies as the run's own.
    pub(super) fn join(self, link: &Link) -> Vec<(Request, Outcome)> {
        link.absorb(&self.link);
        self.answered
    }
}

impl Identity {
    /// The catalogue's network for it. A Solana cluster that is not public is `local-solana`.
    pub fn network(&self) -> Option<&'static Network> {
        let catalogue = Catalogue::built_in();
        match self {
            Self::ChainId(id) => catalogue.by_chain_id(*id),
            Self::Genesis(hash) => catalogue.by_genesis(hash).or_else(|| catalogue.find("local-solana").ok()),
        }
    }

    pub(crate) fn request(family: Family) -> Request {
        match family {
            Family::Evm => wire::evm::chain_id_request(),
            Family::Solana => wire::solana::genesis_request(),
        }
    }

    pub(crate) fn of(item: &Item, family: Family) -> Result<Self, String> {
        let identity = match family {
            Family::Evm => wire::evm::small_quantity(item).map(Self::ChainId),
            Family::Solana => {
                wire::parse::<inquest_policies::SolanaAddress>(item).map(|hash| Self::Genesis(hash.to_string()))
            }
        };
        identity.map_err(|reason| {
            format!("{} does not answer as a node of the {family} family: {reason}", item.header.source)
        })
    }

    /// Fails unless `item` shows that its source is a node of `network`.
    pub(crate) fn check(item: &Item, network: &Network) -> Result<(), String> {
        let identity = Self::of(item, network.family())?;
        let is_right = match (&network.chain, &identity) {
            (Chain::Evm { id, .. }, Self::ChainId(found)) => id == found,
            (Chain::Solana { genesis: Some(genesis) }, Self::Genesis(found)) => genesis == found,
            (Chain::Solana { genesis: None }, Self::Genesis(found)) => {
                Catalogue::built_in().by_genesis(found).is_none()
            }
            _ => false,
        };
        if is_right {
            Ok(())
        } else {
            Err(format!("{} is on another chain: {identity}, not {}", item.header.source, network.id))
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ChainId(id) => write!(f, "chain id {id}"),
            Self::Genesis(hash) => write!(f, "genesis hash {hash}"),
        }?;
        self.network().map_or(Ok(()), |network| write!(f, " ({})", network.id))
    }
}
