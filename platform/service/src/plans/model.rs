//! A plan as its users see it.

use inquest_engine::ReportFinding;
use inquest_evidence::{Actor, RunId};
use inquest_evm::{UnsignedCall, WalletFormat};
use inquest_web::WebChange;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Intent;

/// An ordered list of intents, approved or rejected as a whole.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    /// Its id, title and status.
    #[serde(flatten)]
    pub summary: PlanSummary,
    /// What can be done now, in words.
    pub next: String,
    /// The account and the key that submitted it.
    #[schema(value_type = Object)]
    pub submitted_by: Actor,
    /// The account and the key that approved it. The key is null for a person at the terminal.
    #[schema(value_type = Option<Object>)]
    pub approved_by: Option<Actor>,
    /// Its steps, in order.
    pub steps: Vec<PlanStep>,
}

/// One line of the list of plans.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanSummary {
    /// Its id.
    pub plan: String,
    /// What its submitter says that it is for. Nothing checks this.
    pub title: Option<String>,
    /// Where it stands.
    pub status: PlanStatus,
    /// When it was submitted.
    #[schema(value_type = String)]
    pub submitted_at: Timestamp,
    /// After this it cannot be approved or advanced.
    #[schema(value_type = String)]
    pub expires_at: Timestamp,
}

/// Where a plan stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    /// It waits for a person.
    Pending,
    /// Its steps may run.
    Approved,
    /// Every step succeeded.
    Completed,
    /// A step failed.
    Failed,
    /// A person said no.
    Rejected,
    /// It was called off.
    Revoked,
    /// Its time ran out.
    Expired,
}

/// One intent of a plan, and what became of it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanStep {
    /// What the approval binds.
    #[serde(flatten)]
    pub proposal: Proposal,
    /// Where it stands.
    pub status: PlanStepStatus,
    /// For a transaction that was started, what the wallet gets.
    pub handover: Option<Handover>,
    /// How it ended.
    pub outcome: Option<StepOutcome>,
}

/// An intent, and what it would do.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    /// The call of the agent.
    pub intent: Intent,
    /// Its `transaction` or its `request`; null for an agent that only reads.
    #[schema(value_type = Option<Object>)]
    pub write: Option<Write>,
    /// What the agent found as it built that.
    pub rehearsal: Option<Preview>,
    /// For a transaction, what `inquest/transaction` found.
    pub effects: Option<Preview>,
    /// The numbers of the earlier steps on top of which it was simulated, from 1.
    pub simulated_after: Vec<usize>,
}

/// The one thing that a write agent's run asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Write {
    /// A transaction, which a wallet sends.
    Transaction(Box<UnsignedCall>),
    /// A web request, which Inquest sends.
    Request(WebChange),
}

/// The findings of a run that was made for the approver.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    /// The run, which holds the evidence.
    #[schema(value_type = String)]
    pub run: RunId,
    /// The block that it read.
    pub block: Option<u64>,
    /// As in its report, without the call trace.
    #[schema(value_type = Vec<Object>)]
    pub findings: Vec<ReportFinding>,
}

/// Where a step stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlanStepStatus {
    /// It has not started.
    Waiting,
    /// It is running, or waits for its receipt.
    Started,
    /// It did what was approved.
    Succeeded,
    /// It failed, or nobody knows how it ended.
    Failed,
}

/// An approved transaction, ready for a wallet.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Handover {
    /// `rawTx`, `erc681`, `eip5792`, `walletconnect` or `safe`.
    #[schema(value_type = String)]
    pub format: WalletFormat,
    /// Text for the first two, and JSON for the others. Null once the step has ended or the plan is closed.
    pub payload: Value,
    /// Its gas limit.
    pub gas: u64,
    /// Only a receipt from a later block counts.
    pub after_block: u64,
    /// The run that built it.
    #[schema(value_type = String)]
    pub run: RunId,
}

/// How a step ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct StepOutcome {
    /// Whether the plan can go on.
    pub success: bool,
    /// What happened, in words.
    pub message: String,
    /// The run that read the receipt, that built the request, or that was the step itself.
    #[schema(value_type = Option<String>)]
    pub run: Option<RunId>,
    /// The mined transaction's hash.
    pub transaction: Option<String>,
    /// The mined transaction's block.
    pub block: Option<u64>,
    /// The HTTP status of a web request's reply.
    pub status: Option<u16>,
    /// The start of that reply, with any key redacted.
    pub reply: Option<String>,
}

impl PlanStatus {
    /// Its name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Rejected => "rejected",
            Self::Revoked => "revoked",
            Self::Expired => "expired",
        }
    }

    pub(super) fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Approved)
    }
}

impl Plan {
    /// The first step that has not succeeded, and its position.
    pub fn current(&self) -> Option<(usize, &PlanStep)> {
        self.steps.iter().enumerate().find(|(_, step)| step.status != PlanStepStatus::Succeeded)
    }
}

impl Proposal {
    pub(super) fn call(&self) -> Option<&UnsignedCall> {
        if let Some(Write::Transaction(call)) = &self.write { Some(call) } else { None }
    }
}
