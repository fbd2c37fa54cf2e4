//! Decides which network a run reads, and from where.

use std::sync::Arc;

use inquest_declaration::Declaration;
use inquest_engine::{BlockId, Inputs, RunOptions, Terms};
use inquest_gateway::{Connection, Endpoint, Greeting, greet};
use inquest_policies::{Capability, Catalogue, Family, Network, NetworkKind, Warden};

use crate::{ErrorCode, NodeChoice, Service, ServiceError, Stage, engine, search::Lead};

/// What the user said of where to read.
#[derive(Clone, Default)]
pub struct Whereabouts {
    /// A network's name.
    pub network: Option<String>,
    /// The node.
    pub node: NodeChoice,
    /// The block, and how reads are checked.
    pub terms: Terms,
}

/// A network, its nodes, and how they were chosen.
pub(crate) struct Venue {
    pub(crate) network: &'static Network,
    pub(crate) connection: Connection,
    pub(crate) options: RunOptions,
}

impl Service {
    pub(crate) async fn locate(
        &self,
        declaration: &Declaration,
        inputs: &Inputs,
        whereabouts: &Whereabouts,
        progress: &(dyn Fn(Stage) + Sync),
    ) -> Result<Venue, ServiceError> {
        if let Some(venue) = self.without_node(declaration, inputs, whereabouts)? {
            return Ok(venue);
        }
        let named = named_network(whereabouts, inputs)?;
        let declared = declared_networks(declaration);
        let mut options = RunOptions { terms: whereabouts.terms, ..RunOptions::default() };
        let mut greeting = None;
        let (network, endpoints) = match &whereabouts.node {
            NodeChoice::Rpc(nodes) => {
                let mut endpoints = nodes.endpoints(named)?;
                let network = match named {
                    Some(network) => network,
                    None => {
                        let (network, said) = self
                            .network_of(&mut endpoints, declaration, inputs, &declared, options.terms.block)
                            .await?;
                        greeting = Some(said);
                        network
                    }
                };
                (network, Some(endpoints))
            }
            NodeChoice::Snapshot(file) => {
                let network = named.map_or_else(|| file.network(&declared), Ok)?;
                options.snapshot = Some(file.name());
                (network, Some(vec![file.endpoint(network)?]))
            }
            NodeChoice::Configured => {
                let network = match (named, declared.as_slice()) {
                    (Some(network), _) | (None, &[network]) => network,
                    (None, _) => self.search(&declared, inputs, &mut options, progress).await?,
                };
                options.snapshot = built_in_state(network);
                (network, None)
            }
        };
        self.check_network(network, declaration, inputs)?;
        let endpoints = endpoints.map_or_else(|| self.endpoints(network), Ok)?;
        check_terms(network, &endpoints, &options)?;
        Ok(Venue { network, connection: Connection { endpoints, greeting, ..Connection::default() }, options })
    }

