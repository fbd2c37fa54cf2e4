//! The changes that an account can undergo. Each is an event, from which the audit derives the tables again.

use inquest_evidence::{Actor, AgentId, Digest, Event};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{LOCAL_ACCOUNT, MAX_CREDITS, Store, StoreError, database::Statement, error::Result};

/// A change to one account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "details")]
#[expect(missing_docs, reason = "each variant's line explains its fields")]
pub enum AccountChange {
    /// It comes to be, with these scopes, its first key, and the namespace of its name.
    #[serde(rename = "account.created")]
    Created { scopes: Vec<String>, key: NewKey },
    /// It has these scopes from now on.
    #[serde(rename = "account.scopes_set")]
    ScopesSet { scopes: Vec<String> },
    /// It gets a key. One that must be its `first` is refused if it ever had another.
    #[serde(rename = "key.created")]
    KeyCreated { key: NewKey, first: bool },
    /// The key with this id stops working.
    #[serde(rename = "key.revoked")]
    KeyRevoked { key: String },
    /// It is given credits, or loses them if the amount is negative.
    #[serde(rename = "credits.granted")]
    CreditsGranted { amount: i64 },
    /// This auditor may read its evidence.
    #[serde(rename = "audit.granted")]
    AuditGranted { auditor: String },
    /// This auditor no longer may.
    #[serde(rename = "audit.withdrawn")]
    AuditWithdrawn { auditor: String },
    /// Its inputs may go to this version's own hosts, and to the model.
    #[serde(rename = "consent.given")]
    ConsentGiven { agent: AgentId },
    /// They no longer may.
    #[serde(rename = "consent.withdrawn")]
    ConsentWithdrawn { agent: AgentId },
    /// It loses a namespace other than that of its name, and its versions there become private.
    #[serde(rename = "namespace.freed")]
    NamespaceFreed { namespace: String },
    /// An admin withdraws one of its versions. The amendment that does so names no actor.
    #[serde(rename = "agent.taken_down")]
    TakenDown { agent: AgentId },
}

/// All that is kept of a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewKey {
    /// Its public name.
    pub id: String,
    /// The hash of its secret.
    pub sha256: Digest,
    /// The most that it may do; `None` if it follows its account.
    pub scopes: Option<Vec<String>>,
}

/// A change's condition did not hold: it was made already, or cannot be made.
const HAS_EFFECT: &str = "the change has an effect";

impl Store {
    /// Makes a change and logs it, all or nothing. False if it was made already or cannot be made.
    pub async fn change_account(&self, account: &str, change: AccountChange, actor: Actor) -> Result<bool> {
        let made_at = Timestamp::now();
        let (kind, details) = serde_json::to_value(&change)
            .and_then(serde_json::from_value)
            .map(|Tagged { kind, details }| (kind, details))
            .map_err(StoreError::invalid)?;
        let event = Event { kind, account: account.into(), subject: change.subject(account), actor, details, made_at };
        match self.append_event_if(HAS_EFFECT, event, change.statements(account, made_at)).await {
            Err(error) if error.is_constraint() && matches!(change, AccountChange::Created { .. }) => Ok(false),
            changed => changed,
        }
    }

    /// Logs an event with its statements. False, with nothing written, if one finds `condition` unmet.
    pub(crate) async fn append_event_if(
        &self,
        condition: &str,
        event: Event,
        statements: Vec<Statement>,
    ) -> Result<bool> {
        match self.append_event(event, statements).await {
            Err(StoreError::Unmet(unmet)) if unmet == condition => Ok(false),
            written => written.map(|_| true),
        }
    }
}

#[derive(Deserialize)]
struct Tagged {
    kind: String,
    details: serde_json::Value,
}

impl AccountChange {
    /// `None` for an event of another kind.
    pub(crate) fn of(event: &Event) -> Option<Self> {
        serde_json::from_value(json!({ "kind": event.kind, "details": event.details })).ok()
    }

