//! One turn of a watch: run its agent, weigh the result, and store what follows from it.

use std::{sync::Arc, time::Duration};

use inquest_engine::Report;
use inquest_evidence::{RunId, Status};
use inquest_store::{NewDelivery, StoredWatch, TickEnd};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    Budget, NoticeKind, Tick, TickOutcome, Used, WatchDefinition,
    baseline::Baseline,
    notice::{Notice, Occasion},
};
use crate::{
    ErrorCode, NewRun, Service, ServiceError,
    compare::gists,
    stored::{from_json, ordered_id, to_json},
};

/// How long one server waits for a tick's run. Whoever takes the tick over is led to the same run by its idempotency key.
pub(super) const PATIENCE: Duration = Duration::from_secs(120);
/// Fewer failures in a row are told only if the next try is at least [`LONG_WAIT`] away.
const FAILURES_TOLD: u32 = 3;
const LONG_WAIT: SignedDuration = SignedDuration::from_mins(30);
const REMIND_AFTER: SignedDuration = SignedDuration::from_hours(24);

/// What a watch carries from tick to tick.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Memory {
    pub(super) baseline: Option<Baseline>,
    /// Where a search found the subject, so that later runs read the same network.
    pub(super) network: Option<String>,
    pub(super) used: Used,
    pub(super) failures: u32,
    /// When it last said that it is failing.
    warned_at: Option<Timestamp>,
}

/// What came of trying to run.
struct Attempt {
    run: Option<RunId>,
    charged: u64,
    /// The most that the next run can cost.
    price: u64,
    report: Result<Arc<Report>, ServiceError>,
}

impl Service {
    /// Leaves the tick open if its run has not ended, the database is away, or the service is stopping.
    pub(super) async fn run_tick(self: &Arc<Self>, watch: &StoredWatch, tick: i64) -> Result<(), ServiceError> {
        let definition: WatchDefinition = from_json(&watch.definition)?;
        let (budget, mut memory): (Budget, Memory) = (from_json(&watch.budget)?, from_json(&watch.memory)?);
        let attempt = match self.attempt_tick(watch, tick, &definition, budget, &memory).await {
            Ok(Some(attempt)) => attempt,
            Ok(None) => return Ok(()),
            Err(error) if error.is_outage() => return Err(error),
            Err(error) if matches!(error.code, ErrorCode::Unavailable | ErrorCode::Storage) && !watch.is_checking() => {
                // Its run may exist, so the tick gets a second try before it counts as failed.
                return Err(error);
            }
            Err(error) => Attempt { run: None, charged: 0, price: 0, report: Err(error) },
        };
        let report = attempt.report.as_deref().ok();
        let occasion = Occasion { watch: &watch.id, definition: &definition, tick, report };
        let (mut entry, mut notices) = memory.take_in(&attempt, &occasion)?;
        let stop = match &attempt.report {
            Err(error) if attempt.run.is_none() && is_lasting(error.code) => Some(error.message.clone()),
            _ => budget.shortfall(memory.used, attempt.price),
        };
        if let Some(reason) = &stop {
            notices.retain(|notice| notice.kind != NoticeKind::Failing);
            notices.push(occasion.notice(NoticeKind::Stopped, Some(reason.clone())));
        }
        entry.notices = notices.iter().map(|notice| notice.kind).collect();
        let to_each = |notice: &Notice| {
            let notice = to_json(notice);
            let delivery = move |to: &String| NewDelivery {
                id: ordered_id("msg"),
                destination: to.clone(),
                notice: notice.clone(),
            };
            definition.destinations.iter().map(delivery)
        };
        let deliveries = notices.iter().flat_map(to_each).collect();
        let end = TickEnd { memory: to_json(&memory), entry: to_json(&entry), stop, deliveries };
        self.store().await?.end_tick(watch, tick, end).await?;
        Ok(())
    }

