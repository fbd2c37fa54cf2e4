//! Stores copies of real runs under new ids, times, subjects and replies. They pass an audit, but do not replay.

use std::sync::Arc;

use futures::{StreamExt as _, stream};
use inquest_evidence::{Digest, RunId, SealedRun};
use inquest_store::{Ending, Job, Reservation, Store};
use jiff::{SignedDuration, Timestamp};

use super::{ACCOUNTS, AGENTS, COMMON_ADDRESS, RARE_ADDRESS};

/// Enough to fill the writer's batches.
pub(crate) const AT_ONCE: usize = 1024;
/// Each account has something rare among its oldest runs, this many times over.
const RARE: usize = 3;

/// Whether a copy has the replies of its original.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Replies {
    /// As runs on empty accounts at one block have.
    Shared,
    /// Only the chain's id is the same reply in every run.
    Own,
}

/// When the copy with this number started: a second after the one before.
pub(crate) fn started_at(number: usize) -> Timestamp {
    "2026-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_secs(number as i64)
}

/// The id of the copy with this number, made as a real one is: its time, then noise.
pub(crate) fn run_id(number: usize) -> RunId {
    let (time, noise) = (started_at(number).as_millisecond(), noise(number));
    format!("{time:012x}70008{:.15}", noise).parse().unwrap()
}

/// Submits and ends this many copies of `originals`, one for each of [`AGENTS`]. The accounts take turns.
pub(super) async fn store(store: &Store, originals: Vec<SealedRun>, runs: usize) {
    let originals = Arc::new(originals);
    let add = |number| tokio::spawn(add(store.clone(), Arc::clone(&originals), number));
    stream::iter(0..runs).map(add).buffer_unordered(AT_ONCE).map(Result::unwrap).count().await;
}

async fn add(store: Store, originals: Arc<Vec<SealedRun>>, number: usize) {
    let (account, turn) = (ACCOUNTS[number % ACCOUNTS.len()], number / ACCOUNTS.len());
    let agent = if turn < RARE { AGENTS.len() - 1 } else { turn % (AGENTS.len() - 1) };
    let subject = match turn {
        ..RARE => RARE_ADDRESS.to_owned(),
        _ if turn % 3 == 0 => COMMON_ADDRESS.to_owned(),
        _ => format!("0x{:.40}", noise(number)),
    };
    let run = copy(&originals[agent], number, account, &subject, Replies::Own);
    let pays = Reservation { account: account.into(), quote: None, credits: 10, per_run: 1, per_call: 1 };
    let job = Job {
        run: run.record.run,
        account: account.into(),
        agent: run.record.agent.clone(),
        network: Some(run.record.network.clone()),
        reservation: (account == ACCOUNTS[0]).then_some(pays),
        submitted_at: run.record.started_at,
    };
    let cancelled = (turn < RARE).then(|| (Job { run: cancelled_id(number), ..job.clone() }, Ending::Cancelled));
    for (job, ending) in cancelled.into_iter().chain([(job, Ending::Reported { run: run.into(), calls: 2 })]) {
        store.add_job(&job, "{}".into(), None, None).await.unwrap();
        assert!(store.end_job(&job, &ending).await.unwrap());
    }
}

/// A copy of a run on [`COMMON_ADDRESS`].
pub(crate) fn copy(original: &SealedRun, number: usize, account: &str, subject: &str, replies: Replies) -> SealedRun {
    let (id, old_id, time) = (run_id(number).to_string(), original.record.run.to_string(), started_at(number));
    let renamed = |text: &str| text.replace(&old_id, &id).replace(COMMON_ADDRESS, subject);
    let mut run = SealedRun {
        record: serde_json::from_str(&renamed(&original.record_json)).unwrap(),
        report_json: renamed(&original.report_json),
        ..original.clone()
    };
    let record = &mut run.record;
    (record.account, record.report) = (account.into(), Digest::of(&run.report_json));
    (record.started_at, record.finished_at) = (time, time);
    let (identity, mark) = (record.pin.as_ref().unwrap().items[0], format!(r#"{{"copy":"{}","#, noise(number)));
    for (item, body) in record.items.iter_mut().zip(&mut run.bodies) {
        if replies == Replies::Own && item.id != identity {
            *body = str::from_utf8(body).unwrap().replacen('{', &mark, 1).into();
        }
        (item.time, item.sha256, item.size) = (time, Digest::of(&body), body.len() as u64);
    }
    run.record_json = serde_json::to_string(record).unwrap();
    run
}

fn cancelled_id(number: usize) -> RunId {
    run_id(number).to_string().replacen("-7000-", "-7001-", 1).parse().unwrap()
}

fn noise(number: usize) -> String {
    Digest::of(number.to_le_bytes()).to_string()
}
