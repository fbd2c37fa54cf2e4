//! JavaScript as creators write it.

use inquest_tests::{finding, refused_rules, step_output};

use super::*;
use crate::fixtures::{STRANGER, WALLET};

#[test]
fn a_finding_built_on_a_script_is_the_creators_and_cites_the_reads_behind_it() {
    let agent = agent()
        .call("held", "balanceOf(address) returns (uint256)", json!([WALLET]))
        .set("permissions/addresses/declared", json!([WALLET]))
        .guest(
            "whale",
            "script",
            "export default (input) => ({ large: BigInt(input.held) > 10n ** 18n, next: BigInt(input.held) + 1n })",
            json!({"held": "{{held.value}}"}),
        )
        .set(
            "findings",
            json!([{"check": "owner.share", "when": "{{whale.large}}", "severity": "medium", "title": "Large"}]),
        );
    let report = report(&agent, &Inquest::new());
    let held: u128 = step_output(&report, "held")["value"].as_str().unwrap().parse().unwrap();
    assert_eq!(*step_output(&report, "whale"), json!({"large": true, "next": (held + 1).to_string()}));
    let share = finding(&report, "owner.share");
    assert_eq!([&report["status"], &share["outcome"], &share["origin"]], ["complete", "found", "creator"]);
    assert_eq!(share["evidence"], step(&report, "held")["evidence"]);
}

#[test]
fn every_call_starts_afresh_and_gives_the_same() {
    let source = "export default async () => ({
        calls: globalThis.calls = (globalThis.calls ?? 0) + 1, now: new Date().toISOString(), random: Math.random(),
        offset: new Date().getTimezoneOffset(), host: [typeof fetch, typeof process, typeof require, typeof setTimeout],
        logged: console.log('nowhere') ?? null })";
    let agent = with_scripts(agent(), &[("first", source), ("second", source)]);
    let (one, other) = (report(&agent, &Inquest::new()), report(&agent, &Inquest::new().with_env("TZ", "Asia/Tokyo")));
    let output = step_output(&one, "first");
    assert_eq!(json!([output["calls"], output["now"], output["offset"]]), json!([1, "1970-01-01T00:00:00.000Z", 0]));
    assert_eq!(output["host"], json!(vec!["undefined"; 4]));
    assert_eq!(step_output(&one, "second"), output);
    assert_eq!(step(&one, "second")["fuel"], step(&one, "first")["fuel"]);
    assert_eq!(one["steps"], other["steps"]);
}

#[test]
fn a_faulty_script_names_its_fault() {
    let faults = [
        ("throws", "export default () => {\n  throw new Error('no pool');\n}", "Error: no pool, at line 2"),
        ("syntax", "export default () => {\n\n  return );\n}", "at line 3"),
        ("constant", "export default 5", "must export a function"),
        ("nothing", "export default () => {}", "returned nothing"),
        ("nan", "export default () => ({ share: 0 / 0 })", "NaN at \"share\""),
        ("set", "export default () => ({ owners: new Set([1]) })", "holds a Set"),
    ];
    let agent = with_scripts(agent(), &faults.map(|(id, source, _)| (id, source)));
    let report = report(&with_scripts(agent, &[("inexact", "export default () => 2 ** 53")]), &Inquest::new());
    faults.iter().for_each(|(id, _, phrase)| assert_fails(&report, id, "exception", phrase));
    assert_eq!(finding(&report, "inquest.script")["origin"], "creator");
    assert_fails(&report, "inexact", "result", "too large to be exact");
}

#[test]
fn checking_and_publishing_refuse_a_script_that_cannot_load() {
    let inquest = Inquest::new();
    for (source, phrase) in [
        ("export default () => )", "the script of step `guest` threw SyntaxError"),
        ("import fs from 'node:fs'; export default () => 1", "node:fs"),
        ("score.js", "a script must be a text that exports a function"),
    ] {
        inquest.write("agent.json", with_scripts(agent(), &[("guest", source)]).text());
        for command in ["check", "publish"] {
            inquest.run(&["agent", command, "agent.json"]).exits(2).says(phrase);
        }
    }
}

#[test]
fn output_admits_no_address_and_is_never_evaluated() {
    let source = format!("export default () => ({{ address: '{STRANGER}', text: '{{{{input.subject}}}}' }})");
    let agent = with_scripts(agent(), &[("guest", &source)])
        .step("read", "evm.account", json!({"address": "{{guest.address}}"}))
        .guest("again", "script", "export default (input) => input", json!({"text": "{{guest.text}}"}));
    let report = report(&agent, &Inquest::new());
    assert_eq!(refused_rules(&report), ["read: address_scope"]);
    assert_eq!(step_output(&report, "again")["text"], "{{input.subject}}");
}

#[test]
fn the_operator_can_switch_guests_off() {
    let inquest = Inquest::new().with_policy("wasm_transforms = false").with_env("INQUEST_SCRIPT_ENGINE", "missing");
    let agent = with_scripts(agent().slots(1), &[("script", "export default () => 1")]);
    let report = report(&with_modules(agent, &inquest, &[("module", echo())]), &inquest);
    assert_eq!(refused_rules(&report), ["script: wasm_transforms", "module: wasm_transforms"]);
    assert_fails(&report, "module", "refused", "the operator's policy");
    assert_eq!([&report["status"], &step(&report, "slot_0")["status"]], ["partial", "done"]);
    inquest.assert_replays(&report);
}
