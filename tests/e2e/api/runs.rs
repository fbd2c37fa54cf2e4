use inquest_tests::{Agent, Inquest};
use serde_json::{Value, json};

use super::balance;
use crate::fixtures::{TOKEN, WALLET, assert_holds, basics};

#[test]
fn a_run_is_submitted_followed_listed_and_compared() {
    let mut served = Inquest::new().serve();
    let key = served.account("alice", "run");
    let headers = [("authorization", &*format!("Bearer {key}")), ("idempotency-key", "first")];
    let submit = |body: Value| served.send("POST", "/v1/runs", &headers, body.to_string());
    let accepted = submit(balance());
    let (run, path) = (accepted.is(202)["run"].clone(), accepted.header("location").unwrap());
    assert_eq!(submit(balance()).is(202), json!({"run": run}));
    submit(json!({"agent": "inquest/balance", "network": "demo", "inputs": {"address": TOKEN}})).fails(409, "conflict");

    let events = served.get(&key, &format!("{path}/events"));
    assert_eq!(events.header("content-type"), Some("text/event-stream"));
    let last: Value = serde_json::from_str(events.text().split_once("event: end\ndata: ").unwrap().1).unwrap();
    assert_eq!((&last["run"], &last["status"]), (&run, &json!("complete")));

    let report = served.get(&key, path).is(200);
    let local = served.inquest.json(&["run", "inquest/balance", "-n", "demo", "-i", &format!("address={WALLET}")]);
    assert_eq!(report["findings"], local["findings"]);

    let later = served.post(&key, "/v1/runs?wait=true", &balance()).is(200)["run"].clone();
    let first = served.get(&key, "/v1/runs?limit=1").is(200);
    let second = served.get(&key, &format!("/v1/runs?limit=1&cursor={}", first["next"].as_str().unwrap())).is(200);
    assert_eq!([&first["items"][0]["run"], &second["items"][0]["run"], &second["next"]], [&later, &run, &Value::Null]);
    assert_eq!(served.get(&key, &format!("{path}/diff?from=latest")).is(200)["changes"], json!([]));
    served.post(&key, &format!("{path}/cancel"), &json!({})).fails(409, "conflict");

    assert_eq!(served.stop(), Some(0));
    served.restart();
    assert_eq!(served.get(&key, path).is(200), report);
}

#[test]
fn a_run_that_makes_no_report_answers_with_its_cause() {
    let served = Inquest::new().serve();
    let mut request = balance();
    request["network"] = "ethereum".into();
    let answer = served.post(&served.admin, "/v1/runs?wait=true", &request);
    answer.fails(502, "upstream");
    let run = served.get(&served.admin, answer.header("location").unwrap()).is(200);
    assert_eq!((&run["status"], &run["error"]["code"]), (&json!("failed"), &json!("upstream")));
}

#[test]
fn a_declaration_is_published_as_it_is_and_its_faults_have_places() {
    let served = Inquest::new().serve();
    let (alice, bob) = (served.account("alice", "publish"), served.account("bob", "run"));
    let yaml = serde_norway::to_string(&serde_json::from_str::<Value>(&basics().text()).unwrap()).unwrap();
    let digest = served.publish(&alice, &yaml)["digest"].clone();
    served.get(&bob, "/v1/agents/acme/probe").fails(404, "not_found");
    assert_eq!(served.request("POST", &alice, "/v1/agents?public=true", &basics().text()).is(200)["digest"], digest);
    assert_eq!(served.get(&bob, "/v1/agents/acme/probe@1").is(200)["digest"], digest);
    served.request("POST", &alice, "/v1/agents", &Agent::new().slots(1).text()).fails(409, "version_exists");

    let faulty = served.request("POST", &alice, "/v1/agents/check", &yaml.replace("tool: evm.token", "tool: evm.tokn"));
    let line = yaml.lines().position(|line| line.contains("tool: evm.token")).unwrap() + 1;
    let problems = faulty.fails(422, "invalid_declaration")["problems"].clone();
    assert_holds(problems, &format!("\"line\":{line},"));

    served.post(&alice, "/v1/agents/acme/probe@1.0.0/withdraw", &json!({"reason": "wrong"})).is(200);
    served
        .post(&bob, "/v1/runs", &json!({"agent": "acme/probe", "inputs": {"subject": TOKEN}}))
        .fails(410, "withdrawn");
}
