//! Who will see a run's inputs. It is worked out without asking any of them.

use std::collections::BTreeSet;

use inquest_declaration::Declaration;
use inquest_policies::{Catalogue, Network, NetworkKind};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    Service, ServiceError, Whereabouts,
    links::lookup_hosts,
    locate::declared_networks,
    names::{bind_with_stand_ins, where_to_resolve},
    search::Lead,
};

/// A host that may be sent a run's inputs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Recipient {
    /// Why it is asked.
    pub role: RecipientRole,
    /// Its scheme and name.
    pub host: String,
}

/// Why a host is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RecipientRole {
    /// It is the operator's node of one of the networks.
    Node,
    /// It is the source behind one of Inquest's own tools.
    Source,
    /// The agent's creator chose it. This needs consent.
    Creator,
    /// It serves the operator's model. This needs consent.
    Model,
}

impl Service {
    /// The networks that a run would read or search, and every host. Fails on inputs that the run would refuse.
    pub(super) fn audience(
        &self,
        declaration: &Declaration,
        network: Option<&str>,
        given: &Map<String, Value>,
    ) -> Result<(Vec<String>, Vec<Recipient>), ServiceError> {
        let networks = self.networks_asked(declaration, network, given)?;
        let mut hosts = self.hosts_needing_consent(declaration);
        for network in networks.iter().filter(|network| network.kind != NetworkKind::Snapshot) {
            let endpoints = self.endpoints(network)?;
            hosts.extend(
                endpoints.iter().map(|node| Recipient { role: RecipientRole::Node, host: node.source().into() }),
            );
        }
        let sources =
            declaration.permissions.adapter_hosts.values().flatten().cloned().chain(lookup_hosts(declaration, given)?);
        hosts.extend(sources.map(|host| Recipient { role: RecipientRole::Source, host: format!("https://{host}") }));
        Ok((networks.iter().map(|network| network.id.clone()).collect(), hosts.into_iter().collect()))
    }

    pub(crate) fn hosts_needing_consent(&self, declaration: &Declaration) -> BTreeSet<Recipient> {
        let own = declaration.permissions.web.keys();
        let own = own.map(|host| Recipient { role: RecipientRole::Creator, host: format!("https://{host}") });
        let model = self.config.ai.as_ref().filter(|_| declaration.sends_inputs_to_model());
        own.chain(model.map(|model| Recipient { role: RecipientRole::Model, host: model.source() })).collect()
    }

    fn networks_asked(
        &self,
        declaration: &Declaration,
        network: Option<&str>,
        given: &Map<String, Value>,
    ) -> Result<Vec<&'static Network>, ServiceError> {
        let (inputs, has_names) = bind_with_stand_ins(declaration, given)?;
        let whereabouts = Whereabouts { network: network.map(str::to_owned), ..Whereabouts::default() };
        let mut networks = match self.foresee_network(declaration, &inputs, &whereabouts)? {
            _ if self.without_node(declaration, &inputs, &whereabouts)?.is_some() && !has_names => Vec::new(),
            Some(network) => vec![network],
            None => match self.lead(&declared_networks(declaration), &inputs)? {
                Lead::Settled(network) => vec![network],
                Lead::Open { main, .. } => main,
            },
        };
        for network in if has_names { networks.clone() } else { Vec::new() } {
            let registry = where_to_resolve(network, &whereabouts)?
                .network
                .map(|id| Catalogue::built_in().find(&id))
                .transpose()?;
            networks.extend(registry.filter(|registry| !networks.contains(registry)));
        }
        Ok(networks)
    }
}
