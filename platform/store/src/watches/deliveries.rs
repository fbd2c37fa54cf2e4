//! The outbox: each notice, for each destination, until it is delivered or given up.

use std::time::Duration;

use jiff::Timestamp;

use super::Nanoseconds;
use crate::{
    Store,
    database::{Rows, Statement},
    error::Result,
};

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
    /// Starts an attempt at the oldest due delivery of each destination, so that a slow one holds up no other.
    ///
    /// Gives each to one caller only. If that never reports back, the delivery is due again after `lease`.
    pub async fn claim_deliveries(&self, lease: Duration, limit: u32) -> Result<Vec<StoredDelivery>> {
        let sql = "SELECT * FROM deliveries WHERE id IN (
                     SELECT min(id) FROM deliveries WHERE status = 'pending' AND at <= $1 GROUP BY destination)
                   ORDER BY at LIMIT $2";
        let due = |now| Statement::new(sql).bind(now).bind(i64::from(limit));
        let Some((mut transaction, due)) = self.lock_due(due).await? else { return Ok(Vec::new()) };
        let at = Timestamp::now() + lease;
        let claimed = |delivery: StoredDelivery| StoredDelivery { attempts: delivery.attempts + 1, at, ..delivery };
        let claimed: Vec<_> = due.into_iter().map(claimed).collect();
        let claim = "UPDATE deliveries SET attempts = attempts + 1, at = column2
                     FROM ({rows}) AS claims WHERE id = column1";
        let claims = Rows::new(claim, claimed.iter().map(|delivery| vec![(&delivery.id).into(), at.into()]));
        claims.execute(&mut transaction).await?;
        transaction.commit().await?;
        Ok(claimed)
    }

    /// Records how an attempt ended. Once a later one has started, only its success still counts.
    pub async fn end_attempt(&self, delivery: &StoredDelivery, attempted: Attempted) -> Result<()> {
        let (status, error, at) = match attempted {
            Attempted::Delivered => ("delivered", None, Timestamp::now()),
            Attempted::Again(error, at) => ("pending", Some(error), at),
            Attempted::Failed(error) => ("failed", Some(error), Timestamp::now()),
        };
        let sql = "UPDATE deliveries SET status = $2, error = $3, at = $4
                   WHERE id = $1 AND status = 'pending' AND (attempts = $5 OR $2 = 'delivered')";
        let end = Statement::new(sql).bind(&delivery.id).bind(status).bind(error).bind(at);
        self.writer()?.execute(vec![end.bind(delivery.attempts)]).await
    }

    /// A watch's deliveries before an id, newest first.
    pub async fn deliveries(&self, watch: &str, before: Option<&str>, limit: u32) -> Result<Vec<StoredDelivery>> {
        let mut query = Statement::new("SELECT * FROM deliveries WHERE ");
        query.push_page(("watch", watch), ("id", before.unwrap_or(crate::database::AFTER_EVERY_ID)), limit);
        query.all(&self.pool).await
    }
}
