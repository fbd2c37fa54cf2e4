//! Watches and their ticks. Each change of state is conditional or under the write lock, so any number of servers can share them.

mod deliveries;
mod destinations;

use std::time::Duration;

use jiff::Timestamp;

pub use self::{
    deliveries::{Attempted, StoredDelivery},
    destinations::{Challenge, StoredDestination},
};
use crate::{
    Store,
    database::{Connection, Readable, Rows, Statement},
    error::Result,
    rows,
};

/// A watch as it is kept. The store does not look into its JSON.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredWatch {
    /// Its id.
    pub id: String,
    /// Its owner.
    pub account: String,
    /// What it runs and whom it tells, as JSON. This never changes.
    pub definition: String,
    /// What it may use, as JSON. Only its owner changes this.
    pub budget: String,
    /// What it has seen and used, as JSON. Only the end of a tick changes this.
    pub memory: String,
    /// `active`, `paused` or `stopped`.
    pub status: String,
    /// Why it stopped.
    pub reason: Option<String>,
    /// When its next tick is due.
    #[sqlx(try_from = "Nanoseconds")]
    pub next_at: Timestamp,
    /// The number of its latest tick.
    pub tick: i64,
    /// When it was made.
    #[sqlx(try_from = "Nanoseconds")]
    pub created_at: Timestamp,
    claimed_at: Option<i64>,
}

/// All that the end of a tick stores.
#[derive(Clone, Debug)]
pub struct TickEnd {
    /// The watch's memory from now on.
    pub memory: String,
    /// The line of its history.
    pub entry: String,
    /// Why the watch stops, if it does.
    pub stop: Option<String>,
    /// What to send. A destination that is not verified gets nothing.
    pub deliveries: Vec<NewDelivery>,
}

/// A notice for one destination.
#[derive(Clone, Debug)]
pub struct NewDelivery {
    /// Its id.
    pub id: String,
    /// Where it goes.
    pub destination: String,
    /// What it says, as JSON.
    pub notice: String,
}

#[derive(sqlx::Type)]
#[sqlx(transparent)]
struct Nanoseconds(i64);

impl From<Nanoseconds> for Timestamp {
    fn from(time: Nanoseconds) -> Self {
        rows::timestamp(time.0)
    }
}

impl StoredWatch {
    /// Whether its latest tick has not ended.
    pub fn is_checking(&self) -> bool {
        self.claimed_at.is_some()
    }
}

impl Store {
    /// Keeps a watch that is due at once, unless the account has `most` already.
    pub async fn add_watch(
        &self,
        account: &str,
        id: &str,
        definition: String,
        budget: String,
        memory: String,
        most: u32,
    ) -> Result<bool> {
        let sql = "INSERT INTO watches (id, account, definition, budget, memory, status, next_at, created_at)
                   SELECT $1, $2, $3, $4, $5, 'active', $6, $6
                   WHERE (SELECT count(*) FROM watches WHERE account = $2) < $7";
        let add = Statement::new(sql).bind(id).bind(account).bind(definition).bind(budget).bind(memory);
        self.changes(add.bind(Timestamp::now()).bind(i64::from(most)), []).await
    }

    /// One of an account's watches.
    pub async fn watch(&self, account: &str, id: &str) -> Result<Option<StoredWatch>> {
        let query = Statement::new("SELECT * FROM watches WHERE account = $1 AND id = $2");
        query.bind(account).bind(id).optional(&self.pool).await
    }

    /// An account's watches after an id, oldest first.
    pub async fn watches(&self, account: &str, after: &str, limit: u32) -> Result<Vec<StoredWatch>> {
        let query = Statement::new("SELECT * FROM watches WHERE account = $1 AND id > $2 ORDER BY id LIMIT $3");
        query.bind(account).bind(after).bind(i64::from(limit)).all(&self.pool).await
    }

    /// Starts no more ticks of an active watch. One that is open still ends.
    pub async fn pause_watch(&self, id: &str) -> Result<bool> {
        let sql = "UPDATE watches SET status = 'paused' WHERE id = $1 AND status = 'active'";
        self.changes(Statement::new(sql).bind(id), []).await
    }

    /// Makes a watch active and due at once, with this budget.
    pub async fn resume_watch(&self, id: &str, budget: String) -> Result<bool> {
        let sql = "UPDATE watches SET status = 'active', reason = NULL, budget = $2, next_at = $3 WHERE id = $1";
        self.changes(Statement::new(sql).bind(id).bind(budget).bind(Timestamp::now()), []).await
    }

    /// Makes a watch due at once, if it is active.
    pub async fn hasten_watch(&self, id: &str) -> Result<bool> {
        let sql = "UPDATE watches SET next_at = $2 WHERE id = $1 AND status = 'active'";
        self.changes(Statement::new(sql).bind(id).bind(Timestamp::now()), []).await
    }

    /// Removes a watch with its history and deliveries. Its runs stay in the log.
    pub async fn remove_watch(&self, id: &str) -> Result<bool> {
        self.changes(Statement::new("DELETE FROM watches WHERE id = $1").bind(id), []).await
    }

