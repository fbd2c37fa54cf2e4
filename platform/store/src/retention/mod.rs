//! Retention: an old run loses its report and its replies, and keeps its record and their hashes.
//!
//! Every decision is a statement under the writer's lock, so a run or a hold comes wholly before an expiry or after it.

mod holds;
mod pause;

use std::collections::BTreeMap;

use futures::future::try_join_all;
use inquest_evidence::{Actor, Digest, Event, ItemId, RunId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::holds::{Hold, HoldChange};
pub(crate) use self::pause::pause_expiry;
use crate::{
    Store, StoreError,
    bodies::Kept,
    database::Statement,
    error::Result,
    rows::{self, ExpiryRow},
    runs::unreadable_row,
    table::Hash,
};

const EXPIRED: &str = "evidence.expired";
/// A batch holds the lock for writing, so it ends at this many runs, or with the run that reaches [`BATCH_ITEMS`].
const BATCH_RUNS: i64 = 100;
const BATCH_ITEMS: i64 = 1000;
const STILL_DUE: &str = "the runs are neither expired nor held";

/// What an expiry removed, or would remove.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Expiry {
    /// The runs that lose their reports.
    pub runs: u64,
    /// Their replies.
    pub items: u64,
    /// The runs that are as old, and stay under a hold.
    pub held: u64,
}

/// The hashes that remain of an expired run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remains {
    /// The run.
    pub run: RunId,
    /// When its report and replies were removed.
    pub expired_at: Timestamp,
    /// The hash of its record, which its leaf commits to.
    pub record: Digest,
    /// The hash of its report.
    pub report: Digest,
    /// The hash of each reply.
    pub items: Vec<RemainingItem>,
}

/// What remains of a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemainingItem {
    /// Its name within its run.
    pub id: ItemId,
    /// Its hash.
    pub sha256: Digest,
}

/// The details of an expiry's event. They do not say which bytes others still need, since the account can read them.
#[derive(Serialize, Deserialize)]
struct Removal {
    started_before: Timestamp,
    runs: Vec<RemovedRun>,
}

#[derive(Serialize, Deserialize)]
struct RemovedRun {
    run: RunId,
    report: Digest,
    items: i64,
}

#[derive(sqlx::FromRow)]
struct OldRun {
    started_at: i64,
    leaf: i64,
    id: String,
    account: String,
    report: Hash,
    items: i64,
    hold: Option<i64>,
}

impl Store {
    /// Expires every run that started `before` and is not held. Any number of processes may do so at once.
    pub async fn expire(&self, before: Timestamp, actor: &Actor) -> Result<Expiry> {
        let expiry = self.sweep(before, Some(actor)).await?;
        self.pool.erase_journal().await?;
        Ok(expiry)
    }

    /// What [`Self::expire`] would do.
    pub async fn preview_expiry(&self, before: Timestamp) -> Result<Expiry> {
        self.sweep(before, None).await
    }

    /// Gives freed space back to the system, and with it the stray fragments that moving rows between pages leaves.
    pub async fn compact(&self) -> Result<()> {
        self.pool.compact().await
    }

    /// Without an actor, it only counts.
    async fn sweep(&self, before: Timestamp, actor: Option<&Actor>) -> Result<Expiry> {
        let (mut expiry, mut after) = (Expiry::default(), (i64::MIN, i64::MIN));
        loop {
            let batch = self.old_runs(before, after).await?;
            let Some(last) = batch.last() else { return Ok(expiry) };
            let mut due: BTreeMap<&str, Vec<&OldRun>> = BTreeMap::new();
            for run in batch.iter().filter(|run| run.hold.is_none()) {
                due.entry(&run.account).or_default().push(run);
            }
            let removals = due.iter().map(|(account, runs)| async move {
                let Some(actor) = actor else { return Ok(true) };
                self.remove(account, runs, before, actor).await
            });
            let are_removed = try_join_all(removals).await?;
            for (runs, _) in due.values().zip(&are_removed).filter(|(_, is_removed)| **is_removed) {
                expiry.runs += runs.len() as u64;
                expiry.items += runs.iter().map(|run| run.items.cast_unsigned()).sum::<u64>();
            }
            // Otherwise a hold or another process came first, and what is left of the batch is read again.
            if !are_removed.contains(&false) {
                expiry.held += batch.iter().filter(|run| run.hold.is_some()).count() as u64;
                after = (last.started_at, last.leaf);
            }
        }
    }

