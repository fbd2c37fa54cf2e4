//! Conditions and transforms: pure, exact, and bounded by the run's allowance.

mod condition;
pub(crate) mod format;
mod number;
pub(crate) mod stopwatch;
mod transform;
