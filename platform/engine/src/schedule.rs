//! Drives a run's steps in rounds: each runs until it waits for a read, and then the gateway takes its turn.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use futures::future::join_all;
use inquest_declaration::Step;
use inquest_gateway::{Gateway, GatewayError, Reader};

use crate::{
    Progress, StepError, Tool, ToolFuture, Workload,
    evaluate::{Absent, Ending, Values},
};

/// A step that has started and not ended.
struct Running {
    future: ToolFuture,
    workload: Workload,
    signal: Arc<Signal>,
}

/// Set when a step has something new to look at.
struct Signal(AtomicBool);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Release);
    }
}

enum Advance {
    Waiting(Running),
    Ended(Ending),
}

/// Runs every step to its end, and leaves the endings in `values`.
pub(crate) async fn run_steps(
    steps: &[(&Step, &Tool)],
    values: &mut Values,
    gateway: &mut Gateway,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<(), GatewayError> {
    let open = |&(step, tool): &(_, _)| open_step(gateway, step, tool);
    let mut unstarted: Vec<(&Step, &Tool, Reader)> = steps.iter().map(open).collect();
    let mut running: Vec<(&Step, Running)> = Vec::new();
    loop {
        let mut endings = Vec::new();
        for (step, tool, reader) in unstarted.extract_if(.., |(step, ..)| values.is_ready(step)) {
            match values.arguments(step, &tool.description.parameters) {
                Ok(arguments) => {
                    // In a run that proves, even a plain call executes its contract here.
                    let workload = if reader.proves() { Workload::Heavy } else { tool.workload };
                    running.push((step, Running::new((tool.run)(reader, arguments), workload)));
                }
                Err(Absent::Skipped) => endings.push((step, Ending::Skipped)),
                Err(Absent::Failed(error)) => endings.push((step, Ending::Failed(error))),
            }
        }
        let (started, futures): (Vec<_>, Vec<_>) = running.drain(..).unzip();
        for (step, advance) in started.into_iter().zip(join_all(futures.into_iter().map(Running::advance)).await) {
            match advance {
                Advance::Waiting(waiting) => running.push((step, waiting)),
                Advance::Ended(ending) => endings.push((step, ending)),
            }
        }
        // A step that ended may let others start, and their reads belong in this same round.
        if !endings.is_empty() {
            values.steps.extend(endings.into_iter().map(|(step, ending)| (step.id.clone(), Some(ending))));
            continue;
        }
        if running.is_empty() {
            return Ok(());
        }
        progress(Progress { steps: running.iter().map(|(step, _)| step.id.clone()).collect(), calls: gateway.calls() });
        if !gateway.round().await? {
            values.steps.extend(running.drain(..).map(|(step, _)| (step.id.clone(), Some(bug()))));
        }
    }
}

fn open_step<'a>(gateway: &mut Gateway, step: &'a Step, tool: &'a Tool) -> (&'a Step, &'a Tool, Reader) {
    (step, tool, gateway.open_step(&step.id, step.tool.clone(), tool.description.capability))
}

impl Running {
    fn new(future: ToolFuture, workload: Workload) -> Self {
        Self { future, workload, signal: Arc::new(Signal(AtomicBool::new(true))) }
    }

    async fn advance(self) -> Advance {
        if self.workload == Workload::Heavy && self.signal.0.load(Ordering::Acquire) {
            tokio::task::spawn_blocking(|| self.poll_until_it_waits()).await.unwrap_or_else(|_| Advance::Ended(bug()))
        } else {
            self.poll_until_it_waits()
        }
    }

    fn poll_until_it_waits(mut self) -> Advance {
        let waker = Waker::from(Arc::clone(&self.signal));
        while self.signal.0.swap(false, Ordering::AcqRel) {
            // Tools decode what strangers wrote. A panic in one must cost its checks, not the report.
            match catch_unwind(AssertUnwindSafe(|| self.future.as_mut().poll(&mut Context::from_waker(&waker)))) {
                Ok(Poll::Pending) => {}
                Ok(Poll::Ready(result)) => return Advance::Ended(result.map_or_else(Ending::Failed, Ending::Done)),
                Err(_) => return Advance::Ended(bug()),
            }
        }
        Advance::Waiting(self)
    }
}

fn bug() -> Ending {
    Ending::Failed(StepError::new("the tool met a bug in Inquest"))
}
