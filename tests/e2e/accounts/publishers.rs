//! What the operator can do about a publisher.

use inquest_tests::{Agent, Answer, Inquest, Served};
use serde_json::json;

use super::{column, new_key, submit};
use crate::fixtures::TOKEN;

fn publish(served: &Served, key: &str, name: &str, is_public: bool) {
    let agent = Agent::new().slots(1).set("name", name).text();
    served.request("POST", key, &format!("/v1/agents?public={is_public}"), &agent).is(201);
}

fn run(served: &Served, key: &str, agent: &str) -> Answer {
    submit(served, key, &json!({"agent": agent, "network": "demo", "inputs": {"subject": TOKEN}}))
}

fn two_accounts() -> (Served, String, String) {
    let served = Inquest::new().serve();
    let (alice, bob) = (new_key(&served, &["create", "alice"]), new_key(&served, &["create", "bob"]));
    (served, alice, bob)
}

#[test]
fn the_operator_takes_any_version_down() {
    let (served, alice, bob) = two_accounts();
    publish(&served, &alice, "alice/open", true);
    publish(&served, &alice, "alice/own", false);
    served.inquest.json(&["account", "scopes", "alice", "run"]);
    run(&served, &bob, "alice/open").fails(404, "not_found");
    run(&served, &alice, "alice/open").is(200);
    served.inquest.json(&["account", "scopes", "alice", "run,publish"]);
    run(&served, &bob, "alice/open").is(200);

    let withdraw = ["agent", "withdraw", "alice/open@1.0.0", "--reason", "Spam"];
    served.run(&bob, &withdraw).exits(2).says("only its publisher");
    served.run(&served.account("ops", "admin"), &withdraw).exits(0);
    served.inquest.json(&["agent", "withdraw", "alice/own@1.0.0"]);
    assert!(run(&served, &bob, "alice/open").text().contains("The operator took it down. Spam"));
    assert_eq!(run(&served, &alice, "alice/own").json()["code"], "withdrawn");
    let events = column(&served.get(&alice, "/v1/account/events").is(200)["items"], "event");
    let taken = events.iter().filter(|event| event["kind"] == "agent.taken_down");
    assert_eq!(taken.map(|event| &event["actor"]["account"]).collect::<Vec<_>>(), ["local", "ops"]);
    served.inquest.run(&["log", "audit"]).exits(0);
}

#[test]
fn an_account_at_its_limit_cannot_tell_which_namespaces_are_taken() {
    let (served, alice, bob) = two_accounts();
    (1..10).for_each(|number| publish(&served, &bob, &format!("bob{number}/one"), false));
    let refusal = || {
        let agent = Agent::new().slots(1).set("name", "project/two").text();
        served.request("POST", &bob, "/v1/agents", &agent).fails(403, "not_allowed")
    };
    let while_free = refusal();
    publish(&served, &alice, "project/one", false);
    assert_eq!(refusal(), while_free);
}

#[test]
fn a_freed_namespace_passes_on_with_its_public_names() {
    let (served, alice, bob) = two_accounts();
    publish(&served, &alice, "carol/eth", true);
    publish(&served, &alice, "carolina/eth", true);
    served.run(&bob, &["agent", "list"]).exits(0).says("alice");
    served.run(&bob, &["agent", "show", "carol/eth"]).exits(0).says("Published by the account alice");
    served.inquest.run(&["account", "create", "carol"]).exits(2).says("inquest account free alice carol");
    served.inquest.run(&["account", "free", "alice", "alice"]).exits(2).says("its own name");
    served.inquest.run(&["account", "free", "bob", "carol"]).exits(2).says("no such namespace");
    served.inquest.json(&["account", "free", "alice", "carol"]);
    run(&served, &bob, "carol/eth").fails(404, "not_found");
    run(&served, &bob, "carolina/eth").is(200);

    let carol = new_key(&served, &["create", "carol"]);
    served.run(&alice, &["agent", "visibility", "carol/eth@1.0.0", "public"]).exits(2).says("another account");
    publish(&served, &carol, "carol/eth", true);
    assert_eq!(served.get(&bob, "/v1/agents/carol/eth").is(200)["publisher"], "carol");
    served.inquest.run(&["log", "audit"]).exits(0);
}

#[test]
fn a_hint_gives_the_scopes_that_a_key_needs() {
    let inquest = Inquest::new();
    inquest.json(&["account", "create", "alice"]);
    inquest.run(&["account", "key", "alice", "--scope", "approve"]).exits(2).says("scopes alice run,publish,approve");
}
