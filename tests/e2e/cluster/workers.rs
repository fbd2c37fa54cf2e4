//! Runs are queued by one node, made by another, and followed on a third.

use std::{sync::Arc, thread};

use inquest_tests::{Anvil, Cluster, Home, Inquest, Loss, Proxy, Served, Wire, eventually};
use parking_lot::RwLock;
use serde_json::{Value, json};

use crate::{
    mcp::client::{Assistant, REVISIONS},
    scheduler::{ADDRESS, CREDITS, assert_charged, balance, gated, with},
};

/// Two servers that make no runs, and a node that answers only while nobody holds `gate` for writing.
struct Rig {
    servers: [Served; 2],
    cluster: Cluster,
    key: String,
    gate: Arc<RwLock<()>>,
    node: Proxy,
    _anvil: Anvil,
}

impl Rig {
    fn start(settings: &str) -> Self {
        let anvil = Anvil::start();
        let (gate, node) = gated(&anvil);
        let (url, config) = (json!([node.url()]), format!("[prices]\nrun = 5\ncall = 1\n[scheduler]\n{settings}"));
        let cluster = Cluster::new(move |node| node.with_upstreams("local", url.clone()).with_config(&config));
        let servers = [(); 2].map(|()| cluster.node().serve_with(&["--no-worker"]));
        let account = cluster.inquest.json(&["account", "create", "alice", "--credits", &CREDITS.to_string()]);
        Self { key: account["key"].as_str().unwrap().to_owned(), servers, cluster, gate, node, _anvil: anvil }
    }

    fn submit(&self, run: &Value) -> String {
        self.servers[0].post(&self.key, "/v1/runs", run).is(202)["run"].as_str().unwrap().to_owned()
    }

    /// Asks the server that it was not submitted to.
    fn get(&self, path: &str) -> Value {
        self.servers[1].get(&self.key, &format!("/v1/runs{path}")).is(200)
    }

    fn end_of(&self, run: &str) -> Value {
        self.get(&format!("/{run}?wait=true"))
    }

    fn listed(&self, status: &str) -> Vec<String> {
        let items = self.get(&format!("?status={status}"))["items"].as_array().unwrap().clone();
        items.iter().map(|item| item["run"].as_str().unwrap().to_owned()).collect()
    }

    /// A server that reaches the database through a wire.
    fn wired(&self) -> (Wire, Served) {
        let wire = Wire::to(&self.cluster.inquest.storage().database_url().unwrap());
        let served = self.cluster.node().with_env("INQUEST_DATABASE_URL", wire.url()).serve_with(&["--no-worker"]);
        (wire, served)
    }
}

fn until(holds: impl Fn() -> bool) {
    eventually(|| holds().then_some(()));
}

#[test]
fn limits_hold_over_all_nodes_and_a_cancel_stops_the_work() {
    let rig = Rig::start("running_per_account = 2\nbacklog_per_account = 4\nbacklog = 4");
    let ([one, other], closed) = (&rig.servers, rig.gate.write());
    let runs = [(); 4].map(|()| rig.submit(&balance("local")));
    other.post(&rig.key, "/v1/runs", &balance("local")).fails(429, "rate_limited");
    let waiting = ["inquest_runs_queued", "inquest_runs_ready", "inquest_run_slots"].map(|name| other.metric(name));
    assert_eq!(waiting, [4.0, 2.0, 0.0].map(Some));
    until(|| other.metric("inquest_oldest_queued_run_seconds") >= Some(1.0));

    let workers = [(); 2].map(|()| rig.cluster.node().work());
    let at_work = || workers.iter().map(|worker| worker.metric("inquest_runs_running").unwrap() as u32).sum::<u32>();
    until(|| at_work() == 2);
    assert_eq!((workers[0].get("/readyz").0, workers[0].get("/v1/runs").0), (200, 404));
    // The total is full, and shuts out no account that has nothing in it.
    assert_eq!(other.post(&one.admin, "/v1/runs?wait=true", &balance("demo")).is(200)["status"], "complete");
    assert_eq!(rig.listed("running"), [&*runs[1], &runs[0]]);
    assert_eq!(rig.listed("queued"), [&*runs[3], &runs[2]]);

    let cancel = |run: &str| other.post(&rig.key, &format!("/v1/runs/{run}/cancel"), &json!({})).is(200);
    assert_eq!(cancel(&runs[0])["status"], "cancelled");
    until(|| rig.listed("running") == [&*runs[2], &runs[1]]);
    runs.iter().for_each(|run| assert_eq!(cancel(run)["charged"], 0));
    until(|| at_work() == 0);
    drop(closed);
    assert_eq!(rig.end_of(&rig.submit(&balance("local")))["status"], "complete");
    assert_eq!(other.metric("inquest_runs_queued"), Some(0.0));
}

#[test]
fn a_server_follows_the_stages_of_a_run_that_a_worker_makes() {
    let rig = Rig::start("");
    let (run, closed) = (rig.submit(&balance("local")), rig.gate.write());
    let events = thread::scope(|scope| {
        let following = scope.spawn(|| rig.servers[1].get(&rig.key, &format!("/v1/runs/{run}/events")).text());
        until(|| rig.servers[1].log().contains("/events"));
        let _worker = rig.cluster.node().work();
        // A later run's deadline is the clock: by then the first has been at work for a while.
        assert_eq!(rig.end_of(&rig.submit(&with(balance("local"), "deadline_seconds", json!(2))))["status"], "failed");
        drop(closed);
        following.join().unwrap()
    });
    let places = ["\"queued\"", "\"running\"", "\"complete\""].map(|status| events.find(status).expect(&events));
    assert!(places.is_sorted(), "{events}");
}

