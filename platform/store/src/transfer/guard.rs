//! Keeps one data folder's key from signing a log in each of two databases.

use std::fs;

use super::{fence::Fence, is_in_use};
use crate::{DatabaseUrl, Location, StoreError, database::Pool, error::Result, folder, log};

/// Names the PostgreSQL database whose log the folder's own key signs.
const MARKER_FILE: &str = "log.database";

/// Fails if `pool`, the location's database, is not where the folder's log is.
pub(crate) async fn refuse_second_log(location: &Location, pool: &Pool) -> Result<()> {
    // Read first: it is written only after the log has started.
    let marked = fs::read_to_string(location.folder.join(MARKER_FILE)).ok().filter(|_| !location.log_key.is_given());
    let connection = &mut pool.acquire().await?;
    let (fence, has_log) = match location.database_url {
        None => (Fence::read(connection).await?, is_in_use(connection).await?),
        Some(_) if is_in_use(connection).await? => return Ok(()),
        Some(_) => (look_into(location).await?, log::latest(connection).await?.is_some()),
    };
    match (fence, marked) {
        (Some(fence), _) => Err(fence.into_error()),
        (None, Some(name)) if !has_log => Err(StoreError::LogElsewhere(name.trim().to_owned())),
        _ => Ok(()),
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
pub(super) async fn look_into(location: &Location) -> Result<Option<Fence>> {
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
