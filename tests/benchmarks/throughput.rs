//! Whole durable runs of `inquest/balance` on the demo snapshot, beside a job queue's empty jobs and DBOS's workflows.

use futures::{StreamExt as _, stream};
use inquest_evidence::{AgentId, RunId};
use inquest_store::{Job, Turn};
use inquest_tests::Postgres;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::{
    filled::{ACCOUNTS, AT_ONCE, Database, Filled},
    load::{balance_run, ended, post_all, scheduler_for, wait_for},
    measure::{Target, Turns, per_second},
    peers,
    settings::{Arguments, concurrency, stored_runs, work},
};

const RUNS: usize = 20_000;
/// graphile-worker's batched mode is so quick that it needs more.
const BATCHED_JOBS: usize = 100_000;
const WORKFLOWS: usize = 1000;
/// A client also waits for two commits, during which its run has no slot.
const CONNECTIONS_PER_SLOT: usize = 4;

const SQLITE: &str = "Inquest, SQLite, queued beforehand";
const POSTGRES: &str = "Inquest, PostgreSQL, queued beforehand";
const HTTP: &str = "Inquest, SQLite, submitted over HTTP and awaited";
const GRAPHILE: &str = "graphile-worker, 10 at once";
const DBOS: &str = "DBOS at equal concurrency";

pub(crate) fn run(arguments: &Arguments) {
    let [on_sqlite, on_postgres, over_http, with_peers] = arguments.parts(["sqlite", "postgres", "http", "peers"]);
    let (slots, stored, runs) = (concurrency(), stored_runs(), work(RUNS));
    println!("Rounds of {runs} runs by {} accounts, in stores of {stored}, with no prices.", ACCOUNTS.len());
    println!("[scheduler] allows {slots} at once, also for one account or network, and any backlog.");
    println!("HTTP has {} connections and `--rate 0`. PostgreSQL syncs the disk.", slots * CONNECTIONS_PER_SLOT);

    let open = |database| Filled::new(database, stored).configure(|it| it.with_config(&scheduler_for(slots)));
    let mut sqlite = (on_sqlite || over_http).then(|| open(Database::Sqlite));
    let mut postgres = on_postgres.then(|| open(Database::Postgres));
    let peers_server = with_peers.then(|| Postgres::start(&[]));
    let turns = Turns::take(|turns| {
        if let Some(store) = sqlite.as_mut().filter(|_| on_sqlite) {
            turns.add(SQLITE, drain(store, runs));
        }
        if let Some(store) = sqlite.as_mut().filter(|_| over_http) {
            turns.add(HTTP, submit(store, runs));
        }
        if let Some(store) = &mut postgres {
            turns.add(POSTGRES, drain(store, runs));
            store.settle();
        }
        if let Some(server) = &peers_server {
            let url = format!("{}/postgres", server.url());
            turns.add(GRAPHILE, peers::graphile_worker(&url, runs, "unbatched"));
            turns.add("graphile-worker, batched", peers::graphile_worker(&url, work(BATCHED_JOBS), "batched"));
            turns.add(DBOS, peers::dbos(&url, work(WORKFLOWS), slots));
            turns.add("DBOS, one at a time", peers::dbos(&url, work(WORKFLOWS / 2), 1));
        }
    });
    turns.print("a second");
    for (ours, peer, factor) in
        [(SQLITE, GRAPHILE, 2.0), (POSTGRES, GRAPHILE, 1.0), (POSTGRES, DBOS, 2.0), (HTTP, GRAPHILE, 1.0)]
    {
        if let Some((rate, peers_rate)) = turns.median(ours).zip(turns.median(peer)) {
            Target::AtLeast(factor).judge(ours, rate / peers_rate, &format!("times {peer}"));
        }
    }
    for store in sqlite.iter().chain(&postgres) {
        store.audit();
    }
}

/// Runs a second, from the start of the server's process to the last ending.
fn drain(store: &mut Filled, runs: usize) -> f64 {
    queue(store, runs);
    store.runs += runs;
    store.serving(|served, started| {
        wait_for(runs, || ended(served, "complete"));
        per_second(runs, started.elapsed())
    })
}

/// Stores runs as a server does that accepts them. With SQLite, no server would do so without also making them.
fn queue(filled: &Filled, runs: usize) {
    let agent: AgentId = serde_json::from_value(filled.inquest.json(&["agent", "show", "inquest/balance"])).unwrap();
    let deadline = Timestamp::now() + SignedDuration::from_hours(1);
    let turn = filled.is_on_postgres().then_some(Turn {
        places: 1,
        starts: 5,
        deadline,
        running_per_account: concurrency(),
        backlog_per_account: runs,
        backlog: runs,
    });
    filled.with_store(async |store| {
        let add = async |account: &&str| {
            let job = Job {
                run: RunId::now(),
                account: account.to_string(),
                agent: agent.clone(),
                network: Some("demo".into()),
                reservation: None,
                submitted_at: Timestamp::now(),
            };
            let inputs = &balance_run("demo")["inputs"];
            let task = json!({"inputs": inputs, "terms": {}, "deadline": deadline, "is_step": false});
            store.add_job(&job, task.to_string(), None, turn.as_ref()).await.unwrap();
        };
        stream::iter(ACCOUNTS.iter().cycle().take(runs)).for_each_concurrent(AT_ONCE, add).await;
    });
}

/// Runs a second, from the first request to the last report.
fn submit(store: &mut Filled, runs: usize) -> f64 {
    let keys = ACCOUNTS.map(|account| store.key(account));
    store.runs += runs;
    store.serving(|served, _| {
        let requests = keys.iter().cycle().take(runs).map(|key| (key.as_str(), balance_run("demo")));
        let (time, reports) = post_all(served, "/v1/runs?wait=true", requests, concurrency() * CONNECTIONS_PER_SLOT);
        reports.iter().for_each(|report| assert_eq!(report["status"], "complete", "{report}"));
        per_second(reports.len(), time)
    })
}
