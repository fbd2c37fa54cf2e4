//! `evm.logs`, also on nodes that limit ranges.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU32, Ordering};

use inquest_tests::{Agent, Anvil, Inquest, Proxy, checksummed, decimal, finding, step, step_output};
use serde_json::{Value, json};

use crate::fixtures::{STRANGER, WALLET, assert_holds};

const EVENT: &str = "Pointed(address indexed at, uint256 indexed number, string note)";
/// The blocks with an event, on both sides of the edges of 10-block pages. Each event's number is its block's.
const EVENT_BLOCKS: [u64; 6] = [2, 14, 15, 25, 34, 44];

fn chain_with_events() -> (Anvil, String) {
    let anvil = Anvil::start();
    let signpost = anvil.deploy("Signpost", &[STRANGER, "north"]);
    for block in EVENT_BLOCKS {
        anvil.mine(block - anvil.head() - 1);
        anvil.send(
            &signpost,
            "point(address,uint256)",
            &[if block % 2 == 0 { STRANGER } else { WALLET }, &block.to_string()],
        );
    }
    (anvil, signpost)
}

/// Reads the subject's events with these further arguments, and concludes whether there are any.
fn reader(mut with: Value) -> Agent {
    with["address"] = Agent::SUBJECT.into();
    with["event"] = EVENT.into();
    let declared =
        json!({"check": "events.any", "when": "{{events.any}}", "severity": "low", "title": "It has pointed"});
    Agent::new()
        .step("events", "evm.logs", with)
        .set("findings", [declared])
        .set("permissions/addresses/declared", [WALLET])
}

fn numbers(report: &Value) -> Vec<u64> {
    let logs = step_output(report, "events")["logs"].as_array().unwrap();
    logs.iter().map(|log| log["args"]["number"].as_str().unwrap().parse().unwrap()).collect()
}

/// The blocks that a call asks for, if it asks for logs.
fn range(call: &Value) -> Option<RangeInclusive<u64>> {
    let block = |key| decimal(&call["params"][0][key]).parse().unwrap();
    (call["method"] == "eth_getLogs").then(|| block("fromBlock")..=block("toBlock"))
}

fn refusal(code: i32, message: impl Into<String>) -> Value {
    json!({"error": {"code": code, "message": message.into()}})
}

#[test]
fn events_are_decoded_and_filtered_by_topic_and_by_block() {
    let (anvil, signpost) = chain_with_events();
    let read = |with| reader(with).report(&signpost, anvil.url());
    let all = read(json!({}));
    assert_eq!(numbers(&all), EVENT_BLOCKS);
    let first = &step_output(&all, "events")["logs"][0];
    assert_eq!(first["args"], json!({"at": checksummed(STRANGER), "number": "2", "note": "over there"}));
    assert_eq!(first["block_number"], 2);

    assert_eq!(numbers(&read(json!({"topics": [WALLET]}))), [15, 25]);
    assert_eq!(numbers(&read(json!({"topics": [null, [14, 34]]}))), [14, 34]);
    assert_eq!(finding(&read(json!({"topics": [null, [13, null]]})), "events.any")["outcome"], "not_checked");
    assert_eq!(numbers(&read(json!({"from_block": 15, "to_block": 34}))), [15, 25, 34]);
    assert_eq!(numbers(&read(json!({"last_blocks": 11}))), [34, 44]);
    assert_eq!(numbers(&read(json!({"last_blocks": 10}))), [44]);
    assert_eq!(finding(&read(json!({"from_block": 3, "to_block": 13})), "events.any")["outcome"], "not_found");
}

#[test]
fn a_node_that_caps_ranges_is_read_in_pages_for_one_call() {
    let (anvil, signpost) = chain_with_events();
    type Wording = fn(&RangeInclusive<u64>) -> String;
    let wordings: [Wording; 3] = [
        |asked| format!("this block range should work: [{:#x}, {:#x}]", asked.start(), asked.start() + 9),
        |asked| format!("this block range should work: [{:#x}, {:#x}]", asked.start(), asked.end()),
        |_| "block range is too wide".to_owned(),
    ];
    for wording in wordings {
        let proxy = Proxy::with_answers(anvil.url(), move |call| {
            range(call).filter(|asked| asked.clone().count() > 10).map(|asked| refusal(-32600, wording(&asked)))
        });
        let inquest = Inquest::new();
        let report = reader(json!({})).run(&inquest, &signpost, &["--rpc", proxy.url(), "--json"]).exits(0).json();
        assert_eq!(numbers(&report), EVENT_BLOCKS);
        assert_eq!((&report["status"], &report["usage"]["calls"]), (&json!("complete"), &json!(1)));
        let served =
            proxy.calls().iter().filter_map(range).filter(|asked| asked.clone().count() <= 10).flatten().count();
        assert_eq!(served, 45, "each block is read once");
        inquest.assert_replays(&report);
    }
}

