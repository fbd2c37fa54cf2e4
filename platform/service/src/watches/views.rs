//! Watches as their owners give and see them.

use inquest_evidence::{AgentId, RunId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{NoticeKind, Schedule};
use crate::{Change, ErrorCode, ServiceError};

/// A watch to be made.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWatch {
    /// What its notifications call it; the agent's name if left out.
    pub name: Option<String>,
    /// A name, with a version, a range or a digest if wanted. The version that it means now is pinned.
    pub agent: String,
    /// If left out, the network on which the first run finds its subject.
    pub network: Option<String>,
    /// The agent's inputs.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub inputs: Map<String, Value>,
    /// When it runs.
    pub schedule: Schedule,
    /// What it may use in all.
    #[serde(default)]
    pub budget: Budget,
    /// The ids of the destinations that it tells.
    #[serde(default)]
    pub destinations: Vec<String>,
    /// The inputs may go to this version's own hosts, and to the model.
    #[serde(default)]
    pub consent: bool,
}

/// What a watch may use over its whole life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// Needed where runs have a price.
    pub credits: Option<u64>,
    /// Runs that made a report; no limit if left out.
    pub runs: Option<u64>,
}

/// What a watch has used of its budget.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Used {
    /// What its runs were charged.
    pub credits: u64,
    /// Runs that made a report.
    pub runs: u64,
}

/// The part of a watch that never changes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WatchDefinition {
    /// What its notifications call it.
    pub name: String,
    /// The pinned version: its name, number and digest.
    #[schema(value_type = Object)]
    pub agent: AgentId,
    /// Null until a run has found the subject, if none was named.
    pub network: Option<String>,
    /// The agent's inputs.
    #[schema(value_type = Object)]
    pub inputs: Map<String, Value>,
    /// When it runs.
    pub schedule: Schedule,
    /// The ids of the destinations that it tells.
    pub destinations: Vec<String>,
}

/// A watch, and how it stands.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Watch {
    /// Its id.
    pub id: String,
    /// What it runs and whom it tells.
    #[serde(flatten)]
    pub definition: WatchDefinition,
    /// Whether it runs.
    pub status: WatchStatus,
    /// What keeps it from seeing or telling a change, in plain words.
    pub warnings: Vec<String>,
    /// The checks that its latest report could not make.
    pub not_checked: Vec<String>,
    /// What it may use.
    pub budget: Budget,
    /// What it has used.
    pub used: Used,
    /// How many ticks have ended.
    pub ticks: i64,
    /// When the next is due, if it is active.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub next_at: Option<Timestamp>,
    /// When it was made.
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

/// Whether a watch runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WatchStatus {
    /// It does.
    Active,
    /// Its owner paused it.
    Paused,
    /// Its budget ran out, or its agent can no longer run.
    Stopped,
}

/// One line of a watch's history.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Tick {
    /// Its number, from 1.
    pub tick: i64,
    /// When it ended.
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// How it ended.
    pub outcome: TickOutcome,
    /// Its run, unless that was refused.
    #[schema(value_type = Option<String>)]
    pub run: Option<RunId>,
    /// What the run was charged.
    pub charged: u64,
    /// Why it failed.
    pub error: Option<String>,
    /// What was news, gravest first.
    pub changes: Vec<Change>,
    /// What the verified destinations were to be told.
    pub notices: Vec<NoticeKind>,
}

/// How a tick ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TickOutcome {
    /// It made the first report, with which later ones are compared.
    Baseline,
    /// There was no news.
    Unchanged,
    /// Something changed, or could no longer be checked.
    Changed,
    /// Nothing was learnt.
    Failed,
}

/// One notice on its way to one destination.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    /// Its `webhook-id`, and the start of its `Message-ID`.
    pub id: String,
    /// The tick that made it.
    pub tick: i64,
    /// The destination's id.
    pub destination: String,
    /// What it says.
    pub notice: NoticeKind,
    /// How far it got.
    pub status: DeliveryStatus,
    /// How many attempts were started.
    pub attempts: i64,
    /// Why the last one failed.
    pub error: Option<String>,
    /// When it is next tried, or when it ended.
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

/// How far a delivery got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    /// It will be tried, or tried again.
    Pending,
    /// The destination took it.
    Delivered,
    /// It was given up.
    Failed,
}

impl Budget {
    /// Why it does not cover one more run that can cost `price`.
    pub(super) fn shortfall(self, used: Used, price: u64) -> Option<String> {
        match (self.runs, self.credits.map(|credits| credits.saturating_sub(used.credits))) {
            (Some(runs), _) if used.runs >= runs => Some(format!("the watch's budget of {runs} runs is used up")),
            (_, None) if price > 0 => {
                Some(format!("a run can cost {price} credits, and the watch has no budget of credits"))
            }
            (_, Some(left)) if left < price => {
                Some(format!("a run can cost {price} credits, and the watch's budget has {left} left"))
            }
            _ => None,
        }
    }

    pub(super) fn require(self, used: Used, price: u64) -> Result<(), ServiceError> {
        let hint = "give it a larger `budget`, or --max-credits or --max-runs; what it has used counts against that";
        self.shortfall(used, price)
            .map_or(Ok(()), |why| Err(ServiceError::new(ErrorCode::QuoteRequired, why).with_hint(hint)))
    }
}
