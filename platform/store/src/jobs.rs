//! Submitted runs: stored before they are acknowledged, and ended once.

use std::{sync::Arc, time::Duration};

use inquest_evidence::{AgentId, Digest, RunId, SealedRun, Status};
use jiff::Timestamp;

use crate::{
    Reservation, Store, StoreError, Turn,
    database::Statement,
    entry::Entry,
    error::Result,
    queue, rows,
    runs::unreadable_row,
    table::{Hash, Row as _, row},
};

/// How long a submission whose commit went unanswered waits to learn what became of it.
const CONFIRM_TIME: Duration = Duration::from_secs(20);
const CONFIRM_PAUSE: Duration = Duration::from_millis(250);

/// A run as it was submitted.
#[derive(Clone, Debug)]
pub struct Job {
    /// The run's id.
    pub run: RunId,
    /// Whose it is.
    pub account: String,
    /// What runs.
    pub agent: AgentId,
    /// Where, if that is known.
    pub network: Option<String>,
    /// The credits that it holds.
    pub reservation: Option<Reservation>,
    /// When it was accepted.
    pub submitted_at: Timestamp,
}

/// A client's name for one request.
#[derive(Clone, Debug)]
pub struct Idempotency {
    /// The name.
    pub key: String,
    /// The hash of the request.
    pub fingerprint: Digest,
}

/// A job, and what has become of it.
#[derive(Clone, Debug)]
pub struct StoredJob {
    /// The job.
    pub job: Job,
    /// `queued`, `cancelled`, or a report's status.
    pub status: String,
    /// What it takes to make the run, until it ends.
    pub task: Option<String>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// What it cost, if it had a price and has ended.
    pub charged: Option<u64>,
    /// Why it failed without a report.
    pub error: Option<String>,
}

/// How a job ends.
#[derive(Clone, Debug)]
pub enum Ending {
    /// With a report.
    Reported {
        /// What enters the log.
        run: Arc<SealedRun>,
        /// The calls that it made.
        calls: u32,
    },
    /// Without one, for this reason.
    Failed(String),
    /// At its owner's wish.
    Cancelled,
}

row!(JobRow in "jobs" {
    id: String,
    account: String,
    agent_name: String,
    agent_version: String,
    agent_digest: Hash,
    network: Option<String>,
    task: Option<String>,
    reservation: Option<String>,
    submitted_at: i64,
    status: String,
    ended_at: Option<i64>,
    charged: Option<i64>,
    error: Option<String>,
});

