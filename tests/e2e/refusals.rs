//! For each rule but scope: the run names it, and a recording proxy shows that the refused read was never sent.

use std::thread;
use std::time::{Duration, Instant};

use alloy::primitives::{Bytes, U256};
use inquest_tests::{Agent, Inquest, Proxy, decimal, finding, refused_rules, step, step_output};
use serde_json::{Value, json};

use crate::fixtures::{TOKEN, assert_holds, demo_node};

/// The slots of each entry in the bulk calls that were sent. An entry with none asks for code and balance.
fn bulk_entries(proxy: &Proxy) -> Vec<Vec<String>> {
    let mut entries = Vec::new();
    for call in proxy.calls_of("eth_call").iter().filter(|call| call["params"][2].is_object()) {
        let data: Bytes = call["params"][0]["data"].as_str().unwrap().parse().unwrap();
        let mut words = data.chunks(32).map(U256::from_be_slice);
        while let Some(head) = words.next() {
            let count = (head >> 160_usize).to::<usize>() / 32;
            entries.push(words.by_ref().take(count).map(|slot| slot.to_string()).collect());
        }
    }
    entries
}

/// The slots that reached the wire, alone or in bulk, in ascending order.
fn slots_sent(proxy: &Proxy) -> Vec<String> {
    let alone = proxy.calls_of("eth_getStorageAt").into_iter().map(|call| decimal(&call["params"][1]));
    let mut slots: Vec<_> = alone.chain(bulk_entries(proxy).concat()).collect();
    slots.sort();
    slots
}

fn codes_sent(proxy: &Proxy) -> usize {
    proxy.calls_of("eth_getCode").len() + bulk_entries(proxy).iter().filter(|slots| slots.is_empty()).count()
}

fn with_code(agent: Agent) -> Agent {
    agent.step("code", "evm.code", json!({"address": Agent::SUBJECT}))
}

/// Runs an agent on the token under an operator's policy, and checks that its refusals replay.
fn run(agent: &Agent, policy: &str, proxy: &Proxy) -> Value {
    let inquest = Inquest::new().with_policy(policy);
    let report = agent.run(&inquest, TOKEN, &["--rpc", proxy.url(), "--json"]).exits(0).json();
    assert_eq!(report["status"], "partial");
    inquest.assert_replays(&report);
    report
}

#[test]
fn a_tool_that_the_operator_does_not_allow() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let report = run(&with_code(Agent::new().slots(1)), "tools = ['evm.code']", &proxy);
    assert_eq!(refused_rules(&report), ["slot_0: tool"]);
    assert_eq!((slots_sent(&proxy).len(), codes_sent(&proxy)), (0, 1));
    let refused = finding(&report, "evm.storage");
    assert_eq!((&refused["outcome"], &refused["evidence"]), (&json!("not_checked"), &json!([])));
    assert_eq!(report["usage"]["calls"], 1);
}

#[test]
fn a_tool_that_the_agent_does_not_declare() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let agent = Agent::new().slots(1).set("permissions/tools", json!({"evm.code@1": {"max_calls": 1}}));
    agent.run(&Inquest::new(), TOKEN, &["--rpc", proxy.url()]).exits(2).says("evm.storage");
    assert!(!proxy.saw(TOKEN));
}

#[test]
fn a_read_outside_the_networks_family() {
    const MINT: &str = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v";
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let agent = Agent::new().slots(1).step("mint", "solana.account", json!({"address": MINT}));
    let report = run(&agent.set("permissions/addresses/declared", [MINT]), "", &proxy);
    assert_eq!(refused_rules(&report), ["mint: capability"]);
    assert!(proxy.saw(TOKEN) && !proxy.saw(MINT));
}

#[test]
fn a_network_that_the_agent_or_the_operator_does_not_allow() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let agent = Agent::new().slots(1);
    let cases = [
        (agent.clone().set("permissions/networks", ["base"]), "", "does not declare the network local"),
        (agent, "networks = ['base']", "does not allow the network local"),
    ];
    for (agent, policy, message) in cases {
        let inquest = Inquest::new().with_policy(policy);
        proxy.clear();
        agent.run(&inquest, TOKEN, &["--network", "local", "--rpc", proxy.url()]).exits(2).says(message);
        assert_eq!(proxy.requests().len(), 0);
        // Only the node can say which network `--rpc` alone means.
        agent.run(&inquest, TOKEN, &["--rpc", proxy.url()]).exits(2).says(message);
        let is_greeting = |call: &Value| call["method"] == "eth_chainId" || call["method"] == "eth_getBlockByNumber";
        assert!(proxy.calls().iter().all(is_greeting));
    }
}

