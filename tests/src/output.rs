//! What a command printed, and assertions about it.

use std::io::{Seek, Write};
use std::{fmt, process};

use serde_json::Value;

/// A finished command.
pub struct Output {
    command: String,
    /// The exit code, or none if a signal ended it.
    pub code: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Output {
    pub(crate) fn new(program: &str, arguments: &[&str], output: process::Output) -> Self {
        Self {
            command: format!("{program} {}", arguments.join(" ")),
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Runs the binary to its end, with this on its standard input.
    pub(crate) fn of(mut command: process::Command, arguments: &[&str], input: &str) -> Self {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind()).unwrap();
        Self::new("inquest", arguments, command.stdin(stdin).output().unwrap())
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that either stream holds a phrase, however its lines are wrapped.
    #[track_caller]
    pub fn says(self, phrase: &str) -> Self {
        let printed = self.printed();
        let words: Vec<_> = printed.split_whitespace().collect();
        assert!(words.join(" ").replace(" │ ", " ").contains(phrase), "no {phrase:?} in {self}");
        self
    }

    /// Both streams.
    pub fn printed(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr)
    }

    /// Standard output, which has to be one JSON document and nothing else.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self}"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (exit {:?})\n{}\n{}", self.command, self.code, self.stdout, self.stderr)
    }
}

/// A report's findings for one check, in order.
pub fn findings<'a>(report: &'a Value, check: &str) -> Vec<&'a Value> {
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["check"] == check).collect()
}

/// A report's first finding for one check, which is the subject's own.
#[track_caller]
pub fn finding<'a>(report: &'a Value, check: &str) -> &'a Value {
    findings(report, check).first().unwrap_or_else(|| panic!("no finding {check} in {report:#}"))
}

/// How one step of a report ended.
#[track_caller]
pub fn step<'a>(report: &'a Value, id: &str) -> &'a Value {
    let step = report["steps"].as_array().unwrap().iter().find(|step| step["id"] == id);
    step.unwrap_or_else(|| panic!("no step {id} in {report:#}"))
}

/// The result of a step that has to have succeeded.
#[track_caller]
pub fn step_output<'a>(report: &'a Value, id: &str) -> &'a Value {
    let step = step(report, id);
    assert_eq!(step["status"], "done", "{step:#}");
    &step["output"]
}

/// A report's refusals, each as `step: rule`, or as the rule alone where no step met it.
pub fn refused_rules(report: &Value) -> Vec<String> {
    let describe = |refusal: &Value| {
        let rule = refusal["rule"].as_str().unwrap();
        refusal["step"].as_str().map_or_else(|| rule.to_owned(), |step| format!("{step}: {rule}"))
    };
    report["refusals"].as_array().unwrap().iter().map(describe).collect()
}
