//! Agents on their way to and from a server.

use std::collections::BTreeMap;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use bytes::Bytes;
use inquest_declaration::refuse_credentials;
use inquest_evidence::{Digest, Publication};
use inquest_store::{Release, Standing};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Agent, Caller, ErrorCode, Scope, Service, ServiceError};

/// What problems call a declaration that came without a file.
pub(crate) const FILE_NAME: &str = "the declaration";

/// An agent as its creator wrote it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    /// The declaration, in YAML or JSON.
    pub source: String,
    /// Its modules in base64, by their files' names.
    #[serde(default)]
    pub modules: BTreeMap<String, String>,
    /// Lets every account see and run it, once it is published.
    #[serde(default)]
    pub public: bool,
}

/// An agent in which no fault was found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CheckedAgent {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The digest that it would be published under.
    pub digest: String,
    /// The hosts that it names and the operator does not allow, each as a sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// A built-in or published agent, whole.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Package {
    /// The declaration as written.
    source: String,
    /// What runs, and what the digest covers.
    canonical: String,
    /// Its modules in base64.
    modules: Vec<String>,
    /// Who published it and when; null for a built-in agent.
    #[schema(value_type = Option<Object>)]
    publication: Option<Publication>,
    /// Who can see it and whether it was withdrawn; null for a built-in agent.
    #[schema(value_type = Option<Object>)]
    standing: Option<Standing>,
}

impl Service {
    /// Finds every fault that can be found without running it.
    pub async fn check_agent(&self, caller: &Caller, upload: Upload) -> Result<CheckedAgent, ServiceError> {
        caller.require(Scope::Publish)?;
        let agent = upload.open().await?.faultless()?;
        self.check_guests(&agent).await?;
        let id = agent.summary().id;
        let notes = self.refused_hosts(&agent.declaration);
        Ok(CheckedAgent { name: id.name, version: id.version, digest: id.digest.to_string(), notes })
    }
}

impl Upload {
    /// Checks it off the async threads, since modules can be large.
    pub(crate) async fn open(self) -> Result<Agent, ServiceError> {
        let open = move || {
            let modules = self.modules.into_iter().map(|(name, text)| Ok((name, decode(&text)?)));
            let modules = modules.collect::<Result<_, ServiceError>>()?;
            let checked = Agent::from_parts(FILE_NAME, self.source.clone(), &modules);
            refuse_credentials(FILE_NAME, &self.source, checked.as_ref().map_or("", |it| &it.declaration.canonical))?;
            checked?.unless_impostor()
        };
        tokio::task::spawn_blocking(open).await.map_err(|error| ServiceError::new(ErrorCode::Internal, error))?
    }
}

impl From<Agent> for Upload {
    fn from(Agent { source, declaration, .. }: Agent) -> Self {
        let modules =
            declaration.modules.into_iter().map(|(name, module)| (name, BASE64_STANDARD.encode(module.bytes)));
        Self { source, modules: modules.collect(), public: false }
    }
}

impl From<Agent> for Package {
    fn from(Agent { source, declaration, release, .. }: Agent) -> Self {
        let modules = declaration.modules.values().map(|module| BASE64_STANDARD.encode(&module.bytes)).collect();
        let (publication, standing) = release.map(|release| (release.publication, release.standing)).unzip();
        Self { source, canonical: declaration.canonical, modules, publication, standing }
    }
}

impl TryFrom<Package> for Agent {
    type Error = ServiceError;

    fn try_from(Package { source, canonical, modules, publication, standing }: Package) -> Result<Self, ServiceError> {
        let Some((publication, standing)) = publication.zip(standing) else {
            return Self::from_text(FILE_NAME, source);
        };
        let modules = modules.iter().map(|text| decode(text).map(|module| (Digest::of(&module), module)));
        let agent = Self::from_store(&publication.agent.name, canonical, &modules.collect::<Result<_, _>>()?)?;
        Ok(Self { source, release: Some(Release { publication, standing }), ..agent })
    }
}

fn decode(module: &str) -> Result<Bytes, ServiceError> {
    BASE64_STANDARD
        .decode(module)
        .map(Bytes::from)
        .map_err(|error| ServiceError::invalid(format!("a module is not base64: {error}")))
}
