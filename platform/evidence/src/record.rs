use std::{collections::BTreeMap, fmt, str::FromStr};

use bytes::Bytes;
use inquest_policies::Rule;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};
use uuid::Uuid;

use crate::{Digest, GuestRecord, ItemHeader, ItemId, Modules};

/// A run's id: a UUID that sorts by time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId(Uuid);

/// One immutable version of an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentId {
    /// `publisher/agent`.
    pub name: String,
    /// Its semantic version.
    pub version: String,
    /// The hash of its canonical declaration.
    pub digest: Digest,
}

/// How far a run got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Every check that applies ended `found` or `not_found`.
    Complete,
    /// Something could not be checked.
    Partial,
    /// The node answered none of the run's reads.
    Failed,
}

/// Everything that a run depended on and produced. Its JSON bytes are what the log commits to.
///
/// The parts whose form can change with a release are kept as plain JSON, so that every later release
/// can still read the record and check it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    /// The run.
    pub run: RunId,
    /// Who ran it.
    pub account: String,
    /// The release of Inquest that ran it.
    pub release: String,
    /// The revision of the engine and of each declared tool.
    pub revisions: BTreeMap<String, u32>,
    /// What ran.
    pub agent: AgentId,
    /// The id of the network that it read.
    pub network: String,
    /// That network's entry in the catalogue.
    pub catalogue: Box<RawValue>,
    /// The operator's policy.
    pub policy: Box<RawValue>,
    /// The inputs, normalised.
    pub inputs: Map<String, Value>,
    /// The addresses by which it is found: its inputs, and those that its transactions name.
    #[serde(default)]
    pub subjects: Vec<String>,
    /// How it was asked to read.
    pub options: Box<RawValue>,
    /// When it started.
    pub started_at: Timestamp,
    /// When its last step ended.
    pub finished_at: Timestamp,
    /// How far it got.
    pub status: Status,
    /// What it learnt before its first read. `None` if no read was allowed.
    pub pin: Option<Pin>,
    /// The round during which time ran out. Every later one was refused.
    pub deadline_round: Option<u32>,
    /// The JSON-RPC members really sent.
    pub requests: u32,
    /// Every reply.
    pub items: Vec<ItemHeader>,
    /// Every allowed read, in the order judged.
    pub reads: Vec<ReadEntry>,
    /// Everything that the policy refused.
    pub refusals: Vec<StepRefusal>,
    /// Its scripts and modules.
    #[serde(default, skip_serializing_if = "GuestRecord::is_empty")]
    pub guests: GuestRecord,
    /// The hash of the report.
    pub report: Digest,
}

/// The chain's identity and, on EVM, the block that the run reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    /// The replies that it rests on: the identity, then the header.
    pub items: Vec<ItemId>,
    /// `None` on Solana, which cannot be pinned.
    pub block: Option<PinnedBlock>,
    /// A second provider's header at the same height, if one was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second: Option<Delivery>,
}

/// The one block that an EVM run reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinnedBlock {
    /// Its height.
    pub number: u64,
    /// Its hash, in hex.
    pub hash: String,
    /// Its time, in seconds since 1970.
    pub timestamp: u64,
}

/// One allowed read and where its answer is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadEntry {
    /// The step that asked first.
    pub step: String,
    /// The round that judged it, from 1.
    pub round: u32,
    /// What was asked.
    pub read: Box<RawValue>,
    /// What came of it.
    pub outcome: Delivery,
    /// What came of asking for its Merkle proof, if one was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Delivery>,
    /// What a second provider answered, if one was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second: Option<Delivery>,
}

/// What came of an allowed read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// These replies, which may be errors, answer it.
    Items(Vec<ItemId>),
    /// One position in a reply that answers many reads.
    Bulk {
        /// The reply.
        item: ItemId,
        /// The position, from 0.
        place: u32,
        /// The reply that gives the nonce, for a read of a whole account.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        nonce: Option<ItemId>,
    },
    /// No reply came, for this reason.
    Undelivered(String),
}

/// A refusal and the step that it met.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StepRefusal {
    /// The step's id; `None` if the report as a whole was refused.
    pub step: Option<String>,
    /// The rule.
    pub rule: Rule,
    /// What was asked and what the rule allows.
    pub message: String,
}

/// A finished run as the exact bytes that are hashed, stored and exported.
#[derive(Clone, Debug)]
pub struct SealedRun {
    /// The record, parsed from or serialised to `record_json`.
    pub record: RunRecord,
    /// The bytes that the log's leaf commits to.
    pub record_json: String,
    /// The canonical declaration, which hashes to `record.agent.digest`.
    pub declaration: String,
    /// The report, which hashes to `record.report`.
    pub report_json: String,
    /// The body of each of `record.items`, in the same order.
    pub bodies: Vec<Bytes>,
    /// The file of each of `record.guests.modules`.
    pub modules: Modules,
}

/// What the log holds for a published version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publication {
    /// The version.
    pub agent: AgentId,
    /// Who published it.
    pub account: String,
    /// When.
    pub published_at: Timestamp,
}

/// What the log holds for a change to a published version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amendment {
    /// The version.
    pub agent: AgentId,
    /// Who published it, and now changed it.
    pub account: String,
    /// What became of it.
    pub kind: AmendmentKind,
    /// The publisher's words; may be empty.
    pub reason: String,
    /// When.
    pub made_at: Timestamp,
}

/// What can become of a published version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AmendmentKind {
    /// Every account can see it.
    Public,
    /// Only its publisher can, as at first.
    Private,
    /// It no longer runs.
    Withdrawn,
}

impl AmendmentKind {
    /// Its name in records and in the store.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Public => "public",
            Self::Private => "private",
            Self::Withdrawn => "withdrawn",
        }
    }
}

impl SealedRun {
    /// The bytes of all its parts.
    pub fn size(&self) -> usize {
        let files: usize = self.bodies.iter().chain(self.modules.values()).map(Bytes::len).sum();
        self.record_json.len() + self.declaration.len() + self.report_json.len() + files
    }
}

impl RunId {
    /// A new id, later than every id that this process made before.
    pub fn now() -> Self {
        Self(Uuid::now_v7())
    }
}

impl FromStr for RunId {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, uuid::Error> {
        text.parse().map(Self)
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Status {
    /// Its name in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Partial => "partial",
            Self::Failed => "failed",
        }
    }
}

impl Delivery {
    /// The replies that it points at, each with the read's place in it if it answers many.
    pub fn places(&self) -> Vec<(ItemId, Option<u32>)> {
        match self {
            Self::Items(items) => items.iter().map(|item| (*item, None)).collect(),
            Self::Bulk { item, place, nonce } => {
                [(*item, Some(*place))].into_iter().chain(nonce.map(|nonce| (nonce, None))).collect()
            }
            Self::Undelivered(_) => Vec::new(),
        }
    }
}

impl ReadEntry {
    /// Every reply that it points at, each with the read's place in it if it answers many.
    pub fn places(&self) -> impl Iterator<Item = (ItemId, Option<u32>)> {
        [&self.outcome].into_iter().chain(&self.proof).chain(&self.second).flat_map(Delivery::places)
    }

    /// Every reply that it points at.
    pub fn items(&self) -> impl Iterator<Item = ItemId> {
        self.places().map(|(item, _)| item)
    }
}
