//! The console's sessions. Neither a cookie nor a key is kept: only the one's hash and the other's id.

use inquest_evidence::Digest;
use jiff::Timestamp;

use crate::{Store, StoredKey, database::Statement, error::Result};

impl Store {
    /// Keeps a session of a key, and ends that key's oldest beyond `most`.
    pub async fn open_session(&self, hash: Digest, key: &str, expires_at: Timestamp, most: u32) -> Result<()> {
        let add = Statement::new("INSERT INTO sessions (hash, key, expires_at) VALUES ($1, $2, $3)");
        let trim = "DELETE FROM sessions WHERE key = $1 AND hash NOT IN (
                      SELECT hash FROM sessions WHERE key = $1 ORDER BY expires_at DESC LIMIT $2)";
        let trim = Statement::new(trim).bind(key).bind(i64::from(most));
        self.writer()?.execute(vec![add.bind(hash).bind(key).bind(expires_at), trim]).await
    }

    /// The key, revoked or not, of a session that has not expired.
    pub async fn key_of_session(&self, hash: Digest) -> Result<Option<StoredKey>> {
        let query = Statement::new("SELECT key FROM sessions WHERE hash = $1 AND expires_at > $2");
        match query.bind(hash).bind(Timestamp::now()).value::<String>(&self.pool).await? {
            Some(id) => self.key(&id).await,
            None => Ok(None),
        }
    }

    /// Ends a session. Anyone can ask, so an unknown one costs no write.
    pub async fn close_session(&self, hash: Digest) -> Result<()> {
        self.remove_sessions(|start| Statement::new(format!("{start} WHERE hash = $1")).bind(hash)).await
    }

    /// Forgets the sessions that have expired.
    pub async fn remove_expired_sessions(&self) -> Result<()> {
        let now = Timestamp::now();
        self.remove_sessions(|start| Statement::new(format!("{start} WHERE expires_at <= $1")).bind(now)).await
    }

    async fn remove_sessions(&self, matching: impl Fn(&str) -> Statement) -> Result<()> {
        if matching("SELECT count(*) FROM sessions").value::<i64>(&self.pool).await? == Some(0) {
            return Ok(());
        }
        self.writer()?.execute(vec![matching("DELETE FROM sessions")]).await
    }
}
