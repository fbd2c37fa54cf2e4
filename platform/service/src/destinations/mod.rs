//! Where an account's notifications go. A destination gets nothing but a challenge until its owner has verified it.

mod address;
mod message;
mod send;

use base64::{Engine, prelude::BASE64_STANDARD};
use inquest_evidence::{Digest, random_bytes};
use inquest_store::{Challenge, StoreError, StoredDestination};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use utoipa::ToSchema;

pub use self::address::DestinationKind;
use self::{address::Address, message::SECRET_PREFIX, send::Private};
pub(crate) use self::{
    message::Message,
    send::{ATTEMPT_TIME, SmtpEntry, Undelivered},
};
use crate::{
    Caller, ErrorCode, Paged, Paging, Scope, Service, ServiceError,
    accounts::random_hex,
    stored::{from_name, name_of, ordered_id, to_json},
};

/// 80 bits, so guesses need no limit of their own.
const CODE_DIGITS: usize = 20;

/// A destination to be added.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDestination {
    /// An https:// URL or an e-mail address.
    pub address: String,
    /// Told from the address if left out.
    pub kind: Option<DestinationKind>,
}

/// A destination, without its secrets.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Destination {
    /// Its id.
    pub id: String,
    /// The form of its messages.
    pub kind: DestinationKind,
    /// The e-mail address, or the URL's origin: its path may hold a token.
    pub label: String,
    /// Whether it gets notifications.
    pub status: DestinationStatus,
    /// When it was added.
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

/// Whether a destination gets notifications.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DestinationStatus {
    /// Not until its code comes back.
    Unverified,
    /// It does.
    Verified,
    /// It answered that it is gone, and needs a new challenge.
    Disabled,
}

/// A destination that was just sent a code.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Challenged {
    /// The destination.
    #[serde(flatten)]
    pub destination: Destination,
    /// A new webhook's signing secret. It is never shown again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// Why the challenge may not have arrived. It is not sent again by itself.
    pub error: Option<String>,
}

impl Service {
    /// Adds a destination, and sends it a code.
    pub async fn add_destination(&self, caller: &Caller, new: NewDestination) -> Result<Challenged, ServiceError> {
        caller.require(Scope::Run)?;
        let (account, store, text) = (caller.account(), self.store().await?, new.address.trim());
        let kind = new.kind.unwrap_or_else(|| DestinationKind::of(text));
        let address = Address::parse(kind, text)?;
        let label = match &address {
            Address::Web(url) => url.origin().ascii_serialization(),
            Address::Mail(_) => self.mailer().map(|_| text.to_owned())?,
        };
        let key: [u8; 32] = random_bytes().map_err(StoreError::from)?;
        let secret =
            (kind == DestinationKind::Webhook).then(|| format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(key)));
        let private = to_json(&Private { address: text.to_owned(), secret: secret.clone() });
        let (id, (code, challenge)) = (ordered_id("dst"), new_challenge(&address)?);
        let added = store.add_destination(account, &id, &name_of(kind), &label, &private, challenge).await;
        self.explain_limits(account, challenge, added).await?;

