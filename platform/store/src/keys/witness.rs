//! Remembers the largest checkpoint that this node has signed or read, so that it knows a log that lost it.

use std::sync::Arc;

use tokio::sync::watch;

use crate::{StoreError, database::Connection, error::Result, log, rows::CheckpointRow};

/// Clones share their memory. It only moves on to a log that has the checkpoint remembered so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Witness(watch::Sender<Option<Arc<Seen>>>);

#[derive(Debug)]
struct Seen {
    size: i64,
    /// Holds the root.
    note: String,
}

impl Witness {
    /// The latest checkpoint, unless the log was rolled back, whether or not it has grown again.
    ///
    /// In a snapshot this must be the first read, or the snapshot could be older than the memory.
    pub(super) async fn follow(&self, connection: &mut Connection) -> Result<Option<CheckpointRow>> {
        let seen = self.0.borrow().clone();
        let latest = log::latest(connection).await?;
        if let Some(seen) = seen {
            let is_seen = |row: &CheckpointRow| row.note == seen.note;
            if !latest.as_ref().is_some_and(is_seen)
                && !log::checkpoint_at(connection, Some(seen.size.cast_unsigned())).await?.as_ref().is_some_and(is_seen)
            {
                return Err(StoreError::RolledBack);
            }
        }
        Ok(latest.inspect(|row| self.remember(row)))
    }

    /// Remembers the log as `connection` has it. Call it after a read, before any part of the log is shown.
    pub(crate) async fn observe(&self, connection: &mut Connection) -> Result<()> {
        match self.follow(connection).await {
            // Such a log can still be read.
            Err(StoreError::RolledBack) => Ok(()),
            followed => followed.map(drop),
        }
    }

    /// `row` must extend what is remembered.
    pub(super) fn remember(&self, row: &CheckpointRow) {
        self.0.send_modify(|seen| {
            if seen.as_ref().is_none_or(|seen| seen.size < row.size) {
                *seen = Some(Arc::new(Seen { size: row.size, note: row.note.clone() }));
            }
        });
    }
}
