//! Each hostile kind ends with its own error, and costs nothing but its own step.

use futures::future::{Either, select, select_all};
use inquest_declaration::Declaration;
use inquest_engine::{Engine, Inputs, Report, RunOptions, RunRequest};
use inquest_evidence::Status;
use inquest_gateway::Connection;
use inquest_policies::{Catalogue, OperatorPolicy};
use inquest_tests::{finding, step_output};

use super::*;

const SPIN: &str = "(loop $again (br $again))";

#[test]
fn hostile_modules_each_end_with_their_own_error() {
    let flood =
        |fd| format!("(loop $again (call $print (i32.const {fd}) (i32.const 16) (i32.const 65536)) (br $again))");
    let modules = [
        ("spin", command("", SPIN)),
        ("fill", command("", "(loop $again (memory.fill (i32.const 0) (i32.const 1) (i32.const 131072)) (br $again))")),
        ("recurse", command("(func $down (call $down))", "(call $down)")),
        ("recurse_at_start", command("(func $down (call $down)) (start $down)", "")),
        ("hoard", command("", "(loop $again (drop (memory.grow (i32.const 16))) (br $again))")),
        ("table", command("(table 1 funcref)", "(drop (table.grow (ref.null func) (i32.const 20000)))")),
        ("flood", command("", &flood(1))),
        ("flood_errors", command("", &flood(2))),
    ];
    let inquest = Inquest::new();
    let report = report(&with_modules(agent().slots(1), &inquest, &modules), &inquest);
    for id in ["spin", "fill"] {
        assert_fails(&report, id, "fuel", "ran out of fuel");
        assert_eq!(step(&report, id)["fuel"], 2_000_000_000);
    }
    assert_fails(&report, "recurse", "stack", "overflowed its stack");
    assert_fails(&report, "recurse_at_start", "stack", "overflowed its stack");
    assert_fails(&report, "hoard", "memory", "more than 64 MiB of memory");
    assert_fails(&report, "table", "table", "more than 20000 elements");
    assert_fails(&report, "flood", "output", "more than 1 MiB of output");
    assert_fails(&report, "flood_errors", "output", "more than 1 MiB of output");
    assert_eq!([&report["status"], &step(&report, "slot_0")["status"]], ["partial", "done"]);
    inquest.assert_replays(&report);
}

#[test]
fn hostile_scripts_each_end_with_their_own_error() {
    let scripts = [
        ("spin", "export default () => { for (;;) try { for (;;); } catch {} }"),
        ("recurse", "const down = (n) => down(n + 1) + 1; export default () => down(0)"),
        ("nest", "export default () => JSON.parse('['.repeat(1e6))"),
        ("hoard", "export default () => { const all = []; for (;;) try { all.push(new ArrayBuffer(1e6)) } catch {} }"),
        ("doubles", "export default () => { for (let text = 'x'; ; ) text += text }"),
        ("flood", "export default () => 'x'.repeat(2 ** 20)"),
        ("imports", "import fs from 'node:fs'; export default () => fs"),
        ("waits", "export default () => new Promise(() => {})"),
        ("sound", "export default () => 'x'.repeat(2 ** 20 - 2)"),
    ];
    let findings = json!([{"check": "acme.spun", "when": "{{spin.found}}", "severity": "high", "title": "Found"}]);
    let inquest = Inquest::new();
    let report = report(&with_scripts(agent(), &scripts).set("findings", findings), &inquest);
    assert_fails(&report, "spin", "fuel", "ran out of fuel");
    assert_fails(&report, "recurse", "stack", "overflowed its stack");
    assert_fails(&report, "nest", "stack", "overflowed its stack");
    assert_fails(&report, "hoard", "memory", "more than 64 MiB of memory");
    assert_fails(&report, "flood", "output", "more than 1 MiB of output");
    assert_fails(&report, "doubles", "memory", "more than 64 MiB of memory");
    assert_fails(&report, "imports", "exception", "node:fs");
    assert_fails(&report, "waits", "exception", "never settles");
    assert_holds(step_output(&report, "sound"), "xxx");
    assert_eq!(finding(&report, "acme.spun")["outcome"], "not_checked");
    inquest.assert_replays(&report);
}

