//! Plans: each is a series of events in the log, to which only one writer at a time can add.

use inquest_evidence::Event;

use crate::{Store, StoreError, database::Statement, error::Result};

const UNCHANGED: &str = "the plan has no newer event";
const UNUSED: &str = "the receipt has settled no step";

/// What came of adding an event to a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanWrite {
    /// It is durable.
    Logged,
    /// Another event came first.
    Overtaken,
    /// Its receipt has settled a step already.
    ReceiptUsed,
}

impl Store {
    /// Logs a plan's next event, if it has exactly `seen` so far. `receipt` is a network and a hash that it uses up.
    pub async fn append_to_plan(&self, event: Event, seen: u32, receipt: Option<(&str, &str)>) -> Result<PlanWrite> {
        let of_plan = |sql| Statement::new(sql).bind(&event.subject).bind(&event.account);
        let count = match seen {
            0 => of_plan("INSERT INTO plans (id, account, events) VALUES ($1, $2, 1)"),
            _ => of_plan("UPDATE plans SET events = events + 1 WHERE id = $1 AND account = $2 AND events = $3")
                .bind(i64::from(seen))
                .or_unmet(UNCHANGED),
        };
        let spend = receipt.map(|(network, hash)| {
            let sql = "INSERT INTO plan_receipts (plan, account, network, hash) VALUES ($1, $2, $3, $4)
                       ON CONFLICT DO NOTHING";
            of_plan(sql).bind(network).bind(hash).or_unmet(UNUSED)
        });
        match self.append_event(event, [count].into_iter().chain(spend).collect()).await {
            Ok(_) => Ok(PlanWrite::Logged),
            Err(StoreError::Unmet(UNCHANGED)) => Ok(PlanWrite::Overtaken),
            Err(StoreError::Unmet(UNUSED)) => Ok(PlanWrite::ReceiptUsed),
            Err(error) => Err(error),
        }
    }

    /// The ids of an account's plans before this one, newest first.
    pub async fn plans(&self, account: &str, before: Option<&str>, limit: u32) -> Result<Vec<String>> {
        let mut query = Statement::new("SELECT id FROM plans WHERE ");
        query.push_page(("account", account), ("id", before.unwrap_or(crate::database::AFTER_EVERY_ID)), limit);
        query.column(&self.pool).await
    }
}
