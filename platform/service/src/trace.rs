//! A run step by step. It is worked out from the run's evidence, so it costs nothing until it is asked for.

use inquest_engine::{Report, StepTrace};
use inquest_evidence::SealedRun;
use serde::{Deserialize, Serialize};

use crate::{Caller, ErrorCode, Service, ServiceError, engine};

/// A report, with each step's arguments and result.
#[derive(Debug, Serialize, Deserialize)]
pub struct Traced {
    /// The report.
    #[serde(flatten)]
    pub report: Report,
    /// Its steps in the order written, a loop followed by its passes.
    pub trace: Vec<StepTrace>,
}

impl Service {
    /// Traces a logged run.
    pub async fn trace(&self, caller: &Caller, run: &str) -> Result<Traced, ServiceError> {
        let (run, report) = self.stored_run(caller, run).await?;
        Ok(Traced { trace: steps_of(&run).await?, report })
    }
}

pub(crate) async fn steps_of(run: &SealedRun) -> Result<Vec<StepTrace>, ServiceError> {
    engine().trace(run).await.map_err(|error| ServiceError::new(ErrorCode::VerificationFailed, error))
}
