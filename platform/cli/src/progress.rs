use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use inquest_service::Stage;

const TICK: Duration = Duration::from_millis(100);

/// A line on standard error that says what a run is waiting for. It shows only on a terminal, and goes when dropped.
pub(crate) struct Spinner(ProgressBar);

impl Spinner {
    pub(crate) fn start() -> Self {
        Self::saying("Connecting")
    }

    pub(crate) fn saying(message: &'static str) -> Self {
        let bar = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear).with_message(message);
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
        Self(bar)
    }

    pub(crate) fn show(&self, stage: Stage) {
        self.0.set_message(stage.to_string());
    }
}
