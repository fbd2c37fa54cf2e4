//! Watches, plans, keys and credits in the browser, on anvil.

use std::fs;

use inquest_tests::{Agent, Anvil, Inquest, Reply, WebServer, browse, calldata, checksummed};
use serde_json::json;

use super::{HOSTILE, HOSTILE_END};

const BOB: &str = "0x2222222222222222222222222222222222222222";

fn token_named(anvil: &Anvil, name: &str) -> String {
    let name: String = name.bytes().map(|byte| format!("{byte:02x}")).collect();
    anvil.deploy("LabelledToken", &[&format!("0x{name}"), "0x41", "18", "1"])
}

#[test]
fn a_watch_is_set_and_tells_a_verified_webhook_of_a_change() {
    let (anvil, inquest) = (Anvil::start(), Inquest::new());
    let inbox = inquest.write("inbox.json", "");
    let last_message = inbox.clone();
    let web = WebServer::start(&["hooks.example.com"], move |request| {
        fs::write(&last_message, &request.body).unwrap();
        Reply::text(200, "")
    });
    let served = inquest.with_upstreams("local", json!([anvil.url()])).with_web(&web).serve();
    let key = served.account("acme", "run,publish");
    let held = json!({"check": "wallet.funded", "when": "{{account.balance}} > 0", "severity": "medium", "title": "{{name.value}} is funded"});
    let token = token_named(&anvil, HOSTILE);
    let agent = Agent::new().call("name", "name() returns (string)", json!([]));
    let agent = agent.step("account", "evm.account", json!({"address": Agent::SUBJECT})).set("findings", json!([held]));
    served.publish(&key, &agent.text());

    let given = json!({"key": key, "token": token, "node": anvil.url(), "inbox": inbox, "hostile": HOSTILE_END});
    let secret = browse(&served, "watches", &given);
    let notice = web.requests().pop().unwrap();
    assert!(
        notice.body.contains("watch.changed") && notice.is_signed_with(secret.as_str().unwrap()),
        "{}",
        notice.body
    );
}

#[test]
fn a_plan_is_approved_by_a_second_key_and_carried_to_its_receipt() {
    let anvil = Anvil::start();
    let token = checksummed(&anvil.deploy("EffectsPermit", &[]));
    let served = Inquest::new().with_upstreams("local", json!([anvil.url()])).serve();
    let assistant = served.account("acme", "run,publish,approve");
    let person = served.inquest.json(&["account", "key", "acme", "--scope", "approve"])["key"].take();
    let manual = include_str!("../../../docs/plans.md");
    served.publish(&assistant, manual.split("```").find_map(|block| block.strip_prefix("yaml\n")).unwrap());
    let amount = "5000000000000000000";
    let inputs = json!({"from": Anvil::SENDER, "token": token, "to": BOB, "amount": amount});
    let run = json!({"agent": "acme/pay", "network": "local", "inputs": inputs});
    let intent = served.post(&assistant, "/v1/runs", &run).is(200)["intent"].take();
    served.post(&assistant, "/v1/plans", &json!({"intents": [intent], "title": HOSTILE})).is(201);

    let data = calldata("transfer(address,uint256)", &[BOB, amount]);
    let given = json!({
        "assistant": assistant, "person": person, "inputs": inputs, "node": anvil.url(), "data": data, "hostile": HOSTILE_END,
    });
    browse(&served, "plans", &given);
    let plans = served.get(&assistant, "/v1/plans").is(200);
    assert_eq!([&plans["items"][0]["status"], &plans["items"][1]["status"]], ["completed", "rejected"]);
}

#[test]
fn an_admin_makes_an_account_whose_user_revokes_its_key() {
    let served = Inquest::new().serve();
    let key = browse(&served, "account", &json!({"admin": served.admin}));
    served.get(key.as_str().unwrap(), "/v1/account").fails(401, "unauthenticated");
    assert_eq!(served.get(&served.admin, "/v1/accounts/acme").is(200)["credits"]["balance"], 1500);
}
