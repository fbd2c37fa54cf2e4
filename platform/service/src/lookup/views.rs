//! One run's evidence, and one item, as interfaces show them.

use inquest_engine::Report;
use inquest_evidence::{Item, ItemHeader, RunId, RunRecord};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Caller, Service, ServiceError};

/// A logged run, without its replies.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunEvidence {
    /// The run.
    #[schema(value_type = String)]
    pub run: RunId,
    /// What it found.
    #[schema(value_type = Object)]
    pub report: Report,
    /// What it depended on: its policy, items, reads and refusals.
    #[schema(value_type = Object)]
    pub record: RunRecord,
}

/// An item, with its reply as text.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ItemView {
    /// Its request, source, time and hash.
    #[schema(value_type = Object)]
    pub item: ItemHeader,
    /// The reply. Bytes that are not UTF-8 are replaced, so hash the raw form.
    pub body: String,
}

impl Service {
    /// A logged run's report and record.
    pub async fn run_evidence(&self, caller: &Caller, run: &str) -> Result<RunEvidence, ServiceError> {
        let (run, report) = self.stored_run(caller, run).await?;
        Ok(RunEvidence { run: report.run, report, record: run.record })
    }
}

impl From<Item> for ItemView {
    fn from(Item { header, body }: Item) -> Self {
        Self { item: header, body: String::from_utf8_lossy(&body).into_owned() }
    }
}
