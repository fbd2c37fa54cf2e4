use clap::{ArgGroup, Args, Subcommand};
use inquest_service::{Budget, Delivery, NewWatch, Schedule, Tick, Watch, describe_change};
use serde_json::json;

use super::{
    Ended,
    destination::{self, DestinationCommand},
    run::input_map,
};
use crate::{
    Exit,
    arguments::key_and_value,
    client::{Client, route},
    output::{Output, Printed, table, word},
};

#[derive(Subcommand)]
pub(crate) enum WatchCommand {
    /// Run an agent on a schedule, and be told when its findings change
    #[command(visible_alias = "create")]
    Add(AddWatch),
    /// List the watches
    List,
    /// Show how a watch stands
    Show { watch: String },
    /// Show a watch's latest ticks, and what changed in each
    History(Latest),
    /// Show what a watch has sent, or is still trying to
    Deliveries(Latest),
    /// Run a watch now
    Check { watch: String },
    /// Stop a watch until it is resumed
    Pause { watch: String },
    /// Start a paused or stopped watch, or change its budget
    Resume {
        watch: String,
        #[command(flatten)]
        budget: BudgetOptions,
    },
    /// Remove a watch and its history
    Remove { watch: String },
    /// Where notifications go
    #[command(subcommand)]
    Destination(DestinationCommand),
}

#[derive(Args)]
#[command(group = ArgGroup::new("schedule").required(true))]
pub(crate) struct AddWatch {
    /// A built-in or published agent; the version that this means now is pinned
    agent: String,
    /// An input; repeat for each
    #[arg(long = "input", short, value_name = "KEY=VALUE", num_args = 1.., value_parser = key_and_value)]
    inputs: Vec<(String, String)>,
    /// The network; searched for once if left out
    #[arg(long, short)]
    network: Option<String>,
    /// An interval, like 15m
    #[arg(long, group = "schedule", value_name = "INTERVAL")]
    every: Option<String>,
    /// A five-field cron expression, in UTC
    #[arg(long, group = "schedule", value_name = "EXPRESSION")]
    cron: Option<String>,
    /// A destination's id; repeat for each
    #[arg(long = "to", value_name = "DESTINATION")]
    destinations: Vec<String>,
    /// What its notifications call it
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    budget: BudgetOptions,
    /// Let the inputs go to this version's own hosts, and to the model
    #[arg(long)]
    consent: bool,
}

#[derive(Args)]
pub(crate) struct BudgetOptions {
    /// The most credits that it may be charged in all
    #[arg(long, value_name = "N")]
    max_credits: Option<u64>,
    /// The most runs that it may make in all
    #[arg(long, value_name = "N")]
    max_runs: Option<u64>,
}

#[derive(Args)]
pub(crate) struct Latest {
    watch: String,
    /// How many to show
    #[arg(long, default_value_t = 20)]
    limit: u32,
}

impl From<BudgetOptions> for Budget {
    fn from(options: BudgetOptions) -> Self {
        Self { credits: options.max_credits, runs: options.max_runs }
    }
}

