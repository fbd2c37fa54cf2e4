//! What a module may import, what it sees, and what it must write.

use inquest_tests::{assert_adds_up, compile_assemblyscript, step_output};

use super::*;

#[test]
fn an_assemblyscript_guest_works() {
    assert_adds_up(&compile_assemblyscript("sum.ts"));
}

#[test]
fn a_module_reads_its_arguments_and_writes_its_result() {
    let inquest = Inquest::new();
    inquest.write("echo.wat", echo());
    let agent = agent().guest("echo", "module", "./echo.wat", json!({"token": Agent::SUBJECT, "text": "é\u{0}\"😀"}));
    let report = report(&agent, &inquest);
    assert_eq!(*step_output(&report, "echo"), json!({"token": report["inputs"]["subject"], "text": "é\u{0}\"😀"}));
    // Two calls to the host, of one buffer each, and a few dozen instructions.
    assert!((1100..1200).contains(&step(&report, "echo")["fuel"].as_u64().unwrap()), "{report:#}");
}

#[test]
fn a_module_finds_no_files_environment_clock_or_entropy() {
    let imports = r#"
        (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
        (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_prestat_get" (func $folder (param i32 i32) (result i32)))
        (func $expect (param i64 i64) (if (i64.ne (local.get 0) (local.get 1)) (then unreachable)))"#;
    let body = "
        (memory.fill (i32.const 100) (i32.const 255) (i32.const 24))
        (drop (call $environ (i32.const 100) (i32.const 104)))
        (drop (call $clock (i32.const 0) (i64.const 0) (i32.const 108)))
        (drop (call $random (i32.const 116) (i32.const 8)))
        (call $expect (i64.load (i32.const 100)) (i64.const 0))
        (call $expect (i64.load (i32.const 108)) (i64.const 1))
        (call $expect (i64.load (i32.const 116)) (i64.const 0))
        (call $expect (i64.extend_i32_u (call $folder (i32.const 3) (i32.const 100))) (i64.const 8))
        ;; The sign of this NaN differs between processors, unless it is made canonical.
        (call $expect (i64.reinterpret_f64 (f64.div (f64.load (i32.const 100)) (f64.load (i32.const 116))))
          (i64.const 0x7ff8000000000000))";
    let inquest = Inquest::new();
    let report = report(&with_modules(agent(), &inquest, &[("probe", printing(imports, body, "true"))]), &inquest);
    assert_eq!(*step_output(&report, "probe"), true);
}

#[test]
fn a_module_that_fails_or_writes_no_json_says_so() {
    let exit =
        r#"(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32))) (data (i32.const 32) "no pool")"#;
    let quit = |fd, status| {
        command(
            exit,
            &format!("(call $print (i32.const {fd}) (i32.const 32) (i32.const 7)) (call $exit (i32.const {status}))"),
        )
    };
    let modules = [
        ("exits", quit(2, 3)),
        ("prose", quit(1, 0)),
        ("traps", command("", "(drop (i32.div_u (i32.const 1) (i32.const 0)))")),
        ("strays", command("", "(call $print (i32.const 1) (i32.const -8) (i32.const 16))")),
    ];
    let inquest = Inquest::new();
    let report = report(&with_modules(agent(), &inquest, &modules), &inquest);
    assert_fails(&report, "exits", "exit", "exited with status 3, after writing: no pool");
    assert_fails(&report, "prose", "result", "did not write one JSON value");
    assert_fails(&report, "traps", "trap", "divide by zero");
    assert_fails(&report, "strays", "trap", "out of bounds");
}

#[test]
fn output_that_is_not_one_exact_json_value_is_refused() {
    let modules = [
        ("silent", command("", "")),
        ("twice", printing("", "", "{}{}")),
        ("reserved", printing("", "", r#"{"$serde_json::private::RawValue": "[[1]]"}"#)),
        ("inexact", printing("", "", "[1000000000000000000000001]")),
        ("nested", printing("", "", &format!("{}{}", "[".repeat(100), "]".repeat(100)))),
    ];
    let inquest = Inquest::new();
    let report = report(&with_modules(agent(), &inquest, &modules), &inquest);
    assert_fails(&report, "silent", "result", "wrote nothing");
    assert_fails(&report, "twice", "result", "did not write one JSON value");
    assert_fails(&report, "inexact", "result", "too large to be exact");
    assert_fails(&report, "reserved", "result", "which is reserved");
    assert_fails(&report, "nested", "result", "more than 32 levels");
}

#[test]
fn publishing_refuses_a_module_that_the_sandbox_would_not_run() {
    let import = |namespace, name| command(&format!(r#"(import "{namespace}" "{name}" (func))"#), "");
    let branches = format!("(func (local {}) {})", "i32 ".repeat(40_000), "(block) ".repeat(5000));
    let faults = [
        (import("env", "fetch"), "imports `env.fetch`, which the sandbox does not offer"),
        (import("wasi_snapshot_preview1", "path_open"), "imports `wasi_snapshot_preview1.path_open`"),
        (import("wasi_snapshot_preview1", "sock_send"), "imports `wasi_snapshot_preview1.sock_send`"),
        (import("wasi_snapshot_preview1", "fd_close"), "imports `fd_close` with another type"),
        (r#"(module (memory (export "memory") 1))"#.into(), "does not export a function `_start`"),
        (r#"(module (func (export "_start")))"#.into(), "does not export its memory"),
        ("(module (memory 1025))".into(), "bytes of memory, and the limit is 67108864"),
        ("(module (memory 1 1 shared))".into(), "is not valid WebAssembly for the sandbox"),
        (command("(table 20001 funcref)", ""), "has 20001 elements in a table"),
        (command(&"(table 1 funcref)".repeat(5), ""), "has 5 tables"),
        (command(&"(func)".repeat(10_000), ""), "has 10002 functions"),
        (command(&branches, ""), "work for the compiler"),
        (command("", &format!("{}{}", "loop ".repeat(51), "end ".repeat(51))), "loops within each other"),
        (" ".repeat((4 << 20) + 1), "is larger than 4 MiB"),
        ("(module\n(fnuc))".into(), "at line 2"),
    ];
    let inquest = Inquest::new();
    inquest.write("agent.json", agent().guest("guest", "module", "guest.wat", json!({})).text());
    for (module, phrase) in faults {
        inquest.write("guest.wat", module);
        inquest.run(&["agent", "publish", "agent.json"]).exits(2).says(phrase);
    }
    assert!(!inquest.run(&["agent", "list"]).stdout.contains("acme/probe"));
}

#[test]
fn a_module_is_a_file_beside_its_declaration() {
    let inquest = Inquest::new();
    for (name, phrase) in [
        ("missing.wasm", "the module `missing.wasm` cannot be read"),
        ("../above.wasm", "cannot be a module's file"),
        ("/absolute.wasm", "cannot be a module's file"),
        ("agent.json", "cannot be a module's file"),
    ] {
        inquest.write("agent.json", agent().guest("guest", "module", name, json!({})).text());
        inquest.run(&["agent", "check", "agent.json"]).exits(2).says(phrase);
    }
}

#[test]
fn an_agent_has_at_most_eight_modules() {
    let inquest = Inquest::new();
    let modules = ["a", "b", "c", "d", "e", "f", "g", "h", "i"].map(|id| (id, echo()));
    inquest.write("agent.json", with_modules(agent(), &inquest, &modules).text());
    inquest.run(&["agent", "check", "agent.json"]).exits(2).says("there are more than 8 modules");
}
