//! Shares the processor among the runs whose tools execute contracts.
//!
//! Each thread costs about a megabyte, and a run that has begun its experiments holds several until it ends. So only
//! some runs compute at once, and while others wait, those that have begun go first. A run that waits for a node has no turn.

use std::{num::NonZeroUsize, sync::LazyLock, thread::available_parallelism};

use tokio::sync::{Semaphore, SemaphorePermit};

/// Several times the runs that one account has at work by default, so that its long experiments hold up nobody else.
const LEAST_TURNS: usize = 16;
/// A token report has no more steps that take long.
const MOST_THREADS_FOR_ONE_RUN: usize = 4;

static CORES: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(1, NonZeroUsize::get));
static PROCESSOR: LazyLock<Processor> = LazyLock::new(|| Processor::new(LEAST_TURNS.max(*CORES)));

struct Processor {
    turns: Semaphore,
    /// Runs that have not begun join the line for a turn one at a time.
    door: Semaphore,
}

/// One run's use of the processor.
pub(crate) struct Share {
    threads: Semaphore,
    has_begun: bool,
}

impl Processor {
    fn new(turns: usize) -> Self {
        Self { turns: Semaphore::new(turns), door: Semaphore::new(1) }
    }

    async fn turn(&self, has_begun: bool) -> Option<SemaphorePermit<'_>> {
        let _door = if has_begun { None } else { self.door.acquire().await.ok() };
        self.turns.acquire().await.ok()
    }
}

impl Share {
    pub(crate) fn new() -> Self {
        Self { threads: Semaphore::new(CORES.clamp(2, MOST_THREADS_FOR_ONE_RUN)), has_begun: false }
    }

    /// Waits until the run may compute. Its experiments begin once it `has_answers`; before, its steps only ask.
    pub(crate) async fn turn(&mut self, has_answers: bool) -> Option<SemaphorePermit<'static>> {
        let turn = PROCESSOR.turn(self.has_begun).await;
        self.has_begun = has_answers;
        turn
    }

    /// Does work on a blocking thread. `None` if it panicked.
    pub(crate) async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let _thread = self.threads.acquire().await;
        tokio::task::spawn_blocking(work).await.ok()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use futures::future::{join, join_all};

    use super::*;

    #[tokio::test]
    async fn runs_that_have_begun_pass_all_newcomers_but_one() {
        let (processor, order) = (Processor::new(0), RefCell::new(String::new()));
        let run = async |name: char| {
            let _turn = processor.turn(name.is_uppercase()).await;
            order.borrow_mut().push(name);
        };
        join(join_all("abcDE".chars().map(run)), async { processor.turns.add_permits(1) }).await;
        assert_eq!(*order.borrow(), "aDEbc");
    }
}
