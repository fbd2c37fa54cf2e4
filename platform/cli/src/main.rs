//! The `inquest` command.

mod arguments;
mod commands;
mod output;
mod progress;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use inquest_service::{ErrorCode, ServiceError};
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{arguments::Cli, output::Output};

/// The exit codes, which scripts depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Success = 0,
    Failure = 1,
    BadUsage = 2,
    FindingReached = 3,
    NoVerdict = 4,
}

/// Experiments make millions of small allocations, at which it is much quicker than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") => {
            let message = error.to_string();
            let cause = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            return fail(Output::Json, &ServiceError::new(ErrorCode::InvalidInput, cause).with_hint("see --help"));
        }
        Err(error) => error.exit(),
    };
    if cli.verbose {
        // Only our own events: the HTTP libraries log URLs, which may hold keys.
        let ours = Targets::new().with_target("inquest", tracing_subscriber::filter::LevelFilter::DEBUG);
        tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
            .with(ours)
            .init();
    }
    let output = cli.output();
    let result = match home() {
        Ok(home) => commands::dispatch(cli.command, &home, output).await,
        Err(error) => Err(error),
    };
    result.map_or_else(|error| fail(output, &error), |exit| ExitCode::from(exit as u8))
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
