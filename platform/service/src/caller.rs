//! Who is asking, and what they may do.

use std::{fmt, net::IpAddr, str::FromStr, sync::Arc};

use inquest_evidence::{Actor, Event};
use inquest_store::{GUEST_ACCOUNT, LOCAL_ACCOUNT, StoredKey};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{ErrorCode, ServiceError};

/// One kind of thing that a key may do. None implies another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Run and watch agents, submit plans, and read the account's own runs.
    Run,
    /// Publish agents and set their secrets.
    Publish,
    /// Read and export the evidence of the account, and of those granted to it.
    Audit,
    /// Approve and reject plans.
    Approve,
    /// Manage every account, key, credit and grant.
    Admin,
}

/// An account and the credential that speaks for it. It is never made from a request's arguments.
#[derive(Clone, Debug)]
pub struct Caller {
    account: Arc<str>,
    scopes: Arc<[Scope]>,
    credential: Credential,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Credential {
    /// Access to the data folder.
    Terminal,
    /// The key with this id.
    Key(Arc<str>),
    /// None: the account set this work going earlier.
    Delegated,
    Guest(IpAddr),
}

impl Scope {
    /// Every scope.
    pub const ALL: [Self; 5] = [Self::Run, Self::Publish, Self::Audit, Self::Approve, Self::Admin];

    /// Its name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Publish => "publish",
            Self::Audit => "audit",
            Self::Approve => "approve",
            Self::Admin => "admin",
        }
    }

    /// Reads the store's list. A name that this release does not know allows nothing.
    pub(crate) fn list(stored: &str) -> Vec<Self> {
        stored.split(',').filter_map(|name| name.parse().ok()).collect()
    }

    /// Their names in one order, without repeats.
    pub(crate) fn names(scopes: &[Self]) -> Vec<String> {
        Self::ALL.iter().filter(|scope| scopes.contains(scope)).map(Self::to_string).collect()
    }
}

impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let scope = Self::ALL.into_iter().find(|scope| text.trim().eq_ignore_ascii_case(scope.as_str()));
        scope.ok_or_else(|| format!("the scopes are {}", Self::names(&Self::ALL).join(", ")))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Caller {
    /// The command line with no server: the local account, with every scope.
    pub fn local() -> Self {
        Self { account: LOCAL_ACCOUNT.into(), scopes: Scope::ALL.into(), credential: Credential::Terminal }
    }

    /// `None` if the key is revoked.
    pub(crate) fn of_key(StoredKey { id, account, scopes, revoked_at, .. }: StoredKey) -> Option<Self> {
        let (scopes, credential) = (Scope::list(&scopes).into(), Credential::Key(id.into()));
        revoked_at.is_none().then(|| Self { account: account.into(), scopes, credential })
    }

    pub(crate) fn delegated(account: &str, scopes: Vec<Scope>) -> Self {
        Self { account: account.into(), scopes: scopes.into(), credential: Credential::Delegated }
    }

    pub(crate) fn guest(from: IpAddr) -> Self {
        Self { account: GUEST_ACCOUNT.into(), scopes: [].into(), credential: Credential::Guest(from) }
    }

    /// The same caller with only those of its scopes, and without the terminal's privileges.
    #[must_use]
    pub fn narrowed(self, scopes: &[Scope]) -> Self {
        let scopes = self.scopes.iter().copied().filter(|scope| scopes.contains(scope)).collect();
        let credential = if self.is_terminal() { Credential::Delegated } else { self.credential };
        Self { account: self.account, scopes, credential }
    }

    /// Its account's name.
    pub fn account(&self) -> &str {
        &self.account
    }

    /// Its key's public id.
    pub fn key(&self) -> Option<&str> {
        if let Credential::Key(id) = &self.credential { Some(id) } else { None }
    }

    /// Whether it has the data folder itself, and so may name nodes and files.
    pub fn is_terminal(&self) -> bool {
        self.credential == Credential::Terminal
    }

    /// Whether it has no key. All guests share one account.
    pub fn is_guest(&self) -> bool {
        self.guest_address().is_some()
    }

    pub(crate) fn guest_address(&self) -> Option<IpAddr> {
        if let Credential::Guest(from) = self.credential { Some(from) } else { None }
    }

    /// Whether it has this scope. A guest has none.
    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }

    /// Fails without this scope.
    pub fn require(&self, scope: Scope) -> Result<(), ServiceError> {
        self.require_any(&[scope])
    }

    /// Fails without one of these scopes.
    pub fn require_any(&self, scopes: &[Scope]) -> Result<(), ServiceError> {
        if scopes.iter().any(|scope| self.has(*scope)) {
            return Ok(());
        }
        self.require_account()?;
        let message =
            format!("this needs the scope {}, which the key does not have", Scope::names(scopes).join(" or "));
        Err(ServiceError::new(ErrorCode::Forbidden, message)
            .with_hint("the operator sets scopes with `inquest account`"))
    }

    /// Like [`Self::require`], but lets guests in.
    pub fn require_or_guest(&self, scope: Scope) -> Result<(), ServiceError> {
        if self.is_guest() { Ok(()) } else { self.require(scope) }
    }

    /// Fails for a guest.
    pub fn require_account(&self) -> Result<(), ServiceError> {
        if self.is_guest() { Err(key_required()) } else { Ok(()) }
    }

    pub(crate) fn actor(&self) -> Actor {
        Actor { account: self.account().to_owned(), key: self.key().map(str::to_owned) }
    }

    /// An event that it brings about now.
    pub(crate) fn event(&self, kind: &str, account: &str, subject: &str, details: Value) -> Event {
        let (kind, account, subject) = (kind.to_owned(), account.to_owned(), subject.to_owned());
        Event { kind, account, subject, actor: self.actor(), details, made_at: Timestamp::now() }
    }
}

pub(crate) fn key_required() -> ServiceError {
    ServiceError::new(ErrorCode::Unauthenticated, "this needs a key")
        .with_hint("send `Authorization: Bearer KEY`; the operator makes a key with `inquest account create NAME`")
}
