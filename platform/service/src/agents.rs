//! An agent as a value: its declaration, its text and its modules.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use bytes::Bytes;
use inquest_agents::{BUILT_IN, PUBLISHER, SUPERSEDED};
use inquest_declaration::{Checked, Declaration, Diff, LoadModule, Problems, refuse_credentials};
use inquest_evidence::{AgentId, Digest, Modules};
use inquest_store::{Release, Standing};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{ErrorCode, ServiceError, engine, files::read_text, guests};

/// A declaration that can run, and the text that it was read from.
#[derive(Clone, Debug)]
pub struct Agent {
    /// The declaration.
    pub declaration: Declaration,
    /// Its text as written.
    pub source: String,
    /// Reads that the gateway is bound to refuse. It can be run with these, but not published.
    pub doomed: Option<Problems>,
    /// Who published it and how it stands; `None` for a file or a built-in agent.
    pub release: Option<Release>,
}

/// One line of the list of agents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentSummary {
    /// Its name, version and digest.
    #[serde(flatten)]
    pub id: AgentId,
    /// What it is for.
    pub description: String,
    /// Whether it comes with Inquest.
    pub built_in: bool,
    /// The account that published it, which its namespace need not name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publisher: Option<String>,
    /// Who can see it and whether it was withdrawn, if it is published.
    #[serde(flatten)]
    pub standing: Option<Standing>,
}

/// How one agent differs from another.
#[derive(Clone, Debug, Serialize)]
pub struct AgentDiff {
    /// The earlier one.
    pub from: AgentId,
    /// The later one.
    pub to: AgentId,
    /// The differences.
    #[serde(flatten)]
    pub diff: Diff,
}

impl Agent {
    /// Reads and checks a declaration's file, and the modules beside it.
    pub fn from_file(path: &Path) -> Result<Self, ServiceError> {
        let load = |name: &str, _: Option<&_>| guests::read_module(&path.with_file_name(name));
        let (file_name, source) = (path.display().to_string(), read_text(path)?);
        let checked = Self::check(&file_name, source.clone(), &load);
        // First and alone, since any other problem would show its line.
        refuse_credentials(&file_name, &source, checked.as_ref().map_or("", |agent| &agent.declaration.canonical))?;
        checked?.unless_impostor()
    }

    /// Fails if it has a built-in agent's name and other content.
    pub(crate) fn unless_impostor(self) -> Result<Self, ServiceError> {
        let Declaration { name, canonical, .. } = &self.declaration;
        let is_the_built_in = || {
            Self::built_in_versions(Some(name)).flatten().any(|built_in| built_in.declaration.canonical == *canonical)
        };
        if self.has_built_in_name() && !is_the_built_in() {
            return Err(reserved_name(name));
        }
        Ok(self)
    }

    /// The same, if nothing at all can be found against it.
    pub fn check_file(path: &Path) -> Result<Self, ServiceError> {
        Self::from_file(path)?.faultless()
    }

    pub(crate) fn faultless(mut self) -> Result<Self, ServiceError> {
        self.doomed.take().map_or(Ok(self), |problems| Err(problems.into()))
    }

    /// The newest version of a built-in agent that the service itself runs.
    pub(crate) fn built_in(name: &str) -> Result<Arc<Self>, ServiceError> {
        let missing = || ServiceError::new(ErrorCode::Internal, format!("the built-in agent {name} is missing"));
        Self::built_in_versions(Some(name)).next().ok_or_else(missing)?
    }

    /// Every version of the built-in agent of this name, or of all. Each agent's newest comes first.
    pub(crate) fn built_in_versions(name: Option<&str>) -> impl Iterator<Item = Result<Arc<Self>, ServiceError>> {
        let named = BUILT_IN.iter().chain(SUPERSEDED).filter(move |agent| name.is_none_or(|name| agent.name == name));
        named.map(|agent| Self::embedded(agent.name, agent.source))
    }

