//! The unfinished runs that this process knows of.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use inquest_engine::{Report, Terms};
use inquest_evidence::RunId;
use inquest_store::{Job, StoredJob};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::{Agent, RunStatus, Stage};

/// A run takes one more place in the backlog for each so many bytes of inputs, which bounds the backlog's memory.
const BYTES_PER_PLACE: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Board {
    pub(super) runs: HashMap<RunId, Arc<Live>>,
    places: usize,
    places_of: HashMap<String, usize>,
    pub(super) ended: BTreeMap<RunStatus, u64>,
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
    /// An error if what was stored cannot be read.
    pub(super) task: Result<Task, String>,
    /// `None` if the run was read from the store.
    pub(super) agent: Option<Arc<Agent>>,
    pub(super) places: usize,
    pub(super) phase: watch::Sender<Phase>,
}

#[derive(Clone)]
pub(crate) enum Phase {
    Queued,
    Running(Option<Stage>),
    /// This process is done with it. Without a report, the store tells how it stands.
    Left(Option<Arc<Report>>),
}

impl Board {
    /// The places of this account, and of all.
    pub(super) fn places(&self, account: &str) -> (usize, usize) {
        (self.places_of.get(account).copied().unwrap_or_default(), self.places)
    }

    pub(super) fn accounts(&self) -> Vec<String> {
        self.places_of.iter().filter(|(_, places)| **places > 0).map(|(account, _)| account.clone()).collect()
    }

    pub(super) fn add(&mut self, live: &Arc<Live>) {
        self.places += live.places;
        *self.places_of.entry(live.job.account.clone()).or_default() += live.places;
        self.runs.insert(live.job.run, Arc::clone(live));
    }

    /// Tells too whether it is new here.
    pub(super) fn find_or_add(&mut self, stored: StoredJob) -> (Arc<Live>, bool) {
        if let Some(known) = self.runs.get(&stored.job.run) {
            return (Arc::clone(known), false);
        }
        let live = Live::stored(stored);
        self.add(&live);
        (live, true)
    }

    pub(super) fn remove(&mut self, run: RunId) -> Option<Arc<Live>> {
        let live = self.runs.remove(&run)?;
        self.places -= live.places;
        self.places_of.entry(live.job.account.clone()).and_modify(|places| *places -= live.places);
        Some(live)
    }

    /// Forgets the runs that nothing here works on or waits for, unless it `follows_all`, and gives the others.
    pub(super) fn keep_followed(&mut self, follows_all: bool) -> Vec<RunId> {
        let is_idle = |live: &&Arc<Live>| !follows_all && Arc::strong_count(live) == 1 && live.phase.is_closed();
        let idle: Vec<_> = self.runs.values().filter(is_idle).map(|live| live.job.run).collect();
        idle.into_iter().for_each(|run| drop(self.remove(run)));
        self.runs.keys().copied().collect()
    }
}

impl Live {
    pub(super) fn new(job: Job, task: Result<Task, String>, bytes: usize, agent: Option<Arc<Agent>>) -> Arc<Self> {
        let places = 1 + bytes / BYTES_PER_PLACE;
        Arc::new(Self { job, task, agent, places, phase: watch::Sender::new(Phase::Queued) })
    }

    pub(super) fn stored(StoredJob { job, task, .. }: StoredJob) -> Arc<Self> {
        let text = task.unwrap_or_default();
        let unreadable = |error| format!("the stored run cannot be read: {error}");
        Self::new(job, serde_json::from_str(&text).map_err(unreadable), text.len(), None)
    }

    pub(crate) fn follow(&self) -> watch::Receiver<Phase> {
        self.phase.subscribe()
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(*self.phase.borrow(), Phase::Running(_))
    }

    pub(super) fn is_step(&self) -> bool {
        self.task.as_ref().is_ok_and(|task| task.is_step)
    }

    /// Waits until this process is done with it.
    pub(crate) async fn left(&self) -> Option<Arc<Report>> {
        match &*self.follow().wait_for(|phase| matches!(phase, Phase::Left(_))).await.ok()? {
            Phase::Left(report) => report.clone(),
            _ => None,
        }
    }

    /// One that has left stays so, and keeps its report.
    pub(super) fn set(&self, next: Phase) {
        self.phase.send_modify(|phase| match (&phase, &next) {
            (Phase::Left(None), Phase::Left(_)) | (Phase::Queued | Phase::Running(_), _) => *phase = next,
            (Phase::Left(_), _) => {}
        });
    }

    pub(super) fn deadline(&self) -> Timestamp {
        self.task.as_ref().map_or(self.job.submitted_at, |task| task.deadline)
    }

    pub(super) fn time_left(&self) -> Duration {
        Timestamp::now().duration_until(self.deadline()).try_into().unwrap_or_default()
    }
}
