//! The operator's retention period, and holds against it.

use std::time::Duration;

use inquest_engine::text::quoted;
use inquest_evidence::RunId;
use inquest_policies::Span;
use inquest_store::{Expiry, HoldChange};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Caller, ErrorCode, Paged, Paging, Scope, Service, ServiceError, evidence::no_such_run, service::CONFIG_FILE,
    versions::require_short_reason,
};

/// Also catches `6m`, which is minutes, where months were meant.
const SHORTEST_PERIOD: Duration = Duration::from_hours(24);
const SWEEP_EVERY: Duration = Duration::from_mins(10);
const HOLDERS: &[Scope] = &[Scope::Audit, Scope::Admin];

/// What an operator has to know after a restore.
pub const EXPIRY_IS_PAUSED: &str = "Since the restore, no run expires by itself: holds that were placed after the backup \
    are lost. Place them again, then run `inquest log expire` once.";

/// `[retention]` in `config.toml`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RetentionEntry {
    period: Option<Period>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Period(Duration);

/// What retention removed, or would remove.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Sweep {
    /// Runs that started before this were due.
    #[schema(value_type = String, format = DateTime)]
    pub started_before: Timestamp,
    /// If true, nothing was changed.
    pub dry_run: bool,
    /// The runs that lose their reports.
    pub runs: u64,
    /// Their replies.
    pub items: u64,
    /// The runs that were due, and stay under a hold.
    pub held: u64,
}

/// A hold, which keeps a run from expiring.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Hold {
    /// The run that it keeps.
    #[schema(value_type = String)]
    pub run: RunId,
    /// Whose run that is.
    pub account: String,
    /// The account that placed it.
    pub holder: String,
    /// Why.
    pub reason: String,
    /// When.
    #[schema(value_type = String, format = DateTime)]
    pub held_at: Timestamp,
}

/// How a run is held after a change.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunHolds {
    /// The run.
    #[schema(value_type = String)]
    pub run: RunId,
    /// Every hold on it, oldest first. With none, it can expire.
    pub holds: Vec<Hold>,
}

impl Service {
    /// Expires the runs that are older than the period and not held, or only counts them. The former also lets
    /// servers do so again after a restore.
    pub async fn expire(&self, caller: &Caller, dry_run: bool) -> Result<Sweep, ServiceError> {
        caller.require(Scope::Admin)?;
        let sweep = self.sweep(caller, dry_run).await?;
        if !dry_run {
            self.store().await?.resume_expiry().await?;
        }
        Ok(sweep)
    }

    /// `None` while expiry waits for the operator.
    async fn sweep_unattended(&self) -> Result<Option<Sweep>, ServiceError> {
        if self.store().await?.is_expiry_paused().await? {
            return Ok(None);
        }
        self.sweep(&Caller::local(), false).await.map(Some)
    }

    async fn sweep(&self, caller: &Caller, dry_run: bool) -> Result<Sweep, ServiceError> {
        let Period(period) = self.config.retention.period.ok_or_else(|| {
            ServiceError::new(ErrorCode::Conflict, "no retention period is set, so nothing expires")
                .with_hint(format!("write period = \"90d\" under [retention] in {CONFIG_FILE}"))
        })?;
        let (store, started_before) =
            (self.store().await?, Timestamp::now().checked_sub(period).unwrap_or(Timestamp::UNIX_EPOCH));
        let Expiry { runs, items, held } = if dry_run {
            store.preview_expiry(started_before).await?
        } else {
            store.expire(started_before, &caller.actor()).await?
        };
        Ok(Sweep { started_before, dry_run, runs, items, held })
    }

    /// Rewrites the database without its free space. Nothing else can be stored meanwhile.
    pub async fn compact(&self, caller: &Caller) -> Result<(), ServiceError> {
        caller.require(Scope::Admin)?;
        Ok(self.store().await?.compact().await?)
    }

