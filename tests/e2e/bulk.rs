//! Many reads of state in one call, and what happens on nodes that cannot serve one.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use alloy::primitives::{Address, B256, Bytes, U256, address};
use futures::future::join_all;
use inquest_evidence::Delivery;
use inquest_gateway::{Connection, Endpoint, EndpointLimits, EndpointSettings, Gateway, Transcript};
use inquest_policies::{
    Catalogue, Family, Limits, Network, OperatorPolicy, Permissions, ToolId, ToolPermission, Warden,
};
use inquest_snapshot::Snapshot;
use inquest_tests::{Agent, Anvil, Inquest, Proxy, Reply, step, step_output};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Map, Value, json};

use crate::{
    fixtures::{TOKEN, assert_holds, demo_genesis, demo_node},
    forgery::Forger,
};

/// The zero address, which is anvil's fee recipient; a precompile; a B20 address; a bulk call's helper and sender.
const SPECIAL: [Address; 5] = [
    Address::ZERO,
    Address::with_last_byte(4),
    address!("b200000000000000000000112233445566778899"),
    address!("696e71756573742062756c6b2068656c70657200"),
    address!("696e71756573742062756c6b2073656e64657200"),
];

/// An account of a test's chain. Its code and balance are read only if `shows_code`, and all its slots always.
#[derive(Clone, Debug)]
struct Planted {
    address: Address,
    balance: U256,
    code: Bytes,
    slots: Vec<(U256, U256)>,
    shows_code: bool,
}

fn local() -> &'static Network {
    Catalogue::built_in().find("local").unwrap()
}

fn genesis(accounts: &[Planted]) -> Value {
    let entry = |account: &Planted| {
        let slot = |(slot, value): &(U256, U256)| (B256::from(*slot).to_string(), json!(B256::from(*value)));
        let storage: Map<_, _> = account.slots.iter().map(slot).collect();
        let fields = json!({"balance": account.balance, "nonce": "0x1", "code": account.code, "storage": storage});
        (account.address.to_string(), fields)
    };
    json!({"config": {"chainId": 31337}, "alloc": accounts.iter().map(entry).collect::<Map<_, _>>()})
}

fn endpoint(url: &str) -> Arc<Endpoint> {
    let (url, limits) = (url.to_owned(), EndpointLimits::OWN);
    Arc::new(Endpoint::http(&EndpointSettings { url, headers: Vec::new(), secrets: Vec::new(), limits }).unwrap())
}

/// Reads the accounts in one round, and asserts that every answer is what was planted.
fn read_back(accounts: &[Planted], endpoint: &Arc<Endpoint>) -> Transcript {
    let tool = ToolId { name: "evm.test".into(), version: 1 };
    let permissions = Permissions {
        networks: vec!["local".into()],
        declared_addresses: accounts.iter().map(|account| account.address.into()).collect(),
        returned_by_chain: false,
        tools: [(tool.clone(), ToolPermission { max_calls: u32::MAX })].into_iter().collect(),
        web: Default::default(),
        adapter_hosts: Default::default(),
        limits: Limits { calls: u32::MAX, time: "2m".parse().unwrap(), report_size: "1MiB".parse().unwrap() },
    };
    let warden = Warden::new(&permissions, &OperatorPolicy::with_overrides("").unwrap(), local());
    let connection = Connection { endpoints: vec![Arc::clone(endpoint)], ..Connection::default() };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut gateway = Gateway::live(warden, Arc::new(local().clone()), connection, Default::default(), u32::MAX);
        let reader = gateway.open_step(&[], "test", tool, Family::Evm.into());
        let shown = || accounts.iter().filter(|account| account.shows_code);
        let cells = || accounts.iter().flat_map(|account| account.slots.iter().map(|slot| (account.address, slot)));
        let codes = join_all(shown().map(|account| reader.code_and_balance(account.address)));
        let words = join_all(cells().map(|(address, (slot, _))| reader.storage(address, *slot)));
        gateway.round().await.unwrap();
        for (account, read) in shown().zip(codes.await) {
            assert_eq!(read.unwrap().value, (account.code.clone(), account.balance), "{}", account.address);
        }
        for ((address, (slot, value)), read) in cells().zip(words.await) {
            assert_eq!(read.unwrap().value, *value, "slot {slot} of {address}");
        }
        gateway.finish().0
    })
}

