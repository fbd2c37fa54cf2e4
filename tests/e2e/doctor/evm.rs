//! On anvil, with a proxy that takes abilities away in providers' own words.

use std::sync::mpsc;

use inquest_tests::{Anvil, Inquest, Proxy, Reply, dead_url};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{check, diagnosis, doctor, of_upstream, refusal, shortfalls};

const BLOCKS: u64 = 120;

fn chain() -> Anvil {
    let anvil = Anvil::start();
    anvil.mine(BLOCKS);
    anvil
}

fn number(quantity: &Value) -> u64 {
    u64::from_str_radix(&quantity.as_str().unwrap()[2..], 16).unwrap()
}

#[test]
fn a_whole_node_can_do_everything_and_is_asked_little() {
    let (anvil, inquest) = (chain(), Inquest::new());
    let proxy = Proxy::start(anvil.url());
    let found = diagnosis(&inquest, &["--rpc", proxy.url()], 0);
    assert_eq!(found["networks"][0]["network"], "local");
    assert!(shortfalls(of_upstream(&found, 0)).is_empty(), "{found:#}");
    assert_eq!(check(of_upstream(&found, 0), "head")["number"], BLOCKS);
    assert_eq!(shortfalls(&found["networks"][0]["checks"]), ["cross_check: no"]);
    assert!(proxy.requests().len() <= 15, "{:#?}", proxy.requests());

    // Two paths of one host are one provider.
    let same_host = diagnosis(&inquest, &["--rpc", proxy.url(), "--rpc", &format!("{}/b", proxy.url())], 0);
    assert_eq!(shortfalls(&same_host["networks"][0]["checks"]), ["cross_check: no"]);
    let two = diagnosis(&inquest, &["--rpc", proxy.url(), "--rpc", anvil.url()], 0);
    assert!(shortfalls(&two["networks"][0]["checks"]).is_empty(), "{two:#}");
}

#[test]
fn each_missing_ability_is_named_and_no_other() {
    type Hook = fn(&Value) -> Option<Value>;
    fn off(call: &Value, method: &str) -> Option<Value> {
        refusal(-32601, "the method does not exist/is not available").filter(|_| call["method"] == method)
    }
    let cases: [(&str, Option<u64>, Hook); 10] = [
        ("access_lists: no", None, |call| off(call, "eth_createAccessList")),
        ("simulation: no", None, |call| off(call, "eth_simulateV1")),
        ("proofs: no", None, |call| off(call, "eth_getProof")),
        ("proofs: unknown", None, |call| {
            refusal(-32016, "over rate limit").filter(|_| call["method"] == "eth_getProof")
        }),
        ("proofs: no", None, |call| {
            let hash = format!("0x{:064x}", 1);
            let made_up =
                json!({"nonce": "0x0", "balance": "0x0", "codeHash": hash, "storageHash": hash, "accountProof": []});
            (call["method"] == "eth_getProof").then(|| json!({"result": made_up}))
        }),
        ("state_overrides: no", None, |call| {
            (call["method"] == "eth_call" && call["params"][2].is_object()).then(|| json!({"result": "0x"}))
        }),
        ("old_state: no", None, |call| {
            refusal(-32000, "missing trie node").filter(|_| call["method"] == "eth_getBalance")
        }),
        ("old_state: partly", Some(100), |call| {
            refusal(-32000, "missing trie node")
                .filter(|_| call["method"] == "eth_getBalance" && number(&call["params"][1]) < 10)
        }),
        ("log_ranges: partly", Some(25), |call| {
            let range = &call["params"][0];
            refusal(-32614, "eth_getLogs is limited to a 25 range").filter(|_| {
                call["method"] == "eth_getLogs" && number(&range["toBlock"]) - number(&range["fromBlock"]) >= 25
            })
        }),
        ("logs_of_any_contract: no", None, |call| {
            refusal(-32701, "Please specify an address in your request")
                .filter(|_| call["method"] == "eth_getLogs" && call["params"][0]["address"].is_null())
        }),
    ];
    let anvil = chain();
    let proxies = cases.map(|(.., hook)| Proxy::with_answers(anvil.url(), hook));
    let inquest = Inquest::new().with_upstreams("local", proxies.iter().map(Proxy::url).collect());
    let found = diagnosis(&inquest, &["--network", "local"], 0);
    for (position, (expected, limit, _)) in cases.into_iter().enumerate() {
        let (checks, (name, works)) = (of_upstream(&found, position), expected.split_once(": ").unwrap());
        assert_eq!(shortfalls(checks), [expected], "{checks:#}");
        assert_eq!(check(checks, name)["limit"].as_u64(), limit);
        assert_eq!(check(checks, name)["consequence"].is_string(), works != "unknown");
    }
}

