//! The script engine, and compilers of guests.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::process::{tool, workspace};
use crate::{Agent, Inquest, Output, step_output};

/// The copy of the script engine that `tests/run` installs.
pub fn script_engine() -> PathBuf {
    tool("node_modules/quickjs-wasi/quickjs.wasm")
}

/// The cache that all installations share, so that the script engine is compiled once.
pub fn shared_cache() -> PathBuf {
    env::temp_dir().join("inquest-test-cache")
}

/// Compiles a file of `tests/guests` with AssemblyScript.
pub fn compile_assemblyscript(source: &str) -> Vec<u8> {
    let asc = tool("node_modules/assemblyscript/bin/asc.js");
    compile(Path::new("node"), &[asc.as_ref(), "--use".as_ref(), "abort=".as_ref()], source)
}

/// Compiles a file of `tests/guests` with the Rust that `tests/run guests` installs.
pub fn compile_rust(source: &str) -> Vec<u8> {
    let options = ["--target=wasm32-unknown-unknown", "--crate-type=cdylib", "--edition=2024", "-O", "-Cstrip=symbols"];
    compile(&workspace().join("target/rust-wasm/bin/rustc"), &options.map(OsStr::new), source)
}

fn compile(compiler: &Path, options: &[&OsStr], source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (source, module) = (workspace().join("tests/guests").join(source), folder.path().join("guest.wasm"));
    let output = Command::new(compiler).args(options).arg(source).arg("-o").arg(&module).output();
    Output::new("compile", &[], output.unwrap_or_else(|error| panic!("{}: {error}", compiler.display()))).exits(0);
    fs::read(module).unwrap()
}

/// Runs a module that adds up its input's `amounts` on the demo network, and checks its answer and its replay.
pub fn assert_adds_up(module: &[u8]) {
    let inquest = Inquest::new();
    inquest.write("sum.wasm", module);
    // More than one read's worth: 1 + 2 + … + 2000 is 2000 × 2001 / 2.
    let amounts: Value = (1..=2000).map(|amount| amount.to_string()).collect();
    let agent = Agent::new().guest("sum", "module", "sum.wasm", json!({"amounts": amounts}));
    let report = agent.run(&inquest, &format!("0x{:040}", 1), &["--network", "demo", "--json"]).exits(0).json();
    assert_eq!(*step_output(&report, "sum"), json!({"total": "2001000", "count": 2000}));
    assert_eq!(inquest.json(&["verify", &inquest.export(&report)])["replayed"], true);
}
