use inquest_declaration::Declaration;
use inquest_engine::{Finished, Inputs, Progress, Report, ResolvedName, RunOptions, RunRequest};
use inquest_store::LOCAL_ACCOUNT;
use serde_json::{Map, Value};

use crate::{Service, ServiceError, Whereabouts, engine, locate::Venue, names::Resolved};

/// What a run is doing, for a progress display.
#[derive(Clone, Debug)]
pub enum Stage {
    /// Looking for the address or hash on these networks.
    Searching(Vec<String>),
    /// Waiting for the node.
    Reading(Progress),
    /// Making the run durable.
    Storing,
}

impl Service {
    /// Runs an agent, and gives its report once the run is in the log.
    pub async fn run(
        &self,
        declaration: &Declaration,
        given: &Map<String, Value>,
        whereabouts: &Whereabouts,
        progress: &(dyn Fn(Stage) + Sync),
    ) -> Result<Report, ServiceError> {
        let Resolved { given, whereabouts, names } =
            self.resolve_names(declaration, given, whereabouts, progress).await?;
        self.run_resolved(declaration, &given, &whereabouts, names, progress).await
    }

    /// The same, for inputs among which no address is a name any more.
    pub(crate) async fn run_resolved(
        &self,
        declaration: &Declaration,
        given: &Map<String, Value>,
        whereabouts: &Whereabouts,
        names: Vec<ResolvedName>,
        progress: &(dyn Fn(Stage) + Sync),
    ) -> Result<Report, ServiceError> {
        let inputs = Inputs::bind(declaration, given)?;
        let Venue { network, mut connection, mut options } =
            self.locate(declaration, &inputs, whereabouts, progress).await?;
        self.with_web(LOCAL_ACCOUNT, declaration, &mut connection, &mut options).await?;
        if let Some(model) = self.config.ai.as_ref().filter(|_| declaration.sends_inputs_to_model()) {
            (options.model, connection.model) = (Some(model.profile()), Some(model.server().into()));
        }
        let request = RunRequest {
            account: LOCAL_ACCOUNT,
            declaration,
            inputs: &inputs,
            network,
            policy: &self.policy,
            options: &RunOptions { names, ..options },
        };
        let on_round = |round| progress(Stage::Reading(round));
        // The store opens while the node is being waited for.
        let (finished, store) = tokio::join!(engine().run(request, connection, &on_round), self.store());
        let Finished { report, sealed } = finished?;
        progress(Stage::Storing);
        store?.append_run(sealed).await?;
        Ok(report)
    }
}