    /// Opens the next tick of due watches, with the accounts taking turns, and takes over those not renewed for `lease`.
    ///
    /// Gives each to one caller only, as it was before, after its tick's number. `next_at` says when it is due again.
    pub async fn claim_ticks(
        &self,
        lease: Duration,
        limit: u32,
        next_at: impl Fn(&StoredWatch) -> Timestamp,
    ) -> Result<Vec<(i64, StoredWatch)>> {
        let sql = "SELECT watches.* FROM (
                     SELECT id, row_number() OVER (PARTITION BY account ORDER BY next_at) AS turn FROM watches
                     WHERE status = 'active' AND claimed_at IS NULL AND next_at <= $1
                     UNION ALL SELECT id, 0 FROM watches WHERE claimed_at < $2
                   ) AS due JOIN watches USING (id) ORDER BY turn, next_at LIMIT $3";
        let due = |now: Timestamp| Statement::new(sql).bind(now).bind(now - lease).bind(i64::from(limit));
        let Some((mut transaction, due)) = self.lock_due::<StoredWatch>(due).await? else { return Ok(Vec::new()) };
        let tick = |watch: &StoredWatch| watch.tick + i64::from(!watch.is_checking());
        let row = |watch: &StoredWatch| {
            let next_at = if watch.is_checking() { watch.next_at } else { next_at(watch) };
            vec![(&watch.id).into(), tick(watch).into(), next_at.into(), Timestamp::now().into()]
        };
        let claim = "UPDATE watches SET tick = column2, next_at = column3, claimed_at = column4
                     FROM ({rows}) AS claims WHERE id = column1";
        let claims = Rows::new(claim, due.iter().map(row));
        claims.execute(&mut transaction).await?;
        transaction.commit().await?;
        Ok(due.into_iter().map(|watch| (tick(&watch), watch)).collect())
    }

    /// Says that these ticks, each a watch's id and a number, are still being worked on.
    pub async fn renew_ticks(&self, ticks: &[(String, i64)]) -> Result<()> {
        let sql = "UPDATE watches SET claimed_at = column3 FROM ({rows}) AS renewals
                   WHERE id = column1 AND tick = column2 AND claimed_at IS NOT NULL";
        let renew = |(id, tick): &(String, i64)| Statement::new(sql).bind(id).bind(*tick).bind(Timestamp::now());
        self.writer()?.execute(ticks.iter().map(renew).collect()).await
    }

    /// What is due, read under the write lock so that no two servers get the same. The lock is taken only if there is any.
    async fn lock_due<T: Readable>(
        &self,
        due: impl Fn(Timestamp) -> Statement,
    ) -> Result<Option<(Connection, Vec<T>)>> {
        if due(Timestamp::now()).all::<T>(&self.pool).await?.is_empty() {
            return Ok(None);
        }
        let mut transaction = self.pool.begin_write().await?;
        let due = due(Timestamp::now()).all(&mut transaction).await?;
        Ok(Some((transaction, due)))
    }

    /// Ends an open tick, with its history and its deliveries, in one transaction. It succeeds once.
    pub async fn end_tick(&self, watch: &StoredWatch, tick: i64, end: TickEnd) -> Result<bool> {
        let of_tick = |sql| Statement::new(sql).bind(&watch.id).bind(tick);
        let close = "UPDATE watches SET claimed_at = NULL, memory = $3
                     WHERE id = $1 AND tick = $2 AND claimed_at IS NOT NULL";
        let enter = "INSERT INTO ticks (watch, tick, account, entry) VALUES ($1, $2, $3, $4)";
        // A budget that was replaced meanwhile is not the one that ran out.
        let stop = "UPDATE watches SET status = 'stopped', reason = $3 WHERE id = $1 AND tick = $2 AND budget = $4";
        let send = "INSERT INTO deliveries (watch, tick, id, account, destination, notice, at)
                    SELECT $1, $2, $3, account, id, $4, $5 FROM destinations
                    WHERE account = $6 AND id = $7 AND status = 'verified'";
        let mut rest = vec![of_tick(enter).bind(&watch.account).bind(end.entry)];
        rest.extend(end.stop.map(|reason| of_tick(stop).bind(reason).bind(&watch.budget)));
        rest.extend(end.deliveries.into_iter().map(|NewDelivery { id, destination, notice }| {
            of_tick(send).bind(id).bind(notice).bind(Timestamp::now()).bind(&watch.account).bind(destination)
        }));
        self.changes(of_tick(close).bind(end.memory), rest).await
    }

    /// The lines of a watch's history before a tick, newest first.
    pub async fn ticks(&self, watch: &str, before: i64, limit: u32) -> Result<Vec<String>> {
        let sql = "SELECT entry FROM ticks WHERE watch = $1 AND tick < $2 ORDER BY tick DESC LIMIT $3";
        Statement::new(sql).bind(watch).bind(before).bind(i64::from(limit)).column(&self.pool).await
    }
}
