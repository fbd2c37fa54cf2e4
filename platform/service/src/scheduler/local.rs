//! With SQLite, each process queues its own runs.

use std::sync::Arc;

use inquest_store::{Job, StoredJob};
use tokio::time::sleep;

use super::{
    Live,
    queue::{FairQueue, Ticket},
    worker::{failure, interrupted, overdue},
};
use crate::Service;

impl Service {
    /// Makes an unfinished run one of this process. If another process has it too, only one of them ends it.
    pub(super) fn take_up(self: &Arc<Self>, queue: &Arc<FairQueue>, stored: StoredJob) -> Option<Arc<Live>> {
        let (live, is_new) = self.scheduler.remember(stored)?;
        match &live.task {
            _ if !is_new => {}
            Ok(task) if !task.is_step => self.enqueue(queue, Arc::clone(&live)),
            _ => self.fail(Arc::clone(&live), interrupted(&live)),
        }
        Some(live)
    }

    pub(super) fn enqueue(self: &Arc<Self>, queue: &Arc<FairQueue>, live: Arc<Live>) {
        let (scheduler, service) = (&self.scheduler, Arc::clone(self));
        queue.dispatcher.call_once(|| drop(scheduler.tasks.spawn(Arc::clone(self).dispatch(Arc::clone(queue)))));
        let Job { run, account, network, .. } = &live.job;
        queue.push(Ticket { run: *run, account: account.clone(), network: network.clone() });
        scheduler.tasks.spawn(async move {
            tokio::select! {
                biased;
                _ = live.left() => {}
                () = service.scheduler.stopping.cancelled() => {}
                () = sleep(live.time_left()) => Box::pin(service.conclude(&live, failure(overdue(&live)), None)).await,
            }
        });
    }

    async fn dispatch(self: Arc<Self>, queue: Arc<FairQueue>) {
        let scheduler = &self.scheduler;
        loop {
            let next = async {
                scheduler.wait_for_store().await;
                queue.next().await
            };
            let Some(ticket) = scheduler.stopping.run_until_cancelled(next).await else { return };
            let Some(live) = scheduler.live(ticket.run).filter(|live| !live.time_left().is_zero()) else {
                queue.release(&ticket);
                continue;
            };
            let (service, queue) = (Arc::clone(&self), Arc::clone(&queue));
            scheduler.tasks.spawn(async move {
                let made = service.work_on(&live).await;
                // Before the write, so that many endings share one transaction.
                queue.release(&ticket);
                service.finish(&live, made).await;
            });
        }
    }
}
