//! A function to try, and a call of it that showed a power.

use alloy::primitives::{Address, U256};

use super::{
    access::{Access, Guard},
    arguments::Arguments,
    effect::{Effect, Kind},
    functions::Function,
    stage::Stage,
};
use crate::local::Message;

/// Enough for any setter. An argument that counts a loop's turns burns all of it.
const ACT_GAS: u64 = 2_000_000;

/// A function of the token or of a contract that controls it.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub(super) contract: Address,
    pub(super) function: Function,
}

/// A call that was seen to have an effect.
#[derive(Clone, Debug)]
pub(super) struct Power {
    pub(super) effect: Effect,
    pub(super) target: Target,
    pub(super) access: Access,
    pub(super) arguments: Arguments,
}

impl Target {
    pub(super) fn message(&self, stage: &Stage, access: &Access, arguments: &[U256]) -> Message {
        let data = self.function.encode(arguments, stage.cast.caller_mark, access.caller);
        Message { gas: ACT_GAS, value: access.payment, ..Message::new(access.caller, self.contract, data) }
    }
}

impl Power {
    pub(super) fn kind(&self) -> Kind {
        self.effect.kind()
    }

    /// Whether it tells all that `other` does.
    pub(super) fn outdoes(&self, other: &Self, stage: &Stage) -> bool {
        let (ours, theirs) = (self.access.guard, other.access.guard);
        let covers_guard = ours == theirs
            || ours == Guard::Anyone
            || ours.rank() >= theirs.rank() && !matches!(theirs, Guard::Held(_));
        self.kind() == other.kind() && covers_guard && self.effect.weight(stage) >= other.effect.weight(stage)
    }
}
