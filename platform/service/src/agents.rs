//! Checking, publishing and finding agents.

use std::path::Path;

use inquest_agents::{BUILT_IN, PUBLISHER};
use inquest_declaration::{Checked, Declaration, Problems};
use inquest_evidence::{AgentId, Digest};
use inquest_policies::{Address, Catalogue, Family, FixedAddress, Limits, closest};
use inquest_store::{LOCAL_ACCOUNT, Published};
use semver::Version;
use serde::Serialize;
use serde_json::Value;

use crate::{ErrorCode, Service, ServiceError, engine, files::read_text};

/// A declaration that can run, and the text that it was read from.
#[derive(Debug)]
pub struct Agent {
    /// The declaration.
    pub declaration: Declaration,
    /// Its text as written.
    pub source: String,
    /// Reads that the gateway is bound to refuse. It can be run with these, but not published.
    pub doomed: Option<Problems>,
}

/// One line of the list of agents.
#[derive(Clone, Debug, Serialize)]
pub struct AgentSummary {
    /// Its name, version and digest.
    #[serde(flatten)]
    pub id: AgentId,
    /// What it is for.
    pub description: String,
    /// Whether it comes with Inquest.
    pub built_in: bool,
}

/// All that a user should know before running an agent.
#[derive(Clone, Debug, Serialize)]
pub struct AgentView {
    #[serde(flatten)]
    pub(crate) summary: AgentSummary,
    pub(crate) inputs: Vec<InputView>,
    pub(crate) networks: Vec<String>,
    pub(crate) tools: Vec<ToolView>,
    pub(crate) declared_addresses: Vec<Address>,
    pub(crate) returned_by_chain: bool,
    pub(crate) fixed_addresses: Vec<FixedAddress>,
    pub(crate) limits: Limits,
    signing: bool,
    broadcasting: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct InputView {
    pub(crate) name: String,
    #[serde(rename = "type")]
    pub(crate) value_type: &'static str,
    pub(crate) description: String,
    pub(crate) required: bool,
    pub(crate) default: Value,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ToolView {
    pub(crate) tool: String,
    pub(crate) capability: Family,
    pub(crate) max_calls: u32,
    pub(crate) summary: &'static str,
}

impl Agent {
    /// Reads and checks a declaration's file.
    pub fn from_file(path: &Path) -> Result<Self, ServiceError> {
        let agent = Self::from_text(&path.display().to_string(), read_text(path)?)?;
        let Declaration { name, canonical, .. } = &agent.declaration;
        let is_the_built_in = || {
            Self::built_in(name)
                .is_some_and(|built_in| built_in.is_ok_and(|built_in| built_in.declaration.canonical == *canonical))
        };
        if agent.has_built_in_name() && !is_the_built_in() {
            return Err(reserved_name(name));
        }
        Ok(agent)
    }

    /// The same, if nothing at all can be found against it.
    pub fn check_file(path: &Path) -> Result<Self, ServiceError> {
        let mut agent = Self::from_file(path)?;
        agent.doomed.take().map_or(Ok(agent), |problems| Err(problems.into()))
    }

    /// The built-in agent of this name, if there is one.
    pub(crate) fn built_in(name: &str) -> Option<Result<Self, ServiceError>> {
        BUILT_IN
            .iter()
            .find(|(built_in, _)| *built_in == name)
            .map(|(name, text)| Self::from_text(name, (*text).to_owned()))
    }

    fn from_text(file_name: &str, source: String) -> Result<Self, ServiceError> {
        let Checked { declaration, doomed } = Declaration::check(file_name, &source, engine().descriptions())?;
        Ok(Self { declaration, source, doomed })
    }

    fn has_built_in_name(&self) -> bool {
        self.declaration.name.split('/').next() == Some(PUBLISHER)
    }

    /// Its name, version, digest and purpose.
    pub fn summary(&self) -> AgentSummary {
        let Declaration { name, version, description, .. } = &self.declaration;
        let id =
            AgentId { name: name.clone(), version: version.to_string(), digest: Digest(self.declaration.digest()) };
        AgentSummary { id, description: description.clone(), built_in: self.has_built_in_name() }
    }

    /// What it takes and what it may read.
    pub fn view(&self) -> AgentView {
        let Declaration { inputs, permissions, .. } = &self.declaration;
        let inputs = inputs.iter().map(|(name, input)| InputView {
            name: name.clone(),
            value_type: input.value_type.name(),
            description: input.description.clone(),
            required: input.default.is_none(),
            default: input.default.clone().unwrap_or_default(),
        });
        let tools = engine().descriptions().iter().filter_map(|tool| {
            let max_calls = permissions.tools.get(&tool.id)?.max_calls;
            Some(ToolView { tool: tool.id.to_string(), capability: tool.capability, max_calls, summary: tool.summary })
        });
        let mut fixed_addresses = Vec::new();
        for entry in permissions
            .networks
            .iter()
            .filter_map(|id| Catalogue::built_in().find(id).ok())
            .flat_map(|network| &network.fixed)
        {
            if !fixed_addresses.contains(entry) {
                fixed_addresses.push(entry.clone());
            }
        }
        AgentView {
            summary: self.summary(),
            inputs: inputs.collect(),
            networks: permissions.networks.clone(),
            tools: tools.collect(),
            declared_addresses: permissions.declared_addresses.clone(),
            returned_by_chain: permissions.returned_by_chain,
            fixed_addresses,
            limits: permissions.limits,
            signing: false,
            broadcasting: false,
        }
    }
}

impl Service {
    /// Checks a declaration's file, and stores it as an immutable version.
    pub async fn publish(&self, path: &Path) -> Result<(AgentId, Published), ServiceError> {
        let agent = Agent::check_file(path)?;
        if agent.has_built_in_name() {
            return Err(reserved_name(&agent.declaration.name));
        }
        let id = agent.summary().id;
        let published =
            self.store().await?.publish(LOCAL_ACCOUNT, id.clone(), &agent.declaration.canonical, &agent.source).await?;
        Ok((id, published))
    }

    /// Every version: the built-in agents, then the published ones by name and version.
    pub async fn agents(&self) -> Result<Vec<AgentSummary>, ServiceError> {
        let built_in = BUILT_IN.iter().filter_map(|(name, _)| Agent::built_in(name));
        let mut summaries: Vec<_> =
            built_in.map(|agent| agent.map(|agent| agent.summary())).collect::<Result<_, _>>()?;
        for (name, version) in self.published().await? {
            summaries.push(self.stored(&name, &version).await?.summary());
        }
        Ok(summaries)
    }

    /// Finds `name` or `name@version`. With no version, gives the highest, and a pre-release only if there is no other.
    pub async fn agent(&self, reference: &str) -> Result<Agent, ServiceError> {
        let reference = reference.trim();
        let (name, wanted) =
            reference.split_once('@').map_or((reference, None), |(name, version)| (name, Some(version)));
        let is_wanted = |version: &Version| wanted.is_none_or(|wanted| wanted == version.to_string());
        let mut known = Vec::new();
        match Agent::built_in(name).transpose()? {
            Some(agent) if is_wanted(&agent.declaration.version) => return Ok(agent),
            Some(agent) => known.push((name.to_owned(), agent.declaration.version)),
            None => known = self.published().await?,
        }
        let versions: Vec<_> = known.iter().filter(|(known, _)| known == name).map(|(_, version)| version).collect();
        if let Some(version) = versions
            .iter()
            .filter(|version| is_wanted(version))
            .max_by_key(|version| (version.pre.is_empty(), *version))
        {
            return self.stored(name, version).await;
        }
        let names = BUILT_IN.iter().map(|(name, _)| *name).chain(known.iter().map(|(name, _)| name.as_str()));
        let hint = match closest(name, names) {
            _ if !versions.is_empty() => {
                format!("its versions are {}", versions.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
            }
            Some(close) => format!("did you mean `{close}`?"),
            None => "`inquest agent list` shows the agents".into(),
        };
        Err(ServiceError::new(ErrorCode::NotFound, format!("there is no agent or file named {reference:?}"))
            .with_hint(hint))
    }

    async fn published(&self) -> Result<Vec<(String, Version)>, ServiceError> {
        let publications = self.store().await?.agents(LOCAL_ACCOUNT).await?;
        let versions = publications
            .into_iter()
            .map(|publication| publication.agent.version.parse().map(|version| (publication.agent.name, version)));
        let mut versions: Vec<_> = versions
            .collect::<Result<_, semver::Error>>()
            .map_err(|error| ServiceError::new(ErrorCode::Storage, error))?;
        versions.sort();
        Ok(versions)
    }

    /// What runs is the canonical form, which the log covers. The text as written is only for reading.
    async fn stored(&self, name: &str, version: &Version) -> Result<Agent, ServiceError> {
        let stored = self.store().await?.agent_source(LOCAL_ACCOUNT, name, &version.to_string()).await?;
        let stored = stored
            .ok_or_else(|| ServiceError::new(ErrorCode::NotFound, format!("there is no agent {name}@{version}")))?;
        Ok(Agent { source: stored.source, ..Agent::from_text(name, stored.canonical)? })
    }
}

fn reserved_name(name: &str) -> ServiceError {
    ServiceError::new(
        ErrorCode::InvalidDeclaration,
        format!("the name {name} is reserved: only built-in agents start with `{PUBLISHER}/`"),
    )
    .with_hint("put a publisher's name of your own before the slash")
}
