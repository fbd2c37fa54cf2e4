use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use inquest_evidence::{Digest, EntropyError, RunId, tree::TreeError};
use sqlx::{error::ErrorKind, postgres::PgDatabaseError};

pub(crate) type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Why the store could not do what was asked. Each message includes its cause.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// The data folder or a file in it cannot be used.
    #[error("cannot use {path}: {cause}")]
    File {
        /// The folder or file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// `INQUEST_DATABASE_URL` is malformed.
    #[error(
        "the database's URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE, \
         with the password's special characters percent-encoded"
    )]
    DatabaseUrl,
    /// PostgreSQL cannot be reached or set up.
    #[error("cannot use the database {database}: {cause}")]
    Postgres {
        /// Its name, host and port.
        database: String,
        /// What went wrong.
        cause: String,
    },
    /// A later release has changed the schema.
    #[error("the database was written by a newer release of Inquest (schema version {0}): upgrade Inquest to use it")]
    NewerRelease(i64),
    /// The log has checkpoints, and the key that signed them is gone.
    #[error("the log's signing key {0} is missing: restore it from a backup, or use a new data folder")]
    KeyMissing(PathBuf),
    /// The key file holds another log's key.
    #[error("{0} is not the key that signed this log: restore the right key from a backup, or use a new data folder")]
    KeyMismatch(PathBuf),
    /// A version is immutable.
    #[error("{name} {version} is already published with other content (digest {digest}): raise the version")]
    VersionExists {
        /// The agent.
        name: String,
        /// The version.
        version: String,
        /// The digest under which it is published.
        digest: Digest,
    },
    /// In public, a name belongs to one account.
    #[error("the public name {0} belongs to another account: choose another name")]
    NameTaken(String),
    /// The key file is gone or is another, or the row was edited.
    #[error("the secret {0} cannot be decrypted: restore secrets.key in the data folder, or set the secret again")]
    SecretUnreadable(String),
    /// A run enters the log once.
    #[error("run {0} is already stored")]
    RunExists(RunId),
    /// Nothing can be stored for an account that does not exist.
    #[error("there is no account {0:?}")]
    UnknownAccount(String),
    /// A write's condition does not hold, so nothing of it was stored.
    #[error("this was not stored, since it is no longer so that {0}")]
    Unmet(&'static str),
    /// What was handed in would not pass an audit.
    #[error("this cannot be stored: {0}")]
    Invalid(String),
    /// What is stored is not what was written.
    #[error("the store is damaged: {0}")]
    Damaged(String),
    /// [`Store::close`](crate::Store::close) was called, or the runtime is stopping.
    #[error("the store is closed")]
    Closed,
    /// No salt or key could be made.
    #[error(transparent)]
    Entropy(#[from] EntropyError),
    /// The database refused or failed.
    #[error("the database failed: {0}")]
    Database(Arc<sqlx::Error>),
}

impl StoreError {
    pub(crate) fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::file(path, cause)
    }

    pub(crate) fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string())
    }

    /// Whether the same write may succeed later, as when the disk was full.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Database(_)) && !self.is_constraint()
    }

    /// Whether a row broke a constraint or a condition, which says nothing against the other rows of its batch.
    pub(crate) fn is_constraint(&self) -> bool {
        let Self::Database(error) = self else { return matches!(self, Self::Unmet(_)) };
        let Some(error) = error.as_database_error() else { return false };
        // PostgreSQL's classes for a bad value and for one too large, as for an index.
        let is_bad_value = |error: &PgDatabaseError| ["22", "54"].iter().any(|class| error.code().starts_with(class));
        error.kind() != ErrorKind::Other || error.try_downcast_ref().is_some_and(is_bad_value)
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::PoolClosed => Self::Closed,
            error => Self::Database(Arc::new(error)),
        }
    }
}

impl From<TreeError> for StoreError {
    fn from(error: TreeError) -> Self {
        Self::Damaged(error.to_string())
    }
}