    /// The network that a run on the operator's nodes will read, if it needs no search. Fails where the run would.
    pub(crate) fn foresee_network(
        &self,
        declaration: &Declaration,
        inputs: &Inputs,
        whereabouts: &Whereabouts,
    ) -> Result<Option<&'static Network>, ServiceError> {
        let named = named_network(whereabouts, inputs)?;
        if self.without_node(declaration, inputs, whereabouts)?.is_some() {
            return Ok(named);
        }
        let declared = declared_networks(declaration);
        let network = match (named, declared.as_slice()) {
            (Some(network), _) | (None, &[network]) => network,
            (None, _) => match self.lead(&declared, inputs)? {
                Lead::Settled(network) => network,
                Lead::Open { .. } => return Ok(None),
            },
        };
        self.check_network(network, declaration, inputs)?;
        let options =
            RunOptions { terms: whereabouts.terms, snapshot: built_in_state(network), ..RunOptions::default() };
        check_terms(network, &self.endpoints(network)?, &options)?;
        Ok(Some(network))
    }

    /// The venue of an agent that reads no chain, if its network is clear without asking a node.
    pub(crate) fn without_node(
        &self,
        declaration: &Declaration,
        inputs: &Inputs,
        whereabouts: &Whereabouts,
    ) -> Result<Option<Venue>, ServiceError> {
        let permissions = &declaration.permissions;
        let mut tools = engine().descriptions().iter().filter(|tool| permissions.tools.contains_key(&tool.id));
        if permissions.tools.is_empty() || tools.any(|tool| tool.capability != Capability::Web) {
            return Ok(None);
        }
        if whereabouts.terms != Terms::default() {
            return Err(ServiceError::invalid(
                "--block, --prove and --cross-check do not apply to an agent that reads no chain",
            ));
        }
        let network = match (named_network(whereabouts, inputs)?, permissions.networks.as_slice()) {
            (_, [only]) if *only == Network::web().id => Network::web(),
            _ if !matches!(whereabouts.node, NodeChoice::Configured) => return Ok(None),
            (Some(network), _) => network,
            (None, [only]) => Catalogue::built_in().find(only)?,
            (None, _) => return Ok(None),
        };
        if network != Network::web() {
            self.check_network(network, declaration, inputs)?;
        }
        Ok(Some(Venue { network, connection: Connection::default(), options: RunOptions::default() }))
    }

    /// The gateway would refuse every read. Saying so before the run is kinder.
    pub(crate) fn check_network(
        &self,
        network: &Network,
        declaration: &Declaration,
        inputs: &Inputs,
    ) -> Result<(), ServiceError> {
        let warden = Warden::new(&declaration.permissions, &self.policy, network);
        warden.check_network().map_err(|refusal| ServiceError::new(ErrorCode::NotAllowed, refusal))?;
        if let Some(address) = inputs.addresses().find(|address| address.family() != network.family()) {
            return Err(ServiceError::invalid(format!(
                "{address} is an address of the {} family, which {} does not have",
                address.family(),
                network.id
            )));
        }
        match inputs.transactions().find(|transaction| transaction.family() != network.family()) {
            Some(transaction) => Err(ServiceError::invalid(format!(
                "this is a transaction of the {} family, which {} cannot run",
                transaction.family(),
                network.id
            ))),
            None => Ok(()),
        }
    }

    /// Asks the nodes in turn which network they are, and puts the first that answers first.
    async fn network_of(
        &self,
        endpoints: &mut [Arc<Endpoint>],
        declaration: &Declaration,
        inputs: &Inputs,
        declared: &[&Network],
        block: Option<BlockId>,
    ) -> Result<(&'static Network, Greeting), ServiceError> {
        let family = inputs.family().or(declared.first().map(|network| network.family()));
        let time_limit = self.policy.cap(declaration.permissions.limits).time;
        let drafts = crate::foresight::drafts(declaration, inputs, &self.policy);
        let mut reasons = Vec::new();
        let (source, greeting) = loop {
            let Some(endpoint) = endpoints.get(reasons.len()) else {
                return Err(ServiceError::new(
                    ErrorCode::Upstream,
                    format!("no report was made: {}", reasons.join("; ")),
                )
                .with_hint("check the URL, and that the node is running"));
            };
            match greet(endpoint, family.unwrap_or(Family::Evm), block, &drafts, time_limit).await {
                Ok(greeting) => break (endpoint.source().to_owned(), greeting),
                Err(error) => reasons.push(error.to_string()),
            }
        };
        endpoints.rotate_left(reasons.len());
        let identity = &greeting.identity;
        let network = identity.network().ok_or_else(|| {
            ServiceError::new(
                ErrorCode::Upstream,
                format!("{source} is on a chain that Inquest does not read: {identity}"),
            )
            .with_hint("it reads Ethereum, Base, Robinhood Chain, their test networks, and a local chain with id 31337")
        })?;
        Ok((network, greeting))
    }
}

pub(crate) fn declared_networks(declaration: &Declaration) -> Vec<&'static Network> {
    declaration.permissions.networks.iter().filter_map(|id| Catalogue::built_in().find(id).ok()).collect()
}

fn built_in_state(network: &Network) -> Option<String> {
    (network.kind == NetworkKind::Snapshot).then(|| network.id.clone())
}

/// Refuses an option that these nodes cannot serve, so that it is never silently ignored.
fn check_terms(network: &Network, endpoints: &[Arc<Endpoint>], options: &RunOptions) -> Result<(), ServiceError> {
    let Terms { block, prove, cross_check } = options.terms;
    let is_solana = network.family() == Family::Solana;
    let has_two_providers =
        endpoints.windows(2).any(|pair| matches!(pair, [one, next] if one.source() != next.source()));
    Err(if block.is_some() && is_solana {
        ServiceError::invalid("--block does not apply to Solana, whose nodes keep no past state")
    } else if (prove || cross_check) && options.snapshot.is_some() {
        let option = if prove { "--prove" } else { "--cross-check" };
        ServiceError::invalid(format!(
            "{option} does not apply to a snapshot, which has no chain behind it to check against"
        ))
        .with_hint("leave it out, or read from a node")
    } else if prove && is_solana {
        ServiceError::invalid("--prove does not apply to Solana, whose nodes give no proofs of accounts")
            .with_hint("--cross-check asks a second provider")
    } else if cross_check && !has_two_providers {
        ServiceError::invalid(format!("--cross-check needs a second provider, and {} has only one", network.id))
            .with_hint(format!(
                "give --rpc twice, with different hosts, or list two upstreams under [networks.{}] in config.toml",
                network.id
            ))
    } else {
        return Ok(());
    })
}

/// The network that the option and the inputs' links name, if they agree.
pub(crate) fn named_network(
    whereabouts: &Whereabouts,
    inputs: &Inputs,
) -> Result<Option<&'static Network>, ServiceError> {
    let option = whereabouts.network.as_deref().map(|name| Catalogue::built_in().find(name)).transpose()?;
    let mut named = option.into_iter().chain(inputs.networks());
    let first = named.next();
    match first.zip(named.find(|other| Some(*other) != first)) {
        Some((first, other)) => {
            Err(ServiceError::invalid(format!("two networks are named: {} and {}", first.id, other.id))
                .with_hint("a link or a prefix names a network too; give the bare address to read it on another"))
        }
        None => Ok(first),
    }
}
