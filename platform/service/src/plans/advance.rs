//! Starts a plan's next step: once, in order, and only as it was approved.

use std::sync::Arc;

use inquest_evidence::Status;
use inquest_evm::UnsignedCall;
use inquest_web::WebChange;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Entry, Handover, Intent, Journal, Plan, PlanStatus, PlanStepStatus, Preview, StepOutcome, Write, mismatch,
    rehearse::{RUN_SECONDS, Runner, found, gap_in},
    send::SEND_SECONDS,
};
use crate::{Caller, ErrorCode, Scope, Service, ServiceError, outage::through_outage};

/// How long after its own time limit a step's ending may take to be logged.
const GRACE_SECONDS: u32 = 90;
/// EIP-7825's cap on one transaction, which an estimate's margin must not pass.
const GAS_CAP: u64 = 1 << 24;

/// A request to run a plan's next step.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StartRequest {
    /// The step's intent, exactly as it was approved.
    pub intent: Intent,
    /// The step's number, from 1. With it, a repeated request cannot start a later step that has the same intent.
    pub step: Option<usize>,
    /// The most that each of its runs may cost, where runs have a price.
    pub max_credits: Option<u64>,
}

/// `evm.tx.result`.
#[derive(Deserialize)]
struct Simulated {
    success: bool,
    gas_used: u64,
    revert: Option<String>,
}

/// The step whose turn it is.
struct Turn<'a> {
    runner: Runner<'a>,
    journal: &'a Journal,
    step: usize,
    intent: &'a Intent,
}

impl Service {
    /// Runs the next step. A transaction is handed over and waits for its receipt; anything else runs to its end.
    pub async fn start_step(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        request: StartRequest,
    ) -> Result<Plan, ServiceError> {
        caller.require(Scope::Run)?;
        let journal = &self.journal(caller, id).await?;
        journal.require(PlanStatus::Approved)?;
        let (step, approved) = check_turn(&journal.plan, &request)?;
        let runner =
            Runner { service: self, caller, plan: &journal.plan.summary.plan, max_credits: request.max_credits };
        let turn = Turn { runner, journal, step, intent: &request.intent };
        let Some(approved) = approved else { return turn.read().await };

        turn.runner.require_price([&*self.runnable(caller, &turn.intent.to_run().agent).await?])?;
        // The agent decides on the chain as it is now, and the earlier steps have changed that.
        let (built, rehearsal) = turn.runner.rehearse(turn.intent).await?;
        let differences = match (approved, &built) {
            (Write::Transaction(approved), Write::Transaction(built)) if approved.format == built.format => {
                approved.differences(&built.transaction)
            }
            _ if *approved == built => Vec::new(),
            (Write::Request(_), Write::Request(_)) => vec!["request"],
            _ => vec!["format"],
        };
        if !differences.is_empty() {
            let parts = differences.join(" and ");
            return Err(mismatch(format!(
                "the agent now builds something else than was approved: its {parts} changed"
            )));
        }
        match built {
            Write::Transaction(call) => turn.hand_over(&call, &rehearsal).await,
            Write::Request(change) => turn.send(&change, &rehearsal).await,
        }
    }
}

/// The position of the step that a request may start, and what was approved for it.
fn check_turn<'p>(plan: &'p Plan, request: &StartRequest) -> Result<(usize, Option<&'p Write>), ServiceError> {
    let (position, step) = plan.current().ok_or_else(|| mismatch("no step is left"))?;
    let (number, differences) = (position + 1, step.proposal.intent.differences(&request.intent));
    let meant = request.step.or_else(|| {
        let own = plan.steps.iter().position(|other| other.proposal.intent == request.intent)?;
        (!differences.is_empty()).then_some(own + 1)
    });
    match meant {
        Some(meant) if !(1..=plan.steps.len()).contains(&meant) => Err(mismatch(format!("there is no step {meant}"))),
        Some(meant) if meant < number => Err(mismatch(format!("step {meant} has run already, and runs only once"))),
        Some(meant) if meant > number => Err(mismatch(format!("step {meant} must wait until step {number} succeeds"))),
        _ if !differences.is_empty() => {
            Err(mismatch(format!("the intent differs from step {number} in its {}", differences.join(" and "))))
        }
        _ if step.status != PlanStepStatus::Waiting => {
            let message = format!("step {number} has started already, and runs only once");
            Err(ServiceError::new(ErrorCode::Conflict, message).with_hint(&plan.next))
        }
        _ => Ok((position, step.proposal.write.as_ref())),
    }
}

