//! Marks an SQLite file whose log has moved. Triggers refuse every write, so they also stop a server that has the
//! file open, and any release.

use super::tables::Tables;
use crate::{
    StoreError,
    database::{Connection, Statement},
    error::Result,
};

/// Where a file's log went.
#[derive(sqlx::FromRow)]
pub(super) struct Fence {
    /// The name, host and port of the PostgreSQL database.
    pub(super) destination: String,
    /// Until then, that database may or may not have committed the copy.
    pub(super) is_finished: bool,
}

impl Fence {
    pub(super) async fn read(sqlite: &mut Connection) -> Result<Option<Self>> {
        if !has_table(sqlite, "_moved").await? {
            return Ok(None);
        }
        Statement::new("SELECT destination, is_finished FROM _moved").optional(sqlite).await
    }

    pub(super) async fn raise(sqlite: &mut Connection, destination: &str) -> Result<()> {
        Self::lift(sqlite).await?;
        let create = "CREATE TABLE _moved (destination TEXT NOT NULL, is_finished INTEGER NOT NULL)";
        Statement::new(create).execute(sqlite).await?;
        Statement::new("INSERT INTO _moved VALUES ($1, 0)").bind(destination).execute(sqlite).await?;
        let message = StoreError::Moved(destination.to_owned()).to_string().replace('\'', "''");
        for (number, table) in Tables::of(sqlite).await?.names().enumerate() {
            for write in ["INSERT", "UPDATE", "DELETE"] {
                let trigger = format!(
                    "CREATE TRIGGER _moved_{number}_{write} BEFORE {write} ON {table} BEGIN SELECT RAISE(ABORT, '{message}'); END"
                );
                Statement::new(trigger).execute(sqlite).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn finish(sqlite: &mut Connection) -> Result<()> {
        Statement::new("UPDATE _moved SET is_finished = 1").execute(sqlite).await.map(drop)
    }

    pub(super) async fn lift(sqlite: &mut Connection) -> Result<()> {
        let drops = "SELECT format('DROP %s \"%w\"', type, name) FROM sqlite_schema WHERE name GLOB '_moved*'";
        for statement in Statement::new(drops).column::<String>(&mut *sqlite).await? {
            Statement::new(statement).execute(sqlite).await?;
        }
        Ok(())
    }

    pub(super) fn into_error(self) -> StoreError {
        if self.is_finished { StoreError::Moved(self.destination) } else { StoreError::Moving(self.destination) }
    }
}

pub(super) async fn has_table(sqlite: &mut Connection, name: &str) -> Result<bool> {
    let query = Statement::new("SELECT name FROM sqlite_schema WHERE type = 'table' AND name = $1").bind(name);
    Ok(query.value::<String>(sqlite).await?.is_some())
}
