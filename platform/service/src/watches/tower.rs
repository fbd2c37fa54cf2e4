//! The loop that starts due ticks and deliveries.

use std::{collections::HashMap, sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use inquest_store::{Attempted, StoredDelivery, StoredWatch};
use jiff::Timestamp;
use tokio::{
    task::{self, JoinSet},
    time::{Instant, sleep, timeout},
};

use super::{WatchDefinition, notice::Notice, tick::PATIENCE};
use crate::{
    DestinationStatus, Service, ServiceError,
    destinations::{ATTEMPT_TIME, Undelivered},
    outage::through_outage,
    stored::{from_json, name_of},
};

/// Other processes add watches too, so the database is asked this often: two reads of an index.
const LOOK_EVERY: Duration = Duration::from_millis(250);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);
/// A tick that its server has not renewed for this long is any server's to take over.
const TICK_LEASE: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
/// Long enough for an attempt and for storing how it ended.
const DELIVERY_LEASE: Duration = ATTEMPT_TIME.saturating_mul(2);
const MAX_OPEN_TICKS: usize = 32;
const MAX_OPEN_DELIVERIES: usize = 64;
/// From a first delay of five seconds, these span a little over three days.
const RETRIES: usize = 20;
const RETRY_FACTOR: f32 = 3.0;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(6 * 3600);

type Tasks = JoinSet<Result<(), ServiceError>>;

/// One server's share of the watches. What is under way when it is dropped is taken up by any server.
pub struct Watchtower {
    service: Arc<Service>,
    ticks: Tasks,
    /// The watch and the number of each task's tick.
    open: HashMap<task::Id, (String, i64)>,
    renewed: Instant,
    deliveries: Tasks,
}

impl Watchtower {
    /// Starts nothing yet.
    pub fn new(service: Arc<Service>) -> Self {
        Self { service, ticks: Tasks::new(), open: HashMap::new(), renewed: Instant::now(), deliveries: Tasks::new() }
    }

    /// Runs watches and delivers their notices until it is dropped.
    pub async fn run(&mut self) {
        loop {
            let ticked = self.start_ticks().await;
            if let Err(error) = self.start_deliveries().await.and(ticked) {
                tracing::error!(%error, "watches cannot be run");
                sleep(PAUSE_AFTER_FAULT).await;
            }
            let ended = tokio::select! {
                Some(ended) = self.ticks.join_next_with_id() => ended,
                Some(ended) = self.deliveries.join_next_with_id() => ended,
                () = sleep(LOOK_EVERY) => continue,
            };
            let (id, ended) = match ended {
                Ok((id, ended)) => (id, ended.map_err(|error| error.message)),
                Err(error) => (error.id(), Err(error.to_string())),
            };
            self.open.remove(&id);
            if let Err(error) = ended {
                tracing::warn!(error, "a watch's tick or delivery was left for later");
            }
        }
    }

    /// Lets the deliveries under way end, since another server would have to send them again.
    pub async fn finish(mut self) {
        self.ticks.abort_all();
        let delivered = async { while self.deliveries.join_next().await.is_some() {} };
        if timeout(ATTEMPT_TIME, delivered).await.is_err() {
            tracing::warn!("some deliveries were cut off");
        }
    }

    async fn start_ticks(&mut self) -> Result<(), ServiceError> {
        let store = self.service.store().await?;
        if !self.open.is_empty() && self.renewed.elapsed() >= RENEW_EVERY {
            store.renew_ticks(&self.open.values().cloned().collect::<Vec<_>>()).await?;
            self.renewed = Instant::now();
        }
        let room = (MAX_OPEN_TICKS - self.ticks.len()) as u32;
        for (tick, watch) in store.claim_ticks(TICK_LEASE, room, next_tick).await? {
            let (service, open) = (Arc::clone(&self.service), (watch.id.clone(), tick));
            let task = self.ticks.spawn(async move { service.run_tick(&watch, tick).await });
            self.open.insert(task.id(), open);
        }
        Ok(())
    }

    async fn start_deliveries(&mut self) -> Result<(), ServiceError> {
        let room = (MAX_OPEN_DELIVERIES - self.deliveries.len()) as u32;
        for delivery in self.service.store().await?.claim_deliveries(DELIVERY_LEASE, room).await? {
            let service = Arc::clone(&self.service);
            self.deliveries.spawn(async move {
                let (attempted, store) = (service.deliver(&delivery).await?, service.store().await?);
                through_outage(async || Ok(store.end_attempt(&delivery, attempted.clone()).await?)).await
            });
        }
        Ok(())
    }
}

impl Service {
    async fn deliver(&self, delivery: &StoredDelivery) -> Result<Attempted, ServiceError> {
        let store = self.store().await?;
        let to = store.destination(&delivery.account, &delivery.destination).await?;
        let Some(to) = to.filter(|to| to.status == name_of(DestinationStatus::Verified)) else {
            return Ok(Attempted::Failed("the destination was removed or disabled".into()));
        };
        let message = from_json::<Notice>(&delivery.notice)?.message(delivery.id.clone());
        if Timestamp::now() + ATTEMPT_TIME > delivery.at {
            // Another server could start its own attempt before this one ends.
            return Ok(Attempted::Again("the server was held up before it could send".into(), Timestamp::now()));
        }
        let Err(error) = self.send_message(&to, &message).await else { return Ok(Attempted::Delivered) };
        let asked = match error {
            Undelivered::Gone(_) => {
                store.disable_destination(&to.id).await?;
                return Ok(Attempted::Failed(error.to_string()));
            }
            Undelivered::Refused(_) => return Ok(Attempted::Failed(error.to_string())),
            Undelivered::Status(_, Some(asked)) => asked.min(MAX_RETRY_DELAY),
            _ => Duration::ZERO,
        };
        let delays = ExponentialBuilder::new()
            .with_min_delay(self.config.watches.retry_delay.0.min(MAX_RETRY_DELAY))
            .with_factor(RETRY_FACTOR)
            .with_max_delay(MAX_RETRY_DELAY)
            .with_max_times(RETRIES);
        Ok(match delays.build().nth(delivery.attempts as usize - 1) {
            Some(delay) => Attempted::Again(error.to_string(), Timestamp::now() + delay.max(asked)),
            None => Attempted::Failed(error.to_string()),
        })
    }
}

/// A watch that cannot be read must not hold up the others. Its own tick reports the fault.
fn next_tick(watch: &StoredWatch) -> Timestamp {
    let now = Timestamp::now();
    let next = from_json::<WatchDefinition>(&watch.definition).and_then(|definition| definition.schedule.after(now));
    next.unwrap_or(now + PATIENCE)
}
