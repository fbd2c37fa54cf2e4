//! A run's life: stored, queued, made, and ended once.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt as _;
use inquest_engine::{Finished, Report};
use inquest_store::{Ending, Idempotency, Job, StoredJob};
use serde_json::json;
use tokio::time::sleep;

use super::{Live, Task, queue::Ticket, unavailable};
use crate::{
    Agent, Caller, ErrorCode, NodeChoice, RunFailure, RunStatus, Scope, Service, ServiceError, Whereabouts,
    run::RunContext,
};

/// Between attempts to store an ending, as when the disk is full.
const PAUSE: Duration = Duration::from_millis(500);

impl Service {
    /// Queues the runs that an earlier process left unfinished, and tells how many there are.
    pub async fn resume_runs(self: &Arc<Self>) -> Result<usize, ServiceError> {
        let jobs = self.store().await?.unfinished_jobs().await?;
        Ok(jobs.into_iter().filter_map(|stored| self.take_up(stored)).count())
    }

    /// Stores a new run and queues it.
    pub(crate) async fn schedule(
        self: &Arc<Self>,
        job: Job,
        task: Task,
        agent: Arc<Agent>,
        idempotency: Option<Idempotency>,
    ) -> Result<(), ServiceError> {
        let (service, stored_task) = (Arc::clone(self), json!(task).to_string());
        let live = Live::new(job, task, stored_task.len(), Some(agent));
        {
            let mut board = self.scheduler.board.lock();
            self.scheduler.check_open()?;
            board.check_room(&live.job.account, &self.scheduler.settings)?;
            board.add(&live);
        }
        // In a task of its own, so that a caller who gives up leaves no run stored and not queued.
        let storing = self.scheduler.tasks.spawn(async move {
            let stored = async {
                let stored = service.store().await?.add_job(&live.job, stored_task, idempotency.as_ref()).await;
                stored.map_err(|error| if error.may_pass() { unavailable(error) } else { error.into() })
            };
            let stored = stored.await;
            match stored {
                Ok(()) => service.enqueue(live),
                Err(_) => service.scheduler.leave(&live, None),
            }
            stored
        });
        storing.await.map_err(|error| ServiceError::new(ErrorCode::Internal, error))?
    }

