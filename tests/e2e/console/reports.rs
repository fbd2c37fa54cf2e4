//! Home, reports, evidence and the audit pages.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use inquest_tests::{Agent, Anvil, Inquest, Proxy, Reply, Served, dead_url};
use serde_json::{Value, json};

use super::{HOSTILE, HOSTILE_END, browse};
use crate::{
    ai,
    fixtures::{STRANGER, log_key},
};

fn hostile_token(anvil: &Anvil) -> String {
    anvil.deploy("LabelledToken", &[&hex::encode(HOSTILE), &hex::encode(HOSTILE), "18", "1"])
}

fn payment() -> String {
    json!({"from": Anvil::SENDER, "to": STRANGER, "value": "0x14d1120d7b160000"}).to_string()
}

fn run(served: &Served, key: &str, agent: &Agent, network: &str, inputs: Value) -> Value {
    served.publish(key, &agent.text());
    served
        .post(
            key,
            "/v1/runs?wait=true",
            &json!({"agent": "acme/probe", "network": network, "inputs": inputs, "consent": true}),
        )
        .is(200)
}

#[test]
fn a_new_user_gets_a_report_opens_its_evidence_compares_and_shares() {
    let anvil = Anvil::start();
    let served = Inquest::new().with_upstreams("local", json!([anvil.url()])).serve();
    let given = json!({
        "key": served.account("alice", "run"), "node": anvil.url(), "token": hostile_token(&anvil), "shown": HOSTILE_END,
        "account": STRANGER, "transaction": payment(),
    });
    browse(&served, "report", &given);
    served.inquest.run(&["log", "audit"]).exits(0);
}

#[test]
fn an_auditor_searches_and_verifies() {
    let anvil = Anvil::start();
    let claim = "<b id=injected>Bold</b>\u{202e}";
    let model = ai::model(move |_| json!([{"text": claim, "evidence": ["input"]}]));
    let served = ai::using(&model).with_upstreams("local", json!([anvil.url()])).serve();
    let (key, token) = (served.account("acme", "run,publish,audit"), hostile_token(&anvil));
    let agent = Agent::new()
        .set("permissions/addresses/returned_by_chain", false)
        .call("name", "name() returns (string)", json!([]))
        .step("slot", "evm.storage", json!({"address": Agent::SUBJECT, "slot": 0}))
        .guest("pick", "script", &format!("export default () => ({{ other: '{STRANGER}' }})"), json!({}))
        .step("other", "evm.account", json!({"address": "{{pick.other}}"}))
        .push(json!({"id": "review", "ai": "Say what matters."}));
    let report = run(&served, &key, &agent, "local", json!({"subject": token}));

    let elsewhere = Inquest::new();
    let foreign =
        elsewhere.json(&["run", "inquest/balance", "--input", &format!("address={STRANGER}"), "--network", "demo"]);
    let given = json!({
        "key": key, "logKey": log_key(&served.inquest), "item": report["evidence"][1], "refused": STRANGER,
        "shown": "<b id=injected>Bold</b>",
        "foreign": {"bundle": elsewhere.read(&elsewhere.export(&foreign)), "key": log_key(&elsewhere)},
    });
    browse(&served, "audit", &given);
}

#[test]
fn a_report_is_one_file_with_its_evidence() {
    let (anvil, served) = (Anvil::start(), Inquest::new().serve());
    let page = |name: &str, arguments: &[&str], code| {
        let printed = served.inquest.run(&[arguments, &["--rpc", anvil.url(), "--format", "html"]].concat());
        served.inquest.write(name, printed.exits(code).stdout)
    };
    let report = page("report.html", &["report", &hostile_token(&anvil)], 0);
    let inspection = page("inspection.html", &["inspect", &payment(), "--expect", "sender loses at most 1 ETH"], 3);
    browse(&served, "file", &json!({"report": report, "inspection": inspection, "shown": HOSTILE_END}));

    served
        .run(&served.admin, &["report", STRANGER, "--network", "demo", "--format", "html"])
        .exits(0)
        .says("<!DOCTYPE html>");
    served.inquest.run(&["log", "key", "--format", "html"]).exits(2).says("--format html");
}

#[test]
fn progress_is_live_and_five_thousand_items_make_a_small_page() {
    let anvil = Anvil::start();
    let is_released = Arc::new(AtomicBool::new(false));
    let flag = is_released.clone();
    let release = Proxy::with_hook(&dead_url(), move |_| {
        flag.store(true, Ordering::SeqCst);
        Reply::json(200, &Value::Null)
    });
    let held = Proxy::with_answers(anvil.url(), move |call| {
        while call["method"] == "eth_getTransactionCount" && !is_released.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(20));
        }
        None
    });
    let served =
        Inquest::new().with_upstreams("local", json!([held.url()])).with_config("[guests]\nenabled = true").serve();
    let key = served.account("acme", "run,publish");
    let read = json!({"id": "read", "tool": "evm.call",
        "with": {"address": Agent::SUBJECT, "function": "decimals(uint8,uint8) returns (uint8)", "args": ["{{row}}", "{{column}}"]}});
    let inner = json!({"id": "inner", "for_each": "{{input.columns}}", "as": "column", "max": 100, "steps": [read]});
    let numbers = json!({"type": "uint8[]", "description": "Numbers"});
    let agent = Agent::new()
        .set("inputs/rows", numbers.clone())
        .set("inputs/columns", numbers)
        .set("permissions/tools", json!({"evm.call@1": {"max_calls": 5000}}))
        .set("permissions/limits", json!({"calls": 5000, "time": "60s", "report_size": "8MiB"}))
        .push(json!({"id": "outer", "for_each": "{{input.rows}}", "as": "row", "max": 50, "steps": [inner]}))
        .set(
            "findings",
            json!([{"check": "grid.read", "when": true, "severity": "low", "title": "Read {{outer.value}}"}]),
        );
    let inputs = json!({"subject": STRANGER, "rows": Vec::from_iter(0..50), "columns": Vec::from_iter(0..100)});
    let report = run(&served, &key, &agent, "demo", inputs);
    assert!(report["evidence"].as_array().unwrap().len() >= 5000);
    let given = json!({"key": key, "run": report["run"], "account": STRANGER, "release": release.url()});
    println!("{}", browse(&served, "large", &given));
}
