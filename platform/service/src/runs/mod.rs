//! The use cases of submitted runs: submit, read, wait, follow, list and cancel.

mod runnable;
mod submit;
mod views;

use std::{sync::Arc, time::Duration};

use futures::{
    StreamExt as _,
    stream::{self, BoxStream},
};
use inquest_evidence::RunId;
use inquest_store::StoredJob;

pub(crate) use self::runnable::AgentCache;
pub use self::views::{NewRun, RunFailure, RunListQuery, RunProgress, RunState, RunStatus, RunView};
use crate::{
    Caller, ErrorCode, Paged, Paging, Scope, Service, ServiceError,
    evidence::no_such_run,
    scheduler::{Live, Phase},
};

const READERS: &[Scope] = &[Scope::Run, Scope::Audit];

impl Service {
    /// A run's report, or how it stands without one.
    pub async fn run_state(&self, caller: &Caller, name: &str) -> Result<RunState, ServiceError> {
        match self.readable_job(caller, name).await? {
            Some(stored) if !stored.has_report() => Ok(RunState::Unreported(Box::new(self.view(stored).await?))),
            _ => Ok(RunState::Reported(Arc::new(self.stored_run(caller, name).await?.1))),
        }
    }

    /// The same, once the run has ended, `patience` is over, or the service stops.
    pub async fn wait_for_run(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        patience: Duration,
    ) -> Result<RunState, ServiceError> {
        if let Some(live) = self.unfinished(caller, name).await?
            && let Ok(Some(report)) = tokio::time::timeout(patience, live.left()).await
        {
            return Ok(RunState::Reported(report));
        }
        self.run_state(caller, name).await
    }

