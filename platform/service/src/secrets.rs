//! Publishers' API keys. Nothing here gives a value back.

use inquest_agents::PUBLISHER;
use inquest_policies::Host;
use inquest_store::SecretEntry;

use crate::{Agent, Caller, ErrorCode, Paged, Paging, Service, ServiceError, versions::publisher};

/// A shorter value could not be told from a reply's own words, and so not be redacted.
const MIN_SECRET_BYTES: usize = 8;
const MAX_SECRET_BYTES: usize = 4096;
const MAX_NAME_PART_BYTES: usize = 64;

/// Which secret is meant, and the one host that it may be sent to.
#[derive(Clone, Debug)]
pub struct SecretSlot {
    name: String,
    host: Host,
}

impl SecretSlot {
    /// Checks `publisher/name` and a host's name.
    pub fn new(name: &str, host: &str) -> Result<Self, ServiceError> {
        let is_part = |part: &str, is_allowed: fn(char) -> bool| {
            (1..=MAX_NAME_PART_BYTES).contains(&part.len()) && part.chars().all(is_allowed)
        };
        let is_sound = name.split_once('/').is_some_and(|(publisher, own)| {
            publisher != PUBLISHER
                && is_part(publisher, |it| matches!(it, 'a'..='z' | '0'..='9' | '-'))
                && is_part(own, |it| it.is_ascii_alphanumeric() || matches!(it, '-' | '_'))
        });
        if !is_sound {
            // It is not quoted, in case the key was given in its place.
            return Err(ServiceError::invalid("a secret is named `publisher/name`, like acme/example-key").with_hint(
                "the publisher is the part of your agents' names before the slash; the keys of built-in agents go in config.toml",
            ));
        }
        Ok(Self { name: name.to_owned(), host: host.parse().map_err(ServiceError::invalid)? })
    }
}

impl Service {
    /// Keeps a secret for the account's agents of one publisher, in place of any of that name.
    pub async fn set_secret(
        &self,
        caller: &Caller,
        slot: &SecretSlot,
        value: &str,
    ) -> Result<SecretEntry, ServiceError> {
        let account = publisher(caller)?;
        let value = value.trim_start_matches('\u{feff}').trim();
        if !(MIN_SECRET_BYTES..=MAX_SECRET_BYTES).contains(&value.len()) {
            return Err(ServiceError::invalid(format!(
                "a secret has from {MIN_SECRET_BYTES} to {MAX_SECRET_BYTES} characters"
            ))
            .with_hint("type it at the prompt, or give it on standard input"));
        }
        if !value.chars().all(|character| character.is_ascii_graphic() || character == ' ') {
            return Err(ServiceError::invalid("a secret is one line of printable ASCII"));
        }
        Ok(self.store().await?.set_secret(account, &slot.name, slot.host.as_str(), value).await?)
    }

    /// The account's secrets, without their values.
    pub async fn secrets(&self, caller: &Caller, paging: &Paging) -> Result<Paged<SecretEntry>, ServiceError> {
        paging.slice(self.store().await?.secrets(publisher(caller)?).await?, |secret| secret.name.clone())
    }

    /// Forgets a secret.
    pub async fn remove_secret(&self, caller: &Caller, name: &str) -> Result<(), ServiceError> {
        if self.store().await?.remove_secret(publisher(caller)?, name).await? {
            return Ok(());
        }
        Err(ServiceError::new(ErrorCode::NotFound, format!("there is no secret {name:?}"))
            .with_hint("`inquest secret list` shows them"))
    }

    /// Refuses a declaration that holds one of the account's own secrets, whatever it looks like.
    pub(crate) async fn refuse_written_secrets(&self, account: &str, agent: &Agent) -> Result<(), ServiceError> {
        let store = self.store().await?;
        for SecretEntry { name, host, .. } in store.secrets(account).await? {
            let value = match store.secret(account, &name, &host).await {
                Ok(Some(value)) => value,
                Err(error) if error.is_unreachable() => return Err(error.into()),
                // One that cannot be decrypted cannot be looked for, and must not stop other work.
                _ => continue,
            };
            if agent.source.contains(&value) || agent.declaration.canonical.contains(&value) {
                let message = format!("the declaration holds the value of the secret {name}");
                return Err(ServiceError::new(ErrorCode::InvalidDeclaration, message)
                    .with_hint(format!("remove it, and name the secret under {host} in `permissions.web`")));
            }
        }
        Ok(())
    }
}
