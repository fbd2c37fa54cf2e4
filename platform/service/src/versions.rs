//! Publishing, finding and withdrawing versions of agents.

use std::sync::Arc;

use inquest_agents::BUILT_IN;
use inquest_evidence::{AgentId, AmendmentKind};
use inquest_policies::closest;
use inquest_store::{AccountChange, Published, Release, Standing, Visibility};
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Caller, ErrorCode, Scope, Service, ServiceError, Upload,
    reference::{Reference, Wanted},
};

const MAX_REASON_CHARS: usize = 500;

/// A version after it was published, withdrawn, or made public or private.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionChange {
    /// The version.
    #[serde(flatten)]
    pub id: AgentId,
    /// How it stands now.
    #[serde(flatten)]
    pub standing: Standing,
    /// False if all was so already.
    pub new: bool,
}

impl Service {
    /// Stores an immutable version. It is private, unless it was public before or the upload asks for it.
    pub async fn publish(&self, caller: &Caller, upload: Upload) -> Result<VersionChange, ServiceError> {
        let (account, make_public) = (publisher(caller)?, upload.public);
        let agent = upload.open().await?.publishable()?;
        self.refuse_written_secrets(account, &agent).await?;
        self.check_guests(&agent).await?;
        let (id, store) = (agent.summary().id, self.store().await?);
        self.claim_namespace(account, &id.name).await?;
        if make_public {
            store.require_public_name(account, &id.name).await?;
        }
        let published =
            store.publish(account, id.clone(), &agent.declaration.canonical, &agent.source, &agent.modules()).await?;
        let reference = format!("{}@{}", id.name, id.version);
        let standing = self.own_release(account, &reference).await?.standing;
        standing
            .withdrawn
            .as_ref()
            .map_or(Ok(()), |reason| Err(withdrawn(&id, reason).with_hint("raise the version")))?;
        let visibility = if make_public { Visibility::Public } else { standing.visibility };
        let change = self.set_visibility(caller, &reference, visibility).await?;
        Ok(VersionChange { new: published == Published::New, ..change })
    }

    /// Shows one of the account's versions to every account, or to no other.
    pub async fn set_visibility(
        &self,
        caller: &Caller,
        reference: &str,
        visibility: Visibility,
    ) -> Result<VersionChange, ServiceError> {
        let account = publisher(caller)?;
        let Release { publication, standing } = self.own_release(account, reference).await?;
        let new = standing.visibility != visibility;
        if new {
            if visibility == Visibility::Public {
                self.claim_namespace(account, &publication.agent.name).await?;
            }
            self.store().await?.amend(account, publication.agent.clone(), visibility.amendment(), "").await?;
        }
        Ok(VersionChange { id: publication.agent, standing: Standing { visibility, ..standing }, new })
    }

    /// Stops one of the account's versions from running, for good; an admin can stop anyone's. It can still be read,
    /// and its runs still verify.
    pub async fn withdraw(
        &self,
        caller: &Caller,
        reference: &str,
        reason: &str,
    ) -> Result<VersionChange, ServiceError> {
        caller.require_any(&[Scope::Publish, Scope::Admin])?;
        require_short_reason(reason)?;
        let Release { publication, mut standing } = match caller.has(Scope::Admin) {
            true => self.any_release(reference).await?,
            false => self.own_release(caller.account(), reference).await?,
        };
        let new = standing.withdrawn.is_none();
        if new {
            let (account, mut reason) = (&publication.account, reason.trim().to_owned());
            if account != caller.account() {
                self.change(caller, account, AccountChange::TakenDown { agent: publication.agent.clone() }).await?;
                reason = format!("The operator took it down. {reason}").trim_end().to_owned();
            }
            let reason = standing.withdrawn.insert(reason);
            self.store().await?.amend(account, publication.agent.clone(), AmendmentKind::Withdrawn, reason).await?;
        }
        Ok(VersionChange { id: publication.agent, standing, new })
    }

