//! Providers' limits and faults change how reads travel, and never what a report finds.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use inquest_tests::{Agent, Anvil, Inquest, Proxy, Reply, Request, dead_url, finding, findings};
use serde_json::{Value, json};

use crate::fixtures::{TOKEN, assert_holds, demo_genesis, demo_node};

/// Makes 34 reads in one round, each a request of its own: two slots are too few for a bulk call.
fn busy_agent() -> Agent {
    let agent = Agent::new().slots(2).step("token", "evm.token", json!({"address": Agent::SUBJECT}));
    (1..=28).fold(agent, |agent, holder| {
        agent.call(
            &format!("held_{holder}"),
            "balanceOf(address) returns (uint256)",
            json!([format!("{holder:#042x}")]),
        )
    })
}

/// All of a report that must not depend on the provider.
fn substance(report: &Value) -> Value {
    json!([report["status"], report["findings"], report["steps"], report["refusals"], report["usage"]["calls"]])
}

/// Asserts that a provider gives the report that the node itself gives, and that the run replays.
#[track_caller]
fn assert_overcome(anvil: &Anvil, upstreams: Value) -> Value {
    let direct = busy_agent().report(TOKEN, anvil.url());
    assert_eq!(direct["status"], "complete");
    let inquest = Inquest::new().with_upstreams("local", upstreams);
    let report = busy_agent().run(&inquest, TOKEN, &["--network", "local", "--json"]).exits(0).json();
    assert_eq!(substance(&report), substance(&direct));
    inquest.assert_replays(&report);
    report
}

fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

fn error_for_each(request: &Request, code: i32, message: &str) -> Reply {
    request.answer_each(|call| Some(error(&call["id"], code, message)))
}

/// A provider that meets its first two requests for storage with `fault`.
fn faulty_twice(anvil: &Anvil, fault: fn(&Request) -> Reply) -> Proxy {
    let tries = AtomicU32::new(0);
    Proxy::with_hook(anvil.url(), move |request| {
        let is_hit = request.asks("eth_getStorageAt") && tries.fetch_add(1, Ordering::SeqCst) < 2;
        if is_hit { fault(request) } else { request.forward() }
    })
}

fn rearranged(request: &Request, rearrange: fn(&mut Vec<Value>)) -> Reply {
    let mut reply = request.forward().parsed();
    reply.as_array_mut().into_iter().for_each(rearrange);
    Reply::json(200, &reply)
}

#[test]
fn a_round_travels_as_one_batch_pinned_by_hash() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let report = assert_overcome(&anvil, json!([proxy.url()]));
    assert_eq!(report["usage"], json!({"calls": 34, "requests": proxy.calls().len(), "rounds": 1}));
    let requests = proxy.requests();
    assert_eq!(requests.len(), 2, "one to pin the block, and one for the round");
    let hash = &anvil.rpc("eth_getBlockByNumber", json!(["latest", false]))["hash"];
    assert!(
        requests[1].calls().iter().all(|call| call["params"].as_array().unwrap().last().unwrap()["blockHash"] == *hash)
    );
}

#[test]
fn a_batch_limit_is_learnt_from_each_shape_of_refusal() {
    let anvil = demo_node();
    type Refusal = fn(&Request) -> Reply;
    let shapes: [(usize, Refusal); 5] = [
        (20, |request| Reply::json(200, &json!([error(&request.calls()[0]["id"], -32600, "batch too large")]))),
        (10, |_| Reply::json(200, &error(&Value::Null, -32014, "maximum 10 calls in 1 batch"))),
        (3, |request| error_for_each(request, 31, "Batch of more than 3 requests are not allowed").with_status(500)),
        (5, |_| Reply::text(413, "<html>Request Entity Too Large</html>")),
        (1, |_| Reply::json(400, &error(&Value::Null, -32600, "invalid request"))),
    ];
    for (limit, refuse) in shapes {
        let proxy = Proxy::with_hook(anvil.url(), move |request| {
            if request.calls().len() > limit { refuse(request) } else { request.forward() }
        });
        assert_overcome(&anvil, json!([proxy.url()]));
        let refused = proxy.requests().iter().filter(|request| request.calls().len() > limit).count();
        assert!((1..=5).contains(&refused), "a limit of {limit} was met {refused} times");
    }
}

#[test]
fn the_operators_batch_size_and_rate_are_kept() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let inquest = Inquest::new()
        .with_upstreams("local", json!([{"url": proxy.url(), "batch_size": 4, "requests_per_second": 5}]));
    let started = Instant::now();
    busy_agent().run(&inquest, TOKEN, &["--network", "local"]).exits(0);
    assert_eq!(proxy.requests().iter().map(|request| request.calls().len()).max(), Some(4));
    assert_eq!(proxy.requests().len(), 10);
    assert!(started.elapsed() >= Duration::from_secs(1), "five may go at once, and the other five take a second");
}

