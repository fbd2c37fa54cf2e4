//! What an agent that needs approval answers in place of running.

use inquest_declaration::{Declaration, ValueType};
use inquest_engine::Terms;
use inquest_evidence::Digest;
use inquest_policies::Network;
use inquest_store::LOCAL_ACCOUNT;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::{Agent, ErrorCode, NewRun, NodeChoice, Service, ServiceError, Whereabouts};

/// One call of an agent, bound to its version and its network.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Intent {
    /// The installation that is to run it, by the name of its log.
    pub instance: String,
    /// The agent's name.
    pub function: String,
    /// The agent's version.
    pub version: String,
    /// The SHA-256 of that version.
    pub digest: String,
    /// The network.
    pub network: String,
    /// The agent's inputs. They are compared as JSON, so `1`, `"1"` and `true` all differ.
    #[schema(value_type = Object)]
    pub arguments: Map<String, Value>,
}

impl Intent {
    /// What a call of its agent answers in place of a report.
    pub fn to_answer(&self) -> Value {
        json!({ "status": ErrorCode::ApprovalRequired, "intent": self })
    }

    /// The names of the parts in which `other` differs.
    pub(super) fn differences(&self, other: &Self) -> Vec<&'static str> {
        let Self { instance, function, version, digest, network, arguments } = other;
        let parts = [
            ("instance", self.instance == *instance),
            ("function", self.function == *function),
            ("version", self.version == *version),
            ("digest", self.digest == *digest),
            ("network", self.network == *network),
            ("arguments", self.arguments == *arguments),
        ];
        parts.into_iter().filter(|(_, is_same)| !is_same).map(|(name, _)| name).collect()
    }

    pub(super) fn to_run(&self) -> NewRun {
        NewRun {
            agent: format!("{}@{}", self.function, self.digest),
            network: Some(self.network.clone()).filter(|network| *network != Network::web().id),
            inputs: self.arguments.clone(),
            ..NewRun::default()
        }
    }
}

impl Service {
    /// Whether an agent runs only as a step of an approved plan: it writes, or the operator's policy says so.
    pub fn needs_approval(&self, declaration: &Declaration) -> bool {
        declaration.writes || self.policy.requires_approval(&declaration.name)
    }

    /// The check on every run that no plan started. An agent that needs approval is refused with its intent.
    pub(crate) async fn require_no_plan(&self, account: &str, agent: &Agent, run: &NewRun) -> Result<(), ServiceError> {
        let declaration = &agent.declaration;
        if !self.needs_approval(declaration) {
            return Ok(());
        }
        let intent = Some(Box::new(self.intent(account, agent, run).await?));
        let message = format!("{} runs only as a step of a plan that a person approved", declaration.name);
        let hint = "nothing was done; submit its intent in a plan, with `inquest plan submit` or POST /v1/plans";
        Err(ServiceError { intent, ..ServiceError::new(ErrorCode::ApprovalRequired, message).with_hint(hint) })
    }

    /// The same check, for a run that the terminal makes without the queue.
    pub(crate) async fn require_no_plan_at_terminal(
        &self,
        agent: &Agent,
        given: &Map<String, Value>,
        Whereabouts { network, node, terms }: &Whereabouts,
    ) -> Result<(), ServiceError> {
        let declaration = &agent.declaration;
        if self.needs_approval(declaration) && !matches!(node, NodeChoice::Configured) {
            let message =
                format!("{} runs only in an approved plan, which reads the configured nodes", declaration.name);
            return Err(ServiceError::invalid(message)
                .with_hint("leave out --rpc and --snapshot, and list the node in config.toml"));
        }
        let Terms { block, prove, cross_check } = *terms;
        let run =
            NewRun { network: network.clone(), inputs: given.clone(), block, prove, cross_check, ..NewRun::default() };
        self.require_no_plan(LOCAL_ACCOUNT, agent, &run).await
    }

    /// Checks the inputs, and asks no host.
    pub(super) async fn intent(&self, account: &str, agent: &Agent, run: &NewRun) -> Result<Intent, ServiceError> {
        agent.require_own_secrets(account)?;
        let declaration = &agent.declaration;
        if run.block.is_some() || run.prove || run.cross_check {
            return Err(ServiceError::invalid(
                "a plan's step reads the newest block, and takes no block, proof or cross-check",
            ));
        }
        let checked = self.check_at_door(declaration, run)?;
        let network = match (declaration.permissions.networks.as_slice(), checked.network) {
            ([only], _) => only.clone(),
            (_, Some(network)) => network.id.clone(),
            (declared, None) => {
                return Err(ServiceError::new(ErrorCode::NetworkRequired, "an intent is bound to one network")
                    .with_hint(format!("name one: {}", declared.join(", "))));
            }
        };
        // A transaction among the inputs has lost its signatures at the door. All else stays as it was spelt.
        let mut arguments = run.inputs.clone();
        for (name, value) in checked.inputs {
            let value_type = declaration.inputs.get(&name).and_then(|input| input.input_type.value_type());
            if let Some(argument) = arguments.get_mut(&name).filter(|_| value_type == Some(ValueType::Transaction)) {
                *argument = value;
            }
        }
        Ok(Intent {
            instance: self.store().await?.origin().to_owned(),
            function: declaration.name.clone(),
            version: declaration.version.to_string(),
            digest: Digest(declaration.digest()).to_string(),
            network,
            arguments,
        })
    }
}