impl Turn<'_> {
    async fn hand_over(&self, call: &UnsignedCall, rehearsal: &Preview) -> Result<Plan, ServiceError> {
        let simulation = self.runner.simulate(&self.intent.network, &[], call).await?;
        let see = format!("nothing was handed over; `inquest evidence show {}` shows the simulation", simulation.run);
        let refuse = |code, message: String| Err(ServiceError::new(code, message).with_hint(&see));
        let gas = match found::<Simulated>(&simulation, "evm.tx.result").next() {
            // A limit of the agent's own says nothing of whether the transaction would still succeed.
            None => {
                let message = format!("the transaction could not be simulated now: {}", gap_in(&simulation));
                return refuse(ErrorCode::Upstream, message);
            }
            Some(Simulated { success: false, revert, .. }) => {
                let reason = revert.as_deref().unwrap_or("it gives no reason");
                return refuse(ErrorCode::Conflict, format!("the transaction would fail now: {reason}"));
            }
            // Refunds hide up to a fifth of what it needs, and each call keeps a 64th back.
            Some(Simulated { gas_used, .. }) => {
                call.transaction.gas.unwrap_or((gas_used + gas_used / 2).min(GAS_CAP.max(gas_used)))
            }
        };
        // These two runs came after the approval. The other blocks guard against a node that lags behind.
        let steps = self.journal.plan.steps.iter().filter(|step| step.proposal.intent.network == self.intent.network);
        let seen = steps.flat_map(|step| {
            [step.proposal.effects.as_ref().and_then(|it| it.block), step.outcome.as_ref().and_then(|it| it.block)]
        });
        let after_block = seen.chain([rehearsal.block, Preview::of(&simulation).block]).flatten().max();
        let Some((payload, after_block)) = call.for_wallet(gas, Timestamp::now()).zip(after_block) else {
            return refuse(ErrorCode::Internal, "the run left part of the transaction out".into());
        };
        let handover = Handover { format: call.format, payload, gas, after_block, run: rehearsal.run };
        self.claim(&Entry::HandedOver { step: self.step, handover }).await
    }

    async fn send(&self, change: &WebChange, rehearsal: &Preview) -> Result<Plan, ServiceError> {
        let Runner { service, caller, .. } = self.runner;
        let agent = service.runnable(caller, &self.intent.to_run().agent).await?;
        let parcel = service.pack(caller, &agent, change).await?;
        self.claim(&self.started(SEND_SECONDS)).await?;
        let outcome = StepOutcome { run: Some(rehearsal.run), ..parcel.send().await };
        self.end(outcome).await
    }

    /// Runs an agent that only reads.
    async fn read(&self) -> Result<Plan, ServiceError> {
        self.claim(&self.started(RUN_SECONDS)).await?;
        let run = match self.runner.submit(self.intent.to_run()).await {
            Ok(run) => run,
            Err(refusal) => return self.close(&Entry::Released { step: self.step }).await.and(Err(refusal)),
        };
        let (success, message) = match through_outage(|| self.runner.report(run)).await {
            Ok(report) if report.status == Status::Complete => (true, "The report is complete".to_owned()),
            Ok(report) => (false, format!("The report is not complete: {}", gap_in(&report))),
            Err(error) => (false, format!("The run gave no report: {}", error.message)),
        };
        let outcome = StepOutcome { success, message, run: Some(run), ..StepOutcome::default() };
        self.end(outcome).await
    }

    /// Only this process knows the outcome, so it waits for a database that is away.
    async fn end(&self, outcome: StepOutcome) -> Result<Plan, ServiceError> {
        let Runner { service, caller, plan, .. } = self.runner;
        let entry = Entry::Ended { step: self.step, outcome };
        match self.close(&entry).await {
            Err(error) if error.is_outage() => match through_outage(|| self.close(&entry)).await {
                // A try that seemed to fail may have been stored.
                Err(error) if error.code == ErrorCode::PlanClosed => Ok(service.journal(caller, plan).await?.plan),
                ended => ended,
            },
            ended => ended,
        }
    }

    fn started(&self, seconds: u32) -> Entry {
        let due = Timestamp::now() + SignedDuration::from_secs((seconds + GRACE_SECONDS).into());
        Entry::Started { step: self.step, due }
    }

    /// Of all who read the plan as this turn did, only one gets past here, and only once that is durable.
    async fn claim(&self, entry: &Entry) -> Result<Plan, ServiceError> {
        self.journal.require(PlanStatus::Approved)?;
        self.runner.service.record(self.runner.caller, self.journal, entry, None).await
    }

    /// Logs what came of a claim, even if the plan was revoked or expired meanwhile.
    async fn close(&self, entry: &Entry) -> Result<Plan, ServiceError> {
        let is_awaited = |journal: &Journal| match journal.plan.steps.get(self.step).map(|step| step.status) {
            Some(PlanStepStatus::Started) => Ok(()),
            _ => Err(ServiceError::new(ErrorCode::PlanClosed, "the step took so long that it counts as failed")),
        };
        self.runner.service.insist(self.runner.caller, self.runner.plan, entry, is_awaited).await
    }
}
