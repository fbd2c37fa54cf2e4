use inquest_tests::{Agent, Inquest, checksummed};
use serde_json::{Value, json};

use crate::fixtures::WALLET;

fn base() -> Agent {
    let limits = json!({"calls": 100, "time": "10s", "report_size": "64KiB"});
    Agent::new().slots(2).set("permissions/limits", limits).set("permissions/addresses/returned_by_chain", false)
}

fn diff(inquest: &Inquest, from: &Agent, to: &Agent) -> Value {
    inquest.write("from.json", from.text());
    inquest.write("to.json", to.text());
    inquest.json(&["agent", "diff", "from.json", "to.json"])
}

/// The permissions that widened, each as `kind subject`.
fn wider(diff: &Value) -> Vec<String> {
    let wider = diff["permissions"].as_array().unwrap().iter().filter(|change| change["widens"] == true);
    let wider: Vec<_> = wider.map(|it| format!("{} {}", it["kind"], it["subject"]).replace('"', "")).collect();
    assert_eq!(diff["widened"], !wider.is_empty());
    wider
}

#[test]
fn each_permission_widens_one_way_and_narrows_the_other() {
    let inquest = Inquest::new();
    let address = format!("address {}", checksummed(WALLET));
    for (path, value, expected) in [
        ("permissions/networks", json!(["local", "demo", "base"]), "network base"),
        ("permissions/tools/evm.code@1", json!({"max_calls": 0}), "tool evm.code@1"),
        ("permissions/tools/evm.storage@1/max_calls", json!(1001), "tool evm.storage@1"),
        ("permissions/addresses/declared", json!([WALLET]), &address),
        ("contract", json!({"address": WALLET}), &address),
        ("permissions/addresses/returned_by_chain", json!(true), "address returned_by_chain"),
        ("permissions/limits/calls", Value::Null, "limit calls"),
        ("permissions/limits/time", json!("1m"), "limit time"),
        ("permissions/limits/report_size", json!("1MiB"), "limit report_size"),
        ("steps", json!([{"id": "opinion", "ai": "Sum it up."}]), "model ai"),
    ] {
        let changed = base().set(path, value);
        assert_eq!(wider(&diff(&inquest, &base(), &changed)), [expected]);
        inquest.run(&["agent", "diff", "from.json", "to.json", "--fail-on-widening"]).exits(3).says(expected);
        inquest.run(&["agent", "diff", "to.json", "from.json", "--fail-on-widening"]).exits(0).says("only narrowed");
    }
}

#[test]
fn other_changes_are_listed_by_step_and_spelling_is_none() {
    let inquest = Inquest::new();
    let respelt =
        base().set("permissions/limits/time", "10000ms").set("permissions/networks", json!(["demo", "local"]));
    let same = diff(&inquest, &base(), &respelt);
    assert_eq!((&same["permissions"], &same["changes"]), (&json!([]), &json!([])));

    let read = |id: &str, slot: u8| json!({"id": id, "tool": "evm.storage", "with": {"address": Agent::SUBJECT, "slot": slot}});
    let changed =
        diff(&inquest, &base(), &base().set("steps", json!([read("new", 9), read("slot_1", 7), read("slot_0", 0)])));
    let paths: Vec<_> = changed["changes"].as_array().unwrap().iter().map(|change| &change["path"]).collect();
    assert_eq!(paths, ["steps.slot_1.with.slot", "steps.new", "steps.(order)"]);
    inquest.run(&["agent", "diff", "from.json", "to.json"]).says("unchanged").says("steps.slot_1.with.slot - 1 + 7");
}

#[test]
fn hosts_widen_only_beyond_what_was_covered() {
    let inquest = Inquest::new();
    let reading = |permission: Value| base().set("permissions/web", json!({"api.example.com": permission}));
    let earlier = reading(json!({"paths": ["/v1/prices"]}));
    let secret = json!({"paths": ["/v1/prices"], "secret": {"name": "key", "query": "k"}});
    assert_eq!(wider(&diff(&inquest, &base(), &earlier)), ["host GET api.example.com/v1/prices"]);
    for (later, expected) in [
        (reading(json!({"paths": ["/v1/prices/eth"]})), None),
        (reading(json!({"paths": ["/v1"]})), Some("host GET api.example.com/v1")),
        (reading(json!({"paths": ["/v1/prices-all"]})), Some("host GET api.example.com/v1/prices-all")),
        (reading(json!({"paths": ["/v1/prices"], "methods": ["POST"]})), Some("host POST api.example.com/v1/prices")),
        (reading(secret), Some("secret key to api.example.com, in the query parameter k")),
    ] {
        assert_eq!(wider(&diff(&inquest, &earlier, &later)), Vec::from_iter(expected));
    }
    let adapted = base().set("permissions/tools/dexscreener.pairs@1/max_calls", 1);
    assert_eq!(
        wider(&diff(&inquest, &base(), &adapted)),
        ["tool dexscreener.pairs@1", "host api.dexscreener.com, by an adapter"]
    );
}
