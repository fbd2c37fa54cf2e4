//! Agents that were checked once and are kept for their next runs.

use std::sync::Arc;

use inquest_agents::BUILT_IN;
use inquest_store::Release;
use quick_cache::sync::Cache;

use crate::{Agent, Caller, Service, ServiceError, reference::Reference};

/// An agent holds its modules, which can be megabytes.
const CAPACITY: usize = 128;

/// Built-in agents by their references, and published ones by publisher and digest.
pub(crate) struct AgentCache(Cache<(Option<String>, String), Arc<Agent>>);

impl Default for AgentCache {
    fn default() -> Self {
        Self(Cache::new(CAPACITY))
    }
}

impl Service {
    /// Finds an agent to run. Who may see a version, and whether it is withdrawn, is asked of the store each time.
    pub(crate) async fn runnable(&self, caller: &Caller, reference: &str) -> Result<Arc<Agent>, ServiceError> {
        let Reference { name, wanted } = Reference::parse(reference.trim())?;
        let (key, release) = match name.filter(|name| BUILT_IN.iter().all(|agent| agent.name != *name)) {
            Some(name) => {
                let release = self.release(caller.account(), reference, Some(name), &wanted).await?;
                let Release { publication, .. } = &release;
                ((Some(publication.account.clone()), publication.agent.digest.to_string()), Some(release))
            }
            None => ((None, reference.to_owned()), None),
        };
        if let Some(agent) = self.agents.0.get(&key).filter(|agent| agent.release == release) {
            return Ok(agent);
        }
        let agent = self.agent(caller.account(), reference).await?;
        if agent.release == release {
            self.agents.0.insert(key, Arc::clone(&agent));
        }
        Ok(agent)
    }
}
