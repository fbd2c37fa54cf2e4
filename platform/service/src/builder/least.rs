//! The least permissions under which a declaration's steps can run.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use inquest_declaration::{Survey, ToolDescription};
use inquest_policies::{
    Address, Capability, Catalogue, Family, Network, Subject, ToolId, is_precompile, parse_integer,
};
use serde_json::{Map, Value, json};

use super::{Palette, field_text};
use crate::{Agent, ServiceError};

/// These make the same few reads whatever the chain answers, and reach no address but their own.
const PLAIN_CHAIN_TOOLS: [&str; 10] = [
    "evm.account",
    "evm.block",
    "evm.call",
    "evm.code",
    "evm.logs",
    "evm.receipt",
    "evm.storage",
    "evm.token",
    "evm.transaction",
    "solana.account",
];
/// The smallest page of a source that pages.
const ROWS_PER_PAGE: u64 = 50;
/// A tool with such a budget takes longer, and reports more, than the default limits allow.
const DEEP_CALLS: u64 = 1000;

type Budgets = IndexMap<ToolId, (&'static ToolDescription, u64)>;

/// The whole `permissions` section. What the steps cannot tell is kept: networks that fit, secrets, time and size.
pub(super) fn permissions(document: &Value) -> Result<Value, ServiceError> {
    let survey = Survey::of(&document.to_string(), Palette::new().tools);
    let old = |pointer: &str| document.pointer(&format!("/permissions{pointer}")).cloned();
    let budgets = budgets(document.get("steps"), &survey, false)?;
    let tools = || budgets.values().map(|(tool, _)| *tool);
    let networks = networks(old("/networks"), &tools().filter_map(|tool| tool.capability.family()).collect());

    let is_fixed = |address: &Address| {
        let mut own = networks.iter().filter(|network| network.family() == address.family());
        is_precompile(address) || own.all(|network| network.label(*address).is_some())
    };
    let written = survey.addresses.iter().copied().filter(|address| !is_fixed(address));
    let declared: IndexSet<_> = written.chain(default_addresses(document)).map(|it| it.to_string()).collect();
    let follows = survey.passes_on_addresses || tools().any(explores);
    let addresses = [
        (!declared.is_empty()).then(|| ("declared", Value::from_iter(declared))),
        follows.then(|| ("returned_by_chain", true.into())),
    ];

    let calls = tools().map(|tool| calls_of(tool, &Value::Null)).collect::<Result<Vec<_>, _>>()?;
    let is_deep = calls.iter().any(|calls| *calls >= DEEP_CALLS);
    let limit = |key, deep: &str| Some((key, old(&format!("/limits/{key}")).or_else(|| is_deep.then(|| deep.into()))?));
    let grants = budgets.iter().map(|(id, (_, calls))| (id.to_string(), json!({ "max_calls": calls })));
    let is_web_only =
        old("/networks").is_none() && tools().all(|it| it.capability == Capability::Web && it.hosts.is_empty());
    let sections = [
        (!is_web_only).then(|| ("networks", networks.iter().map(|network| network.id.as_str()).collect())),
        section("addresses", addresses.into_iter().flatten().collect()),
        section("web", hosts(&survey, old("/web"))),
        Some(("tools", grants.collect())),
        section("limits", [limit("time", "2m"), limit("report_size", "8MiB")].into_iter().flatten().collect()),
    ];
    Ok(sections.into_iter().flatten().collect())
}

/// What one step may need. Where that depends on the chain, it is what suffices the built-in agents.
pub(super) fn calls_of(tool: &ToolDescription, step: &Value) -> Result<u64, ServiceError> {
    let name = if tool.id.name == "evm.trace" { "evm.simulate" } else { &tool.id.name };
    let built_in = Agent::all_built_in()?;
    let grants = built_in.iter().flat_map(|agent| &agent.declaration.permissions.tools);
    let most = grants.filter(|(id, _)| id.name == name).map(|(_, grant)| grant.max_calls).max();
    let rows = step.pointer("/with/limit").and_then(|limit| u64::try_from(parse_integer(limit).ok()?).ok());
    Ok(match most.filter(|_| !PLAIN_CHAIN_TOOLS.contains(&name)) {
        Some(calls) => calls.into(),
        None if tool.parameters.iter().any(|it| it.name == "limit") => rows.unwrap_or(1).div_ceil(ROWS_PER_PAGE) + 1,
        // It reads each address among its arguments, and any of them may be one.
        None if name == "evm.transaction" => {
            u64::from(tool.least_calls) + step.pointer("/with/args").map_or(0, |args| leaves(args).len() as u64)
        }
        None => tool.least_calls.max(1).into(),
    })
}

fn explores(tool: &ToolDescription) -> bool {
    tool.capability.family().is_some() && !PLAIN_CHAIN_TOOLS.contains(&tool.id.name.as_str())
}

fn budgets(steps: Option<&Value>, survey: &Survey, is_looped: bool) -> Result<Budgets, ServiceError> {
    let mut total = Budgets::new();
    for step in steps.and_then(Value::as_array).into_iter().flatten() {
        let mut own = budgets(step.get("then"), survey, is_looped)?;
        // One run takes one branch, but the passes of a loop can take both.
        join(
            &mut own,
            budgets(step.get("else"), survey, is_looped)?,
            if is_looped { u64::saturating_add } else { u64::max },
        );
        join(&mut own, budgets(step.get("steps"), survey, true)?, u64::saturating_add);
        if let Some(name) = step.get("tool") {
            let id = step.get("id").map(field_text).unwrap_or_default();
            let (tool, passes) = Palette::new().tool(&field_text(name)).zip(survey.passes(&id)).ok_or_else(|| {
                ServiceError::invalid(format!("what the step {id:?} needs cannot be told while it has problems"))
                    .with_hint("mend them first")
            })?;
            own.insert(tool.id.clone(), (tool, calls_of(tool, step)?.saturating_mul(passes)));
        }
        join(&mut total, own, u64::saturating_add);
    }
    Ok(total)
}

fn join(budgets: &mut Budgets, others: Budgets, combine: fn(u64, u64) -> u64) {
    for (id, (tool, calls)) in others {
        let (_, known) = budgets.entry(id).or_insert((tool, 0));
        *known = combine(*known, calls);
    }
}

/// The declared networks that a tool can read, and the usual ones of each family that then has none.
fn networks(old: Option<Value>, families: &IndexSet<Family>) -> Vec<&'static Network> {
    let find = |name: &str| Catalogue::built_in().find(name).ok();
    let old = old.iter().filter_map(Value::as_array).flatten().filter_map(|name| find(&field_text(name)));
    let mut networks: Vec<_> = old.filter(|it| families.is_empty() || families.contains(&it.family())).collect();
    for family in families {
        if networks.iter().all(|network| network.family() != *family) {
            let usual = if *family == Family::Evm { ["ethereum", "demo"] } else { ["solana", "demo-solana"] };
            networks.extend(usual.into_iter().filter_map(find));
        }
    }
    networks
}

