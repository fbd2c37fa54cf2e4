//! Finds runs, items and refusals, the latest run first.
//!
//! A search walks the one index that fits its narrowest filter, from its cursor on, and stops at a full page.

use std::cmp::Reverse;

use inquest_evidence::{AgentId, Digest, ItemId, RunId, Status};
use jiff::Timestamp;
use sqlx::FromRow;

use crate::{
    Store,
    database::{Readable, Statement},
    error::Result,
    rows::{self, RunRow},
    runs::unreadable_row,
    table::{Hash, Row as _},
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

/// What is sought, with the filter that only it has.
#[derive(Clone, Copy)]
enum Sought<'a> {
    Runs,
    Items { hash: Option<Digest> },
    Refusals { rule: Option<&'a str> },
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
        self.search(search, Sought::Runs, Some).await
    }

    /// Their items, or those among them whose reply has this hash.
    pub async fn search_items(&self, search: &Search, hash: Option<Digest>) -> Result<Vec<Found<StoredItem>>> {
        let read = |ItemColumns { item, source, received_at, body }| {
            Some(StoredItem { id: item.parse().ok()?, source, time: rows::timestamp(received_at), sha256: body.0 })
        };
        self.search(search, Sought::Items { hash }, read).await
    }

    /// Their refusals, or those among them by this rule.
    pub async fn search_refusals(&self, search: &Search, rule: Option<&str>) -> Result<Vec<Found<StoredRefusal>>> {
        self.search(search, Sought::Refusals { rule }, Some).await
    }

    /// Each account has its own stretch of an index, so each is asked by itself and the answers are merged.
    async fn search<C, T>(&self, search: &Search, sought: Sought<'_>, read: fn(C) -> Option<T>) -> Result<Vec<Found<T>>>
    where
        Hit<C>: Readable,
    {
        let mut hits: Vec<Hit<C>> = Vec::new();
        for account in &search.accounts {
            hits.extend(search.query(account, sought).all(&self.pool).await?);
            hits.sort_by_key(|hit| (Reverse((hit.run.started_at, hit.run.leaf)), hit.number));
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

impl Search {
    fn query(&self, account: &str, sought: Sought<'_>) -> Statement {
        let (details, columns, number) = match sought {
            Sought::Runs => (None, "", "CAST(0 AS BIGINT)"),
            Sought::Items { .. } => (Some("items"), ", d.id AS item, d.source, d.received_at, d.body", "d.number"),
            Sought::Refusals { .. } => (Some("refusals"), ", d.step, d.rule, d.message", "d.number"),
        };
        let lead = match sought {
            _ if self.run.is_some() => "r",
            Sought::Items { hash: Some(_) } => "d",
            _ if self.address.is_some() => "s",
            Sought::Refusals { .. } => "d",
            Sought::Runs | Sought::Items { .. } => "r",
        };
        let subjects = self.address.as_ref().map(|_| ("subjects", "s"));
        let mut tables = Vec::from_iter(subjects.into_iter().chain([("runs", "r")]).chain(details.zip(Some("d"))));
        tables.sort_by_key(|(_, alias)| *alias != lead);

        // Both databases keep the order of a `CROSS JOIN`, so the plan does not depend on statistics.
        let from: Vec<_> = tables.iter().map(|(table, alias)| format!("{table} {alias}")).collect();
        let mut query = Statement::new(format!(
            "SELECT r.{}, {number} AS number{columns} FROM {} WHERE {lead}.account = ",
            RunRow::COLUMNS.join(", r."),
            from.join(" CROSS JOIN ")
        ));
        query.push_bind(account);
        for (_, alias) in tables.iter().skip(1) {
            query.push(format_args!(" AND {alias}.leaf = {lead}.leaf"));
        }
        self.push_filters(&mut query, sought);
        self.push_range(&mut query, lead, number);
        query.push(format_args!(" ORDER BY {lead}.started_at DESC, {lead}.leaf DESC"));
        query.push(details.map_or("", |_| ", d.number")).push(" LIMIT ").push_bind(i64::from(self.limit));
        query
    }

    fn push_filters(&self, query: &mut Statement, sought: Sought<'_>) {
        let rule = if let Sought::Refusals { rule } = sought { rule } else { None };
        for (column, value) in [
            ("r.id", self.run.map(|run| run.to_string())),
            ("r.agent_name", self.agent.clone()),
            ("s.address", self.address.as_deref().map(rows::search_key)),
            ("d.rule", rule.map(str::to_owned)),
        ] {
            if let Some(value) = value {
                query.push(format_args!(" AND {column} = ")).push_bind(value);
            }
        }
        if let Sought::Items { hash: Some(hash) } = sought {
            query.push(" AND d.body = ").push_bind(Hash(hash));
        }
    }

    fn push_range(&self, query: &mut Statement, lead: &str, number: &str) {
        // One upper bound, since an index can start from only one.
        let until = self.until.map(|until| rows::nanoseconds(until).saturating_sub(1));
        let last = until.into_iter().chain(self.after.map(|after| after.started_at)).min().unwrap_or(i64::MAX);
        query.push(format_args!(" AND {lead}.started_at BETWEEN "));
        query.push_bind(self.since.map_or(i64::MIN, rows::nanoseconds)).push(" AND ").push_bind(last);
        if let Some(after) = self.after {
            query.push(format_args!(" AND ({lead}.started_at < ")).push_bind(after.started_at);
            query.push(format_args!(" OR {lead}.leaf < ")).push_bind(after.leaf);
            query.push(format_args!(" OR ({lead}.leaf = ")).push_bind(after.leaf);
            query.push(format_args!(" AND {number} > ")).push_bind(after.number).push("))");
        }
        if let Some(size) = self.log_size {
            // The sum keeps the planner from walking the leaves in place of the index.
            query.push(format_args!(" AND {lead}.leaf + 0 < ")).push_bind(size.cast_signed());
        }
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
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A scan, or a sort of the whole answer, would make a page cost more as the store grows.
    #[tokio::test]
    async fn every_search_walks_an_index_in_its_order() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&crate::Location::sqlite(folder.path())).await.unwrap();
        let after = Some(Position { started_at: 9, leaf: 9, number: 9 });
        let all = Search { after, log_size: Some(9), limit: 9, ..Search::default() };
        let of_agent = Search { agent: Some("a/b".into()), ..all.clone() };
        let of_address = Search { address: Some("0x1".into()), ..of_agent.clone() };
        let (items, refusals) = (Sought::Items { hash: None }, Sought::Refusals { rule: None });
        for (search, sought, index) in [
            (&all, Sought::Runs, "runs_by_time"),
            (&all, items, "runs_by_time"),
            (&all, refusals, "refusals_by_time"),
            (&of_agent, Sought::Runs, "runs_by_agent"),
            (&of_agent, items, "runs_by_agent"),
            (&of_agent, Sought::Refusals { rule: Some("tool") }, "refusals_by_rule"),
            (&of_address, Sought::Runs, "subjects_by_address"),
            (&of_address, items, "subjects_by_address"),
            (&of_address, refusals, "subjects_by_address"),
            (&of_address, Sought::Items { hash: Some(Digest::of("")) }, "items_by_hash"),
        ] {
            let plan = search.query("local", sought).explained();
            let plan: Vec<(i64, i64, i64, String)> = plan.all(&store.pool).await.unwrap();
            assert!(plan[0].3.contains(index), "{index}: {plan:?}");
            let is_slow = |step: &str| step.starts_with("SCAN") || step == "USE TEMP B-TREE FOR ORDER BY";
            assert!(!plan.iter().any(|step| is_slow(&step.3)), "{index}: {plan:?}");
        }
    }
}
