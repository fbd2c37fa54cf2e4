//! What is particular to SQLite: its file, locking and migrations.

use std::{io::ErrorKind, path::Path, time::Duration};

use sqlx::{
    Connection as _, SqlitePool,
    migrate::Migrator,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use super::migration_fault;
use crate::{StoreError, error::Result, folder};

pub(super) const BEGIN_SNAPSHOT: &str = "BEGIN";
pub(super) const BEGIN_WRITE: &str = "BEGIN IMMEDIATE";

pub(crate) const DATABASE_FILE: &str = "inquest.db";
/// How long a command waits for another's write to end.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// Room for each table's insert at each of its lengths.
const CACHED_STATEMENTS: usize = 400;
/// How many rows SQLite's thread may read before it waits for their reader.
const ROWS_AHEAD: usize = 256;

pub(super) static MIGRATOR: Migrator = sqlx::migrate!("migrations/sqlite");

/// Opens the folder's database, creating and migrating it as needed.
///
/// The caller holds the folder's lock: SQLite does not wait for others when it switches to WAL.
pub(super) async fn open(folder: &Path) -> Result<SqlitePool> {
    // An absolute path is never taken for a `file:` URI.
    let path = std::path::absolute(folder.join(DATABASE_FILE)).map_err(StoreError::io(folder))?;
    // SQLite would make the file world-readable. An existing file must not be opened here:
    // closing it would drop every lock that this process holds on it.
    match folder::private_file().create_new(true).open(&path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(StoreError::file(&path, error)),
        _ => {}
    }
    let options = SqliteConnectOptions::new()
        .filename(&path)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .foreign_keys(true)
        // What is deleted is overwritten, so that an expired reply cannot be read from the file.
        .pragma("secure_delete", "ON")
        .statement_cache_capacity(CACHED_STATEMENTS)
        .row_buffer_size(ROWS_AHEAD)
        .busy_timeout(BUSY_TIMEOUT);
    let pool = SqlitePoolOptions::new().test_before_acquire(false).acquire_timeout(BUSY_TIMEOUT).connect_with(options);
    let pool = pool.await.map_err(|error| StoreError::file(&path, error))?;
    migrate(&pool, &path).await.map(|()| pool)
}

/// One connection that is set up for large batches.
pub(super) fn writer_pool(pool: &SqlitePool) -> SqlitePool {
    let options = SqliteConnectOptions::clone(&pool.connect_options())
        // 24 MiB hold the pages of a whole batch, which would otherwise be written more than once.
        .pragma("cache_size", "-24576")
        // Else each many-row statement journals its pages to a file.
        .pragma("temp_store", "MEMORY")
        // Indexes by hash change all over. A page that changes often within these 128 MiB is copied back once.
        .pragma("wal_autocheckpoint", "32768")
        .pragma("journal_size_limit", "167772160");
    pool.options().clone().max_connections(1).connect_lazy_with(options)
}

pub(super) async fn migrate(pool: &SqlitePool, path: &Path) -> Result<()> {
    MIGRATOR.run(pool).await.map_err(|error| migration_fault(error, |error| StoreError::file(path, error)))
}

/// Empties the write-ahead log, which holds earlier copies of pages. Writers wait meanwhile, so it soon gives way to a
/// long reader, and leaves the work to the next call.
pub(super) async fn erase_journal(pool: &SqlitePool) -> Result<()> {
    let mut connection = pool.acquire().await?.detach();
    sqlx::raw_sql("PRAGMA busy_timeout = 250; PRAGMA wal_checkpoint(TRUNCATE)").execute(&mut connection).await?;
    Ok(connection.close().await?)
}
