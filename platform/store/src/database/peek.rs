//! Looks at a database without creating, migrating or locking it.

use sqlx::{Connection as _, migrate::Migrator, postgres::PgPoolOptions, sqlite::SqliteConnectOptions};

use super::{Pool, Statement, file, postgres, sqlite};
use crate::{Location, StoreError, error::Result};

/// How a database's tables compare with this release's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schema {
    /// The first use makes them.
    Absent,
    /// The next use migrates them.
    Older,
    /// They are this release's.
    Current,
}

impl Pool {
    /// `None` if SQLite's file does not exist.
    pub(crate) async fn peek(location: &Location) -> Result<Option<Self>> {
        if let Some(url) = &location.database_url {
            let options = url.options()?;
            postgres::connect(&options).await?.close().await?;
            return Ok(Some(Self::Postgres(PgPoolOptions::new().max_connections(1).connect_lazy_with(options))));
        }
        let path = location.sqlite_file();
        if !path.exists() {
            return Ok(None);
        }
        // Without a write-ahead log nobody has it open, and a plain reader would leave one behind.
        let is_closed = !path.with_file_name(format!("{}-wal", sqlite::DATABASE_FILE)).exists();
        file::connect(&path, SqliteConnectOptions::new().read_only(true).immutable(is_closed)).await.map(Some)
    }

    /// Fails if a later release has changed the tables.
    pub(crate) async fn schema(&self) -> Result<Schema> {
        let (migrator, has_versions): (&Migrator, _) = match self {
            Self::Sqlite(_) => {
                (&sqlite::MIGRATOR, "SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations')")
            }
            Self::Postgres(_) => (&postgres::MIGRATOR, "SELECT to_regclass('_sqlx_migrations') IS NOT NULL"),
        };
        let applied: Vec<i64> = match Statement::new(has_versions).value(self).await? {
            Some(true) => Statement::new("SELECT version FROM _sqlx_migrations").column(self).await?,
            _ => Vec::new(),
        };
        match applied.iter().find(|version| !migrator.version_exists(**version)) {
            Some(version) => Err(StoreError::NewerRelease(*version)),
            None if applied.is_empty() => Ok(Schema::Absent),
            None if applied.len() < migrator.iter().len() => Ok(Schema::Older),
            None => Ok(Schema::Current),
        }
    }
}
