//! Drives a run's steps in rounds: each runs until it waits for a read, and then the gateway takes its turn.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use futures::{
    FutureExt,
    future::{join, join_all},
};
use indexmap::IndexSet;
use inquest_gateway::{Gateway, GatewayError};

use crate::{
    Output, Progress, StepError, Tool, ToolFuture, Workload,
    board::{Board, Ending, State},
    flow::Job,
    guest::{Computed, Guests},
    processor::Share,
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

/// Runs every task to its end.
pub(crate) async fn run_steps<'d>(
    board: &mut Board<'d>,
    tools: &'d [Tool],
    guests: &Guests,
    gateway: &mut Gateway,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<(), GatewayError> {
    let mut running: Vec<(usize, Running)> = Vec::new();
    let (mut desks, mut share) = (0.., Share::new());
    loop {
        let mut computing = Vec::new();
        for (position, job) in board.advance(tools) {
            let task = board.task_mut(position);
            match job {
                Job::Guest(guest, input) => {
                    computing.push(guests.run(&task.label(), guest, input).map(move |it| (position, it)))
                }
                Job::Tool(Tool { description, workload, run }, arguments) => {
                    let reader =
                        gateway.open_step(&task.rank, &task.label(), description.id.clone(), description.capability);
                    task.desk = desks.next();
                    // In a run that proves, even a plain call executes its contract here.
                    let workload = if reader.proves() { Workload::Heavy } else { *workload };
                    running.push((position, Running::new(run(reader, arguments), workload)));
                }
            }
        }
        let (started, futures): (Vec<_>, Vec<_>) = running.drain(..).unzip();
        // Guests end before the next round, so that their speed cannot decide which reads travel together.
        let (advances, computed) =
            join(advance_all(futures, &mut share, gateway.calls() > 0), join_all(computing)).await;
        let mut endings = Vec::new();
        for (position, advance) in started.into_iter().zip(advances) {
            match advance {
                Advance::Waiting(waiting) => running.push((position, waiting)),
                Advance::Ended(ending) => endings.push((position, ending)),
            }
        }
        for (position, Computed { result, fuel }) in computed {
            board.task_mut(position).fuel = Some(fuel);
            endings.push((position, result.map(Output::value).map_or_else(Ending::Failed, Ending::Done)));
        }
        // A step that ended may let others start, and their reads belong in this same round.
        if endings.is_empty() {
            if running.is_empty() {
                return Ok(());
            }
            let steps: IndexSet<_> = running.iter().map(|(position, _)| &board.task(*position).step.id).collect();
            progress(Progress { steps: steps.into_iter().cloned().collect(), calls: gateway.calls() });
            if !gateway.round().await? {
                endings.extend(running.drain(..).map(|(position, _)| (position, bug())));
            }
        }
        endings.into_iter().for_each(|(position, ending)| board.task_mut(position).state = State::Ended(ending));
    }
}

async fn advance_all(steps: Vec<Running>, share: &mut Share, has_answers: bool) -> Vec<Advance> {
    let _turn = if steps.iter().any(Running::will_compute) { share.turn(has_answers).await } else { None };
    join_all(steps.into_iter().map(|step| step.advance(share))).await
}

impl Running {
    fn new(future: ToolFuture, workload: Workload) -> Self {
        Self { future, workload, signal: Arc::new(Signal(AtomicBool::new(true))) }
    }

    fn will_compute(&self) -> bool {
        self.workload == Workload::Heavy && self.signal.0.load(Ordering::Acquire)
    }

    async fn advance(self, share: &Share) -> Advance {
        if self.will_compute() {
            share.compute(|| self.poll_until_it_waits()).await.unwrap_or_else(|| Advance::Ended(bug()))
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
