//! Two servers and three workers finish every run, whatever happens to the workers, the database and the upstream.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread::{scope, sleep},
    time::{Duration, Instant},
};

use inquest_tests::{Anvil, Cluster, Postgres, Proxy, Reply, Served, Wire, Worker};
use serde_json::{Value, json};

use crate::scheduler::{CREDITS, PRICE, balance};

const ACCOUNTS: usize = 4;
const CLIENTS: usize = 8;
const CONFIG: &str = "[prices]\nrun = 5\ncall = 1
    [scheduler]\nrunning = 8\nrunning_per_account = 8\nrecover_after = '2s'\nattempts = 50";
const PAUSE: Duration = Duration::from_millis(50);
/// Without any progress for this long, the test fails rather than hang.
const PATIENCE: Duration = Duration::from_secs(180);

type Fault = fn(&Postgres, &Wire, &mut Worker);

const FAULTS: [Fault; 7] = [
    |_, _, worker| worker.restart(),
    |_, wire, _| wire.cut(),
    |_, _, worker| freeze(worker, Duration::from_millis(500)),
    |postgres, _, _| postgres.restart("immediate"),
    |_, _, worker| freeze(worker, Duration::from_secs(6)),
    |postgres, _, _| postgres.end_sessions(),
    |postgres, _, _| postgres.restart("fast"),
];

fn freeze(worker: &Worker, time: Duration) {
    worker.signal("STOP");
    sleep(time);
    worker.signal("CONT");
}

/// A node of which a few in every hundred requests fail, are throttled, or take long.
fn unreliable(anvil: &Anvil) -> Proxy {
    let requests = AtomicUsize::new(0);
    Proxy::with_hook(anvil.url(), move |request| {
        match requests.fetch_add(1, SeqCst) % 100 {
            10 | 40 | 41 | 42 => return Reply::text(502, "bad gateway"),
            70 => return Reply::text(429, "too many requests").with_header("retry-after", "0"),
            25 | 85 => sleep(Duration::from_millis(700)),
            _ => sleep(Duration::from_millis(30)),
        }
        request.forward()
    })
}

#[track_caller]
fn persist<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(done) = attempt() {
            return done;
        }
        assert!(start.elapsed() < PATIENCE, "no progress");
        sleep(PAUSE);
    }
}

/// Repeats a submission under its key, on either server in turn, until one acknowledges it.
fn submit(servers: &[Served], key: &str, number: usize) -> String {
    let (bearer, name, mut turns) =
        (format!("Bearer {key}"), number.to_string(), servers.iter().cycle().skip(number % 2));
    let headers = [("authorization", &*bearer), ("content-type", "application/json"), ("idempotency-key", &name)];
    persist(|| {
        let answer = turns.next()?.try_send("POST", "/v1/runs", &headers, balance("local").to_string())?;
        (![429, 503].contains(&answer.status)).then(|| answer.is(202)["run"].as_str().unwrap().to_owned())
    })
}

fn runs_of(served: &Served, key: &str) -> Vec<Value> {
    let (mut runs, mut path) = (Vec::new(), "/v1/runs?limit=100".to_owned());
    loop {
        let page = persist(|| Some(served.get(key, &path)).filter(|answer| answer.status != 503)).is(200);
        runs.extend(page["items"].as_array().unwrap().clone());
        let Some(cursor) = page["next"].as_str() else { return runs };
        path = format!("/v1/runs?limit=100&cursor={cursor}");
    }
}

#[test]
fn no_acknowledged_run_is_lost_or_finished_twice() {
    let count: usize = env::var("INQUEST_CHAOS_RUNS").map_or(280, |count| count.parse().unwrap());
    let (postgres, anvil) = (Postgres::start(&[]), Anvil::start());
    let (wire, node) = (Wire::to(&format!("{}/postgres", postgres.url())), unreliable(&anvil));
    let upstreams = json!([node.url()]);
    let cluster =
        Cluster::at(wire.url(), move |node| node.with_upstreams("local", upstreams.clone()).with_config(CONFIG));
    let keys: [String; ACCOUNTS] = std::array::from_fn(|number| {
        let arguments = ["account", "create", &format!("user{number}"), "--credits", &CREDITS.to_string()];
        cluster.inquest.json(&arguments)["key"].as_str().unwrap().to_owned()
    });
    let servers = [(); 2].map(|()| cluster.node().serve_with(&["--no-worker"]));
    let mut workers = [(); 3].map(|()| cluster.node().work());

    // The runs come in slices, and each fault strikes in the middle of one.
    let (faults, start) = (FAULTS.len() * count.div_ceil(1000), Instant::now());
    let [allowed, next, acknowledged] = [0; 3].map(AtomicUsize::new);
    let client = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, SeqCst)).take_while(|number| *number < count);
        let runs = numbers.map(|number| {
            persist(|| (number < allowed.load(SeqCst)).then_some(()));
            let run = submit(&servers, &keys[number % ACCOUNTS], number);
            acknowledged.fetch_add(1, SeqCst);
            run
        });
        runs.collect::<Vec<_>>()
    };
    let queued = || servers[0].metric("inquest_runs_queued");
    let runs: BTreeSet<_> = scope(|scope| {
        let clients = [(); CLIENTS].map(|()| scope.spawn(client));
        for (slice, fault) in FAULTS.iter().cycle().take(faults).enumerate() {
            persist(|| queued().filter(|runs| *runs == 0.0));
            allowed.store(count * (slice + 1) / faults, SeqCst);
            persist(|| (acknowledged.load(SeqCst) >= count * (2 * slice + 1) / (2 * faults)).then_some(()));
            let busiest =
                workers.iter_mut().max_by_key(|worker| worker.metric("inquest_runs_running").map(|it| it as u32));
            fault(&postgres, &wire, busiest.unwrap());
        }
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(runs.len(), count);

    let (mut ended, mut endings) = (BTreeSet::new(), BTreeMap::<_, u64>::new());
    for key in &keys {
        let has_ended = |runs: &Vec<Value>| runs.iter().all(|run| run["ended_at"].is_string());
        for run in persist(|| Some(runs_of(&servers[1], key)).filter(has_ended)) {
            let status = run["status"].as_str().unwrap().to_owned();
            // Only the upstream may fail a run.
            assert!(run["error"].is_null() || run["error"]["code"] == "upstream", "{run}");
            assert_eq!(run["charged"], if status == "failed" { 0 } else { PRICE }, "{run}");
            *endings.entry(if run["error"].is_null() { status } else { "unreported".to_owned() }).or_default() += 1;
            ended.insert(run["run"].as_str().unwrap().to_owned());
        }
    }
    eprintln!("{count} runs and {faults} faults in {:.0?}: {endings:?}", start.elapsed());
    assert_eq!(ended, runs);
    let total = |statuses: &[&str]| statuses.iter().filter_map(|status| endings.get(*status)).sum::<u64>();
    assert!(total(&["complete"]) > count as u64 * 9 / 10);
    let (granted, spent) = (CREDITS * ACCOUNTS as u64, total(&["complete", "partial"]) * PRICE);
    let audit = cluster.inquest.json(&["log", "audit"]);
    assert_eq!(audit["runs"], total(&["complete", "partial", "failed"]));
    assert_eq!(
        audit["credits"],
        json!({"granted": granted, "spent": spent, "reserved": 0, "balance": granted - spent})
    );
    assert_eq!(persist(queued), 0.0);
}