    /// How a run stands now and after each change, until it ends or the service stops. A slow reader skips stages.
    pub async fn run_progress(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
    ) -> Result<BoxStream<'static, RunProgress>, ServiceError> {
        let Some(live) = self.unfinished(caller, name).await? else {
            let last = self.run_state(caller, name).await?.progress();
            return Ok(stream::iter([last]).boxed());
        };
        let (run, mut phases) = (live.job.run, live.follow());
        phases.mark_changed();
        let moments = stream::unfold(Some((phases, Arc::clone(self), caller.clone())), move |following| async move {
            let (mut phases, service, caller) = following?;
            phases.changed().await.ok()?;
            let phase = phases.borrow_and_update().clone();
            let (status, stage) = match phase {
                Phase::Queued => (RunStatus::Queued, None),
                Phase::Running(stage) => (RunStatus::Running, stage),
                Phase::Left(Some(report)) => return Some((RunState::Reported(report).progress(), None)),
                Phase::Left(None) => {
                    return Some((service.run_state(&caller, &run.to_string()).await.ok()?.progress(), None));
                }
            };
            Some((RunProgress { run, status, stage }, Some((phases, service, caller))))
        });
        Ok(moments.boxed())
    }

    /// The runs that the caller's account submitted, newest first.
    pub async fn list_runs(
        &self,
        caller: &Caller,
        RunListQuery { status, agent }: &RunListQuery,
        paging: &Paging,
    ) -> Result<Paged<RunView>, ServiceError> {
        caller.require_any(READERS)?;
        let (store, fetch, mut before) = (self.store().await?, paging.fetch()?, paging.after::<RunId>()?);
        // The store does not tell queued from running, so such a page may take several reads.
        let stored_status = status.map(|status| if status.has_ended() { status } else { RunStatus::Queued }.as_str());
        let mut views = Vec::new();
        loop {
            let jobs = store.jobs(caller.account(), stored_status, agent.as_deref(), before, fetch).await?;
            let is_last = jobs.len() < fetch as usize;
            before = jobs.last().map(|stored| stored.job.run);
            let found = self.views(jobs).await?.into_iter();
            views.extend(found.filter(|view| status.is_none_or(|wanted| wanted == view.status)));
            if is_last || views.len() >= fetch as usize {
                return Ok(paging.page(views, |view| view.run));
            }
        }
    }

    /// One line of that list.
    pub async fn submitted_run(&self, caller: &Caller, name: &str) -> Result<RunView, ServiceError> {
        caller.require_any(READERS)?;
        self.view(self.readable_job(caller, name).await?.ok_or_else(no_such_run)?).await
    }

    /// Stops one of the account's runs and returns all its credits. Cancelling it again changes nothing.
    pub async fn cancel_run(&self, caller: &Caller, name: &str) -> Result<RunView, ServiceError> {
        caller.require(Scope::Run)?;
        let own = self.readable_job(caller, name).await?.filter(|stored| stored.job.account == caller.account());
        let stored = own.ok_or_else(no_such_run)?;
        if stored.ended_at.is_none() {
            self.cancel(&stored.job).await?;
        }
        match self.submitted_run(caller, name).await? {
            view if view.status == RunStatus::Cancelled => Ok(view),
            RunView { run, status, .. } => {
                Err(ServiceError::new(ErrorCode::Conflict, format!("run {run} has already ended: {}", status.as_str())))
            }
        }
    }

    /// The job with this whole id, if the caller may read it.
    async fn readable_job(&self, caller: &Caller, name: &str) -> Result<Option<StoredJob>, ServiceError> {
        let Some(run) = whole_id(caller, name)? else { return Ok(None) };
        let Some(stored) = self.store().await?.job(run).await? else { return Ok(None) };
        let owner = &stored.job.account;
        let may_read = owner == caller.account()
            || (caller.has(Scope::Audit) && self.readable_accounts(caller).await?.contains(owner));
        Ok(may_read.then_some(stored))
    }

    /// A run that has not ended.
    async fn unfinished(self: &Arc<Self>, caller: &Caller, name: &str) -> Result<Option<Arc<Live>>, ServiceError> {
        let live = whole_id(caller, name)?.and_then(|run| self.scheduler.live(run));
        if let Some(own) = live.filter(|live| live.job.account == caller.account()) {
            return Ok(Some(own));
        }
        match self.readable_job(caller, name).await? {
            Some(stored) => self.follow(stored).await,
            None => Ok(None),
        }
    }

    async fn view(&self, stored: StoredJob) -> Result<RunView, ServiceError> {
        self.views(vec![stored]).await?.pop().ok_or_else(no_such_run)
    }

    async fn views(&self, jobs: Vec<StoredJob>) -> Result<Vec<RunView>, ServiceError> {
        let unfinished = jobs.iter().filter(|stored| stored.ended_at.is_none()).map(|stored| stored.job.run);
        let running = self.running_among(unfinished.collect()).await?;
        let view = |StoredJob { job, status, ended_at, charged, error, .. }| {
            let status = match RunStatus::ALL.into_iter().find(|known| known.as_str() == status) {
                _ if running.contains(&job.run) => RunStatus::Running,
                status => status.unwrap_or(RunStatus::Failed),
            };
            let unreadable = |message| RunFailure { code: ErrorCode::Storage, message, hint: None };
            let error = error.map(|text| serde_json::from_str(&text).unwrap_or_else(|_| unreadable(text)));
            let (run, submitted_at) = (job.run, job.submitted_at);
            RunView { run, status, agent: job.agent, network: job.network, submitted_at, ended_at, charged, error }
        };
        Ok(jobs.into_iter().map(view).collect())
    }
}

impl RunState {
    fn progress(&self) -> RunProgress {
        let run = match self {
            Self::Reported(report) => report.run,
            Self::Unreported(view) => view.run,
        };
        RunProgress { run, status: self.status(), stage: None }
    }
}

/// Fails unless the caller may read runs at all.
fn whole_id(caller: &Caller, name: &str) -> Result<Option<RunId>, ServiceError> {
    if !caller.is_guest() {
        caller.require_any(READERS)?;
    }
    Ok(name.trim().parse().ok())
}
