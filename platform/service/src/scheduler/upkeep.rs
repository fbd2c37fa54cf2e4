//! What every node of a cluster does beside its runs: it keeps its waiters informed, and clears up after other nodes.

use std::{sync::Arc, time::Duration};

use inquest_evidence::RunId;
use inquest_store::{Advance, Claim, News, Queue};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{
    Phase, Role,
    cluster::{Cluster, POLL, logged},
};
use crate::Service;

/// A run that is quicker than this costs no notification of its stages.
const STAGE_INTERVAL: Duration = Duration::from_millis(250);
/// How often the runs that are followed or worked on here are looked up, in case news of them was lost.
const REFRESH_INTERVAL: Duration = Duration::from_secs(3);

impl Service {
    /// Never ends.
    pub(super) async fn keep_up(self: &Arc<Self>, cluster: &Cluster, queue: &Queue) {
        let look_up = async {
            loop {
                sleep(REFRESH_INTERVAL).await;
                let runs = self.scheduler.board.lock().keep_followed(cluster.role() == Role::SelfServing);
                self.refresh(cluster, &runs).await;
            }
        };
        tokio::join!(
            self.beat(queue),
            self.fail_expired(queue),
            self.listen(cluster, queue),
            tell(cluster, queue),
            look_up
        );
    }

    /// Brings these runs' phases up to date. If the database does not answer, the next time will do.
    pub(super) async fn refresh(&self, cluster: &Cluster, runs: &[RunId]) {
        let Ok(store) = self.store().await else { return };
        for (run, advance) in logged(store.advances(runs).await).unwrap_or_default() {
            let Some(live) = self.scheduler.live(run) else { continue };
            match advance {
                Advance::Ended => self.scheduler.leave(&live, None),
                _ if cluster.has_in_hand(run) => {}
                Advance::Taken if !live.is_running() => live.set(Phase::Running(None)),
                Advance::Waiting if live.is_running() => live.set(Phase::Queued),
                _ => {}
            }
        }
    }

    async fn beat(&self, queue: &Queue) {
        let (settings, mut patient_until) = (&self.scheduler.settings, Instant::now());
        loop {
            if logged(queue.heartbeat().await).is_none() {
                // The others may have been cut off too, and get time to show that they live.
                patient_until = Instant::now() + 3 * settings.heartbeat();
            } else if Instant::now() >= patient_until
                && let Some(runs @ 1..) = logged(queue.recover(settings.silence()).await)
            {
                tracing::warn!(runs, "a silent worker's runs go back to the queue");
            }
            sleep(settings.heartbeat()).await;
        }
    }

    async fn fail_expired(self: &Arc<Self>, queue: &Queue) {
        loop {
            sleep(POLL).await;
            self.scheduler.wait_for_store().await;
            for Claim { stored, starts_left } in logged(queue.expired().await).unwrap_or_default() {
                self.give_up(super::Live::stored(stored), starts_left <= 0);
            }
        }
    }

    async fn listen(&self, cluster: &Cluster, queue: &Queue) {
        let scheduler = &self.scheduler;
        loop {
            if let Some(mut listener) = logged(queue.listen().await) {
                // What happened before it listened.
                cluster.arrived.notify_one();
                let runs: Vec<_> = scheduler.board.lock().runs.keys().copied().collect();
                self.refresh(cluster, &runs).await;
                while let Some(news) = listener.next().await {
                    match news {
                        News::Arrived => cluster.arrived.notify_one(),
                        News::Ended(runs) => {
                            let ended = runs.into_iter().filter_map(|run| scheduler.live(run));
                            ended.for_each(|live| scheduler.leave(&live, None));
                        }
                        News::Stage(run, stage) => {
                            if let Some(live) = scheduler.live(run).filter(|_| !cluster.has_in_hand(run)) {
                                live.set(Phase::Running(serde_json::from_str(&stage).ok()));
                            }
                        }
                    }
                }
            }
            sleep(POLL).await;
        }
    }
}

async fn tell(cluster: &Cluster, queue: &Queue) {
    loop {
        sleep(STAGE_INTERVAL).await;
        let mut stages = Vec::new();
        for (run, phases) in &mut cluster.hands.lock().runs {
            let phase = phases.borrow_and_update();
            if let (true, Phase::Running(stage)) = (phase.has_changed(), &*phase) {
                stages.push((*run, json!(stage).to_string()));
            }
        }
        if !stages.is_empty() {
            logged(queue.tell(&stages).await);
        }
    }
}
