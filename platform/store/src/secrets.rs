//! Publishers' secrets, encrypted under a key that is kept outside the database.

use jiff::Timestamp;
use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    rand::{SecureRandom, SystemRandom},
};
use serde::{Deserialize, Serialize};

use crate::{
    Store, StoreError,
    database::{Connection, Statement},
    error::Result,
    rows,
};

/// All of a secret but its value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecretEntry {
    /// `publisher/name`.
    pub name: String,
    /// The one host that it is sent to.
    pub host: String,
    /// When it was last set.
    pub set_at: Timestamp,
}

impl Store {
    /// Keeps a secret, in place of any of the same name.
    pub async fn set_secret(&self, account: &str, name: &str, host: &str, value: &str) -> Result<SecretEntry> {
        self.require_account(account).await?;
        let (sealed, set_at) = (self.seal([account, name, host], value).await?, Timestamp::now());
        let sql = "INSERT INTO secrets (account, name, host, sealed, set_at) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (account, name) DO UPDATE SET host = $3, sealed = $4, set_at = $5";
        let set = Statement::new(sql).bind(account).bind(name).bind(host).bind(sealed).bind(set_at);
        self.writer()?.execute(vec![set]).await?;
        Ok(SecretEntry { name: name.to_owned(), host: host.to_owned(), set_at })
    }

    /// The account's secrets, by name.
    pub async fn secrets(&self, account: &str) -> Result<Vec<SecretEntry>> {
        let query = Statement::new("SELECT name, host, set_at FROM secrets WHERE account = $1 ORDER BY name");
        let entry = |(name, host, set_at)| SecretEntry { name, host, set_at: rows::timestamp(set_at) };
        Ok(query.bind(account).all(&self.pool).await?.into_iter().map(entry).collect())
    }

    /// A secret's value, if it is set for this very host.
    pub async fn secret(&self, account: &str, name: &str, host: &str) -> Result<Option<String>> {
        let query = Statement::new("SELECT sealed FROM secrets WHERE account = $1 AND name = $2 AND host = $3");
        let stored: Option<Vec<u8>> = query.bind(account).bind(name).bind(host).value(&self.pool).await?;
        stored.map(|stored| self.unseal([account, name, host], stored)).transpose()
    }

    /// Encrypts a value for one place: an account, a name, and what it is bound to.
    pub(crate) async fn seal(&self, place: [&str; 3], value: &str) -> Result<Vec<u8>> {
        let (nonce, mut sealed) = (random()?, value.as_bytes().to_vec());
        let key = self.secrets_key(true).await?.ok_or(StoreError::NoSecretsKey)?;
        cipher(&key)?
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), binding(place), &mut sealed)
            .map_err(StoreError::invalid)?;
        Ok([nonce.as_slice(), &sealed].concat())
    }

    pub(crate) fn unseal(&self, place @ [_, name, _]: [&str; 3], stored: Vec<u8>) -> Result<String> {
        let opened = self.location.read_secrets_key()?.and_then(|key| open(&key, place, stored));
        opened.ok_or_else(|| StoreError::SecretUnreadable(name.to_owned()))
    }

    /// Whether there was such a secret.
    pub async fn remove_secret(&self, account: &str, name: &str) -> Result<bool> {
        let query = Statement::new("DELETE FROM secrets WHERE account = $1 AND name = $2");
        self.changes(query.bind(account).bind(name), []).await
    }
}

/// Whether nothing is encrypted, or `key` opens some of it.
pub(crate) async fn fits_stored_values(connection: &mut Connection, key: Option<&[u8; 32]>) -> Result<bool> {
    let sql =
        "SELECT account, name, host, sealed FROM secrets UNION ALL SELECT account, id, kind, sealed FROM destinations";
    let values: Vec<(String, String, String, Vec<u8>)> = Statement::new(sql).all(connection).await?;
    let opens = |(account, name, bound_to, sealed): (String, String, String, _)| {
        key.is_some_and(|key| open(key, [&account, &name, &bound_to], sealed).is_some())
    };
    Ok(values.is_empty() || values.into_iter().any(opens))
}

fn open(key: &[u8; 32], place: [&str; 3], mut stored: Vec<u8>) -> Option<String> {
    let (nonce, sealed) = stored.split_first_chunk_mut::<NONCE_LEN>()?;
    let value = cipher(key).ok()?.open_in_place(Nonce::assume_unique_for_key(*nonce), binding(place), sealed).ok()?;
    String::from_utf8(value.to_vec()).ok()
}

/// Authenticated with the value, so that editing a row cannot send a secret to another host or lend it to another agent.
fn binding(place: [&str; 3]) -> Aad<String> {
    Aad::from(serde_json::json!(place).to_string())
}

fn cipher(key: &[u8; 32]) -> Result<LessSafeKey> {
    UnboundKey::new(&CHACHA20_POLY1305, key).map(LessSafeKey::new).map_err(StoreError::invalid)
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| StoreError::invalid("the system gives no random bytes"))?;
    Ok(bytes)
}
