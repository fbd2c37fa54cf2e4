use std::collections::{BTreeMap, BTreeSet};

use alloy::primitives::{Address, Bytes, Log, U256};

use super::{CallFrame, Cell, Field, Source, Test, TestKind, Verdict, state::Changes};
use crate::{abi::describe_revert, bytecode::holds};

/// A struct or an array's element lies at most this far behind its hashed slot.
const MAX_MEMBER_OFFSET: u64 = 255;
/// Mappings nest this deep in role tables, and no deeper in practice.
const MAX_KEY_DEPTH: u8 = 4;

/// All that was seen of one execution.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(crate) verdict: Verdict,
    pub(crate) gas_used: u64,
    /// Empty unless it succeeded.
    pub(crate) logs: Vec<Log>,
    /// What it changed. No slot, unless it succeeded.
    pub(crate) effects: Changes,
    /// Every slot that it loaded, also in frames that failed.
    pub(crate) reads: BTreeSet<Cell>,
    /// Every call in the order made; the first is the message itself.
    pub(crate) frames: Vec<Frame>,
    /// Only from [`Lab::transact`](super::Lab::transact): the whole call tree. Empty if the transaction is invalid.
    pub(crate) calls: Vec<CallFrame>,
    /// Only from [`Lab::trace`](super::Lab::trace): the tests on storage, arguments and addresses, in order.
    pub(crate) tests: Vec<Test>,
    /// A hash of the branches taken. Two runs with the same one took the same way.
    pub(crate) path: u64,
    /// The native code that made it [`Verdict::Unknown`].
    pub(crate) native: Option<Address>,
    /// The accounts whose balance or code it looked at, or that it called.
    pub(super) looked_at: BTreeSet<Address>,
    /// The input of each short hash, by which a mapping's slot is traced to its keys.
    pub(super) preimages: BTreeMap<U256, Vec<u8>>,
    pub(super) instructions: u64,
    /// Whether it asked for the block's number, time or a hash.
    pub(super) reads_clock: bool,
}

/// One call within a run.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    /// 0 for the message itself.
    pub(crate) depth: usize,
    /// Whose code ran.
    pub(crate) code: Address,
    /// Whose storage it ran on. It differs from `code` in a delegated call.
    pub(crate) context: Address,
    pub(crate) input: Bytes,
    /// Only for a delegated call: the offset of its instruction in the caller's code.
    pub(crate) site: usize,
    pub(crate) has_code: bool,
    pub(crate) succeeded: bool,
    /// Only when traced: where its address came from. Empty for a constant in the caller's code.
    pub(crate) sources: Vec<Source>,
}

impl Frame {
    /// Whether it calls a function where there is no code.
    pub(crate) fn lacks_code(&self) -> bool {
        !self.has_code && !self.input.is_empty()
    }

    /// The fields that its address came from.
    pub(crate) fn fields(&self) -> impl Iterator<Item = Field> + '_ {
        self.sources.iter().filter_map(Source::field)
    }

    pub(crate) fn is_delegated(&self) -> bool {
        self.code != self.context
    }
}

impl Run {
    pub(super) fn unknown() -> Self {
        Self {
            verdict: Verdict::Unknown,
            gas_used: 0,
            logs: Vec::new(),
            effects: Changes::default(),
            reads: BTreeSet::new(),
            frames: Vec::new(),
            calls: Vec::new(),
            tests: Vec::new(),
            path: 0,
            native: None,
            looked_at: BTreeSet::new(),
            preimages: BTreeMap::new(),
            instructions: 0,
            reads_clock: false,
        }
    }

    pub(crate) fn succeeded(&self) -> bool {
        self.output().is_some()
    }

    /// Whether it is known to have failed. A run can be neither this nor a success.
    pub(crate) fn failed(&self) -> bool {
        matches!(self.verdict, Verdict::Reverted(_) | Verdict::Halted(_))
    }

    pub(crate) fn output(&self) -> Option<&Bytes> {
        match &self.verdict {
            Verdict::Returned(data) => Some(data),
            _ => None,
        }
    }

    /// The first word that it returned. Old Vyper contracts pad their results.
    pub(crate) fn word(&self) -> Option<U256> {
        self.output()?.first_chunk().copied().map(U256::from_be_bytes::<32>)
    }

    /// Whether it called a function at an address that has no code, or stopped at the test before such a call.
    pub(crate) fn lacks_a_contract(&self) -> bool {
        self.frames.iter().any(Frame::lacks_code)
            || self.tests.last().is_some_and(|test| test.kind == TestKind::HasCode)
    }

    /// How it ended, in words that follow "it".
    pub(crate) fn ending(&self) -> String {
        match &self.verdict {
            Verdict::Returned(_) => "succeeded".into(),
            Verdict::Reverted(data) => format!("reverted {}", describe_revert(data)),
            halt if halt.is_out_of_gas() => "ran out of gas".into(),
            Verdict::Halted(_) => "met an invalid instruction".into(),
            Verdict::Unknown => "could not be run".into(),
        }
    }

    /// What was hashed to give a mapping's slot, then to give that mapping's own place, and so on outwards.
    /// Empty for a plain variable.
    pub(crate) fn preimages_of(&self, slot: U256) -> Vec<&[u8]> {
        let mut found = Vec::new();
        self.collect_preimages(slot, MAX_KEY_DEPTH, &mut found);
        found
    }

    /// Whether these bytes, usually an address, are among the keys of a mapping's slot.
    pub(crate) fn is_keyed_by(&self, slot: U256, key: impl AsRef<[u8]>) -> bool {
        let key = key.as_ref();
        self.preimages_of(slot).iter().any(|preimage| holds(preimage, key))
    }

    fn collect_preimages<'r>(&'r self, slot: U256, depth_left: u8, found: &mut Vec<&'r [u8]>) {
        let nearby = slot.saturating_sub(U256::from(MAX_MEMBER_OFFSET))..=slot;
        if let Some((_, preimage)) = self.preimages.range(nearby).next_back().filter(|_| depth_left > 0) {
            found.push(preimage);
            for word in preimage.chunks_exact(32) {
                self.collect_preimages(U256::from_be_slice(word), depth_left - 1, found);
            }
        }
    }
}
