//! What is particular to PostgreSQL: connecting, locking and migrations.

use std::time::Duration;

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

const MAX_CONNECTIONS: u32 = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that has lain unused this long is tried before it is trusted.
const STALE_AFTER: Duration = Duration::from_secs(1);

static MIGRATOR: Migrator = sqlx::migrate!("migrations/postgres");

/// Connects and migrates. Nodes that start together take turns under the migrator's lock.
pub(super) async fn open(url: &DatabaseUrl) -> Result<PgPool> {
    let options = url.options()?.application_name("inquest");
    // A pool would hide why it cannot connect behind its timeout.
    let first = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
    let mut first =
        first.map_err(|_| unusable(&options, "it does not answer"))?.map_err(|it| unusable(&options, it))?;
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut first).await?;
    if encoding != "UTF8" {
        return Err(unusable(&options, format!("its encoding is {encoding}; create it with ENCODING 'UTF8'")));
    }
    first.close().await?;
    let pool = PgPoolOptions::new()
        .max_connections(MAX_CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT)
        .after_connect(|connection, _| Box::pin(prepare(connection)))
        .test_before_acquire(false)
        .before_acquire(|connection, about| {
            Box::pin(async move { Ok(about.idle_for < STALE_AFTER || connection.ping().await.is_ok()) })
        });
    let pool = pool.connect_lazy_with(options.clone());
    MIGRATOR.run(&pool).await.map_err(|error| migration_fault(error, |error| unusable(&options, error)))?;
    Ok(pool)
}

async fn prepare(connection: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::raw_sql(SESSION).execute(connection).await.map(drop)
}

fn unusable(options: &PgConnectOptions, cause: impl ToString) -> StoreError {
    StoreError::Postgres { database: name(options), cause: cause.to_string() }
}

/// Names the database without its password.
pub(crate) fn name(options: &PgConnectOptions) -> String {
    let name = options.get_database().unwrap_or(options.get_username());
    format!("{name} at {}:{}", options.get_host(), options.get_port())
}