    /// The next batch of unexpired runs, oldest first.
    async fn old_runs(&self, before: Timestamp, (started_at, leaf): (i64, i64)) -> Result<Vec<OldRun>> {
        // The two marks of an expiry differ only in a damaged store, which must not keep a sweep from ending.
        let sql = "SELECT started_at, leaf, id, account, report, items,
                          (SELECT h.leaf FROM holds h WHERE h.run = r.id LIMIT 1) AS hold
                   FROM runs r WHERE expired_at IS NULL AND (started_at, leaf) > ($1, $2) AND started_at < $3
                   AND (SELECT x.leaf FROM expiries x WHERE x.run = r.id) IS NULL
                   ORDER BY started_at, leaf LIMIT $4";
        let query = Statement::new(sql).bind(started_at).bind(leaf).bind(before).bind(BATCH_RUNS);
        let (mut runs, mut items) = (query.all::<OldRun>(&self.pool).await?, 0_i64);
        runs.retain(|run| {
            let fits = items < BATCH_ITEMS;
            items = items.saturating_add(run.items);
            fits
        });
        Ok(runs)
    }

    /// Logs the expiry of an account's runs and removes their bodies. False if one was held or expired meanwhile.
    async fn remove(&self, account: &str, runs: &[&OldRun], before: Timestamp, actor: &Actor) -> Result<bool> {
        let removed = runs.iter().map(|old| {
            let run = old.id.parse().map_err(|_| unreadable_row(&old.id))?;
            Ok(RemovedRun { run, report: old.report.0, items: old.items })
        });
        let removal = Removal { started_before: before, runs: removed.collect::<Result<_>>()? };
        let event = Event {
            kind: EXPIRED.into(),
            account: account.into(),
            subject: account.into(),
            actor: actor.clone(),
            details: serde_json::to_value(removal).map_err(StoreError::invalid)?,
            made_at: Timestamp::now(),
        };
        let claims = runs.iter().map(|run| {
            let sql = "INSERT INTO expiries (leaf, run, expired_at) {rows} ON CONFLICT DO NOTHING";
            Statement::new(sql).bind_leaf().bind(&run.id).bind(event.made_at).or_unmet(STILL_DUE)
        });
        let statements = claims.chain(removal_statements(runs, event.made_at)).collect();
        self.append_event_if(STILL_DUE, event, statements).await
    }
}

/// Marks the runs and their items, then deletes the bodies that nothing needs any more.
///
/// Subqueries that give one value are never turned into joins, so no statistics can make a statement read a whole index.
fn removal_statements(runs: &[&OldRun], now: Timestamp) -> [Statement; 5] {
    // Lists of one length share a prepared statement.
    let leaves = runs.iter().map(|run| run.leaf).cycle().take(runs.len().next_power_of_two());
    let list = (1..=runs.len().next_power_of_two()).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ");
    let of_runs = |sql: String| leaves.clone().fold(Statement::new(sql), Statement::bind);
    let (report, reply) = (Kept::AsReport as i64, Kept::ByItems as i64);
    let of_reports = format!("kept = {report} AND hash IN (SELECT report FROM runs WHERE leaf IN ({list}))");
    let is_unneeded = "(SELECT i.leaf FROM items i WHERE i.body = bodies.hash AND i.expired = 0 LIMIT 1) IS NULL";
    let mut mark = of_runs("UPDATE runs SET expired_at = ".into());
    mark.push_bind(now).push(format_args!(
        " WHERE leaf IN ({list}) AND (SELECT count((SELECT h.leaf FROM holds h WHERE h.run = r.id LIMIT 1))
                                      FROM runs r WHERE r.leaf IN ({list})) = 0"
    ));
    [
        mark.or_unmet(STILL_DUE),
        of_runs(format!("UPDATE items SET expired = 1 WHERE leaf IN ({list})")),
        of_runs(format!("DELETE FROM bodies WHERE {of_reports} AND {is_unneeded}")),
        // Another run has such a report as a reply, and takes it along when it expires.
        of_runs(format!("UPDATE bodies SET kept = {reply} WHERE {of_reports}")),
        of_runs(format!(
            "DELETE FROM bodies WHERE kept = {reply} AND hash IN (SELECT body FROM items WHERE leaf IN ({list}))
             AND {is_unneeded}"
        )),
    ]
}

/// The rows that an event gives, if it is an expiry.
pub(crate) fn expiry_rows(leaf: i64, event: &Event) -> impl Iterator<Item = ExpiryRow> {
    let removal = (event.kind == EXPIRED).then(|| Removal::deserialize(&event.details).ok()).flatten();
    let expired_at = rows::nanoseconds(event.made_at);
    let runs = removal.into_iter().flat_map(|removal| removal.runs);
    runs.map(move |removed| ExpiryRow { leaf, run: removed.run.to_string(), expired_at })
}
