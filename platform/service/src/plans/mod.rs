//! Approved plans: the only way in which a write agent's transaction reaches a wallet, or its request a host.

mod advance;
mod intent;
mod journal;
mod model;
mod receipt;
mod rehearse;
mod send;
mod submit;

use inquest_evidence::RunId;

use self::journal::{Entry, Journal};
pub use self::{
    advance::StartRequest,
    intent::Intent,
    model::{Handover, Plan, PlanStatus, PlanStep, PlanStepStatus, PlanSummary, Preview, Proposal, StepOutcome, Write},
    receipt::ReceiptRequest,
    submit::PlanRequest,
};
use crate::{Caller, ErrorCode, Paged, Paging, Scope, Service, ServiceError};

const READERS: [Scope; 3] = [Scope::Run, Scope::Approve, Scope::Audit];

impl Service {
    /// One of the account's plans.
    pub async fn plan(&self, caller: &Caller, id: &str) -> Result<Plan, ServiceError> {
        caller.require_any(&READERS)?;
        Ok(self.journal(caller, id).await?.plan)
    }

    /// The account's plans, newest first.
    pub async fn plans(&self, caller: &Caller, paging: &Paging) -> Result<Paged<PlanSummary>, ServiceError> {
        caller.require_any(&READERS)?;
        let before = paging.after::<RunId>()?.map(|id| id.to_string());
        let ids = self.store().await?.plans(caller.account(), before.as_deref(), paging.fetch()?).await?;
        let (Paged { items: ids, next }, mut items) = (paging.page(ids, String::clone), Vec::new());
        for id in ids {
            items.push(self.journal(caller, &id).await?.plan.summary);
        }
        Ok(Paged { items, next })
    }

    /// Approves a plan with a key, which must not be the one that submitted it.
    pub async fn approve_plan(&self, caller: &Caller, id: &str) -> Result<Plan, ServiceError> {
        caller.require(Scope::Approve)?;
        let journal = self.journal(caller, id).await?;
        if caller.key().is_none_or(|key| Some(key) == journal.plan.submitted_by.key.as_deref()) {
            return Err(ServiceError::new(ErrorCode::Forbidden, "a plan cannot be approved by whoever submitted it")
                .with_hint(
                    "a person approves it with another key: once `inquest account scopes NAME run,publish,approve` has \
                     given the account that scope, `inquest account key NAME --scope approve` makes one",
                ));
        }
        self.decide(caller, &journal, Entry::Approved).await
    }

    /// Approves a plan of the local account. Only the command line may call this, once a person has answered its
    /// question at a terminal. No route or MCP tool leads here.
    pub async fn approve_plan_in_person(&self, id: &str) -> Result<Plan, ServiceError> {
        let caller = Caller::local();
        self.decide(&caller, &self.journal(&caller, id).await?, Entry::Approved).await
    }

    /// Rejects a plan that waits for approval.
    pub async fn reject_plan(&self, caller: &Caller, id: &str) -> Result<Plan, ServiceError> {
        caller.require(Scope::Approve)?;
        self.decide(caller, &self.journal(caller, id).await?, Entry::Rejected).await
    }

    /// Calls a plan off. What a wallet or a host has been given cannot be taken back.
    pub async fn revoke_plan(&self, caller: &Caller, id: &str) -> Result<Plan, ServiceError> {
        caller.require_any(&[Scope::Run, Scope::Approve])?;
        self.insist(caller, id, &Entry::Revoked, |journal| journal.require(journal.plan.summary.status)).await
    }

    async fn decide(&self, caller: &Caller, journal: &Journal, decision: Entry) -> Result<Plan, ServiceError> {
        journal.require(PlanStatus::Pending)?;
        self.record(caller, journal, &decision, None).await
    }
}

/// A request that is not what was approved. The plan stays as it was.
fn mismatch(message: impl ToString) -> ServiceError {
    ServiceError::new(ErrorCode::PlanMismatch, message).with_hint("the plan has not advanced")
}
