//! Queued runs: limits, cancellation, deadlines, idempotency and comparison.

mod durability;

use std::sync::Arc;

use inquest_tests::{Anvil, Inquest, Proxy, Served};
use parking_lot::RwLock;
use serde_json::{Value, json};

pub(crate) const ADDRESS: &str = "0x00000000000000000000000000000000000a11ce";
pub(crate) const CREDITS: u64 = 1_000_000;
/// Five for the run and one for its call.
pub(crate) const PRICE: u64 = 6;

/// A server whose node answers only while nobody holds `gate` for writing.
struct Rig {
    served: Served,
    key: String,
    gate: Arc<RwLock<()>>,
    node: Proxy,
    anvil: Anvil,
}

impl Rig {
    fn start(settings: &str) -> Self {
        let anvil = Anvil::start();
        let (gate, node) = gated(&anvil);
        let config = format!("[prices]\nrun = 5\ncall = 1\n[scheduler]\n{settings}");
        let served = Inquest::new().with_upstreams("local", json!([node.url()])).with_config(&config).serve();
        let account = served.inquest.json(&["account", "create", "alice", "--credits", &CREDITS.to_string()]);
        Self { key: account["key"].as_str().unwrap().to_owned(), served, gate, node, anvil }
    }

    fn submit(&self, run: &Value) -> String {
        self.served.post(&self.key, "/v1/runs", run).is(202)["run"].as_str().unwrap().to_owned()
    }

    fn submit_under(&self, key: &str, run: &Value) -> Option<inquest_tests::Answer> {
        let bearer = format!("Bearer {}", self.key);
        let headers = [("authorization", &*bearer), ("content-type", "application/json"), ("idempotency-key", key)];
        self.served.try_send("POST", "/v1/runs", &headers, run.to_string())
    }

    fn end_of(&self, run: &str) -> Value {
        self.served.get(&self.key, &format!("/v1/runs/{run}?wait=true")).is(200)
    }

    #[track_caller]
    fn assert_charged(&self, runs: u64) {
        assert_charged(&self.served.inquest, runs);
    }
}

/// A node that answers only while nobody holds the lock for writing.
pub(crate) fn gated(anvil: &Anvil) -> (Arc<RwLock<()>>, Proxy) {
    let gate = Arc::new(RwLock::new(()));
    let passing = Arc::clone(&gate);
    let node = Proxy::with_hook(anvil.url(), move |request| {
        drop(passing.read());
        request.forward()
    });
    (gate, node)
}

/// The log holds this many runs, and exactly those were charged.
#[track_caller]
pub(crate) fn assert_charged(inquest: &Inquest, runs: u64) {
    let (audit, spent) = (inquest.json(&["log", "audit"]), runs * PRICE);
    assert_eq!(audit["runs"], runs);
    assert_eq!(
        audit["credits"],
        json!({"granted": CREDITS, "spent": spent, "reserved": 0, "balance": CREDITS - spent})
    );
}

pub(crate) fn balance(network: &str) -> Value {
    json!({"agent": "inquest/balance", "network": network, "inputs": {"address": ADDRESS}, "max_credits": PRICE})
}

pub(crate) fn with(mut run: Value, field: &str, value: Value) -> Value {
    run[field] = value;
    run
}

