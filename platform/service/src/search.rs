//! Chooses a network when the user named none.

use std::sync::Arc;

use alloy::primitives::B256;
use futures::future::join_all;
use inquest_engine::{Inputs, Outcome, Report, RunOptions, RunRequest};
use inquest_gateway::Connection;
use inquest_policies::{Address, Catalogue, Family, Network, NetworkKind};
use inquest_store::LOCAL_ACCOUNT;
use inquest_transaction::Submission;
use serde_json::{Map, Value};

use crate::{Agent, ErrorCode, Service, ServiceError, Stage, engine};

/// What the networks are asked for.
#[derive(Clone, Copy)]
pub(crate) enum Sought {
    Address(Address),
    Hash(B256),
}

/// What the inputs tell of their network before any is asked.
pub(crate) enum Lead {
    Settled(&'static Network),
    Open { sought: Sought, main: Vec<&'static Network>, hint: String },
}

impl Service {
    /// Takes the chain that a transaction was made for. Else a hash, or the first address, is to be looked for on each
    /// main network of its family.
    pub(crate) fn lead(&self, declared: &[&'static Network], inputs: &Inputs) -> Result<Lead, ServiceError> {
        let is_choice = |network: &&Network| {
            self.policy.allows_network(&network.id) && inputs.family().is_none_or(|family| family == network.family())
        };
        let choices: Vec<_> = declared.iter().copied().filter(is_choice).collect();
        let ids: Vec<_> = choices.iter().map(|network| network.id.as_str()).collect();
        let hint = format!("name one with --network: {}", ids.join(", "));
        let choose = |code, message: String| ServiceError::new(code, message).with_hint(&hint);
        let main: Vec<_> = choices.iter().copied().filter(|network| network.kind == NetworkKind::Main).collect();
        if let Some(id) = inputs.transactions().find_map(Submission::chain_id) {
            let unknown = || {
                ServiceError::invalid(format!(
                    "the transaction is for chain id {id}, which is no network that Inquest reads"
                ))
            };
            return Catalogue::built_in().by_chain_id(id).map(Lead::Settled).ok_or_else(unknown);
        }
        let sought = match (inputs.transactions().next(), inputs.addresses().next(), main.as_slice()) {
            _ if choices.is_empty() => {
                return Err(ServiceError::new(
                    ErrorCode::NotAllowed,
                    "the agent has no allowed network that fits its inputs",
                ));
            }
            // A Solana transaction never names its cluster.
            (Some(transaction), _, [only]) if transaction.family() == Family::Solana => return Ok(Lead::Settled(only)),
            (Some(Submission::EvmHash { hash, .. }), _, [_, ..]) => Sought::Hash(*hash),
            (Some(_), ..) => {
                return Err(choose(
                    ErrorCode::NetworkRequired,
                    "the transaction does not say which network it is for".into(),
                ));
            }
            (None, Some(address), [_, ..]) => Sought::Address(address),
            (None, ..) => {
                return Err(choose(ErrorCode::NetworkRequired, "the agent can run on several networks".into()));
            }
        };
        Ok(Lead::Open { sought, main, hint })
    }

    /// Follows the lead. For an address, only a unanimous, single answer counts.
    pub(crate) async fn search(
        &self,
        declared: &[&'static Network],
        inputs: &Inputs,
        options: &mut RunOptions,
        progress: &(dyn Fn(Stage) + Sync),
    ) -> Result<&'static Network, ServiceError> {
        let (sought, main, hint) = match self.lead(declared, inputs)? {
            Lead::Settled(network) => return Ok(network),
            Lead::Open { sought, main, hint } => (sought, main, hint),
        };
        options.searched = main.iter().map(|network| network.title.clone()).collect();
        progress(Stage::Searching(options.searched.clone()));
        let answers = join_all(main.iter().map(|network| self.knows(network, sought))).await;
        let mut knowing = main.iter().zip(&answers).filter(|(_, answer)| matches!(answer, Ok(Some(_))));
        let is_hash = matches!(sought, Sought::Hash(_));
        let has_silent = answers.iter().any(Result::is_err);
        let (code, headline) = match (knowing.next(), knowing.next()) {
            (Some((network, _)), None) if !has_silent => return Ok(network),
            // A hash, unlike an address, means the same wherever it is found.
            (Some((network, _)), None) if is_hash => {
                options.searched = vec![network.title.clone()];
                return Ok(network);
            }
            (None, _) if is_hash => (ErrorCode::NetworkRequired, "no main network gave this transaction"),
            (Some(_), _) if is_hash => (ErrorCode::NetworkRequired, "several networks know this transaction"),
            _ if answers.iter().all(Result::is_err) => (ErrorCode::Upstream, "no network answered"),
            _ if has_silent => {
                (ErrorCode::NetworkRequired, "not every network answered, so it cannot be told which is meant")
            }
            (Some(_), _) => (ErrorCode::NetworkRequired, "several networks know this address"),
            (None, _) => (ErrorCode::NetworkRequired, "no main network knows this address"),
        };
        let line = |(network, answer): (&&Network, &Result<Option<String>, String>)| match answer {
            Ok(Some(title)) => format!("\n{}: {title}", network.id),
            Ok(None) => format!("\n{}: nothing there", network.id),
            Err(reason) if is_hash => format!("\n{}: {}", network.id, crate::render::escape(reason)),
            Err(reason) => format!("\n{}: no answer ({})", network.id, crate::render::escape(reason)),
        };
        let message = main.iter().zip(&answers).map(line).fold(format!("{headline}:"), |message, line| message + &line);
        Err(ServiceError::new(code, message).with_hint(hint))
    }

    /// What a network has of it. The look is a run under the same policy, and is not stored.
    async fn knows(&self, network: &'static Network, sought: Sought) -> Result<Option<String>, String> {
        let report = self.look(network, sought).await.map_err(|error| error.message)??;
        match (sought, report.findings.into_iter().next()) {
            (_, Some(finding)) if finding.outcome == Outcome::NotChecked => Err(finding.reason.unwrap_or_default()),
            (Sought::Hash(_), _) => Ok(Some("mined there".into())),
            (Sought::Address(_), Some(finding)) => {
                Ok((finding.data.get("exists") == Some(&true.into())).then_some(finding.title))
            }
            (Sought::Address(_), None) => Err("no finding".into()),
        }
    }

    async fn look(&self, network: &'static Network, sought: Sought) -> Result<Result<Report, String>, ServiceError> {
        let (agent, given) = sought.question()?;
        let request = RunRequest {
            run: inquest_evidence::RunId::now(),
            account: LOCAL_ACCOUNT,
            declaration: &agent.declaration,
            inputs: &Inputs::bind(&agent.declaration, &given)?,
            network,
            policy: &self.policy,
            options: &RunOptions::default(),
        };
        let connection = Connection { endpoints: self.endpoints(network)?, ..Connection::default() };
        let finished = engine().run(request, connection, &|_| ()).await;
        Ok(finished.map(|finished| finished.report).map_err(|error| error.to_string()))
    }
}

impl Sought {
    /// The agent that looks for it, and that agent's inputs.
    fn question(self) -> Result<(Arc<Agent>, Map<String, Value>), ServiceError> {
        let (agent, input, value) = match self {
            Self::Address(address) => (Agent::built_in("inquest/balance"), "address", address.to_string()),
            Self::Hash(hash) => (Agent::embedded("search.yaml", include_str!("search.yaml")), "hash", hash.to_string()),
        };
        Ok((agent?, Map::from_iter([(input.to_owned(), value.into())])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_agent_looks_for_every_hash_on_every_main_network() {
        let [agent, again] = [1, 2].map(|byte| Sought::Hash(B256::repeat_byte(byte)).question().unwrap().0);
        assert!(Arc::ptr_eq(&agent, &again));
        let networks = Catalogue::built_in().networks().iter();
        let main = networks.filter(|it| it.kind == NetworkKind::Main && it.family() == Family::Evm);
        let declared = &agent.declaration.permissions.networks;
        main.for_each(|network| assert!(declared.contains(&network.id), "{}", network.id));
    }
}
