//! Times a fresh instance beside a fresh Extism plugin, and a small script. Its argument is the script engine's file.

use std::{
    env,
    error::Error,
    fs,
    time::{Duration, Instant},
};

use extism::{Plugin, PluginBuilder};
use futures::executor::block_on;
use inquest_sandbox::{Program, Sandbox, limits};

const ROUNDS: usize = 20;
const CALLS_PER_ROUND: usize = 250;

const EMPTY_COMMAND: &str = r#"(module (memory (export "memory") 1) (func (export "_start")))"#;
const EMPTY_PLUGIN: &str = r#"(module (memory (export "memory") 1) (func (export "run") (result i32) i32.const 0))"#;
const SCRIPT: &str = "export default (input) => ({ large: BigInt(input.held) > 10n ** 24n })";
const INPUT: &str = r#"{"held":"2000000000000000000000000"}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let engine_file = fs::read(env::args().nth(1).ok_or("give the path of quickjs.wasm")?)?;
    let sandbox = Sandbox::new(None)?;
    let module = block_on(sandbox.module(EMPTY_COMMAND.into()))?;
    let start = Instant::now();
    let script = block_on(sandbox.script_engine(engine_file.into()))?.program(SCRIPT.into());
    println!("compiling and starting the script engine, with no cache: {:.2?}", start.elapsed());
    let plugin = PluginBuilder::new(EMPTY_PLUGIN.as_bytes()).with_wasi(false).with_cache_disabled().compile()?;

    let run = |program: &Program, input: &'static str, expected: &str| {
        let outcome = block_on(sandbox.run(program, input.into(), Some(Instant::now() + limits::TIME)));
        assert_eq!(outcome.output, Ok(expected.into()));
    };
    let run_plugin = || Plugin::new_from_compiled(&plugin)?.call::<_, ()>("run", "");
    let cases: [(&str, &dyn Fn()); 3] = [
        ("Inquest: fresh instance", &|| run(&module, "", "")),
        ("Extism: fresh plugin", &|| run_plugin().expect("the plugin runs")),
        ("Inquest: small script", &|| run(&script, INPUT, r#"{"large":true}"#)),
    ];
    // In turns, so that a change in the machine's load meets all alike.
    let mut samples = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        for ((_, case), samples) in cases.iter().zip(&mut samples) {
            samples.extend((0..CALLS_PER_ROUND).map(|_| time(case)));
        }
    }
    println!("{:<26}{:>10}{:>10}{:>10}", "microseconds", "median", "p90", "p99");
    let mut medians = [0.0; 3];
    for (((name, _), mut samples), kept) in cases.iter().zip(samples).zip(&mut medians) {
        samples.sort_unstable();
        let [median, p90, p99] = [50, 90, 99].map(|rank| samples[samples.len() * rank / 100].as_secs_f64() * 1e6);
        println!("{name:<26}{median:>10.1}{p90:>10.1}{p99:>10.1}");
        *kept = median;
    }
    let [instance, plugin, script] = medians;
    for (name, value, unit) in
        [("a fresh instance", instance / plugin, "times Extism's"), ("a small script", script / 1000.0, "ms")]
    {
        let verdict = if value <= 0.5 { "MET" } else { "MISSED" };
        println!("{verdict:<8}{name}: {value:.3} {unit}; the target is at most 0.5");
    }
    Ok(())
}

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}
