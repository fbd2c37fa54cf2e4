//! What an AI assistant can do: each agent as a tool, and a few tools for runs, evidence and plans.
//!
//! No tool takes an account, gives consent or approves, whatever the caller's scopes.

mod brief;
mod definition;
mod names;
mod own;
mod reply;
mod resources;

use std::{sync::Arc, time::Duration};

use inquest_engine::text;
use inquest_evidence::Digest;
use serde_json::{Map, Value, json};

use self::{definition::OptionNames, own::OwnTool};
pub use self::{definition::ToolDefinition, reply::Reply, resources::Resource};
use crate::{
    Agent, Caller, ErrorCode, NewRun, Paged, QuoteRequest, RunState, RunStatus, Scope, Service, ServiceError,
    agents::is_built_in,
};

/// Clients give up on a call after a minute, so by then it answers with the run's id.
const PATIENCE: Duration = Duration::from_secs(45);
const AGENTS_PER_PAGE: usize = 100;

impl Service {
    /// The tools that the caller can use: Inquest's own and the built-in agents, then creators' agents by name.
    pub async fn tools(&self, caller: &Caller, cursor: Option<String>) -> Result<Paged<ToolDefinition>, ServiceError> {
        if cursor.as_ref().is_some_and(|name| !name.contains('/')) {
            return Err(ServiceError::invalid("the cursor is not one that this server gave"));
        }
        let can_run = caller.require_or_guest(Scope::Run).is_ok();
        let mut names = if can_run { self.agent_names(caller).await? } else { Vec::new() };
        names.retain(|name| cursor.as_ref().is_none_or(|last| order(name) > order(last)));
        let next = names.get(AGENTS_PER_PAGE).and(names.get(AGENTS_PER_PAGE - 1)).cloned();
        let mut items = Vec::new();
        for name in names.iter().take(AGENTS_PER_PAGE) {
            match self.runnable(caller, name).await {
                Ok(agent) => items.push(agent.tool()),
                // It has only pre-releases and withdrawn versions.
                Err(error) if matches!(error.code, ErrorCode::NotFound | ErrorCode::Withdrawn) => {}
                Err(error) => return Err(error),
            }
        }
        if cursor.is_none() {
            items.extend(OwnTool::ALL.into_iter().filter(|tool| tool.is_for(caller)).map(OwnTool::definition));
        }
        Ok(Paged { items, next })
    }

    /// Calls a tool, and cancels its run if the call is `withdrawn`. Only an unknown tool is an error; any other failure is a reply.
    pub async fn call_tool(
        self: &Arc<Self>,
        caller: &Caller,
        tool: &str,
        arguments: Map<String, Value>,
        withdrawn: impl Future<Output = ()>,
    ) -> Result<Reply, ServiceError> {
        let replied = match OwnTool::ALL.into_iter().find(|own| own.name() == tool) {
            Some(own) => self.call_own(caller, own, arguments).await,
            None => match self.agent_behind(caller, tool).await {
                Ok(agent) => self.call_agent(caller, &agent, arguments, withdrawn).await,
                Err(error) if error.code == ErrorCode::NotFound => return Err(error),
                Err(error) => Err(error),
            },
        };
        Ok(replied.unwrap_or_else(Reply::from))
    }

    async fn agent_names(&self, caller: &Caller) -> Result<Vec<String>, ServiceError> {
        let mut names: Vec<_> = inquest_agents::BUILT_IN.iter().map(|agent| agent.name.to_owned()).collect();
        if !caller.is_guest() {
            let releases = self.store().await?.releases(caller.account(), None).await?;
            names.extend(releases.into_iter().map(|release| release.publication.agent.name));
        }
        names.sort_by(|one, other| order(one).cmp(&order(other)));
        names.dedup();
        Ok(names)
    }

    async fn agent_behind(&self, caller: &Caller, tool: &str) -> Result<Arc<Agent>, ServiceError> {
        caller.require_or_guest(Scope::Run)?;
        let unknown = || {
            ServiceError::new(ErrorCode::NotFound, format!("there is no tool named {}", text::quoted(tool)))
                .with_hint("list the tools again")
        };
        let name = match names::is_shortened(tool) {
            true => self.agent_names(caller).await?.into_iter().find(|name| names::tool_name(name) == tool),
            false => names::agent_name(tool),
        };
        let found = self.runnable(caller, &name.ok_or_else(unknown)?).await;
        found.map_err(|error| if error.code == ErrorCode::NotFound { unknown() } else { error })
    }

