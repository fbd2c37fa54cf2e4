//! The MCP tools that are no agents.

use serde_json::{Value, json};

use super::{Case, World};
use crate::fixtures::TOKEN;

pub(super) fn cases(world: &World) -> Vec<Case> {
    let (served, owner) = (&world.served, &world.owner);
    let intent = super::plans::intent(world);
    let plan = served.post(owner, "/v1/plans", &json!({"intents": [intent]})).is(201)["plan"].clone();
    let needing = |scopes: &[&str], tool, arguments: Value| Case {
        tool_scopes: scopes.iter().map(ToString::to_string).collect(),
        ..Case::tool(tool, arguments)
    };
    let arguments = json!({"subject": TOKEN, "network": "demo"});
    vec![
        Case::tool("quote_run", json!({"tool": "agent_owner_private", "arguments": arguments})),
        needing(&["run", "audit"], "get_run", json!({"run": world.run})),
        needing(&["run", "audit"], "read_evidence", json!({"uri": format!("inquest://runs/{}/report", world.run)})),
        needing(
            &["run", "audit"],
            "read_evidence",
            json!({"uri": format!("inquest://runs/{}/evidence/e1", world.run)}),
        ),
        needing(&["run", "audit"], "read_evidence", json!({"uri": format!("inquest://runs/{}/bundle", world.run)})),
        Case::tool("submit_plan", json!({"intents": [intent]})),
        needing(&["run", "approve", "audit"], "get_plan", json!({"plan": plan})),
        Case::tool("run_plan_step", json!({"plan": plan, "intent": intent})),
        Case::tool("confirm_plan_step", json!({"plan": plan, "transaction": format!("0x{}", "1".repeat(64))})),
        needing(&["run", "approve"], "revoke_plan", json!({"plan": plan})),
    ]
}