    /// A declaration that is part of the binary. A process checks each once.
    pub(crate) fn embedded(name: &'static str, source: &'static str) -> Result<Arc<Self>, ServiceError> {
        static CHECKED: Mutex<BTreeMap<&str, Arc<Agent>>> = Mutex::new(BTreeMap::new());
        if let Some(agent) = CHECKED.lock().get(source) {
            return Ok(Arc::clone(agent));
        }
        let agent = Arc::new(Self::from_text(name, source.to_owned())?);
        Ok(Arc::clone(CHECKED.lock().entry(source).or_insert(agent)))
    }

    pub(crate) fn built_in_tests(&self) -> Option<&'static str> {
        BUILT_IN.iter().find(|agent| agent.name == self.declaration.name)?.tests
    }

    pub(crate) fn all_built_in() -> Result<Vec<Arc<Self>>, ServiceError> {
        BUILT_IN.iter().map(|agent| Self::embedded(agent.name, agent.source)).collect()
    }

    /// The agent, if nothing stands against publishing it.
    pub(crate) fn publishable(self) -> Result<Self, ServiceError> {
        self.require_own_name()?;
        self.faultless()
    }

    pub(crate) fn require_own_name(&self) -> Result<(), ServiceError> {
        if self.has_built_in_name() { Err(reserved_name(&self.declaration.name)) } else { Ok(()) }
    }

    pub(crate) fn from_text(file_name: &str, source: String) -> Result<Self, ServiceError> {
        Self::from_parts(file_name, source, &BTreeMap::new())
    }

    /// Checks a declaration's text and its modules, which are given by their files' names.
    pub(crate) fn from_parts(
        file_name: &str,
        source: String,
        modules: &BTreeMap<String, Bytes>,
    ) -> Result<Self, ServiceError> {
        let file = |name: &str| modules.get(name).cloned().ok_or("did not come with the declaration");
        Self::check(file_name, source, &|name, _| guests::accept_module(file(name)?))
    }

    /// Reads a canonical form, whose modules were checked when it was published.
    pub(crate) fn from_store(name: &str, canonical: String, modules: &Modules) -> Result<Self, ServiceError> {
        Self::check(name, canonical, &|_, pin| {
            pin.and_then(|pin| modules.get(&Digest(*pin))).cloned().ok_or_else(|| "is not stored".to_owned())
        })
    }

    /// Its modules, by their hashes.
    pub(crate) fn modules(&self) -> Modules {
        self.declaration.modules.values().map(|module| (Digest(module.sha256), module.bytes.clone())).collect()
    }

    fn check(file_name: &str, source: String, load: LoadModule<'_>) -> Result<Self, ServiceError> {
        let Checked { declaration, doomed } =
            Declaration::check_with(file_name, &source, engine().descriptions(), load)?;
        Ok(Self { declaration, source, doomed, release: None })
    }

    fn has_built_in_name(&self) -> bool {
        is_built_in(&self.declaration.name)
    }

    /// Its name, version, digest and purpose.
    pub fn summary(&self) -> AgentSummary {
        let Declaration { name, version, description, .. } = &self.declaration;
        let id =
            AgentId { name: name.clone(), version: version.to_string(), digest: Digest(self.declaration.digest()) };
        let standing = self.release.as_ref().map(|release| release.standing.clone());
        let publisher = self.release.as_ref().map(|release| release.publication.account.clone());
        AgentSummary { id, description: description.clone(), built_in: self.has_built_in_name(), publisher, standing }
    }

    /// What changes on the way to a `later` agent.
    pub fn diff(&self, later: &Self) -> AgentDiff {
        AgentDiff { from: self.summary().id, to: later.summary().id, diff: self.declaration.diff(&later.declaration) }
    }
}

/// Whether a name is in the namespace of the built-in agents, in which nobody can publish.
pub(crate) fn is_built_in(name: &str) -> bool {
    name.split('/').next() == Some(PUBLISHER)
}

fn reserved_name(name: &str) -> ServiceError {
    ServiceError::new(
        ErrorCode::InvalidDeclaration,
        format!("the name {name} is reserved: only built-in agents start with `{PUBLISHER}/`"),
    )
    .with_hint("put a publisher's name of your own before the slash")
}
