use std::sync::Arc;

use alloy::primitives::Bytes;
use inquest_gateway::Header;
use serde_json::{Value, json};

use crate::local::{Lab, Message, Run, State};

/// A state, with what each call that led to it did and why it was made.
#[derive(Clone, Debug)]
pub(super) struct Script {
    pub(super) state: State,
    /// For each call: its purpose, and its output if it succeeded.
    outcomes: Vec<(&'static str, Option<Bytes>)>,
}

impl Script {
    pub(super) fn new(state: State) -> Self {
        Self { state, outcomes: Vec::new() }
    }

    pub(super) fn send(&mut self, lab: &mut Lab<'_>, message: &Message, note: &'static str) -> Arc<Run> {
        let run = lab.send(&mut self.state, message);
        self.outcomes.push((note, run.output().cloned()));
        run
    }

    pub(super) fn wait(&mut self, seconds: u64) {
        self.state.wait(seconds);
    }

    /// Stays in the same block if there is nothing to wait for.
    pub(super) fn wait_if_any(&mut self, seconds: u64) {
        if seconds > 0 {
            self.wait(seconds);
        }
    }

    /// The parameters for `eth_simulateV1`, and what each of its calls will give.
    pub(super) fn to_json(&self, header: &Header) -> (Value, Value) {
        let expected = self.outcomes.iter().map(|(note, output)| match output {
            Some(data) => json!({ "note": note, "success": true, "returns": data }),
            None => json!({ "note": note, "success": false }),
        });
        (self.state.demonstration(header), expected.collect())
    }
}
