//! One attempt to hand a message to a destination.

use std::time::Duration;

use inquest_outbound::{GuardError, GuardedRequest, HttpMethod, Mail, MailError, Mailer};
use inquest_store::StoredDestination;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{DestinationKind, Message, address::Address, message::signed_headers};
use crate::{
    ErrorCode, Service, ServiceError,
    config::expand,
    render::escape_json,
    service::{CONFIG_FILE, misconfigured},
    stored::{from_json, from_name},
};

/// For one attempt, from resolving the name to the reply.
pub(crate) const ATTEMPT_TIME: Duration = Duration::from_secs(15);
const MAX_REPLY_BYTES: usize = 1 << 20;

/// `[smtp]`: the operator's mail server.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SmtpEntry {
    url: String,
    from: String,
    user: Option<String>,
    password: Option<String>,
}

/// The part of a destination that is stored encrypted.
#[derive(Serialize, Deserialize)]
pub(super) struct Private {
    pub(super) address: String,
    pub(super) secret: Option<String>,
}

/// Why a message was not taken. No text holds a URL's path or anything of a webhook's reply but its status.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Undelivered {
    #[error("{0}")]
    Guarded(GuardError),
    #[error("the destination answered {0}, and is disabled until it is verified again")]
    Gone(u16),
    #[error("the destination answered {0}")]
    Status(u16, Option<Duration>),
    /// For good, but the cause may be the operator's login or this one message, so the destination stays.
    #[error("{0}")]
    Refused(MailError),
    #[error("{0}")]
    Failed(String),
}

impl From<MailError> for Undelivered {
    fn from(error: MailError) -> Self {
        if let MailError::Refused(_) = error { Self::Refused(error) } else { Self::Failed(error.to_string()) }
    }
}

impl From<ServiceError> for Undelivered {
    fn from(error: ServiceError) -> Self {
        Self::Failed(error.message)
    }
}

impl Service {
    /// Does not look at whether the destination is verified.
    pub(crate) async fn send_message(&self, to: &StoredDestination, message: &Message) -> Result<(), Undelivered> {
        let (address, secret) = self.open_destination(to).await?;
        let mut url = match address {
            Address::Web(url) => url,
            Address::Mail(to) => {
                let mail = Mail { id: &message.id, to: &to, subject: &message.subject, text: &message.text() };
                return Ok(self.mailer()?.send(mail, ATTEMPT_TIME).await?);
            }
        };
        let kind = from_name(&to.kind)?;
        if kind == DestinationKind::Discord {
            ask_for_confirmation(&mut url);
        }
        let body = match kind {
            DestinationKind::Slack => message.for_slack().to_string(),
            DestinationKind::Discord => message.for_discord().to_string(),
            DestinationKind::Webhook | DestinationKind::Email => escape_json(&message.payload.to_string()),
        };
        let signed =
            secret.and_then(|secret| signed_headers(&secret, &message.id, Timestamp::now().as_second(), &body));
        let headers = [("content-type", "application/json".to_owned())].into_iter().chain(signed.into_iter().flatten());
        self.post_message(kind, url, headers.map(|(name, value)| (name.to_owned(), value)).collect(), body).await
    }

    async fn post_message(
        &self,
        kind: DestinationKind,
        url: Url,
        headers: Vec<(String, String)>,
        body: String,
    ) -> Result<(), Undelivered> {
        let request = GuardedRequest {
            method: HttpMethod::POST,
            url,
            headers,
            body: body.into(),
            time_limit: ATTEMPT_TIME,
            max_reply_bytes: MAX_REPLY_BYTES,
        };
        let guard = self.delivery_guard.get_or_try_init(async || self.open_guard()).await?;
        let reply = guard.send(request).await.map_err(|error| match error {
            GuardError::NotPublic(_) | GuardError::Url => Undelivered::Guarded(error),
            _ => Undelivered::Failed(error.to_string()),
        })?;
        match reply.status {
            200..300 => Ok(()),
            // Slack and Discord say 404 of a deleted webhook, and Discord bans a sender that keeps trying one.
            status @ (404 | 410) if status == 410 || kind != DestinationKind::Webhook => Err(Undelivered::Gone(status)),
            status => Err(Undelivered::Status(status, reply.retry_after)),
        }
    }

    /// Its address and its signing secret.
    pub(super) async fn open_destination(
        &self,
        stored: &StoredDestination,
    ) -> Result<(Address, Option<String>), ServiceError> {
        let Private { address, secret } = from_json(&self.store().await?.open_destination(stored)?)?;
        Ok((Address::parse(from_name(&stored.kind)?, &address)?, secret))
    }

    pub(crate) fn mailer(&self) -> Result<Mailer, ServiceError> {
        let Some(SmtpEntry { url, from, user, password }) = &self.config.smtp else {
            return Err(ServiceError::new(ErrorCode::NotAllowed, "this installation has no mail server")
                .with_hint(format!("its operator names one under [smtp] in {CONFIG_FILE}")));
        };
        let wrong = |cause: String| misconfigured(&self.location.folder.join(CONFIG_FILE), format!("smtp: {cause}"));
        let expand = |text: &str| expand(text, |name| std::env::var(name).ok(), &mut Vec::new()).map_err(wrong);
        let login = match (user, password) {
            (Some(user), Some(password)) => Some((expand(user)?, expand(password)?)),
            (None, None) => None,
            _ => return Err(wrong("`user` and `password` go together".into())),
        };
        Mailer::new(&expand(url)?, from, login).map_err(|error| wrong(error.to_string()))
    }
}

/// Without `wait=true`, Discord answers 204 even for a message that it did not save.
fn ask_for_confirmation(url: &mut Url) {
    let others: Vec<_> = url.query_pairs().into_owned().filter(|(name, _)| name != "wait").collect();
    url.query_pairs_mut().clear().extend_pairs(others).append_pair("wait", "true");
}