#[test]
fn a_worker_that_was_presumed_dead_does_not_finish_a_run_again() {
    let rig = Rig::start("recover_after = '2s'");
    let (mut frozen, closed) = (rig.cluster.node().work(), rig.gate.write());
    let run = rig.submit(&balance("local"));
    until(|| !rig.node.requests().is_empty());
    frozen.signal("STOP");
    drop(closed);
    let mut other = rig.cluster.node().work();
    assert_eq!(rig.end_of(&run)["status"], "complete");
    assert_eq!(other.stop(), Some(0));
    frozen.signal("CONT");
    assert_eq!(rig.end_of(&rig.submit(&balance("local")))["status"], "complete");
    assert_eq!(frozen.stop(), Some(0));
    assert_charged(&rig.cluster.inquest, 2);
}

#[test]
fn without_a_worker_overdue_and_exhausted_runs_fail_and_cost_nothing() {
    let rig = Rig::start("recover_after = '2s'\nattempts = 2");
    let overdue = rig.submit(&with(balance("local"), "deadline_seconds", json!(1)));
    assert_eq!(rig.end_of(&overdue)["error"]["code"], "deadline_exceeded");
    let (run, _closed) = (rig.submit(&balance("local")), rig.gate.write());
    for _ in 0..2 {
        let killed = rig.cluster.node().work();
        until(|| killed.metric("inquest_runs_running") == Some(1.0));
    }
    let failed = rig.end_of(&run);
    assert!(failed["error"]["message"].as_str().unwrap().contains("attempts"), "{failed}");
    assert_charged(&rig.cluster.inquest, 0);
}

#[test]
fn a_stopping_worker_hands_its_runs_over_at_once() {
    let rig = Rig::start("recover_after = '1h'\ngrace = '100ms'");
    let (mut worker, closed) = (rig.cluster.node().work(), rig.gate.write());
    let run = rig.submit(&balance("local"));
    until(|| !rig.node.requests().is_empty());
    assert_eq!(worker.stop(), Some(0));
    assert_eq!(rig.listed("queued"), [&*run]);
    drop(closed);
    worker.restart();
    assert_eq!(rig.end_of(&run)["status"], "complete");
}

#[test]
fn a_short_command_makes_its_own_run_and_no_other_accounts() {
    let rig = Rig::start("");
    let (run, inquest) = (rig.submit(&balance("demo")), &rig.cluster.inquest);
    let mut assistant = Assistant::on_stdio(inquest, REVISIONS[0]);
    let brief = assistant.call("inquest_balance", json!({"address": ADDRESS, "network": "demo"}));
    assert_eq!(brief["status"], "complete");
    assert_eq!(rig.listed("queued"), [run]);
}

/// A move or a restore brings the runs' rows, and nothing of the queue.
#[test]
fn runs_that_came_from_elsewhere_are_queued_but_a_step_is_not_run_again() {
    let rig = Rig::start("");
    let [run, step] = [(); 2].map(|()| rig.submit(&balance("demo")));
    rig.cluster.inquest.storage().tamper(&format!(
        r#"UPDATE jobs SET task = replace(task, '"is_step":false', '"is_step":true') WHERE id = '{step}';
           DELETE FROM queue.turns; DELETE FROM queue.shares; DELETE FROM graphile_worker._private_jobs;
           UPDATE queue.total SET places = 0, runs = 0"#
    ));
    let _workers = [(); 2].map(|()| rig.cluster.node().work());
    assert_eq!(rig.end_of(&run)["status"], "complete");
    assert!(rig.end_of(&step)["error"]["message"].as_str().unwrap().contains("never run again"));
    assert_charged(&rig.cluster.inquest, 1);
}

#[test]
fn a_submission_whose_commit_was_cut_off_is_told_as_it_turned_out() {
    let rig = Rig::start("");
    let (wire, served) = rig.wired();
    wire.lose_commit_of("is_step", Loss::Request);
    let refused = served.post(&rig.key, "/v1/runs", &balance("demo")).fails(503, "unavailable");
    assert!(refused.to_string().contains("nothing was stored"), "{refused}");
    wire.lose_commit_of("is_step", Loss::Answer);
    let accepted = served.post(&rig.key, "/v1/runs", &balance("demo")).is(202);
    assert_eq!(rig.listed("queued"), [accepted["run"].as_str().unwrap()]);
}

#[test]
fn a_server_outlives_connections_that_died_without_a_word() {
    let rig = Rig::start("");
    let ((wire, served), _worker) = (rig.wired(), rig.cluster.node().work());
    let run = || served.post(&rig.key, "/v1/runs?wait=true", &balance("demo"));
    assert_eq!(run().is(200)["status"], "complete");
    // Long enough for the idle connections to be tried before they are trusted.
    thread::sleep(std::time::Duration::from_millis(1500));
    wire.silence();
    thread::sleep(std::time::Duration::from_millis(1500));
    eventually(|| Some(run()).filter(|answer| answer.status == 200));
}

#[test]
fn nodes_that_start_together_make_the_queue_once_and_sqlite_has_no_workers() {
    let inquest = Inquest::at(Home::on_postgres());
    let url = inquest.storage().database_url().unwrap();
    let nodes = [(); 4].map(|()| Inquest::at(Home::on_sqlite()).with_env("INQUEST_DATABASE_URL", &url));
    thread::scope(|scope| nodes.iter().for_each(|node| drop(scope.spawn(|| node.json(&["account", "list"])))));
    let alone = Inquest::at(Home::on_sqlite());
    for arguments in [&["worker"][..], &["serve", "--no-worker", "--listen", "0"]] {
        assert!(alone.error(arguments, 2).contains("needs PostgreSQL"));
    }
}
