use inquest_evidence::{AgentId, Modules, Publication, pinned_modules};
use jiff::Timestamp;

use crate::{Store, StoreError, bodies::Bodies, entry::Entry, error::Result, rows::AgentRow, table::Row as _};

/// What publishing did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Published {
    /// The version entered the log.
    New,
    /// The version was already published with this digest.
    Unchanged,
}

/// A published version's declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentSource {
    /// The canonical form, which hashes to the version's digest.
    pub canonical: String,
    /// The text as its creator wrote it. The log does not commit to it.
    pub source: String,
    /// The files that the canonical form pins.
    pub modules: Modules,
}

impl Store {
    /// Publishes an immutable version, and returns once it is durable.
    pub async fn publish(
        &self,
        account: &str,
        agent: AgentId,
        canonical: &str,
        source: &str,
        modules: &Modules,
    ) -> Result<Published> {
        let publication =
            Publication { agent: agent.clone(), account: account.to_owned(), published_at: Timestamp::now() };
        // The table's constraint decides whether the version is new, so that a race has one winner.
        let refusal = match self.writer()?.append(Entry::publication(publication, canonical, source, modules)?).await {
            Err(error) if error.is_constraint() => error,
            outcome => return outcome.map(|_| Published::New),
        };
        self.require_account(account).await?;
        let AgentRow { name, version, digest, .. } =
            self.agent_row(account, &agent.name, &agent.version).await?.ok_or(refusal)?;
        if digest.0 == agent.digest {
            Ok(Published::Unchanged)
        } else {
            Err(StoreError::VersionExists { name, version, digest: digest.0 })
        }
    }

    /// The declaration of one of the account's versions, checked against its hashes.
    pub async fn agent_source(&self, account: &str, name: &str, version: &str) -> Result<Option<AgentSource>> {
        let Some(row) = self.agent_row(account, name, version).await? else { return Ok(None) };
        let mut bodies = Bodies::fetch(&mut self.pool.acquire().await?, [row.digest.0, row.source.0].into()).await?;
        let canonical = bodies.text(row.digest.0, &format!("the declaration of {name} {version}"))?;
        let pinned = pinned_modules(&canonical);
        Ok(Some(AgentSource {
            modules: Bodies::fetch(&mut self.pool.acquire().await?, pinned.clone()).await?.modules(&pinned)?,
            canonical,
            source: bodies.text(row.source.0, &format!("the source of {name} {version}"))?,
        }))
    }

    /// The canonical forms of these published versions, in the same order.
    pub async fn declarations(&self, agents: &[&AgentId]) -> Result<Vec<String>> {
        let digests = agents.iter().map(|agent| agent.digest).collect();
        let mut bodies = Bodies::fetch(&mut self.pool.acquire().await?, digests).await?;
        let text = |AgentId { name, version, digest }: &AgentId| {
            bodies.text(*digest, &format!("the declaration of {name} {version}"))
        };
        agents.iter().copied().map(text).collect()
    }

    async fn agent_row(&self, account: &str, name: &str, version: &str) -> Result<Option<AgentRow>> {
        let query = AgentRow::select("WHERE account = $1 AND name = $2 AND version = $3");
        query.bind(account).bind(name).bind(version).optional(&self.pool).await
    }
}
