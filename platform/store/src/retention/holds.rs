//! Holds, which keep a run from expiring. Each account's is its own, so that none can end another's.

use inquest_evidence::{Actor, Event, RunId};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Store, StoreError,
    database::{Connection, Statement},
    error::Result,
    events,
    rows::HoldRow,
    runs::unreadable_row,
};

const HELD: &str = "evidence.held";
const RELEASED: &str = "evidence.released";
const HAS_EFFECT: &str = "a hold was placed or released";
const RECORDS: &str = "SELECT h.leaf, (SELECT l.record FROM leaves l WHERE l.leaf = h.leaf) FROM holds h WHERE ";

/// A hold that stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    /// The position of its event.
    pub leaf: u64,
    /// The run that it keeps.
    pub run: RunId,
    /// Whose run that is.
    pub account: String,
    /// The account that placed it.
    pub holder: String,
    /// Why.
    pub reason: String,
    /// When.
    pub held_at: Timestamp,
}

/// Names a hold, and who places or releases it.
#[derive(Clone, Debug)]
pub struct HoldChange<'a> {
    /// The run.
    pub run: RunId,
    /// Whose run that is.
    pub account: &'a str,
    /// Whose hold.
    pub holder: &'a str,
    /// Who acts.
    pub actor: Actor,
}

impl Store {
    /// Places a hold and logs it. False if it stands already, or the run has expired or is not the account's.
    pub async fn hold(&self, change: &HoldChange<'_>, reason: &str) -> Result<bool> {
        let sql = "INSERT INTO holds (run, account, holder, leaf) SELECT id, account, $3, $4 FROM runs
                   WHERE id = $1 AND account = $2 AND expired_at IS NULL ON CONFLICT DO NOTHING";
        self.change_hold(change.event(HELD, json!({ "reason": reason })), change.statement(sql).bind_leaf()).await
    }

    /// Ends a hold and logs that. False if there is none.
    pub async fn release_hold(&self, change: &HoldChange<'_>) -> Result<bool> {
        let sql = "DELETE FROM holds WHERE run = $1 AND account = $2 AND holder = $3";
        self.change_hold(change.event(RELEASED, json!({})), change.statement(sql)).await
    }

    /// The holds on a run, oldest first.
    pub async fn holds_on(&self, run: RunId) -> Result<Vec<Hold>> {
        self.load_holds(Statement::new(format!("{RECORDS} h.run = $1 ORDER BY h.leaf + 0")).bind(run.to_string())).await
    }

    /// The holds before a leaf, newest first: on these accounts' runs, or on all.
    pub async fn holds(&self, accounts: Option<&[String]>, before: i64, limit: u32) -> Result<Vec<Hold>> {
        let mut query = Statement::new(format!("{RECORDS} h.leaf < $1")).bind(before);
        if let Some(accounts) = accounts {
            query.push(" AND h.account IN (NULL");
            for account in accounts {
                query.push(", ").push_bind(account);
            }
            query.push(")");
        }
        query.push(" ORDER BY h.leaf DESC LIMIT ").push_bind(i64::from(limit));
        self.load_holds(query).await
    }

    async fn change_hold(&self, event: Event, statement: Statement) -> Result<bool> {
        self.append_event_if(HAS_EFFECT, event, vec![statement.or_unmet(HAS_EFFECT)]).await
    }

    async fn load_holds(&self, query: Statement) -> Result<Vec<Hold>> {
        let mut connection = self.pool.acquire().await?;
        let records = query.all(&mut connection).await?;
        let hold = |(leaf, event): (u64, Event)| {
            let row = HoldRow::of(leaf.cast_signed(), &event);
            let HoldRow { run, account, holder, .. } =
                row.ok_or_else(|| StoreError::Damaged(format!("the event at leaf {leaf} is not a hold")))?;
            let run = run.parse().map_err(|_| unreadable_row(&run))?;
            let reason = event.details.get("reason").and_then(Value::as_str).unwrap_or_default().to_owned();
            Ok(Hold { leaf, run, account, holder, reason, held_at: event.made_at })
        };
        events::load(&mut connection, records).await?.into_iter().map(hold).collect()
    }
}

impl HoldChange<'_> {
    fn event(&self, kind: &str, details: Value) -> Event {
        let (account, subject) = (self.account.to_owned(), format!("{}/{}", self.run, self.holder));
        Event { kind: kind.into(), account, subject, actor: self.actor.clone(), details, made_at: Timestamp::now() }
    }

    fn statement(&self, sql: &'static str) -> Statement {
        Statement::new(sql).bind(self.run.to_string()).bind(self.account).bind(self.holder)
    }
}

impl HoldRow {
    /// The row that an event gives until it is released, if it is a hold.
    pub(crate) fn of(leaf: i64, event: &Event) -> Option<Self> {
        let (run, holder) = event.subject.split_once('/').filter(|_| event.kind == HELD)?;
        Some(Self { leaf, run: run.into(), account: event.account.clone(), holder: holder.into() })
    }

    /// Whether a later event ended it.
    pub(crate) async fn is_released(&self, connection: &mut Connection) -> Result<bool> {
        let sql = "SELECT kind FROM events WHERE account = $1 AND (subject, leaf) > ($2, $3) AND subject <= $2
                   ORDER BY subject, leaf LIMIT 1";
        let next = Statement::new(sql).bind(&self.account).bind(format!("{}/{}", self.run, self.holder));
        Ok(next.bind(self.leaf).value::<String>(connection).await?.as_deref() == Some(RELEASED))
    }
}
