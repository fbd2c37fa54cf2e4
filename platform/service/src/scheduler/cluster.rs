//! With PostgreSQL, the database queues the runs, and any node takes as many as it has free hands for.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
    time::Duration,
};

use inquest_evidence::RunId;
use inquest_store::{Claim, Queue, StoreError, StoredJob, Turn};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout},
};
use tokio_util::task::TaskTracker;

use super::{
    Live, Phase, Settings,
    worker::{Made, interrupted, overdue},
};
use crate::{Service, ServiceError};

/// How often a node asks for what it may not have been told.
pub(super) const POLL: Duration = Duration::from_secs(1);
/// A node that cannot say goodbye in this time is recovered like a dead one.
const RESIGN_TIME: Duration = Duration::from_secs(3);

/// Which runs a node works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Any account's.
    Worker,
    /// None.
    Bystander,
    /// Those of the accounts that it submits or waits for, as a short command does.
    SelfServing,
}

#[derive(Default)]
pub(super) struct Cluster {
    member: OnceLock<(Queue, Role)>,
    pub(super) hands: Mutex<Hands>,
    /// The accounts whose last run was refused. Only for those is the backlog read before a write.
    pub(super) crowded: Mutex<HashSet<String>>,
    pub(super) arrived: Notify,
    freed: Notify,
    /// What has to go on during the grace.
    upkeep: TaskTracker,
}

#[derive(Default)]
pub(super) struct Hands {
    /// The runs that this node has taken and not yet ended.
    pub(super) runs: HashMap<RunId, watch::Receiver<Phase>>,
    /// Those that are still being made, by network.
    running_on: HashMap<Option<String>, usize>,
}

impl Cluster {
    pub(super) fn role(&self) -> Role {
        self.member.get().map_or(Role::SelfServing, |(_, role)| *role)
    }

    pub(super) fn has_in_hand(&self, run: RunId) -> bool {
        self.hands.lock().runs.contains_key(&run)
    }

    /// Once all work has stopped, hands what is unfinished to the other nodes.
    pub(super) async fn resign(&self) {
        let is_first = self.upkeep.close();
        self.upkeep.wait().await;
        if let Some((queue, _)) = self.member.get().filter(|_| is_first) {
            drop(timeout(RESIGN_TIME, queue.resign()).await.map(logged));
        }
    }
}

impl Hands {
    /// How many runs can be taken without passing a limit, and the networks that are full.
    fn room(&self, settings: &Settings) -> (usize, Vec<Option<String>>) {
        let limit = settings.running_per_network.get();
        let full = self.running_on.iter().filter(|(_, count)| **count >= limit).map(|(network, _)| network.clone());
        let busiest = self.running_on.values().filter(|count| **count < limit).max().unwrap_or(&0);
        let free = settings.running.get().saturating_sub(self.running_on.values().sum());
        (free.min(limit - busiest), full.collect())
    }
}

impl Settings {
    pub(super) fn turn(&self, live: &Live) -> Turn {
        Turn {
            places: live.places,
            starts: if live.is_step() { 1 } else { self.attempts.get() },
            deadline: live.deadline(),
            running_per_account: self.running_per_account.get(),
            backlog_per_account: self.backlog_per_account.get(),
            backlog: self.backlog.get(),
        }
    }
}

impl Service {
    /// Starts to take part in the cluster, unless it has already, and tells how many moved runs it queued.
    pub(super) async fn join(self: &Arc<Self>, cluster: &Arc<Cluster>, role: Role) -> Result<usize, ServiceError> {
        if cluster.member.get().is_some() {
            return Ok(0);
        }
        let (store, scheduler) = (self.store().await?, &self.scheduler);
        let turn_of = |stored: &StoredJob| {
            let live = Live::stored(stored.clone());
            let turn = Turn { backlog: usize::MAX, backlog_per_account: usize::MAX, ..scheduler.settings.turn(&live) };
            // It may have started where it came from.
            Turn { starts: turn.starts - usize::from(live.is_step()), ..turn }
        };
        let adopted = store.adopt_jobs(turn_of).await?;
        if store.join_queue().is_some_and(|queue| cluster.member.set((queue, role)).is_ok()) {
            let (service, ours) = (Arc::clone(self), Arc::clone(cluster));
            cluster.upkeep.spawn(async move {
                let (queue, _) = ours.member.get()?;
                service.scheduler.stopped.run_until_cancelled(Box::pin(service.keep_up(&ours, queue))).await
            });
            if role != Role::Bystander {
                scheduler.tasks.spawn(Arc::clone(self).take_runs(Arc::clone(cluster)));
            }
        }
        Ok(adopted)
    }

