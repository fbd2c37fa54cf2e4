use serde_json::json;

use super::{Case, World};

pub(super) fn cases(world: &World) -> Vec<Case> {
    let add = |path, body| world.served.post(&world.owner, path, body).is(201)["id"].as_str().unwrap().to_owned();
    // The harness routes this host to a closed port on loopback.
    let new_destination = json!({"address": "https://sourcify.dev/hook"});
    let destination = add("/v1/destinations", &new_destination);
    let new_watch = json!({
        "agent": "inquest/balance",
        "network": "demo",
        "inputs": {"address": "0xde30000000000000000000000000000000000001"},
        "schedule": {"every": "1h"},
        "budget": {"credits": 1_000_000},
        "destinations": [destination],
    });
    let watch = add("/v1/watches", &new_watch);
    vec![
        Case::same("GET /v1/watches"),
        Case::hidden("POST /v1/watches", &[]).body(new_watch.clone()),
        Case::hidden("GET /v1/watches/{watch}", &[&watch]),
        Case::hidden("GET /v1/watches/{watch}/history", &[&watch]),
        Case::hidden("GET /v1/watches/{watch}/deliveries", &[&watch]),
        Case::hidden("POST /v1/watches/{watch}/check", &[&watch]),
        Case::hidden("POST /v1/watches/{watch}/pause", &[&watch]),
        Case::hidden("POST /v1/watches/{watch}/resume", &[&watch]).body(json!({})),
        Case::hidden("DELETE /v1/watches/{watch}", &[&watch]),
        Case::same("GET /v1/destinations"),
        Case::scoped("POST /v1/destinations", &[]).body(new_destination.clone()),
        Case::hidden("GET /v1/destinations/{destination}", &[&destination]),
        Case::hidden("POST /v1/destinations/{destination}/challenge", &[&destination]),
        Case::hidden("POST /v1/destinations/{destination}/verify", &[&destination]).body(json!({"code": "0"})),
        Case::hidden("DELETE /v1/destinations/{destination}", &[&destination]),
    ]
}
