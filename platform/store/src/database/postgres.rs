//! What is particular to PostgreSQL: connecting, locking and migrations.

use std::{io, time::Duration};

use graphile_worker::{Schema, WorkerUtils};
use sqlx::{
    ConnectOptions as _, Connection as _, PgConnection, PgPool,
    migrate::Migrator,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::migration_fault;
use crate::{DatabaseUrl, StoreError, error::Result};

pub(super) const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// Each statement after the lock sees all earlier writes. The timeouts take the lock from a node that froze with it.
/// The lock's number is "inquest" in ASCII.
pub(super) const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL statement_timeout = '60s';
    SELECT pg_advisory_xact_lock(29676306134561652)";

/// Every query is written for an index and a join order, so that no plan depends on statistics, which lag behind a
/// growing table. An acknowledged write must be on the disk, whatever the server's default.
const SESSION: &str = "SET enable_seqscan = off; SET enable_sort = off; SET join_collapse_limit = 1; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// Beside the writer's one and the queue's.
const MAX_CONNECTIONS: u32 = 9;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that has lain unused this long is tried before it is trusted.
const STALE_AFTER: Duration = Duration::from_secs(1);

const PING_TIMEOUT: Duration = Duration::from_secs(3);
/// Longer than a write may take, after which the connection is held to have died without a word.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(75);

/// Held until its connection closes. Its number follows the write lock's.
const LOCK_MIGRATIONS: &str = "SELECT pg_advisory_lock(29676306134561653)";
/// A node that freezes while it recovers another's jobs must not keep them locked.
const QUEUE_SESSION: &str = "SET idle_in_transaction_session_timeout = '5s'; SET statement_timeout = '60s'";
const QUEUE_CONNECTIONS: u32 = 3;

pub(super) static MIGRATOR: Migrator = sqlx::migrate!("migrations/postgres");

/// Connects and migrates. Nodes that start together take turns.
pub(super) async fn open(url: &DatabaseUrl) -> Result<PgPool> {
    let options = url.options()?.application_name("inquest");
    let mut first = connect(&options).await?;
    let pool = PgPoolOptions::new()
        .max_connections(MAX_CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT)
        .after_connect(|connection, _| Box::pin(prepare(connection)))
        .test_before_acquire(false)
        .before_acquire(|connection, about| {
            Box::pin(async move { if about.idle_for < STALE_AFTER { Ok(true) } else { ping(connection).await } })
        })
        // The pool's own ping would wait for ever on a dead connection, and keep its place.
        .after_release(|connection, _| Box::pin(ping(connection)));
    let pool = pool.connect_lazy_with(options.clone());
    sqlx::raw_sql(LOCK_MIGRATIONS).execute(&mut first).await?;
    WorkerUtils::new(&pool, Schema::default()).migrate().await.map_err(|error| unusable(&options, error))?;
    MIGRATOR.run(&pool).await.map_err(|error| migration_fault(error, |error| unusable(&options, error)))?;
    first.close().await?;
    Ok(pool)
}

/// One connection, to a database that can hold a store.
pub(super) async fn connect(options: &PgConnectOptions) -> Result<PgConnection> {
    // A pool would hide why it cannot connect behind its timeout.
    let first = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
    let mut first = first.map_err(|_| unusable(options, "it does not answer"))?.map_err(|it| unusable(options, it))?;
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut first).await?;
    if encoding != "UTF8" {
        return Err(unusable(options, format!("its encoding is {encoding}; create it with ENCODING 'UTF8'")));
    }
    Ok(first)
}

/// One more connection to the same database.
pub(super) fn writer_pool(pool: &PgPool) -> PgPool {
    pool.options().clone().max_connections(1).connect_lazy_with(PgConnectOptions::clone(&pool.connect_options()))
}

/// A few more connections to the same database.
pub(crate) fn queue_pool(pool: &PgPool) -> PgPool {
    let options = pool.options().clone().max_connections(QUEUE_CONNECTIONS).after_connect(|connection, _| {
        Box::pin(async move {
            prepare(connection).await?;
            sqlx::raw_sql(QUEUE_SESSION).execute(connection).await.map(drop)
        })
    });
    options.connect_lazy_with(PgConnectOptions::clone(&pool.connect_options()))
}

/// Waits for the server, but not for ever.
pub(crate) async fn answered<T, E: Into<StoreError>>(call: impl Future<Output = Result<T, E>>) -> Result<T> {
    tokio::time::timeout(ANSWER_TIMEOUT, call).await.map_err(|_| silent())?.map_err(Into::into)
}

async fn ping(connection: &mut PgConnection) -> sqlx::Result<bool> {
    tokio::time::timeout(PING_TIMEOUT, connection.ping()).await.map_err(|_| silent())?.map(|()| true)
}

fn silent() -> sqlx::Error {
    io::Error::new(io::ErrorKind::TimedOut, "it does not answer").into()
}

async fn prepare(connection: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::raw_sql(SESSION).execute(connection).await.map(drop)
}

fn unusable(options: &PgConnectOptions, cause: impl ToString) -> StoreError {
    StoreError::Postgres { database: name(options), cause: crate::error::database_message(&cause) }
}

/// Names the database without its password.
pub(crate) fn name(options: &PgConnectOptions) -> String {
    let name = options.get_database().unwrap_or(options.get_username());
    format!("{name} at {}:{}", options.get_host(), options.get_port())
}
