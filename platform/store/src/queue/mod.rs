//! The cluster's queue: `graphile_worker`'s jobs, claims, heartbeats and recovery, behind each account's limits.
//!
//! Its queries are used without its run loop, which ends at the database's first error, claims jobs ahead of free
//! workers, and completes them apart from the transaction that ends their run.

mod claims;
mod news;

use std::time::Duration;

use graphile_worker::{Schema, SweepStaleWorkersOptions, WorkerUtils, sql::task_identifiers::TaskDetails};
use inquest_evidence::RunId;
use jiff::Timestamp;
use sqlx::PgPool;
use tokio::sync::OnceCell;

pub use self::{
    claims::Claim,
    news::{Listener, News},
};
use crate::{
    Job, Store, StoreError, StoredJob,
    database::{self, Pool, Statement},
    error::Result,
    jobs::JobRow,
    rows,
    runs::unreadable_row,
    table::Row as _,
};

/// The database's clock in nanoseconds, so that a node with a wrong one fails nobody's run.
const NOW: &str = "(extract(epoch FROM now()) * 1e9)::bigint";
/// Joins a turn to its job, if a worker has it.
const TAKEN: &str = "EXISTS (SELECT FROM graphile_worker._private_jobs AS g
                             WHERE g.id = turns.job AND g.locked_by IS NOT NULL OFFSET 0)";

/// One node's hold on the queue. It has connections of its own, so that busy readers do not delay its heartbeat.
pub struct Queue {
    pool: Pool,
    postgres: PgPool,
    schema: Schema,
    worker: String,
    tasks: OnceCell<TaskDetails>,
}

/// The terms on which a run waits in the cluster's queue.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    /// How much of the backlog it takes.
    pub places: usize,
    /// How often it may be started.
    pub starts: usize,
    /// When it fails if it has not ended.
    pub deadline: Timestamp,
    /// How many of its account's runs may work at once.
    pub running_per_account: usize,
    /// It is refused if its account has this many places.
    pub backlog_per_account: usize,
    /// It is refused if all accounts have this many, unless its own has fewer than may work.
    pub backlog: usize,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advance {
    /// No worker has it.
    Waiting,
    /// One has.
    Taken,
    /// It has ended.
    Ended,
}

/// The runs that wait, over all nodes.
#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    /// How many.
    pub runs: usize,
    /// Those that their account's limit does not hold back.
    pub ready: usize,
    /// How long ago the oldest was submitted.
    pub longest: Duration,
}

impl Waiting {
    /// `oldest` is a time of submission.
    pub fn new(runs: usize, ready: usize, oldest: Option<Timestamp>) -> Self {
        let longest = oldest.and_then(|oldest| oldest.duration_until(Timestamp::now()).try_into().ok());
        Self { runs, ready, longest: longest.unwrap_or_default() }
    }
}

impl Turn {
    /// The condition that is unmet when a backlog is full.
    pub const HAS_ROOM: &str = "the backlog has room";

    pub(crate) fn admit(&self, job: &Job) -> Statement {
        self.statement(job, "").or_unmet(Self::HAS_ROOM)
    }

    fn statement(&self, job: &Job, condition: &str) -> Statement {
        let sql = format!(
            "SELECT * FROM queue.admit(ARRAY(SELECT ROW(new.*)::queue.applicant FROM ({{rows}}) AS new {condition}))"
        );
        let statement = Statement::new(sql).bind(job.run.to_string()).bind(&job.account).bind(job.network.as_ref());
        let statement = statement.bind(integer(self.places)).bind(integer(self.starts)).bind(self.deadline);
        let limits = [self.running_per_account, self.backlog_per_account, self.backlog];
        limits.into_iter().map(integer).fold(statement, Statement::bind)
    }
}

/// Takes a run that ends out of the queue.
pub(crate) fn leave(run: RunId) -> Statement {
    Statement::new("SELECT queue.leave(ARRAY({rows}))").bind(run.to_string())
}

impl Store {
    /// A new member of the cluster's queue. SQLite has none.
    pub fn join_queue(&self) -> Option<Queue> {
        let Pool::Postgres(shared) = &self.pool else { return None };
        let (postgres, worker) = (database::queue_pool(shared), format!("inquest-{}", RunId::now()));
        let pool = Pool::Postgres(postgres.clone());
        Some(Queue { pool, postgres, schema: Schema::default(), worker, tasks: OnceCell::new() })
    }

    /// Queues the unfinished runs that were moved or restored into this database, and tells how many there were.
    pub async fn adopt_jobs(&self, turn_of: impl Fn(&StoredJob) -> Turn) -> Result<usize> {
        const HAS_NO_TURN: &str =
            "status = 'queued' AND NOT EXISTS (SELECT FROM queue.turns WHERE run = jobs.id OFFSET 0)";
        // Another node may have adopted or ended it meanwhile.
        let condition = format!("WHERE EXISTS (SELECT FROM jobs WHERE id = column1 AND {HAS_NO_TURN} OFFSET 0)");
        let found = JobRow::select(&format!("WHERE {HAS_NO_TURN}")).all::<JobRow>(&self.pool).await?;
        let adopt = |stored: StoredJob| turn_of(&stored).statement(&stored.job, &condition);
        let statements: Vec<_> = found.into_iter().map(|row| row.into_job().map(adopt)).collect::<Result<_>>()?;
        let count = statements.len();
        if count > 0 {
            self.writer()?.execute(statements).await?;
        }
        Ok(count)
    }

