//! Takes stored runs to their end. The store says how a run stands; what is kept here only spares waiters from polling.

mod queue;
mod settings;
mod worker;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Once},
    time::Duration,
};

use inquest_engine::{Report, Terms};
use inquest_evidence::RunId;
use inquest_store::Job;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::queue::{FairQueue, Queue};
pub(crate) use self::settings::Settings;
use crate::{Agent, ErrorCode, RunStatus, Service, ServiceError, Stage};

/// A run takes one more place in the backlog for each so many bytes of inputs, which bounds the backlog's memory.
const BYTES_PER_PLACE: usize = 64 << 10;
const HOLD_WHEN_BUSY: Duration = Duration::from_millis(500);
const RETRY_WHEN_BUSY: Duration = Duration::from_secs(1);
const RETRY_WHEN_DOWN: Duration = Duration::from_secs(10);

pub(crate) struct Scheduler {
    pub(crate) settings: Settings,
    queue: Box<dyn Queue>,
    board: Mutex<Board>,
    dispatcher: Once,
    /// How many endings the store has refused and not yet taken.
    stalled: watch::Sender<usize>,
    /// No run is accepted or started any more.
    stopping: CancellationToken,
    /// The grace is over.
    stopped: CancellationToken,
    tasks: TaskTracker,
}

/// The unfinished runs of this process.
#[derive(Default)]
struct Board {
    runs: HashMap<RunId, Arc<Live>>,
    places: usize,
    places_of: HashMap<String, usize>,
    ended: BTreeMap<RunStatus, u64>,
}

/// What it takes to make a run. It is stored with its job, and holds no signature.
#[derive(Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) inputs: Map<String, Value>,
    pub(crate) terms: Terms,
    pub(crate) deadline: Timestamp,
    /// A step of a plan may change something, so it is never taken up again.
    pub(crate) is_step: bool,
}

/// An unfinished run.
pub(crate) struct Live {
    pub(crate) job: Job,
    task: Task,
    /// `None` if the run was taken up from the store.
    agent: Option<Arc<Agent>>,
    places: usize,
    phase: watch::Sender<Phase>,
}

#[derive(Clone)]
pub(crate) enum Phase {
    Queued,
    Running(Option<Stage>),
    /// This process is done with it. Without a report, the store tells how it stands.
    Left(Option<Arc<Report>>),
}

/// How busy the scheduler is.
#[derive(Clone, Debug)]
pub struct Load {
    /// Runs that wait for their turn.
    pub queued: usize,
    /// Runs at work.
    pub running: usize,
    /// How many runs this process has ended in each way.
    pub ended: Vec<(RunStatus, u64)>,
    /// False while it stops, or cannot store finished runs.
    pub is_accepting: bool,
}

impl Scheduler {
    pub(crate) fn new(settings: Settings) -> Self {
        Self {
            settings,
            queue: Box::new(FairQueue::new(settings)),
            board: Mutex::default(),
            dispatcher: Once::new(),
            stalled: watch::Sender::new(0),
            stopping: CancellationToken::new(),
            stopped: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }
    }

    pub(crate) fn live(&self, run: RunId) -> Option<Arc<Live>> {
        self.board.lock().runs.get(&run).cloned()
    }

    /// Fails if a new run of this account would be refused. A full backlog is given a moment first, so that a client
    /// that ignores `Retry-After` cannot spend the processor on refusals.
    pub(crate) async fn wait_for_room(&self, account: &str) -> Result<(), ServiceError> {
        self.check_open()?;
        if self.board.lock().check_room(account, &self.settings).is_ok() {
            return Ok(());
        }
        tokio::time::sleep(HOLD_WHEN_BUSY).await;
        self.board.lock().check_room(account, &self.settings)
    }

    fn check_open(&self) -> Result<(), ServiceError> {
        if self.stopping.is_cancelled() {
            return Err(unavailable("the service is stopping"));
        }
        if *self.stalled.borrow() > 0 {
            return Err(unavailable("finished runs cannot be stored; the disk may be full"));
        }
        Ok(())
    }

