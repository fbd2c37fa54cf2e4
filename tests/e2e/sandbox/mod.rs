//! Scripts and modules, through the binary.

mod engine_file;
mod evidence;
mod limits;
mod modules;
mod scripts;

use inquest_tests::{Agent, Inquest, step};
use serde_json::{Value, json};

use crate::fixtures::{TOKEN, assert_holds};

/// A WASI command whose `_start` has this body. `$print` writes a span of memory to a descriptor.
fn command(definitions: &str, body: &str) -> String {
    format!(
        r#"(module
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        {definitions}
        (memory (export "memory") 2)
        (func $print (param $fd i32) (param $at i32) (param $length i32)
          (i32.store (i32.const 0) (local.get $at)) (i32.store (i32.const 4) (local.get $length))
          (drop (call $write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 8))))
        (func (export "_start") {body}))"#
    )
}

/// A command that writes this text to standard output, after `body`.
fn printing(definitions: &str, body: &str, text: &str) -> String {
    let print = format!("{body} (call $print (i32.const 1) (i32.const 16) (i32.const {}))", text.len());
    command(&format!("{definitions} (data (i32.const 16) {text:?})"), &print)
}

/// A command that writes its input back.
fn echo() -> String {
    command(
        "",
        "(i32.store (i32.const 0) (i32.const 16)) (i32.store (i32.const 4) (i32.const 65536))
         (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
         (call $print (i32.const 1) (i32.const 16) (i32.load (i32.const 8)))",
    )
}

/// An agent with time enough that only fuel ends its guests, also on a busy machine.
fn agent() -> Agent {
    Agent::new().set("permissions/limits/time", "2m")
}

fn with_scripts(agent: Agent, scripts: &[(&str, &str)]) -> Agent {
    scripts.iter().fold(agent, |agent, (id, source)| agent.guest(id, "script", source, json!({})))
}

fn with_modules(agent: Agent, inquest: &Inquest, modules: &[(&str, String)]) -> Agent {
    modules.iter().fold(agent, |agent, (id, text)| {
        inquest.write(&format!("{id}.wat"), text);
        agent.guest(id, "module", &format!("{id}.wat"), json!({}))
    })
}

#[track_caller]
fn report(agent: &Agent, inquest: &Inquest) -> Value {
    agent.run(inquest, TOKEN, &["--network", "demo", "--json"]).exits(0).json()
}

#[track_caller]
fn assert_fails(report: &Value, id: &str, code: &str, phrase: &str) {
    let step = step(report, id);
    assert_eq!([&step["status"], &step["error_code"]], ["failed", code], "{step:#}");
    assert_holds(step["error"].as_str().unwrap(), phrase);
}
