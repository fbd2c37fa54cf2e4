//! The decisions that code takes, and where their operands came from.

use alloy::primitives::U256;

use super::Cell;

/// Some bits of a slot. Owners and flags are often packed beside others, which an override must leave alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Field {
    pub(crate) cell: Cell,
    /// Its bits within the slot.
    pub(crate) mask: U256,
    /// How far the code shifted it right.
    pub(crate) shift: usize,
}

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Field(Field),
    /// The word of the message's call data at this position after the selector.
    Argument(usize),
    Caller,
    /// The block's time or number.
    Clock,
    /// An account's balance of ETH.
    Ether,
}

/// One side of a test.
#[derive(Clone, Debug, Default)]
pub(crate) struct Operand {
    pub(crate) value: U256,
    /// Empty for a constant.
    pub(crate) sources: Vec<Source>,
    /// Whether it is its one source unchanged, and not something computed from it.
    pub(crate) is_exact: bool,
}

/// A decision that the code took.
#[derive(Clone, Debug)]
pub(crate) struct Test {
    pub(crate) kind: TestKind,
    pub(crate) left: Operand,
    /// Zero, unless the test has two sides.
    pub(crate) right: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TestKind {
    Equal,
    /// `left < right`.
    Less,
    NonZero,
    /// Whether the address has code; a call to it counts too.
    HasCode,
    /// The operand is a divisor.
    Divides,
}

impl Field {
    /// Its value within a slot, as the code sees it.
    pub(crate) fn get(&self, slot: U256) -> U256 {
        (slot & self.mask) >> self.shift
    }

    /// The slot with this field set, and nothing else changed.
    pub(crate) fn set(&self, slot: U256, value: U256) -> U256 {
        slot & !self.mask | (value << self.shift) & self.mask
    }

    /// The largest value that it holds.
    pub(crate) fn largest(&self) -> U256 {
        self.mask >> self.shift
    }
}

impl Source {
    pub(super) fn field(&self) -> Option<Field> {
        if let Self::Field(field) = self { Some(*field) } else { None }
    }
}

impl Operand {
    pub(crate) fn fields(&self) -> impl Iterator<Item = Field> + '_ {
        self.sources.iter().filter_map(Source::field)
    }
}

impl Test {
    /// Each operand with the one that it is tested against.
    pub(crate) fn sides(&self) -> [(&Operand, &Operand); 2] {
        [(&self.left, &self.right), (&self.right, &self.left)]
    }
}