#[test]
fn a_node_that_always_suggests_the_range_that_it_refused_ends_the_loop() {
    let (anvil, signpost) = chain_with_events();
    let proxy = Proxy::with_answers(anvil.url(), |call| {
        range(call).map(|asked| {
            refusal(-32600, format!("this block range should work: [{:#x}, {:#x}]", asked.start(), asked.end()))
        })
    });
    let report = reader(json!({})).report(&signpost, proxy.url());
    assert_eq!(finding(&report, "events.any")["outcome"], "not_checked");
    assert!(proxy.calls_of("eth_getLogs").len() <= 7, "45 blocks halve to one in six steps");
}

#[test]
fn blocks_that_a_node_withholds_are_stated_and_never_read_as_empty() {
    let (anvil, signpost) = chain_with_events();
    let proxy = Proxy::with_answers(anvil.url(), |call| match range(call)? {
        asked if asked.clone().count() > 10 => Some(refusal(-32602, "exceed maximum block range: 10")),
        asked => (*asked.start() < 35).then(|| refusal(4444, "pruned history unavailable")),
    });
    let report = reader(json!({"topics": [WALLET]})).report(&signpost, proxy.url());
    let events = step_output(&report, "events");
    assert_eq!(json!([events["from_block"], events["to_block"], events["complete"]]), json!([35, 44, false]));
    assert_holds(&finding(&report, "evm.logs")["title"], "blocks 0 to 34");
    assert_eq!([&finding(&report, "events.any")["outcome"], &report["status"]], ["not_checked", "partial"]);
}

#[test]
fn a_rate_limit_is_no_reason_to_split_a_range() {
    let (anvil, signpost) = chain_with_events();
    let tries = AtomicU32::new(0);
    let proxy = Proxy::with_answers(anvil.url(), move |call| {
        range(call).filter(|_| tries.fetch_add(1, Ordering::SeqCst) < 2).map(|_| refusal(-32005, "over rate limit"))
    });
    assert_eq!(numbers(&reader(json!({})).report(&signpost, proxy.url())), EVENT_BLOCKS);
    assert_eq!(proxy.calls().iter().filter_map(range).collect::<Vec<_>>(), vec![0..=44; 3]);
}

#[test]
fn a_result_that_is_not_a_list_of_logs_is_not_an_empty_list() {
    let (anvil, signpost) = chain_with_events();
    for result in [json!(null), json!("0x"), json!({})] {
        let proxy = Proxy::with_answers(anvil.url(), move |call| range(call).map(|_| json!({"result": result})));
        let report = reader(json!({})).report(&signpost, proxy.url());
        assert_eq!(finding(&report, "events.any")["outcome"], "not_checked");
    }
}

#[test]
fn a_node_that_silently_lags_is_caught_by_a_second_provider() {
    let (anvil, signpost) = chain_with_events();
    let lagging = Proxy::with_answers(anvil.url(), |call| range(call).map(|_| json!({"result": []})));
    let options = ["--rpc", lagging.url(), "--rpc", anvil.url(), "--cross-check", "--json"];
    let report = reader(json!({"last_blocks": 1})).run(&Inquest::new(), &signpost, &options).exits(0).json();
    assert_eq!(finding(&report, "inquest.disagreement")["outcome"], "found");
    assert_eq!(finding(&report, "events.any")["outcome"], "not_checked");
}

#[test]
fn an_input_that_is_left_out_means_the_default_and_a_null_result_does_not() {
    let (anvil, signpost) = chain_with_events();
    let with_input = reader(json!({"from_block": "{{input.since}}"}))
        .set("inputs/since", json!({"type": "uint256", "required": false}));
    assert_eq!(numbers(&with_input.report(&signpost, anvil.url())), EVENT_BLOCKS);

    // The signpost is no token, so it has no supply.
    let read = json!({"address": Agent::SUBJECT, "from_block": "{{item.since}}"});
    let each = json!({"id": "each", "for_each": "{{rows.value}}", "max": 1, "steps": [{"id": "pass", "tool": "evm.logs", "with": read}]});
    let rows = json!({"list": [1], "to": {"since": "{{token.total_supply}}"}});
    let report = reader(json!({"from_block": "{{token.total_supply}}"}))
        .step("token", "evm.token", json!({"address": Agent::SUBJECT}))
        .push(json!({"id": "rows", "transform": "map", "with": rows}))
        .push(each)
        .report(&signpost, anvil.url());
    assert_eq!(finding(&report, "events.any")["outcome"], "not_checked");
    for id in ["events", "pass"] {
        assert_holds(&step(&report, id)["error"], "`from_block` has no value");
    }
}