    /// Makes an unfinished run one of this process. If another process has it too, only one of them ends it.
    pub(crate) fn take_up(self: &Arc<Self>, StoredJob { job, task, .. }: StoredJob) -> Option<Arc<Live>> {
        let stored = task.filter(|_| !self.scheduler.stopping.is_cancelled())?;
        let (task, obstacle) = match serde_json::from_str::<Task>(&stored) {
            Ok(task) if !task.is_step => (task, None),
            Ok(task) => (task, Some("the run was interrupted, and a step of a plan is never run again".to_owned())),
            Err(error) => {
                let (inputs, terms) = Default::default();
                let blank = Task { inputs, terms, deadline: job.submitted_at, is_step: false };
                (blank, Some(format!("the stored run cannot be read: {error}")))
            }
        };
        let live = Live::new(job, task, stored.len(), None);
        {
            let mut board = self.scheduler.board.lock();
            if let Some(known) = board.runs.get(&live.job.run) {
                return Some(Arc::clone(known));
            }
            board.add(&live);
        }
        let (service, ours) = (Arc::clone(self), Arc::clone(&live));
        match obstacle {
            None => self.enqueue(ours),
            Some(cause) => {
                let ending = failure(ServiceError::new(ErrorCode::Internal, cause));
                self.scheduler.tasks.spawn(async move { service.conclude(&ours, ending, None).await });
            }
        }
        Some(live)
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

    fn enqueue(self: &Arc<Self>, live: Arc<Live>) {
        let (scheduler, service) = (&self.scheduler, Arc::clone(self));
        scheduler.dispatcher.call_once(|| drop(scheduler.tasks.spawn(Arc::clone(self).dispatch())));
        let Job { run, account, network, .. } = &live.job;
        scheduler.queue.push(Ticket { run: *run, account: account.clone(), network: network.clone() });
        scheduler.tasks.spawn(async move {
            tokio::select! {
                biased;
                _ = live.left() => {}
                () = service.scheduler.stopping.cancelled() => {}
                () = sleep(live.time_left()) => Box::pin(service.conclude(&live, failure(overdue(&live)), None)).await,
            }
        });
    }

    async fn dispatch(self: Arc<Self>) {
        let (scheduler, mut stalled) = (&self.scheduler, self.scheduler.stalled.subscribe());
        loop {
            let next = async {
                // A run that started now could not be stored either.
                drop(stalled.wait_for(|endings| *endings == 0).await);
                scheduler.queue.next().await
            };
            let Some(ticket) = scheduler.stopping.run_until_cancelled(next).await else { return };
            match scheduler.live(ticket.run).filter(|live| !live.time_left().is_zero()) {
                Some(live) => drop(scheduler.tasks.spawn(Arc::clone(&self).work(live, ticket))),
                None => scheduler.queue.release(&ticket),
            }
        }
    }

    async fn work(self: Arc<Self>, live: Arc<Live>, ticket: Ticket) {
        live.show(None);
        let made = tokio::select! {
            biased;
            _ = live.left() => None,
            () = self.scheduler.stopped.cancelled() => None,
            made = AssertUnwindSafe(Box::pin(self.make(&live))).catch_unwind() => Some(made),
        };
        // Before the write, so that many endings share one transaction.
        self.scheduler.queue.release(&ticket);
        let Some(made) = made else { return };
        match made.unwrap_or_else(|_| Err(ServiceError::new(ErrorCode::Internal, "the run met a bug in Inquest"))) {
            Ok(Finished { report, sealed }) => {
                let ending = Ending::Reported { run: Arc::new(sealed), calls: report.usage.calls };
                self.conclude(&live, ending, Some(Arc::new(report))).await;
            }
            Err(error) => self.conclude(&live, failure(error), None).await,
        }
    }

    async fn make(&self, live: &Live) -> Result<Finished, ServiceError> {
        let Live { job, task, .. } = live;
        let agent = match &live.agent {
            Some(agent) => Arc::clone(agent),
            None => {
                let owner = Caller::delegated(&job.account, vec![Scope::Run]);
                self.runnable(&owner, &format!("{}@{}", job.agent.name, job.agent.digest)).await?
            }
        };
        let progress = |stage| live.show(Some(stage));
        let context = RunContext { run: job.run, ..RunContext::new(&job.account, &progress).of(&agent) };
        let whereabouts = Whereabouts { network: job.network.clone(), node: NodeChoice::Configured, terms: task.terms };
        let resolved = self.resolve_names(context, &agent.declaration, &task.inputs, &whereabouts).await?;
        self.execute(context, &agent.declaration, resolved).await
    }

    /// Stores an ending. While the database refuses, the ending is kept and tried again, and no new run is accepted.
    async fn conclude(&self, live: &Live, mut ending: Ending, mut report: Option<Arc<Report>>) {
        let (scheduler, mut is_stalled) = (&self.scheduler, false);
        let Ok(store) = self.store().await else { return scheduler.leave(live, None) };
        let is_ours = loop {
            let error = match store.end_job(&live.job, &ending).await {
                Ok(is_ours) => break is_ours,
                Err(error) => error,
            };
            if !error.may_pass() {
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

fn failure(ServiceError { code, message, hint, .. }: ServiceError) -> Ending {
    Ending::Failed(json!(RunFailure { code, message, hint }).to_string())
}

fn overdue(live: &Live) -> ServiceError {
    let message = format!("the run had not ended by its deadline, {:.0}", live.task.deadline);
    ServiceError::new(ErrorCode::DeadlineExceeded, message).with_hint("nothing was charged; submit it again")
}
