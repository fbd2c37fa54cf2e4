//! A restore loses the holds that were placed after its backup, so nothing expires by itself until an operator says.

use crate::{
    Store,
    database::{Connection, Statement},
    error::Result,
};

impl Store {
    /// Whether the database was restored, and nobody has expired runs by hand since.
    pub async fn is_expiry_paused(&self) -> Result<bool> {
        Ok(Statement::new("SELECT id FROM expiry_pause WHERE id = 1").value::<i64>(&self.pool).await?.is_some())
    }

    /// Lets servers expire runs again.
    pub async fn resume_expiry(&self) -> Result<()> {
        self.writer()?.execute(vec![Statement::new("DELETE FROM expiry_pause WHERE id = 1")]).await
    }
}

pub(crate) async fn pause_expiry(transaction: &mut Connection) -> Result<()> {
    Statement::new("INSERT INTO expiry_pause (id) VALUES (1) ON CONFLICT DO NOTHING")
        .execute(transaction)
        .await
        .map(drop)
}
