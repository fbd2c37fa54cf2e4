//! Accounts, quotes and evidence.

use serde_json::json;

use super::{Case, World};

pub(super) fn cases(world: &World) -> Vec<Case> {
    let spare = world.served.inquest.json(&["account", "create", "spare", "--scope", "audit"]);
    let (run, agent) = (world.run.as_str(), json!({"agent": world.agent}));
    let quote = json!({"agent": world.agent, "network": "demo", "inputs": {"subject": crate::fixtures::TOKEN}});
    vec![
        Case::scoped("GET /v1/account", &[]),
        Case::same("GET /v1/account/ledger"),
        Case::scoped("GET /v1/account/events", &[]),
        Case::scoped("GET /v1/accounts", &[]),
        Case::scoped("POST /v1/accounts", &[]).body(json!({"name": "new"})),
        Case::scoped("GET /v1/accounts/{account}", &["owner"]),
        Case::scoped("GET /v1/accounts/{account}/ledger", &["owner"]),
        Case::scoped("GET /v1/accounts/{account}/events", &["owner"]),
        Case::scoped("POST /v1/accounts/{account}/keys", &["spare"]).body(json!({})),
        Case::scoped("PUT /v1/accounts/{account}/scopes", &["spare"]).body(json!({"scopes": ["audit"]})),
        Case::scoped("POST /v1/accounts/{account}/credits", &["spare"]).body(json!({"amount": 1})),
        Case::scoped("PUT /v1/accounts/{account}/grants/{granted}", &["spare", "owner"]),
        Case::scoped("DELETE /v1/accounts/{account}/grants/{granted}", &["spare", "owner"]),
        Case::scoped("DELETE /v1/accounts/{account}/namespaces/{namespace}", &["spare", "other"]),
        Case::scoped("DELETE /v1/keys/{key}", &[spare["id"].as_str().unwrap()]),
        Case::hidden("POST /v1/quotes", &[]).body(quote),
        Case::hidden("POST /v1/consents", &[]).body(agent),
        Case::same("GET /v1/evidence"),
        Case::hidden("GET /v1/evidence", &[]).query(&format!("run={run}")),
        Case::same("GET /v1/evidence/runs"),
        Case::same("GET /v1/refusals"),
        Case::hidden("GET /v1/evidence/export", &[]).query("account=owner"),
        Case::hidden("GET /v1/runs/{run}/evidence", &[run]),
        Case::hidden("GET /v1/runs/{run}/evidence/{item}", &[run, "e1"]),
        Case::hidden("GET /v1/runs/{run}/evidence/{item}/raw", &[run, "e1"]),
        Case::hidden("GET /v1/runs/{run}/trace", &[run]),
        Case::hidden("GET /v1/runs/{run}/bundle", &[run]),
    ]
}
