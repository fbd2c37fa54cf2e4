//! Decides which network a run reads, and from where.

use std::{path::PathBuf, sync::Arc};

use futures::future::join_all;
use inquest_declaration::Declaration;
use inquest_engine::{BlockId, Inputs, Outcome, RunOptions, RunRequest, Terms};
use inquest_gateway::{Connection, Endpoint, EndpointLimits, EndpointSettings, Greeting, greet};
use inquest_policies::{Address, Catalogue, Family, Network, NetworkKind, Warden};
use inquest_snapshot::Snapshot;
use inquest_store::LOCAL_ACCOUNT;
use serde_json::Map;

use crate::{Agent, ErrorCode, Service, ServiceError, Stage, engine, files::read_text};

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

/// Who answers a run's reads.
#[derive(Clone, Default)]
pub enum NodeChoice {
    /// The network's configured or keyless endpoints, or its built-in state.
    #[default]
    Configured,
    /// These URLs alone, in this order. They may hold keys.
    Rpc(Vec<String>),
    /// This state file.
    Snapshot(PathBuf),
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
        let named = named_network(whereabouts, inputs)?;
        let declared: Vec<_> =
            declaration.permissions.networks.iter().filter_map(|id| Catalogue::built_in().find(id).ok()).collect();
        let mut options = RunOptions { terms: whereabouts.terms, ..RunOptions::default() };
        let mut greeting = None;
        let (network, endpoints) = match &whereabouts.node {
            NodeChoice::Rpc(urls) => {
                let mut endpoints = urls.iter().map(|url| own_endpoint(url)).collect::<Result<Vec<_>, _>>()?;
                let network = match named {
                    Some(network) if network.kind == NetworkKind::Snapshot => {
                        return Err(invalid(format!("{} is built in, and takes no --rpc", network.id)));
                    }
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
            NodeChoice::Snapshot(path) => {
                let unusable = |cause| invalid(format!("{} is not a usable snapshot: {cause}", path.display()));
                let snapshot = Snapshot::parse(&read_text(path)?).map_err(unusable)?;
                let network = named.map_or_else(|| network_for_snapshot(&snapshot, &declared), Ok)?;
                let name = options.snapshot.insert(path.file_name().unwrap_or_default().to_string_lossy().into_owned());
                (network, Some(vec![snapshot.into_endpoint(name, network).map_err(unusable)?]))
            }
            NodeChoice::Configured => {
                let network = match (named, declared.as_slice()) {
                    (Some(network), _) | (None, &[network]) => network,
                    (None, _) => self.search(&declared, inputs, &mut options, progress).await?,
                };
                let embedded =
                    Snapshot::embedded(network).map(|snapshot| snapshot?.into_endpoint(&network.id, network));
                options.snapshot = embedded.is_some().then(|| network.id.clone());
                (network, embedded.transpose().map_err(invalid)?.map(|endpoint| vec![endpoint]))
            }
        };
        self.check_network(network, declaration, inputs)?;
        let endpoints =
            endpoints.map_or_else(|| self.endpoints(network), |given| Ok(given.into_iter().map(Arc::new).collect()))?;
        check_terms(network, &endpoints, &options)?;
        Ok(Venue { network, connection: Connection { endpoints, greeting }, options })
    }

    /// The gateway would refuse every read. Saying so before the run is kinder.
    fn check_network(&self, network: &Network, declaration: &Declaration, inputs: &Inputs) -> Result<(), ServiceError> {
        let warden = Warden::new(&declaration.permissions, &self.policy, network);
        warden.check_network().map_err(|refusal| ServiceError::new(ErrorCode::NotAllowed, refusal))?;
        if let Some(address) = inputs.addresses().find(|address| address.family() != network.family()) {
            return Err(invalid(format!(
                "{address} is an address of the {} family, which {} does not have",
                address.family(),
                network.id
            )));
        }
        Ok(())
    }

    /// Asks the nodes in turn which network they are, and puts the first that answers first.
    async fn network_of(
        &self,
        endpoints: &mut [Endpoint],
        declaration: &Declaration,
        inputs: &Inputs,
        declared: &[&Network],
        block: Option<BlockId>,
    ) -> Result<(&'static Network, Greeting), ServiceError> {
        let family = inputs
            .addresses()
            .next()
            .map(|address| address.family())
            .or(declared.first().map(|network| network.family()));
        let time_limit = self.policy.cap(declaration.permissions.limits).time;
        let mut reasons = Vec::new();
        let (source, greeting) = loop {
            let Some(endpoint) = endpoints.get(reasons.len()) else {
                return Err(ServiceError::new(
                    ErrorCode::Upstream,
                    format!("no report was made: {}", reasons.join("; ")),
                )
                .with_hint("check the URL, and that the node is running"));
            };
            match greet(endpoint, family.unwrap_or(Family::Evm), block, time_limit).await {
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

    /// Looks for the first address on each main network of its family. Only a unanimous, single answer counts.
    async fn search(
        &self,
        declared: &[&'static Network],
        inputs: &Inputs,
        options: &mut RunOptions,
        progress: &(dyn Fn(Stage) + Sync),
    ) -> Result<&'static Network, ServiceError> {
        let address = inputs.addresses().next();
        let is_choice = |network: &&Network| {
            self.policy.allows_network(&network.id)
                && address.is_none_or(|address| address.family() == network.family())
        };
        let choices: Vec<_> = declared.iter().copied().filter(is_choice).collect();
        let ids: Vec<_> = choices.iter().map(|network| network.id.as_str()).collect();
        let choose = |code, message: String| {
            ServiceError::new(code, message).with_hint(format!("name one with --network: {}", ids.join(", ")))
        };
        let main: Vec<_> = choices.iter().copied().filter(|network| network.kind == NetworkKind::Main).collect();
        let Some(address) = address.filter(|_| !main.is_empty()) else {
            return Err(match choices.as_slice() {
                [] => ServiceError::new(ErrorCode::NotAllowed, "the agent has no allowed network that fits its inputs"),
                _ => choose(ErrorCode::NetworkRequired, "the agent can run on several networks".into()),
            });
        };
        options.searched = main.iter().map(|network| network.title.clone()).collect();
        progress(Stage::Searching(options.searched.clone()));
        let answers = join_all(main.iter().map(|network| self.knows(network, address))).await;
        let mut knowing = main.iter().zip(&answers).filter(|(_, answer)| matches!(answer, Ok(Some(_))));
        let has_silent = answers.iter().any(Result::is_err);
        let (code, headline) = match (knowing.next(), knowing.next()) {
            (Some((network, _)), None) if !has_silent => return Ok(network),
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
            Err(reason) => format!("\n{}: no answer ({})", network.id, crate::render::escape(reason)),
        };
        Err(choose(
            code,
            main.iter().zip(&answers).map(line).fold(format!("{headline}:"), |message, line| message + &line),
        ))
    }

    /// What a network has at an address. The look is a run of `inquest/balance` under the same policy, not stored.
    async fn knows(&self, network: &'static Network, address: Address) -> Result<Option<String>, String> {
        let look = async {
            let agent = Agent::built_in("inquest/balance").ok_or_else(|| invalid("inquest/balance is missing"))??;
            let inputs = Inputs::bind(
                &agent.declaration,
                &Map::from_iter([("address".to_owned(), address.to_string().into())]),
            )?;
            let options = &RunOptions::default();
            let request = RunRequest {
                account: LOCAL_ACCOUNT,
                declaration: &agent.declaration,
                inputs: &inputs,
                network,
                policy: &self.policy,
                options,
            };
            let connection = Connection { endpoints: self.endpoints(network)?, ..Connection::default() };
            Ok::<_, ServiceError>(engine().run(request, connection, &|_| ()).await)
        };
        let finished = look.await.map_err(|error| error.message)?.map_err(|error| error.to_string())?;
        let finding = finished.report.findings.into_iter().next().ok_or("no finding")?;
        match finding.outcome {
            Outcome::NotChecked => Err(finding.reason.unwrap_or_default()),
            _ => Ok((finding.data.get("exists") == Some(&true.into())).then_some(finding.title)),
        }
    }
}

fn own_endpoint(url: &str) -> Result<Endpoint, ServiceError> {
    let settings =
        EndpointSettings { url: url.to_owned(), headers: Vec::new(), secrets: Vec::new(), limits: EndpointLimits::OWN };
    Endpoint::http(&settings).map_err(|error| invalid(format!("--rpc: {error}")))
}

/// Refuses an option that these nodes cannot serve, so that it is never silently ignored.
fn check_terms(network: &Network, endpoints: &[Arc<Endpoint>], options: &RunOptions) -> Result<(), ServiceError> {
    let Terms { block, prove, cross_check } = options.terms;
    let is_solana = network.family() == Family::Solana;
    let has_two_providers =
        endpoints.windows(2).any(|pair| matches!(pair, [one, next] if one.source() != next.source()));
    Err(if block.is_some() && is_solana {
        invalid("--block does not apply to Solana, whose nodes keep no past state")
    } else if (prove || cross_check) && options.snapshot.is_some() {
        let option = if prove { "--prove" } else { "--cross-check" };
        invalid(format!("{option} does not apply to a snapshot, which has no chain behind it to check against"))
            .with_hint("leave it out, or read from a node")
    } else if prove && is_solana {
        invalid("--prove does not apply to Solana, whose nodes give no proofs of accounts")
            .with_hint("--cross-check asks a second provider")
    } else if cross_check && !has_two_providers {
        invalid(format!("--cross-check needs a second provider, and {} has only one", network.id)).with_hint(format!(
            "give --rpc twice, with different hosts, or list two upstreams under [networks.{}] in config.toml",
            network.id
        ))
    } else {
        return Ok(());
    })
}

/// The network that the option and the inputs' links name, if they agree.
fn named_network(whereabouts: &Whereabouts, inputs: &Inputs) -> Result<Option<&'static Network>, ServiceError> {
    let option = whereabouts.network.as_deref().map(|name| Catalogue::built_in().find(name)).transpose()?;
    let mut named = option.into_iter().chain(inputs.networks());
    let first = named.next();
    match first.zip(named.find(|other| Some(*other) != first)) {
        Some((first, other)) => Err(invalid(format!("two networks are named: {} and {}", first.id, other.id))
            .with_hint("a link or a prefix names a network too; give the bare address to read it on another")),
        None => Ok(first),
    }
}

/// A file that names no chain stands in for a local one, or for the agent's first network of its family.
fn network_for_snapshot(snapshot: &Snapshot, declared: &[&'static Network]) -> Result<&'static Network, ServiceError> {
    if let Some(id) = snapshot.chain_id() {
        return Catalogue::built_in()
            .by_chain_id(id)
            .ok_or_else(|| invalid(format!("the snapshot is of chain id {id}, which Inquest does not read")));
    }
    let fitting = declared.iter().copied().filter(|network| network.family() == snapshot.family());
    fitting.min_by_key(|network| network.kind != NetworkKind::Local).ok_or_else(|| {
        ServiceError::new(
            ErrorCode::NotAllowed,
            format!("the snapshot holds {} accounts, and the agent declares no such network", snapshot.family()),
        )
    })
}

fn invalid(message: impl ToString) -> ServiceError {
    ServiceError::new(ErrorCode::InvalidInput, message)
}