#[test]
fn a_full_backlog_is_refused_and_cancelled_or_overdue_runs_cost_nothing() {
    let rig = Rig::start("running_per_account = 1\nbacklog_per_account = 2");
    let (Rig { served, key, .. }, closed) = (&rig, rig.gate.write());
    let (first, second) = (rig.submit(&balance("local")), rig.submit(&balance("local")));
    let refused = served.post(key, "/v1/runs", &balance("local"));
    refused.fails(429, "rate_limited");
    assert_eq!(refused.header("retry-after"), Some("1"));
    assert_eq!(served.get(key, "/v1/runs?status=queued").is(200)["items"][0]["run"], second);
    assert_eq!(served.post(&served.admin, "/v1/runs?wait=true", &balance("demo")).is(200)["status"], "complete");

    let cancel = |run: &str| served.post(key, &format!("/v1/runs/{run}/cancel"), &json!({}));
    assert_eq!(cancel(&second).is(200)["status"], "cancelled");
    let overdue = rig.submit(&with(balance("local"), "deadline_seconds", json!(1)));
    assert_eq!(rig.end_of(&overdue)["error"]["code"], "deadline_exceeded");
    assert_eq!([cancel(&first).is(200), cancel(&first).is(200)].map(|run| run["charged"].clone()), [0, 0]);
    drop(closed);
    let done = rig.submit(&balance("local"));
    assert_eq!(rig.end_of(&done)["run"], done);
    cancel(&done).fails(409, "conflict");
    assert_eq!(served.inquest.json(&["log", "audit"])["credits"]["balance"], CREDITS - PRICE);
}

#[test]
fn one_key_makes_one_run_and_a_dead_node_is_not_charged() {
    let rig = Rig::start("");
    let runs: Vec<_> = std::thread::scope(|scope| {
        let twins = [(); 8].map(|()| scope.spawn(|| rig.submit_under("once", &balance("demo")).unwrap().is(202)));
        twins.map(|twin| twin.join().unwrap()["run"].clone()).into()
    });
    assert!(runs.iter().all(|run| *run == runs[0]), "{runs:?}");
    rig.submit_under("once", &balance("local")).unwrap().fails(409, "conflict");
    assert_eq!(rig.end_of(runs[0].as_str().unwrap())["status"], "complete");
    let failed = rig.end_of(&rig.submit(&balance("base")));
    assert_eq!((&failed["status"], &failed["error"]["code"]), (&json!("failed"), &json!("upstream")), "{failed}");
    rig.assert_charged(1);
}

#[test]
fn the_door_refuses_bad_runs_and_drops_signatures() {
    let rig = Rig::start("");
    let Rig { served, key, anvil, .. } = &rig;
    for (field, value) in [("inputs", json!({"address": "0x12"})), ("network", json!("mars")), ("prove", json!(true))] {
        served.post(key, "/v1/runs", &with(balance("demo"), field, value)).fails(400, "invalid_input");
    }
    served.post(key, "/v1/runs", &with(balance("local"), "rpc", json!(anvil.url()))).fails(400, "invalid_input");
    assert_eq!(served.get(key, "/v1/runs").is(200)["items"], json!([]));

    let from = anvil.rpc("eth_accounts", json!([]))[0].clone();
    let signed = anvil.rpc("eth_signTransaction", json!([{"from": from, "to": ADDRESS, "value": "0x1"}]));
    let signature = signed.as_str().unwrap().split_at(signed.as_str().unwrap().len() - 60).1;
    let closed = rig.gate.write();
    let run =
        rig.submit(&json!({"agent": "inquest/transaction", "inputs": {"transaction": signed}, "max_credits": CREDITS}));
    let stored = served.inquest.storage().contents();
    assert!(stored.contains(&run) && !stored.contains(signature));
    drop(closed);
    assert_eq!(rig.end_of(&run)["status"], "complete");
    assert!(!rig.node.saw(signature));
}

#[test]
fn a_comparison_ignores_blocks_and_balances_and_shows_new_code() {
    let rig = Rig::start("");
    let run = || rig.end_of(&rig.submit(&balance("local")))["run"].as_str().unwrap().to_owned();
    let changes = |from: &str| {
        rig.served.get(&rig.key, &format!("/v1/runs/{}/diff?from={from}", run())).is(200)["changes"].clone()
    };
    rig.anvil.set_balance(ADDRESS, 1);
    let first = run();
    rig.anvil.set_balance(ADDRESS, 2);
    rig.anvil.mine(3);
    assert_eq!(changes(&first), json!([]));
    rig.anvil.set_code(ADDRESS, "0x6000");
    rig.anvil.mine(1);
    let kind = json!({"path": "kind", "before": "eoa", "after": "contract"});
    assert!(changes(&first)[0]["fields"].as_array().unwrap().contains(&kind));
}
