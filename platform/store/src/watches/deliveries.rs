//! The outbox: each notice, for each destination, until it is delivered or given up.

use jiff::Timestamp;

use super::Nanoseconds;
use crate::{Store, database::Statement, error::Result};

/// One notice on its way to one destination.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredDelivery {
    /// The same on every attempt.
    pub id: String,
    /// Its owner.
    pub account: String,
    /// The tick of its watch that made it.
    pub tick: i64,
    /// Where it goes.
    pub destination: String,
    /// What it says, as JSON.
    pub notice: String,
    /// `pending`, `delivered` or `failed`.
    pub status: String,
    /// How many attempts were started.
    pub attempts: i64,
    /// Why the last one failed.
    pub error: Option<String>,
    /// When it is next tried, or when it ended.
    #[sqlx(try_from = "Nanoseconds")]
    pub at: Timestamp,
}

/// How an attempt ended.
#[derive(Clone, Debug)]
pub enum Attempted {
    /// The destination took it.
    Delivered,
    /// It failed for this reason, and is tried again at this time.
    Again(String, Timestamp),
    /// It failed for this reason, for the last time.
    Failed(String),
}

impl Store {
    /// The deliveries whose turn has come: the oldest of each destination, so that a slow one holds up no other.
    pub async fn due_deliveries(&self, now: Timestamp, limit: u32) -> Result<Vec<StoredDelivery>> {
        let sql = "SELECT * FROM deliveries WHERE id IN (
                     SELECT min(id) FROM deliveries WHERE status = 'pending' AND at <= $1 GROUP BY destination)
                   ORDER BY at LIMIT $2";
        Statement::new(sql).bind(now).bind(i64::from(limit)).all(&self.pool).await
    }

    /// Whether the next attempt is the caller's. If it never reports back, the delivery is due again at `until`.
    pub async fn claim_delivery(&self, delivery: &StoredDelivery, until: Timestamp) -> Result<bool> {
        let sql = "UPDATE deliveries SET attempts = attempts + 1, at = $3
                   WHERE id = $1 AND attempts = $2 AND status = 'pending'";
        self.changes(Statement::new(sql).bind(&delivery.id).bind(delivery.attempts).bind(until), []).await
    }

    /// Records how an attempt ended.
    pub async fn end_attempt(&self, id: &str, attempted: Attempted) -> Result<()> {
        let (status, error, at) = match attempted {
            Attempted::Delivered => ("delivered", None, Timestamp::now()),
            Attempted::Again(error, at) => ("pending", Some(error), at),
            Attempted::Failed(error) => ("failed", Some(error), Timestamp::now()),
        };
        let sql = "UPDATE deliveries SET status = $2, error = $3, at = $4 WHERE id = $1 AND status = 'pending'";
        self.writer()?.execute(vec![Statement::new(sql).bind(id).bind(status).bind(error).bind(at)]).await
    }

    /// A watch's deliveries before an id, newest first.
    pub async fn deliveries(&self, watch: &str, before: Option<&str>, limit: u32) -> Result<Vec<StoredDelivery>> {
        let sql = "SELECT * FROM deliveries WHERE watch = $1 AND ($2 IS NULL OR id < $2) ORDER BY id DESC LIMIT $3";
        Statement::new(sql).bind(watch).bind(before).bind(i64::from(limit)).all(&self.pool).await
    }
}
