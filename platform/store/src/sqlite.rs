//! All that is particular to SQLite, apart from its migrations.

use std::{io::ErrorKind, path::Path, time::Duration};

use sqlx::{
    migrate::{MigrateError, Migrator},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use crate::{StoreError, error::Result, folder};

pub(crate) type Db = sqlx::Sqlite;
pub(crate) type Connection = sqlx::SqliteConnection;
pub(crate) type DbRow = sqlx::sqlite::SqliteRow;
pub(crate) type Pool = sqlx::Pool<Db>;
pub(crate) type Transaction = sqlx::Transaction<'static, Db>;

const DATABASE_FILE: &str = "inquest.db";
/// How long a command waits for another's write to end.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

static MIGRATOR: Migrator = sqlx::migrate!("migrations/sqlite");

/// Opens the folder's database, creating and migrating it as needed.
///
/// The caller holds the folder's lock: SQLite does not wait for others when it switches to WAL.
pub(crate) async fn open(folder: &Path) -> Result<Pool> {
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
        .busy_timeout(BUSY_TIMEOUT);
    let pool = SqlitePoolOptions::new().test_before_acquire(false).acquire_timeout(BUSY_TIMEOUT).connect_with(options);
    let pool = pool.await.map_err(|error| StoreError::file(&path, error))?;
    match MIGRATOR.run(&pool).await {
        Ok(()) => Ok(pool),
        Err(MigrateError::VersionMissing(version)) => Err(StoreError::NewerRelease(version)),
        Err(error) => Err(StoreError::file(&path, error)),
    }
}

/// A transaction whose reads all see the same commit.
pub(crate) async fn begin_snapshot(pool: &Pool) -> Result<Transaction> {
    Ok(pool.begin().await?)
}

/// A transaction that holds the log's lock, across processes, until it ends.
pub(crate) async fn begin_append(pool: &Pool) -> Result<Transaction> {
    Ok(pool.begin_with("BEGIN IMMEDIATE").await?)
}