    async fn take_runs(self: Arc<Self>, cluster: Arc<Cluster>) {
        let (scheduler, mut checked) = (&self.scheduler, Instant::now());
        let Some((queue, role)) = cluster.member.get() else { return };
        while !scheduler.stopping.is_cancelled() {
            let take = async {
                // Here, since a run that is being claimed is not in hand yet.
                if checked.elapsed() > scheduler.settings.heartbeat() {
                    let kept = cluster.hands.lock().runs.keys().copied().collect();
                    logged(queue.give_back(&kept).await);
                    checked = Instant::now();
                }
                let (most, full) = cluster.hands.lock().room(&scheduler.settings);
                let accounts = (*role == Role::SelfServing).then(|| scheduler.board.lock().accounts());
                if most == 0 || scheduler.is_stalled() || accounts.as_ref().is_some_and(Vec::is_empty) {
                    return (false, true);
                }
                let claims = logged(queue.claim(most, &full, &accounts.unwrap_or_default()).await).unwrap_or_default();
                let may_be_more = claims.len() == most;
                claims.into_iter().for_each(|claim| self.start(&cluster, claim));
                (may_be_more, !full.is_empty())
            };
            let Some((may_be_more, lacks_hands)) = scheduler.stopped.run_until_cancelled(take).await else { return };
            if !may_be_more {
                tokio::select! {
                    () = cluster.freed.notified(), if lacks_hands => {}
                    () = cluster.arrived.notified() => {}
                    () = tokio::time::sleep(POLL) => {}
                    () = scheduler.stopping.cancelled() => {}
                }
            }
        }
    }

    fn start(self: &Arc<Self>, cluster: &Arc<Cluster>, Claim { stored, starts_left }: Claim) {
        // A worker that was presumed dead may be handed the very run that it still works on.
        if cluster.has_in_hand(stored.job.run) {
            return;
        }
        let (live, _) = self.scheduler.board.lock().find_or_add(stored);
        if live.time_left().is_zero() || starts_left < 0 {
            return self.give_up(live, starts_left < 0);
        }
        {
            let mut hands = cluster.hands.lock();
            hands.runs.insert(live.job.run, live.follow());
            *hands.running_on.entry(live.job.network.clone()).or_default() += 1;
        }
        let (service, cluster) = (Arc::clone(self), Arc::clone(cluster));
        self.scheduler.tasks.spawn(async move {
            let made = service.work_on(&live).await;
            cluster.hands.lock().running_on.entry(live.job.network.clone()).and_modify(|count| *count -= 1);
            cluster.freed.notify_one();
            match made {
                Some(Made { result: Err(error), .. }) if error.is_outage() && starts_left > 0 => {
                    tracing::warn!(run = %live.job.run, cause = error.message, "a run goes back to the queue");
                    live.set(Phase::Queued);
                }
                made => service.finish(&live, made).await,
            }
            cluster.hands.lock().runs.remove(&live.job.run);
        });
    }

    /// Fails a run that is overdue, unreadable or out of starts.
    pub(super) fn give_up(self: &Arc<Self>, live: Arc<Live>, is_spent: bool) {
        let is_late = live.task.is_ok() && (live.time_left().is_zero() || !is_spent);
        let cause = if is_late { overdue(&live) } else { interrupted(&live) };
        self.fail(live, cause);
    }
}

/// For what is tried again anyway.
pub(super) fn logged<T>(result: Result<T, StoreError>) -> Option<T> {
    result.inspect_err(|error| tracing::warn!(%error, "the queue waits for the database")).ok()
}
