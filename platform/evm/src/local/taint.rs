//! Follows values from storage and call data, through a shadow of the stack and memory, to the tests that they decide.

use std::{collections::BTreeMap, ops::Range};

use alloy::primitives::U256;
use revm::{
    bytecode::opcode::{self as op, OpCode},
    interpreter::{Interpreter, interpreter_types::Jumps},
};

use super::{Cell, Field, Operand, Source, Test, TestKind};

/// A loop tests without end. The first tests hold the guards, and the last the cause of a failure.
const MAX_TESTS: usize = 512;
/// More than this many sources of one value tell nothing.
const MAX_SOURCES: usize = 6;
const MAX_NODES_VISITED: usize = 48;

/// A position in [`Taint::nodes`].
type Tag = Option<u32>;

#[derive(Clone, Copy, Debug)]
enum Node {
    Exact(Source),
    Computed(Tag, Tag),
    /// Optimisers test `a == b` as `a - b` or `a ^ b`, so the operands are kept until it is known whether this is a test.
    Difference([(Tag, U256); 2]),
}

#[derive(Debug, Default)]
struct Shadow {
    stack: Vec<Tag>,
    /// By the offset of a whole word.
    memory: BTreeMap<usize, u32>,
    /// The first word that the last call returned.
    returned: Tag,
    /// Whether its call data is the message's own, as behind a proxy.
    has_own_input: bool,
}

#[derive(Debug, Default)]
pub(super) struct Taint {
    nodes: Vec<Node>,
    frames: Vec<Shadow>,
    tests: Vec<(TestKind, [(Tag, U256); 2])>,
    /// The address that is about to be called, and the word that is about to be returned.
    callee: Tag,
    returning: Tag,
}

impl Taint {
    /// Opens a frame, and gives the sources of the address that was called.
    pub(super) fn enter(&mut self, has_own_input: bool) -> Vec<Source> {
        self.frames.push(Shadow { has_own_input, ..Shadow::default() });
        self.returning = None;
        let callee = self.callee.take();
        self.operand((callee, U256::ZERO)).sources
    }

    pub(super) fn leave(&mut self, output: Range<usize>) {
        self.frames.pop();
        if let Some(caller) = self.frames.last_mut() {
            caller.returned = self.returning.take();
            caller.store(output, caller.returned);
        }
    }

    pub(super) fn into_tests(self) -> Vec<Test> {
        self.tests
            .iter()
            .map(|(kind, [left, right])| Test { kind: *kind, left: self.operand(*left), right: self.operand(*right) })
            .collect()
    }

    #[inline]
    pub(super) fn step(&mut self, interpreter: &Interpreter) {
        let (opcode, values) = (interpreter.bytecode.opcode(), interpreter.stack.data());
        let Some(frame) = self.frames.last_mut() else { return };
        let height = values.len();
        frame.stack.resize(height, None);
        match opcode {
            // The next step's resize pushes or pops for these.
            op::PUSH0..=op::PUSH32 | op::POP | op::JUMP | op::JUMPDEST => {}
            op::DUP1..=op::DUP16 => {
                let copy = frame.stack.iter().rev().nth(usize::from(opcode - op::DUP1)).copied();
                frame.stack.push(copy.flatten());
            }
            op::SWAP1..=op::SWAP16 => {
                if let Some(other) = height.checked_sub(usize::from(opcode - op::SWAP1) + 2) {
                    frame.stack.swap(height - 1, other);
                }
            }
            _ => {
                let info = OpCode::new_or_unknown(opcode);
                let Some(below) = height.checked_sub(info.inputs().into()) else { return };
                let mut operands = frame.stack.drain(below..).zip(values.iter().skip(below).copied()).rev();
                let mut next = || operands.next().unwrap_or_default();
                let (first, second, third) = (next(), next(), next());
                drop(operands);
                let result = self.apply(opcode, interpreter, first, second, third.1);
                if let Some(frame) = self.frames.last_mut() {
                    frame.stack.push(result.filter(|_| info.outputs() > 0));
                }
            }
        }
    }

