//! One log under many writers.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{fs, thread};

use inquest_evidence::Digest;
use inquest_tests::{Agent, Cluster, Served, Worker, eventually};
use serde_json::json;

use crate::fixtures::{TOKEN, log_key};

fn await_refusal(worker: &Worker) {
    eventually(|| (worker.metric("inquest_accepting_runs") == Some(0.0)).then_some(()));
    assert_eq!(worker.get("/readyz").0, 503);
}

#[test]
fn a_node_that_lacks_the_new_key_is_not_ready_until_it_has_it() {
    let cluster = Cluster::new(|inquest| inquest);
    let server = cluster.node().serve_with(&["--no-worker"]);
    let agent = server.publish(&server.admin, &Agent::new().slots(1).text())["name"].clone();
    let worker = cluster.node().work();
    let give_key = |home: &std::path::Path| {
        fs::copy(cluster.inquest.home().join("log.key"), home.join("log.key")).unwrap();
    };
    cluster.inquest.run(&["log", "rotate"]).exits(0);
    assert_eq!((server.get("", "/readyz").status, server.metric("inquest_accepting_runs")), (503, Some(0.0)));
    await_refusal(&worker);
    give_key(server.inquest.home());
    eventually(|| (server.get("", "/readyz").status == 200).then_some(()));

    let run = json!({"agent": agent, "network": "demo", "inputs": {"subject": TOKEN}});
    let path = format!("/v1/runs/{}", server.post(&server.admin, "/v1/runs", &run).is(202)["run"].as_str().unwrap());
    give_key(worker.inquest.home());
    assert_eq!(server.get(&server.admin, &format!("{path}?wait=true")).is(200)["status"], "complete");
    assert_eq!(server.get("", "/v1/log/key").text(), log_key(&cluster.inquest));
    cluster.inquest.run(&["log", "audit"]).exits(0).says("1 run");
}

#[test]
fn a_worker_that_saw_a_rollback_leaves_runs_to_others() {
    let cluster = Cluster::new(|inquest| inquest);
    let (storage, worker) = (cluster.inquest.storage(), cluster.node().work());
    cluster.inquest.json(&["account", "create", "lost"]);
    assert_eq!(worker.get("/readyz").0, 200);
    for change in
        ["keys", "accounts WHERE id = 'lost'", "events", "leaves", "tree_hashes", "checkpoints WHERE size > 0"]
    {
        storage.tamper(&format!("DELETE FROM {change}"));
    }
    await_refusal(&worker);

    // A node that starts now cannot know, and the log grows past its old size.
    let server = cluster.node().serve_with(&["--no-worker"]);
    let agent = server.publish(&server.admin, &Agent::new().slots(1).text())["name"].clone();
    let run = json!({"agent": agent, "network": "demo", "inputs": {"subject": TOKEN}});
    let path = format!("/v1/runs/{}", server.post(&server.admin, "/v1/runs", &run).is(202)["run"].as_str().unwrap());
    await_refusal(&worker);
    let _other = cluster.node().work();
    assert_eq!(server.get(&server.admin, &format!("{path}?wait=true")).is(200)["status"], "complete");
}

/// Adds leaves until the server is gone, and gives the checkpoints that it showed on the way.
fn write_until_killed(server: &Served, admin: &str, acknowledged: &AtomicU32, prefix: &str) -> Vec<String> {
    let bearer = format!("Bearer {admin}");
    let headers = [("authorization", bearer.as_str()), ("content-type", "application/json")];
    let step = |number| {
        let account = json!({"name": format!("{prefix}-{number}")}).to_string();
        server.try_send("POST", "/v1/accounts", &headers, account)?.is(200);
        acknowledged.fetch_add(1, Ordering::Relaxed);
        Some(server.try_send("GET", "/v1/log/checkpoint", &headers, "")?.text())
    };
    (0..).map_while(step).collect()
}

#[test]
fn servers_killed_at_random_never_show_two_checkpoints_of_one_size() {
    const ROUNDS: usize = 5;
    let cluster = Cluster::new(|inquest| inquest);
    let keys = cluster.inquest.home().join("log.key");
    let next_key = cluster.inquest.run(&["log", "new-key"]).exits(0).stdout;
    fs::write(&keys, fs::read_to_string(&keys).unwrap() + &next_key).unwrap();
    let servers = [(); 3].map(|()| cluster.node().serve_with(&["--rate", "0"]));
    let (admin, total) = (&servers[0].admin.clone(), AtomicU32::new(0));

    let rotate = || drop(cluster.inquest.run(&["log", "rotate"]).exits(0));
    let live = |(node, mut server): (usize, Served)| {
        let mut shown = Vec::new();
        for round in 0..ROUNDS {
            let (name, acknowledged) = (format!("n{node}r{round}"), &AtomicU32::new(0));
            shown.extend(thread::scope(|scope| {
                let (server, name) = (&server, &name);
                let writers = ["a", "b"].map(|it| {
                    scope.spawn(move || write_until_killed(server, admin, acknowledged, &format!("{it}{name}")))
                });
                if (node, round) == (0, ROUNDS / 2) {
                    rotate();
                }
                while acknowledged.load(Ordering::Relaxed) < 2 && !writers.iter().any(|writer| writer.is_finished()) {
                    thread::sleep(Duration::from_millis(5));
                }
                thread::sleep(Duration::from_millis(Digest::of(name).0[0].into()));
                server.signal("KILL");
                writers.map(|writer| writer.join().unwrap()).concat()
            }));
            total.fetch_add(acknowledged.load(Ordering::Relaxed), Ordering::Relaxed);
            server.restart();
        }
        shown
    };
    let shown: Vec<_> = thread::scope(|scope| {
        let nodes: Vec<_> = servers.into_iter().enumerate().map(|node| scope.spawn(move || live(node))).collect();
        nodes.into_iter().flat_map(|node| node.join().unwrap()).collect()
    });

    let stored: BTreeMap<i64, String> =
        cluster.inquest.storage().query("SELECT size, note FROM checkpoints").into_iter().collect();
    assert!(!shown.is_empty());
    for note in shown {
        assert_eq!(stored[&note.lines().nth(1).unwrap().parse().unwrap()], note);
    }
    let audit = cluster.inquest.json(&["log", "audit"]);
    assert!(audit["events"].as_u64().unwrap() > total.load(Ordering::Relaxed).into(), "{audit}");
}
