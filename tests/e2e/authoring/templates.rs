use inquest_agents::{BUILT_IN, TEMPLATES};
use inquest_tests::{Agent, Inquest, step_output};
use serde_json::json;

use super::with_whale;
use crate::fixtures::{TOKEN, assert_holds};

/// Writes `{"seven":7}`.
const MODULE: &str = r#"(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\10\00\00\00\0b\00\00\00")
  (data (i32.const 16) "{\"seven\":7}")
  (func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;

#[test]
fn every_template_passes_its_cases_and_can_be_published() {
    let inquest = Inquest::new();
    assert_eq!(inquest.json(&["agent", "templates"]).as_array().unwrap().len(), TEMPLATES.len());
    for template in TEMPLATES.iter().map(|template| template.name) {
        let file = format!("{template}.yaml");
        inquest.run(&["agent", "new", "--template", template]).exits(0).says(&file);
        inquest.run(&["agent", "test", &file]).exits(0).says(" 0 failed");
        inquest.run(&["agent", "publish", &file]).exits(0);
        assert_holds(include_str!("../../../docs/authoring.md"), &format!("| `{template}`"));
    }
}

#[test]
fn a_copy_of_each_built_in_agent_passes_its_cases() {
    let inquest = Inquest::new();
    for agent in BUILT_IN.iter().filter(|agent| agent.tests.is_some()) {
        let made = inquest.json(&["agent", "new", "--from", agent.name]);
        let file = made["files"][0].as_str().unwrap();
        inquest.run(&["agent", "test", file]).exits(0).says(" 0 failed");
        let (name, rest) = (agent.name.replace("inquest/", "example/"), agent.source.splitn(3, '\n').last().unwrap());
        assert_eq!(inquest.read(file), format!("name: {name}\nversion: 1.0.0\n{rest}"));
    }
    inquest.run(&["agent", "test", "inquest/balance"]).exits(0).says("2 passed");
}

#[test]
fn a_copy_brings_its_modules_and_starts_at_the_first_version() {
    let inquest = Inquest::new();
    inquest.write("seven.wat", MODULE);
    let agent = Agent::new().set("version", "3.1.4").set("steps", json!([{"id": "seven", "module": "seven.wat"}]));
    inquest.write("probe.json", agent.text());
    inquest.run(&["agent", "publish", "probe.json"]).exits(0);
    inquest.write("seven.wat", "no longer the module");

    assert_holds(inquest.error(&["agent", "new", "me/copy", "--from", "acme/probe"], 2), "seven.wat exists already");
    let made = inquest.json(&["agent", "new", "me/copy", "--from", "acme/probe@3", "-o", "sub/"]);
    let files = ["sub/copy.json", "sub/copy.test.yaml", "sub/seven.wat"];
    assert_eq!(made, json!({"name": "me/copy", "version": "1.0.0", "files": files}));
    assert_eq!(inquest.read("sub/seven.wat"), MODULE);

    let subject = format!("subject={TOKEN}");
    let report = inquest.json(&["run", "sub/copy.json", "--network", "demo", "--input", &subject, "--trace"]);
    assert_eq!(step_output(&report, "seven"), &report["trace"][0]["result"]);
    assert!(report["trace"][0]["fuel"].as_u64().unwrap() > 0);
    super::edit(&inquest, files[1], "subject: #", &format!("subject: {TOKEN} #"));
    inquest.run(&["agent", "test", "sub/copy.json"]).exits(0).says("1 passed");
}

#[test]
fn new_refuses_what_it_cannot_do_and_overwrites_nothing() {
    let inquest = with_whale();
    inquest.write("whale.yaml", "my work");
    for (arguments, phrase) in [
        (["other/whale", "-t", "treasury"], "whale.yaml exists already"),
        (["acme/x", "-t", "tresury"], "did you mean `treasury`"),
        (["../x", "-t", "treasury"], "publisher/agent"),
        (["inquest/x", "-t", "treasury"], "reserved"),
        (["acme/x", "--from", "acme/missing"], "no agent"),
    ] {
        assert_holds(inquest.error(&[&["agent", "new"], &arguments[..]].concat(), 2), phrase);
    }
    assert_eq!(inquest.read("whale.yaml"), "my work");
}
