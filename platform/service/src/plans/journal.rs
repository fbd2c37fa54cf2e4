//! A plan is its events in the log, so what was approved is what `log audit` checks.

use inquest_evidence::Event;
use inquest_store::{PlanWrite, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Handover, Plan, PlanStatus, PlanStep, PlanStepStatus, PlanSummary, Proposal, StepOutcome};
use crate::{Caller, ErrorCode, Service, ServiceError};

/// An event's kind and details. Steps are counted from 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", content = "details")]
pub(super) enum Entry {
    #[serde(rename = "plan.submitted")]
    Submitted { title: Option<String>, expires_at: Timestamp, steps: Vec<Proposal> },
    #[serde(rename = "plan.approved")]
    Approved,
    #[serde(rename = "plan.rejected")]
    Rejected,
    #[serde(rename = "plan.revoked")]
    Revoked,
    #[serde(rename = "plan.step_handed_over")]
    HandedOver { step: usize, handover: Handover },
    /// Logged before the act. With no ending by `due`, its process has died, and the step counts as failed.
    #[serde(rename = "plan.step_started")]
    Started { step: usize, due: Timestamp },
    /// The scheduler did not take the step's run, so nothing was done.
    #[serde(rename = "plan.step_released")]
    Released { step: usize },
    #[serde(rename = "plan.step_ended")]
    Ended { step: usize, outcome: StepOutcome },
}

/// A plan as it stood when it was read.
pub(super) struct Journal {
    pub(super) plan: Plan,
    events: u32,
}

impl Journal {
    /// `None` if the events are not a plan's.
    fn read(events: Vec<(u64, Event)>, now: Timestamp) -> Option<Self> {
        let count = events.len().try_into().ok()?;
        let mut entries = events.into_iter().map(|(_, event)| {
            let entry = Entry::deserialize(json!({ "kind": event.kind, "details": event.details }));
            Some((entry.ok()?, event))
        });
        let (Entry::Submitted { title, expires_at, steps }, first) = entries.next()?? else { return None };
        let waiting = |proposal| PlanStep { proposal, status: PlanStepStatus::Waiting, handover: None, outcome: None };
        let mut steps: Vec<_> = steps.into_iter().map(waiting).collect();
        let (mut status, mut approved_by, mut unanswered) = (PlanStatus::Pending, None, None);
        for entry in entries {
            match entry? {
                (Entry::Submitted { .. }, _) => return None,
                (Entry::Approved, event) => (status, approved_by) = (PlanStatus::Approved, Some(event.actor)),
                (Entry::Rejected, _) => status = PlanStatus::Rejected,
                (Entry::Revoked, _) => status = PlanStatus::Revoked,
                (Entry::HandedOver { step, handover }, _) => {
                    let step = steps.get_mut(step)?;
                    (step.status, step.handover) = (PlanStepStatus::Started, Some(handover));
                }
                (Entry::Started { step, due }, _) => {
                    (steps.get_mut(step)?.status, unanswered) = (PlanStepStatus::Started, Some((step, due)));
                }
                (Entry::Released { step }, _) => {
                    (steps.get_mut(step)?.status, unanswered) = (PlanStepStatus::Waiting, None)
                }
                (Entry::Ended { step, outcome }, _) => {
                    end(steps.get_mut(step)?, outcome);
                    unanswered = None;
                }
            }
        }
        if let Some((step, _)) = unanswered.filter(|(_, due)| *due < now) {
            let message =
                "Inquest stopped after it started this step. It may have taken effect, and is not tried again";
            end(steps.get_mut(step)?, StepOutcome { message: message.into(), ..StepOutcome::default() });
        }
        let status = match status {
            closed if !closed.is_open() => closed,
            _ if steps.iter().any(|step| step.status == PlanStepStatus::Failed) => PlanStatus::Failed,
            _ if steps.iter().all(|step| step.status == PlanStepStatus::Succeeded) => PlanStatus::Completed,
            _ if expires_at <= now => PlanStatus::Expired,
            open => open,
        };
        for step in steps.iter_mut().filter(|step| !status.is_open() || step.outcome.is_some()) {
            step.handover.iter_mut().for_each(|handover| handover.payload = Value::Null);
        }
        let summary = PlanSummary { plan: first.subject, title, status, submitted_at: first.made_at, expires_at };
        let plan = Plan { summary, next: String::new(), submitted_by: first.actor, approved_by, steps };
        Some(Self { plan: Plan { next: next_of(&plan), ..plan }, events: count })
    }

    /// Fails unless the plan still has this status.
    pub(super) fn require(&self, wanted: PlanStatus) -> Result<(), ServiceError> {
        let PlanSummary { status, expires_at, .. } = self.plan.summary;
        let (code, message) = match status {
            closed if !closed.is_open() => (ErrorCode::PlanClosed, format!("the plan is {}", closed.as_str())),
            // Reading chains may have taken a while.
            _ if expires_at <= Timestamp::now() => (ErrorCode::PlanClosed, "the plan is expired".into()),
            _ if status == wanted => return Ok(()),
            PlanStatus::Pending => (ErrorCode::ApprovalRequired, "nobody has approved the plan yet".into()),
            _ => (ErrorCode::Conflict, "the plan is approved already; it can still be revoked".into()),
        };
        Err(ServiceError::new(code, message).with_hint(&self.plan.next))
    }
}

