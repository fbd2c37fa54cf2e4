//! Reading stored runs and the log.

use std::path::Path;

use inquest_engine::Report;
use inquest_evidence::{Bundle, Checkpoint, CheckpointError, RunId, SealedRun, VerifyingKey};
use inquest_policies::Subject;
use inquest_store::{Audit, LOCAL_ACCOUNT, RunFilter, RunSummary};

use crate::{ErrorCode, Service, ServiceError, files::read_text};

/// The name that stands for the newest run.
const LATEST: &str = "latest";

impl Service {
    /// Stored runs, newest first. The filter's address may be written as people give it.
    pub async fn runs(&self, mut filter: RunFilter) -> Result<Vec<RunSummary>, ServiceError> {
        if let Some(text) = &mut filter.address {
            let subject = text
                .parse::<Subject>()
                .map_err(|error| ServiceError::new(ErrorCode::InvalidInput, &error).with_hint(error.hint()))?;
            *text = subject.address.to_string();
        }
        Ok(self.store().await?.runs(LOCAL_ACCOUNT, filter).await?)
    }

    /// A stored run and its report, by its id, the start or end of its id, or `latest`.
    pub async fn stored_run(&self, name: &str) -> Result<(SealedRun, Report), ServiceError> {
        let run =
            self.store().await?.run(LOCAL_ACCOUNT, self.run_id(name).await?).await?.ok_or_else(|| no_such_run(name))?;
        let report =
            serde_json::from_str(&run.report_json).map_err(|error| ServiceError::new(ErrorCode::Storage, error))?;
        Ok((run, report))
    }

    /// A stored run as a bundle.
    pub async fn bundle(&self, name: &str) -> Result<(RunId, Bundle), ServiceError> {
        let id = self.run_id(name).await?;
        Ok((id, self.store().await?.bundle(LOCAL_ACCOUNT, id).await?.ok_or_else(|| no_such_run(name))?))
    }

    /// The key that checks this log's checkpoints.
    pub async fn log_key(&self) -> Result<VerifyingKey, ServiceError> {
        Ok(self.store().await?.verifying_key())
    }

    /// The log's latest signed checkpoint.
    pub async fn checkpoint(&self) -> Result<String, ServiceError> {
        Ok(self.store().await?.checkpoint().await?)
    }

    /// Checks the whole store and, given the file of a checkpoint saved earlier, that the log still extends it.
    pub async fn audit(&self, earlier: Option<&Path>) -> Result<Audit, ServiceError> {
        let earlier = earlier.map(read_checkpoint).transpose()?;
        Ok(self.store().await?.audit(earlier.as_deref()).await?)
    }

    async fn run_id(&self, name: &str) -> Result<RunId, ServiceError> {
        let name = name.trim().to_lowercase();
        let candidates = match name.as_str() {
            "" => Vec::new(),
            LATEST => self
                .runs(RunFilter { agent: None, address: None, limit: 1 })
                .await?
                .iter()
                .map(|summary| summary.run)
                .collect(),
            fragment => self.store().await?.find_runs(LOCAL_ACCOUNT, fragment).await?,
        };
        match candidates.as_slice() {
            [id] => Ok(*id),
            [] => Err(no_such_run(&name)),
            _ => Err(ServiceError::new(ErrorCode::InvalidInput, format!("{name:?} fits several runs"))
                .with_hint("give the whole id, or its last characters")),
        }
    }
}

/// Reads what `log checkpoint` printed, as text or as JSON. Spaces that an editor left are no part of it.
fn read_checkpoint(path: &Path) -> Result<String, ServiceError> {
    let text = read_text(path)?;
    let json = serde_json::from_str::<serde_json::Value>(&text).unwrap_or_default();
    let note = json.get("checkpoint").and_then(|note| note.as_str()).unwrap_or(&text);
    let note: String = note.trim().lines().flat_map(|line| [line.trim(), "\n"]).collect();
    if Checkpoint::open(&note, &[]) == Err(CheckpointError::Malformed) {
        let error = ServiceError::new(ErrorCode::InvalidInput, format!("{} is not a checkpoint", path.display()));
        return Err(error.with_hint("save one with `inquest log checkpoint > FILE`"));
    }
    Ok(note)
}

fn no_such_run(name: &str) -> ServiceError {
    ServiceError::new(ErrorCode::NotFound, format!("there is no run {name:?}"))
        .with_hint("`inquest evidence list` shows the runs")
}
