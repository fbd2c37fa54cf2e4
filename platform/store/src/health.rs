//! Whether a store would open and sign, found without changing anything.

use inquest_evidence::VerifyingKey;

use crate::{
    Location, Schema,
    database::Pool,
    error::Result,
    keys::{Signer, Witness},
    log, transfer,
};

/// A database that can be used, and how this node's keys fit it.
#[derive(Debug)]
pub struct Health {
    /// SQLite's file, or PostgreSQL's name, host and port.
    pub database: String,
    /// The state of its tables.
    pub schema: Schema,
    /// The key that signs the log; `None` if the log has not started.
    pub log_key: Result<Option<VerifyingKey>>,
    /// Whether there is a secrets key. None is made before it is needed.
    pub secrets_key: Result<bool>,
}

impl Location {
    /// Fails where opening the store would. Creates, migrates and writes nothing.
    pub async fn health(&self) -> Result<Health> {
        let pool = Pool::peek(self).await?;
        let health = self.health_of(pool.as_ref()).await;
        if let Some(pool) = pool {
            pool.close().await;
        }
        health
    }

    async fn health_of(&self, pool: Option<&Pool>) -> Result<Health> {
        let schema = match pool {
            Some(pool) => pool.schema().await?,
            None => Schema::Absent,
        };
        let pool = pool.filter(|_| schema != Schema::Absent);
        let signer = match pool {
            Some(pool) => {
                transfer::refuse_second_log(self, pool).await?;
                let mut snapshot = pool.begin_snapshot().await?;
                match log::latest(&mut snapshot).await? {
                    None if log::leaf_count(&mut snapshot).await? == 0 => None,
                    latest => Some(log::frontier_at(&mut snapshot, latest).await?.1),
                }
            }
            None => transfer::refuse_new_log(self).await.map(|()| None)?,
        };
        let log_key = match signer {
            Some(key) => Signer::new(&self.log_key, &key, &Witness::default()).map(|_| Some(key)),
            None => Signer::newest_key(&self.log_key).and(self.could_start_secrets_key()).map(|()| None),
        };
        // An older schema may lack the key's fingerprint.
        let secrets_key = match pool.filter(|_| schema == Schema::Current) {
            Some(pool) => self.fitting_secrets_key(&mut pool.acquire().await?).await,
            None => self.read_secrets_key(),
        };
        let secrets_key = secrets_key.map(|key| key.is_some());
        Ok(Health { database: self.database_name()?, schema, log_key, secrets_key })
    }
}
