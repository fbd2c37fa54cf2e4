//! The log's key and the secrets key. Changing either takes the keys themselves, so no route does it.

use inquest_evidence::{RotationReason, TrustedKeys};
use inquest_store::Rotated;

use crate::{Service, ServiceError};

impl Service {
    /// The keys that check this log's checkpoints: the one in force, then the retired ones.
    pub async fn log_key(&self) -> Result<TrustedKeys, ServiceError> {
        Ok(self.store().await?.trusted_keys().await?)
    }

    /// Fails unless this node holds both of the store's keys. Servers and workers ask before they start.
    pub async fn require_keys(&self) -> Result<(), ServiceError> {
        Ok(self.store().await?.require_keys().await?)
    }

    /// Hands the log over to a new key.
    pub async fn rotate_log_key(&self, reason: RotationReason) -> Result<Rotated, ServiceError> {
        Ok(self.store().await?.rotate_log_key(reason).await?)
    }

    /// Gives up a lost secrets key for this node's, or for a new one.
    pub async fn reset_secrets_key(&self) -> Result<(), ServiceError> {
        Ok(self.store().await?.reset_secrets_key().await?)
    }
}
