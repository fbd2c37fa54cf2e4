use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::channel::oneshot;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::{StartError, limits};

/// A guest's whole stack, and room for the host's own frames. Only the pages that are touched take memory.
const THREAD_STACK_BYTES: usize = limits::NATIVE_STACK_BYTES + (4 << 20);

/// A fixed number of threads that take jobs in the order given.
#[derive(Debug)]
pub(crate) struct Pool(ThreadPool);

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the sandbox met a bug")]
pub(crate) struct Panicked;

impl Pool {
    pub(crate) fn new(name: &'static str, threads: usize) -> Result<Self, StartError> {
        let builder = ThreadPoolBuilder::new().num_threads(threads).stack_size(THREAD_STACK_BYTES);
        let pool = builder.thread_name(move |index| format!("{name}-{index}")).build();
        pool.map(Self).map_err(|error| StartError(error.to_string()))
    }

    /// A panic costs only its job, and a job that nobody waits for any more is not started.
    pub(crate) async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> Result<T, Panicked> {
        let (sender, receiver) = oneshot::channel();
        self.0.spawn(move || {
            if !sender.is_canceled()
                && let Ok(result) = catch_unwind(AssertUnwindSafe(job))
            {
                drop(sender.send(result));
            }
        });
        receiver.await.map_err(|_| Panicked)
    }
}
