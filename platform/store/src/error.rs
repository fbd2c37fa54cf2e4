use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use inquest_evidence::{Digest, EntropyError, RunId, VerifyingKey, tree::TreeError};
use sqlx::{
    error::ErrorKind,
    postgres::{PgDatabaseError, PgSeverity},
};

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
    #[error(
        "the log's signing key {0} is missing: restore it from a backup or another node, \
         or give it in INQUEST_LOG_KEY or INQUEST_LOG_KEY_FILE"
    )]
    KeyMissing(String),
    /// This node holds another log's key, or only earlier ones.
    #[error(
        "{place} is not the key that signed this log, which is now at {key}: add that key from a backup or another node"
    )]
    KeyMismatch {
        /// The file or variable.
        place: String,
        /// The key in force.
        key: VerifyingKey,
    },
    /// The database is from before a rotation.
    #[error("the log is at a key that {0} marks as retired, so the database was rolled back: run `inquest log rotate`")]
    KeyRetired(String),
    /// The log lacks a checkpoint that this process has seen.
    #[error(
        "the log was rolled back while this node ran: stop every node, run `inquest log rotate --restored`, \
         and start them again"
    )]
    RolledBack,
    /// The log passed to a key that this running node does not hold yet.
    #[error("this node waits for the log's new key: {0}")]
    KeyAwaited(String),
    /// Inquest does not change a key that it was given.
    #[error(
        "{0} holds no new key to rotate to: make one with `inquest log new-key`, \
         add it as the last line on every node, and try again"
    )]
    NoNewKey(String),
    /// This node does not hold the key of the stored secrets.
    #[error(
        "the store's secrets key is needed, and {place} {fault}: restore it from a backup or another node, or give it in \
         INQUEST_SECRETS_KEY or INQUEST_SECRETS_KEY_FILE; if it is lost for good, run `inquest secret reset-key`"
    )]
    SecretsKey {
        /// The file or variable.
        place: String,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// A cluster was given one of its two keys.
    #[error(
        "the log's key is given, but no secrets key: make one with `inquest secret new-key`, \
         and give it to every node in INQUEST_SECRETS_KEY or INQUEST_SECRETS_KEY_FILE"
    )]
    NoSecretsKey,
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
    #[error(
        "the secret {0} cannot be decrypted: restore the secrets key (secrets.key, unless one is given), or set the secret again"
    )]
    SecretUnreadable(String),
    /// A run enters the log once.
    #[error("run {0} is already stored")]
    RunExists(RunId),
    /// Retention removed its report and its replies.
    #[error(
        "run {} expired on {:.0}: its report and replies were removed, and their hashes remain (report {}, record {})",
        .0.run, .0.expired_at, .0.report, .0.record
    )]
    Expired(Box<crate::Remains>),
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
    /// The data folder's log is in this PostgreSQL database.
    #[error("the log of this data folder is in the PostgreSQL database {0}: set INQUEST_DATABASE_URL to that")]
    Moved(String),
    /// The data folder's key signs a log in this PostgreSQL database, and the database in use has none.
    #[error(
        "this database has no log, and the data folder's key signs the one in the PostgreSQL database {0}: \
         set INQUEST_DATABASE_URL to that, restore a backup, or use a new data folder"
    )]
    LogElsewhere(String),
    /// A move to this database stopped between its two commits.
    #[error(
        "the move to the PostgreSQL database {0} was interrupted: repeat `inquest database move` with that database"
    )]
    Moving(String),
    /// PostgreSQL is empty, and this SQLite file is not.
    #[error(
        "INQUEST_DATABASE_URL names an empty database, but {0} holds a log: \
         run `inquest database move`, unset the variable, or use another data folder"
    )]
    NotMoved(PathBuf),
    /// A move, a backup or a restore was refused or undone.
    #[error("nothing was copied: {0}")]
    Transfer(String),
    /// [`Store::close`](crate::Store::close) was called, or the runtime is stopping.
    #[error("the store is closed")]
    Closed,
    /// No salt or key could be made.
    #[error(transparent)]
    Entropy(#[from] EntropyError),
    /// The connection broke during a commit.
    #[error("the database's answer was lost, so this may or may not have been stored: {0}")]
    Unconfirmed(Box<Self>),
    /// The database refused or failed.
    #[error("the database failed: {}", database_message(.0))]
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
        matches!(self, Self::Database(_) | Self::Unconfirmed(_) | Self::KeyAwaited(_)) && !self.is_constraint()
    }

    /// Whether the database did not answer, or ended the connection, as while it restarts or fails over.
    pub fn is_unreachable(&self) -> bool {
        use sqlx::Error::{Database, Io, PoolTimedOut, Protocol, Tls};
        let Self::Database(error) = self else { return matches!(self, Self::Unconfirmed(_)) };
        match &**error {
            Io(_) | Tls(_) | Protocol(_) | PoolTimedOut => true,
            // The codes are for a broken connection, an operator's intervention, and a standby.
            Database(error) => error.try_downcast_ref().is_some_and(|error: &PgDatabaseError| {
                matches!(error.severity(), PgSeverity::Fatal | PgSeverity::Panic)
                    || ["08", "57", "25006"].iter().any(|code| error.code().starts_with(code))
            }),
            _ => false,
        }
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

/// A database's own message, without what the driver puts around it, such as a line of PostgreSQL's source code.
/// It goes by the text, since the queue's library passes on nothing else.
pub(crate) fn database_message(error: &impl ToString) -> String {
    let text = error.to_string().replace("error returned from database: ", "");
    match text.rsplit_once(" at line ") {
        Some((message, line)) if line.parse::<u32>().is_ok() => message.to_owned(),
        _ => text,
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
