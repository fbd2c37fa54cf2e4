//! One plan, and several servers on one PostgreSQL database.

use std::{
    sync::{Arc, Barrier},
    thread,
};

use inquest_tests::{Cluster, Postgres, Reply, WebServer};
use serde_json::json;

use super::{
    refused,
    web::{HOST, changes, desk_at, ticket, verify},
};

#[test]
fn a_step_is_sent_once_while_servers_race_and_start_and_the_database_restarts() {
    // The host and the test meet when the change arrives, and again when it may be answered.
    let (meeting, postgres) = (Arc::new(Barrier::new(2)), Postgres::start(&["fsync=off"]));
    let at_host = meeting.clone();
    let server = Arc::new(WebServer::start(&[HOST], move |request| {
        if request.path.ends_with("slow") {
            at_host.wait();
            at_host.wait();
        }
        Reply::text(200, "")
    }));
    let (routed, policy) = (server.clone(), format!("[web]\n'{HOST}' = {{ allow = true, writes = true }}"));
    let url = format!("{}/postgres", postgres.url());
    let cluster = Cluster::at(&url, move |node| node.with_web(&routed).with_policy(&policy));
    let desk = desk_at(cluster.node());
    verify(&desk, &server);
    let [first, slow] = ["1", "slow"].map(|id| ticket(&desk, id));
    let plan = desk.approved(&[&first, &slow]);
    let path = format!("/v1/plans/{}/start", plan["plan"].as_str().unwrap());
    let start = |at: &inquest_tests::Served, intent| at.post(&desk.assistant, &path, &json!({"intent": intent}));

    let second = cluster.node().serve();
    let mut statuses = thread::scope(|scope| {
        let racers = [&desk.served, &second, &desk.served, &second];
        racers.map(|at| scope.spawn(|| start(at, &first).status)).map(|racer| racer.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409]);

    let (ended, repeated) = thread::scope(|scope| {
        let sending = scope.spawn(|| start(&second, &slow));
        meeting.wait();
        let repeated = start(&cluster.node().serve(), &slow);
        postgres.while_down(|| meeting.wait());
        (sending.join().unwrap(), repeated)
    });
    refused(repeated, 409, "conflict", "has started already");
    assert_eq!(ended.is(200)["status"], "completed");
    assert_eq!(Vec::from_iter(changes(&server).into_iter().map(|it| it.path)), ["/tickets/1", "/tickets/slow"]);
}
