//! The loop that starts due ticks and deliveries.

use std::{sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::future::try_join_all;
use inquest_store::{Attempted, StoredDelivery, StoredWatch};
use jiff::Timestamp;
use tokio::{task::JoinSet, time::sleep};

use super::{WatchDefinition, notice::Notice, tick::PATIENCE};
use crate::{
    DestinationStatus, Service, ServiceError,
    destinations::{ATTEMPT_TIME, Undelivered},
    stored::{from_json, name_of},
};

/// Other processes add watches too, so the database is asked this often: two reads of an index.
const LOOK_EVERY: Duration = Duration::from_millis(250);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(5);
const MAX_OPEN_TICKS: usize = 32;
const MAX_OPEN_DELIVERIES: usize = 64;
/// From a first delay of five seconds, these span a little over three days.
const RETRIES: usize = 20;
const RETRY_FACTOR: f32 = 3.0;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(6 * 3600);

type Tasks = JoinSet<Result<(), ServiceError>>;

impl Service {
    /// Runs watches and delivers their notices until it is dropped. What is under way then is taken up at the next start.
    pub async fn watchtower(self: &Arc<Self>) {
        let (started, mut ticks, mut deliveries) = (Timestamp::now(), Tasks::new(), Tasks::new());
        loop {
            let ticked = self.start_ticks(started, &mut ticks).await;
            if let Err(error) = self.start_deliveries(&mut deliveries).await.and(ticked) {
                tracing::error!(%error, "watches cannot be run");
                sleep(PAUSE_AFTER_FAULT).await;
            }
            let ended = tokio::select! {
                Some(ended) = ticks.join_next() => ended,
                Some(ended) = deliveries.join_next() => ended,
                () = sleep(LOOK_EVERY) => continue,
            };
            if let Err(error) = ended.map_err(|it| it.to_string()).and_then(|it| it.map_err(|it| it.message)) {
                tracing::warn!(error, "a watch's tick or delivery was left for later");
            }
        }
    }

    async fn start_ticks(self: &Arc<Self>, started: Timestamp, tasks: &mut Tasks) -> Result<(), ServiceError> {
        let (store, now) = (self.store().await?, Timestamp::now());
        let due = store.due_watches(now, started.max(now - PATIENCE), (MAX_OPEN_TICKS - tasks.len()) as u32).await?;
        let claims = try_join_all(due.iter().map(|watch| store.claim_tick(watch, next_tick(watch, now)))).await?;
        for (watch, tick) in due.into_iter().zip(claims).filter_map(|(watch, tick)| Some((watch, tick?))) {
            let service = Arc::clone(self);
            tasks.spawn(async move { service.run_tick(&watch, tick).await });
        }
        Ok(())
    }

    async fn start_deliveries(self: &Arc<Self>, tasks: &mut Tasks) -> Result<(), ServiceError> {
        let (store, now) = (self.store().await?, Timestamp::now());
        let due = store.due_deliveries(now, (MAX_OPEN_DELIVERIES - tasks.len()) as u32).await?;
        let claims =
            try_join_all(due.iter().map(|delivery| store.claim_delivery(delivery, now + ATTEMPT_TIME * 2))).await?;
        for (delivery, _) in due.into_iter().zip(claims).filter(|(_, is_ours)| *is_ours) {
            let service = Arc::clone(self);
            tasks.spawn(async move {
                let attempted = service.deliver(&delivery).await?;
                Ok(service.store().await?.end_attempt(&delivery.id, attempted).await?)
            });
        }
        Ok(())
    }

    async fn deliver(&self, delivery: &StoredDelivery) -> Result<Attempted, ServiceError> {
        let store = self.store().await?;
        let to = store.destination(&delivery.account, &delivery.destination).await?;
        let Some(to) = to.filter(|to| to.status == name_of(DestinationStatus::Verified)) else {
            return Ok(Attempted::Failed("the destination was removed or disabled".into()));
        };
        let message = from_json::<Notice>(&delivery.notice)?.message(delivery.id.clone());
        let Err(error) = self.send_message(&to, &message).await else { return Ok(Attempted::Delivered) };
        let asked = match error {
            Undelivered::Gone => {
                store.disable_destination(&to.id).await?;
                return Ok(Attempted::Failed(error.to_string()));
            }
            Undelivered::Status(_, Some(asked)) => asked.min(MAX_RETRY_DELAY),
            _ => Duration::ZERO,
        };
        let delays = ExponentialBuilder::new()
            .with_min_delay(self.config.watches.retry_delay.0.min(MAX_RETRY_DELAY))
            .with_factor(RETRY_FACTOR)
            .with_max_delay(MAX_RETRY_DELAY)
            .with_max_times(RETRIES);
        Ok(match delays.build().nth(delivery.attempts as usize) {
            Some(delay) => Attempted::Again(error.to_string(), Timestamp::now() + delay.max(asked)),
            None => Attempted::Failed(error.to_string()),
        })
    }
}

/// A watch that cannot be read must not hold up the others. Its own tick reports the fault.
fn next_tick(watch: &StoredWatch, now: Timestamp) -> Timestamp {
    let next = from_json::<WatchDefinition>(&watch.definition).and_then(|definition| definition.schedule.after(now));
    next.unwrap_or(now + PATIENCE)
}
