//! Backups. One is an SQLite file, whichever database it came from.

use std::{env, fs::File, path::Path};

use inquest_evidence::RotationReason;
use tempfile::{Builder, TempPath};

use super::{
    Copied, Tables, allow_time, begin_filling,
    fence::{Fence, has_table},
    fill, guard, in_use, is_in_use, no_log,
};
use crate::{
    Location, StoreError,
    database::{Pool, Statement},
    error::Result,
    keys, retention,
};

/// What the operator vouches for in a restore.
#[derive(Clone, Copy, Debug)]
pub struct Restore {
    /// The log signed nothing after the backup, so its key can go on.
    pub keeps_key: bool,
    /// No other database has this log any more.
    pub original_is_gone: bool,
}

impl Location {
    /// Writes the database as of one moment to a new private file. It needs no key, and keeps no writer waiting.
    pub async fn back_up(&self, file: &Path) -> Result<Copied> {
        let path = std::path::absolute(file).map_err(StoreError::io(file))?;
        let folder = path.parent().filter(|_| !path.exists());
        let folder = folder.ok_or_else(|| StoreError::file(file, "it exists, and a backup replaces nothing"))?;
        // Only a name is kept: closing a file would drop SQLite's locks on it.
        let unfinished = temporary_file(folder)?;
        let copy = self.copy_to(&unfinished).await?;
        let saved = Copied::of(&mut copy.acquire().await?, file.display().to_string()).await?;
        copy.close().await;
        File::options().write(true).open(&unfinished).and_then(|it| it.sync_all()).map_err(StoreError::io(file))?;
        unfinished.persist_noclobber(&path).map_err(|error| StoreError::file(file, error.error))?;
        #[cfg(unix)]
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(StoreError::io(folder))?;
        Ok(saved)
    }

    async fn copy_to(&self, empty: &Path) -> Result<Pool> {
        if self.database_url.is_none() {
            // It is not migrated, so the release that wrote it can restore the backup.
            let file = self.sqlite_file();
            let source =
                if file.exists() { Pool::read_file(&file).await? } else { return Err(no_log(file.display())) };
            if let Some(fence) = Fence::read(&mut source.acquire().await?).await? {
                return Err(fence.into_error());
            }
            if !is_in_use(&mut source.acquire().await?).await? {
                return Err(no_log(file.display()));
            }
            return vacuum_into(source, &file, empty).await;
        }
        let mut from = self.open_database().await?.begin_snapshot().await?;
        allow_time(&mut from).await?;
        if !is_in_use(&mut from).await? {
            return Err(no_log(self.database_name()?));
        }
        let copy = Pool::scratch_file(empty).await?;
        copy.migrate_file(empty).await?;
        let mut to = copy.begin_write().await?;
        Tables::of(&mut to).await?.copy(&mut from, &mut to).await?;
        to.commit().await.map(|()| copy)
    }

    /// Fills the empty database from a backup. The same transaction pauses expiry and, unless the key is kept, hands
    /// the log to a new key.
    pub async fn restore(&self, file: &Path, restore: Restore) -> Result<Copied> {
        guard::refuse_living_original(self, restore).await?;
        let scratch = temporary_file(&env::temp_dir())?;
        let source = vacuum_into(Pool::read_file(file).await?, file, &scratch).await?;
        if !has_table(&mut source.acquire().await?, "checkpoints").await? {
            return Err(StoreError::file(file, "it is not a backup of Inquest"));
        }
        Fence::lift(&mut source.acquire().await?).await?;
        source.migrate_file(file).await?;

        let (target, destination) = (self.open_database().await?, self.database_name()?);
        let mut to = begin_filling(&target).await?.ok_or_else(|| in_use(&destination))?;
        let mut restored = fill(&mut to, &mut source.acquire().await?, destination).await?;
        if restore.keeps_key {
            retention::pause_expiry(&mut to).await?;
            to.commit().await?;
        } else {
            let rotated = keys::rotate(&target, to, self, RotationReason::Restored).await?;
            (restored.new_key, restored.new_key_file) = (Some(rotated.handover.to), rotated.key_file);
        }
        guard::mark_folder_anew(self);
        source.close().await;
        target.close().await;
        Ok(restored)
    }
}

/// An empty file that only its owner can read, and that goes when this is dropped.
fn temporary_file(folder: &Path) -> Result<TempPath> {
    Ok(Builder::new()
        .prefix("inquest-unfinished-")
        .tempfile_in(folder)
        .map_err(StoreError::io(folder))?
        .into_temp_path())
}

/// Copies the SQLite database at `path` into an empty file, and opens that.
async fn vacuum_into(source: Pool, path: &Path, empty: &Path) -> Result<Pool> {
    let name = empty.to_str().ok_or_else(|| StoreError::file(empty, "its name is not UTF-8"))?;
    let copied = async { Statement::new("VACUUM INTO $1").bind(name).execute(&mut source.acquire().await?).await };
    copied.await.map_err(|error| StoreError::Transfer(format!("copying {}: {error}", path.display())))?;
    source.close().await;
    Pool::scratch_file(empty).await
}