    /// Forgets a run and wakes those who wait for it.
    fn leave(&self, live: &Live, report: Option<Arc<Report>>) {
        self.board.lock().remove(live.job.run);
        live.phase.send_modify(|phase| {
            if !matches!(phase, Phase::Left(Some(_))) {
                *phase = Phase::Left(report);
            }
        });
    }
}

impl Board {
    fn check_room(&self, account: &str, settings: &Settings) -> Result<(), ServiceError> {
        let own = self.places_of.get(account).copied().unwrap_or_default();
        let message = if own >= settings.backlog_per_account.get() {
            format!("this account's backlog of {} unfinished runs is full", settings.backlog_per_account)
        } else if self.places >= settings.backlog.get() && own >= settings.running_per_account.get() {
            // An account with only a few runs is never turned away for the backlogs of others.
            "the service's backlog of unfinished runs is full".to_owned()
        } else {
            return Ok(());
        };
        let error =
            ServiceError::new(ErrorCode::RateLimited, message).with_hint("wait for some to end, or cancel them");
        Err(error.with_retry_after(RETRY_WHEN_BUSY))
    }

    fn add(&mut self, live: &Arc<Live>) {
        self.places += live.places;
        *self.places_of.entry(live.job.account.clone()).or_default() += live.places;
        self.runs.insert(live.job.run, Arc::clone(live));
    }

    fn remove(&mut self, run: RunId) {
        if let Some(live) = self.runs.remove(&run) {
            self.places -= live.places;
            self.places_of.entry(live.job.account.clone()).and_modify(|places| *places -= live.places);
        }
    }
}

impl Live {
    fn new(job: Job, task: Task, task_bytes: usize, agent: Option<Arc<Agent>>) -> Arc<Self> {
        let places = 1 + task_bytes / BYTES_PER_PLACE;
        Arc::new(Self { job, task, agent, places, phase: watch::Sender::new(Phase::Queued) })
    }

    pub(crate) fn follow(&self) -> watch::Receiver<Phase> {
        self.phase.subscribe()
    }

    pub(crate) fn is_running(&self) -> bool {
        matches!(*self.phase.borrow(), Phase::Running(_))
    }

    /// Waits until this process is done with it.
    pub(crate) async fn left(&self) -> Option<Arc<Report>> {
        match &*self.follow().wait_for(|phase| matches!(phase, Phase::Left(_))).await.ok()? {
            Phase::Left(report) => report.clone(),
            _ => None,
        }
    }

    fn show(&self, stage: Option<Stage>) {
        self.phase.send_modify(|phase| {
            if !matches!(phase, Phase::Left(_)) {
                *phase = Phase::Running(stage);
            }
        });
    }

    fn time_left(&self) -> Duration {
        Timestamp::now().duration_until(self.task.deadline).try_into().unwrap_or_default()
    }
}

impl Service {
    /// Refuses new runs and gives those at work their grace. The rest stay stored for the next start.
    pub async fn stop_runs(&self) {
        let Scheduler { settings, stopping, stopped, tasks, .. } = &self.scheduler;
        stopping.cancel();
        tasks.close();
        if tokio::time::timeout(settings.grace.0, tasks.wait()).await.is_err() {
            stopped.cancel();
            tasks.wait().await;
        }
        let unfinished: Vec<_> = self.scheduler.board.lock().runs.values().cloned().collect();
        unfinished.iter().for_each(|live| self.scheduler.leave(live, None));
    }

    /// How busy the scheduler is.
    pub fn load(&self) -> Load {
        let (is_accepting, board) = (self.scheduler.check_open().is_ok(), self.scheduler.board.lock());
        let running = board.runs.values().filter(|live| live.is_running()).count();
        let ended = board.ended.iter().map(|(status, count)| (*status, *count)).collect();
        Load { queued: board.runs.len() - running, running, ended, is_accepting }
    }
}

fn unavailable(cause: impl std::fmt::Display) -> ServiceError {
    ServiceError::new(ErrorCode::Unavailable, format!("the run was not accepted: {cause}"))
        .with_hint("nothing was stored or charged; submit it again later")
        .with_retry_after(RETRY_WHEN_DOWN)
}
