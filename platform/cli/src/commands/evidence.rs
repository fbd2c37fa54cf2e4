use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use inquest_evidence::{Bundle, ItemId};
use inquest_policies::Origin;
use inquest_service::{
    FoundItem, FoundRefusal, FoundRun, ItemView, RunEvidence, RunHeading, RunQuery, ServiceError, Traced,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{Ended, archive::archive, retention};
use crate::{
    Exit,
    client::{Client, Route, route},
    output::{Output, Printed, json_text, raw, table, write_file},
};

/// An inspection can name hundreds.
const SUBJECTS_SHOWN: usize = 2;

#[derive(Subcommand)]
pub(crate) enum EvidenceCommand {
    /// List runs, newest first
    List(Listing),
    /// Find items across runs
    Search {
        /// Only items whose reply has this SHA-256
        #[arg(long)]
        hash: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// List what the policy refused
    Refusals {
        /// Only refusals by this rule, such as address_scope
        #[arg(long)]
        rule: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Show a run's report and items, or one item's request and reply
    Show {
        /// A run's id, its last characters, or `latest`
        run: String,
        /// An item's id, such as e3
        item: Option<ItemId>,
        /// Print only the item's exact bytes, unescaped, to pipe into sha256sum
        #[arg(long, requires = "item")]
        raw: bool,
    },
    /// Show a run step by step: what each was given, and what it gave
    Trace {
        /// A run's id, its last characters, or `latest`
        run: String,
    },
    /// Write a run as a bundle that anyone can verify
    Export {
        /// A run's id, its last characters, or `latest`
        run: String,
        /// The file to write; standard output if left out
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Write every run of a range as a bundle, all under one checkpoint
    Archive {
        /// A new folder
        folder: PathBuf,
        #[command(flatten)]
        filter: Filter,
    },
    /// Keep a run from expiring
    Hold {
        /// A run's id, its last characters, or `latest`
        run: String,
        /// Why, for the log
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
    },
    /// End your hold on a run
    Release {
        /// A run's id, its last characters, or `latest`
        run: String,
        /// As an admin, end this account's hold
        #[arg(long, value_name = "ACCOUNT")]
        holder: Option<String>,
    },
    /// List holds, newest first
    Holds,
}

#[derive(Args)]
pub(crate) struct Listing {
    #[command(flatten)]
    filter: Filter,
    /// The most lines
    #[arg(long, default_value_t = 50)]
    limit: u32,
}

#[derive(Args)]
pub(crate) struct Filter {
    /// Only this run
    #[arg(long)]
    run: Option<String>,
    /// Only runs of this agent
    #[arg(long)]
    agent: Option<String>,
    /// Only runs that were given this address, or whose transaction names it
    #[arg(long)]
    address: Option<String>,
    /// Only runs from this date (UTC) or RFC 3339 time on
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Only runs up to the end of this date (UTC), or before this time
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
    /// Only this one of the accounts that you may audit
    #[arg(long)]
    account: Option<String>,
}

impl From<Filter> for RunQuery {
    fn from(Filter { run, agent, address, since, until, account }: Filter) -> Self {
        Self { run, agent, address, since, until, account }
    }
}

pub(super) async fn dispatch(client: &Client, command: EvidenceCommand, output: Output) -> Ended {
    match command {
        EvidenceCommand::List(listing) => {
            let header = ["RUN", "STARTED", "AGENT", "NETWORK", "STATUS", "ADDRESS"];
            listing.print(client, route(["v1", "evidence", "runs"]), header, run_row, output).await
        }
        EvidenceCommand::Search { hash, listing } => {
            let path = route(["v1", "evidence"]).query(&json!({ "hash": hash }));
            listing.print(client, path, ["RUN", "ITEM", "TIME", "SOURCE", "SHA-256"], item_row, output).await
        }
        EvidenceCommand::Refusals { rule, listing } => {
            let path = route(["v1", "refusals"]).query(&json!({ "rule": rule }));
            listing.print(client, path, ["RUN", "AGENT", "STEP", "RULE", "MESSAGE"], refusal_row, output).await
        }
        EvidenceCommand::Show { run, .. } if run.contains('.') && Path::new(&run).is_file() => {
            Err(ServiceError::invalid(format!("{run} is a file, and this shows stored runs"))
                .with_hint("`inquest verify FILE --key KEY` reads a bundle; add --finding CHECK or --item ID"))
        }
        EvidenceCommand::Show { run, item: None, .. } => {
            show_run(&client.get(route(["v1", "runs", &run, "evidence"])).await?, output)
        }
        EvidenceCommand::Show { run, item: Some(item), raw: true } => {
            raw(&client.bytes(route(["v1", "runs", &run, "evidence", &item.to_string(), "raw"])).await?)
        }
        EvidenceCommand::Show { run, item: Some(item), raw: false } => {
            show_item(&client.get(route(["v1", "runs", &run, "evidence", &item.to_string()])).await?, output)
        }
        EvidenceCommand::Trace { run } => {
            output.page(&client.get::<Traced>(route(["v1", "runs", &run, "trace"])).await?)
        }
        EvidenceCommand::Export { run, output: file } => export(client, &run, file.as_deref(), output).await,
        EvidenceCommand::Archive { folder, filter } => archive(client, &folder, &filter.into(), output).await,
        EvidenceCommand::Hold { run, reason } => retention::hold(client, &run, &reason, output).await,
        EvidenceCommand::Release { run, holder } => retention::release(client, &run, holder.as_deref(), output).await,
        EvidenceCommand::Holds => retention::list(client, output).await,
    }?;
    Ok(Exit::Success)
}

impl Listing {
    async fn print<T: Serialize + DeserializeOwned, const N: usize>(
        self,
        client: &Client,
        path: Route,
        header: [&str; N],
        row: fn(&T) -> [String; N],
        output: Output,
    ) -> Printed {
        let found: Vec<T> = client.list(path.query(&RunQuery::from(self.filter)), Some(self.limit)).await?;
        output.lines(&found, table(header, found.iter().map(row)))?;
        if found.len() == self.limit as usize {
            output.note(&format!("These are the newest {}; --limit lists more.", self.limit));
        }
        Ok(())
    }
}

fn version(RunHeading { agent, .. }: &RunHeading) -> String {
    format!("{}@{}", agent.name, agent.version)
}

fn expiry(heading: &RunHeading) -> Option<String> {
    heading.expired_at.map(|time| format!("expired {}", time.strftime("%F")))
}

fn run_row(FoundRun { heading, subjects, .. }: &FoundRun) -> [String; 6] {
    let more = (subjects.len() > SUBJECTS_SHOWN).then(|| format!("and {} more", subjects.len() - SUBJECTS_SHOWN));
    let subjects: Vec<_> = subjects.iter().take(SUBJECTS_SHOWN).cloned().chain(more).collect();
    let status = expiry(heading).unwrap_or_else(|| heading.status.as_str().to_owned());
    let time = format!("{:.0}", heading.started_at);
    [heading.run.to_string(), time, version(heading), heading.network.clone(), status, subjects.join(" ")]
}

fn item_row(FoundItem { heading, id, sha256, source, time }: &FoundItem) -> [String; 5] {
    let item = expiry(heading).map_or_else(|| id.to_string(), |expiry| format!("{id} ({expiry})"));
    [heading.run.to_string(), item, format!("{time:.0}"), source.clone(), sha256.to_string()]
}

fn refusal_row(FoundRefusal { heading, step, rule, message }: &FoundRefusal) -> [String; 5] {
    [heading.run.to_string(), version(heading), step.clone().unwrap_or_default(), rule.clone(), message.clone()]
}

fn show_run(evidence: &RunEvidence, output: Output) -> Printed {
    let RunEvidence { report, record, .. } = evidence;
    if output != Output::Json {
        output.page(report)?;
    }
    let items = record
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
                    read.and_then(|read| record.reads.get(read as usize)).into_iter().flat_map(|read| read.items());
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
    output.lines(evidence, lines)
}

pub(super) fn show_item(view: &ItemView, output: Output) -> Printed {
    let ItemView { item, body } = view;
    let redaction = item.redacted.then(|| "A secret that the reply echoed was replaced before hashing.".to_owned());
    let lines = [
        format!("Source   {} at {}", item.source, item.time),
        format!("Request  {}", item.request),
        format!("Reply    {}", body.trim_end()),
        format!("SHA-256  {}", item.sha256),
    ];
    output.lines(view, lines.into_iter().chain(redaction))
}

async fn export(client: &Client, run: &str, file: Option<&Path>, output: Output) -> Printed {
    let bundle: Bundle = client.get(route(["v1", "runs", run, "bundle"])).await?;
    let text = json_text(&bundle)?;
    let Some(file) = file.filter(|file| *file != Path::new("-")) else { return raw(text.as_bytes()) };
    write_file(file, &text)?;
    let name = file.display().to_string();
    let (run, key) = (bundle.run(), client.text(route(["v1", "log", "key"])).await?);
    let key = key.trim();
    let lines = [
        format!("Wrote {name}. Anyone who trusts this log's key can check it with:"),
        format!("  inquest verify {name:?} --key {key}"),
    ];
    output.lines(&json!({ "run": run, "file": name, "key": key }), lines)
}
