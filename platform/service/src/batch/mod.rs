//! Reports on every address of a list, several at a time, and goes on where an interrupted attempt stopped.

mod cells;
mod grid;
mod header;
mod journal;
mod layout;
mod sheet;
mod summary;
mod table;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, num::NonZeroUsize, path::Path, time::Duration};

use futures::{StreamExt, stream};
use indexmap::IndexMap;
use inquest_engine::{Report, text};
use inquest_evidence::{Digest, Status};
use inquest_policies::{Catalogue, Network, NetworkKind};
use jiff::Timestamp;
use serde_json::json;

pub use self::{
    cells::BatchJob,
    sheet::Sheet,
    table::{BatchRow, BatchTable, RowStatus},
};
use self::{
    journal::{Entry, Journal, LIFETIME, Request},
    sheet::SheetRow,
    summary::{Fact, Summary},
};
use crate::{ErrorCode, NodeChoice, RunState, Service, ServiceError, Whereabouts, stored::ordered_id};

/// As many as a server makes for one account by default.
const USUAL_RUNS_AT_ONCE: usize = 4;
/// A run's time limit goes on while it waits for a rate limit, so each run is left at least this share of one.
const REQUESTS_PER_SECOND_AND_RUN: usize = 2;
/// Seconds to wait each time that a server has no room for a run.
const WAITS_FOR_ROOM: [u64; 6] = [1, 2, 4, 8, 15, 30];

/// What makes two attempts the same batch.
pub struct BatchIdentity<'a> {
    /// The list's file. It may be edited between them.
    pub path: &'a Path,
    /// The options that change a report.
    pub whereabouts: &'a Whereabouts,
    /// The server with the user's credentials, if it makes the runs.
    pub server: Option<String>,
}

/// How far a batch is, counted in reports.
#[derive(Clone, Copy, Debug)]
pub struct BatchProgress {
    /// Those that are made, or failed.
    pub ended: usize,
    /// Those that failed.
    pub failed: usize,
    /// All.
    pub total: usize,
}

/// A list, and the reports that it has so far.
pub struct Batch {
    sheet: Sheet,
    /// Each distinct job, in the list's order, with its ending once it has one.
    jobs: IndexMap<BatchJob, Option<Result<Summary, ServiceError>>>,
    /// The requests of an earlier attempt whose runs it did not see end.
    unanswered: HashMap<BatchJob, Request>,
    journal: Journal,
}

impl Batch {
    /// Takes over the recent reports of an unfinished attempt in this data folder, unless told to restart.
    pub fn open(mut sheet: Sheet, home: &Path, identity: &BatchIdentity, restart: bool) -> Result<Self, ServiceError> {
        let wanted = sheet.rows.iter().filter_map(|row| row.job.as_ref().ok());
        let mut jobs: IndexMap<_, _> = wanted.map(|job| (job.clone(), None)).collect();
        let (journal, mut earlier) = Journal::open(home, identity.digest(jobs.keys().collect()))?;
        earlier.retain(|job, _| !restart && jobs.contains_key(job));
        let had_reports = earlier.values().any(|entry| matches!(entry, Entry::Reported(_)));
        let (now, mut unanswered) = (Timestamp::now(), HashMap::new());
        let is_recent = |time| now.duration_since(time).unsigned_abs() <= LIFETIME;
        for (job, entry) in earlier {
            match entry {
                Entry::Reported(summary) if is_recent(summary.time) => drop(jobs.insert(job, Some(Ok(*summary)))),
                Entry::Asked(request) if is_recent(request.time) => drop(unanswered.insert(job, request)),
                _ => {}
            }
        }
        let oldest = jobs.values().flatten().flatten().map(|summary| summary.time).min();
        if oldest.is_none() && unanswered.is_empty() {
            journal.clear()?;
        }
        sheet.notes.extend(match oldest {
            Some(oldest) => Some(format!(
                "Resuming: {} of {} made earlier, from {oldest:.0} on. --restart makes them again.",
                jobs.values().flatten().count(),
                text::count(jobs.len(), "report"),
            )),
            None => had_reports.then(|| "Starting anew: the earlier attempt is over a day old.".into()),
        });
        Ok(Self { sheet, jobs, unanswered, journal })
    }

    /// How the list was understood, and whether earlier reports are used.
    pub fn notes(&self) -> &[String] {
        &self.sheet.notes
    }

    /// How far it is.
    pub fn progress(&self) -> BatchProgress {
        let endings = self.jobs.values().flatten();
        let failed = endings.clone().filter(|ending| ending.is_err()).count();
        BatchProgress { ended: endings.count(), failed, total: self.jobs.len() }
    }

    /// How many runs at once the slowest upstream that it may read can feed. `service` makes the runs, if no server does.
    pub fn runs_at_once(&self, service: Option<&Service>, node: &NodeChoice) -> NonZeroUsize {
        let may_read = |network: &&Network| {
            self.jobs
                .keys()
                .any(|job| job.network.as_ref().map_or(network.kind == NetworkKind::Main, |id| *id == network.id))
        };
        let service = service.filter(|_| matches!(node, NodeChoice::Configured));
        let upstreams = |network| service?.config.endpoints(network, |name| std::env::var(name).ok()).ok();
        let upstreams = Catalogue::built_in().networks().iter().filter(may_read).filter_map(upstreams).flatten();
        let fed = upstreams.filter_map(|it| Some(it.limits.per_second?.get() as usize / REQUESTS_PER_SECOND_AND_RUN));
        NonZeroUsize::new(fed.fold(USUAL_RUNS_AT_ONCE, usize::min)).unwrap_or(NonZeroUsize::MIN)
    }

