//! Taking jobs, keeping them, and giving them back.

use std::{collections::HashSet, slice, sync::Arc};

use graphile_worker::{
    JobFlagFilter,
    sql::{
        batch_get_jobs::batch_get_jobs_with_filter,
        recover_workers::get_locked_jobs_for_recovery,
        return_jobs::batch::return_jobs,
        task_identifiers::get_tasks_details,
        worker_heartbeat::registration::{worker_deregister, worker_heartbeat},
    },
};
use inquest_evidence::RunId;

use super::{Queue, graphile, list, with_jobs};
use crate::{StoredJob, database::Statement, error::Result, jobs::JobRow};

/// An unfinished run that is this node's to end.
#[derive(Clone, Debug)]
pub struct Claim {
    /// The run.
    pub stored: StoredJob,
    /// How often it may start after this time. Below zero, it may not start now either.
    pub starts_left: i64,
}

#[derive(sqlx::FromRow)]
pub(super) struct ClaimRow {
    #[sqlx(flatten)]
    job: JobRow,
    starts_left: i64,
}

impl ClaimRow {
    pub(super) fn into_claim(self) -> Result<Claim> {
        Ok(Claim { stored: self.job.into_job()?, starts_left: self.starts_left })
    }
}

impl Queue {
    /// Takes up to `most` runs, on any network but these. With `accounts`, it takes only theirs.
    ///
    /// It opens no transaction, so a worker that freezes holds no lock. After an error it may have taken some all the
    /// same: [`Self::give_back`] frees them.
    pub async fn claim(&self, most: usize, not_on: &[Option<String>], accounts: &[String]) -> Result<Vec<Claim>> {
        let Self { postgres, schema, worker, .. } = self;
        let tasks = self.tasks.get_or_try_init(|| graphile(get_tasks_details(postgres, schema, vec!["run".into()])));
        let forbidden: Vec<_> = not_on.iter().map(|it| format!("network:{}", it.as_deref().unwrap_or(""))).collect();
        let accepted: Vec<_> = accounts.iter().map(|account| format!("account:{account}")).collect();
        let (filter, most) = (JobFlagFilter::new(&forbidden, &accepted), most.try_into().unwrap_or(i32::MAX));
        let jobs =
            graphile(batch_get_jobs_with_filter(postgres, tasks.await?, schema, worker, filter, most, None)).await?;
        let runs: Vec<_> = jobs.iter().filter_map(|job| job.payload().as_str()).collect();
        if runs.is_empty() {
            return Ok(Vec::new());
        }
        // A locked turn is about to end.
        let start = "UPDATE queue.turns SET starts_left = starts_left - 1 WHERE run = ANY (ARRAY(
                         SELECT run FROM queue.turns WHERE run = ANY (string_to_array($1, ' ')) FOR UPDATE SKIP LOCKED))";
        self.claims(Statement::new(with_jobs(start)).bind(list(&runs))).await
    }

    /// Frees every job that this node has taken, except these.
    pub async fn give_back(&self, kept: &HashSet<RunId>) -> Result<()> {
        let Self { postgres, schema, worker, .. } = self;
        let taken = graphile(get_locked_jobs_for_recovery(postgres, schema, slice::from_ref(worker))).await?;
        let run = |job: &graphile_worker::Job| job.payload().as_str()?.parse().ok();
        let strays = taken.into_iter().filter(|job| run(job).is_none_or(|run| !kept.contains(&run)));
        let strays: Vec<_> = strays.map(Arc::unwrap_or_clone).collect();
        graphile(return_jobs(postgres, &strays, schema, worker)).await
    }

    /// Tells the others that this node lives.
    pub async fn heartbeat(&self) -> Result<()> {
        graphile(worker_heartbeat(&self.postgres, &self.schema, &self.worker, None)).await
    }

    /// Frees all its jobs, and disconnects.
    pub async fn resign(&self) -> Result<()> {
        self.give_back(&HashSet::new()).await?;
        graphile(worker_deregister(&self.postgres, &self.schema, &self.worker)).await?;
        self.pool.close().await;
        Ok(())
    }
}