impl Store {
    /// Stores a job, reserves its credits and gives it its turn in the cluster's queue, all or none. Returns once that
    /// is durable. After any error but [`StoreError::Unconfirmed`], nothing was stored.
    pub async fn add_job(
        &self,
        job: &Job,
        task: String,
        idempotency: Option<&Idempotency>,
        turn: Option<&Turn>,
    ) -> Result<()> {
        let sql = "INSERT INTO jobs (id, account, agent_name, agent_version, agent_digest, network, task, reservation,
                                     idempotency_key, fingerprint, submitted_at, status) {rows}";
        let Job { run, account, agent, network, reservation, submitted_at } = job;
        let add = Statement::new(sql)
            .bind(run.to_string())
            .bind(account)
            .bind(&agent.name)
            .bind(&agent.version)
            .bind(agent.digest)
            .bind(network.as_ref())
            .bind(task)
            .bind(reservation.as_ref().map(serde_json::to_string).transpose().map_err(StoreError::invalid)?)
            .bind(idempotency.map(|given| &given.key))
            .bind(idempotency.map(|given| given.fingerprint))
            .bind(*submitted_at)
            .bind("queued");
        let reserve = reservation.iter().flat_map(|reservation| reservation.reserve(*run));
        let statements = [add].into_iter().chain(turn.map(|turn| turn.admit(job))).chain(reserve).collect();
        match self.writer()?.execute(statements).await {
            Err(StoreError::Unconfirmed(cause)) => {
                match tokio::time::timeout(CONFIRM_TIME, self.was_stored(*run)).await {
                    Ok(true) => Ok(()),
                    Ok(false) => Err(*cause),
                    Err(_) => Err(StoreError::Unconfirmed(cause)),
                }
            }
            written => written,
        }
    }

    /// Asks until the database answers. Once another write has had the lock, the one in doubt is over.
    async fn was_stored(&self, run: RunId) -> bool {
        loop {
            let ask = async {
                self.writer()?.execute(Vec::new()).await?;
                self.job(run).await
            };
            match ask.await {
                Ok(found) => return found.is_some(),
                Err(_) => tokio::time::sleep(CONFIRM_PAUSE).await,
            }
        }
    }

    /// Ends a job, logs its run and settles its credits in one transaction. False if it had ended already.
    pub async fn end_job(&self, job: &Job, ending: &Ending) -> Result<bool> {
        let (status, sealed, calls, error) = match ending {
            Ending::Reported { run, calls } => match run.record.status {
                Status::Complete => ("complete", Some(run), Some(*calls), None),
                Status::Partial => ("partial", Some(run), Some(*calls), None),
                Status::Failed => ("failed", Some(run), None, None),
            },
            Ending::Failed(error) => ("failed", None, None, Some(error)),
            Ending::Cancelled => ("cancelled", None, None, None),
        };
        let sql =
            "UPDATE jobs SET status = column2, ended_at = column3, charged = column4, error = column5, task = NULL,
                                   network = coalesce(column6, network)
                   FROM ({rows}) AS endings WHERE id = column1 AND ended_at IS NULL";
        let reservation = job.reservation.as_ref();
        let end = Statement::new(sql)
            .bind(job.run.to_string())
            .bind(status)
            .bind(Timestamp::now())
            .bind(reservation.map(|reserved| calls.map_or(0, |calls| reserved.charge(calls).cast_signed())))
            .bind(error)
            .bind(sealed.map(|run| &run.record.network))
            .or_unmet("the run has not ended");
        let settle = reservation.into_iter().flat_map(|reserved| reserved.settle(job.run, calls));
        let leave = matches!(self.pool, crate::database::Pool::Postgres(_)).then(|| queue::leave(job.run));
        let (writer, statements) = (self.writer()?, [end].into_iter().chain(leave).chain(settle).collect());
        let written = match sealed.cloned() {
            Some(run) => writer.append_with(Entry::run(run).await?, statements).await.map(drop),
            None => writer.execute(statements).await,
        };
        match written {
            Err(error) if error.is_constraint() => match self.job(job.run).await? {
                Some(StoredJob { ended_at: Some(_), .. }) => Ok(false),
                _ => Err(error),
            },
            written => written.map(|()| true),
        }
    }

    /// A job of any account.
    pub async fn job(&self, run: RunId) -> Result<Option<StoredJob>> {
        JobRow::select("WHERE id = $1")
            .bind(run.to_string())
            .optional(&self.pool)
            .await?
            .map(JobRow::into_job)
            .transpose()
    }

    /// The account's run under this key, and the fingerprint of its request.
    pub async fn job_under_key(&self, account: &str, key: &str) -> Result<Option<(RunId, Digest)>> {
        let sql = "SELECT id, fingerprint FROM jobs WHERE account = $1 AND idempotency_key = $2";
        let row: Option<(String, Hash)> = Statement::new(sql).bind(account).bind(key).optional(&self.pool).await?;
        row.map(|(id, fingerprint)| Ok((id.parse().map_err(|_| unreadable_row(&id))?, fingerprint.0))).transpose()
    }

    /// Every job that has not ended, oldest first.
    pub async fn unfinished_jobs(&self) -> Result<Vec<StoredJob>> {
        let query = JobRow::select("WHERE status = 'queued' ORDER BY id");
        query.all(&self.pool).await?.into_iter().map(JobRow::into_job).collect()
    }

    /// An account's jobs before one of them, newest first.
    pub async fn jobs(
        &self,
        account: &str,
        status: Option<&str>,
        agent: Option<&str>,
        before: Option<RunId>,
        limit: u32,
    ) -> Result<Vec<StoredJob>> {
        let mut rows: Vec<JobRow> = listing(account, status, agent, before, limit).all(&self.pool).await?;
        rows.sort_unstable_by(|one, other| other.id.cmp(&one.id));
        rows.into_iter().map(JobRow::into_job).collect()
    }
}

/// A page of jobs, unordered. Each status has its own stretch of an index, so their newest are merged.
pub(crate) fn listing(
    account: &str,
    status: Option<&str>,
    agent: Option<&str>,
    before: Option<RunId>,
    limit: u32,
) -> Statement {
    let before = before.map_or_else(|| crate::database::AFTER_EVERY_ID.to_owned(), |run| run.to_string());
    let statuses = status.map_or_else(|| vec!["queued", "complete", "partial", "failed", "cancelled"], |one| vec![one]);
    let mut query = JobRow::select("WHERE id IN (SELECT id FROM (");
    for (place, status) in statuses.into_iter().enumerate() {
        query.push(if place == 0 { "" } else { " UNION ALL " });
        query.push("SELECT id FROM (SELECT id FROM jobs WHERE account = ").push_bind(account).push(" AND ");
        if agent.is_some() {
            query.push("status || '' = ").push_bind(status).push(" AND ");
        }
        let group = agent.map_or(("status", status), |agent| ("agent_name", agent));
        query.push_page(group, ("id", &before), limit).push(") AS stretch");
    }
    query.push(") AS stretches ORDER BY id DESC LIMIT ").push_bind(i64::from(limit)).push(")");
    query
}

impl JobRow {
    pub(crate) fn into_job(self) -> Result<StoredJob> {
        let reservation = self.reservation.as_deref().map(serde_json::from_str).transpose();
        let job = Job {
            run: self.id.parse().map_err(|_| unreadable_row(&self.id))?,
            account: self.account,
            agent: AgentId { name: self.agent_name, version: self.agent_version, digest: self.agent_digest.0 },
            network: self.network,
            reservation: reservation.map_err(|_| unreadable_row(&self.id))?,
            submitted_at: rows::timestamp(self.submitted_at),
        };
        let (ended_at, charged) = (self.ended_at.map(rows::timestamp), self.charged.map(i64::cast_unsigned));
        Ok(StoredJob { job, status: self.status, task: self.task, ended_at, charged, error: self.error })
    }
}

impl StoredJob {
    /// Whether its run is in the log.
    pub fn has_report(&self) -> bool {
        self.ended_at.is_some() && self.error.is_none() && self.status != "cancelled"
    }
}
