//! Chooses the key for the next checkpoint: always the one that the log is at.

use std::fmt;

use inquest_evidence::{SigningKey, VerifyingKey, tree::Frontier};
use tokio::sync::Mutex;

use super::{
    History, KeySource, Witness,
    ring::{Line, Ring},
};
use crate::{StoreError, database::Connection, error::Result, log, rows::CheckpointRow};

pub(crate) struct Signer {
    source: KeySource,
    witness: Witness,
    last_used: Mutex<Option<SigningKey>>,
}

impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signer").field("source", &self.source).finish_non_exhaustive()
    }
}

impl Signer {
    /// Fails unless `source` holds the log's key, `key`.
    pub(crate) fn new(source: &KeySource, key: &VerifyingKey, witness: &Witness) -> Result<Self> {
        signing_key(source, key)?;
        Ok(Self { source: source.clone(), witness: witness.clone(), last_used: Mutex::default() })
    }

    /// The public half of the last key in `source`.
    pub(crate) fn newest_key(source: &KeySource) -> Result<Option<VerifyingKey>> {
        Ok(Ring::read(source)?.and_then(|mut ring| ring.0.pop()).map(|line| line.public))
    }

    /// Signs the empty log. A key that an interrupted first start left is kept, and none is made if one is given.
    pub(crate) async fn start_log(connection: &mut Connection, source: &KeySource) -> Result<VerifyingKey> {
        let mut ring = Ring::read(source)?.unwrap_or_default();
        if ring.0.is_empty() {
            ring.grow(source)?;
        }
        let key = ring.newest().ok_or_else(|| source.fault("its last key is retired, and cannot start a log"))?;
        log::sign(connection, key, &Frontier::default()).await?;
        Ok(key.verifying_key().clone())
    }

    /// The tree to append to, and the key to sign it with. This is the first read of `connection`'s transaction.
    pub(crate) async fn resume(&self, connection: &mut Connection) -> Result<(Frontier, SigningKey)> {
        let latest = self.witness.follow(connection).await?;
        let (tree, signer) = log::frontier_at(connection, latest).await?;
        if let Some(key) = self.last_used.lock().await.clone().filter(|key| *key.verifying_key() == signer) {
            return Ok((tree, key));
        }
        // Only valid hand-overs lead to another key.
        History::read(connection).await?;
        let key = signing_key(&self.source, &signer).map_err(|cause| StoreError::KeyAwaited(cause.to_string()))?;
        *self.last_used.lock().await = Some(key.clone());
        Ok((tree, key))
    }

    /// Notes a checkpoint that this node has committed.
    pub(crate) fn committed(&self, checkpoint: &CheckpointRow) {
        self.witness.remember(checkpoint);
    }
}

/// Reads the source anew, so that a key that was added since the start is found.
fn signing_key(source: &KeySource, key: &VerifyingKey) -> Result<SigningKey> {
    let ring = Ring::read(source)?.ok_or_else(|| StoreError::KeyMissing(source.to_string()))?;
    match ring.find(key) {
        Some(Line { mark: Some(_), .. }) => Err(StoreError::KeyRetired(source.to_string())),
        _ => private_half(&ring, source, key),
    }
}

pub(super) fn private_half(ring: &Ring, source: &KeySource, key: &VerifyingKey) -> Result<SigningKey> {
    let private = ring.find(key).and_then(|line| line.private.as_ref()?.named(key.name()).ok());
    private.ok_or_else(|| StoreError::KeyMismatch { place: source.to_string(), key: key.clone() })
}
