//! Watchtower: run a pinned agent on a schedule, and tell its owner when findings change in substance.

mod baseline;
mod notice;
mod schedule;
mod tick;
mod tower;
mod views;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use inquest_policies::Span;
use inquest_store::{StoredDelivery, StoredDestination, StoredWatch};
use jiff::Timestamp;
use serde::Deserialize;

pub use self::tower::Watchtower;
use self::{notice::Notice, tick::Memory};
pub use self::{
    notice::NoticeKind,
    schedule::Schedule,
    views::{Budget, Delivery, DeliveryStatus, NewWatch, Tick, TickOutcome, Used, Watch, WatchDefinition, WatchStatus},
};
use crate::{
    Agent, Caller, DestinationStatus, ErrorCode, NewRun, Paged, Paging, Scope, Service, ServiceError,
    render::escape,
    stored::{from_json, from_name, name_of, ordered_id, to_json},
};

const MAX_NAME_CHARS: usize = 80;
const MAX_DESTINATIONS: usize = 10;

/// `[watches]` in `config.toml`.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WatchesEntry {
    min_interval: Span,
    max_per_account: u32,
    retry_delay: Span,
}

impl Default for WatchesEntry {
    fn default() -> Self {
        Self {
            min_interval: Span(Duration::from_secs(10)),
            max_per_account: 100,
            retry_delay: Span(Duration::from_secs(5)),
        }
    }
}

impl Service {
    /// Makes a watch. Its first run, which is due at once, is what later ones are compared with.
    pub async fn add_watch(&self, caller: &Caller, new: NewWatch) -> Result<Watch, ServiceError> {
        caller.require(Scope::Run)?;
        let NewWatch { name, agent, network, inputs, schedule, budget, destinations, consent } = new;
        let destinations = BTreeSet::from_iter(destinations);
        if destinations.len() > MAX_DESTINATIONS {
            return Err(ServiceError::invalid(format!("a watch tells at most {MAX_DESTINATIONS} destinations")));
        }
        if name
            .as_ref()
            .is_some_and(|name| !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || escape(name) != *name)
        {
            return Err(ServiceError::invalid(format!(
                "a watch's name is one line of 1 to {MAX_NAME_CHARS} visible characters"
            )));
        }
        schedule.check(self.config.watches.min_interval.0, Timestamp::now())?;
        for destination in &destinations {
            self.destination(caller, destination).await?;
        }
        let found = self.watchable(caller, &agent).await?;
        let checked =
            self.check_at_door(&found.declaration, &NewRun { agent, network, inputs, ..NewRun::default() })?;
        budget.require(Used::default(), self.max_credits(caller, &found.declaration))?;
        self.require_consent(caller, &found, consent).await?;

        let agent = found.summary().id;
        let definition = WatchDefinition {
            name: name.unwrap_or_else(|| agent.name.clone()),
            agent,
            network: checked.network.map(|network| network.id.clone()),
            inputs: checked.inputs,
            schedule,
            destinations: destinations.into_iter().collect(),
        };
        let (id, most, memory) = (ordered_id("wch"), self.config.watches.max_per_account, to_json(&Memory::default()));
        if !self
            .store()
            .await?
            .add_watch(caller.account(), &id, to_json(&definition), to_json(&budget), memory, most)
            .await?
        {
            return Err(ServiceError::new(ErrorCode::Conflict, format!("an account keeps at most {most} watches"))
                .with_hint("remove one first"));
        }
        self.watch(caller, &id).await
    }

    /// One of the caller's watches.
    pub async fn watch(&self, caller: &Caller, id: &str) -> Result<Watch, ServiceError> {
        view(self.own_watch(caller, id).await?, &self.store().await?.destinations(caller.account()).await?)
    }

    /// The caller's watches, oldest first.
    pub async fn watches(&self, caller: &Caller, paging: &Paging) -> Result<Paged<Watch>, ServiceError> {
        caller.require(Scope::Run)?;
        let (store, after) = (self.store().await?, paging.after::<String>()?.unwrap_or_default());
        let destinations = store.destinations(caller.account()).await?;
        let watches = store.watches(caller.account(), &after, paging.fetch()?).await?;
        let views = watches.into_iter().map(|watch| view(watch, &destinations)).collect::<Result<_, _>>()?;
        Ok(paging.page(views, |watch: &Watch| watch.id.clone()))
    }

    /// Starts no more runs until the watch is resumed. It keeps what it knows.
    pub async fn pause_watch(&self, caller: &Caller, id: &str) -> Result<Watch, ServiceError> {
        self.store().await?.pause_watch(&self.own_watch(caller, id).await?.id).await?;
        self.watch(caller, id).await
    }

    /// Makes a watch active and due at once. Each limit that `budget` gives replaces the watch's own.
    pub async fn resume_watch(&self, caller: &Caller, id: &str, budget: Budget) -> Result<Watch, ServiceError> {
        let Watch { definition, budget: old, used, .. } = self.watch(caller, id).await?;
        let budget = Budget { credits: budget.credits.or(old.credits), runs: budget.runs.or(old.runs) };
        let agent = self.watchable(caller, &definition.pinned_agent()).await?;
        budget.require(used, self.max_credits(caller, &agent.declaration))?;
        self.store().await?.resume_watch(id, to_json(&budget)).await?;
        self.watch(caller, id).await
    }

