//! Making, checking and revoking keys.

use inquest_evidence::{Digest, random_bytes};
use inquest_store::{AccountChange, LOCAL_ACCOUNT, NewKey, StoreError, StoredKey};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::no_such_account;
use crate::{Caller, ErrorCode, Scope, Service, ServiceError};

/// Lets scanners for leaked secrets know a key.
const PREFIX: &str = "inq_";
/// A key is the prefix, its id, an underscore and 64 random hex digits.
const ID_DIGITS: usize = 12;

/// A key that was just made. Its secret is never shown again.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedKey {
    /// The secret, to send as a bearer token.
    pub key: String,
    /// Its public name, by which it is revoked.
    pub id: String,
    /// Whose it is.
    pub account: String,
    /// What it may do now.
    pub scopes: Vec<Scope>,
}

/// A key, without its secret.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KeyView {
    /// Its public name.
    pub id: String,
    /// Whose it is.
    pub account: String,
    /// What it may do, unless it is revoked.
    pub scopes: Vec<Scope>,
    /// When it was made.
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// When it was revoked.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub revoked_at: Option<Timestamp>,
}

impl Service {
    /// The caller that a key stands for. Nothing is cached, so a revocation by any process holds at once.
    pub async fn authenticate(&self, key: &str) -> Result<Caller, ServiceError> {
        self.store().await?.key_by_hash(Digest::of(key.trim())).await?.and_then(Caller::of_key).ok_or_else(|| {
            ServiceError::new(ErrorCode::Unauthenticated, "the key is unknown, or was revoked")
                .with_hint("the operator makes a new one with `inquest account key NAME`")
        })
    }

    /// The caller for work that an account set going earlier, with the scopes that the account has now.
    pub async fn on_behalf_of(&self, account: &str) -> Result<Caller, ServiceError> {
        let stored = self.store().await?.account(account).await?.ok_or_else(no_such_account)?;
        Ok(Caller::delegated(account, Scope::list(&stored.scopes)))
    }

    /// A key of the local account with every scope, if that account never had one.
    pub async fn first_admin_key(&self) -> Result<Option<String>, ServiceError> {
        let store = self.store().await?;
        if !store.keys(LOCAL_ACCOUNT).await?.is_empty() {
            return Ok(None);
        }
        let (secret, key) = generate(None)?;
        let change = AccountChange::KeyCreated { key, first: true };
        Ok(store.change_account(LOCAL_ACCOUNT, change, Caller::local().actor()).await?.then_some(secret))
    }

    /// Makes another key for an account: with these of its scopes, or following whatever the account has.
    pub async fn create_key(
        &self,
        caller: &Caller,
        account: &str,
        scopes: Option<&[Scope]>,
    ) -> Result<IssuedKey, ServiceError> {
        caller.require(Scope::Admin)?;
        let held = Scope::list(&self.keyed_account(account).await?.scopes);
        if let Some(lacking) = scopes.into_iter().flatten().find(|scope| !held.contains(scope)) {
            let wanted = Scope::names(&[held.as_slice(), scopes.unwrap_or_default()].concat()).join(",");
            return Err(ServiceError::invalid(format!("the account {account} does not have the scope {lacking}"))
                .with_hint(format!("give it first, with `inquest account scopes {account} {wanted}`")));
        }
        let (secret, key) = generate(scopes)?;
        let scopes = held.into_iter().filter(|scope| scopes.is_none_or(|scopes| scopes.contains(scope))).collect();
        let issued = IssuedKey { key: secret, id: key.id.clone(), account: account.to_owned(), scopes };
        self.change(caller, account, AccountChange::KeyCreated { key, first: false }).await?;
        Ok(issued)
    }

    /// Stops a key from working, for good. Any key may revoke itself, and an admin's any other.
    pub async fn revoke_key(&self, caller: &Caller, id: &str) -> Result<KeyView, ServiceError> {
        let id = key_id(id);
        if caller.key() != Some(id) {
            caller.require(Scope::Admin)?;
        }
        let find = async || -> Result<StoredKey, ServiceError> {
            self.store().await?.key(id).await?.ok_or_else(|| {
                ServiceError::new(ErrorCode::NotFound, "there is no such key")
                    .with_hint("`inquest account show NAME` lists an account's keys")
            })
        };
        self.change(caller, &find().await?.account, AccountChange::KeyRevoked { key: id.to_owned() }).await?;
        Ok(find().await?.into())
    }
}

/// The id within a whole key, so that a leaked key can be revoked as it is. Any other text stays as it is.
pub fn key_id(text: &str) -> &str {
    let text = text.trim();
    text.strip_prefix(PREFIX).and_then(|rest| rest.get(..ID_DIGITS)).unwrap_or(text)
}

/// A secret, and what is kept of it. Its 256 random bits leave nothing for a slow hash to protect.
pub(super) fn generate(scopes: Option<&[Scope]>) -> Result<(String, NewKey), ServiceError> {
    let id = random_hex(ID_DIGITS)?;
    let secret = format!("{PREFIX}{id}_{}", random_hex(64)?);
    let key = NewKey { id, sha256: Digest::of(&secret), scopes: scopes.map(Scope::names) };
    Ok((secret, key))
}

/// Up to 64 random hex digits.
pub(crate) fn random_hex(digits: usize) -> Result<String, ServiceError> {
    Ok(Digest(random_bytes().map_err(StoreError::from)?).to_string().chars().take(digits).collect())
}

impl From<StoredKey> for KeyView {
    fn from(StoredKey { id, account, scopes, created_at, revoked_at }: StoredKey) -> Self {
        Self { id, account, scopes: Scope::list(&scopes), created_at, revoked_at }
    }
}
