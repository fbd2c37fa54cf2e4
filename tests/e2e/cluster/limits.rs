//! Rate limits and withdrawals hold over all servers. Each bound is what one server alone may let through in the time that passed.

use std::{thread, time::Instant};

use inquest_tests::{Agent, Answer, Anvil, Cluster, Proxy, Reply, Served, WebServer, eventually};
use serde_json::json;

use crate::fixtures::STRANGER;

fn servers(cluster: &Cluster, options: &[&str]) -> [Served; 3] {
    [(); 3].map(|()| cluster.node().serve_with(options))
}

/// Asks every server at once, each so many times in a row. Gives the answers, and the seconds that they took.
fn flood(servers: &[Served; 3], times: usize, ask: impl Fn(&Served) -> Answer + Sync) -> (Vec<Answer>, f64) {
    let (started, ask) = (Instant::now(), &ask);
    let answers = thread::scope(|scope| {
        let floods =
            servers.each_ref().map(|server| scope.spawn(move || Vec::from_iter((0..times).map(|_| ask(server)))));
        floods.into_iter().flat_map(|flood| flood.join().unwrap()).collect()
    });
    (answers, started.elapsed().as_secs_f64())
}

#[track_caller]
fn assert_within(count: usize, burst: usize, per_second: f64, seconds: f64) {
    let most = burst + (per_second * seconds) as usize;
    assert!((burst..=most).contains(&count), "{count} in {seconds:.1} s, not {burst} to {most}");
}

fn admitted(answers: &[Answer]) -> usize {
    let refused = answers.iter().filter(|answer| answer.status >= 300).inspect(|answer| {
        answer.fails(429, "rate_limited");
        assert!(answer.header("retry-after").is_some());
    });
    answers.len() - refused.count()
}

#[test]
fn an_account_and_an_address_each_have_one_request_rate() {
    // At the higher rate, tokens are leased.
    for rate in [3, 60] {
        let cluster = Cluster::new(|node| node);
        let servers = servers(&cluster, &["--rate", &rate.to_string()]);
        let keys = ["alice", "bob"].map(|name| servers[0].account(name, "run"));
        for (key, path) in [(&*keys[0], "/v1/account"), (&keys[1], "/v1/account"), ("", "/metrics")] {
            let (answers, seconds) = flood(&servers, 3 * rate, |server| server.get(key, path));
            assert_within(admitted(&answers), 2 * rate, rate as f64, seconds);
        }
    }
}

#[test]
fn guests_have_one_allowance_each_and_one_together() {
    let cluster = Cluster::new(|node| {
        node.with_config("[guests]\nenabled = true\nruns_per_minute = 2\ntotal_runs_per_minute = 3")
    });
    let (servers, started) = (servers(&cluster, &["--behind-proxy"]), Instant::now());
    let run = json!({"agent": "inquest/balance", "network": "demo", "inputs": {"address": STRANGER}}).to_string();
    let runs_of = |address| {
        admitted(&flood(&servers, 2, |server| server.send("POST", "/v1/runs", &[("x-forwarded-for", address)], &run)).0)
    };
    let first = runs_of("192.0.2.1");
    assert_within(first, 2, 2.0 / 60.0, started.elapsed().as_secs_f64());
    assert_within(first + runs_of("192.0.2.2"), 3, 3.0 / 60.0, started.elapsed().as_secs_f64());
}

#[test]
fn an_upstream_gets_its_rate_from_all_servers_together_and_leaves_no_trace() {
    const SECRET: &str = "a-providers-key-0123456789";
    let anvil = Anvil::start();
    let proxy = Proxy::start(anvil.url());
    let upstream = json!([{"url": format!("{}/{SECRET}", proxy.url()), "requests_per_second": 2}]);
    let cluster = Cluster::new(move |node| node.with_upstreams("local", upstream.clone()));
    let servers = servers(&cluster, &["--rate", "0"]);
    let key = servers[0].account("acme", "run,publish");
    servers[0].publish(&key, &Agent::new().slots(1).text());
    let run = json!({"agent": "acme/probe", "network": "local", "inputs": {"subject": STRANGER}});
    let (answers, seconds) = flood(&servers, 3, |server| server.post(&key, "/v1/runs?wait=true", &run));
    assert!(answers.iter().all(|answer| answer.is(200)["status"] == "complete"));
    assert_within(proxy.requests().len(), 2, 2.0, seconds);

    let storage = cluster.inquest.storage();
    let rows = || storage.query::<(String,)>("SELECT encode(name, 'escape') FROM paces");
    assert!(rows().iter().all(|(name,)| !name.contains(SECRET) && !name.contains("127.0.0.1")));
    storage.tamper("INSERT INTO paces VALUES (x'01', 0, 1)");
    let _tidying = cluster.node().serve();
    eventually(|| storage.query::<(i64,)>("SELECT full_at FROM paces WHERE full_at = 0").is_empty().then_some(()));
}

#[test]
fn a_web_host_gets_its_rate_from_all_servers_together() {
    const HOST: &str = "api.example.com";
    let web = std::sync::Arc::new(WebServer::start(&[HOST], |_| Reply::text(200, "7")));
    let (routed, policy) = (web.clone(), format!("[web]\n'{HOST}' = {{ allow = true, requests_per_second = 2 }}"));
    let cluster = Cluster::new(move |node| node.with_web(&routed).with_policy(&policy));
    let servers = servers(&cluster, &[]);
    let key = servers[0].account("acme", "run,publish");
    let agent = Agent::new().step("read", "web.request", json!({"url": format!("https://{HOST}/v1/a")}));
    servers[0].publish(&key, &agent.set("permissions/web", json!({HOST: {"paths": ["/v1"]}})).text());
    let run = json!({"agent": "acme/probe", "network": "demo", "inputs": {"subject": STRANGER}, "consent": true});
    let (answers, seconds) = flood(&servers, 4, |server| server.post(&key, "/v1/runs?wait=true", &run));
    assert!(answers.iter().all(|answer| answer.is(200)["status"] == "complete"));
    assert_eq!(web.requests().len(), 12);
    assert_within(12, 1, 2.0, seconds);
}

#[test]
fn a_new_version_and_a_withdrawal_hold_on_every_server_at_once() {
    let cluster = Cluster::new(|node| node);
    let servers = servers(&cluster, &[]);
    let key = servers[0].account("acme", "run,publish");
    let run = |agent: &str| {
        let run = json!({"agent": agent, "network": "demo", "inputs": {"subject": STRANGER}});
        flood(&servers, 1, |server| server.post(&key, "/v1/runs?wait=true", &run)).0
    };
    for version in ["1.0.0", "1.1.0"] {
        servers[0].publish(&key, &Agent::new().slots(1).set("version", version).text());
        run("acme/probe").iter().for_each(|answer| assert_eq!(answer.is(200)["agent"]["version"], version));
    }
    servers[1].run(&key, &["agent", "withdraw", "acme/probe@1.1.0"]).exits(0);
    run("acme/probe@1.1.0").iter().for_each(|answer| drop(answer.fails(410, "withdrawn")));
}