    /// An agent that the caller can see, withdrawn or not.
    pub async fn show_agent(&self, caller: &Caller, reference: &str) -> Result<Agent, ServiceError> {
        self.agent_to_read(reader(caller)?, reference).await.map(Arc::unwrap_or_clone)
    }

    /// Finds an agent to run, by a name with a version, a range or a digest.
    pub async fn agent(&self, account: &str, reference: &str) -> Result<Arc<Agent>, ServiceError> {
        let agent = self.agent_to_read(account, reference).await?;
        match agent.release.as_ref().and_then(|release| release.standing.withdrawn.as_ref()) {
            Some(reason) => Err(withdrawn(&agent.summary().id, reason)),
            None => Ok(agent),
        }
    }

    /// The same, but an exact version or a digest finds a withdrawn version too.
    pub async fn agent_to_read(&self, account: &str, reference: &str) -> Result<Arc<Agent>, ServiceError> {
        let Reference { name, wanted } = Reference::parse(reference.trim())?;
        let built_in: Vec<_> = Agent::built_in_versions(name).collect::<Result<_, _>>()?;
        let versions: Vec<_> = built_in.iter().map(|agent| agent.declaration.version.to_string()).collect();
        match built_in.into_iter().find(|agent| wanted.fits(&agent.summary().id)) {
            Some(agent) => Ok(agent),
            None if name.is_some() && !versions.is_empty() => Err(no_such_version(reference, &versions)),
            None => self.stored(self.release(account, reference, name, &wanted).await?).await.map(Arc::new),
        }
    }

    pub(crate) async fn release(
        &self,
        account: &str,
        reference: &str,
        name: Option<&str>,
        wanted: &Wanted,
    ) -> Result<Release, ServiceError> {
        let releases = self.releases(account, name).await?;
        let fitting: Vec<_> = releases.iter().filter(|release| wanted.fits(&release.publication.agent)).collect();
        // Twelve digits can be forged, so a second match is never settled by choosing.
        if wanted.is_pinned() && fitting.len() > 1 {
            return Err(ServiceError::invalid(format!("{reference:?} fits several versions"))
                .with_hint("give the whole digest"));
        }
        let usable = fitting.iter().rfind(|release| wanted.is_pinned() || release.standing.withdrawn.is_none());
        match (usable, fitting.last(), name) {
            (Some(release), ..) => Ok((*release).clone()),
            (None, Some(Release { publication, standing }), _) => {
                Err(withdrawn(&publication.agent, standing.withdrawn.as_deref().unwrap_or_default()))
            }
            (None, None, Some(_)) if !releases.is_empty() => {
                let version = |Release { publication, standing }: &Release| {
                    format!(
                        "{}{}",
                        publication.agent.version,
                        standing.withdrawn.as_ref().map_or("", |_| " (withdrawn)")
                    )
                };
                Err(no_such_version(reference, &releases.iter().map(version).collect::<Vec<_>>()))
            }
            (None, None, _) => {
                let visible = self.releases(account, None).await?;
                let published = visible.iter().map(|release| release.publication.agent.name.as_str());
                let names = BUILT_IN.iter().map(|agent| agent.name).chain(published);
                let hint = name.and_then(|name| closest(name, names)).map(|close| format!("did you mean `{close}`?"));
                Err(not_found(reference).with_hint(hint.as_deref().unwrap_or("`inquest agent list` shows the agents")))
            }
        }
    }

    async fn own_release(&self, account: &str, reference: &str) -> Result<Release, ServiceError> {
        let Reference { name, wanted } = changeable(reference)?;
        let release = self.release(account, reference, name, &wanted).await?;
        if release.publication.account == account { Ok(release) } else { Err(not_own(reference)) }
    }

