use inquest_tests::{Inquest, Output, Reply, Request, WebServer, checksummed};
use serde_json::{Value, json};

use super::{edit, with_whale};
use crate::fixtures::{TOKEN, WALLET, demo_genesis};

/// Runs one case on the demo token, with these keys besides.
fn test(inquest: &Inquest, keys: Value, options: &[&str]) -> Output {
    let mut case = json!({"name": "One", "inputs": {"token": TOKEN}});
    case.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    inquest.write("cases.json", format!("{:#}", json!({"cases": [case]})));
    inquest.run(&[&["agent", "test", "whale.yaml", "--cases", "cases.json"], options].concat())
}

#[test]
fn each_kind_of_difference_fails_the_case_and_is_named() {
    let inquest = with_whale();
    let finding = |key: &str, value: Value| json!({"findings": [{"check": "owner.large_share", key: value}]});
    let of_finding = |key: &str| format!("findings.owner.large_share{key}");
    let twice = json!({"findings": [{"check": "owner.large_share"}, {"check": "owner.large_share"}]});
    for (expect, path, actual) in [
        (json!({"status": "partial"}), "status".into(), json!("complete")),
        (json!({"outputs": {"share": "60.000000000000000000001"}}), "outputs.share".into(), json!("60")),
        (json!({"response": "Hello"}), "response".into(), Value::Null),
        (json!({"error": "checksum"}), "error".into(), Value::Null),
        (finding("outcome", json!("not_found")), of_finding(".outcome"), json!("found")),
        (finding("outcome", json!("absent")), of_finding(".outcome"), json!("found")),
        (finding("severity", json!("high")), of_finding(".severity"), json!("medium")),
        (finding("title", json!("30%")), of_finding(".title"), json!("The owner holds 20% of the supply or more")),
        (finding("data", json!({"owner": TOKEN})), of_finding(".data.owner"), json!(checksummed(WALLET))),
        (finding("data", json!({"other": null})), of_finding(".data.other"), Value::Null),
        (twice, of_finding(""), Value::Null),
    ] {
        let results = test(&inquest, json!({"expect": expect}), &["--json"]).exits(1).json();
        let differences = results["cases"][0]["differences"].as_array().unwrap();
        assert_eq!(
            differences.iter().map(|it| (&it["path"], &it["actual"])).collect::<Vec<_>>(),
            [(&json!(path), &actual)]
        );
    }
    let wrong = test(&inquest, json!({"expect": {"outputs": {"share": 61}}}), &[]).exits(1);
    wrong.says("FAILED One outputs.share expected 61 but got \"60\"").says("0 passed, 1 failed");
    for expect in
        [json!({"outputs": {"share": "6e1"}}), json!({"findings": [{"check": "evm.token", "outcome": "absent"}]})]
    {
        test(&inquest, json!({"expect": expect}), &[]).exits(0);
    }
    test(&inquest, json!({"inputs": {"token": TOKEN, "limit": "ten"}, "expect": {"error": "limit"}}), &[]).exits(0);
    assert_eq!(inquest.json(&["log", "audit"])["leaves"], 0);
}

#[test]
fn a_failed_step_fails_a_case_that_did_not_expect_it() {
    let inquest = with_whale();
    edit(&inquest, "whale.yaml", "totalSupply()", "supply()");
    test(&inquest, json!({"expect": {"outputs": {"owner": WALLET}}}), &[])
        .exits(1)
        .says("not checked: Step supply failed");
}

#[test]
fn a_live_network_is_read_only_from_a_snapshot() {
    let inquest = with_whale();
    let expect = json!({"outputs": {"share": 60}});
    test(&inquest, json!({"network": "base", "expect": expect}), &[]).exits(1).says("a test reads no live network");
    inquest.write("base.json", demo_genesis(8453).to_string());
    test(&inquest, json!({"snapshot": "base.json", "expect": expect}), &[]).exits(0);
    test(&inquest, json!({"snapshot": "gone.json", "expect": expect}), &[]).exits(2).says("cannot read gone.json");
}

