//! An SQLite file that no store has open: a backup, or a copy of one.

use std::path::Path;

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

use super::{Pool, sqlite};
use crate::{StoreError, error::Result};

impl Pool {
    /// Opens a file as it is, only to read it.
    pub(crate) async fn read_file(path: &Path) -> Result<Self> {
        connect(path, SqliteConnectOptions::new().read_only(true)).await
    }

    /// Opens a temporary file, which need not survive a crash.
    pub(crate) async fn scratch_file(path: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new().journal_mode(SqliteJournalMode::Memory);
        connect(path, options.synchronous(SqliteSynchronous::Off)).await
    }

    /// Brings such a file to this release's schema.
    pub(crate) async fn migrate_file(&self, path: &Path) -> Result<()> {
        match self {
            Self::Sqlite(pool) => sqlite::migrate(pool, path).await,
            Self::Postgres(_) => Ok(()),
        }
    }
}

pub(super) async fn connect(path: &Path, options: SqliteConnectOptions) -> Result<Pool> {
    // An absolute path is never taken for a `file:` URI.
    let options = options.filename(path.canonicalize().map_err(StoreError::io(path))?);
    let pool = SqlitePoolOptions::new().max_connections(1).connect_with(options).await;
    pool.map(Pool::Sqlite).map_err(|error| StoreError::file(path, error))
}
