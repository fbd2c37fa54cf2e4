//! Bounds a run's transforms by time, as a backstop for work that the allowance does not count, such as compiling patterns.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::StepError;

/// Times one run's transforms together. Clones share it.
#[derive(Clone, Debug)]
pub(crate) struct Stopwatch(Arc<Mutex<Reading>>);

#[derive(Debug)]
struct Reading {
    time_left: Duration,
    begun: u32,
    /// The position of the first transform that was not begun.
    stopped_at: Option<u32>,
}

impl Stopwatch {
    /// Time spent on reads does not count, so what was read before a deadline is still computed on.
    pub(crate) fn live(time: Duration) -> Self {
        Self(Arc::new(Mutex::new(Reading { time_left: time, begun: 0, stopped_at: None })))
    }

    /// Stops where the record says, and nowhere else.
    pub(crate) fn replay(stopped_at: Option<u32>) -> Self {
        Self(Arc::new(Mutex::new(Reading { time_left: Duration::MAX, begun: 0, stopped_at })))
    }

    /// Runs a transform, unless the time is spent.
    pub(crate) fn time<T>(&self, transform: impl FnOnce() -> T) -> Result<T, StepError> {
        let mut reading = self.0.lock();
        if reading.time_left.is_zero() || reading.stopped_at == Some(reading.begun) {
            reading.stopped_at = Some(reading.begun);
            return Err(StepError::new("the run's transforms have used up its `limits.time`").with_code("time"));
        }
        let start = Instant::now();
        let result = transform();
        (reading.time_left, reading.begun) = (reading.time_left.saturating_sub(start.elapsed()), reading.begun + 1);
        Ok(result)
    }

    pub(crate) fn stopped_at(&self) -> Option<u32> {
        self.0.lock().stopped_at
    }
}