    fn subject(&self, account: &str) -> String {
        match self {
            Self::Created { .. } | Self::ScopesSet { .. } | Self::CreditsGranted { .. } => account.to_owned(),
            Self::KeyCreated { key, .. } => key.id.clone(),
            Self::KeyRevoked { key } => key.clone(),
            Self::AuditGranted { auditor } | Self::AuditWithdrawn { auditor } => auditor.clone(),
            Self::ConsentGiven { agent } | Self::ConsentWithdrawn { agent } | Self::TakenDown { agent } => {
                agent.digest.to_string()
            }
            Self::NamespaceFreed { namespace } => namespace.clone(),
        }
    }

    fn statements(&self, account: &str, now: Timestamp) -> Vec<Statement> {
        let on_account = |sql| Statement::new(sql).bind(account).or_unmet(HAS_EFFECT);
        let add_key = |key: &NewKey, is_first: bool| {
            on_account(
                "INSERT INTO keys (account, id, hash, scopes, created_at) SELECT $1, $2, $3, $4, $5
                 WHERE $6 = 0 OR NOT EXISTS (SELECT 1 FROM keys WHERE account = $1)",
            )
            .bind(&key.id)
            .bind(key.sha256)
            .bind(key.scopes.as_ref().map(|scopes| scopes.join(",")))
            .bind(now)
            .bind(i64::from(is_first))
        };
        match self {
            // The account's own row is written ahead of its leaf.
            Self::Created { key, .. } => vec![
                // The operator's own use of a namespace does not keep an account from its name.
                on_account(
                    "INSERT INTO namespaces (name, account) VALUES ($1, $1)
                     ON CONFLICT (name) DO UPDATE SET account = $1 WHERE namespaces.account = $2",
                )
                .bind(LOCAL_ACCOUNT),
                add_key(key, true),
            ],
            Self::ScopesSet { scopes } => {
                vec![
                    on_account("UPDATE accounts SET scopes = $2 WHERE id = $1 AND scopes <> $2").bind(scopes.join(",")),
                ]
            }
            Self::KeyCreated { key, first } => vec![add_key(key, *first)],
            Self::KeyRevoked { key } => vec![
                on_account("UPDATE keys SET revoked_at = $3 WHERE account = $1 AND id = $2 AND revoked_at IS NULL")
                    .bind(key)
                    .bind(now),
            ],
            Self::CreditsGranted { amount } => vec![
                on_account(
                    "UPDATE accounts SET balance = balance + $2
                     WHERE id = $1 AND balance + $2 >= 0 AND balance + reserved + $2 <= $3",
                )
                .bind(*amount)
                .bind(MAX_CREDITS.cast_signed()),
                on_account(
                    "INSERT INTO ledger (account, kind, amount, leaf, made_at) VALUES ($1, 'grant', $2, $3, $4)",
                )
                .bind(*amount)
                .bind_leaf()
                .bind(now),
            ],
            Self::AuditGranted { auditor } => vec![
                on_account("INSERT INTO audit_grants (account, auditor) VALUES ($1, $2) ON CONFLICT DO NOTHING")
                    .bind(auditor),
            ],
            Self::AuditWithdrawn { auditor } => {
                vec![on_account("DELETE FROM audit_grants WHERE account = $1 AND auditor = $2").bind(auditor)]
            }
            Self::ConsentGiven { agent } => vec![
                on_account("INSERT INTO consents (account, digest) VALUES ($1, $2) ON CONFLICT DO NOTHING")
                    .bind(agent.digest),
            ],
            Self::ConsentWithdrawn { agent } => {
                vec![on_account("DELETE FROM consents WHERE account = $1 AND digest = $2").bind(agent.digest)]
            }
            Self::NamespaceFreed { namespace } => {
                vec![
                    on_account("DELETE FROM namespaces WHERE account = $1 AND name = $2 AND name <> $1")
                        .bind(namespace),
                ]
            }
            Self::TakenDown { .. } => Vec::new(),
        }
    }
}
