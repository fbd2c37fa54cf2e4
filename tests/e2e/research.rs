//! Whole reports from the built-in agents, on nodes with a keyless endpoint's limits.

use inquest_tests::{Anvil, Inquest, Proxy, checksummed, finding, findings};
use serde_json::{Value, json};

use crate::fixtures::{TOKEN, WALLET, demo_genesis};

const HONEYPOT: &str = "0xde30000000000000000000000000000000000003";
const UPGRADEABLE: &str = "0xde30000000000000000000000000000000000004";

fn conclusions(report: &Value) -> Vec<Value> {
    let all = report["findings"].as_array().unwrap().iter();
    all.map(|finding| json!([finding["check"], finding["outcome"], finding["title"], finding["data"]])).collect()
}

/// Reports through `limited` and straight from the node, and expects the same of both.
fn assert_unaffected(anvil: &Anvil, limited: &Proxy) {
    let inquest = Inquest::new();
    for subject in [TOKEN, UPGRADEABLE] {
        let [plain, report] = [anvil.url(), limited.url()].map(|url| inquest.json(&["report", subject, "--rpc", url]));
        assert_eq!(finding(&report, "evm.power.upgrade")["outcome"] == "found", subject == UPGRADEABLE);
        assert_eq!(conclusions(&report), conclusions(&plain));
        inquest.assert_replays(&report);
    }
}

#[test]
fn a_node_that_limits_batches_to_three_gives_the_same_report() {
    let anvil = Anvil::with_genesis(&demo_genesis(31337));
    let limited = Proxy::with_hook(anvil.url(), |request| {
        let refusal = json!({"error": {"code": -32600, "message": "Batch of more than 3 requests are not allowed"}});
        if request.calls().len() > 3 { request.answer_each(|_| Some(refusal.clone())) } else { request.forward() }
    });
    assert_unaffected(&anvil, &limited);
    assert!(limited.requests().iter().any(|request| request.calls().len() > 3), "the limit was never met");
}

#[test]
fn a_node_that_refuses_state_overrides_gives_the_same_report() {
    let anvil = Anvil::with_genesis(&demo_genesis(31337));
    let limited = Proxy::with_answers(anvil.url(), |call| {
        let refusal = json!({"error": {"code": -32602, "message": "too many arguments, want at most 2"}});
        (call["method"] == "eth_call" && !call["params"][2].is_null()).then_some(refusal)
    });
    assert_unaffected(&anvil, &limited);
    assert!(limited.calls_of("eth_getStorageAt").len() > 50);
}

#[test]
fn each_narrow_agent_finds_what_the_whole_report_does() {
    let inquest = Inquest::new();
    for (agent, subject, checks) in [
        ("inquest/token", HONEYPOT, ["evm.token", "evm.trade", "evm.holders"]),
        ("inquest/control", UPGRADEABLE, ["evm.proxy", "evm.power.upgrade", "evm.control"]),
        ("inquest/approvals", WALLET, ["evm.account", "evm.approvals", "evm.approval"]),
    ] {
        let whole = inquest.json(&["report", subject, "--network", "demo"]);
        let narrow = inquest.json(&["run", agent, "--input", &format!("address={subject}"), "--network", "demo"]);
        for check in checks {
            let data = |report| findings(report, check).iter().map(|found| found["data"].clone()).collect::<Vec<_>>();
            assert_eq!(finding(&narrow, check)["outcome"], "found", "{agent}: {check}");
            assert_eq!(data(&narrow), data(&whole), "{agent}: {check}");
        }
    }
}

#[test]
fn a_pools_address_shows_the_powers_of_its_token() {
    let inquest = Inquest::new();
    let of_token = inquest.json(&["report", TOKEN, "--network", "demo"]);
    let pool = finding(&of_token, "evm.trade")["data"]["pool"].as_str().unwrap();
    let of_pool = inquest.run(&["report", pool, "--network", "demo", "--fail-on", "high", "--json"]).exits(3).json();
    let title = format!("{}: {}", checksummed(TOKEN), finding(&of_token, "evm.power.mint")["title"].as_str().unwrap());
    assert!(findings(&of_pool, "evm.power.mint").iter().any(|mint| mint["title"] == title), "{of_pool:#}");
}
