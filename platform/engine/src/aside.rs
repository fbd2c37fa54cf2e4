//! Keeps a run that computes from holding up the other runs and requests on its async thread.

use std::{future::poll_fn, pin::pin};

use inquest_declaration::{Action, Declaration};
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    task::block_in_place,
};

/// Awaits a declaration's run. If it has transforms or loops, the thread hands its other tasks on before each poll.
///
/// The steps borrow the declaration, so they cannot move to a blocking thread themselves.
pub(crate) async fn if_it_computes<T>(declaration: &Declaration, run: impl Future<Output = T>) -> T {
    let computes =
        declaration.all_steps().iter().any(|it| matches!(it.action, Action::Transform(_) | Action::ForEach(_)))
            && Handle::try_current().is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread);
    let mut run = pin!(run);
    poll_fn(|context| if computes { block_in_place(|| run.as_mut().poll(context)) } else { run.as_mut().poll(context) })
        .await
}
