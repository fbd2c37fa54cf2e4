//! The buckets of the rate limits that a cluster shares. They go by the database's clock, and take no lock but their row's.

use std::time::Duration;

use inquest_evidence::Digest;

use crate::{
    Store,
    database::{Pool, Statement},
    error::Result,
};

/// The database's time, in nanoseconds.
const NOW: &str = "(extract(epoch FROM statement_timestamp()) * 1000000000)::bigint";

/// The buckets in a PostgreSQL database.
#[derive(Clone, Debug)]
pub struct Paces(Pool);

impl Store {
    /// `None` on SQLite, where each process counts for itself.
    pub fn paces(&self) -> Option<Paces> {
        matches!(self.pool, Pool::Postgres(_)).then(|| Paces(self.pool.clone()))
    }
}

impl Paces {
    /// One step of the generic cell rate algorithm, on a bucket of `burst` tokens that gains one each `interval`.
    ///
    /// Takes what there is up to `most`, which is within `burst`, and at least `least` even if that runs into debt.
    /// Gives that number, and the time until the bucket is full again.
    pub async fn draw(
        &self,
        name: Digest,
        interval: Duration,
        burst: u32,
        least: u32,
        most: u32,
    ) -> Result<(u32, Duration)> {
        let sql = format!(
            "INSERT INTO paces (name, full_at, last_drawn) VALUES ($1, {NOW} + $5 * $2, $5)
             ON CONFLICT (name) DO UPDATE SET (full_at, last_drawn) = (
               SELECT {NOW} + owed + drawn * $2, drawn
               FROM greatest(paces.full_at - {NOW}, 0) AS owed,
                    greatest(least(($3 * $2 - owed) / $2, $5), $4) AS drawn)
             RETURNING last_drawn, full_at - {NOW}"
        );
        let draw = Statement::new(sql).bind(name).bind(interval.as_nanos().max(1) as i64).bind(i64::from(burst));
        let row = draw.bind(i64::from(least)).bind(i64::from(most)).optional::<(i64, i64)>(&self.0).await?;
        let (drawn, until_full) = row.unwrap_or_default();
        Ok((drawn as u32, Duration::from_nanos(until_full.cast_unsigned())))
    }

    /// Forgets the buckets that are full again.
    pub async fn tidy(&self) -> Result<()> {
        let sql = format!(
            "DELETE FROM paces WHERE name IN (SELECT name FROM paces WHERE full_at < {NOW} FOR UPDATE SKIP LOCKED)"
        );
        Statement::new(sql).execute(&mut self.0.acquire().await?).await.map(drop)
    }
}
