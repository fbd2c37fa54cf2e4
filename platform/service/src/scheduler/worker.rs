//! A run's life: stored, queued, made, and ended once.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt as _;
use inquest_engine::{Finished, Report};
use inquest_store::{Ending, Idempotency, Job, StoreError, Turn};
use serde_json::json;
use tokio::{sync::SemaphorePermit, time::sleep};

use super::{Line, Live, Phase, RETRY_WHEN_DOWN, Role, Task, busy, unavailable};
use crate::{
    Agent, Caller, ErrorCode, NodeChoice, RunFailure, RunStatus, Scope, Service, ServiceError, Whereabouts,
    run::RunContext,
};

/// Between attempts to store an ending, as when the disk is full.
const PAUSE: Duration = Duration::from_millis(500);

pub(super) const UNSTORED_BYTES: usize = 32 << 20;
/// What even the smallest run takes in memory.
const LEAST_BYTES: usize = 32 << 10;

/// What came of making a run, and the room that it takes until it is stored.
pub(super) struct Made<'s> {
    pub(super) result: Result<Finished, ServiceError>,
    _room: SemaphorePermit<'s>,
}

impl Service {
    /// Stores a new run and queues it.
    pub(crate) async fn schedule(
        self: &Arc<Self>,
        job: Job,
        task: Task,
        agent: Arc<Agent>,
        idempotency: Option<Idempotency>,
    ) -> Result<(), ServiceError> {
        let (service, stored_task) = (Arc::clone(self), json!(task).to_string());
        let live = Live::new(job, Ok(task), stored_task.len(), Some(agent));
        if let Line::Shared(cluster) = &self.scheduler.line {
            self.join(cluster, Role::SelfServing).await?;
        }
        {
            let mut board = self.scheduler.board.lock();
            self.scheduler.check_open()?;
            if let Line::Local(_) = self.scheduler.line {
                self.scheduler.settings.check_room(board.places(&live.job.account))?;
            }
            board.add(&live);
        }
        // In a task of its own, so that a caller who gives up leaves no run stored and not queued.
        let storing = self.scheduler.tasks.spawn(async move {
            let stored = service.add(&live, stored_task, idempotency.as_ref()).await;
            match (&stored, &service.scheduler.line) {
                (Ok(()), Line::Local(queue)) => service.enqueue(queue, live),
                (Ok(()), Line::Shared(_)) => {}
                (Err(_), _) => service.scheduler.leave(&live, None),
            }
            stored
        });
        storing.await.map_err(|error| ServiceError::new(ErrorCode::Internal, error))?
    }

    async fn add(&self, live: &Live, task: String, idempotency: Option<&Idempotency>) -> Result<(), ServiceError> {
        let (Job { run, account, .. }, line) = (&live.job, &self.scheduler.line);
        let turn = matches!(line, Line::Shared(_)).then(|| self.scheduler.settings.turn(live));
        match (self.store().await?.add_job(&live.job, task, idempotency, turn.as_ref()).await, line) {
            (Err(StoreError::Unmet(Turn::HAS_ROOM)), Line::Shared(cluster)) => {
                cluster.crowded.lock().insert(account.clone());
                self.check_room(account).await?;
                Err(busy("the backlog of unfinished runs was full"))
            }
            (Err(error @ StoreError::Unconfirmed(_)), _) => {
                let hint =
                    format!("ask for run {run} before you submit it again, or repeat it under its Idempotency-Key");
                Err(ServiceError::new(ErrorCode::Unavailable, error).with_hint(hint).with_retry_after(RETRY_WHEN_DOWN))
            }
            (Err(error), _) if error.may_pass() => Err(unavailable(error)),
            (stored, _) => Ok(stored?),
        }
    }

    /// Ends a run that has no report yet. False if it had ended.
    pub(crate) async fn cancel(&self, job: &Job) -> Result<bool, ServiceError> {
        let is_ours = self.store().await?.end_job(job, &Ending::Cancelled).await?;
        if is_ours {
            self.count(RunStatus::Cancelled);
        }
        if let Some(live) = self.scheduler.live(job.run) {
            self.scheduler.leave(&live, None);
        }
        Ok(is_ours)
    }

    /// Ends a run without making it.
    pub(super) fn fail(self: &Arc<Self>, live: Arc<Live>, cause: ServiceError) {
        let service = Arc::clone(self);
        self.scheduler.tasks.spawn(async move { service.conclude(&live, failure(cause), None).await });
    }

