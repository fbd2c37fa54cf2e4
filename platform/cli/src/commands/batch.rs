//! `inquest report --batch`.

use std::{
    fs::{self, File},
    io::{IsTerminal, Write},
    num::NonZeroUsize,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use clap::Args;
use inquest_service::{
    Batch, BatchIdentity, BatchJob, BatchRow, BatchTable, LOCAL_ACCOUNT, NewRun, RowStatus, RunState, ServiceError,
    Sheet, Whereabouts,
};
use serde_json::Map;

use super::{Ended, remote, serve::stop_signal};
use crate::{
    Exit,
    arguments::RunOptions,
    client::Client,
    output::{Output, raw, table, unwritable},
    progress::BatchMeter,
};

const AGENT: &str = "inquest/address";
/// Where the table has each row's error, no more than these are also told on standard error.
const TOLD_FAILURES: usize = 10;

#[derive(Args)]
#[command(next_help_heading = "Many addresses")]
pub(crate) struct BatchOptions {
    /// Report on each address of a CSV file or a list; `-` for standard input. The same command resumes it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["subject", "quote"])]
    batch: Option<PathBuf>,
    /// The column that holds the addresses, by heading or number; found if left out
    #[arg(long, conflicts_with = "subject")]
    column: Option<String>,
    /// Write the table to this file, as CSV for a spreadsheet
    #[arg(long, short, value_name = "FILE", conflicts_with = "subject")]
    output: Option<PathBuf>,
    /// How many reports to make at once; by default 4, or fewer under a low rate limit
    #[arg(long, value_name = "N", conflicts_with = "subject", value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: Option<u8>,
    /// Make every report anew, and not only those that an earlier attempt left
    #[arg(long, conflicts_with = "subject")]
    restart: bool,
}

pub(super) async fn report(
    client: &Client,
    given: &BatchOptions,
    options: &RunOptions,
    home: &Path,
    output: Output,
) -> Ended {
    let path = given.batch.as_deref().unwrap_or(Path::new("-"));
    if !matches!(output, Output::Text | Output::Json) {
        return Err(ServiceError::invalid("--batch gives a table, CSV or JSON").with_hint("leave out --format"));
    }
    let local = match client.local() {
        Some(service) => Some((service, service.agent(LOCAL_ACCOUNT, AGENT).await?)),
        None => options.for_server().map(|_| None)?,
    };
    let whereabouts = options.whereabouts()?;
    let sheet = Sheet::read(path, given.column.as_deref(), whereabouts.network.as_deref())?;
    let identity = BatchIdentity { path, whereabouts: &whereabouts, server: client.server_identity() };
    given.output.iter().try_for_each(|file| check_target(file, path))?;
    let mut batch = Batch::open(sheet, home, &identity, given.restart)?;
    // Now, so that a wrong path costs no runs, and an older table cannot pass for this one.
    let create = |file: &Path| File::create(file).map_err(|error| unwritable(file.display(), &error));
    let target = given.output.as_deref().map(create).transpose()?.zip(given.output.as_deref());
    batch.notes().iter().for_each(|note| tell(note));

    let report = async |BatchJob { subject, network }: &BatchJob, key: &str| {
        let (inputs, network) = (Map::from_iter([("address".to_owned(), subject.as_str().into())]), network.clone());
        match &local {
            Some((service, agent)) => {
                let there = Whereabouts { network, ..whereabouts.clone() };
                Ok(RunState::Reported(service.run(agent, &inputs, &there, &|_| ()).await?.into()))
            }
            None => {
                let request = NewRun { agent: AGENT.into(), inputs, network, ..options.for_server()? };
                remote::submit(client, &request, Some(key)).await
            }
        }
    };
    let at_once = given.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()));
    let at_once = at_once.unwrap_or_else(|| batch.runs_at_once(client.local().map(AsRef::as_ref), &whereabouts.node));
    let stop = stop_signal()?;
    let meter = BatchMeter::start(batch.progress());
    tokio::select! {
        ran = batch.run(at_once, report, |progress| meter.show(progress)) => ran?,
        () = stop => {}
    }
    drop(meter);

    let table = batch.table();
    deliver(&table, target, output)?;
    if batch.close()? {
        tell(match table.count(RowStatus::NotRun) {
            0 => "The same command tries the failed rows again, and keeps the other reports for a day.",
            _ => "Interrupted. The same command goes on from here.",
        });
    }
    Ok(exit(&table, options))
}

fn deliver(result: &BatchTable, target: Option<(File, &Path)>, output: Output) -> Result<(), ServiceError> {
    let mut told = TOLD_FAILURES;
    if let Some((mut file, path)) = target.as_ref().map(|(file, path)| (file, *path)) {
        file.write_all(&result.to_csv(has_extension(path, &["tsv"]))?)
            .map_err(|error| unwritable(path.display(), &error))?;
    }
    if output == Output::Json {
        output.lines(result, [""; 0])?;
    } else if target.is_none() && std::io::stdout().is_terminal() {
        output.lines(result, table(BatchTable::BRIEF_HEADINGS, result.rows.iter().map(BatchRow::brief)))?;
        told = usize::MAX;
    } else if target.is_none() {
        raw(&result.to_csv(false)?)?;
    }
    let failures = result.rows.iter().filter_map(|row| Some(format!("Row {} failed: {}", row.row, row.failure()?)));
    failures.take(told).for_each(|failure| tell(&failure));
    tell(&result.totals());
    Ok(())
}

/// A finding is certain, so it counts before the rows that have none to show.
fn exit(table: &BatchTable, options: &RunOptions) -> Exit {
    let has = |status| table.count(status) > 0;
    let highest = table.rows.iter().filter_map(|row| row.highest_severity).max();
    match options.fail_on {
        _ if has(RowStatus::NotRun) => Exit::Failure,
        Some(bar) if highest >= Some(bar) => Exit::FindingReached,
        _ if has(RowStatus::Failed) => Exit::Failure,
        Some(_) if has(RowStatus::Partial) && !options.allow_partial => Exit::NoVerdict,
        _ => Exit::Success,
    }
}

fn check_target(target: &Path, list: &Path) -> Result<(), ServiceError> {
    let list = if list == "-" { Path::new("/dev/stdin") } else { list };
    let file_id = |path| fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()));
    if file_id(target).is_some_and(|id| Some(id) == file_id(list)) {
        Err(ServiceError::invalid("-o names the list itself, which would be overwritten")
            .with_hint("give the table another name"))
    } else if target == "-" {
        Err(ServiceError::invalid("-o takes a file's name").with_hint("leave it out, and redirect standard output"))
    } else if has_extension(target, &["xlsx", "xls", "ods", "json"]) {
        Err(ServiceError::invalid("-o writes CSV")
            .with_hint("end the name with .csv, which spreadsheets open; --json prints JSON"))
    } else {
        Ok(())
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Also under `--json`, since a batch is long and a person watches it.
fn tell(text: &str) {
    Output::Text.note(text);
}
