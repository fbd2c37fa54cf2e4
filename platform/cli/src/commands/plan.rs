use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use clap::Subcommand;
use inquest_policies::Span;
use inquest_service::{
    ErrorCode, Intent, Plan, PlanRequest, PlanStatus, PlanSummary, ReceiptRequest, ServiceError, StartRequest,
    read_input, render::Page,
};
use serde_json::{Value, json};

use super::Ended;
use crate::{
    Exit,
    client::{Client, route},
    output::{Output, table},
};

#[derive(Subcommand)]
pub(crate) enum PlanCommand {
    /// Submit intents for approval, in the order in which they are to run
    Submit {
        /// Files, or `-`, that hold what `inquest run AGENT --json` printed, or lists of intents
        #[arg(required = true, value_name = "FILE")]
        intents: Vec<PathBuf>,
        /// What the plan is for
        #[arg(long)]
        title: Option<String>,
        /// When it expires, such as 10m or 2d; an hour if left out
        #[arg(long, value_name = "TIME")]
        expires_in: Option<Span>,
        /// The most that each run made for the approver may cost
        #[arg(long, value_name = "N")]
        max_credits: Option<u64>,
        /// Let the inputs go to the agents' own hosts
        #[arg(long)]
        consent: bool,
    },
    /// List plans, newest first
    List {
        /// The most to list
        #[arg(long, default_value_t = 50)]
        limit: u32,
    },
    /// Show a plan's steps and their simulated effects
    Show { plan: String },
    /// Approve a plan: at a terminal, or with --server and a key that did not submit it
    Approve { plan: String },
    /// Reject a plan
    Reject { plan: String },
    /// Call a plan off
    Revoke { plan: String },
    /// Start the next step: print its transaction for your wallet, or send its web request
    Start {
        plan: String,
        /// A file, or `-`, with the intent that you mean; the next step's own if left out
        #[arg(long, value_name = "FILE")]
        intent: Option<PathBuf>,
        /// The step that you mean, from 1
        #[arg(long, value_name = "N")]
        step: Option<usize>,
        /// The most that each of its runs may cost
        #[arg(long, value_name = "N")]
        max_credits: Option<u64>,
    },
    /// End the started step with the transaction that your wallet sent
    Confirm {
        plan: String,
        /// The mined transaction's hash
        transaction: String,
        /// The most that reading it may cost
        #[arg(long, value_name = "N")]
        max_credits: Option<u64>,
    },
}

pub(super) async fn dispatch(client: &Client, command: PlanCommand, output: Output) -> Ended {
    let show = async |plan: &str| client.get::<Plan>(route(["v1", "plans", plan])).await;
    let act =
        async |plan: &str, action, body: Value| client.post::<Plan>(route(["v1", "plans", plan, action]), &body).await;
    let advances = matches!(command, PlanCommand::Start { .. } | PlanCommand::Confirm { .. });
    let plan = match command {
        PlanCommand::Submit { intents, title, expires_in, max_credits, consent } => {
            let intents = intents.iter().map(|file| read_intents(file)).collect::<Result<Vec<_>, _>>()?.concat();
            let expires_in = expires_in.map(|time| time.0.as_secs().try_into().unwrap_or(u32::MAX));
            client
                .post(route(["v1", "plans"]), &PlanRequest { intents, title, expires_in, max_credits, consent })
                .await?
        }
        PlanCommand::List { limit } => {
            let plans: Vec<PlanSummary> = client.list(route(["v1", "plans"]), Some(limit)).await?;
            let rows = plans.iter().map(|it| {
                let title = it.title.clone().unwrap_or_default();
                [it.plan.clone(), it.status.as_str().into(), format!("{:.0}", it.expires_at), title]
            });
            output.lines(&plans, table(["PLAN", "STATUS", "EXPIRES", "TITLE"], rows))?;
            return Ok(Exit::Success);
        }
        PlanCommand::Show { plan } => show(&plan).await?,
        PlanCommand::Approve { plan } => match client.local() {
            Some(service) => {
                ask(&show(&plan).await?)?;
                service.approve_plan_in_person(&plan).await?
            }
            None => act(&plan, "approve", json!({})).await?,
        },
        PlanCommand::Reject { plan } => act(&plan, "reject", json!({})).await?,
        PlanCommand::Revoke { plan } => act(&plan, "revoke", json!({})).await?,
        PlanCommand::Start { plan, intent: Some(file), step, max_credits } => {
            let [intent] =
                read_intents(&file)?.try_into().map_err(|_| ServiceError::invalid("--intent takes one intent"))?;
            act(&plan, "start", json!(StartRequest { intent, step, max_credits })).await?
        }
        PlanCommand::Start { plan, intent: None, step, max_credits } => {
            let shown = show(&plan).await?;
            // With no step left, the service says why.
            let next = shown.current().or(shown.steps.iter().enumerate().next_back());
            let (position, next) = next.ok_or_else(|| ServiceError::invalid("the plan has no steps"))?;
            let (intent, step) = (next.proposal.intent.clone(), step.or(Some(position + 1)));
            act(&plan, "start", json!(StartRequest { intent, step, max_credits })).await?
        }
        PlanCommand::Confirm { plan, transaction, max_credits } => {
            act(&plan, "receipt", json!(ReceiptRequest { transaction, max_credits })).await?
        }
    };
    output.page(&plan)?;
    Ok(if advances && plan.summary.status == PlanStatus::Failed { Exit::Failure } else { Exit::Success })
}

