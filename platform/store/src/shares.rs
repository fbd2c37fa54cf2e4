//! Links to runs. Making and revoking one are events in the log, whose subject is the run.

use inquest_evidence::{Digest, Event, RunId};
use jiff::Timestamp;

use crate::{Store, StoreError, database::Statement, error::Result, rows};

const CHANGED: &str = "a link was made or revoked";

/// A link that works, without its secret.
#[derive(Clone, Debug)]
pub struct Share {
    /// Its public name, by which it is revoked.
    pub id: String,
    /// When it was made.
    pub created_at: Timestamp,
}

impl Share {
    /// The most that one run has at a time.
    pub const MAX_PER_RUN: i64 = 20;
}

impl Store {
    /// Keeps a link to the event's run. False if the run has as many as it may.
    pub async fn add_share(&self, event: Event, id: &str, hash: Digest) -> Result<bool> {
        let sql = "INSERT INTO shares (account, run, id, hash, created_at) SELECT $1, $2, $3, $4, $5
                   WHERE (SELECT count(*) FROM shares WHERE account = $1 AND run = $2) < $6";
        let add = Statement::new(sql).bind(&event.account).bind(&event.subject).bind(id).bind(hash);
        let add = add.bind(event.made_at).bind(Share::MAX_PER_RUN);
        self.change_shares(event, add).await
    }

    /// Ends a link to the event's run. False if there is none of that name.
    pub async fn remove_share(&self, event: Event, id: &str) -> Result<bool> {
        let remove = Statement::new("DELETE FROM shares WHERE account = $1 AND run = $2 AND id = $3");
        let remove = remove.bind(&event.account).bind(&event.subject).bind(id);
        self.change_shares(event, remove).await
    }

    async fn change_shares(&self, event: Event, statement: Statement) -> Result<bool> {
        self.append_event_if(CHANGED, event, vec![statement.or_unmet(CHANGED)]).await
    }

    /// A run's links, oldest first.
    pub async fn shares(&self, account: &str, run: RunId) -> Result<Vec<Share>> {
        let sql = "SELECT id, created_at FROM shares WHERE account = $1 AND run = $2 ORDER BY created_at";
        let found: Vec<(String, i64)> = Statement::new(sql).bind(account).bind(run.to_string()).all(&self.pool).await?;
        Ok(found.into_iter().map(|(id, time)| Share { id, created_at: rows::timestamp(time) }).collect())
    }

    /// The account and the run behind the link whose secret has this hash.
    pub async fn shared(&self, hash: Digest) -> Result<Option<(String, RunId)>> {
        let query = Statement::new("SELECT account, run FROM shares WHERE hash = $1").bind(hash);
        let found: Option<(String, String)> = query.optional(&self.pool).await?;
        let damaged = |_| StoreError::Damaged("a link names no run".into());
        found.map(|(account, run)| Ok((account, run.parse().map_err(damaged)?))).transpose()
    }
}
