//! Accounts: their scopes, credits, audit grants and namespaces. Every change is entered in the log.

mod guests;
mod history;
mod keys;
mod namespaces;
mod sessions;

use inquest_agents::PUBLISHER;
use inquest_store::{AccountChange, GUEST_ACCOUNT, LOCAL_ACCOUNT, MAX_CREDITS, StoredAccount};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::guests::subscriber;
pub(crate) use self::{
    guests::{Guests, GuestsEntry},
    keys::random_hex,
};
pub use self::{
    history::{LedgerEntry, LoggedEvent},
    keys::{IssuedKey, KeyView, key_id},
};
use crate::{Caller, ErrorCode, Paged, Paging, Scope, Service, ServiceError};

/// As long as the publisher's part of an agent's name.
const MAX_NAME_CHARS: usize = 64;

/// An account to be made.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    /// Its name, and that of its namespace.
    #[schema(pattern = "^[a-z0-9][a-z0-9-]{0,63}$")]
    pub name: String,
    /// What it may do; run and publish if left out.
    pub scopes: Option<Vec<Scope>>,
    /// The credits that it starts with.
    #[serde(default)]
    pub credits: u64,
}

/// One line of the list of accounts.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AccountSummary {
    /// Its name.
    pub account: String,
    /// The most that its keys may do.
    pub scopes: Vec<Scope>,
    /// Its credits.
    pub credits: Credits,
}

/// Where an account's credits are. Together they are all that it was granted.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Credits {
    /// Free to spend.
    pub balance: u64,
    /// Held for unfinished runs.
    pub reserved: u64,
    /// Charged for runs.
    pub spent: u64,
}

/// All of an account.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AccountView {
    /// Its name, scopes and credits.
    #[serde(flatten)]
    pub summary: AccountSummary,
    /// Where it alone may publish.
    pub namespaces: Vec<String>,
    /// The accounts whose evidence it may read.
    pub audits: Vec<String>,
    /// The auditors who may read its own.
    pub auditors: Vec<String>,
    /// Its keys, oldest first.
    pub keys: Vec<KeyView>,
}

impl Service {
    /// Makes an account, and gives its first key.
    pub async fn create_account(&self, caller: &Caller, new: NewAccount) -> Result<IssuedKey, ServiceError> {
        caller.require(Scope::Admin)?;
        let NewAccount { name, scopes, credits } = new;
        check_name(&name)?;
        let credits = i64::try_from(credits).ok().filter(|_| credits <= MAX_CREDITS).ok_or_else(too_many_credits)?;
        let scopes = Scope::names(scopes.as_deref().unwrap_or(&[Scope::Run, Scope::Publish]));
        let (secret, key) = keys::generate(None)?;
        let issued = IssuedKey {
            key: secret,
            id: key.id.clone(),
            account: name.clone(),
            scopes: Scope::list(&scopes.join(",")),
        };
        if name == PUBLISHER || !self.change(caller, &name, AccountChange::Created { scopes, key }).await? {
            let hint = match self.store().await?.namespace_holder(&name).await? {
                _ if name == PUBLISHER || name == GUEST_ACCOUNT => "it is reserved; choose another".to_owned(),
                Some(holder) if holder != name => {
                    format!("{holder} holds it as a namespace; `inquest account free {holder} {name}` frees it")
                }
                _ => format!("choose another; `inquest account key {name}` gives that account another key"),
            };
            return Err(ServiceError::new(ErrorCode::Conflict, format!("the name {name} is taken")).with_hint(hint));
        }
        if credits > 0 {
            self.grant_credits(caller, &name, credits).await?;
        }
        Ok(issued)
    }

    /// Every account, by name.
    pub async fn accounts(&self, caller: &Caller, paging: &Paging) -> Result<Paged<AccountSummary>, ServiceError> {
        caller.require(Scope::Admin)?;
        let after: String = paging.after()?.unwrap_or_default();
        let accounts = self.store().await?.accounts(&after, paging.fetch()?).await?;
        Ok(paging.page(accounts, |account| account.id.clone()).map(AccountSummary::from))
    }

    /// The caller's own account, or for an admin the one named.
    pub async fn account(&self, caller: &Caller, name: Option<&str>) -> Result<AccountView, ServiceError> {
        let stored = self.own_or_named(caller, name).await?;
        let (store, name) = (self.store().await?, stored.id.as_str());
        Ok(AccountView {
            namespaces: store.namespaces(name).await?,
            audits: store.audited_by(name).await?,
            auditors: store.auditors_of(name).await?,
            keys: store.keys(name).await?.into_iter().map(KeyView::from).collect(),
            summary: stored.into(),
        })
    }

