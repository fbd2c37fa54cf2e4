//! One call: its store, its limits, and how it ended.

use std::time::Instant;

use wasmtime::{Engine, ResourceLimiter, Store, Trap, UpdateDeadline};

use crate::{Failure, error::excerpt, limits};

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// What it wrote to standard output.
    pub output: Result<Vec<u8>, Failure>,
    /// The fuel that it used; 0 if the clock or the machine stopped it.
    pub fuel: u64,
}

/// All that a guest can reach outside its memory.
#[derive(Debug, Default)]
pub(crate) struct Call {
    pub(crate) stdin: bytes::Bytes,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
}

/// Unwinds a guest that called `proc_exit`.
#[derive(Debug, thiserror::Error)]
#[error("exit status {0}")]
pub(crate) struct Exit(pub(crate) u32);

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self { output: Err(failure), fuel: 0 }
    }
}

impl Call {
    /// Runs `guest` in a new store, within the limits.
    pub(crate) fn make(
        engine: &Engine,
        stdin: bytes::Bytes,
        deadline: Option<Instant>,
        guest: impl FnOnce(&mut Store<Self>) -> wasmtime::Result<()>,
    ) -> Outcome {
        let is_late = move || deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if is_late() {
            return Failure::Time.into();
        }
        let mut store = Store::new(engine, Self { stdin, ..Self::default() });
        store.limiter(|call| call);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| {
            if is_late() { Err(Failure::Time.into()) } else { Ok(UpdateDeadline::Continue(1)) }
        });
        let ended = store.set_fuel(limits::FUEL).and_then(|()| guest(&mut store));
        let fuel = limits::FUEL - store.get_fuel().unwrap_or_default();
        let Self { stdout, stderr, .. } = store.into_data();
        match ended.err().and_then(|error| classify(&error, excerpt(&stderr))) {
            None => Outcome { output: Ok(stdout), fuel },
            Some(failure @ (Failure::Time | Failure::Host(_))) => failure.into(),
            Some(failure) => Outcome { output: Err(failure), fuel },
        }
    }
}

/// `None` for an exit with status 0.
fn classify(error: &wasmtime::Error, stderr: String) -> Option<Failure> {
    if let Some(&Exit(status)) = error.downcast_ref() {
        return (status != 0).then_some(Failure::Exit { status, stderr });
    }
    Some(match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => Failure::Fuel,
        // The counted limit comes first. Where the native one lies depends on the processor.
        Some(Trap::StackOverflow) => Failure::Host("it overflowed the native stack".into()),
        Some(trap) => Failure::Trap { cause: trap.to_string().trim_start_matches("wasm trap: ").to_owned(), stderr },
        None => error.downcast_ref().cloned().unwrap_or_else(|| Failure::Host(format!("{error:#}"))),
    })
}

/// Growth past a limit ends the call, so that a guest cannot go on with half an answer.
impl ResourceLimiter for Call {
    fn memory_growing(&mut self, _: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        may_grow(desired, maximum, limits::MEMORY_BYTES, Failure::Memory)
    }

    fn table_growing(&mut self, _: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        may_grow(desired, maximum, limits::TABLE_ELEMENTS, Failure::Table)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error)
    }

    fn table_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error)
    }
}

fn may_grow(desired: usize, own_maximum: Option<usize>, limit: usize, failure: Failure) -> wasmtime::Result<bool> {
    if desired > limit { Err(failure.into()) } else { Ok(own_maximum.is_none_or(|maximum| desired <= maximum)) }
}
