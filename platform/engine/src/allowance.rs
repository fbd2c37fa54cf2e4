//! Bounds what a declaration can make the engine compute, by counts, so that a replay meets the same bound.

use std::sync::atomic::{AtomicU64, Ordering};

use inquest_policies::Size;
use serde_json::Value;

use crate::StepError;

/// In bytes copied, or work that takes about as long.
const MAX_WORK: u64 = 128 << 20;
const MAX_VALUE_SIZE: u64 = 16 << 20;
/// With a declaration's own nesting on top, a report stays within the 128 levels that its readers parse.
const MAX_DEPTH: u64 = 48;
/// About what one JSON value takes in memory, besides its text.
pub(crate) const NODE_SIZE: u64 = 64;

/// The work that is left to a run's steps, or to its conclusions.
#[derive(Debug)]
pub(crate) struct Allowance(AtomicU64);

/// How much of a value there is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weight {
    pub(crate) size: u64,
    pub(crate) nodes: u64,
    pub(crate) depth: u64,
}

impl Allowance {
    pub(crate) fn full() -> Self {
        Self(AtomicU64::new(MAX_WORK))
    }

    pub(crate) fn spend(&self, work: u64) -> Result<(), StepError> {
        let left = self.0.load(Ordering::Relaxed).checked_sub(work);
        self.0.store(left.unwrap_or_default(), Ordering::Relaxed);
        left.map(drop).ok_or_else(|| over_limit(format!("the run has computed on its limit of {}", Size(MAX_WORK))))
    }

    pub(crate) fn copy(&self, value: &Value) -> Result<Value, StepError> {
        self.spend(1)?;
        let weight = Weight::of(value);
        self.spend(weight.size.min(MAX_VALUE_SIZE))?;
        if weight.size > MAX_VALUE_SIZE {
            return Err(over_limit(format!("a value is larger than {}", Size(MAX_VALUE_SIZE))));
        }
        if weight.is_too_deep() {
            return Err(over_limit(format!("a value is nested more than {MAX_DEPTH} deep")));
        }
        Ok(value.clone())
    }
}

pub(crate) fn over_limit(reason: String) -> StepError {
    StepError::new(reason).with_code("limit")
}

impl Weight {
    pub(crate) fn of(value: &Value) -> Self {
        let alone = |text: &str| Self { size: NODE_SIZE + text.len() as u64, nodes: 1, depth: 0 };
        let holding = |outer: Self, (key, inner): (&str, &Value)| {
            let inner = Self::of(inner);
            Self {
                size: outer.size + key.len() as u64 + inner.size,
                nodes: outer.nodes + inner.nodes,
                depth: outer.depth.max(inner.depth + 1),
            }
        };
        match value {
            Value::Array(elements) => elements.iter().map(|element| ("", element)).fold(alone(""), holding),
            Value::Object(fields) => fields.iter().map(|(key, field)| (key.as_str(), field)).fold(alone(""), holding),
            scalar => alone(scalar.as_str().unwrap_or_default()),
        }
    }

    pub(crate) fn is_too_deep(self) -> bool {
        self.depth > MAX_DEPTH
    }
}
