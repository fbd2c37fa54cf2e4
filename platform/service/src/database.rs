//! Moving, saving and restoring the whole database. Only the operator's terminal can: no route leads here.

use std::path::Path;

use inquest_store::{Copied, DatabaseUrl, Restore};

use crate::{Service, ServiceError};

impl Service {
    /// Moves the folder's SQLite database into an empty PostgreSQL database.
    pub async fn move_database(&self, url: &DatabaseUrl) -> Result<Copied, ServiceError> {
        Ok(self.location.move_to(url).await?)
    }

    /// Writes the database to a new file.
    pub async fn back_up(&self, file: &Path) -> Result<Copied, ServiceError> {
        Ok(self.location.back_up(file).await?)
    }

    /// Fills the empty database from such a file, under a new signing key unless that is kept.
    pub async fn restore(&self, file: &Path, restore: Restore) -> Result<Copied, ServiceError> {
        Ok(self.location.restore(file, restore).await?)
    }
}
