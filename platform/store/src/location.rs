//! Where a store is kept.

use std::{
    env, fmt,
    path::{Path, PathBuf},
};

use sqlx::postgres::PgConnectOptions;

use crate::{
    KeySource, StoreError,
    database::{self, Pool},
    error::Result,
    folder,
    store::off_runtime,
};

/// A data folder, and the database that goes with it.
#[derive(Clone, Debug)]
pub struct Location {
    /// Holds SQLite's file, and the keys that are not given.
    pub folder: PathBuf,
    /// PostgreSQL, in place of SQLite.
    pub database_url: Option<DatabaseUrl>,
    /// The keys that sign the log.
    pub log_key: KeySource,
    /// The key that encrypts secrets.
    pub secrets_key: KeySource,
}

/// The URL of a PostgreSQL database. It may hold a password, so it is never shown.
#[derive(Clone)]
pub struct DatabaseUrl(pub String);

impl Location {
    /// A folder with SQLite in it.
    pub fn sqlite(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            database_url: None,
            log_key: KeySource::new("INQUEST_LOG_KEY", folder.join("log.key")),
            secrets_key: KeySource::new("INQUEST_SECRETS_KEY", folder.join("secrets.key")),
        }
    }

    /// A folder, with PostgreSQL if `INQUEST_DATABASE_URL` is set, and with the keys that variables give.
    pub fn from_environment(folder: &Path) -> Self {
        let url = env::var_os("INQUEST_DATABASE_URL").map(|url| url.to_string_lossy().trim().to_owned());
        let Self { folder, log_key, secrets_key, .. } = Self::sqlite(folder);
        Self {
            folder,
            database_url: url.filter(|url| !url.is_empty()).map(DatabaseUrl),
            log_key: log_key.or_environment(),
            secrets_key: secrets_key.or_environment(),
        }
    }

    /// Opens the database, creating and migrating its tables as needed. Starts no log.
    pub(crate) async fn open_database(&self) -> Result<Pool> {
        let sqlite_folder = self.database_url.is_none().then(|| self.folder.clone());
        let _lock = off_runtime(move || sqlite_folder.as_deref().map(folder::lock).transpose()).await?;
        Pool::open(self).await
    }

    pub(crate) fn sqlite_file(&self) -> PathBuf {
        self.folder.join(database::SQLITE_FILE)
    }

    pub(crate) fn database_name(&self) -> Result<String> {
        self.database_url.as_ref().map_or_else(|| Ok(self.sqlite_file().display().to_string()), DatabaseUrl::name)
    }
}

impl DatabaseUrl {
    /// Names the database without its password.
    pub(crate) fn name(&self) -> Result<String> {
        Ok(database::postgres_name(&self.options()?))
    }

    pub(crate) fn options(&self) -> Result<PgConnectOptions> {
        // The driver takes any scheme, and its message may quote a part of the password.
        let is_postgres = ["postgres://", "postgresql://"].iter().any(|scheme| self.0.starts_with(scheme));
        self.0.parse().ok().filter(|_| is_postgres).ok_or(StoreError::DatabaseUrl)
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DatabaseUrl").finish_non_exhaustive()
    }
}
