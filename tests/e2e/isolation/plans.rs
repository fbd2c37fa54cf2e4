use serde_json::{Value, json};

use super::{Case, World};
use crate::fixtures::{TOKEN, log_key};

/// An intent to run the owner's private agent.
pub(super) fn intent(world: &World) -> Value {
    let World { served, owner, .. } = world;
    let agent = served.get(owner, &format!("/v1/runs/{}", world.run)).is(200)["agent"].clone();
    let key = log_key(&served.inquest);
    json!({
        "instance": key.split('+').next(),
        "function": agent["name"],
        "version": agent["version"],
        "digest": agent["digest"],
        "network": "demo",
        "arguments": {"subject": TOKEN},
    })
}

pub(super) fn cases(world: &World) -> Vec<Case> {
    let (World { served, owner, .. }, intent) = (world, intent(world));
    let request = json!({"intents": [intent]});
    let plan = served.post(owner, "/v1/plans", &request).is(201);
    let plan = &[plan["plan"].as_str().unwrap()];
    vec![
        Case::hidden("POST /v1/plans", &[]).body(request),
        Case::same("GET /v1/plans"),
        Case::hidden("GET /v1/plans/{plan}", plan),
        Case::hidden("POST /v1/plans/{plan}/approve", plan),
        Case::hidden("POST /v1/plans/{plan}/reject", plan),
        Case::hidden("POST /v1/plans/{plan}/receipt", plan).body(json!({"transaction": format!("0x{:064x}", 1)})),
        Case::hidden("POST /v1/plans/{plan}/start", plan).body(json!({"intent": intent})),
        Case::hidden("POST /v1/plans/{plan}/revoke", plan),
    ]
}