fn default_addresses(document: &Value) -> Vec<Address> {
    let inputs = document.get("inputs").and_then(Value::as_object).into_iter().flat_map(Map::values);
    let is_of_addresses = |input: &&Value| {
        ["type", "items"].iter().any(|key| input.get(key).is_some_and(|it| it.to_string().contains("address")))
    };
    let defaults = inputs.filter(is_of_addresses).filter_map(|input| input.get("default")).flat_map(leaves);
    defaults.filter_map(|value| Some(value.as_str()?.parse::<Subject>().ok()?.address)).collect()
}

fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(elements) => elements.iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

fn hosts(survey: &Survey, old: Option<Value>) -> Value {
    let mut hosts = BTreeMap::<String, (IndexSet<String>, IndexSet<String>)>::new();
    for request in &survey.requests {
        let (paths, methods) = hosts.entry(request.host().to_string()).or_default();
        paths.insert(request.narrowest_prefix().to_string());
        methods.insert(request.method().to_string());
    }
    let permission = |(host, (paths, methods)): (String, _)| {
        let secret = old.as_ref().and_then(|old| old.get(&host)?.get("secret").cloned());
        let lists = [("paths", Value::from_iter(paths)), ("methods", Value::from_iter(methods))];
        (host, lists.into_iter().chain(secret.map(|secret| ("secret", secret))).collect::<Value>())
    };
    hosts.into_iter().map(permission).collect()
}

fn section(key: &'static str, value: Value) -> Option<(&'static str, Value)> {
    value.as_object().is_some_and(|fields| !fields.is_empty()).then_some((key, value))
}

#[cfg(test)]
mod tests {
    use inquest_agents::TEMPLATES;
    use inquest_declaration::Outline;

    use super::*;
    use crate::{Edit, Sketch};

    fn least(source: &str) -> Value {
        permissions(&Outline::read("test", source).unwrap().value).unwrap()
    }

    #[test]
    fn each_template_gets_the_budgets_and_scope_that_it_was_written_with() {
        for template in TEMPLATES {
            let (sketch, _) = Sketch::new(template.source).edited(vec![Edit::LeastPermissions]).unwrap();
            let [written, worked] =
                [template.source, sketch.source()].map(|text| Agent::from_text("test", text.into()).unwrap());
            assert!(worked.doomed.is_none(), "{}", sketch.source());
            let [written, worked] = [written, worked].map(|agent| agent.declaration.permissions);
            assert_eq!(
                (worked.tools, worked.returned_by_chain),
                (written.tools, written.returned_by_chain),
                "{}",
                template.name
            );
        }
    }

    #[test]
    fn a_tool_that_explores_gets_no_less_than_any_built_in_agent_grants_it() {
        for agent in Agent::all_built_in().unwrap() {
            for (id, grant) in &agent.declaration.permissions.tools {
                let tool = Palette::new().tool(&id.to_string()).unwrap();
                let calls = calls_of(tool, &Value::Null).unwrap();
                assert!(!explores(tool) || id.name == "evm.trace" || calls >= grant.max_calls.into(), "{id}");
            }
        }
    }

    #[test]
    fn branches_addresses_and_hosts_get_no_more_than_they_use() {
        let source = r#"
name: a/b
version: 1.0.0
inputs: { coin: { type: string } }
permissions:
  networks: [base, solana]
  addresses: { returned_by_chain: true }
  web: { api.example.com: { secret: { name: key, query: key } }, unused.example.com: {} }
  tools: { evm.logs@1: { max_calls: 9 } }
  limits: { calls: 99, time: 5s }
steps:
  - id: side
    if: "{{input.coin}} == eth"
    then: [{ id: one, tool: evm.code, with: { address: 0x1111111111111111111111111111111111111111 } }]
    else: [{ id: two, tool: evm.code, with: { address: 0x0000000000000000000000000000000000000001 } }]
  - { id: price, tool: web.request, with: { url: "https://api.example.com/v1/{{input.coin}}/price" } }
"#;
        let secret = json!({ "name": "key", "query": "key" });
        let expected = json!({
            "networks": ["base"],
            "addresses": { "declared": ["0x1111111111111111111111111111111111111111"] },
            "web": { "api.example.com": { "paths": ["/v1/*/price"], "methods": ["GET"], "secret": secret } },
            "tools": { "evm.code@1": { "max_calls": 1 }, "web.request@1": { "max_calls": 1 } },
            "limits": { "time": "5s" },
        });
        assert_eq!(least(source), expected);
    }
}
