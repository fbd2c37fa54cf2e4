//! What the nodes tell each other. Any of it may be missed, so listeners also ask now and then.

use std::time::Duration;

use inquest_evidence::RunId;
use sqlx::postgres::PgListener;
use tokio::time::timeout;

use super::Queue;
use crate::{
    database::{self, Rows, answered},
    error::Result,
};

/// graphile's own.
const ARRIVED: &str = "jobs:insert";
const ENDED: &str = "inquest:ended";
const STAGE: &str = "inquest:stage";
/// After this long without news, the connection is tried.
const SILENCE: Duration = Duration::from_secs(15);

/// One notification.
#[derive(Clone, Debug)]
pub enum News {
    /// There are runs to take.
    Arrived,
    /// These have ended.
    Ended(Vec<RunId>),
    /// What a worker said of a run.
    Stage(RunId, String),
}

/// A connection that waits for news.
pub struct Listener(PgListener);

impl Queue {
    /// Starts to listen.
    pub async fn listen(&self) -> Result<Listener> {
        // A pool of its own, since a listener whose connection died silently never gives it back.
        let mut listener = PgListener::connect_with(&database::queue_pool(&self.postgres)).await?;
        listener.eager_reconnect(false);
        answered(listener.listen_all([ARRIVED, ENDED, STAGE])).await?;
        Ok(Listener(listener))
    }

    /// Tells every node what these runs are doing.
    pub async fn tell(&self, stages: &[(RunId, String)]) -> Result<()> {
        let sql =
            format!("SELECT pg_notify('{STAGE}', column1) FROM ({{rows}}) AS news WHERE octet_length(column1) < 8000");
        let news = stages.iter().map(|(run, stage)| vec![format!("{run} {stage}").into()]);
        Rows::new(sql, news).execute(&mut self.pool.acquire().await?).await
    }
}

impl Listener {
    /// The next news; `None` once the connection is lost.
    pub async fn next(&mut self) -> Option<News> {
        loop {
            let Ok(received) = timeout(SILENCE, self.0.try_recv()).await else {
                timeout(SILENCE, sqlx::query("SELECT 1").execute(&mut self.0)).await.ok()?.ok()?;
                continue;
            };
            let notification = received.ok()??;
            let payload = notification.payload();
            return Some(match notification.channel() {
                ENDED => News::Ended(payload.split(' ').filter_map(|run| run.parse().ok()).collect()),
                STAGE => match payload.split_once(' ').and_then(|(run, stage)| Some((run.parse().ok()?, stage))) {
                    Some((run, stage)) => News::Stage(run, stage.to_owned()),
                    None => continue,
                },
                _ => News::Arrived,
            });
        }
    }
}
