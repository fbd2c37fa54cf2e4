//! The two private keys that are kept outside the database: the log's, and the one that encrypts secrets.

mod history;
mod ring;
mod rotation;
mod secrets;
mod signer;
mod source;
mod witness;

use std::{io::Write as _, path::Path};

pub(crate) use self::{history::History, rotation::rotate, signer::Signer, witness::Witness};
pub use self::{rotation::Rotated, secrets::new_secrets_key, source::KeySource};
use crate::{Store, StoreError, error::Result, folder};

impl Store {
    /// Fails unless this node could sign now: it holds the log's key, and the log extends all that it has seen.
    pub async fn check_signing(&self) -> Result<()> {
        let signer = self.writer()?.signer();
        signer.resume(&mut self.pool.begin_snapshot().await?).await.map(drop)
    }

    /// Fails unless this node can sign the log and read every other node's secrets.
    pub async fn require_keys(&self) -> Result<()> {
        self.secrets_key(self.location.database_url.is_some()).await.map(drop)
    }
}

/// Saves a key in a new file that only its owner can read. Never replaces a file.
pub fn save_key(path: &Path, key: &str) -> Result<()> {
    let mut file = folder::private_file().create_new(true).open(path).map_err(StoreError::io(path))?;
    writeln!(file, "{key}").and_then(|()| file.sync_all()).map_err(StoreError::io(path))
}