#[test]
fn a_module_may_reach_each_limit_and_not_pass_it() {
    // `_start` holds 8 values and 3 operands, and `$down` 8, its parameter and 2 operands. 11 × 23831 ≤ 2^18.
    let down = "(func $down (param i32) (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))";
    let recurse = |depth: u32| printing(down, &format!("(call $down (i32.const {depth}))"), "true");
    let grow = |pages: u32| printing("", &format!("(drop (memory.grow (i32.const {pages})))"), "true");
    let modules =
        [("deep", recurse(23_830)), ("deeper", recurse(23_831)), ("large", grow(1022)), ("larger", grow(1023))];
    let inquest = Inquest::new();
    let report = report(&with_modules(agent(), &inquest, &modules), &inquest);
    assert_eq!([step_output(&report, "deep"), step_output(&report, "large")], [true, true]);
    assert_fails(&report, "deeper", "stack", "overflowed");
    assert_fails(&report, "larger", "memory", "64 MiB");
}

#[test]
fn too_large_an_input_is_not_passed_in() {
    let agent = with_scripts(agent(), &[("large", "export default () => ({ text: 'x'.repeat(1e6) })")]);
    let copies: Value = ["a", "b", "c", "d", "e"].map(|name| (name, "{{large.text}}")).into_iter().collect();
    let report = report(&agent.guest("fed", "script", "export default () => 1", copies), &Inquest::new());
    assert_fails(&report, "fed", "input", "the limit is 4 MiB");
}

#[test]
fn a_stop_by_the_clock_is_recorded_and_replays() {
    // No machine gets through 50 of these in the run's time. A replay, which has no clock, would run out of fuel.
    let inquest = Inquest::new();
    inquest.write("spin.wat", command("", SPIN));
    let spinning = (0..50).fold(agent(), |agent, n| agent.guest(&format!("spin_{n}"), "module", "spin.wat", json!({})));
    let report = report(&spinning.set("permissions/limits/time", "100ms"), &inquest);
    assert_fails(&report, "spin_49", "time", "ran out of time");
    inquest.assert_replays(&report);
}

async fn run_module(engine: &Engine, module: String, steps: usize) -> Report {
    let agent = (0..steps).fold(agent(), |agent, n| agent.guest(&format!("step_{n}"), "module", "m.wat", json!({})));
    let load = |_: &str, _: Option<&_>| Ok(module.clone().into());
    let declaration = &Declaration::check_with("probe.json", &agent.text(), &[], &load).unwrap().declaration;
    let request = RunRequest {
        run: inquest_evidence::RunId::now(),
        account: "local",
        declaration,
        inputs: &Inputs::bind(declaration, json!({"subject": TOKEN}).as_object().unwrap()).unwrap(),
        network: Catalogue::built_in().find("demo").unwrap(),
        policy: &OperatorPolicy::default(),
        options: &RunOptions::default(),
    };
    engine.run(request, Connection::default(), &|_| ()).await.unwrap().report
}

#[tokio::test]
async fn a_run_completes_beside_runs_that_queue_loops_in_the_same_process() {
    let engine = Engine::new(Vec::new(), crate::fixtures::host_without_scripts());
    let hostile = || Box::pin(run_module(&engine, command("", SPIN), 100));
    // Compiled first, so that the loops are under way when the sound run asks for its turn.
    run_module(&engine, command("", SPIN), 1).await;
    let hostile = select_all([hostile(), hostile(), hostile()]);
    match select(hostile, Box::pin(run_module(&engine, echo(), 1))).await {
        Either::Left(_) => panic!("the sound run waited for a whole hostile one"),
        Either::Right((sound, _)) => assert_eq!(sound.status, Status::Complete),
    }
}