    /// Makes a run, and waits for room to store it. `None` if it ended meanwhile, or the grace did.
    pub(super) async fn work_on(&self, live: &Live) -> Option<Made<'_>> {
        live.set(Phase::Running(None));
        let result = tokio::select! {
            biased;
            _ = live.left() => None,
            () = self.scheduler.stopped.cancelled() => None,
            () = sleep(live.time_left()) => Some(Err(overdue(live))),
            made = AssertUnwindSafe(Box::pin(self.make(live))).catch_unwind() => {
                Some(made.unwrap_or_else(|_| Err(ServiceError::new(ErrorCode::Internal, "the run met a bug in Inquest"))))
            }
        }?;
        let bytes = result.as_ref().map_or(0, |finished| finished.sealed.size()).clamp(LEAST_BYTES, UNSTORED_BYTES);
        Some(Made { result, _room: self.scheduler.unstored.acquire_many(bytes as u32).await.ok()? })
    }

    pub(super) async fn finish(&self, live: &Live, made: Option<Made<'_>>) {
        let Some(Made { result, _room }) = made else { return };
        match result {
            Ok(Finished { report, sealed }) => {
                let ending = Ending::Reported { run: Arc::new(sealed), calls: report.usage.calls };
                self.conclude(live, ending, Some(Arc::new(report))).await;
            }
            Err(error) => self.conclude(live, failure(error), None).await,
        }
    }

    async fn make(&self, live: &Live) -> Result<Finished, ServiceError> {
        let (job, task) = (&live.job, live.task.as_ref().map_err(|_| interrupted(live))?);
        let agent = match &live.agent {
            Some(agent) => Arc::clone(agent),
            None => {
                let owner = Caller::delegated(&job.account, vec![Scope::Run]);
                self.runnable(&owner, &format!("{}@{}", job.agent.name, job.agent.digest)).await?
            }
        };
        let progress = |stage| live.set(Phase::Running(Some(stage)));
        let context = RunContext { run: job.run, ..RunContext::new(&job.account, &progress).of(&agent) };
        let whereabouts = Whereabouts { network: job.network.clone(), node: NodeChoice::Configured, terms: task.terms };
        let resolved = self.resolve_names(context, &agent.declaration, &task.inputs, &whereabouts).await?;
        self.execute(context, &agent.declaration, resolved).await
    }

    /// Stores an ending. While the database refuses, the ending is kept and tried again, and no new run is accepted.
    pub(super) async fn conclude(&self, live: &Live, mut ending: Ending, mut report: Option<Arc<Report>>) {
        let (scheduler, mut is_stalled) = (&self.scheduler, false);
        let Ok(store) = self.store().await else { return scheduler.leave(live, None) };
        let is_ours = loop {
            let error = match scheduler.stopped.run_until_cancelled(store.end_job(&live.job, &ending)).await {
                Some(Err(error)) => error,
                ended => break matches!(ended, Some(Ok(true))),
            };
            let is_unfit = !error.may_pass() && self.is_unfit().await;
            if is_unfit && matches!(scheduler.line, Line::Shared(_)) {
                tracing::warn!(run = %live.job.run, %error, "a run goes back to the queue");
                scheduler.stalled.send_modify(|endings| *endings -= usize::from(is_stalled));
                return live.set(Phase::Queued);
            }
            if !error.may_pass() && !is_unfit {
                tracing::error!(run = %live.job.run, %error, "a run's ending cannot be stored");
                if report.take().is_none() {
                    break false;
                }
                ending = failure(error.into());
                continue;
            }
            if !std::mem::replace(&mut is_stalled, true) {
                tracing::warn!(run = %live.job.run, %error, "a run's ending waits for the database");
                scheduler.stalled.send_modify(|endings| *endings += 1);
            }
            if scheduler.stopping.run_until_cancelled(sleep(PAUSE)).await.is_none() {
                break false;
            }
        };
        scheduler.stalled.send_if_modified(|endings| {
            *endings -= usize::from(is_stalled);
            is_stalled
        });
        if is_ours {
            self.count(report.as_ref().map_or(RunStatus::Failed, |report| report.status.into()));
        }
        scheduler.leave(live, report.filter(|_| is_ours));
    }

    fn count(&self, status: RunStatus) {
        *self.scheduler.board.lock().ended.entry(status).or_default() += 1;
    }
}

pub(super) fn failure(ServiceError { code, message, hint, .. }: ServiceError) -> Ending {
    Ending::Failed(json!(RunFailure { code, message, hint }).to_string())
}

/// Why a run that was read from the store cannot start.
pub(super) fn interrupted(live: &Live) -> ServiceError {
    let cause = match &live.task {
        Ok(task) if task.is_step => "the run was interrupted, and a step of a plan is never run again",
        Ok(_) => "the run was interrupted as often as `attempts` under [scheduler] allows",
        Err(cause) => cause,
    };
    ServiceError::new(ErrorCode::Internal, cause).with_hint("nothing was charged")
}

pub(super) fn overdue(live: &Live) -> ServiceError {
    let message = format!("the run had not ended by its deadline, {:.0}", live.deadline());
    ServiceError::new(ErrorCode::DeadlineExceeded, message).with_hint("nothing was charged; submit it again")
}
