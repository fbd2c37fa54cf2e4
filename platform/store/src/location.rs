//! Where a store is kept.

use std::{
    env, fmt,
    path::{Path, PathBuf},
};

use sqlx::postgres::PgConnectOptions;

use crate::{StoreError, error::Result};

/// A data folder, and the database that goes with it.
#[derive(Clone, Debug)]
pub struct Location {
    /// Holds the keys, and SQLite's file.
    pub folder: PathBuf,
    /// PostgreSQL, in place of SQLite.
    pub database_url: Option<DatabaseUrl>,
}

/// The URL of a PostgreSQL database. It may hold a password, so it is never shown.
#[derive(Clone)]
pub struct DatabaseUrl(pub String);

impl Location {
    /// A folder with SQLite in it.
    pub fn sqlite(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), database_url: None }
    }

    /// A folder, with PostgreSQL if `INQUEST_DATABASE_URL` is set.
    pub fn from_environment(folder: &Path) -> Self {
        let url = env::var_os("INQUEST_DATABASE_URL").map(|url| url.to_string_lossy().trim().to_owned());
        Self { database_url: url.filter(|url| !url.is_empty()).map(DatabaseUrl), ..Self::sqlite(folder) }
    }
}

impl DatabaseUrl {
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
