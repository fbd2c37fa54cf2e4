//! Finds runs, items and refusals, the latest run first.

mod fragment;
#[cfg(test)]
mod plans;
mod query;

use std::cmp::Reverse;

use inquest_evidence::{AgentId, Digest, ItemId, RunId, Status};
use jiff::Timestamp;
use sqlx::FromRow;

use self::query::{Query, Sought};
use crate::{
    Store,
    database::Readable,
    error::Result,
    rows::{self, RunRow},
    runs::unreadable_row,
    table::Hash,
};

/// Which runs to look at. Every filter that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Search {
    /// Whose runs.
    pub accounts: Vec<String>,
    /// This run alone.
    pub run: Option<RunId>,
    /// Runs of the agent with this name, in any version.
    pub agent: Option<String>,
    /// Runs with this subject. A hex address matches in any case.
    pub address: Option<String>,
    /// Runs that started at or after this.
    pub since: Option<Timestamp>,
    /// Runs that started before this.
    pub until: Option<Timestamp>,
    /// Runs that the checkpoint of this size covers.
    pub log_size: Option<u64>,
    /// Only what comes after this.
    pub after: Option<Position>,
    /// The most to give.
    pub limit: u32,
}

/// A place in the order of a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The run's start, in nanoseconds.
    pub started_at: i64,
    /// The run's leaf.
    pub leaf: i64,
    /// The item's or refusal's place in the run.
    pub number: i64,
}

/// Something that a search found, with its run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found<T> {
    /// Where to go on from.
    pub position: Position,
    /// Its run.
    pub run: StoredRun,
    /// The thing.
    pub value: T,
}

/// What the index holds of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredRun {
    /// The run.
    pub id: RunId,
    /// Who ran it.
    pub account: String,
    /// What ran.
    pub agent: AgentId,
    /// The id of the network that it read.
    pub network: String,
    /// How far it got.
    pub status: Status,
    /// When it started.
    pub started_at: Timestamp,
    /// The addresses by which it is found.
    pub subjects: Vec<String>,
    /// How many items it has.
    pub items: u32,
    /// When its report and replies were removed.
    pub expired_at: Option<Timestamp>,
}

/// What the index holds of an item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredItem {
    /// Its name within its run.
    pub id: ItemId,
    /// Who answered.
    pub source: String,
    /// When.
    pub time: Timestamp,
    /// The hash of the reply.
    pub sha256: Digest,
}

/// What the index holds of a refusal.
#[derive(Clone, Debug, PartialEq, Eq, FromRow)]
pub struct StoredRefusal {
    /// The step that it met.
    pub step: Option<String>,
    /// The rule's name.
    pub rule: String,
    /// What was asked and what the rule allows.
    pub message: String,
}

#[derive(FromRow)]
struct Hit<T> {
    #[sqlx(flatten)]
    run: RunRow,
    number: i64,
    #[sqlx(flatten)]
    value: T,
}

#[derive(FromRow)]
struct ItemColumns {
    item: String,
    source: String,
    received_at: i64,
    body: Hash,
}

impl Store {
    /// The runs that fit.
    pub async fn search_runs(&self, search: &Search) -> Result<Vec<Found<()>>> {
        self.search(search, &[Sought::Runs], Some).await
    }

    /// Their items, or those among them whose reply has this hash.
    pub async fn search_items(&self, search: &Search, hash: Option<Digest>) -> Result<Vec<Found<StoredItem>>> {
        let read = |ItemColumns { item, source, received_at, body }| {
            Some(StoredItem { id: item.parse().ok()?, source, time: rows::timestamp(received_at), sha256: body.0 })
        };
        match hash {
            // In this order, an item that expires meanwhile is not missed.
            Some(hash) => {
                self.search(search, &[false, true].map(|expired| Sought::Replies { hash, expired }), read).await
            }
            None => self.search(search, &[Sought::Items], read).await,
        }
    }

    /// Their refusals, or those among them by this rule.
    pub async fn search_refusals(&self, search: &Search, rule: Option<&str>) -> Result<Vec<Found<StoredRefusal>>> {
        self.search(search, &[Sought::Refusals { rule }], Some).await
    }

    /// Each account has its own stretch of an index, so each is asked by itself and the answers are merged.
    async fn search<C, T>(
        &self,
        search: &Search,
        kinds: &[Sought<'_>],
        read: fn(C) -> Option<T>,
    ) -> Result<Vec<Found<T>>>
    where
        Hit<C>: Readable,
    {
        let mut hits: Vec<Hit<C>> = Vec::new();
        for account in &search.accounts {
            for &sought in kinds {
                let query = Query { search, account, sought };
                hits.extend(query.page(query.sparsest_index(&self.pool).await?).all(&self.pool).await?);
            }
            hits.sort_by_key(|hit| (Reverse((hit.run.started_at, hit.run.leaf)), hit.number));
            hits.dedup_by_key(|hit| (hit.run.leaf, hit.number));
            hits.truncate(search.limit as usize);
        }
        let found = |Hit { run, number, value }: Hit<C>| {
            let position = Position { started_at: run.started_at, leaf: run.leaf, number };
            let (run, value) = stored_run(&run).zip(read(value)).ok_or_else(|| unreadable_row(&run.id))?;
            Ok(Found { position, run, value })
        };
        hits.into_iter().map(found).collect()
    }
}

fn stored_run(row: &RunRow) -> Option<StoredRun> {
    Some(StoredRun {
        id: row.id.parse().ok()?,
        account: row.account.clone(),
        agent: AgentId { name: row.agent_name.clone(), version: row.agent_version.clone(), digest: row.agent_digest.0 },
        network: row.network.clone(),
        status: serde_json::from_value(row.status.as_str().into()).ok()?,
        started_at: rows::timestamp(row.started_at),
        subjects: serde_json::from_str(&row.subjects).ok()?,
        items: row.items.try_into().ok()?,
        expired_at: row.expired_at.map(rows::timestamp),
    })
}