    async fn call_agent(
        self: &Arc<Self>,
        caller: &Caller,
        agent: &Agent,
        arguments: Map<String, Value>,
        withdrawn: impl Future<Output = ()>,
    ) -> Result<Reply, ServiceError> {
        let request = new_run(agent, arguments)?;
        self.require_users_consent(caller, agent).await?;
        let run = match self.submit_run(caller, request.clone(), None).await {
            Ok(run) => run.to_string(),
            Err(ServiceError { intent: Some(intent), .. }) => {
                let next = "Nothing was done. Give the intent, unchanged, to submit_plan; the user then approves or rejects it.";
                return Ok(Reply::new("approval_required", next).with(json!({ "intent": intent })));
            }
            Err(error) if error.code == ErrorCode::QuoteRequired => {
                let quote = self.quote(caller, quote_request(request)).await?;
                let hint =
                    format!("call again with the same arguments and `{}`", OptionNames::of(&agent.declaration).quote);
                return Ok(Reply::from(error.with_hint(hint)).with(json!({ "quote": quote })));
            }
            Err(error) if error.code == ErrorCode::ConsentRequired => return Err(consent_is_the_users(error, agent)),
            Err(error) => return Err(error),
        };
        tokio::select! {
            replied = self.await_run(caller, &run) => replied,
            () = withdrawn => Ok(Reply::new(self.cancel_run(caller, &run).await?.status, "The call was withdrawn.")),
        }
    }

    async fn await_run(self: &Arc<Self>, caller: &Caller, run: &str) -> Result<Reply, ServiceError> {
        let view = match self.wait_for_run(caller, run, PATIENCE).await? {
            RunState::Reported(report) => return Ok(brief::of(&report)),
            RunState::Unreported(view) => *view,
        };
        let reply = match (view.error, view.status) {
            (Some(failure), _) => ServiceError::from(failure).into(),
            (None, RunStatus::Cancelled) => Reply::new(view.status, "The run was cancelled, so nothing is known."),
            (None, status) => {
                Reply::new(status, "The run has not ended, so nothing is known yet. Call get_run to wait for it.")
            }
        };
        Ok(reply.with(json!({ "run": view.run })))
    }

    /// The local account needs no consent at its terminal. An assistant that acts for it does, for another account's agent.
    async fn require_users_consent(&self, caller: &Caller, agent: &Agent) -> Result<(), ServiceError> {
        let is_anothers = agent.release.as_ref().is_some_and(|release| release.publication.account != caller.account());
        let hosts: Vec<_> = self.hosts_needing_consent(&agent.declaration).into_iter().map(|it| it.host).collect();
        if !is_anothers || hosts.is_empty() || caller.key().is_some() || caller.is_guest() {
            return Ok(());
        }
        if self.store().await?.has_consented(caller.account(), Digest(agent.declaration.digest())).await? {
            return Ok(());
        }
        let message =
            format!("{} may send its inputs to {}, which needs consent", agent.declaration.name, hosts.join(", "));
        Err(consent_is_the_users(ServiceError::new(ErrorCode::ConsentRequired, message), agent))
    }
}

/// Built-in agents come first.
fn order(name: &str) -> (bool, &str) {
    (!is_built_in(name), name)
}

/// The version is pinned, so that the one whose inputs were read is the one that runs.
fn new_run(agent: &Agent, mut inputs: Map<String, Value>) -> Result<NewRun, ServiceError> {
    let (options, id) = (OptionNames::of(&agent.declaration), agent.summary().id);
    let mut take = |name: &str| match inputs.shift_remove(name) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text).filter(|text| !text.is_empty())),
        Some(_) => Err(ServiceError::invalid(format!("the argument `{name}` must be text"))),
    };
    let (network, quote) = (take(&options.network)?, take(&options.quote)?);
    Ok(NewRun { agent: format!("{}@{}", id.name, id.digest), network, inputs, quote, ..NewRun::default() })
}

fn quote_request(NewRun { agent, network, inputs, .. }: NewRun) -> QuoteRequest {
    QuoteRequest { agent, network, inputs }
}

fn consent_is_the_users(error: ServiceError, agent: &Agent) -> ServiceError {
    let id = agent.summary().id;
    error.with_hint(format!("the user gives it with `inquest account consent {}@{}`", id.name, id.version))
}