    /// Replaces an account's scopes, for all its keys at once. With none, it can do nothing.
    pub async fn set_scopes(&self, caller: &Caller, name: &str, scopes: &[Scope]) -> Result<AccountView, ServiceError> {
        caller.require(Scope::Admin)?;
        if self.keyed_account(name).await?.id == LOCAL_ACCOUNT {
            return Err(ServiceError::invalid("the local account always has every scope")
                .with_hint("`inquest account key local --scope SCOPES` makes a key with fewer"));
        }
        self.change(caller, name, AccountChange::ScopesSet { scopes: Scope::names(scopes) }).await?;
        self.account(caller, Some(name)).await
    }

    /// Adds to an account's balance, or takes from it if the amount is negative.
    pub async fn grant_credits(&self, caller: &Caller, name: &str, amount: i64) -> Result<AccountView, ServiceError> {
        caller.require(Scope::Admin)?;
        let account = self.keyed_account(name).await?;
        if amount.unsigned_abs() > MAX_CREDITS {
            return Err(too_many_credits());
        }
        if amount != 0 && !self.change(caller, name, AccountChange::CreditsGranted { amount }).await? {
            let message =
                format!("{name} has {} credits, so {} cannot be taken", account.balance, amount.unsigned_abs());
            return Err(if amount < 0 { ServiceError::new(ErrorCode::Conflict, message) } else { too_many_credits() });
        }
        self.account(caller, Some(name)).await
    }

    /// Lets an auditor read an account's evidence, or stops it. Gives the auditor's account.
    pub async fn set_audit_grant(
        &self,
        caller: &Caller,
        auditor: &str,
        account: &str,
        is_granted: bool,
    ) -> Result<AccountView, ServiceError> {
        caller.require(Scope::Admin)?;
        let StoredAccount { id, scopes, .. } = self.keyed_account(auditor).await?;
        self.own_or_named(caller, Some(account)).await?;
        if is_granted && !Scope::list(&scopes).contains(&Scope::Audit) {
            return Err(ServiceError::new(ErrorCode::Conflict, format!("{auditor} does not have the scope audit"))
                .with_hint(format!("give it first, with `inquest account scopes {auditor} SCOPES`")));
        }
        let change = match is_granted {
            true => AccountChange::AuditGranted { auditor: id },
            false => AccountChange::AuditWithdrawn { auditor: id },
        };
        self.change(caller, account, change).await?;
        self.account(caller, Some(auditor)).await
    }

    /// False if the change was made already or cannot be made. Only a change that is made is logged.
    pub(crate) async fn change(
        &self,
        caller: &Caller,
        account: &str,
        change: AccountChange,
    ) -> Result<bool, ServiceError> {
        Ok(self.store().await?.change_account(account, change, caller.actor()).await?)
    }

    async fn own_or_named(&self, caller: &Caller, name: Option<&str>) -> Result<StoredAccount, ServiceError> {
        name.map_or_else(|| caller.require_account(), |_| caller.require(Scope::Admin))?;
        self.store().await?.account(name.unwrap_or(caller.account())).await?.ok_or_else(no_such_account)
    }

    async fn keyed_account(&self, name: &str) -> Result<StoredAccount, ServiceError> {
        if name == GUEST_ACCOUNT {
            return Err(ServiceError::invalid("the guests' account has no keys, scopes or credits")
                .with_hint("[guests] in config.toml says what guests may do"));
        }
        self.store().await?.account(name).await?.ok_or_else(no_such_account)
    }
}

impl From<StoredAccount> for AccountSummary {
    fn from(StoredAccount { id, scopes, balance, reserved, spent }: StoredAccount) -> Self {
        Self { account: id, scopes: Scope::list(&scopes), credits: Credits { balance, reserved, spent } }
    }
}

fn check_name(name: &str) -> Result<(), ServiceError> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    if is_plain && (1..=MAX_NAME_CHARS).contains(&name.len()) && !name.starts_with('-') {
        return Ok(());
    }
    Err(ServiceError::invalid(format!("{} is not a name for an account", inquest_engine::text::quoted(name)))
        .with_hint(format!("use up to {MAX_NAME_CHARS} lower-case letters, digits and hyphens, like `acme`")))
}

fn too_many_credits() -> ServiceError {
    ServiceError::invalid(format!("an account can hold at most {MAX_CREDITS} credits"))
}

pub(crate) fn no_such_account() -> ServiceError {
    ServiceError::new(ErrorCode::NotFound, "there is no such account")
        .with_hint("`inquest account list` shows the accounts, and `inquest account show` those that you may audit")
}
