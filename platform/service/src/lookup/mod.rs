//! Searching and exporting the runs, items and refusals that a caller may read. The latest run comes first.

mod export;
mod query;
mod readout;
mod views;

use inquest_engine::text::quoted;
use inquest_evidence::{AgentId, Digest, ItemId, RunId, Status};
use inquest_policies::Rule;
use inquest_store::{Found, StoredItem, StoredRefusal, StoredRun};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::query::Cursor;
pub use self::{
    export::{Export, ExportedRun},
    query::RunQuery,
    readout::{Reading, readout},
    views::{ItemView, RunEvidence},
};
use crate::{Caller, Paged, Paging, Service, ServiceError};

/// The run in which something was found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunHeading {
    /// The run.
    #[schema(value_type = String)]
    pub run: RunId,
    /// Who ran it.
    pub account: String,
    /// What ran: its name, version and digest.
    #[schema(value_type = Object)]
    pub agent: AgentId,
    /// The network that it read.
    pub network: String,
    /// `complete`, `partial` or `failed`.
    #[schema(value_type = String)]
    pub status: Status,
    /// When it started.
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    /// When retention removed its report and replies, if it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expired_at: Option<Timestamp>,
}

/// A run that a search found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FoundRun {
    /// The run.
    #[serde(flatten)]
    pub heading: RunHeading,
    /// The addresses by which it is found.
    pub subjects: Vec<String>,
    /// How many items it has.
    pub items: u32,
}

/// An item that a search found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FoundItem {
    /// Its run.
    #[serde(flatten)]
    pub heading: RunHeading,
    /// Its name within the run.
    #[schema(value_type = String)]
    pub id: ItemId,
    /// The hash of the reply.
    #[schema(value_type = String)]
    pub sha256: Digest,
    /// Who answered.
    pub source: String,
    /// When.
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
}

/// A refusal that a search found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FoundRefusal {
    /// Its run.
    #[serde(flatten)]
    pub heading: RunHeading,
    /// The step that it met; null if the report as a whole was refused.
    pub step: Option<String>,
    /// The rule.
    pub rule: String,
    /// What was asked and what the rule allows.
    pub message: String,
}

impl Service {
    /// The logged runs that fit.
    pub async fn search_runs(
        &self,
        caller: &Caller,
        query: &RunQuery,
        paging: &Paging,
    ) -> Result<Paged<FoundRun>, ServiceError> {
        let search = self.search_for(caller, query, paging).await?;
        let found = self.store().await?.search_runs(&search).await?;
        Ok(paging.page(found, cursor).map(|Found { run, .. }| FoundRun {
            heading: heading(&run),
            subjects: run.subjects,
            items: run.items,
        }))
    }

    /// Their items, or those among them whose reply has this SHA-256.
    pub async fn search_items(
        &self,
        caller: &Caller,
        query: &RunQuery,
        hash: Option<&str>,
        paging: &Paging,
    ) -> Result<Paged<FoundItem>, ServiceError> {
        let search = self.search_for(caller, query, paging).await?;
        let found = self.store().await?.search_items(&search, hash.map(digest).transpose()?).await?;
        Ok(paging.page(found, cursor).map(|Found { run, value: StoredItem { id, source, time, sha256 }, .. }| {
            FoundItem { heading: heading(&run), id, sha256, source, time }
        }))
    }

    /// Their refusals, or those among them by this rule.
    pub async fn search_refusals(
        &self,
        caller: &Caller,
        query: &RunQuery,
        rule: Option<&str>,
        paging: &Paging,
    ) -> Result<Paged<FoundRefusal>, ServiceError> {
        let search = self.search_for(caller, query, paging).await?;
        // A misspelt rule must not look like one that never refused.
        let known = rule.map(|rule| serde_json::from_value::<Rule>(rule.into())).transpose();
        known.map_err(|error| ServiceError::invalid(format!("there is no such rule: {error}")))?;
        let found = self.store().await?.search_refusals(&search, rule).await?;
        Ok(paging.page(found, cursor).map(|Found { run, value: StoredRefusal { step, rule, message }, .. }| {
            FoundRefusal { heading: heading(&run), step, rule, message }
        }))
    }
}

fn cursor<T>(found: &Found<T>) -> Cursor {
    Cursor { position: found.position, log_size: None }
}

fn heading(run: &StoredRun) -> RunHeading {
    let (account, agent, network) = (run.account.clone(), run.agent.clone(), run.network.clone());
    RunHeading {
        run: run.id,
        account,
        agent,
        network,
        status: run.status,
        started_at: run.started_at,
        expired_at: run.expired_at,
    }
}

fn digest(text: &str) -> Result<Digest, ServiceError> {
    let digits = text.trim().to_ascii_lowercase();
    digits.trim_start_matches("0x").trim_start_matches("sha256:").parse().map_err(|_| {
        ServiceError::invalid(format!("{} is not a SHA-256 hash", quoted(text)))
            .with_hint("give the 64 hex digits of a reply's hash")
    })
}
