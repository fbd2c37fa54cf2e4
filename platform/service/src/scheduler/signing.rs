//! A node that cannot sign the log takes no runs, so that it spoils none that another node could end.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use inquest_store::StoreError;

use crate::{Service, ServiceError};

/// Each look also shows the node how far the log has come, which is how it knows a rollback.
const LOOK_EVERY: Duration = Duration::from_secs(1);

impl Service {
    /// Fails unless this node can sign the log now, and takes runs.
    pub async fn check_ready(&self) -> Result<(), ServiceError> {
        self.check_signing().await?;
        self.scheduler.check_open()
    }

    /// Keeps looking whether this node can sign, until it stops.
    pub(super) fn watch_signing(self: &Arc<Self>) {
        self.scheduler.is_lasting.store(true, Ordering::Relaxed);
        let service = Arc::clone(self);
        self.scheduler.tasks.spawn(self.scheduler.stopping.clone().run_until_cancelled_owned(async move {
            loop {
                drop(service.check_signing().await);
                tokio::time::sleep(LOOK_EVERY).await;
            }
        }));
    }

    /// Whether a write that failed is this node's fault and not the run's. A short command fails instead of waiting.
    pub(super) async fn is_unfit(&self) -> bool {
        self.scheduler.is_lasting.load(Ordering::Relaxed) && self.check_signing().await.is_err()
    }

    async fn check_signing(&self) -> Result<(), ServiceError> {
        let (checked, scheduler) = (self.store().await?.check_signing().await, &self.scheduler);
        // An outage tells nothing of the log or the key.
        if !matches!(checked, Err(StoreError::Database(_))) {
            scheduler.stalled.send_if_modified(|causes| {
                match (scheduler.cannot_sign.swap(checked.is_err(), Ordering::Relaxed), &checked) {
                    (false, Err(error)) => {
                        tracing::error!(%error, "this node cannot sign, and takes no runs");
                        *causes += 1;
                    }
                    (true, Ok(())) => {
                        tracing::info!("this node can sign again");
                        *causes -= 1;
                    }
                    _ => return false,
                }
                true
            });
        }
        Ok(checked?)
    }
}
