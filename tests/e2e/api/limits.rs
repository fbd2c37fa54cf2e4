use inquest_tests::Inquest;
use serde_json::{Value, json};

use super::balance;
use crate::fixtures::{WALLET, assert_holds};

#[test]
fn every_failure_is_problem_details() {
    let served = Inquest::new().serve();
    let key = &served.admin;
    served.get(key, "/v1/nothing").fails(404, "not_found");
    let wrong_method = served.delete(key, "/v1/runs");
    wrong_method.fails(405, "invalid_input");
    assert_holds(wrong_method.header("allow").unwrap(), "POST");
    for body in ["{", "[]", "{\"agent\": 1}", "{\"agent\": \"inquest/balance\", \"rpc\": \"x\"}", &"[".repeat(100_000)]
    {
        served.request("POST", key, "/v1/runs", body).fails(400, "invalid_input");
    }
    for path in ["/v1/runs?limit=0", "/v1/runs?limit=x", "/v1/agents?cursor=x", "/v1/runs/%ff"] {
        served.get(key, path).fails(400, "invalid_input");
    }
    let large = json!({"agent": "a".repeat(5 << 20)});
    served.post(key, "/v1/runs", &large).fails(413, "invalid_input");
    served.post(&served.account("alice", "run"), "/v1/agents", &large).fails(413, "invalid_input");
    served.post(key, "/v1/agents", &large).fails(422, "invalid_declaration");
    assert_eq!(served.get("", "/v1/runs").header("www-authenticate"), Some("Bearer"));
    served.inquest.run(&["serve", "--listen", &served.url.replace("http://", "")]).exits(2).says("cannot listen");
}

#[test]
fn only_its_own_names_are_answered() {
    let served = Inquest::new().serve_with(&["--host", "inquest.example"]);
    for path in ["/healthz", "/mcp", "/nothing"] {
        served.send("GET", path, &[("host", "other.example")], "").fails(403, "not_allowed");
        served.send("GET", path, &[("origin", "https://other.example")], "").fails(403, "not_allowed");
    }
    served.send("GET", "/readyz", &[("host", "inquest.example"), ("origin", "https://inquest.example")], "").is(200);
}

#[test]
fn one_accounts_flood_uses_only_its_own_rate() {
    let served = Inquest::new().serve_with(&["--rate", "1"]);
    let (alice, bob) = (served.account("alice", "run"), served.account("bob", "run"));
    for (key, path) in [(alice.as_str(), "/v1/runs"), ("", "/v1/log/key")] {
        let refused = (0..100).map(|_| served.get(key, path)).find(|answer| answer.status != 200).unwrap();
        refused.fails(429, "rate_limited");
        assert_eq!(refused.header("retry-after"), Some("1"));
    }
    served.get(&bob, "/v1/runs").is(200);
    served.get("", "/healthz").is(200);
}

#[test]
fn logs_and_metrics_hold_no_keys_or_inputs() {
    let served = Inquest::new().serve();
    let key = served.account("alice", "run,publish");
    let run = served.post(&key, "/v1/runs?wait=true", &balance()).is(200)["run"].as_str().unwrap().to_owned();
    served.get(&key, &format!("/v1/runs/{run}?note={WALLET}")).is(200);
    served.get(&key, &format!("/{WALLET}")).is(404);
    served.put(&key, "/v1/secrets/acme/key", &json!({"host": "api.example.com", "value": "hunter2-hunter2"})).is(200);

    let (metrics, log) = (served.get("", "/metrics").text(), served.log());
    assert_holds(&metrics, r#"inquest_http_requests_total{status="200",method="GET",route="/v1/runs/{run}"} 1"#);
    assert_holds(&metrics, r#"inquest_runs_ended_total{status="complete"} 1"#);
    assert!(!metrics.contains("alice") && !metrics.contains(&run), "{metrics}");
    for private in [&key, &served.admin, &WALLET[2..], "hunter2"] {
        assert!(
            !(metrics.clone() + &log).to_lowercase().contains(&private.to_lowercase()),
            "{private} in {log}{metrics}"
        );
    }
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines.iter().any(|line| line["route"] == "/v1/runs" && line["account"] == "alice" && line["status"] == 200)
    );
}
