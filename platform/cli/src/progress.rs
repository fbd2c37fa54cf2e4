use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use inquest_service::{BatchProgress, Stage};

use crate::output::Output;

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

/// How far a batch is, on standard error: a bar on a terminal, and else a line for each twentieth.
pub(crate) struct BatchMeter(ProgressBar);

impl BatchMeter {
    const LINES: usize = 20;

    pub(crate) fn start(progress: BatchProgress) -> Self {
        let style = ProgressStyle::with_template("{spinner} {wide_bar} {msg}, about {eta} left");
        let bar = ProgressBar::new(progress.total as u64)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_position(progress.ended as u64)
            .with_message(Self::words(progress))
            .with_finish(ProgressFinish::AndClear);
        bar.reset_eta();
        if bar.is_hidden() {
            Output::Text.note(&bar.message())
        } else {
            bar.enable_steady_tick(TICK)
        }
        Self(bar)
    }

    pub(crate) fn show(&self, progress: BatchProgress) {
        self.0.set_position(progress.ended as u64);
        self.0.set_message(Self::words(progress));
        let is_due = progress.ended.is_multiple_of(progress.total.div_ceil(Self::LINES));
        if self.0.is_hidden() && (is_due || progress.ended == progress.total) {
            Output::Text.note(&self.0.message());
        }
    }

    fn words(BatchProgress { ended, failed, total }: BatchProgress) -> String {
        format!("{ended} of {total} distinct addresses done, {failed} failed")
    }
}
