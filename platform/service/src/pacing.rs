//! Joins the gateway's rate limits to the database, and clears away what they and the sessions leave there.

use std::time::Duration;

use async_trait::async_trait;
use inquest_evidence::Digest;
use inquest_gateway::{Buckets, Pacer, Quota};
use inquest_store::Paces;

use crate::{Service, ServiceError};

const TIDY_EVERY: Duration = Duration::from_secs(60);

/// The buckets of a cluster.
pub(crate) struct SharedBuckets(pub(crate) Paces);

#[async_trait]
impl Buckets for SharedBuckets {
    async fn draw(&self, name: Digest, quota: Quota, least: u32, most: u32) -> Option<(u32, Duration)> {
        let drawn = self.0.draw(name, quota.replenish_interval(), quota.burst_size().get(), least, most).await;
        drawn.inspect_err(|error| tracing::warn!(%error, "a rate limit cannot be read")).ok()
    }
}

impl Service {
    /// Makes rate limits that hold across the cluster on PostgreSQL, and within this process on SQLite.
    pub fn pacer(&self) -> &Pacer {
        &self.pacer
    }

    /// Removes expired sessions and idle rate limits, now and then until it is dropped.
    pub async fn keep_tidy(&self) {
        loop {
            if let Err(error) = self.tidy().await {
                tracing::warn!(%error, "expired sessions and idle rate limits were left for later");
            }
            tokio::time::sleep(TIDY_EVERY).await;
        }
    }

    async fn tidy(&self) -> Result<(), ServiceError> {
        let store = self.store().await?;
        if let Some(paces) = store.paces() {
            paces.tidy().await?;
        }
        Ok(store.remove_expired_sessions().await?)
    }
}
