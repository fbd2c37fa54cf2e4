//! Drafts a description. That is a run with one AI step, so it is bounded, checked and recorded like any other.

use std::num::NonZeroU32;

use inquest_declaration::Declaration;
use inquest_engine::{AI_LABEL, FindingOrigin, ReportAnalysis, text};
use inquest_evidence::RunId;
use inquest_gateway::{Limits, Pacer, Quota};
use serde::Serialize;
use serde_json::Map;

use crate::{
    Agent, Caller, ErrorCode, Scope, Service, ServiceError, Whereabouts, render::analysis_summary, run::RunContext,
};

/// A model's draft, for the creator to read and adopt.
#[derive(Clone, Debug, Serialize)]
pub struct Description {
    /// The agent's name.
    pub agent: String,
    /// The claims that passed the checks, as one paragraph.
    pub description: String,
    /// Always `ai`.
    pub origin: FindingOrigin,
    /// What became of the model's answer.
    pub analysis: ReportAnalysis,
    /// The run that holds the exchange.
    pub run: RunId,
}

/// How many drafts the builder has made for each account.
pub(crate) struct Drafts {
    per_hour: NonZeroU32,
    by_account: Limits,
}

impl Drafts {
    pub(crate) fn new(per_hour: NonZeroU32, pacer: &Pacer) -> Self {
        Self { per_hour, by_account: pacer.limits("drafts of the account", Quota::per_hour(per_hour)) }
    }

    pub(crate) async fn count(&self, account: &str) -> Result<(), ServiceError> {
        self.by_account.check(account).await.map_err(|wait| {
            let drafts = text::count(self.per_hour.get() as usize, "draft");
            ServiceError::new(
                ErrorCode::RateLimited,
                format!("the model makes at most {drafts} an hour for an account"),
            )
            .with_hint("write the description yourself, or try again later")
            .with_retry_after(wait)
        })
    }
}

impl Service {
    /// Shows a declaration to the operator's model, and gives its description of it.
    pub async fn describe(&self, caller: &Caller, declaration: &Declaration) -> Result<Description, ServiceError> {
        caller.require(Scope::Publish)?;
        if self.config.ai.is_none() {
            return Err(ServiceError::new(ErrorCode::InvalidConfiguration, "no model is named, so none can draft")
                .with_hint("add [ai] with `provider`, `model` and `url` or `key` to config.toml; see docs/ai.md"));
        }
        let drafter = Agent::embedded("describe.yaml", include_str!("describe.yaml"))?;
        let given = Map::from_iter([("declaration".to_owned(), declaration.canonical.clone().into())]);
        let context = RunContext::new(caller.account(), &|_| ());
        let resolved = self.resolve_names(context, &drafter.declaration, &given, &Whereabouts::default()).await?;
        let report = self.run_resolved(context, &drafter.declaration, resolved).await?;
        let sentences: Vec<_> = report.findings.iter().filter_map(|claim| claim.title.strip_prefix(AI_LABEL)).collect();
        match report.analyses.first() {
            Some(analysis) if !sentences.is_empty() => Ok(Description {
                agent: declaration.name.clone(),
                description: sentences.join(" "),
                origin: FindingOrigin::Ai,
                analysis: analysis.clone(),
                run: report.run,
            }),
            analysis => {
                let cause = analysis.map(analysis_summary).or_else(|| report.steps.first()?.error.clone());
                let message = format!("no description was drafted: {}", cause.unwrap_or_default());
                let hint = format!("`inquest evidence show {}` shows the run", report.run);
                Err(ServiceError::new(ErrorCode::Upstream, message).with_hint(hint))
            }
        }
    }
}
