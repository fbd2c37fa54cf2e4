//! Timing, batching and the state of the cache never decide a finding, a refusal or the count of calls.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::join;
use inquest_declaration::Declaration;
use inquest_engine::{Engine, Inputs, Replay, Report, RunOptions, RunRequest};
use inquest_gateway::{Connection, Endpoint, EndpointLimits, Reply, SendError, Upstream};
use inquest_policies::{Catalogue, Network, OperatorPolicy};
use inquest_snapshot::Snapshot;
use inquest_tests::Agent;
use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::fixtures::{STRANGER, TOKEN};

/// The distinct requests that a node has seen, as method and parameters.
type Seen = Arc<Mutex<BTreeSet<(String, String)>>>;

/// The demo snapshot, with each exchange delayed and each batch answered in a rotated order.
struct Jittery {
    node: Box<dyn Upstream>,
    delays_ms: Vec<u64>,
    exchanges: AtomicUsize,
    seen: Seen,
}

#[async_trait]
impl Upstream for Jittery {
    async fn send(&self, body: Bytes) -> Result<Reply, SendError> {
        let delay = self.delays_ms[self.exchanges.fetch_add(1, Ordering::SeqCst) % self.delays_ms.len()];
        let mut request: Value = serde_json::from_slice(&body).unwrap();
        let calls = match &mut request {
            Value::Array(members) => members.as_mut_slice(),
            single => std::slice::from_mut(single),
        };
        calls.rotate_left(delay as usize % calls.len());
        self.seen.lock().extend(calls.iter().flat_map(reads_in));
        tokio::time::sleep(Duration::from_millis(delay)).await;
        self.node.send(request.to_string().into()).await
    }
}

/// A request as it is, or a bulk call as the requests that it stands for.
fn reads_in(call: &Value) -> Vec<(String, String)> {
    if call["method"] != "eth_call" || call["params"].get(2).is_none() {
        return vec![(call["method"].as_str().unwrap().to_owned(), call["params"].to_string())];
    }
    let data = hex::decode(call["params"][0]["data"].as_str().unwrap().trim_start_matches("0x")).unwrap();
    let (mut words, mut reads) = (data.chunks(32), Vec::new());
    while let Some(head) = words.next() {
        let (slots, address) = (usize::from(u16::from_be_bytes([head[10], head[11]])) / 32, hex::encode(&head[12..]));
        reads.extend((slots == 0).then(|| ("eth_getCode".to_owned(), address.clone())));
        let read = |slot| ("eth_getStorageAt".to_owned(), format!("{address} {}", hex::encode(slot)));
        reads.extend(words.by_ref().take(slots).map(read));
    }
    reads
}

#[derive(Clone, Debug)]
struct Budget {
    calls: u32,
    operator_calls: u32,
    storage_calls: u32,
    contract_calls: u32,
    token_calls: u32,
    report_size: usize,
    follows_chain: bool,
}

fn budgets() -> impl Strategy<Value = Budget> {
    let sizes = prop_oneof![2000..9000_usize, Just(1 << 20)];
    (1..20_u32, 1..30_u32, 1..8_u32, 1..6_u32, 3..6_u32, sizes, prop::bool::weighted(0.8)).prop_map(
        |(calls, operator_calls, storage_calls, contract_calls, token_calls, report_size, follows_chain)| Budget {
            calls,
            operator_calls,
            storage_calls,
            contract_calls,
            token_calls,
            report_size,
            follows_chain,
        },
    )
}

/// Chains of different lengths that compete for one budget, with repeats and a read that is out of scope.
fn agent(budget: &Budget) -> Agent {
    let slot = |slot: &str| json!({"address": Agent::SUBJECT, "slot": slot});
    let balance_of = "balanceOf(address) returns (uint256)";
    Agent::new()
        .call("owner", "owner() returns (address)", json!([]))
        .call("held", balance_of, json!(["{{owner.value}}"]))
        .step("far", "evm.storage", slot("{{held.value}}"))
        .slots(4)
        .step("wallet", "evm.code", json!({"address": "{{slot_3.address}}"}))
        .step("again", "evm.storage", slot("{{wallet.size}}"))
        .step("token", "evm.token", json!({"address": Agent::SUBJECT}))
        .step("by_decimals", "evm.storage", slot("{{token.decimals}}"))
        .call("strangers", balance_of, json!([STRANGER]))
        .call("allowed", "allowance(address,address) returns (uint256)", json!(["{{slot_3.address}}", Agent::SUBJECT]))
        .set("findings", json!([
            {"check": "owner.share", "when": "{{slot_2.is_set}}", "severity": "medium", "title": "The owner holds {{held.value}}"},
            {"check": "owner.code", "when": "{{wallet.exists}}", "severity": "low", "title": "The owner is a contract"},
        ]))
        .set("permissions/addresses/returned_by_chain", budget.follows_chain)
        .set("permissions/tools/evm.storage@1/max_calls", budget.storage_calls)
        .set("permissions/tools/evm.call@1/max_calls", budget.contract_calls)
        .set("permissions/tools/evm.token@1/max_calls", budget.token_calls)
        .set("permissions/limits", json!({"calls": budget.calls, "time": "60s", "report_size": format!("{}B", budget.report_size)}))
}