        let stored = self.own_destination(caller, &id).await?;
        match self.send_message(&stored, &challenge_message(&id, &code)).await {
            Err(Undelivered::Guarded(refusal)) => {
                store.remove_destination(account, &id).await?;
                Err(ServiceError::new(ErrorCode::NotAllowed, refusal)
                    .with_hint("the operator can name a private receiver under [outbound.routes] in config.toml"))
            }
            sent => {
                Ok(Challenged { destination: stored.try_into()?, secret, error: sent.err().map(|it| it.to_string()) })
            }
        }
    }

    /// Sends a new code, in place of the last.
    pub async fn challenge_destination(&self, caller: &Caller, id: &str) -> Result<Challenged, ServiceError> {
        let stored = self.own_destination(caller, id).await?;
        if from_name::<DestinationStatus>(&stored.status)? == DestinationStatus::Verified {
            return Err(ServiceError::new(ErrorCode::Conflict, "the destination is verified already"));
        }
        let (code, challenge) = new_challenge(&self.open_destination(&stored).await?.0)?;
        let counted = self.store().await?.challenge_destination(caller.account(), id, challenge).await;
        self.explain_limits(caller.account(), challenge, counted).await?;
        let error = self.send_message(&stored, &challenge_message(id, &code)).await.err().map(|it| it.to_string());
        Ok(Challenged { destination: stored.try_into()?, secret: None, error })
    }

    /// Takes back the code that was sent to a destination, which shows that the caller can read it.
    pub async fn verify_destination(&self, caller: &Caller, id: &str, code: &str) -> Result<Destination, ServiceError> {
        let destination = self.destination(caller, id).await?;
        let code = Digest::of(code.trim().to_ascii_lowercase());
        if destination.status != DestinationStatus::Verified
            && !self.store().await?.verify_destination(caller.account(), id, code).await?
        {
            return Err(ServiceError::invalid("that is not the destination's latest code, or it has expired")
                .with_hint(format!("`inquest watch destination challenge {id}` sends a new one")));
        }
        Ok(Destination { status: DestinationStatus::Verified, ..destination })
    }

    /// One of the caller's destinations.
    pub async fn destination(&self, caller: &Caller, id: &str) -> Result<Destination, ServiceError> {
        self.own_destination(caller, id).await?.try_into()
    }

    /// The caller's destinations, oldest first.
    pub async fn destinations(&self, caller: &Caller, paging: &Paging) -> Result<Paged<Destination>, ServiceError> {
        caller.require(Scope::Run)?;
        let after: String = paging.after()?.unwrap_or_default();
        let all = self.store().await?.destinations(caller.account()).await?;
        let rest = all.into_iter().filter(|it| it.id > after).take(paging.fetch()? as usize).map(Destination::try_from);
        Ok(paging.page(rest.collect::<Result<_, _>>()?, |it: &Destination| it.id.clone()))
    }

    /// Forgets a destination. What is still on its way there is given up.
    pub async fn remove_destination(&self, caller: &Caller, id: &str) -> Result<(), ServiceError> {
        caller.require(Scope::Run)?;
        self.store()
            .await?
            .remove_destination(caller.account(), id)
            .await?
            .then_some(())
            .ok_or_else(no_such_destination)
    }

    /// Whether `url` is, or lies below, a webhook that the account has verified.
    pub(crate) async fn is_verified_destination(&self, account: &str, url: &Url) -> Result<bool, ServiceError> {
        for stored in self.store().await?.destinations(account).await? {
            if stored.status == name_of(DestinationStatus::Verified)
                && self.open_destination(&stored).await?.0.covers(url)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn own_destination(&self, caller: &Caller, id: &str) -> Result<StoredDestination, ServiceError> {
        caller.require(Scope::Run)?;
        self.store().await?.destination(caller.account(), id).await?.ok_or_else(no_such_destination)
    }

    async fn explain_limits(
        &self,
        account: &str,
        challenge: Challenge,
        written: Result<(), StoreError>,
    ) -> Result<(), ServiceError> {
        match written {
            Err(StoreError::Unmet(Challenge::IS_WITHIN_LIMITS)) => {
                let next = self.store().await?.next_challenge_at(account, challenge.recipient).await?;
                let (sends, share) = (Challenge::MAX_PER_ACCOUNT, Challenge::MAX_SHARE);
                let message = format!(
                    "no challenge can be sent now; an account sends at most {sends} in a day, and {share} to one address"
                );
                Err(ServiceError::new(ErrorCode::RateLimited, message)
                    .with_hint(format!("the last code still holds; another can be sent from {next:.0}"))
                    .with_retry_after(Timestamp::now().duration_until(next).try_into().unwrap_or_default()))
            }
            Err(StoreError::Unmet(StoredDestination::HAS_ROOM)) => {
                let message = format!("an account keeps at most {} destinations", StoredDestination::MAX_PER_ACCOUNT);
                Err(ServiceError::new(ErrorCode::Conflict, message).with_hint("remove one first"))
            }
            written => Ok(written?),
        }
    }
}

impl TryFrom<StoredDestination> for Destination {
    type Error = ServiceError;

    fn try_from(stored: StoredDestination) -> Result<Self, ServiceError> {
        let StoredDestination { id, kind, label, status, created_at, .. } = stored;
        Ok(Self { id, kind: from_name(&kind)?, label, status: from_name(&status)?, created_at })
    }
}

fn new_challenge(address: &Address) -> Result<(String, Challenge), ServiceError> {
    let code = random_hex(CODE_DIGITS)?;
    let challenge = Challenge { code: Digest::of(&code), recipient: address.recipient() };
    Ok((code, challenge))
}

/// It holds no word of the account's choosing, so it cannot carry anyone's message.
fn challenge_message(destination: &str, code: &str) -> Message {
    let data = json!({"destination": destination, "code": code});
    Message {
        id: ordered_id("msg"),
        payload: json!({"type": "destination.challenge", "timestamp": Timestamp::now(), "data": data}),
        subject: "Inquest: verify this destination".into(),
        lines: vec![
            "Someone asked for Inquest's notifications to be sent here. If that was you, run this within a day:".into(),
            format!("  inquest watch destination verify {destination} {code}"),
            "If not, ignore this and give the code to nobody: no notification is sent without it.".into(),
        ],
    }
}

fn no_such_destination() -> ServiceError {
    ServiceError::new(ErrorCode::NotFound, "there is no such destination")
        .with_hint("`inquest watch destination list` shows them")
}