fn end(step: &mut PlanStep, outcome: StepOutcome) {
    step.status = if outcome.success { PlanStepStatus::Succeeded } else { PlanStepStatus::Failed };
    step.outcome = Some(outcome);
}

fn next_of(plan: &Plan) -> String {
    match (plan.summary.status, plan.current()) {
        (PlanStatus::Pending, _) => format!(
            "A person must approve it: with `inquest plan approve {}` at a terminal, or with another key that has the \
             scope approve.",
            plan.summary.plan
        ),
        (PlanStatus::Approved, Some((position, step))) => match (step.status, &step.handover) {
            (_, Some(_)) => format!("Sign and send step {} with a wallet, then confirm it by its hash.", position + 1),
            (PlanStepStatus::Waiting, _) => format!("Start step {}.", position + 1),
            _ => format!("Wait for step {} to end.", position + 1),
        },
        (PlanStatus::Completed, _) => "Nothing is left to do.".into(),
        _ => "No more of it will run. What is still wanted needs a new plan.".into(),
    }
}

impl Service {
    pub(super) async fn journal(&self, caller: &Caller, id: &str) -> Result<Journal, ServiceError> {
        let events = self.store().await?.events_about(caller.account(), &id.trim().to_ascii_lowercase()).await?;
        if events.first().is_none_or(|(_, event)| event.kind != "plan.submitted") {
            return Err(ServiceError::new(ErrorCode::NotFound, "there is no such plan")
                .with_hint("`inquest plan list` shows this account's plans"));
        }
        let damaged = || StoreError::Damaged("the plan's events cannot be read".into()).into();
        Journal::read(events, Timestamp::now()).ok_or_else(damaged)
    }

    /// Logs a plan's first event.
    pub(super) async fn open_journal(&self, caller: &Caller, id: &str, entry: &Entry) -> Result<Plan, ServiceError> {
        self.store().await?.append_to_plan(event_of(caller, id, entry), 0, None).await?;
        Ok(self.journal(caller, id).await?.plan)
    }

    /// Logs the next event, unless another came since `journal` was read. `receipt` is a network and a hash.
    pub(super) async fn record(
        &self,
        caller: &Caller,
        journal: &Journal,
        entry: &Entry,
        receipt: Option<(&str, &str)>,
    ) -> Result<Plan, ServiceError> {
        let id = &journal.plan.summary.plan;
        match self.store().await?.append_to_plan(event_of(caller, id, entry), journal.events, receipt).await? {
            PlanWrite::Logged => Ok(self.journal(caller, id).await?.plan),
            PlanWrite::Overtaken => {
                Err(ServiceError::new(ErrorCode::Conflict, "another request changed the plan first")
                    .with_hint("this one did nothing; read the plan again"))
            }
            PlanWrite::ReceiptUsed => {
                Err(ServiceError::new(ErrorCode::PlanMismatch, "that transaction has settled another step already"))
            }
        }
    }

    /// Logs an event that must not lose a race, if `holds` accepts the plan as it then stands.
    pub(super) async fn insist(
        &self,
        caller: &Caller,
        id: &str,
        entry: &Entry,
        holds: impl Fn(&Journal) -> Result<(), ServiceError>,
    ) -> Result<Plan, ServiceError> {
        let mut overtaken = None;
        loop {
            let journal = self.journal(caller, id).await?;
            holds(&journal)?;
            match self.record(caller, &journal, entry, None).await {
                // Each further try follows a new event, so a damaged count cannot keep this going.
                Err(error) if error.code == ErrorCode::Conflict && overtaken != Some(journal.events) => {
                    overtaken = Some(journal.events);
                }
                ended => return ended,
            }
        }
    }
}

fn event_of(caller: &Caller, id: &str, entry: &Entry) -> Event {
    let entry = json!(entry);
    let kind = entry.get("kind").and_then(|kind| kind.as_str()).unwrap_or_default();
    caller.event(kind, caller.account(), id, entry.get("details").cloned().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_whose_process_died_fails_its_plan() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let intent =
            json!({"instance": "", "function": "", "version": "", "digest": "", "network": "", "arguments": {}});
        let steps = vec![Proposal::deserialize(json!({ "intent": intent, "simulated_after": [] })).unwrap()];
        let entries = [
            Entry::Submitted { title: None, expires_at: at(100), steps },
            Entry::Approved,
            Entry::Started { step: 0, due: at(10) },
        ];
        let status = |second| {
            let events = entries.iter().map(|entry| (0, event_of(&Caller::local(), "p", entry))).collect();
            Journal::read(events, at(second)).unwrap().plan.summary.status
        };
        assert_eq!([9, 11, 101].map(status), [PlanStatus::Approved, PlanStatus::Failed, PlanStatus::Failed]);
    }
}
