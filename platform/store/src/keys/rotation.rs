//! Hands the log over to a new key.

use std::path::{Path, PathBuf};

use inquest_evidence::{Digest, Handover, RotationReason, SigningKey};

use super::{
    History, KeySource,
    ring::{Mark, Ring},
    save_key,
    signer::private_half,
};
use crate::{
    Location, Store, StoreError,
    database::{Connection, Pool},
    entry::Entry,
    error::Result,
    folder, log, retention, writer,
};

/// A hand-over that is in the log.
#[derive(Clone, Debug)]
pub struct Rotated {
    /// What both keys signed.
    pub handover: Handover,
    /// Where the new key is, if the operator has yet to add it to the given ones.
    pub key_file: Option<PathBuf>,
    /// Whether the log had been rolled back, so that expiry is paused.
    pub follows_rollback: bool,
}

impl Store {
    /// Retires the log's key. The hand-over and the new key's first checkpoint are one transaction.
    ///
    /// The old key signs no further tree, so this is safe on a log that was rolled back. There the new key is always
    /// made here. Otherwise it is the source's last, if the log never had it.
    pub async fn rotate_log_key(&self, reason: RotationReason) -> Result<Rotated> {
        rotate(&self.pool, self.pool.begin_write().await?, &self.location, reason).await
    }
}

/// Adds the hand-over to a transaction that holds the lock for writing, and commits it.
pub(crate) async fn rotate(
    pool: &Pool,
    mut transaction: Connection,
    location: &Location,
    reason: RotationReason,
) -> Result<Rotated> {
    let source = &location.log_key;
    let (history, (tree, from)) = (History::read(&mut transaction).await?, log::frontier(&mut transaction).await?);
    let mut ring = Ring::read(source)?.ok_or_else(|| StoreError::KeyMissing(source.to_string()))?;
    let old = private_half(&ring, source, &from)?;
    let mark = ring.find(&from).and_then(|line| line.mark);
    let follows_rollback = reason == RotationReason::Restored || mark.is_some();
    let reason = match mark {
        Some(Mark::Leaked) => RotationReason::Leaked,
        Some(Mark::Retired { .. }) if reason == RotationReason::Routine => RotationReason::Restored,
        _ => reason,
    };
    // A key that waits in the file may have signed what a restore lost, or have leaked with the file.
    let mut key_file = None;
    if source.is_given() && follows_rollback {
        key_file = Some(save_apart(&location.folder, Path::new("."), &ring.add_new(source)?)?);
    } else if !source.is_given() && (reason != RotationReason::Routine || successor(&ring, &history).is_none()) {
        ring.grow(source)?;
    }
    let new = successor(&ring, &history).ok_or_else(|| StoreError::NoNewKey(source.to_string()))?;
    let handover = Handover { from, to: new.verifying_key().clone(), size: tree.size(), root: tree.root(), reason };
    let entry = Entry::event(History::event(&handover.sign([&old, &new]).map_err(StoreError::invalid)?))?;
    writer::append(&mut transaction, tree, &new, &[&entry]).await?;
    if follows_rollback {
        retention::pause_expiry(&mut transaction).await?;
    }
    transaction.commit().await?;
    if !source.is_given() {
        // Only now: a mark before the commit could leave the log without a key.
        let _lock = pool.begin_write().await?;
        mark_retired(source, &handover)?;
    }
    Ok(Rotated { handover, key_file, follows_rollback })
}

fn successor(ring: &Ring, history: &History) -> Option<SigningKey> {
    let key = ring.newest()?.named(history.current.name()).ok()?;
    (!history.keys().contains(key.verifying_key())).then_some(key)
}

/// Saves a key in a new private file. With given keys the data folder may be read-only, so the current one is next.
///
/// It is the only copy, so the temporary folder, which the system empties, is no place for it.
fn save_apart(data_folder: &Path, current_folder: &Path, key: &str) -> Result<PathBuf> {
    let name = format!("new-log-{}.key", hex::encode(Digest::of(key).0.into_iter().take(4).collect::<Vec<_>>()));
    let save_in = |place: &Path| {
        folder::create(place)?;
        let file = std::path::absolute(place.join(&name)).map_err(StoreError::io(place))?;
        save_key(&file, key).map(|()| file)
    };
    save_in(data_folder).or_else(|first| {
        save_in(current_folder).map_err(|second| {
            let fix = "run this from a folder that is writable and is kept";
            StoreError::file(Path::new(&name), format!("the new key cannot be saved ({first}; {second}); {fix}"))
        })
    })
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_new_key_is_saved_in_one_of_two_folders_or_not_at_all() {
        let folder = tempfile::TempDir::new().unwrap();
        let unusable = folder.path().join("file/below");
        fs::write(folder.path().join("file"), "").unwrap();
        let saved = save_apart(&unusable, folder.path(), "key").unwrap();
        assert_eq!((saved.parent(), fs::read_to_string(&saved).unwrap().trim()), (Some(folder.path()), "key"));
        assert!(save_apart(&unusable, &unusable, "key").unwrap_err().to_string().contains("cannot be saved"));
    }
}