    /// Any account's version. Of several copies of one, it gives the first that still runs.
    async fn any_release(&self, reference: &str) -> Result<Release, ServiceError> {
        let Reference { name, wanted } = changeable(reference)?;
        let mut fitting = self.store().await?.all_releases(name).await?;
        fitting.retain(|release| wanted.fits(&release.publication.agent));
        let first = fitting.iter().min_by_key(|release| release.standing.withdrawn.is_some());
        let first = first.ok_or_else(|| not_found(reference).with_hint("`inquest agent list` shows the agents"))?;
        if fitting.iter().any(|other| other.publication.agent != first.publication.agent) {
            let each =
                fitting.iter().map(|it| format!("{} of {}", it.publication.agent.digest, it.publication.account));
            return Err(ServiceError::invalid(format!("{reference:?} fits several versions"))
                .with_hint(format!("give the whole digest: {}", each.collect::<Vec<_>>().join(", "))));
        }
        Ok(first.clone())
    }

    /// By name and then by version.
    pub(crate) async fn releases(&self, account: &str, name: Option<&str>) -> Result<Vec<Release>, ServiceError> {
        let mut releases = self.store().await?.releases(account, name).await?;
        releases.sort_by_cached_key(|release| {
            let AgentId { name, version, .. } = &release.publication.agent;
            (name.clone(), Version::parse(version).ok())
        });
        Ok(releases)
    }

    /// What runs is the canonical form, which the log covers. The text as written is only for reading.
    async fn stored(&self, release: Release) -> Result<Agent, ServiceError> {
        let AgentId { name, version, .. } = &release.publication.agent;
        let stored = self.store().await?.agent_source(&release.publication.account, name, version).await?;
        let stored = stored.ok_or_else(|| not_found(name))?;
        let agent = Agent::from_store(name, stored.canonical, &stored.modules)?;
        Ok(Agent { source: stored.source, release: Some(release), ..agent })
    }
}

/// A range is refused, since it could mean another version than the caller thinks.
fn changeable(reference: &str) -> Result<Reference<'_>, ServiceError> {
    let parsed = Reference::parse(reference.trim())?;
    if BUILT_IN.iter().any(|agent| parsed.name == Some(agent.name)) {
        return Err(not_own(reference));
    }
    if !parsed.wanted.is_pinned() {
        let hint = format!("write it like {}@1.0.0", parsed.name.unwrap_or_default());
        return Err(ServiceError::invalid(format!("{reference:?} is not one exact version")).with_hint(hint));
    }
    Ok(parsed)
}

fn not_own(reference: &str) -> ServiceError {
    ServiceError::new(ErrorCode::NotAllowed, format!("only its publisher can change {reference}"))
}

/// The caller's account, if it may publish.
pub(crate) fn publisher(caller: &Caller) -> Result<&str, ServiceError> {
    caller.require(Scope::Publish).map(|()| caller.account())
}

/// The caller's account, if it may read agents.
pub(crate) fn reader(caller: &Caller) -> Result<&str, ServiceError> {
    if !caller.is_guest() {
        caller.require_any(&[Scope::Run, Scope::Publish])?;
    }
    Ok(caller.account())
}

fn not_found(reference: &str) -> ServiceError {
    ServiceError::new(ErrorCode::NotFound, format!("there is no agent or file named {:?}", reference.trim()))
}

fn no_such_version(reference: &str, versions: &[String]) -> ServiceError {
    let has_pre_release = versions.iter().any(|version| version.contains('-'));
    let note = if has_pre_release { "; a pre-release has to be asked for" } else { "" };
    not_found(reference).with_hint(format!("its versions are {}{note}", versions.join(", ")))
}

pub(crate) fn require_short_reason(reason: &str) -> Result<(), ServiceError> {
    if reason.chars().count() > MAX_REASON_CHARS {
        return Err(ServiceError::invalid(format!("the reason is longer than {MAX_REASON_CHARS} characters")));
    }
    Ok(())
}

fn withdrawn(AgentId { name, version, .. }: &AgentId, reason: &str) -> ServiceError {
    let reason = if reason.is_empty() { String::new() } else { format!(": {reason:?}") };
    ServiceError::new(ErrorCode::Withdrawn, format!("{name} {version} was withdrawn{reason}"))
        .with_hint("`inquest agent list` shows the other versions")
}
