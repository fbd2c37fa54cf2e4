//! Hands the log over to a new key.

use inquest_evidence::{Handover, RotationReason, SigningKey, VerifyingKey};

use super::{
    History, KeySource,
    ring::{Mark, Ring},
    signer::private_half,
};
use crate::{
    Store, StoreError,
    database::{Connection, Pool},
    entry::Entry,
    error::Result,
    log, writer,
};

impl Store {
    /// Retires the log's key. The hand-over and the new key's first checkpoint are one transaction.
    ///
    /// The old key signs no further tree, so this is safe on a log that was rolled back. The new key is the source's
    /// last, if the log never had it; else, and always after a restore, the data folder's file gets a new one.
    pub async fn rotate_log_key(&self, reason: RotationReason) -> Result<Handover> {
        rotate(&self.pool, self.pool.begin_write().await?, &self.location.log_key, reason).await
    }
}

/// Adds the hand-over to a transaction that holds the lock for writing, and commits it.
pub(crate) async fn rotate(
    pool: &Pool,
    mut transaction: Connection,
    source: &KeySource,
    reason: RotationReason,
) -> Result<Handover> {
    let (history, (tree, from)) = (History::read(&mut transaction).await?, log::frontier(&mut transaction).await?);
    let mut ring = Ring::read(source)?.ok_or_else(|| StoreError::KeyMissing(source.to_string()))?;
    let old = private_half(&ring, source, &from)?;
    let reason = match ring.find(&from).and_then(|line| line.mark) {
        Some(Mark::Leaked) => RotationReason::Leaked,
        Some(Mark::Retired { .. }) if reason == RotationReason::Routine => RotationReason::Restored,
        _ => reason,
    };
    // A key that waits in the file may have signed what a restore lost, or have leaked with the file.
    if !source.is_given() && (reason != RotationReason::Routine || successor(&ring, &history).is_none()) {
        ring.grow(source)?;
    }
    let new = successor(&ring, &history).filter(|_| !source.is_given() || !last_took_over(&ring, &from));
    let new = new.ok_or_else(|| StoreError::NoNewKey(source.to_string()))?;
    let handover = Handover { from, to: new.verifying_key().clone(), size: tree.size(), root: tree.root(), reason };
    let entry = Entry::event(History::event(&handover.sign([&old, &new]).map_err(StoreError::invalid)?))?;
    writer::append(&mut transaction, tree, &new, &[&entry]).await?;
    transaction.commit().await?;
    if !source.is_given() {
        // Only now: a mark before the commit could leave the log without a key.
        let _lock = pool.begin_write().await?;
        mark_retired(source, &handover)?;
    }
    Ok(handover)
}

fn successor(ring: &Ring, history: &History) -> Option<SigningKey> {
    let key = ring.newest()?.named(history.current.name()).ok()?;
    (!history.keys().contains(key.verifying_key())).then_some(key)
}

/// Whether the last key is the one that took over from a retired `key`, and so has signed trees that this log lacks.
fn last_took_over(ring: &Ring, key: &VerifyingKey) -> bool {
    matches!(&ring.0[..], [.., retired, _] if retired.is(key) && retired.mark.is_some())
}

/// Marks every key before the new one, so that none signs again if the database is ever rolled back.
fn mark_retired(source: &KeySource, handover: &Handover) -> Result<()> {
    let Some(mut ring) = Ring::read(source)? else { return Ok(()) };
    for line in ring.0.iter_mut().take_while(|line| !line.is(&handover.to)) {
        line.mark = match handover.reason {
            RotationReason::Leaked => Some(Mark::Leaked),
            RotationReason::Routine if line.is(&handover.from) => {
                Some(Mark::Retired { last_size: Some(handover.size) })
            }
            _ => line.mark.or(Some(Mark::Retired { last_size: None })),
        };
    }
    source.write(&ring.to_string())
}
