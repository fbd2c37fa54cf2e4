//! The nodes that the user names. Each is made once, so the runs of one command share its connections and its cache.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use inquest_evidence::Digest;
use inquest_gateway::{Endpoint, EndpointLimits, EndpointSettings};
use inquest_policies::{Catalogue, Family, Network, NetworkKind};
use inquest_snapshot::{Snapshot, SnapshotError};
use parking_lot::Mutex;

use crate::{ErrorCode, ServiceError, files::read_text};

/// Who answers a run's reads. Its clones share the nodes.
#[derive(Clone, Default)]
pub enum NodeChoice {
    /// The network's configured or keyless endpoints, or its built-in state.
    #[default]
    Configured,
    /// These nodes alone.
    Rpc(OwnNodes),
    /// This state file.
    Snapshot(Arc<StateFile>),
}

/// The nodes of `--rpc`.
#[derive(Clone)]
pub struct OwnNodes {
    /// Of their URLs, which may hold keys.
    digest: Digest,
    endpoints: Vec<Arc<Endpoint>>,
}

/// A state file as it was when it was read, and the node that it makes for each network that it stands in for.
pub struct StateFile {
    path: PathBuf,
    text: String,
    chain_id: Option<u64>,
    family: Family,
    /// A node uses it up, so a second network parses the text again.
    parsed: Mutex<Option<Snapshot>>,
    endpoints: Mutex<HashMap<String, Arc<Endpoint>>>,
}

impl NodeChoice {
    /// The nodes at these URLs, in this order. None is asked yet.
    pub fn rpc(urls: &[String]) -> Result<Self, ServiceError> {
        OwnNodes::new(urls).map(Self::Rpc)
    }

    /// Reads a state file.
    pub fn snapshot(path: &Path) -> Result<Self, ServiceError> {
        Ok(Self::Snapshot(Arc::new(StateFile::parse(path, read_text(path)?)?)))
    }

    /// Tells one choice from another, and holds no key.
    pub(crate) fn digest(&self) -> Option<Digest> {
        match self {
            Self::Configured => None,
            Self::Rpc(nodes) => Some(nodes.digest),
            Self::Snapshot(file) => Some(Digest::of(&file.text)),
        }
    }
}

impl OwnNodes {
    pub(crate) fn new(urls: &[String]) -> Result<Self, ServiceError> {
        let endpoint = |url: &String| {
            let settings = EndpointSettings {
                url: url.clone(),
                headers: Vec::new(),
                secrets: Vec::new(),
                limits: EndpointLimits::OWN,
            };
            Endpoint::http(&settings).map(Arc::new).map_err(|error| ServiceError::invalid(format!("--rpc: {error}")))
        };
        Ok(Self {
            digest: Digest::of(urls.join("\n")),
            endpoints: urls.iter().map(endpoint).collect::<Result<_, _>>()?,
        })
    }

    /// Their endpoints, unless the network that the user named is built in.
    pub(crate) fn endpoints(&self, named: Option<&Network>) -> Result<Vec<Arc<Endpoint>>, ServiceError> {
        match named.filter(|network| network.kind == NetworkKind::Snapshot && !self.endpoints.is_empty()) {
            Some(network) => Err(ServiceError::invalid(format!("{} is built in, and takes no --rpc", network.id))),
            None => Ok(self.endpoints.clone()),
        }
    }
}

impl StateFile {
    pub(crate) fn parse(path: &Path, text: String) -> Result<Self, ServiceError> {
        let snapshot = Snapshot::parse(&text).map_err(|cause| unusable(path, &cause))?;
        let (path, chain_id, family) = (path.to_owned(), snapshot.chain_id(), snapshot.family());
        Ok(Self { path, text, chain_id, family, parsed: Mutex::new(Some(snapshot)), endpoints: Mutex::default() })
    }

    /// What reports and evidence call it.
    pub(crate) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A file that names no chain stands in for a local one, or for the agent's first network of its family.
    pub(crate) fn network(&self, declared: &[&'static Network]) -> Result<&'static Network, ServiceError> {
        if let Some(id) = self.chain_id {
            let unknown =
                || ServiceError::invalid(format!("the snapshot is of chain id {id}, which Inquest does not read"));
            return Catalogue::built_in().by_chain_id(id).ok_or_else(unknown);
        }
        let fitting = declared.iter().copied().filter(|network| network.family() == self.family);
        fitting.min_by_key(|network| network.kind != NetworkKind::Local).ok_or_else(|| {
            let message =
                format!("the snapshot holds {} accounts, and the agent declares no such network", self.family);
            ServiceError::new(ErrorCode::NotAllowed, message)
        })
    }

    pub(crate) fn endpoint(&self, network: &Network) -> Result<Arc<Endpoint>, ServiceError> {
        let mut endpoints = self.endpoints.lock();
        if let Some(endpoint) = endpoints.get(&network.id) {
            return Ok(Arc::clone(endpoint));
        }
        let snapshot = self.parsed.lock().take().map_or_else(|| Snapshot::parse(&self.text), Ok);
        let endpoint = snapshot.and_then(|snapshot| snapshot.into_endpoint(&self.name(), network));
        let endpoint = Arc::new(endpoint.map_err(|cause| unusable(&self.path, &cause))?);
        endpoints.insert(network.id.clone(), Arc::clone(&endpoint));
        Ok(endpoint)
    }
}

fn unusable(path: &Path, cause: &SnapshotError) -> ServiceError {
    ServiceError::invalid(format!("{} is not a usable snapshot: {cause}", path.display()))
}