#[test]
fn a_rate_limit_or_a_passing_failure_is_waited_out() {
    let anvil = demo_node();
    let faults: [fn(&Request) -> Reply; 6] = [
        |_| Reply::json(200, &error(&Value::Null, -32016, "over rate limit")),
        |request| error_for_each(request, 429, "Your app has exceeded its compute units"),
        |_| Reply::text(429, "slow down"),
        |_| Reply::text(502, "<html>Bad Gateway</html>"),
        |_| Reply::text(200, ""),
        |request| error_for_each(request, -32000, "header not found"),
    ];
    for fault in faults {
        let proxy = faulty_twice(&anvil, fault);
        let report = assert_overcome(&anvil, json!([proxy.url()]));
        assert!(proxy.calls().len() > 36);
        assert_eq!(report["usage"]["requests"], proxy.calls().len());
    }
}

#[test]
fn retry_after_is_obeyed() {
    let anvil = demo_node();
    let proxy = faulty_twice(&anvil, |_| Reply::text(429, "").with_header("retry-after", "1"));
    let started = Instant::now();
    assert_eq!(busy_agent().report(TOKEN, proxy.url())["status"], "complete");
    assert!(started.elapsed() >= Duration::from_secs(2));
}

#[test]
fn members_are_matched_by_id_when_shuffled_missing_or_doubled() {
    let anvil = demo_node();
    let faults: [fn(&Request) -> Reply; 3] = [
        |request| rearranged(request, |members| members.reverse()),
        |request| rearranged(request, |members| drop(members.remove(0))),
        |request| {
            rearranged(request, |members| {
                members.insert(0, json!({"jsonrpc": "2.0", "id": members[0]["id"], "result": "0x1"}))
            })
        },
    ];
    for fault in faults {
        assert_overcome(&anvil, json!([faulty_twice(&anvil, fault).url()]));
    }
}

#[test]
fn an_answer_that_is_no_answer_is_never_read_as_nothing() {
    let anvil = demo_node();
    let agent = Agent::new().step("account", "evm.account", json!({"address": Agent::SUBJECT}));
    let agent = agent.step("token", "evm.token", json!({"address": Agent::SUBJECT}));
    let unavailable = json!({"error": {"code": -32000, "message": "missing trie node"}});
    for (method, check, answer) in [
        ("eth_getBalance", "evm.account", json!({"result": "0x"})),
        ("eth_getBalance", "evm.account", json!({"result": null})),
        ("eth_getTransactionCount", "evm.account", json!({"result": "0x"})),
        ("eth_getCode", "evm.account", json!({"result": null})),
        ("eth_getCode", "evm.account", json!({"result": ""})),
        ("eth_getCode", "evm.account", json!({})),
        ("eth_getCode", "evm.account", unavailable.clone()),
        ("eth_call", "evm.token", json!({"result": null})),
        ("eth_call", "evm.token", json!({"error": {"code": -32000, "message": "out of gas"}})),
        ("eth_call", "evm.token", unavailable),
    ] {
        let case = format!("{method} answered with {answer}");
        let proxy = Proxy::with_answers(anvil.url(), move |call| (call["method"] == method).then(|| answer.clone()));
        let report = agent.report(TOKEN, proxy.url());
        assert_eq!([&finding(&report, check)["outcome"], &report["status"]], ["not_checked", "partial"], "{case}");
    }
    for result in [json!("0x"), json!(null)] {
        let proxy = Proxy::with_answers(anvil.url(), move |call| {
            (call["method"] == "eth_getStorageAt" || call["method"] == "eth_call").then(|| json!({"result": result}))
        });
        assert_eq!(findings(&Agent::new().slots(30).report(TOKEN, proxy.url()), "evm.storage").len(), 30);
    }
}

#[test]
fn a_node_that_fails_after_the_block_is_pinned_gives_no_clean_report() {
    let anvil = demo_node();
    let proxy = Proxy::with_hook(anvil.url(), |request| {
        if request.asks("eth_chainId") { request.forward() } else { Reply::text(503, "down") }
    });
    let output = Inquest::new().run(&["report", TOKEN, "--rpc", proxy.url(), "--fail-on", "high", "--json"]);
    let report = output.json();
    assert!(output.code != Some(0) && report["status"] != "complete", "{output}");
    assert_holds(&finding(&report, "evm.account")["reason"], "503");
}

#[test]
fn the_next_upstream_takes_over_from_one_that_is_down_wrong_or_spent() {
    let anvil = demo_node();
    let other_chain = Anvil::with_genesis(&demo_genesis(1));
    let wrong = Proxy::start(other_chain.url());
    let spent = Proxy::with_hook(anvil.url(), |request| {
        if request.asks("eth_chainId") {
            request.forward()
        } else {
            error_for_each(request, 429, "Monthly capacity limit exceeded")
        }
    });
    for first in [&dead_url(), wrong.url(), spent.url()] {
        let report = assert_overcome(&anvil, json!([first, wrong.url(), anvil.url()]));
        assert_eq!(report["evidence"].as_array().unwrap().last().unwrap()["source"], anvil.url());
    }
    assert!(!wrong.saw(TOKEN), "a node on another chain is asked for nothing but its identity");
}
