//! An account's consent that its inputs go to one version's own hosts, or to the model.

use inquest_evidence::{AgentId, Digest};
use inquest_store::{AccountChange, LOCAL_ACCOUNT};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Recipient;
use crate::{Agent, Caller, ErrorCode, Scope, Service, ServiceError};

/// Where an account stands on one version.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Consent {
    /// The version: its name, number and digest.
    #[schema(value_type = Object)]
    pub agent: AgentId,
    /// The hosts that need consent.
    pub hosts: Vec<Recipient>,
    /// Whether it is given.
    pub given: bool,
}

impl Service {
    /// Gives or withdraws consent for the version that `reference` means now.
    pub async fn set_consent(&self, caller: &Caller, reference: &str, given: bool) -> Result<Consent, ServiceError> {
        caller.require(Scope::Run)?;
        let found = self.agent_to_read(caller.account(), reference).await?;
        let (agent, hosts) = (found.summary().id, self.hosts_needing_consent(&found.declaration));
        let change = match given {
            true => AccountChange::ConsentGiven { agent: agent.clone() },
            false => AccountChange::ConsentWithdrawn { agent: agent.clone() },
        };
        self.change(caller, caller.account(), change).await?;
        Ok(Consent { agent, hosts: hosts.into_iter().collect(), given })
    }

    /// Fails unless the agent needs no consent, has it, or `is_given` now, in which case it is kept.
    pub(crate) async fn require_consent(
        &self,
        caller: &Caller,
        agent: &Agent,
        is_given: bool,
    ) -> Result<(), ServiceError> {
        if !self.lacks_consent(caller, agent).await? {
            return Ok(());
        }
        let id = agent.summary().id;
        if is_given {
            // Guests share an account, so one guest's word holds for one run.
            if !caller.is_guest() {
                self.change(caller, caller.account(), AccountChange::ConsentGiven { agent: id }).await?;
            }
            return Ok(());
        }
        let hosts: Vec<_> = self.hosts_needing_consent(&agent.declaration).into_iter().map(|it| it.host).collect();
        let version = format!("{}@{}", id.name, id.version);
        let message = format!("{version} may send its inputs to {}, which needs your consent", hosts.join(", "));
        Err(ServiceError::new(ErrorCode::ConsentRequired, message).with_hint(format!(
            "the user gives it with `inquest account consent {version}`, or `\"consent\": true` in the run"
        )))
    }

    pub(crate) async fn lacks_consent(&self, caller: &Caller, agent: &Agent) -> Result<bool, ServiceError> {
        let is_the_operator = caller.account() == LOCAL_ACCOUNT && caller.key().is_none();
        if is_the_operator || self.hosts_needing_consent(&agent.declaration).is_empty() {
            return Ok(false);
        }
        Ok(!self.store().await?.has_consented(caller.account(), Digest(agent.declaration.digest())).await?)
    }
}
