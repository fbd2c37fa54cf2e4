//! What has happened to an account: its ledger and its events.

use inquest_evidence::Event;
use inquest_store::Movement;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Caller, Paged, Paging, Service, ServiceError};

/// One movement of credits. An account's balance is the sum of its amounts.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LedgerEntry {
    /// `grant`, `reserve` or `refund`. A run's charge is what was reserved less what was refunded.
    pub kind: String,
    /// What it added to the balance.
    pub amount: i64,
    /// The run that it concerns.
    pub run: Option<String>,
    /// When.
    #[schema(value_type = String, format = DateTime)]
    pub made_at: Timestamp,
}

/// An administrative act, as the log holds it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LoggedEvent {
    /// Its position in the log.
    pub leaf: u64,
    /// Its kind, account, subject, actor, details and time.
    #[schema(value_type = Object)]
    pub event: Event,
}

impl Service {
    /// The ledger of the caller's account, or for an admin of the one named, newest first.
    pub async fn ledger(
        &self,
        caller: &Caller,
        name: Option<&str>,
        paging: &Paging,
    ) -> Result<Paged<LedgerEntry>, ServiceError> {
        let account = self.own_or_named(caller, name).await?.id;
        let before = paging.after()?.unwrap_or(i64::MAX);
        let movements = self.store().await?.ledger(&account, before, paging.fetch()?).await?;
        let page = paging.page(movements, |movement| movement.entry);
        Ok(page.map(|Movement { kind, amount, run, made_at, .. }| LedgerEntry { kind, amount, run, made_at }))
    }

    /// The events of the caller's account, or for an admin of the one named, newest first.
    pub async fn events(
        &self,
        caller: &Caller,
        name: Option<&str>,
        paging: &Paging,
    ) -> Result<Paged<LoggedEvent>, ServiceError> {
        let account = self.own_or_named(caller, name).await?.id;
        let before = paging.after()?.unwrap_or(i64::MAX);
        let events = self.store().await?.events(&account, before, paging.fetch()?).await?;
        Ok(paging.page(events, |(leaf, _)| *leaf).map(|(leaf, event)| LoggedEvent { leaf, event }))
    }
}
