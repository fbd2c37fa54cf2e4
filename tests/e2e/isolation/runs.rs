//! Runs, agents, secrets and the log.

use inquest_tests::Agent;
use serde_json::json;

use super::{Case, World};
use crate::fixtures::TOKEN;

pub(super) fn cases(World { served, owner, run, agent }: &World) -> Vec<Case> {
    let secret = json!({"host": "api.example.com", "value": "a-long-secret"});
    served.put(owner, "/v1/secrets/owner/key", &secret).is(200);
    served.put(owner, &format!("/v1/runs/{run}/hold"), &json!({})).is(200);
    let spare = Agent::new().slots(1).set("name", "owner/spare");
    let digest = served.publish(owner, &spare.text())["digest"].as_str().unwrap().to_owned();
    let (spare, upload) = (["owner", "spare@1.0.0"], json!({"source": spare.text()}));
    let request = |agent: &str| json!({"agent": agent, "network": "demo", "inputs": {"subject": TOKEN}});
    vec![
        Case::same("GET /v1/runs"),
        Case::same("GET /v1/runs").query(&format!("agent={agent}")),
        Case::hidden("POST /v1/runs", &[]).body(request(agent)),
        Case::hidden("POST /v1/runs", &[]).body(request(&digest)),
        Case::hidden("GET /v1/runs/{run}", &[run]),
        Case::hidden("GET /v1/runs/{run}", &[run]).query("wait=true"),
        Case::hidden("GET /v1/runs/{run}", &[&run[run.len() - 8..]]),
        Case::hidden("GET /v1/runs/{run}", &["latest"]),
        Case::hidden("GET /v1/runs/{run}/events", &[run]),
        Case::hidden("GET /v1/runs/{run}/diff", &[run]).query(&format!("from={run}")),
        Case::hidden("POST /v1/runs/{run}/expect", &[run]).body(json!({"expect": ["nothing"]})),
        Case::hidden("POST /v1/runs/{run}/cancel", &[run]),
        Case::same("GET /v1/holds"),
        Case::hidden("PUT /v1/runs/{run}/hold", &[run]).body(json!({})),
        Case::hidden("DELETE /v1/runs/{run}/hold", &[run]),
        Case::scoped("POST /v1/log/expire", &[]).body(json!({})),
        Case::same("GET /v1/agents"),
        Case::scoped("POST /v1/agents", &[]).body(upload.clone()),
        Case::same("POST /v1/agents/check").body(upload),
        Case::hidden("GET /v1/agents/{publisher}/{name}", &spare),
        Case::hidden("GET /v1/agents/{publisher}/{name}", &["-", &digest]),
        Case::hidden("GET /v1/agents/{publisher}/{name}/package", &spare),
        Case::hidden("GET /v1/agents/{publisher}/{name}/diff", &spare).query("from=inquest/balance"),
        Case::hidden("GET /v1/agents/{publisher}/{name}/diff", &["inquest", "balance"]).query("from=owner/spare"),
        Case::hidden("PUT /v1/agents/{publisher}/{name}/visibility", &spare).body(json!({"visibility": "private"})),
        Case::hidden("POST /v1/agents/{publisher}/{name}/withdraw", &spare),
        Case::same("GET /v1/secrets"),
        Case::scoped("POST /v1/log/audit", &[]),
        Case::hidden("DELETE /v1/secrets/{publisher}/{name}", &["owner", "key"]),
        // Each account has secrets of its own, whatever their names, so a refused value shows all that can differ.
        Case { kind: super::Kind::Same, ..Case::hidden("PUT /v1/secrets/{publisher}/{name}", &["owner", "key"]) }
            .body(json!({"host": "api.example.com", "value": "short"})),
    ]
}
