//! A verifier of the log that shares no code with the product.

use std::process::Command;

use crate::Output;
use crate::process::{tool, workspace};

/// Where Debian's Go libraries are.
const GOPATH: &str = "/usr/share/gocode";

/// Runs `tests/tools/verify-log.go`, which describes its arguments.
pub fn verify_with_go(arguments: &[&str]) -> Output {
    let output = Command::new("go")
        .arg("run")
        .arg(tool("verify-log.go"))
        .args(arguments)
        .envs([("GO111MODULE", "off"), ("GOPATH", GOPATH), ("CGO_ENABLED", "0")])
        .env("GOCACHE", workspace().join("target/go"))
        .output()
        .expect("Go is installed, as tests/run does");
    Output::new("verify-log", arguments, output)
}
