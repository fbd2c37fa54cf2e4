use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, LazyLock},
};

use inquest_engine::Engine;
use inquest_gateway::{Endpoint, Pacer, Web};
use inquest_policies::{Network, OperatorPolicy};
use inquest_snapshot::Snapshot;
use inquest_store::{Location, Store};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{
    ErrorCode, ServiceError, accounts::Guests, config::Config, describe::Drafts, files::read_optional_text,
    pacing::SharedBuckets, runs::AgentCache, scheduler::Scheduler,
};

pub(crate) const CONFIG_FILE: &str = "config.toml";
const POLICY_FILE: &str = "policy.toml";

/// One data folder: its configuration, its policy and its store.
pub struct Service {
    pub(crate) location: Location,
    pub(crate) config: Config,
    pub(crate) policy: OperatorPolicy,
    /// Opened on first use, so that checking a file creates nothing.
    store: OnceCell<Store>,
    /// Kept between runs, with their rate limits and caches.
    endpoints: Mutex<HashMap<String, Vec<Arc<Endpoint>>>>,
    pub(crate) web: OnceCell<Arc<Web>>,
    pub(crate) pacer: Pacer,
    pub(crate) guests: Option<Guests>,
    /// `None` if no model is named.
    pub(crate) drafts: Option<Drafts>,
    pub(crate) agents: AgentCache,
    pub(crate) scheduler: Scheduler,
    pub(crate) delivery_guard: OnceCell<inquest_outbound::Guard>,
}

/// The engine with every tool of this release.
pub fn engine() -> &'static Engine {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        Engine::new(
            [inquest_evm::tools(), inquest_solana::tools(), inquest_web::tools()].concat(),
            crate::guests::host(),
        )
    });
    &ENGINE
}

impl Service {
    /// Reads the folder's configuration and policy. The folder need not exist yet.
    pub fn open(location: Location) -> Result<Self, ServiceError> {
        let home = &location.folder;
        let (config_path, policy_path) = (home.join(CONFIG_FILE), home.join(POLICY_FILE));
        let config =
            Config::parse(&read_optional_text(&config_path)?).map_err(|cause| misconfigured(&config_path, cause))?;
        let policy = OperatorPolicy::with_overrides(&read_optional_text(&policy_path)?)
            .map_err(|cause| misconfigured(&policy_path, cause))?;
        let is_a_tool = |pattern: &&String| {
            engine().descriptions().iter().any(|tool| OperatorPolicy::covers(pattern, &tool.id.name))
        };
        if let Some(unknown) = policy.tools.iter().find(|pattern| !is_a_tool(pattern)) {
            return Err(misconfigured(
                &policy_path,
                format!("{unknown:?} in `tools` is no tool's name; write it like \"evm.call\""),
            ));
        }
        let pacer = Pacer::default();
        Ok(Self {
            guests: config.guests.as_ref().and_then(|entry| Guests::new(entry, &pacer)),
            drafts: config.ai.as_ref().map(|entry| Drafts::new(entry.drafts_per_hour(), &pacer)),
            pacer,
            scheduler: Scheduler::new(config.scheduler, &location),
            location,
            agents: AgentCache::default(),
            config,
            policy,
            store: OnceCell::new(),
            endpoints: Mutex::default(),
            web: OnceCell::new(),
            delivery_guard: OnceCell::new(),
        })
    }

    /// Closes the store, if it was opened.
    pub async fn close(self) {
        self.stop_runs().await;
        if let Some(store) = self.store.into_inner() {
            store.close().await;
        }
    }

    pub(crate) async fn store(&self) -> Result<&Store, ServiceError> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let open = async || {
            let store = Store::open(&self.location).await?;
            store.paces().into_iter().for_each(|paces| self.pacer.share(SharedBuckets(paces)));
            Ok(store)
        };
        // Opening takes a large future, which would else be part of every use case's.
        Box::pin(self.store.get_or_try_init(open)).await
    }

    /// The configured or keyless endpoints of a network, or its built-in state.
    pub(crate) fn endpoints(&self, network: &Network) -> Result<Vec<Arc<Endpoint>>, ServiceError> {
        let mut known = self.endpoints.lock();
        if let Some(endpoints) = known.get(&network.id) {
            return Ok(endpoints.clone());
        }
        let path = self.location.folder.join(CONFIG_FILE);
        let wrong = |cause: &dyn std::fmt::Display| misconfigured(&path, format!("networks.{}: {cause}", network.id));
        if let Some(snapshot) = Snapshot::embedded(network) {
            let endpoint = snapshot.and_then(|snapshot| snapshot.into_endpoint(&network.id, network));
            let endpoints = vec![Arc::new(endpoint.map_err(|cause| wrong(&cause))?)];
            return Ok(known.entry(network.id.clone()).or_insert(endpoints).clone());
        }
        let settings =
            self.config.endpoints(network, |name| std::env::var(name).ok()).map_err(|cause| wrong(&cause))?;
        let endpoints = settings.iter().map(|settings| Endpoint::paced(settings, &self.pacer).map(Arc::new));
        let endpoints: Vec<_> = endpoints.collect::<Result<_, _>>().map_err(|cause| wrong(&cause))?;
        if endpoints.is_empty() {
            let hint = format!(
                "give one with --rpc URL, or under [networks.{}] in the data folder's {CONFIG_FILE}",
                network.id
            );
            return Err(ServiceError::invalid(format!("the network {} has no node", network.id)).with_hint(hint));
        }
        known.insert(network.id.clone(), endpoints.clone());
        Ok(endpoints)
    }
}

pub(crate) fn misconfigured(path: &Path, cause: impl std::fmt::Display) -> ServiceError {
    let cause = cause.to_string();
    ServiceError::new(ErrorCode::InvalidConfiguration, format!("{}: {}", path.display(), cause.trim_end()))
}