/// The requests after the two that pin the block.
fn requests_for_reads(transcript: &Transcript) -> u32 {
    transcript.requests - 2
}

fn numbered(number: u8, code_bytes: usize, slots: u64, shows_code: bool) -> Planted {
    Planted {
        address: Address::repeat_byte(number),
        balance: U256::from(number),
        code: vec![number; code_bytes].into(),
        slots: (0..slots).map(|slot| (U256::from(slot), U256::from(slot * 256 + u64::from(number)))).collect(),
        shows_code,
    }
}

fn random_accounts() -> impl Strategy<Value = Vec<Planted>> {
    let word = || prop_oneof![(0..40_u8).prop_map(U256::from), any::<[u8; 32]>().prop_map(U256::from_be_bytes)];
    let code = prop_oneof![
        prop::sample::select(vec![vec![], vec![0xef], vec![0xfe], vec![0xef, 0xf0, 0, 0, 0x1b]]),
        Just([&[0xef, 1, 0], Address::repeat_byte(7).as_slice()].concat()),
        prop::collection::vec(0..0xef_u8, 1..300),
    ];
    let address = prop_oneof![prop::sample::select(&SPECIAL[..]), any::<[u8; 20]>().prop_map(Address::from)];
    let contents = (word(), code, prop::collection::btree_map(word(), word(), 0..12), any::<bool>());
    prop::collection::btree_map(address, contents, 6..30).prop_map(|accounts| {
        let planted = |(address, (balance, code, slots, shows_code))| Planted {
            address,
            balance,
            code: Bytes::from(code),
            slots: Vec::from_iter(slots),
            shows_code,
        };
        accounts.into_iter().map(planted).collect()
    })
}

fn is_bulk(call: &Value) -> bool {
    call["method"] == "eth_call" && call["params"].get(2).is_some()
}

/// Reads three slots, and then three of the owner's.
fn two_rounds() -> Agent {
    let mut agent = Agent::new().slots(3).call("owner", "owner() returns (address)", json!([]));
    for slot in 0..3 {
        agent =
            agent.step(&format!("later_{slot}"), "evm.storage", json!({"address": "{{owner.value}}", "slot": slot}));
    }
    agent
}

