use std::path::Path;

use inquest_engine::Report;
use inquest_evidence::{ItemId, SealedRun};
use inquest_policies::Origin;
use inquest_service::{Caller, ErrorCode, Paging, RunQuery, Service, ServiceError};
use serde_json::json;

use super::Ended;
use crate::{
    Exit,
    arguments::EvidenceCommand,
    output::{Output, Printed, json_text, raw, table},
};

pub(super) async fn dispatch(service: &Service, command: EvidenceCommand, output: Output) -> Ended {
    match command {
        EvidenceCommand::List { agent, address, limit } => {
            let runs = service
                .search_runs(
                    &Caller::local(),
                    &RunQuery { agent, address, ..RunQuery::default() },
                    &Paging { limit: Some(limit), cursor: None },
                )
                .await?
                .items;
            let rows = runs.iter().map(|found| {
                let run = &found.heading;
                let (time, agent) =
                    (format!("{:.0}", run.started_at), format!("{}@{}", run.agent.name, run.agent.version));
                [
                    run.run.to_string(),
                    time,
                    agent,
                    run.network.clone(),
                    run.status.as_str().to_owned(),
                    found.subjects.join(" "),
                ]
            });
            output.lines(&runs, table(["RUN", "STARTED", "AGENT", "NETWORK", "STATUS", "ADDRESS"], rows))?;
            if runs.len() == limit as usize {
                output.note(&format!("These are the newest {limit}; --limit lists more."));
            }
        }
        EvidenceCommand::Show { run, item, raw } => {
            let (run, report) = service.stored_run(&Caller::local(), &run).await?;
            item.map_or_else(|| show_run(&run, &report, output), |item| show_item(&run, item, raw, output))?;
        }
        EvidenceCommand::Trace { run } => {
            output.page(&service.trace(&Caller::local(), &run).await?)?;
        }
        EvidenceCommand::Export { run, output: file } => export(service, &run, file.as_deref(), output).await?,
    }
    Ok(Exit::Success)
}

fn show_run(run: &SealedRun, report: &Report, output: Output) -> Printed {
    if output != Output::Json {
        output.page(report)?;
    }
    let items = run
        .record
        .items
        .iter()
        .map(|item| [item.id.to_string(), item.method(), item.source.clone(), item.sha256.to_string()]);
    let scope = report.scope.iter().map(|admission| {
        let why = match &admission.origin {
            Origin::Input { input } => format!("the input `{input}`"),
            Origin::Declared => "declared by the agent".to_owned(),
            Origin::Fixed => "a fixed address of the network".to_owned(),
            Origin::Chain { step, reason, read } => {
                let items =
                    read.and_then(|read| run.record.reads.get(read as usize)).into_iter().flat_map(|read| read.items());
                items.fold(format!("{reason}; step {step}"), |why, item| format!("{why}, {item}"))
            }
        };
        [admission.address.to_string(), why]
    });
    let tables =
        [table(["ITEM", "METHOD", "SOURCE", "SHA-256"], items), table(["ADDRESS", "WHY IT COULD BE READ"], scope)];
    let lines = tables.into_iter().flat_map(|table| [String::new()].into_iter().chain(table));
    // In Markdown, an indented block keeps the columns, and nothing in it is markup.
    let lines = lines.map(|line| if output == Output::Markdown { format!("    {line}") } else { line });
    output.lines(&json!({ "run": report.run, "report": report, "record": run.record }), lines)
}

fn show_item(run: &SealedRun, id: ItemId, is_raw: bool, output: Output) -> Printed {
    let Some((header, body)) = run.record.items.iter().zip(&run.bodies).find(|(header, _)| header.id == id) else {
        let error = ServiceError::new(ErrorCode::NotFound, format!("run {} has no item {id}", run.record.run));
        return Err(error.with_hint("leave the item out to list them"));
    };
    if is_raw {
        return raw(body);
    }
    let reply = String::from_utf8_lossy(body);
    let redaction = header.redacted.then(|| "A secret that the reply echoed was replaced before hashing.".to_owned());
    let lines = [
        format!("Source   {} at {}", header.source, header.time),
        format!("Request  {}", header.request),
        format!("Reply    {}", reply.trim_end()),
        format!("SHA-256  {}", header.sha256),
    ];
    output.lines(&json!({ "item": header, "body": reply }), lines.into_iter().chain(redaction))
}

async fn export(service: &Service, run: &str, file: Option<&Path>, output: Output) -> Printed {
    let (run, bundle) = service.bundle(&Caller::local(), run).await?;
    let text = json_text(&bundle)?;
    let Some(file) = file.filter(|file| *file != Path::new("-")) else { return raw(text.as_bytes()) };
    let name = file.display().to_string();
    std::fs::write(file, text)
        .map_err(|error| ServiceError::new(ErrorCode::Storage, format!("cannot write {name}: {error}")))?;
    let key = service.log_key().await?;
    let lines = [
        format!("Wrote {name}. Anyone who trusts this log's key can check it with:"),
        format!("  inquest verify {name:?} --key {key}"),
    ];
    output.lines(&json!({ "run": run, "file": name, "key": key }), lines)
}