    async fn attempt_tick(
        self: &Arc<Self>,
        watch: &StoredWatch,
        tick: i64,
        definition: &WatchDefinition,
        budget: Budget,
        memory: &Memory,
    ) -> Result<Option<Attempt>, ServiceError> {
        let caller = self.on_behalf_of(&watch.account).await?;
        let agent = definition.pinned_agent();
        let price = self.max_credits(&caller, &self.watchable(&caller, &agent).await?.declaration);
        budget.require(memory.used, price)?;
        let request = NewRun {
            agent,
            network: definition.network.clone().or_else(|| memory.network.clone()),
            inputs: definition.inputs.clone(),
            max_credits: budget.credits.map(|credits| credits.saturating_sub(memory.used.credits)),
            ..NewRun::default()
        };
        let run = self.submit_run(&caller, request, Some(&format!("{}-{tick}", watch.id))).await?;
        let state = self.wait_for_run(&caller, &run.to_string(), PATIENCE).await?;
        if !state.status().has_ended() {
            return Ok(None);
        }
        let charged = self.submitted_run(&caller, &run.to_string()).await?.charged.unwrap_or_default();
        Ok(Some(Attempt { run: Some(run), charged, price, report: state.into_report() }))
    }
}

impl Memory {
    fn take_in(&mut self, attempt: &Attempt, occasion: &Occasion<'_>) -> Result<(Tick, Vec<Notice>), ServiceError> {
        let (now, mut changes, mut notices) = (Timestamp::now(), Vec::new(), Vec::new());
        let error = match &attempt.report {
            Ok(report) if report.status == Status::Failed => Some(
                report
                    .steps
                    .iter()
                    .find_map(|step| step.error.clone())
                    .unwrap_or_else(|| "no read was answered".into()),
            ),
            Ok(_) => None,
            Err(error) => Some(error.message.clone()),
        };
        let is_first = self.baseline.is_none();
        if let Some(report) = occasion.report.filter(|_| !is_first || error.is_none()) {
            let news = self.baseline.get_or_insert_default().advance(gists(report));
            changes = if is_first { Vec::new() } else { news };
            if !report.network.searched.is_empty() {
                self.network = Some(report.network.id.clone());
            }
        }
        self.used.runs += u64::from(occasion.report.is_some());
        self.used.credits += attempt.charged;

        if let Some(error) = &error {
            self.failures = self.failures.saturating_add(1);
            let is_grave =
                self.failures >= FAILURES_TOLD || occasion.definition.schedule.after(now)? >= now + LONG_WAIT;
            if is_grave && self.warned_at.is_none_or(|warned| now >= warned + REMIND_AFTER) {
                self.warned_at = Some(now);
                notices.push(occasion.notice(NoticeKind::Failing, Some(error.clone())));
            }
        } else {
            self.failures = 0;
            notices.extend(self.warned_at.take().map(|_| occasion.notice(NoticeKind::Recovered, None)));
        }
        notices.extend((!changes.is_empty()).then(|| occasion.notice_of(&changes)));
        let outcome = match (&error, is_first, changes.is_empty()) {
            (Some(_), ..) => TickOutcome::Failed,
            (None, true, _) => TickOutcome::Baseline,
            (None, false, true) => TickOutcome::Unchanged,
            (None, false, false) => TickOutcome::Changed,
        };
        let (tick, run, charged) = (occasion.tick, attempt.run, attempt.charged);
        Ok((Tick { tick, at: now, outcome, run, charged, error, changes, notices: Vec::new() }, notices))
    }
}

/// Whether a run that was refused so would be refused again, until the watch's owner does something.
fn is_lasting(code: ErrorCode) -> bool {
    use ErrorCode::{ApprovalRequired, ConsentRequired, Forbidden, NotFound, QuoteRequired, Withdrawn};
    matches!(code, ApprovalRequired | ConsentRequired | Forbidden | NotFound | QuoteRequired | Withdrawn)
}