    /// Notes what an instruction tests, and gives the tag of its result.
    fn apply(
        &mut self,
        opcode: u8,
        interpreter: &Interpreter,
        first: (Tag, U256),
        second: (Tag, U256),
        third: U256,
    ) -> Tag {
        let frame = self.frames.last_mut()?;
        let (offset, nothing) = (first.1.saturating_to::<usize>(), (None, U256::ZERO));
        let range = |length: U256| offset..offset.saturating_add(length.saturating_to());
        match opcode {
            op::SLOAD => {
                let cell = Cell { address: interpreter.input.target_address, slot: first.1 };
                return self.add(Node::Exact(Source::Field(Field { cell, mask: U256::MAX, shift: 0 })));
            }
            op::CALLER | op::ORIGIN => return self.add(Node::Exact(Source::Caller)),
            op::TIMESTAMP | op::NUMBER => return self.add(Node::Exact(Source::Clock)),
            op::BALANCE | op::SELFBALANCE => return self.add(Node::Exact(Source::Ether)),
            op::CALLDATALOAD if frame.has_own_input && offset % 32 == 4 => {
                return self.add(Node::Exact(Source::Argument(offset / 32)));
            }
            op::MLOAD => return frame.memory.get(&offset).copied(),
            op::MSTORE => frame.store(range(U256::from(32)), second.0),
            op::RETURNDATACOPY => frame.store(range(third), frame.returned.filter(|_| second.1.is_zero())),
            op::MCOPY => frame.store(range(third), frame.memory.get(&second.1.saturating_to()).copied()),
            op::CALLDATACOPY | op::CODECOPY => frame.store(range(third), None),
            op::RETURN => self.returning = frame.memory.get(&offset).copied(),
            op::KECCAK256 => {
                let mut words = frame.memory.range(range(second.1)).map(|(_, tag)| *tag);
                let (left, right) = (words.next(), words.next());
                return self.compute(left, right);
            }
            op::CALL | op::CALLCODE | op::DELEGATECALL | op::STATICCALL => {
                self.callee = second.0;
                self.note(TestKind::HasCode, second, nothing);
            }
            op::EXTCODESIZE => self.note(TestKind::HasCode, first, nothing),
            op::ISZERO => self.note_truth(first),
            op::JUMPI => self.note_truth(second),
            op::EQ => self.note(TestKind::Equal, first, second),
            op::LT | op::SLT => self.note(TestKind::Less, first, second),
            op::GT | op::SGT => self.note(TestKind::Less, second, first),
            op::SUB | op::XOR if is_telling(first) || is_telling(second) => {
                return self.add(Node::Difference([first, second]));
            }
            // The optimiser compares with a constant by adding its negation.
            op::ADD if is_negative_constant(first) && is_telling(second) => {
                return self.add(Node::Difference([second, (None, first.1.wrapping_neg())]));
            }
            op::ADD if is_negative_constant(second) && is_telling(first) => {
                return self.add(Node::Difference([first, (None, second.1.wrapping_neg())]));
            }
            op::AND if first.0.is_none() => return self.narrow(second.0, first.1, 0),
            op::AND if second.0.is_none() => return self.narrow(first.0, second.1, 0),
            op::SHR if first.0.is_none() => return self.narrow(second.0, U256::MAX, offset),
            op::DIV if second.0.is_none() && second.1.is_power_of_two() => {
                return self.narrow(first.0, U256::MAX, second.1.trailing_zeros());
            }
            op::DIV | op::MOD => {
                self.note(TestKind::Divides, second, nothing);
                return self.compute(first.0, second.0);
            }
            op::ADD..=op::SIGNEXTEND | op::AND..=op::SAR => return self.compute(first.0, second.0),
            _ => {}
        }
        None
    }

    fn add(&mut self, node: Node) -> Tag {
        self.nodes.push(node);
        (self.nodes.len() - 1).try_into().ok()
    }

    fn node(&self, tag: Tag) -> Option<Node> {
        self.nodes.get(tag? as usize).copied()
    }

    fn compute(&mut self, left: Tag, right: Tag) -> Tag {
        left.or(right).and_then(|_| self.add(Node::Computed(left, right)))
    }

    /// The tag of `(value & mask) >> shift`.
    fn narrow(&mut self, tag: Tag, mask: U256, shift: usize) -> Tag {
        match self.node(tag)? {
            Node::Exact(Source::Field(field)) => {
                let shift = field.shift.saturating_add(shift).min(256);
                let mask = field.mask & (mask << field.shift) & (U256::MAX << shift);
                self.add(Node::Exact(Source::Field(Field { mask, shift, ..field })))
            }
            // Masking an argument or the caller only cleans it up.
            _ if shift == 0 => tag,
            _ => self.compute(tag, None),
        }
    }

    fn note_truth(&mut self, operand: (Tag, U256)) {
        match self.node(operand.0) {
            Some(Node::Difference([left, right])) => self.note(TestKind::Equal, left, right),
            Some(_) => self.note(TestKind::NonZero, operand, (None, U256::ZERO)),
            None => {}
        }
    }

    fn note(&mut self, kind: TestKind, left: (Tag, U256), right: (Tag, U256)) {
        // A decoder checks an argument against its own clean copy.
        if (is_telling(left) || is_telling(right)) && !(left.0.is_some() && left == right) {
            if self.tests.len() == MAX_TESTS {
                self.tests.drain(MAX_TESTS / 2..MAX_TESTS * 3 / 4);
            }
            self.tests.push((kind, [left, right]));
        }
    }

    fn operand(&self, (tag, value): (Tag, U256)) -> Operand {
        let (mut sources, mut unvisited) = (Vec::new(), Vec::from_iter(tag));
        for _ in 0..MAX_NODES_VISITED {
            match self.node(unvisited.pop()) {
                Some(Node::Exact(source)) if !sources.contains(&source) && sources.len() < MAX_SOURCES => {
                    sources.push(source)
                }
                Some(Node::Exact(_)) => {}
                Some(Node::Computed(left, right) | Node::Difference([(left, _), (right, _)])) => {
                    unvisited.extend(right.into_iter().chain(left))
                }
                None => break,
            }
        }
        Operand { value, sources, is_exact: matches!(self.node(tag), Some(Node::Exact(_))) }
    }
}

impl Shadow {
    /// Overwrites a range of memory, whose first word then has this tag.
    fn store(&mut self, range: Range<usize>, tag: Tag) {
        if range.is_empty() {
            return;
        }
        while let Some((&offset, _)) = self.memory.range(range.clone()).next() {
            self.memory.remove(&offset);
        }
        self.memory.extend(tag.map(|tag| (range.start, tag)));
    }
}

fn is_negative_constant((tag, value): (Tag, U256)) -> bool {
    tag.is_none() && value.leading_ones() >= 96
}

/// A value with a source, or one of an address's size: an address keeps its meaning when it passes through call data.
fn is_telling((tag, value): (Tag, U256)) -> bool {
    tag.is_some() || (129..=160).contains(&value.bit_len())
}
