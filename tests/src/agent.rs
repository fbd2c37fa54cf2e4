//! Declarations in which a test states only what it is about.

use serde_json::{Value, json};

use crate::{Inquest, Output};

/// A declaration with one address input, `subject`, and room for whatever its steps read.
#[derive(Clone, Debug)]
pub struct Agent(Value);

impl Agent {
    /// What a step writes to refer to the input.
    pub const SUBJECT: &str = "{{input.subject}}";

    /// An agent with no steps, for the networks `local` and `demo`, that follows addresses which the chain returns.
    pub fn new() -> Self {
        Self(json!({
            "name": "acme/probe",
            "version": "1.0.0",
            "description": "Reads what a test needs.",
            "inputs": {"subject": {"type": "address", "description": "What to read"}},
            "permissions": {"networks": ["local", "demo"], "addresses": {"returned_by_chain": true}, "tools": {}},
            "steps": [],
        }))
    }

    /// Adds a step, and declares its tool.
    pub fn step(mut self, id: &str, tool: &str, with: Value) -> Self {
        self.0["steps"].as_array_mut().unwrap().push(json!({"id": id, "tool": tool, "with": with}));
        self.set(&format!("permissions/tools/{tool}@1/max_calls"), 1000)
    }

    /// Adds a step whose `kind`, `script` or `module`, is this code or file.
    pub fn guest(mut self, id: &str, kind: &str, code: &str, with: Value) -> Self {
        self.0["steps"].as_array_mut().unwrap().push(json!({"id": id, kind: code, "with": with}));
        self
    }

    /// Adds a step as it is written.
    pub fn push(mut self, step: Value) -> Self {
        self.0["steps"].as_array_mut().unwrap().push(step);
        self
    }

    /// Adds a step that calls a function of the subject.
    pub fn call(self, id: &str, function: &str, args: Value) -> Self {
        self.step(id, "evm.call", json!({"address": Self::SUBJECT, "function": function, "args": args}))
    }

    /// Adds the steps `slot_0`, `slot_1` and so on, which read the subject's first slots in one round.
    pub fn slots(self, count: usize) -> Self {
        (0..count).fold(self, |agent, slot| {
            agent.step(&format!("slot_{slot}"), "evm.storage", json!({"address": Self::SUBJECT, "slot": slot}))
        })
    }

    /// Sets the value at a path such as `permissions/limits/calls`.
    pub fn set(mut self, path: &str, value: impl Into<Value>) -> Self {
        *path.split('/').fold(&mut self.0, |parent, key| &mut parent[key]) = value.into();
        self
    }

    /// The declaration, as JSON.
    pub fn text(&self) -> String {
        format!("{:#}", self.0)
    }

    /// Runs it from a file, with further options.
    pub fn run(&self, inquest: &Inquest, subject: &str, options: &[&str]) -> Output {
        inquest.write("probe.json", self.text());
        inquest.run(&[&["run", "probe.json", "--input", &format!("subject={subject}")], options].concat())
    }

    /// Its report, complete or partial, from a new installation that reads the node at `rpc`.
    #[track_caller]
    pub fn report(&self, subject: &str, rpc: &str) -> Value {
        self.run(&Inquest::new(), subject, &["--rpc", rpc, "--json"]).exits(0).json()
    }
}

impl Default for Agent {
    fn default() -> Self {
        Self::new()
    }
}
