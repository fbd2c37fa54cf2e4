//! Accounts, their keys, and what they may read and publish.

mod change;
mod lookup;

use inquest_evidence::Digest;
use jiff::Timestamp;

pub use self::change::{AccountChange, NewKey};
pub(crate) use self::lookup::KeyLookup;
use crate::{Store, database::Statement, error::Result, rows, table::Hash};

/// The account that all callers without a key share.
pub const GUEST_ACCOUNT: &str = "guest";

/// An account as it stands.
#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct StoredAccount {
    /// Its name.
    pub id: String,
    /// Its scopes, joined by commas.
    pub scopes: String,
    /// The credits that it can spend.
    #[sqlx(try_from = "i64")]
    pub balance: u64,
    /// Those held for unfinished runs.
    #[sqlx(try_from = "i64")]
    pub reserved: u64,
    /// Those that its runs were charged.
    #[sqlx(try_from = "i64")]
    pub spent: u64,
}

/// A key as it stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredKey {
    /// Its public name.
    pub id: String,
    /// Whose it is.
    pub account: String,
    /// The scopes that both it and its account have, joined by commas.
    pub scopes: String,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it was revoked.
    pub revoked_at: Option<Timestamp>,
}

#[derive(sqlx::FromRow)]
struct KeyRow {
    id: String,
    account: String,
    account_scopes: String,
    /// `None` if it has all of its account's.
    scopes: Option<String>,
    created_at: i64,
    revoked_at: Option<i64>,
    hash: Hash,
}

macro_rules! keys_where {
    ($condition:literal) => {
        concat!(
            "SELECT k.id, k.account, a.scopes AS account_scopes, k.scopes, k.created_at, k.revoked_at, k.hash
             FROM keys k JOIN accounts a ON a.id = k.account WHERE ",
            $condition
        )
    };
}
use keys_where;

impl Store {
    /// The key whose secret has this hash, revoked or not.
    pub async fn key_by_hash(&self, hash: Digest) -> Result<Option<StoredKey>> {
        self.key_lookup.find(hash).await
    }

    /// The key with this id, revoked or not.
    pub async fn key(&self, id: &str) -> Result<Option<StoredKey>> {
        Ok(Statement::new(keys_where!("k.id = $1")).bind(id).optional(&self.pool).await?.map(stored_key))
    }

    /// An account's keys, oldest first.
    pub async fn keys(&self, account: &str) -> Result<Vec<StoredKey>> {
        let query = Statement::new(keys_where!("k.account = $1 ORDER BY k.created_at")).bind(account);
        Ok(query.all(&self.pool).await?.into_iter().map(stored_key).collect())
    }

    /// The account of this name.
    pub async fn account(&self, id: &str) -> Result<Option<StoredAccount>> {
        let sql = "SELECT id, scopes, balance, reserved, spent FROM accounts WHERE id = $1";
        Statement::new(sql).bind(id).optional(&self.pool).await
    }

    /// The accounts whose names come after `after`, by name.
    pub async fn accounts(&self, after: &str, limit: u32) -> Result<Vec<StoredAccount>> {
        let sql = "SELECT id, scopes, balance, reserved, spent FROM accounts WHERE id > $1 ORDER BY id LIMIT $2";
        Statement::new(sql).bind(after).bind(i64::from(limit)).all(&self.pool).await
    }

    /// The accounts that are granted to an auditor, by name.
    pub async fn audited_by(&self, auditor: &str) -> Result<Vec<String>> {
        self.names("SELECT account FROM audit_grants WHERE auditor = $1 ORDER BY account", auditor).await
    }

    /// The auditors to whom an account is granted, by name.
    pub async fn auditors_of(&self, account: &str) -> Result<Vec<String>> {
        self.names("SELECT auditor FROM audit_grants WHERE account = $1 ORDER BY auditor", account).await
    }

    /// The namespaces that an account holds, by name.
    pub async fn namespaces(&self, account: &str) -> Result<Vec<String>> {
        self.names("SELECT name FROM namespaces WHERE account = $1 ORDER BY name", account).await
    }

    /// The account that holds a namespace.
    pub async fn namespace_holder(&self, name: &str) -> Result<Option<String>> {
        Ok(self.names("SELECT account FROM namespaces WHERE name = $1", name).await?.pop())
    }

    /// Gives a namespace to the account if it is free and the account holds fewer than `most`. Gives its holder.
    pub async fn claim_namespace(&self, account: &str, name: &str, most: i64) -> Result<Option<String>> {
        if let Some(holder) = self.namespace_holder(name).await? {
            return Ok(Some(holder));
        }
        let sql = "INSERT INTO namespaces (account, name) SELECT $1, $2
                   WHERE (SELECT count(*) FROM namespaces WHERE account = $1) < $3 ON CONFLICT DO NOTHING";
        self.writer()?.execute(vec![Statement::new(sql).bind(account).bind(name).bind(most)]).await?;
        self.namespace_holder(name).await
    }

    /// Whether the account has consented to the version with this digest.
    pub async fn has_consented(&self, account: &str, digest: Digest) -> Result<bool> {
        let query = Statement::new("SELECT account FROM consents WHERE account = $1 AND digest = $2");
        Ok(query.bind(account).bind(digest).value::<String>(&self.pool).await?.is_some())
    }

    async fn names(&self, sql: &'static str, argument: &str) -> Result<Vec<String>> {
        Statement::new(sql).bind(argument).column(&self.pool).await
    }
}

fn stored_key(KeyRow { id, account, account_scopes, scopes, created_at, revoked_at, .. }: KeyRow) -> StoredKey {
    let is_on_key = |scope: &&str| scopes.as_ref().is_none_or(|scopes| scopes.split(',').any(|it| it == *scope));
    let scopes = account_scopes.split(',').filter(is_on_key).collect::<Vec<_>>().join(",");
    StoredKey {
        id,
        account,
        scopes,
        created_at: rows::timestamp(created_at),
        revoked_at: revoked_at.map(rows::timestamp),
    }
}
