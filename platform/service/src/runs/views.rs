//! What is asked and told of submitted runs.

use std::sync::Arc;

use inquest_engine::{BlockId, Report};
use inquest_evidence::{AgentId, RunId, Status};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use crate::{ErrorCode, ServiceError, Stage};

/// A run to be made. It reads from the operator's nodes: it cannot name one, or a file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    /// A name, with a version, a range or a digest if wanted.
    pub agent: String,
    /// The network; searched for if left out.
    pub network: Option<String>,
    /// The agent's inputs.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub inputs: Map<String, Value>,
    /// The EVM block, by number or hash; the newest if left out.
    #[schema(value_type = Option<Value>)]
    pub block: Option<BlockId>,
    /// Checks accounts and slots against Merkle proofs.
    #[serde(default)]
    pub prove: bool,
    /// Asks a second provider too.
    #[serde(default)]
    pub cross_check: bool,
    /// The run fails unless it ends within this time, waiting included. The operator's deadline is the most.
    #[schema(minimum = 1)]
    pub deadline_seconds: Option<u32>,
    /// Accepts this quote.
    pub quote: Option<String>,
    /// Accepts the price if it is at most this, with or without a quote.
    pub max_credits: Option<u64>,
    /// The inputs may go to this version's own hosts, and to the model.
    #[serde(default)]
    pub consent: bool,
}

/// How a submitted run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    /// It is stored, and waits for its turn.
    Queued,
    /// It is at work.
    Running,
    /// Its report checked everything.
    Complete,
    /// Its report could not check something.
    Partial,
    /// It has no report, or no node answered. It is not charged.
    Failed,
    /// Its owner stopped it. It is not charged.
    Cancelled,
}

/// A submitted run, without its report.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunView {
    /// Its id.
    #[schema(value_type = String)]
    pub run: RunId,
    /// How it stands.
    pub status: RunStatus,
    /// What runs: its name, version and digest.
    #[schema(value_type = Object)]
    pub agent: AgentId,
    /// Its network, once that is known.
    pub network: Option<String>,
    /// When it was accepted.
    #[schema(value_type = String, format = DateTime)]
    pub submitted_at: Timestamp,
    /// When it ended.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub ended_at: Option<Timestamp>,
    /// What it cost, if it had a price and has ended.
    pub charged: Option<u64>,
    /// Why it failed without a report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<RunFailure>,
}

/// Why a run has no report.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunFailure {
    /// For programs.
    pub code: ErrorCode,
    /// The cause.
    pub message: String,
    /// The fix.
    pub hint: Option<String>,
}

/// A run's report, or how it stands without one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RunState {
    /// It is in the log.
    Reported(Arc<Report>),
    /// It has not ended, was cancelled, or failed before it had a report.
    Unreported(Box<RunView>),
}

/// One moment of a run.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunProgress {
    /// Its id.
    #[schema(value_type = String)]
    pub run: RunId,
    /// How it stands.
    pub status: RunStatus,
    /// While it runs: `{"searching": [network]}`, `{"reading": {"steps", "calls"}}` or `"storing"`.
    #[schema(value_type = Option<Value>)]
    pub stage: Option<Stage>,
}

/// Which submitted runs to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunListQuery {
    /// Only those that stand so.
    #[param(inline)]
    pub status: Option<RunStatus>,
    /// Only those of the agent with this name.
    pub agent: Option<String>,
}

impl RunStatus {
    pub(super) const ALL: [Self; 6] =
        [Self::Queued, Self::Running, Self::Complete, Self::Partial, Self::Failed, Self::Cancelled];

    /// Its name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Complete => "complete",
            Self::Partial => "partial",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    /// Whether it will never change again.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl From<Status> for RunStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Complete => Self::Complete,
            Status::Partial => Self::Partial,
            Status::Failed => Self::Failed,
        }
    }
}

impl RunState {
    /// How the run stands.
    pub fn status(&self) -> RunStatus {
        match self {
            Self::Reported(report) => report.status.into(),
            Self::Unreported(view) => view.status,
        }
    }

    /// The report, or why there is none.
    pub fn into_report(self) -> Result<Arc<Report>, ServiceError> {
        let RunView { run, status, error, .. } = match self {
            Self::Reported(report) => return Ok(report),
            Self::Unreported(view) => *view,
        };
        let without =
            || ServiceError::new(ErrorCode::Conflict, format!("run {run} is {}, and has no report", status.as_str()));
        Err(error.map_or_else(without, ServiceError::from))
    }
}

impl From<RunFailure> for ServiceError {
    fn from(RunFailure { code, message, hint }: RunFailure) -> Self {
        Self { hint, ..Self::new(code, message) }
    }
}
