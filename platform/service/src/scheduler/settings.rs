//! `[scheduler]` in `config.toml`.

use std::{num::NonZeroUsize, time::Duration};

use inquest_policies::Span;
use serde::Deserialize;

/// How many runs work and wait at once, and for how long.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(super) running: NonZeroUsize,
    pub(super) running_per_account: NonZeroUsize,
    pub(super) running_per_network: NonZeroUsize,
    pub(super) backlog: NonZeroUsize,
    pub(super) backlog_per_account: NonZeroUsize,
    /// From submission to the end, waiting included.
    pub(crate) deadline: Span,
    /// How long a shutdown waits for runs. Container runtimes kill after 30 seconds.
    pub(super) grace: Span,
    /// In a cluster, how often a run is started before its interruptions fail it.
    pub(super) attempts: NonZeroUsize,
    /// In a cluster, how long a worker may be silent before its runs go to others.
    recover_after: Span,
}

impl Default for Settings {
    fn default() -> Self {
        let count = |count| NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN);
        Self {
            running: count(64),
            running_per_account: count(4),
            running_per_network: count(32),
            backlog: count(10_000),
            backlog_per_account: count(1000),
            deadline: Span(Duration::from_secs(3600)),
            grace: Span(Duration::from_secs(20)),
            attempts: count(5),
            recover_after: Span(Duration::from_secs(20)),
        }
    }
}

impl Settings {
    /// Under a second, a busy worker would pass for dead.
    pub(super) fn silence(&self) -> Duration {
        self.recover_after.0.max(Duration::from_secs(1))
    }

    pub(super) fn heartbeat(&self) -> Duration {
        self.silence() / 4
    }
}
