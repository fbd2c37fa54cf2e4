//! The agents that a caller can choose from, and each one's versions.

use indexmap::IndexMap;
use inquest_store::Release;
use serde::Deserialize;

use crate::{
    Agent, AgentDiff, AgentSummary, Caller, ErrorCode, Paged, Paging, Recipient, Service, ServiceError,
    TemplateSummary, templates, versions::reader,
};

/// A declaration can have a megabyte, so few are held at a time.
const READ_AT_ONCE: usize = 64;

/// What a search of the catalogue found.
#[derive(Clone, Debug)]
pub struct Choices {
    /// Each agent once, at the version that its bare name means; at its highest if none can run.
    pub agents: Vec<AgentSummary>,
    /// The templates.
    pub templates: Vec<TemplateSummary>,
}

/// One version of an agent, among the others.
#[derive(Debug)]
pub struct AgentListing {
    /// The version.
    pub agent: Agent,
    /// Every version that the caller can see, the highest first.
    pub versions: Vec<AgentSummary>,
    /// What changed since the version below it, if there is one.
    pub changes: Option<AgentDiff>,
    /// Whether the caller published it.
    pub is_own: bool,
    /// The most that one run can cost the caller.
    pub max_credits: u64,
    /// The hosts that it may show inputs to only once the caller has consented.
    pub lacking_consent: Vec<Recipient>,
}

/// All that a list needs of a canonical form. Reading just this costs far less than checking it.
#[derive(Deserialize)]
struct Purpose {
    description: Option<String>,
}

impl Service {
    /// One page of the versions that the caller can see: the built-in agents, then the published by name and version.
    pub async fn list_agents(&self, caller: &Caller, paging: &Paging) -> Result<Paged<AgentSummary>, ServiceError> {
        let all = self.undescribed(caller, None).await?;
        let page = paging.slice(all, |agent| format!("{}@{}", agent.id.name, agent.id.version))?;
        Ok(Paged { items: self.described(page.items).await?, next: page.next })
    }

    /// The agents and templates whose names and descriptions hold every one of these words.
    pub async fn search_agents(&self, caller: &Caller, words: &str) -> Result<Choices, ServiceError> {
        let words = words.to_lowercase();
        let fits = |name: &str, description: &str| {
            let text = format!("{name} {description}").to_lowercase();
            words.split_whitespace().all(|word| text.contains(word))
        };
        let is_usual = |it: &AgentSummary| {
            !it.id.version.contains('-') && it.standing.as_ref().is_none_or(|standing| standing.withdrawn.is_none())
        };
        let mut agents = IndexMap::<String, AgentSummary>::new();
        for summary in self.undescribed(caller, None).await? {
            if is_usual(&summary) || !agents.get(&summary.id.name).is_some_and(is_usual) {
                agents.insert(summary.id.name.clone(), summary);
            }
        }
        let agents = self.described(agents.into_values().collect()).await?;
        Ok(Choices {
            agents: agents.into_iter().filter(|it| fits(&it.id.name, &it.description)).collect(),
            templates: templates()?.into_iter().filter(|it| fits(it.name, &it.description)).collect(),
        })
    }

    /// The version that a reference means, withdrawn or not.
    pub async fn agent_listing(&self, caller: &Caller, reference: &str) -> Result<AgentListing, ServiceError> {
        let agent = self.show_agent(caller, reference).await?;
        let id = agent.summary().id;
        let mut versions = self.described(self.undescribed(caller, Some(&id.name)).await?).await?;
        versions.reverse();
        let changes = match versions.iter().skip_while(|it| it.id != id).nth(1) {
            Some(earlier) => {
                Some(self.show_agent(caller, &format!("{}@{}", id.name, earlier.id.digest)).await?.diff(&agent))
            }
            None => None,
        };
        let is_own = agent.release.as_ref().is_some_and(|release| release.publication.account == caller.account());
        let is_lacking = self.lacks_consent(caller, &agent).await?;
        let lacking_consent =
            self.hosts_needing_consent(&agent.declaration).into_iter().filter(|_| is_lacking).collect();
        let max_credits = self.max_credits(caller, &agent.declaration);
        Ok(AgentListing { agent, versions, changes, is_own, max_credits, lacking_consent })
    }

    /// The versions of one name or of all. The published ones lack their descriptions, which only their bodies hold.
    async fn undescribed(&self, caller: &Caller, name: Option<&str>) -> Result<Vec<AgentSummary>, ServiceError> {
        let published = |Release { publication, standing }| AgentSummary {
            id: publication.agent,
            description: String::new(),
            built_in: false,
            publisher: Some(publication.account),
            standing: Some(standing),
        };
        let releases = self.releases(reader(caller)?, name).await?;
        let built_in = Agent::all_built_in()?;
        let built_in = built_in.iter().filter(|agent| name.is_none_or(|name| name == agent.declaration.name));
        Ok(built_in.map(|agent| agent.summary()).chain(releases.into_iter().map(published)).collect())
    }

    async fn described(&self, mut agents: Vec<AgentSummary>) -> Result<Vec<AgentSummary>, ServiceError> {
        let mut published: Vec<_> = agents.iter_mut().filter(|agent| !agent.built_in).collect();
        for some in published.chunks_mut(READ_AT_ONCE) {
            let ids: Vec<_> = some.iter().map(|agent| &agent.id).collect();
            let declarations = self.store().await?.declarations(&ids).await?;
            for (agent, canonical) in some.iter_mut().zip(declarations) {
                let purpose = serde_json::from_str::<Purpose>(&canonical);
                let purpose = purpose.map_err(|error| ServiceError::new(ErrorCode::Internal, error))?;
                agent.description = purpose.description.unwrap_or_default();
            }
        }
        Ok(agents)
    }
}
