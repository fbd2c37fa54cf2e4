//! Takes stored runs to their end. The store says how a run stands; what is kept here only spares waiters from polling.

mod board;
mod cluster;
mod local;
mod queue;
mod settings;
mod signing;
mod upkeep;
mod worker;

use std::{
    collections::HashSet,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use inquest_engine::Report;
use inquest_evidence::RunId;
use inquest_store::{Advance, Location, StoredJob, Waiting};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::cluster::Role;
use self::{board::Board, cluster::Cluster, queue::FairQueue};
pub(crate) use self::{
    board::{Live, Phase, Task},
    settings::Settings,
};
use crate::{ErrorCode, RunStatus, Service, ServiceError};

const HOLD_WHEN_BUSY: Duration = Duration::from_millis(500);
const RETRY_WHEN_BUSY: Duration = Duration::from_secs(1);
const RETRY_WHEN_DOWN: Duration = Duration::from_secs(10);
/// The metrics are wanted most when the database does not answer.
const METRICS_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Scheduler {
    pub(crate) settings: Settings,
    line: Line,
    board: Mutex<Board>,
    /// How many endings the store has refused and not yet taken, and one more while the node cannot sign.
    stalled: watch::Sender<usize>,
    cannot_sign: AtomicBool,
    /// Whether this is a server or a worker, and no short command.
    is_lasting: AtomicBool,
    /// Room for finished runs that are not stored yet, in bytes. Without it, runs could be made faster than they are stored.
    unstored: Semaphore,
    /// No run is accepted or started any more.
    stopping: CancellationToken,
    /// The grace is over.
    stopped: CancellationToken,
    tasks: TaskTracker,
}

/// Where runs wait for their turn.
enum Line {
    Local(Arc<FairQueue>),
    Shared(Arc<Cluster>),
}

/// How busy the scheduler is.
#[derive(Clone, Debug)]
pub struct Load {
    /// The runs that wait, in the whole cluster. `None` if the database does not tell.
    pub waiting: Option<Waiting>,
    /// Runs at work in this process.
    pub running: usize,
    /// How many can be.
    pub slots: usize,
    /// How many runs this process has ended in each way.
    pub ended: Vec<(RunStatus, u64)>,
    /// False while it stops, or cannot store finished runs.
    pub is_accepting: bool,
}

impl Scheduler {
    pub(crate) fn new(settings: Settings, location: &Location) -> Self {
        let line = match location.database_url {
            Some(_) => Line::Shared(Arc::default()),
            None => Line::Local(Arc::new(FairQueue::new(settings))),
        };
        Self {
            settings,
            line,
            board: Mutex::default(),
            stalled: watch::Sender::new(0),
            cannot_sign: AtomicBool::new(false),
            is_lasting: AtomicBool::new(false),
            unstored: Semaphore::new(worker::UNSTORED_BYTES),
            stopping: CancellationToken::new(),
            stopped: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }
    }

    pub(crate) fn live(&self, run: RunId) -> Option<Arc<Live>> {
        self.board.lock().runs.get(&run).cloned()
    }

    /// Puts a run on the board, unless it has ended or the service stops, and tells whether it is new there.
    fn remember(&self, stored: StoredJob) -> Option<(Arc<Live>, bool)> {
        let mut board = self.board.lock();
        (stored.ended_at.is_none() && !self.stopping.is_cancelled()).then(|| board.find_or_add(stored))
    }

    fn check_open(&self) -> Result<(), ServiceError> {
        if self.stopping.is_cancelled() {
            return Err(unavailable("the service is stopping"));
        }
        if self.is_stalled() {
            return Err(unavailable(
                "finished runs cannot be stored; the disk may be full, the database down, or this node unable to sign",
            ));
        }
        Ok(())
    }

    fn is_stalled(&self) -> bool {
        *self.stalled.borrow() > 0
    }

    /// While endings cannot be stored, a run that started could not be either.
    async fn wait_for_store(&self) {
        drop(self.stalled.subscribe().wait_for(|endings| *endings == 0).await);
    }

    /// Forgets a run and wakes those who wait for it.
    fn leave(&self, live: &Live, report: Option<Arc<Report>>) {
        let known = self.board.lock().remove(live.job.run);
        known.as_deref().into_iter().chain([live]).for_each(|live| live.set(Phase::Left(report.clone())));
    }
}

impl Settings {
    fn check_room(&self, (own, all): (usize, usize)) -> Result<(), ServiceError> {
        if own >= self.backlog_per_account.get() {
            return Err(busy(format!(
                "this account's backlog of {} unfinished runs is full",
                self.backlog_per_account
            )));
        }
        // An account with only a few runs is never turned away for the backlogs of others.
        if all >= self.backlog.get() && own >= self.running_per_account.get() {
            return Err(busy("the service's backlog of unfinished runs is full"));
        }
        Ok(())
    }
}

impl Service {
    /// Fails unless other processes can work on this one's runs.
    pub fn require_cluster(&self, what: &str) -> Result<(), ServiceError> {
        let Line::Local(_) = self.scheduler.line else { return Ok(()) };
        Err(ServiceError::new(ErrorCode::InvalidInput, format!("{what} needs PostgreSQL"))
            .with_hint("set INQUEST_DATABASE_URL; with SQLite, `inquest serve` works on its own runs"))
    }

    /// Starts a lasting process's work, and tells how many runs it queued again.
    pub async fn resume_runs(self: &Arc<Self>, role: Role) -> Result<usize, ServiceError> {
        self.watch_signing();
        match &self.scheduler.line {
            Line::Shared(cluster) => self.join(cluster, role).await,
            Line::Local(queue) => {
                let jobs = self.store().await?.unfinished_jobs().await?;
                Ok(jobs.into_iter().filter_map(|stored| self.take_up(queue, stored)).count())
            }
        }
    }

    /// An unfinished run to wait for, wherever it was submitted.
    pub(crate) async fn follow(self: &Arc<Self>, stored: StoredJob) -> Result<Option<Arc<Live>>, ServiceError> {
        let cluster = match &self.scheduler.line {
            // Its own process may be gone.
            Line::Local(queue) => return Ok(self.take_up(queue, stored)),
            Line::Shared(cluster) => cluster,
        };
        let Some((live, is_new)) = self.scheduler.remember(stored) else { return Ok(None) };
        if is_new {
            self.join(cluster, Role::SelfServing).await?;
            // It may have ended before it was on the board.
            self.refresh(cluster, &[live.job.run]).await;
        }
        Ok(Some(live))
    }

    /// Which of these unfinished runs are at work.
    pub(crate) async fn running_among(&self, runs: Vec<RunId>) -> Result<HashSet<RunId>, ServiceError> {
        if let Line::Local(_) = self.scheduler.line {
            return Ok(runs
                .into_iter()
                .filter(|run| self.scheduler.live(*run).is_some_and(|it| it.is_running()))
                .collect());
        }
        let advances = self.store().await?.advances(&runs).await?;
        Ok(advances.into_iter().filter(|(_, advance)| *advance != Advance::Waiting).map(|(run, _)| run).collect())
    }

    /// Fails if a new run of this account would be refused. A full backlog is given a moment first, so that a client
    /// that ignores `Retry-After` cannot spend the processor on refusals.
    pub(crate) async fn wait_for_room(&self, account: &str) -> Result<(), ServiceError> {
        self.scheduler.check_open()?;
        if self.check_room(account).await.is_ok() {
            return Ok(());
        }
        tokio::time::sleep(HOLD_WHEN_BUSY).await;
        self.check_room(account).await
    }

    async fn check_room(&self, account: &str) -> Result<(), ServiceError> {
        let Scheduler { settings, line, board, .. } = &self.scheduler;
        let Line::Shared(cluster) = line else { return settings.check_room(board.lock().places(account)) };
        if cluster.crowded.lock().contains(account) {
            settings.check_room(self.store().await?.places(account).await.map_err(unavailable)?)?;
            cluster.crowded.lock().remove(account);
        }
        Ok(())
    }

    /// Refuses new runs and gives those at work their grace. The rest stay stored, for another node or the next start.
    pub async fn stop_runs(&self) {
        let Scheduler { settings, line, stopping, stopped, tasks, .. } = &self.scheduler;
        stopping.cancel();
        tasks.close();
        drop(tokio::time::timeout(settings.grace.0, tasks.wait()).await);
        stopped.cancel();
        tasks.wait().await;
        if let Line::Shared(cluster) = line {
            cluster.resign().await;
        }
        let unfinished: Vec<_> = self.scheduler.board.lock().runs.values().cloned().collect();
        unfinished.iter().for_each(|live| self.scheduler.leave(live, None));
    }

    /// How busy the scheduler is.
    pub async fn load(&self) -> Load {
        let Scheduler { settings, line, board, .. } = &self.scheduler;
        let (waiting, running, works) = match line {
            Line::Local(queue) => {
                let board = board.lock();
                let queued: Vec<_> = board.runs.values().filter(|live| !live.is_running()).collect();
                let oldest = queued.iter().map(|live| live.job.submitted_at).min();
                let waiting = Waiting::new(queued.len(), queue.ready().min(queued.len()), oldest);
                (Some(waiting), board.runs.len() - queued.len(), true)
            }
            Line::Shared(cluster) => {
                let read = async { self.store().await.ok()?.waiting().await.ok() };
                let waiting = tokio::time::timeout(METRICS_PATIENCE, read).await.ok().flatten();
                (waiting, cluster.hands.lock().runs.len(), cluster.role() != Role::Bystander)
            }
        };
        let ended = board.lock().ended.iter().map(|(status, count)| (*status, *count)).collect();
        let slots = if works { settings.running.get() } else { 0 };
        Load { waiting, running, slots, ended, is_accepting: self.scheduler.check_open().is_ok() }
    }
}

fn busy(message: impl ToString) -> ServiceError {
    ServiceError::new(ErrorCode::RateLimited, message)
        .with_hint("wait for some to end, or cancel them")
        .with_retry_after(RETRY_WHEN_BUSY)
}

fn unavailable(cause: impl std::fmt::Display) -> ServiceError {
    ServiceError::new(ErrorCode::Unavailable, format!("the run was not accepted: {cause}"))
        .with_hint("nothing was stored or charged; submit it again later")
        .with_retry_after(RETRY_WHEN_DOWN)
}