/// What `run` prints for an agent that needs approval. Nothing ran, so there is no report to pass a gate.
pub(super) fn show_intent(intent: &Intent, is_gated: bool, output: Output) -> Ended {
    output.note(&format!("{} runs only in a plan that a person approved, so nothing was done.", intent.function));
    Output::Json.lines(&intent.to_answer(), [""])?;
    output.note("Save this intent to a file, and submit it once its agent is published: inquest plan submit FILE...");
    Ok(if is_gated { Exit::NoVerdict } else { Exit::Success })
}

/// Shows the plan to the person at the terminal, and fails unless they say yes.
fn ask(plan: &Plan) -> Result<(), ServiceError> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(ServiceError::new(
            ErrorCode::Forbidden,
            "a plan is approved by a person at a terminal, not by a pipe",
        )
        .with_hint("run this in a terminal, or use --server and a key that has the scope approve"));
    }
    if plan.summary.status != PlanStatus::Pending {
        // The service refuses it, and says why.
        return Ok(());
    }
    // The end of the id, so that neither `yes` nor an answer typed ahead for another plan approves this one.
    let id = &plan.summary.plan;
    let word = format!("approve {}", id.get(id.len().saturating_sub(6)..).unwrap_or(id));
    let (mut terminal, mut answer) = (anstream::stderr(), String::new());
    write!(terminal, "{}\nType `{word}` to approve all of it: ", Page::from(plan).to_terminal())
        .and_then(|()| terminal.flush())
        .and_then(|()| io::stdin().read_line(&mut answer))
        .map_err(|error| ServiceError::invalid(format!("cannot ask at the terminal: {error}")))?;
    if answer.trim() == word {
        return Ok(());
    }
    Err(ServiceError::invalid("the plan was not approved")
        .with_hint(format!("it still waits; `inquest plan reject {id}` ends it")))
}

/// Any number of JSON documents, each an intent, an answer that holds one, or a list of either.
fn read_intents(path: &Path) -> Result<Vec<Intent>, ServiceError> {
    let wrong = |cause: &dyn std::fmt::Display| {
        ServiceError::invalid(format!("cannot read intents from {}: {cause}", path.display()))
            .with_hint("`inquest run AGENT --json` prints the intent of an agent that needs approval")
    };
    let (text, mut intents) = (read_input(path)?, Vec::new());
    for document in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
        let document = document.map_err(|error| wrong(&error))?;
        for value in document.as_array().map_or(std::slice::from_ref(&document), Vec::as_slice) {
            let intent = serde_json::from_value(value.get("intent").unwrap_or(value).clone());
            intents.push(intent.map_err(|error| wrong(&error))?);
        }
    }
    if intents.is_empty() { Err(wrong(&"it holds none")) } else { Ok(intents) }
}
