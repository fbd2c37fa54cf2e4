//! Ends a transaction's step, by what the chain says was mined.

use std::sync::Arc;

use alloy::primitives::B256;
use inquest_evm::{MinedCall, WalletFormat};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Entry, Plan, PlanStatus, StepOutcome, mismatch,
    rehearse::{Runner, found, gap_in},
};
use crate::{Caller, ErrorCode, Scope, Service, ServiceError};

/// The transaction that a wallet sent for a plan's step.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReceiptRequest {
    /// Its hash.
    pub transaction: String,
    /// The most that reading it may cost, where runs have a price.
    pub max_credits: Option<u64>,
}

impl Service {
    /// Holds a mined transaction to the step that waits for it. If it matches, its success or failure is the step's.
    pub async fn confirm_step(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        request: ReceiptRequest,
    ) -> Result<Plan, ServiceError> {
        caller.require(Scope::Run)?;
        let journal = self.journal(caller, id).await?;
        let hash = request.transaction.trim().parse::<B256>();
        let hash = hash
            .map_err(|_| ServiceError::invalid("a transaction's hash is 0x and 64 hexadecimal digits"))?
            .to_string();
        journal.require(PlanStatus::Approved)?;
        let awaited = journal.plan.current().and_then(|(position, step)| {
            Some((position, &step.proposal.intent.network, step.proposal.call()?, step.handover.as_ref()?))
        });
        let (step, network, approved, handover) =
            awaited.ok_or_else(|| mismatch("no step waits for a receipt").with_hint(&journal.plan.next))?;

        let runner =
            Runner { service: self, caller, plan: &journal.plan.summary.plan, max_credits: request.max_credits };
        let report = runner.built_in("inquest/receipt", network, [("hash", hash.as_str().into())]).await?;
        let mined = found::<MinedCall>(&report, MinedCall::CHECK).next().ok_or_else(|| {
            ServiceError::new(ErrorCode::Conflict, format!("no receipt was read: {}", gap_in(&report)))
                .with_hint("the plan has not advanced; confirm the transaction again once it is mined")
        })?;
        let mined = match mined.by_safe {
            Some(inner) if approved.format == WalletFormat::Safe => *inner,
            _ => mined,
        };
        let differences = approved.differences(&mined.transaction);
        if !differences.is_empty() {
            let parts = differences.join(" and ");
            return Err(mismatch(format!("the mined transaction differs from step {} in its {parts}", step + 1)));
        }
        let MinedCall { success, block, .. } = mined;
        if block <= handover.after_block {
            return Err(mismatch(format!(
                "the transaction was mined in block {block}, before step {} started",
                step + 1
            )));
        }
        let outcome = StepOutcome {
            success,
            message: format!("{hash} {} in block {block}", if success { "succeeded" } else { "failed" }),
            run: Some(report.run),
            transaction: Some(hash.clone()),
            block: Some(block),
            ..StepOutcome::default()
        };
        journal.require(PlanStatus::Approved)?;
        self.record(caller, &journal, &Entry::Ended { step, outcome }, Some((network, &hash))).await
    }
}