    /// Applies the retention period, if there is one, until it is dropped.
    pub async fn apply_retention(&self) {
        while self.config.retention.period.is_some() {
            match self.sweep_unattended().await {
                Ok(None) => tracing::warn!("{EXPIRY_IS_PAUSED}"),
                Ok(Some(Sweep { runs: 0, .. })) => {}
                Ok(Some(Sweep { runs, items, held, .. })) => tracing::info!(runs, items, held, "runs expired"),
                Err(error) => tracing::error!(%error, "runs cannot be expired"),
            }
            tokio::time::sleep(SWEEP_EVERY).await;
        }
        std::future::pending().await
    }

    /// Keeps a run from expiring, in the name of the caller's account. Holding it again changes nothing.
    pub async fn hold(&self, caller: &Caller, run: &str, reason: &str) -> Result<RunHolds, ServiceError> {
        let ((account, run), store) = (self.holdable_run(caller, run).await?, self.store().await?);
        require_short_reason(reason)?;
        let change = HoldChange { run, account: &account, holder: caller.account(), actor: caller.actor() };
        if !store.hold(&change, reason.trim()).await? {
            store.require_unexpired(&account, run).await?;
        }
        self.holds_on(run).await
    }

    /// Ends the hold of the caller's account or, for an admin, that of the holder named.
    pub async fn release_hold(
        &self,
        caller: &Caller,
        run: &str,
        holder: Option<&str>,
    ) -> Result<RunHolds, ServiceError> {
        let ((account, run), holder) = (self.holdable_run(caller, run).await?, holder.unwrap_or(caller.account()));
        if holder != caller.account() {
            caller.require(Scope::Admin)?;
        }
        let change = HoldChange { run, account: &account, holder, actor: caller.actor() };
        if !self.store().await?.release_hold(&change).await? {
            return Err(ServiceError::new(ErrorCode::NotFound, format!("{} has no hold on run {run}", quoted(holder)))
                .with_hint("`inquest evidence holds` lists the holds; an admin ends another's with --holder"));
        }
        self.holds_on(run).await
    }

    /// The holds on the runs that the caller may audit or, for an admin, on all. The newest come first.
    pub async fn holds(&self, caller: &Caller, paging: &Paging) -> Result<Paged<Hold>, ServiceError> {
        caller.require_any(HOLDERS)?;
        let accounts = if caller.has(Scope::Admin) { None } else { Some(self.readable_accounts(caller).await?) };
        let before = paging.after()?.unwrap_or(i64::MAX);
        let holds = self.store().await?.holds(accounts.as_deref(), before, paging.fetch()?).await?;
        Ok(paging.page(holds, |hold| hold.leaf).map(Hold::from))
    }

    async fn holds_on(&self, run: RunId) -> Result<RunHolds, ServiceError> {
        Ok(RunHolds { run, holds: self.store().await?.holds_on(run).await?.into_iter().map(Hold::from).collect() })
    }

    /// A run that the caller may audit, and whose it is. An admin may name any run by its whole id.
    async fn holdable_run(&self, caller: &Caller, name: &str) -> Result<(String, RunId), ServiceError> {
        caller.require_any(HOLDERS)?;
        match name.trim().parse() {
            Ok(run) if caller.has(Scope::Admin) => {
                Ok((self.store().await?.run_owner(run).await?.ok_or_else(no_such_run)?, run))
            }
            Err(_) if !caller.has(Scope::Audit) => {
                Err(ServiceError::invalid("without the scope audit, give the run's whole id"))
            }
            _ => self.readable_run(caller, name).await,
        }
    }
}

impl From<inquest_store::Hold> for Hold {
    fn from(inquest_store::Hold { run, account, holder, reason, held_at, .. }: inquest_store::Hold) -> Self {
        Self { run, account, holder, reason, held_at }
    }
}

impl TryFrom<toml::Value> for Period {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value.as_str().and_then(|text| text.parse().ok()) {
            Some(Span(period)) if period >= SHORTEST_PERIOD => Ok(Self(period)),
            Some(_) => Err(format!("the retention period {value} is shorter than a day; to keep all, leave it out")),
            None => Err(format!("the retention period {value} is not a time; write it like \"90d\" or \"2years\"")),
        }
    }
}
