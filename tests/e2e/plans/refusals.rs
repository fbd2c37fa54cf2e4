//! What a plan refuses, each time without advancing.

use std::{thread, time::Duration};

use inquest_tests::{Inquest, Proxy};
use serde_json::{Value, json};

use super::{Desk, documented, refused, transfer};

#[test]
fn without_a_plan_a_write_agent_asks_no_node_and_stores_no_run() {
    let node = Proxy::with_answers(&inquest_tests::dead_url(), |_| Some(json!({})));
    let desk = Desk::new(Inquest::new().with_upstreams("local", json!([node.url()])));
    let published = desk.served.publish(&desk.assistant, documented("acme/pay"));
    let intent = desk.pay(super::BOB, 1, "rawTx");
    assert_eq!([&intent["function"], &intent["network"]], ["acme/pay", "local"]);
    assert_eq!((&intent["digest"], &intent["arguments"]["amount"]), (&published["digest"], &json!(1)));
    assert!(node.requests().is_empty());
    assert_eq!(desk.served.get(&desk.assistant, "/v1/runs").is(200)["items"], json!([]));
}

#[test]
fn only_the_exact_intent_starts_in_its_turn_and_once() {
    let (desk, anvil, token) = Desk::with_token();
    let (first, second) = (desk.pay(&token, 1, "rawTx"), desk.pay(&token, 2, "rawTx"));
    let plan = desk.submit(&[&first, &second]).is(201);
    desk.start(&plan, &first).fails(403, "approval_required");
    desk.act(&desk.person, &plan, "approve", json!({})).is(200);

    // A later version does not take the approved one's place.
    let later = desk.served.publish(&desk.assistant, &documented("acme/pay").replace("1.0.0", "1.0.1"));
    for (pointer, value, part) in [
        ("/arguments/amount", json!(true), "arguments"),
        ("/arguments/amount", json!("1"), "arguments"),
        ("/arguments/amount", json!(1.0), "arguments"),
        ("/arguments/to", json!(token), "arguments"),
        ("/arguments", json!({}), "arguments"),
        ("/function", json!("inquest/balance"), "function"),
        ("/instance", json!("inquest/0123456789abcdef"), "instance"),
        ("/version", json!("1.0.1"), "version"),
        ("/digest", later["digest"].clone(), "digest"),
        ("/network", json!("base"), "network"),
    ] {
        let mut altered = first.clone();
        *altered.pointer_mut(pointer).unwrap() = value;
        refused(desk.start(&plan, &altered), 409, "plan_mismatch", &format!("in its {part}"));
        if matches!(part, "instance" | "version" | "digest") {
            desk.submit(&[&altered]).fails(409, "plan_mismatch");
        }
    }
    refused(desk.start(&plan, &second), 409, "plan_mismatch", "step 2 must wait");
    assert_eq!(desk.statuses(&plan), json!(["approved", "waiting", "waiting"]));

    let mut statuses: Vec<_> = thread::scope(|scope| {
        let starts = [(); 4].map(|()| scope.spawn(|| desk.start(&plan, &first).status));
        starts.map(|start| start.join().unwrap()).into()
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409]);
    refused(desk.start(&plan, &second), 409, "plan_mismatch", "step 2 must wait");

    desk.confirm(&plan, &transfer(&anvil, &token, "1")).is(200);
    refused(desk.start(&plan, &first), 409, "plan_mismatch", "step 1 has run already");
    desk.start(&plan, &second).is(200);
    assert_eq!(desk.confirm(&plan, &transfer(&anvil, &token, "2")).is(200)["status"], "completed");
    desk.start(&plan, &second).fails(409, "plan_closed");
}

/// A plan of an agent that only reads, which the policy holds back.
fn held_back() -> (Desk, Value) {
    let desk = Desk::new(Inquest::new().with_policy("require_approval = ['inquest/bal*']"));
    let run = json!({"agent": "inquest/balance", "network": "demo", "inputs": {"address": super::BOB}});
    let intent = desk.served.post(&desk.assistant, "/v1/runs", &run).is(200)["intent"].clone();
    (desk, intent)
}

#[test]
fn only_another_key_with_the_scope_approves_and_the_plan_survives_a_crash() {
    let (mut desk, intent) = held_back();
    let plan = desk.submit(&[&intent]).is(201);
    let runner = desk.served.inquest.json(&["account", "key", "acme", "--scope", "run"]);
    let approve = |key: &str| desk.act(key, &plan, "approve", json!({}));
    refused(approve(&desk.assistant), 403, "forbidden", "whoever submitted it");
    refused(approve(runner["key"].as_str().unwrap()), 403, "forbidden", "scope approve");
    approve(&desk.served.account("other", "approve")).fails(404, "not_found");
    assert_eq!(desk.served.get(&desk.assistant, "/v1/runs").is(200)["items"], json!([]));
    desk.served.run(&desk.person, &["plan", "approve", plan["plan"].as_str().unwrap()]).exits(0).says("is approved");

    desk.served.kill();
    desk.served.restart();
    let ended = desk.start(&plan, &intent).is(200);
    assert_eq!(ended["status"], "completed");
    let run = format!("/v1/runs/{}", ended["steps"][0]["outcome"]["run"].as_str().unwrap());
    assert_eq!(desk.served.get(&desk.assistant, &run).is(200)["status"], "complete");
    let history = desk.served.get(&desk.assistant, "/v1/account/events").text();
    for kind in ["plan.submitted", "plan.approved", "plan.step_started", "plan.step_ended"] {
        assert_eq!(history.matches(kind).count(), 1, "{kind} in {history}");
    }
    desk.served.inquest.run(&["log", "audit"]).exits(0);
}

#[test]
fn a_rejected_revoked_or_expired_plan_runs_nothing() {
    let (desk, intent) = held_back();
    let rejected = desk.act(&desk.person, &desk.submit(&[&intent]).is(201), "reject", json!({})).is(200);
    let revoked = desk.act(&desk.person, &desk.approved(&[&intent]), "revoke", json!({})).is(200);
    let brief = json!({"intents": [intent], "expires_in": 2});
    let expired = desk.served.post(&desk.assistant, "/v1/plans", &brief).is(201);
    // On a slow machine it may have expired already.
    desk.act(&desk.person, &expired, "approve", json!({}));
    thread::sleep(Duration::from_secs(2));
    for (plan, status) in [(rejected, "rejected"), (revoked, "revoked"), (expired, "expired")] {
        refused(desk.start(&plan, &intent), 409, "plan_closed", status);
        refused(desk.act(&desk.person, &plan, "approve", json!({})), 409, "plan_closed", status);
        assert_eq!(desk.statuses(&plan), json!([status, "waiting"]));
    }
    assert_eq!(desk.served.get(&desk.person, "/v1/plans").is(200)["items"][0]["status"], "expired");
}
