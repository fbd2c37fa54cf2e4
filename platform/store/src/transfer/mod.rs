//! A whole store goes from one database to another: a move, a backup or a restore.

mod backup;
mod fence;
mod guard;
mod moving;
mod tables;

use std::path::PathBuf;

use inquest_evidence::VerifyingKey;
use serde::Serialize;

pub use self::backup::Restore;
pub(crate) use self::guard::{mark_folder, refuse_new_log, refuse_second_log};
use self::tables::Tables;
use crate::{
    StoreError, audit,
    database::{Connection, Pool, Statement},
    error::Result,
    log,
};

/// A store that was copied whole.
#[derive(Clone, Debug, Serialize)]
pub struct Copied {
    /// The file, or the database's name, host and port.
    pub destination: String,
    /// The size of its log.
    pub leaves: u64,
    /// Its latest checkpoint.
    pub checkpoint: String,
    /// The key that signs from here on, if a restore changed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_key: Option<VerifyingKey>,
    /// Where its private half is, if the operator has yet to add that to the given keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_key_file: Option<PathBuf>,
}

impl Copied {
    async fn of(connection: &mut Connection, destination: String) -> Result<Self> {
        let latest = log::latest(connection).await?.ok_or_else(log::no_checkpoint)?;
        Ok(Self {
            destination,
            leaves: latest.size.cast_unsigned(),
            checkpoint: latest.note,
            new_key: None,
            new_key_file: None,
        })
    }
}

/// Whether a database holds more than a node's first use leaves. All other rows come with a row of these tables.
async fn is_in_use(connection: &mut Connection) -> Result<bool> {
    if matches!(connection, Connection::Sqlite(_)) && !fence::has_table(connection, "leaves").await? {
        return Ok(false);
    }
    let tests =
        ["leaves", "jobs", "secrets", "destinations", "watches"].map(|it| format!("EXISTS (SELECT 1 FROM {it})"));
    Ok(Statement::new(format!("SELECT {}", tests.join(" OR "))).value(connection).await? == Some(true))
}

/// Lets a transaction take as long as a large store needs.
async fn allow_time(transaction: &mut Connection) -> Result<()> {
    if let Connection::Postgres(_) = transaction {
        for setting in ["statement_timeout = 0", "idle_in_transaction_session_timeout = '1h'"] {
            Statement::new(format!("SET LOCAL {setting}")).execute(transaction).await?;
        }
    }
    Ok(())
}

/// The lock for writing of a database that may be filled. `None` if it is in use.
async fn begin_filling(pool: &Pool) -> Result<Option<Connection>> {
    let mut transaction = pool.begin_write().await?;
    allow_time(&mut transaction).await?;
    Ok((!is_in_use(&mut transaction).await?).then_some(transaction))
}

/// Copies an SQLite database into a transaction, and checks the copy there. The caller commits it.
async fn fill(to: &mut Connection, sqlite: &mut Connection, destination: String) -> Result<Copied> {
    Tables::of(sqlite).await?.copy(sqlite, to).await?;
    let (copied, audit) = (Copied::of(sqlite, destination).await?, audit::of_copy(to).await?);
    if let Some(problem) = audit.problems.first() {
        return Err(StoreError::Transfer(format!("the copy fails its audit, first of all since {problem}")));
    }
    if audit.checkpoint != copied.checkpoint {
        return Err(StoreError::Transfer("the copy has another checkpoint".into()));
    }
    Ok(copied)
}

fn in_use(destination: &str) -> StoreError {
    StoreError::Transfer(format!("{destination} is in use already, and only an empty database can be filled"))
}

fn no_log(place: impl std::fmt::Display) -> StoreError {
    StoreError::Transfer(format!("there is no log in {place}"))
}
