//! Keeps one data folder's key from signing a log in each of two databases.

use std::fs;

use super::{Restore, fence::Fence, is_in_use};
use crate::{DatabaseUrl, Location, StoreError, database::Pool, error::Result, folder, keys::Signer, log};

/// Names the PostgreSQL database whose log the folder's own key signs.
const MARKER_FILE: &str = "log.database";

/// Fails if `pool`, the location's database, is not where the folder's log is.
pub(crate) async fn refuse_second_log(location: &Location, pool: &Pool) -> Result<()> {
    // Read first: it is written only after the log has started.
    let marked = marked_database(location).filter(|_| !location.log_key.is_given());
    let connection = &mut pool.acquire().await?;
    let (fence, has_log) = match location.database_url {
        None => (Fence::read(connection).await?, is_in_use(connection).await?),
        Some(_) if is_in_use(connection).await? => return Ok(()),
        Some(_) => (look_into(location).await?, log::latest(connection).await?.is_some()),
    };
    refuse(fence, marked.filter(|_| !has_log))
}

/// The same for a database that has no tables yet.
pub(crate) async fn refuse_new_log(location: &Location) -> Result<()> {
    let fence = if location.database_url.is_some() { look_into(location).await? } else { None };
    refuse(fence, marked_database(location).filter(|_| !location.log_key.is_given()))
}

fn refuse(fence: Option<Fence>, elsewhere: Option<String>) -> Result<()> {
    fence.map(Fence::into_error).or(elsewhere.map(StoreError::LogElsewhere)).map_or(Ok(()), Err)
}

/// Fails if a restore would take a key that may still sign the log in another database.
pub(super) async fn refuse_living_original(location: &Location, restore: Restore) -> Result<()> {
    // The folder's key file is about to change, and a log in SQLite would still need it.
    let fence = if location.database_url.is_some() { look_into(location).await? } else { None };
    if restore.original_is_gone || Signer::newest_key(&location.log_key)?.is_none() {
        return Ok(());
    }
    let danger = match marked_database(location).or(fence.map(|fence| fence.destination)) {
        Some(name) if name != location.database_name()? => {
            format!("this data folder's key signs the log in the PostgreSQL database {name}")
        }
        _ if restore.keeps_key && location.log_key.is_given() => {
            format!("the key in {} may still sign the log in the database that was backed up", location.log_key)
        }
        _ => return Ok(()),
    };
    Err(StoreError::Transfer(format!(
        "{danger}. If no node will use that database again, add --original-is-gone. \
         To try a backup out, restore it with --keep-key in a new data folder, with no key given"
    )))
}

fn marked_database(location: &Location) -> Option<String> {
    fs::read_to_string(location.folder.join(MARKER_FILE)).ok().map(|name| name.trim().to_owned())
}

/// After a restore, the folder's own key signs in the database that was filled.
pub(super) fn mark_folder_anew(location: &Location) {
    if !location.log_key.is_given() {
        // There may be none.
        let _ = fs::remove_file(location.folder.join(MARKER_FILE));
        mark_folder(location);
    }
}

/// Notes in the folder that its own key signs a log in PostgreSQL, if it does.
pub(crate) fn mark_folder(location: &Location) {
    let marker = location.folder.join(MARKER_FILE);
    if let (Some(Ok(name)), false) =
        (location.database_url.as_ref().map(DatabaseUrl::name), location.log_key.is_given() || marker.exists())
    {
        // A node must also run on a folder that it cannot write.
        let _ = folder::write_durably(&marker, &name);
    }
}

/// Where the log of the folder's SQLite file went. Fails if the file still holds it.
async fn look_into(location: &Location) -> Result<Option<Fence>> {
    let file = location.sqlite_file();
    if !file.exists() {
        return Ok(None);
    }
    let sqlite = &mut Pool::read_file(&file).await?.acquire().await?;
    match Fence::read(sqlite).await? {
        None if is_in_use(sqlite).await? => Err(StoreError::NotMoved(file)),
        fence => Ok(fence),
    }
}
