//! The agents that a caller can choose from, and each one's versions.

use indexmap::IndexMap;

use crate::{
    Agent, AgentDiff, AgentSummary, Caller, Recipient, Service, ServiceError, TemplateSummary, templates,
    versions::reader,
};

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

impl Service {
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
        for summary in self.agents(reader(caller)?).await? {
            if is_usual(&summary) || !agents.get(&summary.id.name).is_some_and(is_usual) {
                agents.insert(summary.id.name.clone(), summary);
            }
        }
        Ok(Choices {
            agents: agents.into_values().filter(|it| fits(&it.id.name, &it.description)).collect(),
            templates: templates()?.into_iter().filter(|it| fits(it.name, &it.description)).collect(),
        })
    }

    /// The version that a reference means, withdrawn or not.
    pub async fn agent_listing(&self, caller: &Caller, reference: &str) -> Result<AgentListing, ServiceError> {
        let agent = self.show_agent(caller, reference).await?;
        let id = agent.summary().id;
        let versions: Vec<_> =
            self.agents(reader(caller)?).await?.into_iter().rev().filter(|it| it.id.name == id.name).collect();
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
}
