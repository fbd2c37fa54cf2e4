//! SQLite and PostgreSQL behind one interface. The rest of the store writes SQL that both accept.

mod argument;
mod file;
mod peek;
mod postgres;
mod rows;
mod sqlite;
mod statement;

use std::ops::{Deref, DerefMut};

use futures::FutureExt as _;
use sqlx::{Database, PgPool, Postgres, Sqlite, SqlitePool, Transaction, migrate::MigrateError, pool::PoolConnection};

pub use self::peek::Schema;
pub(crate) use self::{
    argument::{Argument, storable},
    postgres::{answered, name as postgres_name, queue_pool},
    rows::Rows,
    sqlite::DATABASE_FILE as SQLITE_FILE,
    statement::{AFTER_EVERY_ID, Readable, Statement},
};
use crate::{Location, StoreError, error::Result};

/// The connections to one database.
#[derive(Clone, Debug)]
pub(crate) enum Pool {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

/// One connection. Dropping it undoes a transaction that was not committed.
pub(crate) enum Connection {
    Sqlite(Lease<Sqlite>),
    Postgres(Lease<Postgres>),
}

pub(crate) enum Lease<D: Database> {
    Plain(PoolConnection<D>),
    Transaction(Transaction<'static, D>),
}

/// Evaluates the same code for either database.
macro_rules! on_either {
    ($value:expr, $kind:ident($inner:pat) => $code:expr) => {
        match $value {
            $kind::Sqlite($inner) => $code,
            $kind::Postgres($inner) => $code,
        }
    };
}

impl Pool {
    /// Opens the database, creating and migrating its tables as needed. The caller holds the folder's lock.
    pub(crate) async fn open(location: &Location) -> Result<Self> {
        match &location.database_url {
            Some(url) => postgres::open(url).await.map(Self::Postgres),
            None => sqlite::open(&location.folder).await.map(Self::Sqlite),
        }
    }

    /// A connection for the one writer, whose cache no other write makes stale and whose socket its own thread watches.
    pub(crate) fn for_writer(self) -> Self {
        match self {
            Self::Sqlite(pool) => Self::Sqlite(sqlite::writer_pool(&pool)),
            Self::Postgres(pool) => Self::Postgres(postgres::writer_pool(&pool)),
        }
    }

    /// Connecting takes a large future, which is boxed here and in `begin` so that it is no part of every caller's.
    pub(crate) async fn acquire(&self) -> Result<Connection> {
        Ok(match self {
            Self::Sqlite(pool) => Connection::Sqlite(Lease::Plain(pool.acquire().boxed().await?)),
            Self::Postgres(pool) => Connection::Postgres(Lease::Plain(pool.acquire().boxed().await?)),
        })
    }

    /// A transaction whose reads all see the same commit.
    pub(crate) async fn begin_snapshot(&self) -> Result<Connection> {
        self.begin(sqlite::BEGIN_SNAPSHOT, postgres::BEGIN_SNAPSHOT).await
    }

    /// A transaction that holds the one lock for writing, across processes and machines, until it ends.
    pub(crate) async fn begin_write(&self) -> Result<Connection> {
        self.begin(sqlite::BEGIN_WRITE, postgres::BEGIN_WRITE).await
    }

    async fn begin(&self, on_sqlite: &'static str, on_postgres: &'static str) -> Result<Connection> {
        Ok(match self {
            Self::Sqlite(pool) => Connection::Sqlite(Lease::Transaction(pool.begin_with(on_sqlite).boxed().await?)),
            Self::Postgres(pool) => {
                Connection::Postgres(Lease::Transaction(answered(pool.begin_with(on_postgres).boxed()).await?))
            }
        })
    }

    /// Writes the bodies anew without the free space between them. Writers wait until it ends.
    pub(crate) async fn compact(&self) -> Result<()> {
        let sql = if matches!(self, Self::Sqlite(_)) { "VACUUM" } else { "VACUUM FULL bodies" };
        Statement::new(sql).execute(&mut self.acquire().await?).await?;
        self.erase_journal().await
    }

    /// Drops the copies of deleted rows that SQLite still has. PostgreSQL's autovacuum and WAL are its operator's.
    pub(crate) async fn erase_journal(&self) -> Result<()> {
        match self {
            Self::Sqlite(pool) => sqlite::erase_journal(pool).await,
            Self::Postgres(_) => Ok(()),
        }
    }

    pub(crate) async fn close(&self) {
        on_either!(self, Pool(pool) => pool.close().await);
    }
}

impl Connection {
    pub(crate) async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(Lease::Transaction(transaction)) => Ok(transaction.commit().await?),
            Self::Postgres(Lease::Transaction(transaction)) => answered(transaction.commit())
                .await
                .map_err(|error| if error.is_constraint() { error } else { StoreError::Unconfirmed(error.into()) }),
            Self::Sqlite(Lease::Plain(_)) | Self::Postgres(Lease::Plain(_)) => Ok(()),
        }
    }
}

impl<D: Database> Deref for Lease<D> {
    type Target = D::Connection;

    fn deref(&self) -> &D::Connection {
        match self {
            Self::Plain(connection) => connection,
            Self::Transaction(transaction) => transaction,
        }
    }
}

impl<D: Database> DerefMut for Lease<D> {
    fn deref_mut(&mut self) -> &mut D::Connection {
        match self {
            Self::Plain(connection) => connection,
            Self::Transaction(transaction) => transaction,
        }
    }
}

/// Tells a later release's schema from any other failure, which `other` words.
fn migration_fault(error: MigrateError, other: impl FnOnce(MigrateError) -> StoreError) -> StoreError {
    match error {
        MigrateError::VersionMissing(version) => StoreError::NewerRelease(version),
        error => other(error),
    }
}