fn demo() -> &'static Network {
    Catalogue::built_in().find("demo").unwrap()
}

fn endpoint(delays_ms: Vec<u64>, batch_size: usize) -> (Arc<Endpoint>, Seen) {
    let node = Box::new(Snapshot::embedded(demo()).unwrap().unwrap().into_upstream(demo()).unwrap());
    let seen = Seen::default();
    let upstream = Jittery { node, delays_ms, exchanges: AtomicUsize::new(0), seen: seen.clone() };
    (Arc::new(Endpoint::new("demo", upstream, EndpointLimits { batch_size, per_second: None })), seen)
}

/// Runs the agent, and checks that the run replays.
async fn run(budget: &Budget, endpoint: &Arc<Endpoint>) -> Report {
    let engine = Engine::new(inquest_evm::tools(), crate::fixtures::host_without_scripts());
    let declaration =
        &Declaration::check("probe.json", &agent(budget).text(), engine.descriptions()).unwrap().declaration;
    let request = RunRequest {
        run: inquest_evidence::RunId::now(),
        account: "local",
        declaration,
        inputs: &Inputs::bind(declaration, json!({"subject": TOKEN}).as_object().unwrap()).unwrap(),
        network: demo(),
        policy: &OperatorPolicy::with_overrides(&format!("limits.calls = {}", budget.operator_calls)).unwrap(),
        options: &RunOptions::default(),
    };
    let connection = Connection { endpoints: vec![endpoint.clone()], ..Connection::default() };
    let finished = engine.run(request, connection, &|_| ()).await.unwrap();
    assert_eq!(engine.replay(&finished.sealed).await, Ok(Replay::Reproduced));
    finished.report
}

fn substance(report: &Report) -> Value {
    json!([
        report.status,
        report.findings,
        report.refusals,
        report.steps,
        report.scope,
        report.usage.calls,
        report.usage.rounds
    ])
}

/// A cold node sees exactly the reads that were charged.
fn assert_within(budget: &Budget, report: &Report, seen: &Seen) {
    let seen = seen.lock();
    let count = |method: &str| seen.iter().filter(|(sent, _)| sent == method).count() as u32;
    assert_eq!(count("eth_call") + count("eth_getStorageAt") + count("eth_getCode"), report.usage.calls);
    assert!(report.usage.calls <= budget.calls.min(budget.operator_calls));
    assert!(count("eth_getStorageAt") <= budget.storage_calls);
    assert!(count("eth_call") <= budget.contract_calls + budget.token_calls);
    assert!(report.to_json().len() <= budget.report_size);
    assert!(!seen.iter().any(|(_, params)| params.contains(STRANGER.trim_start_matches("0x"))));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn delays_batches_and_caches_change_nothing_and_no_limit_is_passed(
        budget in budgets(),
        neighbour in budgets(),
        delays_ms in prop::collection::vec(0..6_u64, 1..8),
        batch_size in 1..8_usize,
    ) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let expected = substance(&run(&budget, &endpoint(vec![0], 100).0).await);

            let (slow, seen) = endpoint(delays_ms.clone(), batch_size);
            let cold = run(&budget, &slow).await;
            assert_eq!(substance(&cold), expected);
            assert_within(&budget, &cold, &seen);

            let warm = run(&budget, &slow).await;
            assert_eq!(substance(&warm), expected);
            assert!(warm.usage.requests < cold.usage.requests, "the cache was not used");

            // A run with other limits fills the cache in part, while this one is under way.
            let (shared, _) = endpoint(delays_ms, batch_size);
            let (_, beside) = join(run(&neighbour, &shared), run(&budget, &shared)).await;
            assert_eq!(substance(&beside), expected);
            let (shared, _) = endpoint(vec![0], batch_size);
            run(&neighbour, &shared).await;
            assert_eq!(substance(&run(&budget, &shared).await), expected);
        });
    }
}
