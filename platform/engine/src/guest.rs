//! Runs a creator's code.

use futures::{FutureExt, future::BoxFuture};
use inquest_declaration::Guest;
use serde_json::Value;

use crate::StepError;

/// What runs the scripts and modules of one run.
pub(crate) struct Guests;

/// What came of one call of a guest.
pub(crate) struct Computed {
    pub(crate) result: Result<Value, StepError>,
    pub(crate) fuel: u64,
}

impl Guests {
    pub(crate) fn run(&self, _: &Guest, _: Value) -> BoxFuture<'static, Computed> {
        async { Computed { result: Err(StepError::new("this release has no sandbox")), fuel: 0 } }.boxed()
    }
}
