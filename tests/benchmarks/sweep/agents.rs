//! Creators' agents: running them, and writing them.

use inquest_tests::Agent;
use serde_json::{Value, json};

use super::stand::Stand;

pub(super) const TOKEN: &str = "0xde30000000000000000000000000000000000001";
const SUBJECT: (&str, &str) = ("subject", TOKEN);

fn transform(id: &str, name: &str, with: Value) -> Value {
    json!({"id": id, "transform": name, "with": with})
}

fn each(id: &str, count: usize, steps: Value) -> Value {
    json!({"id": id, "for_each": Vec::from_iter(1..=count), "max": count, "steps": steps})
}

fn run(stand: &Stand, agent: &Agent, is_audited: bool) {
    stand.inquest.write("agent.json", agent.clone().set("permissions/limits/report_size", "8MiB").text());
    stand.command("agent publish", &["agent", "publish", "agent.json"]);
    let run = if is_audited { Stand::run_and_audit } else { Stand::run };
    let report = run(stand, "acme/probe", "demo", SUBJECT);
    assert_eq!(report["status"], "complete", "{}", report["findings"]);
}

/// Each step reads the slot that follows from the one before, in a round of its own, and has a finding.
pub(super) fn chain(steps: usize) -> Agent {
    let finding =
        |at| json!({"check": format!("acme.slot_{at}"), "title": format!("It holds {{{{slot_{at}.value}}}}")});
    let agent = (1..steps).fold(Agent::new().slots(1), |agent, at| {
        let with = json!({"address": Agent::SUBJECT, "slot": at});
        let when = format!("{{{{slot_{}.value}}}} is_not_empty", at - 1);
        agent.push(json!({"id": format!("slot_{at}"), "tool": "evm.storage", "when": when, "with": with}))
    });
    agent.set("findings", (0..steps).map(finding).collect::<Value>())
}

pub(super) fn steps(stand: &Stand, count: usize) {
    run(stand, &chain(count), true);
}

pub(super) fn calls(stand: &Stand, count: usize) {
    let read = json!({"id": "read", "tool": "evm.storage", "with": {"address": Agent::SUBJECT, "slot": "{{item}}"}});
    let agent = Agent::new().push(each("slots", count, json!([read])));
    run(stand, &agent.set("permissions/tools/evm.storage@1/max_calls", count), true);
}

pub(super) fn passes(stand: &Stand, count: usize) {
    let square = transform("square", "math", json!({"expression": "{{item}} ** 2 / 7"}));
    run(stand, &Agent::new().push(each("outer", count / 100, json!([each("inner", 100, json!([square]))]))), true);
}

pub(super) fn transforms(stand: &Stand, rows: usize) {
    let script = format!(
        "export default () => ({{ rows: Array.from({{ length: {rows} }}, (_, at) => \
         ({{ name: `pool ${{at}}`, size: `${{at * 7919 % 10007}}000000000000000000` }})) }})"
    );
    let steps = [
        transform("large", "filter", json!({"list": "{{made.rows}}", "where": "{{item.size}} > 1e20"})),
        transform("ranked", "sort", json!({"list": "{{large.value}}", "by": "{{item.size}}"})),
        transform("labels", "map", json!({"list": "{{ranked.value}}", "to": "{{item.name}}: {{item.size}}"})),
        transform("line", "concatenate", json!({"list": "{{labels.value}}"})),
        transform("sum", "aggregate", json!({"list": "{{made.rows}}", "operation": "sum", "of": "{{item.size}}"})),
        transform("names", "json_path", json!({"from": "{{made.rows}}", "path": "$[*].name"})),
    ];
    run(stand, &steps.into_iter().fold(Agent::new().guest("made", "script", &script, json!({})), Agent::push), false);
}

/// Fractions that agree in their first 290 digits are the dearest to compare.
pub(super) fn fractions(stand: &Stand, count: usize) {
    let digits: String = (1..=290_u32).filter_map(|at| char::from_digit(at * at * 7919 % 10007 % 10, 10)).collect();
    let list: Vec<_> = (0..count).map(|at| format!("0.{digits}{}1", at * 7919 % 10007)).collect();
    run(stand, &Agent::new().push(transform("ranked", "sort", json!({"list": list}))), false);
}

pub(super) fn scripts(stand: &Stand, count: usize) {
    let script =
        json!({"id": "twice", "script": "export default (it) => ({ value: 2 * it.at })", "with": {"at": "{{item}}"}});
    run(stand, &Agent::new().push(each("all", count, json!([script]))), false);
}

pub(super) fn module(stand: &Stand, functions: usize) {
    // No cache holds a module with this text in it.
    let mark = stand.inquest.home().display();
    let function =
        |at| format!("(func (param i32) (result i32) local.get 0 {})", format!("i32.const {at} i32.mul ").repeat(20));
    let module = format!(
        r#"(module (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
           (memory (export "memory") 1) (data (i32.const 0) "\08\00\00\00\02\00\00\00{{}}{mark}") {}
           (func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 999)))))"#,
        (0..functions).map(function).collect::<String>()
    );
    stand.inquest.write("guest.wat", module);
    run(stand, &Agent::new().guest("guest", "module", "guest.wat", json!({})), false);
}

pub(super) fn authoring(stand: &Stand, steps: usize) {
    let (first, second) = (chain(steps).text(), chain(steps + 1).set("version", "1.1.0").text());
    let case =
        |at| json!({"name": format!("Case {at}"), "inputs": {"subject": TOKEN}, "expect": {"status": "complete"}});
    stand.inquest.write("agent.json", &first);
    stand.inquest.write("agent.test.json", json!({"cases": (0..3).map(case).collect::<Value>()}).to_string());
    stand.command("agent check", &["agent", "check", "agent.json"]);
    stand.command("agent test", &["agent", "test", "agent.json"]);
    stand.command("agent publish", &["agent", "publish", "agent.json"]);
    stand.publish(&second);
    stand.command("agent diff", &["agent", "diff", "acme/probe@1.0.0", "acme/probe@1.1.0"]);
    stand.command("agent new", &["agent", "new", "--from", "acme/probe", "-o", "copy.json"]);
    stand.post("check", "/v1/agents/check", &json!({"source": first}));
    stand.get("diff", "/v1/agents/acme/probe@1.1.0/diff?from=acme/probe@1.0.0");
    stand.post("quote", "/v1/quotes", &json!({"agent": "acme/probe", "network": "demo", "inputs": {"subject": TOKEN}}));
    stand.page("agent", "/agents/acme/probe");
    stand.page("builder", "/builder/edit?from=acme/probe");
    // A browser sends every field of every block.
    let ids: Vec<_> = (0..steps).map(|at| (format!("set:/steps/{at}/id"), format!("slot_{at}"))).collect();
    for act in ["check", "least", "try"] {
        let mut fields = vec![("base", first.as_str()), ("source", &first), ("input.subject", TOKEN), ("act", act)];
        fields.extend(ids.iter().map(|(name, id)| (name.as_str(), id.as_str())));
        stand.form(&format!("builder, {act}"), "/builder/edit", &fields);
    }
}
