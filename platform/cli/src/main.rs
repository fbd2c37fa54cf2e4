//! The `inquest` command.

mod arguments;
mod client;
mod commands;
mod output;
mod progress;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use inquest_service::{ErrorCode, ServiceError};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt,
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use crate::{
    arguments::{Cli, Command},
    output::Output,
};

/// The exit codes, which scripts depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Success = 0,
    Failure = 1,
    BadUsage = 2,
    FindingReached = 3,
    NoVerdict = 4,
}

/// Experiments hash the same few mapping keys again and again. Each takes 128 bytes here, and the default is 16 MiB.
const REMEMBERED_HASHES: usize = 1 << 12;

/// Experiments and SQLite make millions of small allocations, at which it is much quicker than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    // It fails only once something has been hashed.
    let _ = alloy_primitives::utils::init_keccak_cache(REMEMBERED_HASHES);
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") => {
            let message = error.to_string();
            let cause = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            return fail(Output::Json, &ServiceError::new(ErrorCode::InvalidInput, cause).with_hint("see --help"));
        }
        Err(error) => error.exit(),
    };
    start_logging(&cli);
    let output = cli.output();
    let result = match cli.check_format().and_then(|()| home()) {
        Ok(home) => commands::dispatch(cli.command, cli.server.as_deref(), &home, output).await,
        Err(error) => Err(error),
    };
    result.map_or_else(|error| fail(output, &error), |exit| ExitCode::from(exit as u8))
}

/// Only our own events: the HTTP libraries log URLs, which may hold keys.
fn start_logging(cli: &Cli) {
    let ours = Targets::new().with_target("inquest", if cli.verbose { LevelFilter::DEBUG } else { LevelFilter::INFO });
    let (logs, lines) = (tracing_subscriber::registry().with(ours), fmt::layer().with_writer(std::io::stderr));
    if matches!(cli.command, Command::Serve(_) | Command::Worker(_)) {
        // A full disk must not stop the server for the sake of a log line.
        logs.with(lines.json().flatten_event(true).log_internal_errors(false)).init();
    } else if cli.verbose {
        logs.with(lines).init();
    }
}

fn fail(output: Output, error: &ServiceError) -> ExitCode {
    output.error(error);
    ExitCode::from(if error.code.is_bad_usage() { Exit::BadUsage } else { Exit::Failure } as u8)
}

fn home() -> Result<PathBuf, ServiceError> {
    let chosen = std::env::var_os("INQUEST_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(dirs::data_local_dir()?.join("inquest"))).ok_or_else(|| {
        ServiceError::new(ErrorCode::InvalidConfiguration, "this user has no data folder")
            .with_hint("set INQUEST_HOME to one")
    })
}