    /// Makes an active watch due at once.
    pub async fn check_watch(&self, caller: &Caller, id: &str) -> Result<Watch, ServiceError> {
        if !self.store().await?.hasten_watch(&self.own_watch(caller, id).await?.id).await? {
            return Err(ServiceError::new(ErrorCode::Conflict, "the watch is not active").with_hint("resume it"));
        }
        self.watch(caller, id).await
    }

    /// Removes a watch, its history, and what it has not delivered yet. Its runs stay in the log.
    pub async fn remove_watch(&self, caller: &Caller, id: &str) -> Result<(), ServiceError> {
        self.store().await?.remove_watch(&self.own_watch(caller, id).await?.id).await?;
        Ok(())
    }

    /// A watch's ticks, newest first.
    pub async fn watch_history(&self, caller: &Caller, id: &str, paging: &Paging) -> Result<Paged<Tick>, ServiceError> {
        self.own_watch(caller, id).await?;
        let entries = self.store().await?.ticks(id, paging.after()?.unwrap_or(i64::MAX), paging.fetch()?).await?;
        Ok(paging.page(entries.iter().map(|entry| from_json(entry)).collect::<Result<_, _>>()?, |it: &Tick| it.tick))
    }

    /// A watch's deliveries, newest first.
    pub async fn watch_deliveries(
        &self,
        caller: &Caller,
        id: &str,
        paging: &Paging,
    ) -> Result<Paged<Delivery>, ServiceError> {
        self.own_watch(caller, id).await?;
        let before: Option<String> = paging.after()?;
        let stored = self.store().await?.deliveries(id, before.as_deref(), paging.fetch()?).await?;
        let view = |StoredDelivery { id, tick, destination, notice, status, attempts, error, at, .. }| {
            let (notice, status) = (from_json::<Notice>(&notice)?.kind, from_name(&status)?);
            Ok(Delivery { id, tick, destination, notice, status, attempts, error, at })
        };
        Ok(paging
            .page(stored.into_iter().map(view).collect::<Result<_, ServiceError>>()?, |it: &Delivery| it.id.clone()))
    }

    /// An agent that can run with nobody there to approve it.
    async fn watchable(&self, caller: &Caller, reference: &str) -> Result<Arc<Agent>, ServiceError> {
        let agent = self.runnable(caller, reference).await?;
        if self.needs_approval(&agent.declaration) {
            let message = format!("{} needs approval for each run, so it cannot be watched", agent.declaration.name);
            return Err(ServiceError::new(ErrorCode::ApprovalRequired, message)
                .with_hint("run it in a plan, with `inquest plan submit`"));
        }
        Ok(agent)
    }

    async fn own_watch(&self, caller: &Caller, id: &str) -> Result<StoredWatch, ServiceError> {
        caller.require(Scope::Run)?;
        let missing = || {
            ServiceError::new(ErrorCode::NotFound, "there is no such watch")
                .with_hint("`inquest watch list` shows them")
        };
        self.store().await?.watch(caller.account(), id).await?.ok_or_else(missing)
    }
}

impl WatchDefinition {
    fn pinned_agent(&self) -> String {
        format!("{}@{}", self.agent.name, self.agent.digest)
    }
}

fn view(stored: StoredWatch, destinations: &[StoredDestination]) -> Result<Watch, ServiceError> {
    let (mut definition, memory): (WatchDefinition, Memory) =
        (from_json(&stored.definition)?, from_json(&stored.memory)?);
    definition.network = definition.network.or(memory.network);
    let status = from_name(&stored.status)?;
    let mut warnings = Vec::from_iter(stored.reason.clone());
    warnings.extend((memory.failures > 0).then(|| format!("ticks that failed in a row: {}", memory.failures)));
    warnings.extend(
        definition.destinations.is_empty().then(|| "it has no destination, so only its history shows changes".into()),
    );
    warnings.extend(definition.destinations.iter().filter_map(|id| {
        let status = destinations.iter().find(|it| it.id == *id).map_or("removed", |it| &it.status);
        (status != name_of(DestinationStatus::Verified))
            .then(|| format!("the destination {id} is {status}, and gets nothing"))
    }));
    let not_checked: BTreeSet<_> = memory.baseline.into_iter().flat_map(|it| it.unchecked).map(|it| it.check).collect();
    Ok(Watch {
        definition,
        status,
        warnings,
        not_checked: not_checked.into_iter().collect(),
        budget: from_json(&stored.budget)?,
        used: memory.used,
        ticks: stored.tick - i64::from(stored.is_checking()),
        next_at: (status == WatchStatus::Active).then_some(stored.next_at),
        created_at: stored.created_at,
        id: stored.id,
    })
}
