use std::collections::VecDeque;

use inquest_evidence::{Pin, ReadEntry, RunRecord};
use serde_json::value::RawValue;

use crate::courier::Deliveries;

/// Delivers a replay's reads from the record of the run that it repeats.
#[derive(Debug)]
pub(crate) struct Recording {
    pin: Option<Pin>,
    reads: VecDeque<ReadEntry>,
    pub(crate) deadline_round: Option<u32>,
    pub(crate) requests: u32,
}

impl Recording {
    pub(crate) fn new(record: &RunRecord) -> Self {
        Self {
            pin: record.pin.clone(),
            reads: record.reads.iter().cloned().collect(),
            deadline_round: record.deadline_round,
            requests: record.requests,
        }
    }

    pub(crate) fn pin(&mut self) -> Result<Pin, String> {
        self.pin.take().ok_or_else(|| "the record has reads but no pinned chain".to_owned())
    }

    /// The next recorded delivery, which must be for this very read.
    pub(crate) fn deliver(&mut self, step: &str, round: u32, read: &RawValue) -> Result<Deliveries, String> {
        match self.reads.pop_front() {
            Some(entry) if entry.step == step && entry.round == round && entry.read.get() == read.get() => {
                Ok(Deliveries { outcome: entry.outcome, proof: entry.proof, second: entry.second })
            }
            _ => Err(format!("in round {round}, step {step} makes a read that the record does not hold there")),
        }
    }

    /// Gives up the reads that no step has made.
    pub(crate) fn take_rest(&mut self) -> VecDeque<ReadEntry> {
        std::mem::take(&mut self.reads)
    }
}
