//! The key that encrypts secrets. The database keeps its fingerprint, so that all nodes use the same.

use inquest_evidence::{Digest, random_bytes};

use crate::{
    Location, Store, StoreError,
    database::{Connection, Statement},
    error::Result,
    secrets,
    table::Hash,
};

type Key = [u8; 32];

/// The text of a new secrets key.
pub fn new_secrets_key() -> Result<String> {
    Ok(hex::encode(random_bytes()?))
}

impl Location {
    pub(crate) fn read_secrets_key(&self) -> Result<Option<Key>> {
        let wrong = "this is not a secrets key, which is 64 hex digits; `inquest secret new-key` makes one";
        self.secrets_key.read(|text| hex::FromHex::from_hex(text).map_err(|_| wrong))
    }

    /// Whether a secrets key may be made. A node that is given the cluster's other key has a folder that may not last.
    fn makes_secrets_key(&self) -> bool {
        self.database_url.is_none() || !self.log_key.is_given()
    }

    fn make_secrets_key(&self) -> Result<Key> {
        if !self.makes_secrets_key() {
            return Err(StoreError::NoSecretsKey);
        }
        let key = random_bytes()?;
        self.secrets_key.write(&hex::encode(key)).map(|()| key)
    }

    /// Fails if a new log could not start for want of a secrets key.
    pub(crate) fn could_start_secrets_key(&self) -> Result<()> {
        if self.database_url.is_some() && self.read_secrets_key()?.is_none() && !self.makes_secrets_key() {
            return Err(StoreError::NoSecretsKey);
        }
        Ok(())
    }

    /// This node's key. Fails if the store has another, or one that this node lacks.
    pub(crate) async fn fitting_secrets_key(&self, connection: &mut Connection) -> Result<Option<Key>> {
        let held = self.read_secrets_key()?;
        let is_right = match recorded(connection).await? {
            Some(recorded) => held.as_ref().map(fingerprint) == Some(recorded),
            // A store from before fingerprints has only its values to go by.
            None => secrets::fits_stored_values(connection, held.as_ref()).await?,
        };
        let fault = if held.is_some() { "holds another key" } else { "is missing" };
        is_right.then_some(held).ok_or_else(|| StoreError::SecretsKey { place: self.secrets_key.to_string(), fault })
    }

    /// Settles a new cluster's key together with its log, so that no later node can get there first.
    pub(crate) async fn start_secrets_key(&self, connection: &mut Connection) -> Result<()> {
        if self.database_url.is_some() {
            settle(connection, self, self.makes_secrets_key()).await?;
        }
        Ok(())
    }
}

impl Store {
    /// This node's key, if it is the store's. A store that has none yet takes it, or if `is_needed` a new one.
    pub(crate) async fn secrets_key(&self, is_needed: bool) -> Result<Option<Key>> {
        // A node that cannot sign the log has no say in this key.
        self.writer()?;
        let mut transaction = self.pool.begin_write().await?;
        let key = settle(&mut transaction, &self.location, is_needed).await?;
        transaction.commit().await.map(|()| key)
    }

    /// Gives up a lost secrets key for this node's, or for a new one. What the lost key encrypted stays unreadable.
    pub async fn reset_secrets_key(&self) -> Result<()> {
        self.writer()?;
        let mut transaction = self.pool.begin_write().await?;
        let key = self.location.read_secrets_key()?.map_or_else(|| self.location.make_secrets_key(), Ok)?;
        record(&mut transaction, &key).await?;
        transaction.commit().await
    }
}

async fn settle(connection: &mut Connection, location: &Location, is_needed: bool) -> Result<Option<Key>> {
    let key = match location.fitting_secrets_key(connection).await? {
        Some(key) => key,
        None if is_needed => location.make_secrets_key()?,
        None => return Ok(None),
    };
    if recorded(connection).await?.is_none() {
        record(connection, &key).await?;
    }
    Ok(Some(key))
}

async fn recorded(connection: &mut Connection) -> Result<Option<Hash>> {
    Statement::new("SELECT fingerprint FROM secrets_key").value(connection).await
}

async fn record(connection: &mut Connection, key: &Key) -> Result<()> {
    let sql =
        "INSERT INTO secrets_key (id, fingerprint) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET fingerprint = $1";
    Statement::new(sql).bind(fingerprint(key)).execute(connection).await.map(drop)
}

fn fingerprint(key: &Key) -> Hash {
    Hash(Digest::of([b"inquest/secrets-key\n".as_slice(), key].concat()))
}