    /// The places that the account has in the cluster's backlog, and those of all accounts.
    pub async fn places(&self, account: &str) -> Result<(usize, usize)> {
        let sql = "SELECT coalesce((SELECT places FROM queue.shares WHERE account = $1), 0), places FROM queue.total";
        let (own, all) = Statement::new(sql).bind(account).optional(&self.pool).await?.unwrap_or_default();
        Ok((count(own), count(all)))
    }

    /// How far these runs have come in the cluster.
    pub async fn advances(&self, runs: &[RunId]) -> Result<Vec<(RunId, Advance)>> {
        if runs.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT id, ended_at IS NOT NULL, EXISTS (SELECT FROM queue.turns WHERE run = jobs.id AND {TAKEN} OFFSET 0)
             FROM jobs WHERE id = ANY (string_to_array($1, ' '))"
        );
        let found: Vec<(String, bool, bool)> = Statement::new(sql).bind(list(runs)).all(&self.pool).await?;
        let advance = |has_ended, is_taken| match (has_ended, is_taken) {
            (true, _) => Advance::Ended,
            (false, true) => Advance::Taken,
            (false, false) => Advance::Waiting,
        };
        let read = |(id, has_ended, is_taken): (String, _, _)| {
            Ok((id.parse().map_err(|_| unreadable_row(&id))?, advance(has_ended, is_taken)))
        };
        found.into_iter().map(read).collect()
    }

    /// What waits in the cluster.
    pub async fn waiting(&self) -> Result<Waiting> {
        let sql = format!(
            "SELECT runs - taken, ready,
                    (SELECT submitted_at FROM jobs
                     WHERE id = (SELECT run FROM queue.turns WHERE NOT {TAKEN} ORDER BY run LIMIT 1))
             FROM queue.total,
                  (SELECT count(locked_by) AS taken, count(*) - count(locked_by) AS ready FROM graphile_worker._private_jobs) AS g"
        );
        let (runs, ready, since): (_, _, Option<i64>) =
            Statement::new(sql).optional(&self.pool).await?.unwrap_or_default();
        Ok(Waiting::new(count(runs), count(ready), since.map(rows::timestamp)))
    }
}

impl Queue {
    /// Frees the jobs of workers that have been silent this long, and tells how many.
    pub async fn recover(&self, silence: Duration) -> Result<usize> {
        let options = SweepStaleWorkersOptions {
            sweep_threshold: Some(silence),
            recovery_delay: Some(Duration::ZERO),
            dry_run: false,
        };
        let utils = WorkerUtils::new(&self.postgres, &self.schema);
        let swept = graphile(utils.sweep_stale_workers(options)).await?;
        // One that may not start again need not wait for a worker to fail it.
        let sql = "UPDATE queue.turns SET due = 0 WHERE run = ANY (ARRAY(
                       SELECT run FROM queue.turns WHERE starts_left <= 0 AND run = ANY (ARRAY(
                           SELECT payload #>> '{}' FROM graphile_worker._private_jobs WHERE locked_by IS NULL))
                       FOR UPDATE SKIP LOCKED))";
        Statement::new(sql).execute(&mut self.pool.acquire().await?).await?;
        Ok(count(swept.recovered_count.into()))
    }

    /// Some runs that are past their deadline or out of starts, for the caller to fail. No other node gets them for
    /// ten seconds.
    pub async fn expired(&self) -> Result<Vec<Claim>> {
        let sql = format!(
            "UPDATE queue.turns SET due = {NOW} + 10000000000 WHERE run = ANY (ARRAY(
                 SELECT run FROM queue.turns WHERE due <= {NOW} ORDER BY due LIMIT 1000 FOR UPDATE SKIP LOCKED))"
        );
        self.claims(Statement::new(with_jobs(&sql))).await
    }

    async fn claims(&self, statement: Statement) -> Result<Vec<Claim>> {
        statement.all(&self.pool).await?.into_iter().map(claims::ClaimRow::into_claim).collect()
    }
}

/// Makes an update of turns give their claims.
fn with_jobs(update: &str) -> String {
    format!(
        "WITH turn AS ({update} RETURNING run, starts_left)
         SELECT job.*, starts_left FROM turn, LATERAL (SELECT {} FROM jobs WHERE id = turn.run OFFSET 0) AS job ORDER BY id",
        JobRow::COLUMNS.join(", ")
    )
}

/// Waits for one of graphile's calls.
async fn graphile<T, E: ToString>(call: impl Future<Output = Result<T, E>>) -> Result<T> {
    let failed = |error: E| StoreError::from(sqlx::Error::Io(std::io::Error::other(error.to_string())));
    database::answered(async { call.await.map_err(failed) }).await
}

fn list(runs: &[impl ToString]) -> String {
    runs.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

fn integer(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

fn count(integer: i64) -> usize {
    integer.try_into().unwrap_or_default()
}
