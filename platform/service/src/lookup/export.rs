//! An auditor's export: every run of a range as a bundle, all under one checkpoint.

use inquest_evidence::{Bundle, StepRefusal};
use inquest_store::{RemainingItem, Remains, Search, StoreError};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cursor, RunHeading, RunQuery, heading};
use crate::{Caller, Paging, Scope, Service, ServiceError, evidence::no_such_run};

/// A page ends with the run that takes it past this.
const PAGE_BYTES: usize = 8 << 20;

/// One page of an export. Every page has the checkpoint of the first, and holds no run that was logged after it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Export {
    /// The signed checkpoint against which every bundle is proven.
    pub checkpoint: String,
    /// The runs, the latest first.
    pub items: Vec<ExportedRun>,
    /// The runs that fit and have expired, and so have no bundle: each with the date and the hashes that remain.
    #[schema(value_type = Vec<Object>)]
    pub expired: Vec<Remains>,
    /// The cursor of the next page; null on the last.
    pub next: Option<String>,
}

/// A run of an export.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ExportedRun {
    /// The run.
    #[serde(flatten)]
    pub heading: RunHeading,
    /// Its refusals, as its bundle's record has them.
    #[schema(value_type = Vec<Object>)]
    pub refusals: Vec<StepRefusal>,
    /// What `inquest verify` checks.
    #[schema(value_type = Object)]
    pub bundle: Bundle,
}

impl Service {
    /// Exports the runs that fit, with their evidence and refusals.
    pub async fn export(&self, caller: &Caller, query: &RunQuery, paging: &Paging) -> Result<Export, ServiceError> {
        caller.require(Scope::Audit)?;
        let (search, store) = (self.search_for(caller, query, paging).await?, self.store().await?);
        let foreign = || ServiceError::invalid("the cursor is not of an export of this log");
        let (size, checkpoint) = store.checkpoint_at(search.log_size).await?.ok_or_else(foreign)?;
        let search = Search { log_size: Some(size), ..search };
        let (mut items, mut expired, mut bytes, mut last) = (Vec::new(), Vec::new(), 0, None);
        for found in store.search_runs(&search).await? {
            // The search gives one more than a page holds.
            if bytes > PAGE_BYTES || items.len() + expired.len() + 1 == search.limit as usize {
                let next = last.map(|position| Cursor { position, log_size: Some(size) }.to_string());
                return Ok(Export { checkpoint, items, expired, next });
            }
            last = Some(found.position);
            let (run, inclusion) = match store.proven_run(&found.run.account, found.run.id, Some(size)).await {
                Err(StoreError::Expired(remains)) => {
                    bytes += remains.items.len() * size_of::<RemainingItem>();
                    expired.push(*remains);
                    continue;
                }
                proven => proven?.ok_or_else(no_such_run)?,
            };
            let files = run.bodies.iter().chain(run.modules.values()).map(|body| body.len());
            bytes += run.record_json.len() + run.report_json.len() + files.sum::<usize>();
            let refusals = run.record.refusals.clone();
            items.push(ExportedRun { heading: heading(&found.run), refusals, bundle: Bundle::new(run, inclusion) });
        }
        Ok(Export { checkpoint, items, expired, next: None })
    }
}
