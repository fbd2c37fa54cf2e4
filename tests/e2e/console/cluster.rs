//! A browser whose requests go to any server, also while the database is away.

use std::thread;

use inquest_tests::{Cluster, Postgres, Session, eventually};
use serde_json::json;

use crate::fixtures::STRANGER;

#[test]
fn a_session_holds_and_ends_on_every_server() {
    let cluster = Cluster::new(|node| node);
    let [one, other] = [(); 2].map(|()| cluster.node().serve());
    let key = one.account("alice", "run");
    let (first, second) = (Session::signed_in(&one, &key), Session::signed_in(&one, &key));
    assert_eq!(first.at(&other).post("/", &format!("subject=demo:{STRANGER}")).status, 303);
    assert_eq!(one.get(&key, "/v1/runs").is(200)["items"].as_array().unwrap().len(), 1);
    first.at(&other).post("/sign-out", "");
    assert_eq!((first.get("/runs").status, second.at(&other).get("/runs").status), (303, 200));
    one.run(&key, &["account", "revoke", &key]).exits(0);
    assert_eq!(second.at(&other).get("/runs").status, 303);
}

#[test]
fn without_its_database_a_server_says_so_keeps_its_rate_and_recovers() {
    let postgres = Postgres::start(&["fsync=off"]);
    let cluster = Cluster::at(&format!("{}/postgres", postgres.url()), |node| node);
    let (served, strict) = (cluster.node().serve(), cluster.node().serve_with(&["--rate", "1"]));
    let key = served.account("alice", "run");
    let (alice, stranger) = (Session::signed_in(&served, &key), Session::new(&served));
    let run = json!({"agent": "inquest/balance", "network": "demo", "inputs": {"address": STRANGER}});

    let (api, pages) = postgres.while_down(|| {
        thread::scope(|scope| {
            let api = [
                scope.spawn(|| served.get(&key, "/v1/account")),
                scope.spawn(|| served.post(&key, "/v1/runs", &run)),
                scope.spawn(|| served.post(&key, "/mcp", &json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}))),
            ];
            let pages = [
                scope.spawn(|| alice.get("/runs")),
                scope.spawn(|| alice.post("/sign-out", "")),
                scope.spawn(|| stranger.post("/sign-in", &format!("key={key}"))),
            ];
            let statuses = [(); 20].map(|()| strict.get("", "/openapi.json").status);
            assert!(statuses[0] == 200 && statuses.contains(&429), "{statuses:?}");
            (api.map(|asked| asked.join().unwrap()), pages.map(|asked| asked.join().unwrap()))
        })
    });
    api.iter().for_each(|answer| drop(answer.fails(503, "unavailable")));
    for page in &pages {
        assert!(page.status == 503 && page.header("set-cookie").is_none() && !page.text().contains("Sign in"));
    }
    assert!(api.iter().chain(&pages).all(|answer| answer.header("retry-after").is_some()));

    eventually(|| (alice.get("/runs").status == 200).then_some(()));
    assert_eq!(served.post(&key, "/v1/runs?wait=true", &run).is(200)["status"], "complete");
}