    /// Makes the reports that are missing. It may be dropped at any moment, and fails only where every row would.
    ///
    /// `run` gives a job's run once that has ended. Its second argument is an idempotency key, which stays the same,
    /// also in a later attempt, until it has done so.
    pub async fn run(
        &mut self,
        at_once: NonZeroUsize,
        run: impl AsyncFn(&BatchJob, &str) -> Result<RunState, ServiceError>,
        show: impl Fn(BatchProgress),
    ) -> Result<(), ServiceError> {
        let missing: Vec<_> = self.jobs.iter().filter(|(_, ending)| ending.is_none()).map(|it| it.0.clone()).collect();
        let (mut progress, run, journal) = (self.progress(), &run, &self.journal);
        let start = |job| {
            let earlier = self.unanswered.remove(&job);
            async move { (make(&job, earlier, run, journal).await, job) }
        };
        let mut endings = stream::iter(missing).map(start).buffer_unordered(at_once.get());
        while let Some((ending, job)) = endings.next().await {
            let ending = match ending {
                Err(error) if stops_every_row(error.code) => return Err(error),
                ending => ending,
            };
            progress.failed += usize::from(ending.is_err());
            self.jobs.insert(job, Some(ending));
            progress.ended += 1;
            show(progress);
        }
        Ok(())
    }

    /// Every row as it stands.
    pub fn table(&self) -> BatchTable {
        let mut first_rows = HashMap::new();
        let rows = self.sheet.rows.iter().map(|row @ SheetRow { record, job }| match job {
            Err(error) => BatchRow::new(&self.sheet, row, Some(Err(error)), None),
            Ok(job) => {
                let first = *first_rows.entry(job).or_insert(record.number);
                let ending = self.jobs.get(job).and_then(Option::as_ref).map(Result::as_ref);
                BatchRow::new(&self.sheet, row, ending, (first != record.number).then_some(first))
            }
        });
        BatchTable { notes: self.sheet.notes.clone(), rows: rows.collect(), delimiter: self.sheet.delimiter }
    }

    /// Call it once the table is delivered. Gives whether another attempt would go on; otherwise it would start anew.
    pub fn close(self) -> Result<bool, ServiceError> {
        let is_final = |ending: &Option<Result<Summary, ServiceError>>| match ending {
            Some(Err(error)) => matches!(error.code, ErrorCode::InvalidInput | ErrorCode::NotAllowed),
            ending => ending.is_some(),
        };
        if self.jobs.values().all(is_final) { self.journal.remove().map(|()| false) } else { Ok(true) }
    }
}

impl BatchIdentity<'_> {
    /// Only this hash is written down, since URLs and credentials hold keys.
    fn digest(&self, jobs: Vec<&BatchJob>) -> Digest {
        // A pipe has no name that would tell one list from the next.
        let file = self.path.canonicalize().ok().filter(|file| self.path != "-" && file.is_file());
        let list = file.map_or_else(|| json!(jobs), |file| json!(file.to_string_lossy()));
        let Whereabouts { network, node, terms } = self.whereabouts;
        Digest::of(json!([env!("CARGO_PKG_VERSION"), list, network, node.digest(), terms, self.server]).to_string())
    }
}

/// Gets one job's report, by the `earlier` request for it if that was never answered.
async fn make(
    job: &BatchJob,
    earlier: Option<Request>,
    run: &impl AsyncFn(&BatchJob, &str) -> Result<RunState, ServiceError>,
    journal: &Journal,
) -> Result<Summary, ServiceError> {
    let request = earlier.unwrap_or_else(|| Request { idempotency_key: ordered_id("batch"), time: Timestamp::now() });
    journal.record(job, &Entry::Asked(request.clone()))?;
    let ended = patiently(async || run(job, &request.idempotency_key).await).await?;
    let ending = ended.into_report().and_then(|report| summarise(&report, request.time));
    journal.record(job, &ending.as_ref().map_or(Entry::Failed, |summary| Entry::Reported(summary.clone().into())))?;
    ending
}

async fn patiently(run: impl AsyncFn() -> Result<RunState, ServiceError>) -> Result<RunState, ServiceError> {
    for seconds in WAITS_FOR_ROOM {
        match run().await {
            Err(error) if error.code == ErrorCode::RateLimited => {
                tokio::time::sleep(Duration::from_secs(seconds)).await
            }
            ended => return ended,
        }
    }
    run().await
}

/// A run that could not even read the account has found out nothing, so it is a failure, to be tried again.
fn summarise(report: &Report, asked_at: Timestamp) -> Result<Summary, ServiceError> {
    // An earlier attempt's run may have ended long ago, and a cached reply is older than its run.
    let read_at = report.evidence.iter().filter_map(|item| item.time.parse().ok()).fold(asked_at, Timestamp::max);
    let summary = Summary::of(report, read_at);
    if report.status != Status::Failed && (summary.facts.kind != Fact::NotChecked || !summary.findings.is_empty()) {
        return Ok(summary);
    }
    let reason = report.findings.iter().find_map(|finding| finding.reason.as_deref());
    let message = format!("run {} could not read the account: {}", report.run, reason.unwrap_or("no node answered"));
    Err(ServiceError::new(ErrorCode::Upstream, message))
}

fn stops_every_row(code: ErrorCode) -> bool {
    matches!(code, ErrorCode::Unauthenticated | ErrorCode::Forbidden | ErrorCode::QuoteRequired | ErrorCode::Storage)
}