#[test]
fn a_batch_limit_is_learnt_without_sending_the_batch_in_pieces() {
    let (anvil, inquest) = (chain(), Inquest::new());
    for (most, words, expected) in
        [(10, "maximum 10 calls in 1 batch", "partly"), (3, "batch too large", "partly"), (1, "batch too large", "no")]
    {
        let proxy = Proxy::with_hook(anvil.url(), move |request| match request.calls().len() {
            size if size > most => Reply::json(200, &refusal(-32014, words).unwrap()),
            _ => request.forward(),
        });
        let found = diagnosis(&inquest, &["--rpc", proxy.url()], 0);
        assert_eq!(shortfalls(of_upstream(&found, 0)), [format!("batches: {expected}")]);
        assert_eq!(check(of_upstream(&found, 0), "batches")["limit"].as_u64(), (most > 1).then_some(most as u64));
        assert!(proxy.requests().len() <= 17);
    }
}

#[test]
fn it_fails_only_when_no_upstream_can_serve_a_report() {
    let (anvil, other_chain) = (chain(), Anvil::with_chain_id(8453));
    let by_number_only = Proxy::with_answers(anvil.url(), |call| {
        refusal(-32602, "invalid argument 1").filter(|_| call["params"].to_string().contains("blockHash"))
    });
    let broken = [dead_url(), other_chain.url().into(), by_number_only.url().into()];
    let inquest = Inquest::new().with_upstreams("local", json!(broken));
    doctor(&inquest, &["--network", "local"])
        .exits(1)
        .says("could not connect")
        .says("is on another chain: chain id 8453 (base), not local")
        .says("NO Reads by block hash: the node said: invalid argument 1")
        .says("Reports need what is broken: local.");

    let inquest = inquest.with_upstreams("local", json!([broken[0], broken[1], broken[2], anvil.url()]));
    doctor(&inquest, &["--network", "local"]).exits(0).says("1 of 4 upstreams can be used").says("NO --cross-check");

    let unread = Anvil::with_chain_id(56);
    doctor(&inquest, &["--rpc", unread.url()]).exits(1).says("a chain that Inquest does not read: chain id 56");
}

#[test]
fn a_busy_or_slow_node_gives_no_verdict() {
    let inquest = Inquest::new();
    let busy = Proxy::with_hook(&dead_url(), |_| Reply::text(429, "slow down"));
    doctor(&inquest, &["--rpc", busy.url()]).exits(4).says("could not tell").says("HTTP 429");

    // It answers when the test ends.
    let (_end, ended) = mpsc::channel::<()>();
    let ended = Mutex::new(ended);
    let slow = Proxy::with_hook(&dead_url(), move |_| Reply::text(500, format!("{:?}", ended.lock().recv())));
    inquest.run(&["doctor", "--rpc", slow.url(), "--timeout", "1"]).exits(4).says("no answer came within 1s");
}

#[test]
fn a_node_that_stopped_following_its_chain_is_behind() {
    let stalled = Anvil::with_options(&["--chain-id", "8453", "--timestamp", "1700000000"]);
    let current = Anvil::with_chain_id(8453);
    current.mine(7);
    let found = diagnosis(&Inquest::new(), &["--rpc", stalled.url(), "--rpc", current.url()], 0);
    let head = check(of_upstream(&found, 0), "head");
    assert_eq!((&head["works"], &head["behind"]), (&json!("no"), &json!(7)));
    assert_eq!(check(&found["networks"][0]["checks"], "reports")["works"], "partly");
}

#[test]
fn keys_stay_hidden_and_a_nodes_words_stay_text() {
    let anvil = chain();
    let proxy = Proxy::with_hook(anvil.url(), |request| {
        let words = format!("{} {} \x1b[2J\u{202e}<b>\n  - yes", request.path, request.headers["authorization"]);
        request.answer_each(|call| refusal(-32601, &words).filter(|_| call["method"] == "eth_getProof"))
    });
    let upstream =
        json!({"url": format!("{}/v2/${{KEY}}", proxy.url()), "headers": {"Authorization": "Bearer hunter2"}});
    let inquest = Inquest::new().with_upstreams("local", json!([upstream])).with_env("KEY", "s3cret-path-key");
    for format in ["text", "json", "markdown"] {
        let printed = doctor(&inquest, &["-n", "local", "--format", format]).exits(0).says("redacted").printed();
        let leaks = ["s3cret", "hunter2", "\x1b", "\u{202e}"];
        assert!(leaks.iter().all(|leak| !printed.contains(leak)), "{printed}");
        assert!(format != "markdown" || !printed.contains("<b>"), "{printed}");
    }
}
