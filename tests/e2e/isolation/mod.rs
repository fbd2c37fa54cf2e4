//! Every operation of the OpenAPI document, and every MCP tool, is held to two rules: each scope that it documents is
//! enforced, and a stranger's request is answered byte for byte as on a twin server where the owner has nothing.
//!
//! A new route or tool fails this test until a [`Case`] covers it.

mod accounts;
pub(crate) mod case;
mod plans;
mod runs;
mod tools;
mod watches;

use std::collections::{BTreeMap, BTreeSet};

use inquest_tests::{Agent, Answer, Inquest, Served};
use serde_json::{Value, json};

use self::case::{Case, Kind, call_mcp};
use crate::fixtures::TOKEN;

const SCOPES: [&str; 5] = ["run", "publish", "audit", "approve", "admin"];
/// All that an account can have without being the operator.
const ORDINARY: &str = "run,publish,audit,approve";
/// A route that needs no key has to be named here.
const PUBLIC: [&str; 7] =
    ["/healthz", "/readyz", "/metrics", "/openapi.json", "/v1/log/key", "/v1/log/checkpoint", "/v1/log/tile/{tile}"];

const OWNERS: &[fn(&World) -> Vec<Case>] = &[accounts::cases, plans::cases, runs::cases, tools::cases, watches::cases];

/// A server on which the account `owner` has things.
struct World {
    served: Served,
    /// Its key.
    owner: String,
    /// One of its finished runs.
    run: String,
    /// Its private agent, whose input is `subject`.
    agent: String,
}

fn installation() -> Inquest {
    Inquest::new()
}

impl World {
    fn new() -> Self {
        let served = installation().serve();
        let (owner, agent) = (served.account("owner", ORDINARY), "owner/private".to_owned());
        served.publish(&owner, &Agent::new().slots(1).set("name", agent.as_str()).text());
        let request = json!({"agent": agent, "network": "demo", "inputs": {"subject": TOKEN}});
        let run = served.post(&owner, "/v1/runs?wait=true", &request).is(200)["run"].as_str().unwrap().to_owned();
        Self { served, owner, run, agent }
    }
}

/// Each operation that takes a key, with the scopes of which it needs one. None means that any key will do.
fn guarded_operations(served: &Served) -> BTreeMap<String, Vec<String>> {
    let document = served.get("", "/openapi.json").is(200);
    let mut operations = BTreeMap::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            let Some(ways) = operation["security"].as_array() else {
                assert!(method == "get" && PUBLIC.contains(&path.as_str()), "{method} {path} needs no key");
                continue;
            };
            let scopes = ways.iter().filter_map(|way| way["key"][0].as_str().map(str::to_owned));
            operations.insert(format!("{} {path}", method.to_uppercase()), scopes.collect());
        }
    }
    operations
}

/// Everything but the time and the request's id.
fn as_seen(answer: &Answer) -> String {
    let headers = answer.headers.iter().filter(|(name, _)| !["date", "x-request-id"].contains(&name.as_str()));
    format!("{} {:?} {}", answer.status, headers.collect::<Vec<_>>(), answer.text())
}

#[test]
fn every_route_and_tool_hides_other_accounts_and_enforces_its_scope() {
    let (world, twin) = (World::new(), installation().serve());
    let (served, operations) = (&world.served, guarded_operations(&world.served));
    let mut cases: Vec<_> = OWNERS.iter().flat_map(|cases| cases(&world)).collect();
    let mut faults = Vec::new();

    // The owner lists the tools, so that its private agent is among them. An agent's tool needs no case of its own.
    let tools = call_mcp(served, &world.owner, "tools/list", json!({}));
    let tools: Value = serde_json::from_str(tools.text().lines().last().unwrap().trim_start_matches("data:")).unwrap();
    let tools =
        tools["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().to_owned());
    let agents = served.get(&world.owner, "/v1/agents").is(200);
    let plain = |name: &str| name.replace(|character: char| !character.is_alphanumeric(), "");
    let agents: Vec<_> =
        agents["items"].as_array().unwrap().iter().map(|agent| agent["name"].as_str().unwrap()).collect();
    let mut wanted: BTreeSet<_> = operations.keys().cloned().collect();
    for tool in tools {
        match agents.iter().find(|agent| plain(agent) == plain(tool.trim_start_matches("agent_"))) {
            Some(agent) if agent.starts_with("inquest/") => cases.push(Case::built_in_tool(&tool)),
            Some(_) => cases.push(Case::tool(&tool, json!({"subject": TOKEN, "network": "demo"}))),
            None => {}
        }
        wanted.insert(tool);
    }
    let covered: BTreeSet<_> = cases.iter().map(|case| case.name.clone()).collect();
    faults.extend(wanted.symmetric_difference(&covered).map(|name| format!("{name}: has no case, or does not exist")));
    cases.retain(|case| wanted.contains(&case.name));

    let strangers = [served, &twin].map(|served| (served, served.account("stranger", ORDINARY)));
    for case in cases.iter().filter(|case| case.kind != Kind::Scoped) {
        let [here, there] = strangers.each_ref().map(|(served, key)| case.send(served, key));
        if as_seen(&here) != as_seen(&there) {
            faults.push(format!(
                "{}: a stranger sees\n  {}\ninstead of\n  {}",
                case.name,
                as_seen(&here),
                as_seen(&there)
            ));
        }
        if case.kind == Kind::Hidden && !case.is_not_found(&here) {
            faults.push(format!("{}: a stranger gets {}", case.name, here.text()));
        }
    }

    let mut keys = BTreeMap::new();
    for case in &cases {
        let needed = operations.get(&case.name).cloned().unwrap_or_else(|| case.tool_scopes.clone());
        if case.kind == Kind::Scoped && case.name.contains('{') && needed != ["admin"] {
            faults.push(format!("{}: names an object, so its case has to be `hidden`", case.name));
        }
        for key in ["", "inq_unknown"] {
            case.send(served, key).fails(401, "unauthenticated");
        }
        // The owner's own key, with every scope but those that would do.
        let others =
            SCOPES.into_iter().filter(|scope| !needed.iter().any(|it| it == scope)).collect::<Vec<_>>().join(",");
        if !needed.is_empty() {
            let answer = case.send(served, keys.entry(others).or_insert_with_key(|scopes| key_with(served, scopes)));
            if !case.is_forbidden(&answer) {
                faults.push(format!("{}: without {needed:?}, a key gets {}", case.name, answer.text()));
            }
        }
    }

    // Last, since these change things. They show that the requests above were sound.
    for case in &cases {
        let needed = operations.get(&case.name).cloned().unwrap_or_else(|| case.tool_scopes.clone());
        for (turn, scope) in needed.into_iter().enumerate() {
            let answer =
                case.send(served, keys.entry(scope.clone()).or_insert_with_key(|scope| key_with(served, scope)));
            if case.is_forbidden(&answer) || (turn == 0 && case.kind == Kind::Hidden && case.is_not_found(&answer)) {
                faults.push(format!("{}: with {scope}, the owner gets {}", case.name, answer.text()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!("{} operations and {} tools, in {} cases", operations.len(), wanted.len() - operations.len(), cases.len());
}

/// A key of the owner with just these scopes.
fn key_with(served: &Served, scopes: &str) -> String {
    served.inquest.json(&["account", "scopes", "owner", &SCOPES.join(",")]);
    served.inquest.json(&["account", "key", "owner", "--scope", scopes])["key"].as_str().unwrap().to_owned()
}