#[test]
fn a_call_beyond_the_tools_own_limit() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let report = run(&with_code(Agent::new().slots(4)).set("permissions/tools/evm.storage@1/max_calls", 2), "", &proxy);
    assert_eq!(refused_rules(&report), ["slot_2: tool_calls", "slot_3: tool_calls"]);
    assert_eq!(slots_sent(&proxy), ["0", "1"]);
    assert_eq!(step_output(&report, "code")["exists"], true);
}

#[test]
fn a_call_beyond_the_agents_or_the_operators_total() {
    let anvil = demo_node();
    for (declared, operators) in [(2, 100), (100, 2)] {
        let proxy = Proxy::start(anvil.url());
        let agent = with_code(Agent::new().slots(3)).set("permissions/limits/calls", declared);
        let report = run(&agent, &format!("limits.calls = {operators}"), &proxy);
        assert_eq!(refused_rules(&report), ["slot_2: total_calls", "code: total_calls"]);
        assert_eq!((slots_sent(&proxy), codes_sent(&proxy)), (vec!["0".into(), "1".into()], 0));
        assert_eq!(report["usage"]["calls"], 2);
    }
}

#[test]
fn a_repeated_read_is_free() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let again = json!({"address": Agent::SUBJECT, "slot": "0x00"});
    let agent = Agent::new().slots(1).step("again", "evm.storage", again).set("permissions/limits/calls", 1);
    let report = agent.report(TOKEN, proxy.url());
    assert_eq!(step_output(&report, "again"), step_output(&report, "slot_0"));
    assert_eq!((slots_sent(&proxy).len(), &report["usage"]["calls"]), (1, &json!(1)));
}

#[test]
fn a_read_after_the_time_limit() {
    const STALL: Duration = Duration::from_secs(30);
    let anvil = demo_node();
    let proxy = Proxy::with_hook(anvil.url(), |request| {
        if request.asks("eth_getCode") {
            thread::sleep(STALL);
        }
        request.forward()
    });
    // One request a batch, so that the slot is answered while the code stalls.
    let inquest = Inquest::new().with_upstreams("local", json!([{"url": proxy.url(), "batch_size": 1}]));
    let agent = with_code(Agent::new())
        .step("owner", "evm.storage", json!({"address": Agent::SUBJECT, "slot": 3}))
        .step("late", "evm.account", json!({"address": "{{owner.address}}"}))
        .set("permissions/limits/time", "3s");
    let started = Instant::now();
    let report = agent.run(&inquest, TOKEN, &["--network", "local", "--json"]).exits(0).json();
    assert!(started.elapsed() < STALL, "the run waited for the node");
    assert_eq!(refused_rules(&report), ["late: time"]);
    assert_holds(&step(&report, "code")["error"], "time limit");
    assert_eq!(proxy.calls_of("eth_getBalance").len(), 0);
    inquest.assert_replays(&report);
}

#[test]
fn a_report_beyond_its_size() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let agent = Agent::new().slots(30).step("token", "evm.token", json!({"address": Agent::SUBJECT}));
    assert!(agent.report(TOKEN, proxy.url()).to_string().len() > 4096);
    for (declared, operators) in [("4KiB", "1MiB"), ("1MiB", "4KiB")] {
        let agent = agent.clone().set("permissions/limits/report_size", declared);
        let report = run(&agent, &format!("limits.report_size = '{operators}'"), &proxy);
        assert_eq!(refused_rules(&report), ["report_size"]);
        assert!(report.to_string().len() <= 4096);
        assert_eq!(finding(&report, "evm.token")["data"]["symbol"], "DEMO", "detail goes before findings do");
    }
}

#[test]
fn a_request_beyond_the_operators_cap() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let upstreams = json!([{"url": proxy.url(), "batch_size": 2}]);
    let inquest = Inquest::new().with_upstreams("local", upstreams).with_policy("limits.requests = 6");
    let balances = (0..10).fold(Agent::new(), |agent, holder| {
        agent.call(
            &format!("held_{holder}"),
            "balanceOf(address) returns (uint256)",
            json!([format!("0x{holder:040}")]),
        )
    });
    let report = balances.run(&inquest, TOKEN, &["--network", "local", "--json"]).exits(0).json();
    assert_eq!((proxy.calls().len(), &report["usage"]["requests"]), (6, &json!(6)));
    assert_holds(&finding(&report, "evm.call")["reason"], "limit of 6 requests");
}

#[test]
fn a_policy_that_cannot_be_read_stops_every_run() {
    let anvil = demo_node();
    let proxy = Proxy::start(anvil.url());
    let output = Inquest::new().with_policy("[limits]\ncals = 5").run(&["report", TOKEN, "--rpc", proxy.url()]);
    assert_ne!(output.says("policy.toml").says("cals").code, Some(0));
    assert!(!proxy.saw(TOKEN));
}
