//! A run step by step. It is worked out from the run's evidence, so it costs nothing until it is asked for.

use inquest_engine::{Report, StepTrace};
use inquest_evidence::SealedRun;
use serde::Serialize;

use crate::{ErrorCode, Service, ServiceError, engine};

/// A report, with each step's arguments and result.
#[derive(Debug, Serialize)]
pub struct Traced {
    /// The report.
    #[serde(flatten)]
    pub report: Report,
    /// Its steps in the order written, a loop followed by its passes.
    pub trace: Vec<StepTrace>,
}

impl Service {
    /// Traces one of the account's stored runs.
    pub async fn trace(&self, account: &str, report: Report) -> Result<Traced, ServiceError> {
        let run = self.store().await?.run(account, report.run).await?;
        let run =
            run.ok_or_else(|| ServiceError::new(ErrorCode::NotFound, format!("there is no run {}", report.run)))?;
        Ok(Traced { trace: steps_of(&run).await?, report })
    }
}

pub(crate) async fn steps_of(run: &SealedRun) -> Result<Vec<StepTrace>, ServiceError> {
    engine().trace(run).await.map_err(|error| ServiceError::new(ErrorCode::VerificationFailed, error))
}
