//! Where notifications go. Addresses and signing secrets are sealed like publishers' secrets.

use inquest_evidence::Digest;
use jiff::{SignedDuration, Timestamp};

use super::Nanoseconds;
use crate::{Store, database::Statement, error::Result, rows};

/// A destination as it is kept.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredDestination {
    /// Its id.
    pub id: String,
    /// Its owner.
    pub account: String,
    /// Its format.
    pub kind: String,
    /// As much of its address as is no secret.
    pub label: String,
    /// `unverified`, `verified` or `disabled`.
    pub status: String,
    /// When it was added.
    #[sqlx(try_from = "Nanoseconds")]
    pub created_at: Timestamp,
    sealed: Vec<u8>,
}

/// A code that is about to be sent. Both fields are hashes.
#[derive(Clone, Copy, Debug)]
pub struct Challenge {
    /// The code.
    pub code: Digest,
    /// Whom it reaches, however the address is spelt.
    pub recipient: Digest,
}

impl StoredDestination {
    /// The most that one account keeps.
    pub const MAX_PER_ACCOUNT: i64 = 50;
    /// The condition that is unmet at that many.
    pub const HAS_ROOM: &str = "the account has room for another destination";
}

impl Challenge {
    /// How long a code holds, and the time over which challenges are counted.
    pub const LIFETIME: SignedDuration = SignedDuration::from_hours(24);
    /// The most that one account sends in that time.
    pub const MAX_PER_ACCOUNT: i64 = 20;
    /// The most of those that go to one recipient.
    pub const MAX_SHARE: i64 = 5;
    /// The most that one recipient gets in that time, from all accounts. No few of them can use it up.
    const MAX_PER_RECIPIENT: i64 = 10 * Self::MAX_SHARE;
    /// The condition that is unmet at any of these limits.
    pub const IS_WITHIN_LIMITS: &str = "few challenges were sent lately";

    fn statements(self, account: &str, destination: &str) -> [Statement; 3] {
        let now = Timestamp::now();
        let count = "INSERT INTO challenges (account, recipient, sent_at) SELECT $1, $2, $3
                     WHERE (SELECT count(*) FROM challenges WHERE account = $1) < $4
                       AND (SELECT count(*) FROM challenges WHERE recipient = $2) < $5
                       AND (SELECT count(*) FROM challenges WHERE account = $1 AND recipient = $2) < $6";
        let count = Statement::new(count).bind(account).bind(self.recipient).bind(now);
        let open = Statement::new("UPDATE destinations SET code = $3, code_until = $4 WHERE account = $1 AND id = $2");
        [
            Statement::new("DELETE FROM challenges WHERE sent_at <= $1").bind(now - Self::LIFETIME),
            count
                .bind(Self::MAX_PER_ACCOUNT)
                .bind(Self::MAX_PER_RECIPIENT)
                .bind(Self::MAX_SHARE)
                .or_unmet(Self::IS_WITHIN_LIMITS),
            open.bind(account).bind(destination).bind(self.code).bind(now + Self::LIFETIME),
        ]
    }
}

impl Store {
    /// Keeps an unverified destination with its first challenge. `private` is encrypted.
    pub async fn add_destination(
        &self,
        account: &str,
        id: &str,
        kind: &str,
        label: &str,
        private: &str,
        challenge: Challenge,
    ) -> Result<()> {
        let sql = "INSERT INTO destinations (id, account, kind, label, sealed, status, created_at)
                   SELECT $1, $2, $3, $4, $5, 'unverified', $6
                   WHERE (SELECT count(*) FROM destinations WHERE account = $2) < $7";
        let sealed = self.seal([account, id, kind], private).await?;
        let add = Statement::new(sql).bind(id).bind(account).bind(kind).bind(label).bind(sealed).bind(Timestamp::now());
        let add = add.bind(StoredDestination::MAX_PER_ACCOUNT).or_unmet(StoredDestination::HAS_ROOM);
        self.writer()?.execute([add].into_iter().chain(challenge.statements(account, id)).collect()).await
    }

    /// Replaces a destination's open challenge.
    pub async fn challenge_destination(&self, account: &str, id: &str, challenge: Challenge) -> Result<()> {
        self.writer()?.execute(challenge.statements(account, id).into()).await
    }

    /// When the account's own challenges stop counting against it; a whole lifetime if they do not, which hides others'.
    pub async fn next_challenge_at(&self, account: &str, recipient: Digest) -> Result<Timestamp> {
        let sql = "SELECT max(oldest) FROM (
                     SELECT min(sent_at) AS oldest FROM challenges WHERE account = $1 HAVING count(*) >= $3 UNION ALL
                     SELECT min(sent_at) FROM challenges WHERE account = $1 AND recipient = $2
                     HAVING count(*) >= $4) AS reached";
        let query = Statement::new(sql).bind(account).bind(recipient);
        let query = query.bind(Challenge::MAX_PER_ACCOUNT).bind(Challenge::MAX_SHARE);
        let oldest: Option<i64> = query.value(&self.pool).await?.flatten();
        Ok(oldest.map_or_else(Timestamp::now, rows::timestamp) + Challenge::LIFETIME)
    }

    /// Whether this is the hash of the destination's open code, which verifies it and is used up.
    pub async fn verify_destination(&self, account: &str, id: &str, code: Digest) -> Result<bool> {
        let sql = "UPDATE destinations SET status = 'verified', code = NULL, code_until = NULL
                   WHERE account = $1 AND id = $2 AND code = $3 AND code_until > $4";
        self.changes(Statement::new(sql).bind(account).bind(id).bind(code).bind(Timestamp::now()), []).await
    }

    /// Sends it nothing more until it is verified again.
    pub async fn disable_destination(&self, id: &str) -> Result<()> {
        let sql = "UPDATE destinations SET status = 'disabled', code = NULL, code_until = NULL WHERE id = $1";
        self.writer()?.execute(vec![Statement::new(sql).bind(id)]).await
    }

    /// Whether there was such a destination.
    pub async fn remove_destination(&self, account: &str, id: &str) -> Result<bool> {
        let remove = Statement::new("DELETE FROM destinations WHERE account = $1 AND id = $2");
        self.changes(remove.bind(account).bind(id), []).await
    }

    /// All of an account's destinations, oldest first.
    pub async fn destinations(&self, account: &str) -> Result<Vec<StoredDestination>> {
        let query = Statement::new("SELECT * FROM destinations WHERE account = $1 ORDER BY id");
        query.bind(account).all(&self.pool).await
    }

    /// One of an account's destinations.
    pub async fn destination(&self, account: &str, id: &str) -> Result<Option<StoredDestination>> {
        let query = Statement::new("SELECT * FROM destinations WHERE account = $1 AND id = $2");
        query.bind(account).bind(id).optional(&self.pool).await
    }

    /// What was encrypted of a destination.
    pub fn open_destination(&self, destination: &StoredDestination) -> Result<String> {
        let StoredDestination { account, id, kind, sealed, .. } = destination;
        self.unseal([account, id, kind], sealed.clone())
    }
}
