//! Finds out what a node can do, by sending it the requests that runs send. They name nobody's address.

mod evm;
mod solana;

use std::time::Duration;

use futures::future::try_join_all;
use inquest_evidence::{Item, ItemId};
use inquest_policies::{Family, Network, Span};
use serde::Serialize;
use tokio::time::Instant;

use crate::{
    Endpoint, EndpointLimits, Fault, Header, Identity, NodeError,
    answer::Answer,
    ledger::Unusable,
    read::Read,
    transport::{Link, Outcome},
    wire::{self, Request},
};

/// Something that runs ask of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ability {
    /// Slots and calls at a block that is named by its hash.
    ReadsByHash,
    /// Several requests in one.
    Batches,
    /// Bulk reads.
    StateOverrides,
    /// `eth_createAccessList`.
    AccessLists,
    /// Merkle proofs that lead to the block's hash.
    Proofs,
    /// State at earlier blocks.
    OldState,
    /// One contract's logs, over the whole chain.
    LogRanges,
    /// Logs that name no contract.
    LogsOfAnyContract,
    /// `eth_simulateV1`.
    EvmSimulation,
    /// `getTokenLargestAccounts`.
    LargestAccounts,
    /// `getTokenAccountsByOwner`.
    TokenAccounts,
    /// `getSignaturesForAddress`.
    Signatures,
    /// `getTransaction`.
    Transactions,
    /// `simulateTransaction`.
    SolanaSimulation,
}

/// How far a node has an ability.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// As far as it was asked.
    Full,
    /// It served this many requests or blocks, and refused more.
    UpTo(u64),
}

/// Why an ability was not shown. Each holds the reason, without secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Miss {
    /// The node will not do it, or does it wrongly.
    Refused(String),
    /// The node failed, or could not be reached.
    Down(String),
    /// The node was busy or slow, or the question could not be put.
    Unclear(String),
}

/// A node's newest block or slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    /// Its height.
    pub number: u64,
    /// Seconds since 1970.
    pub timestamp: i64,
}

/// What was learnt of a node that is on the right chain.
#[derive(Debug)]
pub struct Examination {
    /// The quicker of its first two round trips.
    pub latency: Duration,
    /// Where it stands.
    pub head: Head,
    /// What came of each question.
    pub abilities: Vec<(Ability, Result<Extent, Miss>)>,
}

/// Puts questions to one node. Each travels alone, so that no refusal hides another answer.
#[derive(Clone, Copy, Debug)]
pub struct Probe<'a> {
    /// The node.
    pub endpoint: &'a Endpoint,
    /// How long one question may take, with its retries.
    pub patience: Span,
}

impl From<Unusable> for Miss {
    fn from(unusable: Unusable) -> Self {
        Self::Refused(unusable.to_string())
    }
}

impl From<&NodeError> for Miss {
    fn from(error: &NodeError) -> Self {
        let kind = match error.fault() {
            Fault::Denied | Fault::Pruned => Self::Refused,
            // A refusal over gas or time is of this one call, and not of its method.
            Fault::Rejected if error.refuses_overrides() => Self::Refused,
            Fault::Transient => Self::Down,
            Fault::Rejected | Fault::Reverted | Fault::BatchTooLarge | Fault::TooWide | Fault::Throttled => {
                Self::Unclear
            }
        };
        kind(error.to_string())
    }
}

impl Probe<'_> {
    /// Which chain the node is on, of either family.
    pub async fn identify(self) -> Result<Identity, Miss> {
        let of_family =
            async |family| Identity::of(&self.ask(Identity::request(family)).await?, family).map_err(Miss::Refused);
        match of_family(Family::Evm).await {
            Err(refusal @ Miss::Refused(_)) => match of_family(Family::Solana).await {
                Err(Miss::Refused(_)) => Err(refusal),
                identity => identity,
            },
            identity => identity,
        }
    }

    /// Fails unless the node is one of `network` and gives its newest state. It is then asked the rest at once.
    pub async fn examine(self, network: &Network) -> Result<Examination, Miss> {
        let family = network.family();
        let (identity, first_trip) = timed(self.ask(Identity::request(family))).await;
        Identity::check(&identity?, network).map_err(Miss::Refused)?;
        let mut examination = match family {
            Family::Evm => evm::examine(self).await,
            Family::Solana => solana::examine(self).await,
        }?;
        examination.latency = examination.latency.min(first_trip);
        Ok(examination)
    }

    /// The largest batch that is taken, of the sizes that a run would try.
    async fn batches(self, family: Family) -> Result<Extent, Miss> {
        let request = Identity::request(family);
        let wanted = self.endpoint.batch_size().min(EndpointLimits::OWN.batch_size);
        let mut size = wanted;
        let mut miss = Miss::Unclear("its batch_size is 1, so no batch was tried".into());
        while size > 1 {
            // The cap keeps a refused batch from being sent again in pieces.
            let link = Link::new(self.patience, size as u32);
            let outcomes = link.send(self.endpoint, &vec![&request; size], true).await;
            if outcomes.iter().all(|outcome| outcome.as_ref().is_ok_and(|reply| reply.error.is_none())) {
                return Ok(if size == wanted { Extent::Full } else { Extent::UpTo(size as u64) });
            }
            let error = link.take_replies().iter().find_map(|reply| reply.error.as_ref().map(ToString::to_string));
            let reason = error.unwrap_or_else(|| "no whole reply came".into());
            if self.endpoint.batch_size() >= size {
                return Err(Miss::Unclear(reason));
            }
            (size, miss) = (self.endpoint.batch_size(), Miss::Refused(reason));
        }
        Err(miss)
    }

    /// Sends a read as a run would, and decodes its replies as a run would.
    async fn read(self, read: &Read, pinned: Option<&Header>) -> Result<Answer, Miss> {
        let requests = wire::requests(read, pinned).map_err(Miss::Unclear)?;
        let items = try_join_all(requests.into_iter().map(|request| self.ask(request))).await?;
        Ok(wire::decode(read, &Vec::from_iter(&items), pinned)?)
    }

    async fn serves(self, read: Read, pinned: Option<&Header>) -> Result<Extent, Miss> {
        self.read(&read, pinned).await.map(|_| Extent::Full)
    }

    /// A reply that is no error.
    async fn ask(self, request: Request) -> Result<Item, Miss> {
        let link = self.link();
        let outcome = link.send(self.endpoint, &[&request], true).await.pop();
        self.judge(&link, outcome.unwrap_or_else(|| Err(String::new())))
    }

    fn judge(self, link: &Link, outcome: Outcome) -> Result<Item, Miss> {
        match outcome {
            Ok(reply) => reply.error.as_ref().map_or_else(|| Ok(reply.to_item(ItemId::Input)), |it| Err(it.into())),
            Err(_) if link.is_late() => Err(Miss::Unclear(format!("no answer came within {}", self.patience))),
            Err(reason) => Err(Miss::Down(reason)),
        }
    }

    fn link(self) -> Link {
        Link::new(self.patience, u32::MAX)
    }
}

async fn timed<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let start = Instant::now();
    (work.await, start.elapsed())
}