#[track_caller]
fn assert_slots_are_the_nodes(report: &Value, node: &Anvil, count: usize) {
    for slot in 0..count {
        let expected = node.rpc("eth_getStorageAt", json!([TOKEN, format!("{slot:#x}"), "latest"]));
        assert_eq!(step_output(report, &format!("slot_{slot}"))["value"], expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, max_shrink_iters: 8, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn bulk_and_plain_reads_give_the_same_state(accounts in random_accounts()) {
        let node = Anvil::with_genesis(&genesis(&accounts));
        let in_bulk = |transcript: Transcript| transcript.reads.iter().any(|read| matches!(read.outcome, Delivery::Bulk { .. }));
        prop_assert!(in_bulk(read_back(&accounts, &endpoint(node.url()))));
        let plain = Proxy::with_answers(node.url(), |call| is_bulk(call).then(|| json!({"result": "0x"})));
        prop_assert!(!in_bulk(read_back(&accounts, &endpoint(plain.url()))));
        let snapshot = Snapshot::parse(&genesis(&accounts).to_string()).unwrap().into_endpoint("test", local()).unwrap();
        prop_assert!(in_bulk(read_back(&accounts, &Arc::new(snapshot))));
    }
}

#[test]
fn a_round_takes_one_call_or_two_if_an_account_shows_both_code_and_slots() {
    let apart = [numbered(1, 10, 50, false), numbered(2, 10, 50, false), numbered(3, 10, 0, true)];
    let both = [numbered(1, 10, 50, true), numbered(2, 10, 50, false), numbered(3, 10, 0, true)];
    let node = Anvil::with_genesis(&genesis(&apart));
    assert_eq!(requests_for_reads(&read_back(&apart, &endpoint(node.url()))), 1);
    assert_eq!(requests_for_reads(&read_back(&both, &endpoint(node.url()))), 2);
    let few = read_back(&[numbered(1, 10, 2, false)], &endpoint(node.url()));
    assert!(few.reads.iter().all(|read| matches!(read.outcome, Delivery::Items(_))));
}

#[test]
fn thousands_of_slots_and_megabytes_of_code_are_split_into_a_few_calls() {
    let many_slots = (1..=4).map(|number| numbered(number, 1, 2000, false));
    let accounts: Vec<_> = many_slots.chain((5..30).map(|number| numbered(number, 96 << 10, 0, true))).collect();
    let node = Anvil::with_genesis(&genesis(&accounts));
    let transcript = read_back(&accounts, &endpoint(node.url()));
    assert!((4..=6).contains(&requests_for_reads(&transcript)), "{}", transcript.requests);
    assert!(transcript.items.iter().all(|item| item.header.size < 2_500_000));
}

#[test]
fn an_account_whose_code_cannot_be_overridden_is_read_plainly() {
    let accounts = [numbered(1, 0, 3, false), numbered(2, 0, 3, false)];
    let node = Anvil::with_genesis(&genesis(&accounts));
    let proxy = Proxy::with_hook(node.url(), |request| {
        let mut request = request.clone();
        request.body = request
            .body
            .replace(&format!("{:#x}\":", Address::repeat_byte(2)), &format!("{:#x}\":", Address::repeat_byte(9)));
        request.forward()
    });
    assert_eq!(requests_for_reads(&read_back(&accounts, &endpoint(proxy.url()))), 1 + 3);
}

#[test]
fn a_node_that_drops_or_refuses_overrides_is_asked_only_once() {
    let accounts = [numbered(1, 10, 5, false)];
    let node = Anvil::with_genesis(&genesis(&accounts));
    for answer in [
        json!({"result": "0x"}),
        json!({"error": {"code": -32602, "message": "too many arguments, want at most 2"}}),
        json!({"error": {"code": -32603, "message": "state override is not supported"}}),
    ] {
        let proxy = Proxy::with_answers(node.url(), move |call| is_bulk(call).then(|| answer.clone()));
        let endpoint = endpoint(proxy.url());
        assert_eq!(read_back(&accounts, &endpoint).rounds, 1);
        read_back(&[numbered(1, 10, 4, false)], &endpoint);
        assert_eq!(proxy.calls_of("eth_call").len(), 1);
    }
}

#[test]
fn a_reply_of_the_wrong_length_is_not_used() {
    let accounts = [numbered(1, 10, 5, false)];
    let node = Arc::new(Anvil::with_genesis(&genesis(&accounts)));
    let edits: [fn(&str) -> String; 2] = [|hex| format!("{hex}00"), |hex| hex.split_at(hex.len() - 64).0.to_owned()];
    for edit in edits {
        let behind = Arc::clone(&node);
        let proxy = Proxy::with_answers(node.url(), move |call| {
            is_bulk(call)
                .then(|| json!({"result": edit(behind.rpc("eth_call", call["params"].clone()).as_str().unwrap())}))
        });
        assert_eq!(requests_for_reads(&read_back(&accounts, &endpoint(proxy.url()))), 1 + 5);
    }
}

#[test]
fn a_node_that_takes_batches_of_three_answers_with_or_without_overrides() {
    let node = demo_node();
    for takes_overrides in [true, false] {
        let proxy = Proxy::with_hook(node.url(), move |request| match request.calls().len() {
            ..=3 => request.answer_each(|call| (is_bulk(call) && !takes_overrides).then(|| json!({"result": "0x"}))),
            _ => {
                let error = json!({"code": 31, "message": "Batch of more than 3 requests are not allowed"});
                request.answer_each(|_| Some(json!({"error": error}))).with_status(500)
            }
        });
        let report = Agent::new().slots(20).report(TOKEN, proxy.url());
        assert_slots_are_the_nodes(&report, &node, 20);
        assert_eq!(report["usage"]["requests"] == 3, takes_overrides);
    }
}

#[test]
fn the_chain_id_is_asked_once_and_an_account_joins_a_call_that_goes_anyway() {
    let node = demo_node();
    let proxy = Proxy::start(node.url());
    let agent = Agent::new().slots(3).step("account", "evm.account", json!({"address": Address::ZERO}));
    let report = agent.report(TOKEN, proxy.url());
    let methods: Vec<_> = proxy.calls().iter().map(|call| call["method"].clone()).collect();
    assert_eq!(methods, ["eth_chainId", "eth_getBlockByNumber", "eth_call", "eth_getTransactionCount"]);
    assert_eq!((proxy.requests().len(), &report["usage"]["requests"]), (2, &json!(4)));
    assert_eq!(report["findings"][0]["places"], json!({"e3": [3]}));
}

/// Serves the pin and the first round, and then only errors.
fn dying(node: &Anvil) -> Proxy {
    let served = AtomicUsize::new(0);
    Proxy::with_hook(node.url(), move |request| match served.fetch_add(1, Ordering::SeqCst) {
        ..2 => request.forward(),
        _ => Reply::text(502, "Bad Gateway"),
    })
}

fn report_through(upstreams: &[&str]) -> Value {
    let inquest = Inquest::new().with_upstreams("local", json!(upstreams));
    let report = two_rounds().run(&inquest, TOKEN, &["--network", "local", "--json"]).exits(0).json();
    inquest.assert_replays(&report);
    report
}

#[test]
fn the_next_node_on_the_right_chain_takes_over_bulk_reads() {
    let (node, other_chain) = (demo_node(), Anvil::with_genesis(&demo_genesis(8453)));
    let (first, wrong, last) = (dying(&node), Proxy::start(other_chain.url()), Proxy::start(node.url()));
    let report = report_through(&[first.url(), wrong.url(), last.url()]);
    assert_eq!(report["status"], "complete");
    assert_eq!(step_output(&report, "later_2")["value"], json!(B256::ZERO));
    assert_eq!(wrong.calls().len(), 1);
    assert_eq!(last.calls().iter().map(is_bulk).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn reads_fail_if_the_next_node_is_on_another_chain_or_lacks_the_block() {
    let (node, other_chain, behind) = (demo_node(), Anvil::with_genesis(&demo_genesis(8453)), demo_node());
    node.mine(3);
    for next in [&other_chain, &behind] {
        let first = dying(&node);
        let report = report_through(&[first.url(), next.url()]);
        assert_eq!(report["status"], "partial");
        assert_slots_are_the_nodes(&report, &node, 3);
        assert_holds(&step(&report, "later_0")["error"], "the node");
        assert!(first.calls_of("eth_getStorageAt").len() <= 3 * 3);
    }
}

#[test]
fn a_forged_place_or_call_fails_the_replay() {
    let forger = Forger::of(&Agent::new().slots(4), TOKEN, &["--network", "demo"]);
    forger.verify(|_| ()).exits(0);
    for place in [1, 4] {
        forger.assert_caught("does not answer the read", |run| {
            run.record["reads"][0]["outcome"]["bulk"]["place"] = place.into()
        });
    }
    // The reader's SLOAD becomes a NOT; the call names no block.
    for (truth, lie) in [("80355481", "80351981"), ("blockHash", "blockHush")] {
        forger.assert_caught("e3 is not a reply to the read", |run| {
            let request = &mut run.record["items"][2]["request"];
            *request = request.as_str().unwrap().replace(truth, lie).into();
        });
    }
}
