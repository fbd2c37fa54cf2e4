//! Where a destination is, and how much of that may be shown.

use inquest_evidence::Digest;
use inquest_outbound::MailAddress;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::ServiceError;

const MAX_ADDRESS_BYTES: usize = 2048;

/// The form in which a destination gets its messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DestinationKind {
    /// JSON, signed as Standard Webhooks say.
    Webhook,
    /// A message for a Slack incoming webhook.
    Slack,
    /// A message for a Discord webhook.
    Discord,
    /// Plain text, through the operator's SMTP server.
    Email,
}

/// A checked address. A URL may hold a token, so this cannot be printed.
pub(super) enum Address {
    Web(Url),
    Mail(MailAddress),
}

impl DestinationKind {
    /// The kind that an address most likely is.
    pub(super) fn of(address: &str) -> Self {
        match Url::parse(address).as_ref().map(Url::domain) {
            Ok(Some("hooks.slack.com" | "hooks.slack-gov.com")) => Self::Slack,
            Ok(Some("discord.com" | "discordapp.com" | "ptb.discord.com" | "canary.discord.com")) => Self::Discord,
            Err(_) if address.contains('@') => Self::Email,
            _ => Self::Webhook,
        }
    }
}

impl Address {
    /// No error quotes the text.
    pub(super) fn parse(kind: DestinationKind, text: &str) -> Result<Self, ServiceError> {
        if text.len() > MAX_ADDRESS_BYTES {
            return Err(ServiceError::invalid(format!("an address has at most {MAX_ADDRESS_BYTES} characters")));
        }
        if kind == DestinationKind::Email {
            return text.parse().map(Self::Mail).map_err(ServiceError::invalid);
        }
        let is_sound = |url: &Url| url.scheme() == "https" && url.username().is_empty() && url.password().is_none();
        let wrong =
            || ServiceError::invalid("a destination is an e-mail address, or an https:// URL with no user or password");
        Url::parse(text).ok().filter(is_sound).map(Self::Web).ok_or_else(wrong)
    }

    /// Whom a challenge reaches, so that another spelling gets no new allowance.
    pub(super) fn recipient(&self) -> Digest {
        Digest::of(match self {
            Self::Web(url) => format!("{}{}", url.host_str().unwrap_or_default().trim_end_matches('.'), url.path()),
            Self::Mail(address) => address.inbox(),
        })
    }

    /// Whether `url` is this one or lies below it. A query may be what picks the inbox, so it binds, whole.
    pub(super) fn covers(&self, url: &Url) -> bool {
        let Self::Web(own) = self else { return false };
        let rest = url.path().strip_prefix(own.path().trim_end_matches('/'));
        // A server may decode these into a way back up.
        let climbs = |rest: &str| ["%2f", "%5c", "%25", ".."].iter().any(|it| rest.to_ascii_lowercase().contains(it));
        own.origin() == url.origin()
            && own.query().is_none_or(|query| query.is_empty() || url.query() == Some(query))
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') && !climbs(rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_destination_covers_its_own_path_and_those_below() {
        let own = Address::parse(DestinationKind::Webhook, "https://a.example.com/in").unwrap();
        let covers = |url: &str| own.covers(&url.parse().unwrap());
        assert!(["https://a.example.com/in", "https://A.example.com:443/in/x?y"].into_iter().all(covers));
        for url in ["/inner", "/", "/in/../out", "/in/..%2Fout", ":8443/in", ".example.org/in"] {
            assert!(!covers(&format!("https://a.example.com{url}")), "{url}");
        }
    }

    #[test]
    fn a_destinations_query_binds() {
        let own = Address::parse(DestinationKind::Webhook, "https://a.example.com/in?key=1").unwrap();
        let covers = |rest: &str| own.covers(&format!("https://a.example.com/in{rest}").parse().unwrap());
        assert!(["?key=1", "/x?key=1"].into_iter().all(covers));
        for rest in ["", "/x", "?", "?key=2", "?key=12", "?key=1&key=2", "?KEY=2&key=1"] {
            assert!(!covers(rest), "{rest}");
        }
    }
}
