//! The time from a process's start to the demo report, and a server's memory when idle and when full.

use std::{collections::BTreeMap, sync::Arc, thread::sleep, time::Duration};

use inquest_tests::{Anvil, Inquest, Proxy, demo_node, finding};
use parking_lot::RwLock;
use serde_json::{Value, json};

use crate::{
    filled::{ACCOUNTS, Database, Filled},
    load::{balance_run, ended, post_all, report_run, scheduler_for, wait_for},
    machine::Memory,
    measure::{Samples, Target, milliseconds, timed},
    settings::{Arguments, rounds, stored_runs, work},
    worlds::DEMO_TOKEN,
};

const STARTS: usize = 21;
const IDLE_TIME: Duration = Duration::from_secs(2);
const IN_FLIGHT: usize = 1000;
/// The most runs that a server works on at once, unless it is told otherwise.
const DEFAULT_SLOTS: usize = 64;
const UPSTREAM_DELAY: Duration = Duration::from_millis(500);

pub(crate) fn run(arguments: &Arguments) {
    let [start, idle, balances, reports] = arguments.parts(["start", "idle", "balances", "reports"]);
    let runs = work(IN_FLIGHT);
    let open =
        |slots| Filled::new(Database::Sqlite, stored_runs()).configure(|it| it.with_config(&scheduler_for(slots)));
    let mut store = open(runs);
    println!("On SQLite, in a store of {} runs. Memory is the resident set.", stored_runs());
    if start {
        start_up(&mut store);
    }
    if idle {
        let rest = |_| {
            store.serving(|served, _| {
                sleep(IDLE_TIME);
                Memory::of(served.pid()).unwrap().resident
            })
        };
        let memory = Samples::from_iter((0..rounds()).map(rest)).print("an idle server", "MB");
        Target::AtMost(60.0).judge("an idle server", memory, "MB");
    }
    let anvil = demo_node();
    if balances {
        let requests = (0..runs).map(|_| balance_run("local")).collect();
        store = in_flight(store, &anvil, "runs of inquest/balance", requests, runs);
    }
    if reports {
        let (name, requests) = ("reports on the demo token", vec![report_run("local", DEMO_TOKEN); runs]);
        in_flight(open(DEFAULT_SLOTS), &anvil, name, requests.clone(), runs.min(DEFAULT_SLOTS)).audit();
        store = in_flight(store, &anvil, name, requests, runs);
    }
    store.audit();
}

fn start_up(store: &mut Filled) {
    let time = |inquest: &Inquest| {
        let (time, output) = timed(|| inquest.run(&["report", DEMO_TOKEN, "--network", "demo", "--json"]));
        assert_eq!(finding(&output.exits(0).json(), "evm.token")["outcome"], "found");
        milliseconds(time)
    };
    let [mut first, mut later] = <[Samples; 2]>::default();
    for _ in 0..work(STARTS) {
        first.push(time(&Inquest::new()));
        later.push(time(&store.inquest));
        store.runs += 1;
    }
    first.print("the demo report as the first command, which makes the store", "ms");
    Target::AtMost(100.0).judge("the demo report", later.print("the demo report in the full store", "ms"), "ms");
}

/// The upstream is silent until all the runs are accepted and all the slots are taken, and slow from then on.
fn in_flight(store: Filled, anvil: &Anvil, name: &str, requests: Vec<Value>, slots: usize) -> Filled {
    let (gate, key, runs) = (Arc::new(RwLock::new(())), store.key(ACCOUNTS[0]), requests.len());
    let (closed, waits) = (gate.write(), Arc::clone(&gate));
    let node = Proxy::with_hook(anvil.url(), move |request| {
        drop(waits.read());
        sleep(UPSTREAM_DELAY);
        request.forward()
    });
    let mut store = store.configure(|it| it.with_upstreams("local", json!([node.url()])));
    let peak = store.serving(|served, started| {
        let (_, answers) = post_all(served, "/v1/runs", requests.into_iter().map(|run| (key.as_str(), run)), 16);
        answers.iter().for_each(|answer| assert!(answer["run"].is_string(), "{answer}"));
        wait_for(slots, || served.metric("inquest_runs_running").unwrap() as usize);
        drop(closed);
        let counts = || ["complete", "partial", "failed"].map(|status| ended(served, status));
        wait_for(runs, || counts().iter().sum());
        let [complete, partial, failed] = counts();
        println!(
            "{runs} {name}, {slots} at once, took {:.1?}: {complete} complete, {partial} partial.",
            started.elapsed()
        );
        let peak = Memory::of(served.pid()).unwrap().peak;
        let reports = answers.iter().map(|it| served.get(&key, &format!("/v1/runs/{}", it["run"].as_str().unwrap())));
        print_gaps(reports.map(|report| report.is(200)));
        assert_eq!(failed, 0, "runs failed");
        peak
    });
    Target::AtMost(500.0).judge(&format!("the peak with {runs} {name} in flight, {slots} at work"), peak, "MB");
    store.runs += runs;
    store
}

/// What the runs left unchecked, since one that ran out of time also needed less memory.
fn print_gaps(reports: impl Iterator<Item = Value>) {
    let mut gaps = BTreeMap::<String, usize>::new();
    for report in reports {
        let findings = report["findings"].as_array().into_iter().flatten();
        for gap in findings.filter(|finding| finding["outcome"] == "not_checked") {
            *gaps.entry(format!("{} is not checked: {}", gap["check"], gap["reason"])).or_default() += 1;
        }
    }
    gaps.iter().for_each(|(gap, runs)| println!("  in {runs}, {gap}"));
}