#[test]
fn a_fault_in_the_cases_is_shown_with_its_fix() {
    let inquest = with_whale();
    for (keys, fix) in [
        (json!({"expect": {}}), "expects nothing"),
        (json!({"expect": {"finding": []}}), "did you mean `findings`"),
        (json!({"expect": {"outputs": {"shar": 1}}}), "did you mean `share`"),
        (json!({"expect": {"response": " "}}), "the text is empty"),
        (json!({"expect": {"error": "x", "status": "complete"}}), "expect `error` alone"),
        (json!({"inputs": {"tokn": TOKEN}, "expect": {"error": "x"}}), "did you mean `token`"),
        (json!({"expect": {"findings": [{"check": "owner.large", "outcome": "absent"}]}}), "`owner.large_share`"),
    ] {
        test(&inquest, keys, &[]).exits(2).says("cases.json:").says(fix);
    }
    inquest.run(&["agent", "test", "whale.yaml", "--only", "BELOW"]).exits(0).says("1 passed");
    inquest.run(&["agent", "test", "whale.yaml", "--only", "nothing"]).exits(2).says("no case");
}

#[test]
fn a_trace_has_each_pass_with_its_arguments_result_and_calls() {
    let inquest = Inquest::new();
    inquest.run(&["agent", "new", "--template", "treasury"]).exits(0);
    let inputs = [format!("wallet={WALLET}"), format!("tokens={TOKEN},{WALLET}")];
    let report = inquest.json(&["run", "treasury.yaml", "-n", "demo", "--trace", "-i", &inputs[0], &inputs[1]]);
    let trace = report["trace"].as_array().unwrap();
    let passes = |id: &str| trace.iter().filter(|step| step["id"] == id).collect::<Vec<_>>();
    let (held, amount) = (passes("held"), passes("amount"));
    assert_eq!(held[0]["arguments"]["args"], json!([checksummed(WALLET)]));
    assert_eq!((&held[0]["result"]["value"], &held[0]["calls"]), (&json!("600000000000000000000000"), &json!(1)));
    assert_eq!((&held[1]["status"], &held[1]["arguments"]["address"]), (&json!("failed"), &json!(checksummed(WALLET))));
    assert_eq!(amount[0]["arguments"]["{{decimals.value}}"], "18");
    assert_eq!(report["usage"]["calls"], trace.iter().map(|step| step["calls"].as_u64().unwrap()).sum::<u64>());

    assert_eq!(inquest.json(&["evidence", "trace", "latest"]), report);
    inquest.run(&["agent", "test", "treasury.yaml", "--trace"]).exits(0).says("held[1]: evm.call@1 [done, 1 call]");
}

#[test]
fn a_case_answers_web_reads_itself_and_reaches_no_host() {
    let server = WebServer::start(&["api.coingecko.com"], |_: &Request| Reply::text(200, "{}"));
    let inquest = Inquest::new().with_web(&server);
    let agent = json!({
        "name": "acme/ping",
        "version": "1.0.0",
        "permissions": {"tools": {"web.request@1": {"max_calls": 1}}, "web": {"api.coingecko.com": {}}},
        "steps": [{"id": "ping", "tool": "web.request", "with": {"url": "https://api.coingecko.com/ping?a=1&b=2"}}],
        "output": {"response": "It says {{ping.value.word}}"},
    });
    inquest.write("ping.json", agent.to_string());
    let test = |query: &str| {
        let web = json!([{"url": format!("https://api.coingecko.com/ping?{query}"), "body": {"word": "pong"}}]);
        inquest.write(
            "ping.test.json",
            json!({"cases": [{"name": "Ping", "web": web, "expect": {"response": "pong"}}]}).to_string(),
        );
        inquest.run(&["agent", "test", "ping.json"])
    };
    test("b=2").exits(0);
    test("b=3").exits(1).says("no reply for GET https://api.coingecko.com/ping?a=1&b=2");
    assert!(server.requests().is_empty());
}
