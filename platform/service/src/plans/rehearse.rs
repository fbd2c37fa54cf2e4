//! The runs that a plan makes. They only read, and each is queued, charged and logged like any other.

use std::{sync::Arc, time::Duration};

use inquest_engine::{FindingOrigin, Outcome, Report, ReportFinding};
use inquest_evidence::{RunId, Status};
use inquest_evm::UnsignedCall;
use inquest_transaction::{Batch, Call, Submission};
use inquest_web::WebChange;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Intent, Preview, Write};
use crate::{Agent, Caller, ErrorCode, NewRun, Service, ServiceError};

/// The longest that one of a plan's runs may take, with its wait in the queue.
pub(super) const RUN_SECONDS: u32 = 300;
const TRACE: &str = "evm.tx.trace";
const SIMULATOR: &str = "inquest/transaction";
/// Any version of the tool that builds a transaction.
const BUILDER: &str = "evm.transaction@";

/// Runs agents for one plan, as its caller.
pub(super) struct Runner<'a> {
    pub(super) service: &'a Arc<Service>,
    pub(super) caller: &'a Caller,
    pub(super) plan: &'a str,
    pub(super) max_credits: Option<u64>,
}

impl Runner<'_> {
    /// Fails unless `max_credits` covers the dearest run that rehearsing these agents takes, so one answer names it.
    pub(super) fn require_price<'a>(&self, agents: impl IntoIterator<Item = &'a Agent>) -> Result<(), ServiceError> {
        let price = |agent: &Agent| self.service.max_credits(self.caller, &agent.declaration);
        let (mut dearest, mut simulates) = (0, false);
        for agent in agents.into_iter().filter(|agent| agent.declaration.writes) {
            dearest = dearest.max(price(agent));
            simulates |= agent.declaration.permissions.tools.keys().any(|tool| tool.to_string().starts_with(BUILDER));
        }
        if simulates && dearest > 0 {
            dearest = dearest.max(price(&*Agent::built_in(SIMULATOR)?));
        }
        if self.max_credits.unwrap_or_default() >= dearest {
            return Ok(());
        }
        let message = format!("a run for this plan can cost up to {dearest} credits, and that much was not accepted");
        Err(ServiceError::new(ErrorCode::QuoteRequired, message).with_hint(format!(
            "pass `--max-credits {dearest}`, or `max_credits` in a request; each run is charged only what it uses"
        )))
    }

    pub(super) async fn submit(&self, run: NewRun) -> Result<RunId, ServiceError> {
        let run = NewRun { max_credits: self.max_credits, deadline_seconds: Some(RUN_SECONDS), ..run };
        self.service.submit_step(self.caller, run, None, Some(self.plan.to_owned())).await
    }

    pub(super) async fn report(&self, run: RunId) -> Result<Arc<Report>, ServiceError> {
        self.service.wait_for_run(self.caller, &run.to_string(), Duration::MAX).await?.into_report()
    }

    pub(super) async fn built_in<const N: usize>(
        &self,
        agent: &str,
        network: &str,
        inputs: [(&str, Value); N],
    ) -> Result<Arc<Report>, ServiceError> {
        let inputs: Map<_, _> = inputs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let run = NewRun { agent: agent.into(), network: Some(network.into()), inputs, ..NewRun::default() };
        self.report(self.submit(run).await?).await
    }

    /// Runs a write agent to learn what it asks for.
    pub(super) async fn rehearse(&self, intent: &Intent) -> Result<(Write, Preview), ServiceError> {
        let report = self.report(self.submit(intent.to_run()).await?).await?;
        let (name, see) = (&intent.function, format!("`inquest evidence show {}` shows its run", report.run));
        // A step that failed may have been the agent's own safeguard.
        if report.status != Status::Complete {
            let code = if report.refusals.is_empty() { ErrorCode::Upstream } else { ErrorCode::NotAllowed };
            return Err(ServiceError::new(code, format!("{name} did not finish: {}", gap_in(&report))).with_hint(see));
        }
        let calls = found(&report, UnsignedCall::CHECK).map(Write::Transaction);
        let writes: Vec<_> = calls.chain(found(&report, WebChange::CHECK).map(Write::Request)).collect();
        match <[Write; 1]>::try_from(writes) {
            Ok([write]) => Ok((write, Preview::of(&report))),
            Err(writes) => {
                let count = writes.len();
                Err(ServiceError::invalid(format!(
                    "{name} built {count} transactions or requests, and an intent is exactly one"
                ))
                .with_hint(see))
            }
        }
    }

    /// Simulates a call on top of those that its sender is to make first.
    pub(super) async fn simulate(
        &self,
        network: &str,
        earlier: &[&UnsignedCall],
        call: &UnsignedCall,
    ) -> Result<Arc<Report>, ServiceError> {
        let own = call.clone().timeless().transaction;
        let submission = if earlier.is_empty() {
            Submission::Evm(own.into())
        } else {
            let calls = earlier.iter().map(|call| &call.transaction).chain([&own]);
            let calls = calls.map(|it| Call { to: it.to, value: it.value, data: it.data.clone() }).collect();
            Submission::EvmBatch(Batch { chain_id: own.chain_id, from: own.from, atomic_required: false, calls })
        };
        let inputs = [("transaction", submission.to_value()), ("last_only", true.into())];
        self.built_in(SIMULATOR, network, inputs).await
    }
}

impl Preview {
    pub(super) fn of(report: &Report) -> Self {
        let findings = report.findings.iter().filter(|finding| finding.check != TRACE).cloned().collect();
        Self { run: report.run, block: report.network.block.as_ref().map(|block| block.number), findings }
    }
}

/// The data of what a tool found under this check.
pub(super) fn found<T: DeserializeOwned>(report: &Report, check: &str) -> impl Iterator<Item = T> {
    let is_it = move |finding: &&ReportFinding| {
        (finding.check.as_str(), finding.origin, finding.outcome) == (check, FindingOrigin::Tool, Outcome::Found)
    };
    report.findings.iter().filter(is_it).filter_map(|finding| T::deserialize(&finding.data).ok())
}

/// Why a report is not complete.
pub(super) fn gap_in(report: &Report) -> &str {
    let reason = report.findings.iter().find_map(|finding| finding.reason.as_deref());
    reason.or(report.refusals.first().map(|refusal| refusal.message.as_str())).unwrap_or("a read is disputed")
}
