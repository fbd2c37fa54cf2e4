//! Times a backlog with one worker and with three, each of fixed concurrency, against a slow node.
//!
//! The argument is the number of runs for each worker.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use inquest_tests::{Anvil, Cluster, Postgres, Proxy};
use serde_json::json;

use crate::{load::balance_run, measure::per_second, settings::Arguments};

const CONCURRENCY: usize = 8;
const DELAY: Duration = Duration::from_millis(250);

/// Runs a second, from the first submission to the last ending.
fn throughput(node: &Proxy, workers: usize, runs: usize) -> f64 {
    let (postgres, upstreams) = (Postgres::start(&[]), json!([node.url()]));
    let config =
        format!("[scheduler]\nrunning = {CONCURRENCY}\nrunning_per_account = 64\nbacklog_per_account = {runs}");
    let cluster = Cluster::at(&format!("{}/postgres", postgres.url()), move |node| {
        node.with_upstreams("local", upstreams.clone()).with_config(&config)
    });
    let served = cluster.node().serve_with(&["--no-worker", "--rate", "0"]);
    let workers: Vec<_> = (0..workers).map(|_| cluster.node().work()).collect();
    let start = Instant::now();
    for _ in 0..runs {
        served.post(&served.admin, "/v1/runs", &balance_run("local")).is(202);
    }
    let has_any =
        |status| served.get(&served.admin, &format!("/v1/runs?status={status}")).is(200)["items"][0].is_object();
    while has_any("queued") || has_any("running") {
        sleep(Duration::from_millis(50));
    }
    let rate = per_second(runs, start.elapsed());
    let complete =
        workers.iter().map(|it| it.metric("inquest_runs_ended_total{status=\"complete\"}").unwrap() as usize);
    let shares: Vec<_> = complete.collect();
    assert_eq!(shares.iter().sum::<usize>(), runs);
    println!("{} x {CONCURRENCY} at once: {rate:.1} runs a second, shared as {shares:?}", workers.len());
    rate
}

pub(crate) fn run(arguments: &Arguments) {
    let runs = arguments.number_or(320);
    let anvil = Anvil::start();
    let node = Proxy::with_delay(anvil.url(), DELAY);
    let [one, three] = [1, 3].map(|workers| throughput(&node, workers, runs * workers));
    println!("three workers against one: {:.2}", three / one);
}