pub(super) async fn dispatch(client: &Client, command: WatchCommand, output: Output) -> Ended {
    let part = |id: &str, part: &str| route(["v1", "watches", id, part]);
    match command {
        WatchCommand::Add(AddWatch { agent, inputs, network, every, cron, destinations, name, budget, consent }) => {
            let schedule = cron.map_or_else(|| Schedule::Every(every.unwrap_or_default()), Schedule::Cron);
            let (inputs, budget) = (input_map(inputs)?, budget.into());
            let new = NewWatch { name, agent, network, inputs, schedule, budget, destinations, consent };
            print_watch(&client.post(route(["v1", "watches"]), &new).await?, output)?;
            if client.local().is_some() {
                output.note("Watches run while `inquest serve` runs on this data folder.");
            }
        }
        WatchCommand::List => {
            let watches: Vec<Watch> = client.list(route(["v1", "watches"]), None).await?;
            let row = |it: &Watch| {
                [it.id.clone(), it.definition.name.clone(), word(it.status), schedule(it), it.warnings.join("; ")]
            };
            output
                .lines(&watches, table(["WATCH", "NAME", "STATUS", "SCHEDULE", "WARNINGS"], watches.iter().map(row)))?;
        }
        WatchCommand::Show { watch } => print_watch(&client.get(route(["v1", "watches", &watch])).await?, output)?,
        WatchCommand::History(Latest { watch, limit }) => {
            let ticks: Vec<Tick> = client.list(part(&watch, "history"), Some(limit)).await?;
            output.lines(&ticks, ticks.iter().flat_map(tick_lines))?;
        }
        WatchCommand::Deliveries(Latest { watch, limit }) => {
            let sent: Vec<Delivery> = client.list(part(&watch, "deliveries"), Some(limit)).await?;
            let rows = sent.iter().map(|it| {
                let (at, error) = (format!("{:.0}", it.at), it.error.clone().unwrap_or_default());
                [it.tick.to_string(), word(it.notice), it.destination.clone(), word(it.status), at, error]
            });
            output.lines(&sent, table(["TICK", "NOTICE", "DESTINATION", "STATUS", "AT", "ERROR"], rows))?;
        }
        WatchCommand::Check { watch } => print_watch(&client.post(part(&watch, "check"), &json!({})).await?, output)?,
        WatchCommand::Pause { watch } => print_watch(&client.post(part(&watch, "pause"), &json!({})).await?, output)?,
        WatchCommand::Resume { watch, budget } => {
            print_watch(&client.post(part(&watch, "resume"), &Budget::from(budget)).await?, output)?;
        }
        WatchCommand::Remove { watch } => {
            client.delete::<()>(route(["v1", "watches", &watch])).await?;
            output.lines(&json!({"removed": watch}), [format!("{watch} is removed.")])?;
        }
        WatchCommand::Destination(command) => return destination::dispatch(client, command, output).await,
    }
    Ok(Exit::Success)
}

fn print_watch(watch: &Watch, output: Output) -> Printed {
    let Watch { id, definition, status, warnings, not_checked, budget, used, next_at, .. } = watch;
    let of = |used: u64, limit: Option<u64>| limit.map_or(used.to_string(), |limit| format!("{used} of {limit}"));
    let network = definition.network.as_ref().map(|network| format!(" on {network}")).unwrap_or_default();
    let mut lines = vec![
        format!("{id} \"{}\" is {}.", definition.name, word(status)),
        format!("Runs {}@{}{network}, {}", definition.agent.name, definition.agent.version, schedule(watch)),
        format!("Inputs: {}", json!(definition.inputs)),
        format!("Used: {} runs, {} credits", of(used.runs, budget.runs), of(used.credits, budget.credits)),
    ];
    lines.extend(next_at.map(|next| format!("Next: {next:.0}")));
    lines.extend(definition.destinations.iter().map(|destination| format!("Tells: {destination}")));
    lines.extend((!not_checked.is_empty()).then(|| format!("Not checked: {}", not_checked.join(", "))));
    lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
    output.lines(watch, lines)
}

fn schedule(watch: &Watch) -> String {
    match &watch.definition.schedule {
        Schedule::Every(interval) => format!("every {interval}"),
        Schedule::Cron(expression) => format!("at {expression} (UTC)"),
    }
}

fn tick_lines(tick: &Tick) -> Vec<String> {
    let run = tick.run.map(|run| format!("  run {run}")).unwrap_or_default();
    let details = tick.error.iter().cloned().chain(tick.changes.iter().flat_map(describe_change));
    let head = format!("{}  {:.0}  {}{run}", tick.tick, tick.at, word(tick.outcome));
    [head].into_iter().chain(details.map(|line| format!("    {line}"))).collect()
}
