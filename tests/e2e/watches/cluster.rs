//! Three servers on one PostgreSQL database, which start, stop and die while ticks and deliveries are under way.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use inquest_tests::{Cluster, Proxy};

use super::*;

/// Holds back the answers of a node or a webhook while it is shut.
#[derive(Clone, Default)]
struct Gate(Arc<AtomicBool>);

impl Gate {
    fn shut(&self, is_shut: bool) {
        self.0.store(is_shut, Ordering::SeqCst);
    }

    fn pass(&self) {
        while self.0.load(Ordering::SeqCst) {
            thread::sleep(Duration::from_millis(20));
        }
    }
}

/// A tower whose server is the cluster's first, and the proxy before its chain.
fn start(at_chain: Gate, at_hook: Gate) -> (Cluster, Tower, Proxy) {
    let anvil = Anvil::start();
    let proxy = Proxy::with_hook(anvil.url(), move |request| {
        at_chain.pass();
        request.forward()
    });
    let web = Arc::new(WebServer::start(&[HOST], move |_| {
        at_hook.pass();
        Reply::text(200, "")
    }));
    let (upstreams, routed) = (json!([proxy.url()]), web.clone());
    let cluster =
        Cluster::new(move |node| node.with_upstreams("local", upstreams.clone()).with_web(&routed).with_config(QUICK));
    let tower = Tower::on(cluster.node().serve(), anvil, web);
    (cluster, tower, proxy)
}

fn runs(tower: &Tower) -> usize {
    tower.served.get(&tower.key, "/v1/runs?limit=1000").is(200)["items"].as_array().unwrap().len()
}

#[test]
fn three_servers_fire_each_tick_and_send_each_notice_once() {
    let (cluster, tower, _proxy) = start(Gate::default(), Gate::default());
    let _others = [(); 2].map(|()| cluster.node().serve());
    let (input, hook) = (format!("subject={SUBJECT}"), tower.verified(&url("/in")));
    let add =
        ["add", "acme/probe", "-i", &input, "-n", "local", "--every", "10ms", "--max-runs", "4", "--to", id(&hook)];
    for watch in [(); 6].map(|()| tower.cli(&add)) {
        eventually(|| tower.list(id(&watch), "deliveries").pop());
        assert_eq!(tower.settled(id(&watch))[0]["attempts"], 1);
        assert_eq!(tower.list(id(&watch), "history").len(), 4);
    }
    assert_eq!((runs(&tower), tower.received("/in").len()), (24, 6));
}

#[test]
fn a_tick_is_left_to_its_server_until_that_dies() {
    let at_chain = Gate::default();
    let (cluster, mut tower, proxy) = start(at_chain.clone(), Gate::default());
    let watch = tower.watch_name(&["--to", id(&tower.verified(&url("/in")))]);
    tower.rename("Second");
    at_chain.shut(true);
    proxy.clear();
    tower.cli(&["check", &watch]);
    eventually(|| proxy.requests().pop());

    let [second, _third] = [(); 2].map(|()| cluster.node().serve());
    let claim = || cluster.inquest.storage().query::<(i64,)>("SELECT claimed_at FROM watches");
    let before = claim();
    eventually(|| (claim() != before).then_some(()));
    assert_eq!(proxy.requests().len(), 1, "a server that starts takes nothing over");

    drop(std::mem::replace(&mut tower.served, second));
    at_chain.shut(false);
    eventually(|| tower.list(&watch, "deliveries").pop());
    assert_eq!(tower.told(&watch), ["watch.changed"]);
    assert_eq!((tower.list(&watch, "history").len(), runs(&tower)), (2, 2));
    cluster.inquest.run(&["log", "audit"]).exits(0);
}

#[test]
fn a_server_that_is_stopped_ends_its_delivery_first() {
    let at_hook = Gate::default();
    let (cluster, mut tower, _proxy) = start(Gate::default(), at_hook.clone());
    let watch = tower.watch_name(&["--to", id(&tower.verified(&url("/in")))]);
    tower.rename("Second");
    at_hook.shut(true);
    tower.tick(&watch);
    eventually(|| tower.received("/in").pop());

    let mut first = std::mem::replace(&mut tower.served, cluster.node().serve());
    let log = first.inquest.home().join("serve.log");
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(first.stop(), Some(0)));
        eventually(|| std::fs::read_to_string(&log).unwrap().contains("stopping").then_some(()));
        at_hook.shut(false);
    });
    let [delivery] = tower.list(&watch, "deliveries").try_into().unwrap();
    assert_eq!((&delivery["status"], tower.received("/in").len()), (&json!("delivered"), 1));
}
