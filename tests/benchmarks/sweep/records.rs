//! What grows with use: agents, versions, runs, watches and plans.

use inquest_tests::{Agent, Anvil};
use serde_json::{Value, json};

use super::{
    agents::{TOKEN, chain},
    chains::accounts,
    stand::Stand,
};

const STEPS: usize = 10;

pub(super) fn catalogue(stand: &Stand, agents: usize) {
    (0..agents).for_each(|at| stand.publish(&chain(STEPS).set("name", format!("acme/probe-{at}")).text()));
    browse(stand, "acme/probe-0");
}

pub(super) fn versions(stand: &Stand, versions: usize) {
    (0..versions).for_each(|at| stand.publish(&chain(STEPS).set("version", format!("1.{at}.0")).text()));
    browse(stand, "acme/probe");
}

fn browse(stand: &Stand, agent: &str) {
    stand.command("agent list", &["agent", "list"]);
    stand.get("a page of agents", "/v1/agents");
    stand.mcp("a page of tools", "tools/list", &json!({}));
    stand.page("catalogue", "/agents");
    stand.page("agent", &format!("/agents/{agent}"));
    stand.page("new watch", "/watches/new");
    stand.page("home", "/");
    stand.post("run", "/v1/runs?wait=true", &json!({"agent": agent, "network": "demo", "inputs": {"subject": TOKEN}}));
}

fn balance(address: &str) -> Value {
    json!({"agent": "inquest/balance", "network": "demo", "inputs": {"address": address}})
}

pub(super) fn evidence(stand: &Stand, runs: usize) {
    let accounts = accounts(runs);
    accounts.iter().for_each(|account| drop(stand.prepare("/v1/runs?wait=true", &balance(account))));
    stand.command("evidence list", &["evidence", "list"]);
    stand.command("evidence search", &["evidence", "search", "--address", &accounts[0]]);
    stand.command("evidence archive", &["evidence", "archive", "archive"]);
    stand.command("log audit", &["log", "audit"]);
    stand.get("runs", "/v1/runs");
    stand.get("search", &format!("/v1/evidence?address={}", accounts[0]));
    stand.mcp("resources", "resources/list", &json!({}));
    stand.page("runs", "/runs");
    stand.page("audit", "/audit");
    stand.page("account", "/account");
}

pub(super) fn watches(stand: &Stand, count: usize) {
    let add = |account: &String| {
        let mut watch = balance(account);
        watch["schedule"] = json!({"every": "1h"});
        stand.prepare("/v1/watches", &watch)["id"].as_str().unwrap().to_owned()
    };
    let watches: Vec<_> = accounts(count).iter().map(add).collect();
    stand.command("watch list", &["watch", "list"]);
    stand.command("watch history", &["watch", "history", &watches[0]]);
    stand.get("list", "/v1/watches?limit=1000");
    stand.page("list", "/watches");
    stand.page("watch", &format!("/watches/{}", watches[0]));
}

pub(super) fn plans(stand: &Stand, intents: usize) {
    let token = stand.anvil.deploy("EffectsPermit", &[]);
    let with = json!({
        "from": Anvil::SENDER, "address": token, "function": "transfer(address,uint256)", "args": [Agent::SUBJECT, 5],
    });
    let agent = Agent::new().step("pay", "evm.transaction", with);
    stand.publish(&agent.set("permissions/addresses/declared", json!([Anvil::SENDER, token])).text());
    let intent = |account: &String| {
        let run = json!({"agent": "acme/probe", "network": "local", "inputs": {"subject": account}});
        stand.prepare("/v1/runs", &run)["intent"].take()
    };
    let request = json!({"intents": accounts(intents).iter().map(intent).collect::<Value>()});
    let plan = stand.prepare("/v1/plans", &request);
    let plan = plan["plan"].as_str().unwrap();
    stand.post("submit", "/v1/plans", &request);
    stand.command("plan show", &["plan", "show", plan]);
    stand.get("a page of one", "/v1/plans?limit=1");
    stand.mcp("get_plan", "tools/call", &json!({"name": "get_plan", "arguments": {"plan": plan}}));
    stand.page("plan", &format!("/plans/{plan}"));
}
