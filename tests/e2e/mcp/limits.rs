//! What an assistant cannot do: come in without a key, pay unasked, consent, or approve.

use inquest_tests::{Agent, Anvil, Inquest, Reply, WebServer};
use serde_json::json;

use super::{Assistant, REVISIONS, TOKEN, on_demo, probe};

#[test]
fn a_request_needs_a_key_and_our_own_host_and_origin() {
    let served = Inquest::new().serve();
    let bearer = format!("Bearer {}", served.account("alice", "run"));
    let status = |more: &[(&str, &str)]| {
        let usual = [("accept", "application/json, text/event-stream"), ("content-type", "application/json")];
        served
            .send("POST", "/mcp", &[&usual, more].concat(), br#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#)
            .status
    };
    let key = ("authorization", bearer.as_str());
    assert_eq!([status(&[key]), status(&[key, ("origin", &served.url)])], [200, 200]);
    assert_eq!([status(&[]), status(&[("authorization", "Bearer inq_wrong")])], [401, 401]);
    assert_eq!(
        [status(&[key, ("origin", "https://other.example")]), status(&[key, ("host", "other.example")])],
        [403, 403]
    );
}

#[test]
fn tools_and_resources_are_those_of_the_keys_account_and_scopes() {
    let served = Inquest::new().serve();
    let alice = served.account("alice", "run,publish");
    served.publish(&alice, &probe().set("name", "alice/probe").text());
    let brief = Assistant::on_http(&served, &alice, REVISIONS[1]).call("agent_alice_probe", on_demo("subject"));

    let mut bob = Assistant::on_http(&served, &served.account("bob", "run"), REVISIONS[1]);
    assert!(!bob.tools.contains_key("agent_alice_probe"));
    assert_eq!(bob.send(&json!(["callTool", {"name": "agent_alice_probe"}]))["error"]["data"]["code"], "not_found");
    assert_eq!(bob.send(&json!(["readResource", {"uri": brief["report"]}]))["error"]["code"], -32602);
    assert_eq!(bob.ask("listResources", json!({}))["resources"], json!([]));

    let mut publisher = Assistant::on_http(&served, &served.account("carol", "publish"), REVISIONS[0]);
    assert!(publisher.tools.is_empty());
    publisher.fails("inquest_balance", on_demo("address"), "forbidden");
}

#[test]
fn a_priced_run_needs_its_quote_once() {
    let served = Inquest::new().with_config("[prices]\nrun = 5\ncall = 1").serve();
    let key = served.account("alice", "run");
    served.inquest.json(&["account", "credit", "alice", "100"]);
    let mut assistant = Assistant::on_http(&served, &key, REVISIONS[1]);
    let asked = assistant.call("quote_run", json!({"tool": "inquest_balance", "arguments": on_demo("address")}));
    let offered = assistant.fails("inquest_balance", on_demo("address"), "quote_required");
    assert_eq!([&asked["quote"]["max_credits"], &offered["quote"]["max_credits"]], [6, 6]);
    let accepting = json!({"address": TOKEN, "network": "demo", "quote": offered["quote"]["quote"]});
    assert_eq!(assistant.call("inquest_balance", accepting.clone())["status"], "complete");
    assistant.fails("inquest_balance", accepting, "quote_invalid");
    assert_eq!(served.get(&key, "/v1/account").is(200)["credits"]["balance"], 94);
}

#[test]
fn only_the_user_consents() {
    let host = WebServer::start(&["api.example.com"], |_| Reply::json(200, &json!({"price": "3"})));
    let served = Inquest::new().with_web(&host).with_policy("[web]\n'api.example.com' = { allow = true }").serve();
    let agent = json!({
        "name": "carol/price", "version": "1.0.0", "inputs": {"coin": {"type": "string"}},
        "permissions": {"tools": {"web.request@1": {"max_calls": 1}}, "web": {"api.example.com": {}}},
        "steps": [{"id": "price", "tool": "web.request", "with": {"url": "https://api.example.com/{{input.coin}}"}}],
    });
    let file = served.inquest.write("agent.json", agent.to_string());
    served.run(&served.account("carol", "publish"), &["agent", "publish", file.to_str().unwrap(), "--public"]).exits(0);
    let key = served.account("alice", "run");
    let mut assistants =
        [Assistant::on_http(&served, &key, REVISIONS[0]), Assistant::on_stdio(&served.inquest, REVISIONS[0])];
    for assistant in &mut assistants {
        let refused = assistant.fails("agent_carol_price", json!({"coin": "eth"}), "consent_required");
        assert_eq!(refused["error"]["hint"], "the user gives it with `inquest account consent carol/price@1.0.0`");
        assistant.result("agent_carol_price", json!({"coin": "eth", "consent": true}), true);
        assistant.fails("submit_plan", json!({"intents": [], "consent": true}), "invalid_input");
    }
    assert!(host.requests().is_empty());
    let consent = ["account", "consent", "carol/price@1.0.0"];
    served.run(&key, &consent).exits(0);
    served.inquest.run(&consent).exits(0);
    for assistant in &mut assistants {
        assert_eq!(
            assistant.call("agent_carol_price", json!({"coin": "eth"}))["results"][0]["output"]["value"]["price"],
            "3"
        );
    }
}

#[test]
fn a_write_runs_only_in_a_plan_that_the_user_approved() {
    let anvil = Anvil::start();
    let served = Inquest::new().with_upstreams("local", json!([anvil.url()])).serve();
    let payment = json!({"address": Agent::SUBJECT, "from": "{{input.from}}", "value": 7, "gas": 21000});
    let agent = Agent::new().set("inputs/from", json!({"type": "address"})).step("pay", "evm.transaction", payment);
    super::publish(&served.inquest, &agent);
    let mut assistant = Assistant::on_stdio(&served.inquest, REVISIONS[1]);
    let hints = json!({"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true});
    assert_eq!(assistant.tools["agent_acme_probe"]["annotations"], hints);
    assert!(!assistant.tools.keys().any(|name| name.contains("approve") || name.contains("consent")));

    let asked =
        assistant.call("agent_acme_probe", json!({"subject": TOKEN, "from": Anvil::SENDER, "network": "local"}));
    assert_eq!(asked["status"], "approval_required");
    let plan = assistant.call("submit_plan", json!({"intents": [asked["intent"]]}))["plan"].clone();
    let person = served.inquest.json(&["account", "key", "local", "--scope", "approve"]);
    let step = json!({"plan": plan, "intent": asked["intent"]});
    assistant.result("run_plan_step", step.clone(), true);
    assert_eq!(assistant.call("get_plan", json!({"plan": plan}))["status"], "pending");

    served
        .post(person["key"].as_str().unwrap(), &format!("/v1/plans/{}/approve", plan.as_str().unwrap()), &json!({}))
        .is(200);
    let mut altered = step.clone();
    altered["intent"]["network"] = "demo".into();
    assistant.fails("run_plan_step", altered, "plan_mismatch");
    let started = assistant.call("run_plan_step", step.clone());
    assistant.result("run_plan_step", step, true);
    assert!(!started["steps"][0]["handover"]["payload"].is_null(), "{started:#}");
    let hash = anvil.transact(json!({"from": Anvil::SENDER, "to": TOKEN, "value": "0x7"}))["transactionHash"].clone();
    assert_eq!(assistant.call("confirm_plan_step", json!({"plan": plan, "transaction": hash}))["status"], "completed");
}
