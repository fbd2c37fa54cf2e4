//! Making one run. Every run that is stored, queued or not, is made by [`Service::execute`].

use std::fmt;

use inquest_declaration::Declaration;
use inquest_engine::{Finished, Inputs, Progress, Report, RunOptions, RunRequest, text};
use inquest_evidence::RunId;
use inquest_store::LOCAL_ACCOUNT;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Agent, Service, ServiceError, Whereabouts, engine, locate::Venue, names::Resolved};

/// What a run is doing, for a progress display.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Looking for the address or hash on these networks.
    Searching(Vec<String>),
    /// Waiting for the node.
    Reading(Progress),
    /// Making the run durable.
    Storing,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Searching(networks) => write!(f, "Looking on {}", networks.join(", ")),
            Self::Reading(progress) => {
                write!(
                    f,
                    "Reading: {} ({} so far)",
                    progress.steps.join(", "),
                    text::count(progress.calls as usize, "call")
                )
            }
            Self::Storing => f.write_str("Storing the evidence"),
        }
    }
}

/// Whose run it is, and under which id.
#[derive(Clone, Copy)]
pub(crate) struct RunContext<'a> {
    pub(crate) run: RunId,
    pub(crate) account: &'a str,
    /// The account whose secrets the agent may name.
    pub(crate) publisher: &'a str,
    pub(crate) progress: &'a (dyn Fn(Stage) + Sync),
}

impl<'a> RunContext<'a> {
    /// A new run of an agent that nobody published.
    pub(crate) fn new(account: &'a str, progress: &'a (dyn Fn(Stage) + Sync)) -> Self {
        Self { run: RunId::now(), account, publisher: account, progress }
    }

    /// The same, with the secrets of this agent's publisher.
    pub(crate) fn of(self, agent: &'a Agent) -> Self {
        let publisher = agent.release.as_ref().map_or(self.account, |release| &release.publication.account);
        Self { publisher, ..self }
    }

    /// Another run of the same account, which looks something up for this one.
    pub(crate) fn lookup(self) -> Self {
        Self::new(self.account, self.progress)
    }
}

impl Service {
    /// Runs an agent for the terminal, at once and as the local account. Gives its report once the run is in the log.
    pub async fn run(
        &self,
        agent: &Agent,
        given: &Map<String, Value>,
        whereabouts: &Whereabouts,
        progress: &(dyn Fn(Stage) + Sync),
    ) -> Result<Report, ServiceError> {
        self.require_no_plan_at_terminal(agent, given, whereabouts).await?;
        let context = RunContext::new(LOCAL_ACCOUNT, progress).of(agent);
        let resolved = self.resolve_names(context, &agent.declaration, given, whereabouts).await?;
        self.run_resolved(context, &agent.declaration, resolved).await
    }

    /// Makes a run without queueing or charging it, and enters it in the log.
    pub(crate) async fn run_resolved(
        &self,
        context: RunContext<'_>,
        declaration: &Declaration,
        resolved: Resolved,
    ) -> Result<Report, ServiceError> {
        let Finished { report, sealed } = self.execute(context, declaration, resolved).await?;
        self.store().await?.append_run(sealed).await?;
        Ok(report)
    }

    /// Makes a run among whose inputs no address is a name any more. The caller stores it.
    pub(crate) async fn execute(
        &self,
        RunContext { run, account, publisher, progress }: RunContext<'_>,
        declaration: &Declaration,
        Resolved { given, whereabouts, names }: Resolved,
    ) -> Result<Finished, ServiceError> {
        let inputs = Inputs::bind(declaration, &given)?;
        let Venue { network, mut connection, mut options } =
            self.locate(declaration, &inputs, &whereabouts, progress).await?;
        self.with_web(publisher, declaration, &mut connection, &mut options).await?;
        if let Some(model) = self.config.ai.as_ref().filter(|_| declaration.sends_inputs_to_model()) {
            (options.model, connection.model) = (Some(model.profile()), Some(model.server().into()));
        }
        let options = &RunOptions { names, ..options };
        let request = RunRequest { run, account, declaration, inputs: &inputs, network, policy: &self.policy, options };
        let on_round = |round| progress(Stage::Reading(round));
        // The store opens while the node is being waited for.
        let (finished, store) = tokio::join!(engine().run(request, connection, &on_round), self.store());
        let (finished, _) = (finished?, store?);
        progress(Stage::Storing);
        Ok(finished)
    }
}
