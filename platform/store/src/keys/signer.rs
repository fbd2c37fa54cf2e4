//! Chooses the key for the next checkpoint: always the one that the log is at.

use inquest_evidence::{SigningKey, VerifyingKey, tree::Frontier};
use tokio::sync::Mutex;

use super::{
    History, KeySource,
    ring::{Line, Ring},
};
use crate::{StoreError, database::Connection, error::Result, log};

pub(crate) struct Signer {
    source: KeySource,
    /// The key last used, and the largest tree seen under it.
    last: Mutex<Option<(SigningKey, u64)>>,
}

impl Signer {
    /// Fails unless `source` holds the log's key, `key`.
    pub(crate) fn new(source: &KeySource, key: &VerifyingKey) -> Result<Self> {
        signing_key(source, key)?;
        Ok(Self { source: source.clone(), last: Mutex::default() })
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

    /// The tree to append to, and the key to sign it with. `connection` holds the lock for writing.
    pub(crate) async fn resume(&self, connection: &mut Connection) -> Result<(Frontier, SigningKey)> {
        let (tree, signer) = log::frontier(connection).await?;
        let mut last = self.last.lock().await;
        let key = match &*last {
            Some((key, size)) if *key.verifying_key() == signer => (tree.size() >= *size).then(|| key.clone()),
            earlier => {
                let keys = History::read(connection).await?.keys();
                if earlier.as_ref().is_none_or(|(key, _)| keys.contains(key.verifying_key())) {
                    let awaited = |cause: StoreError| StoreError::KeyAwaited(cause.to_string());
                    Some(signing_key(&self.source, &signer).map_err(awaited)?)
                } else {
                    None
                }
            }
        };
        let key = key.ok_or_else(|| {
            let remedy = "stop every node, run `inquest log rotate --restored`, and start them again";
            StoreError::Damaged(format!("the log was rolled back while this node ran: {remedy}"))
        })?;
        *last = Some((key.clone(), tree.size()));
        Ok((tree, key))
    }

    /// Notes that the tree of this size is committed, so that a smaller one is known for a rollback.
    pub(crate) async fn committed(&self, size: u64) {
        if let Some((_, largest)) = &mut *self.last.lock().await {
            *largest = size.max(*largest);
        }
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
