//! E-mail, through the operator's own SMTP server. Only that server is ever connected to.

use std::{str::FromStr, time::Duration};

use lettre::{
    Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{
        Mailbox,
        header::{ContentType, HeaderName, HeaderValue},
    },
    transport::smtp::authentication::Credentials,
};
use url::Url;

use crate::{install_cryptography, is_loopback, public::is_public_name};

/// The operator's SMTP server, and the sender's address.
pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

/// One mailbox at a public domain, with no display name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MailAddress(Address);

/// A message in plain text.
#[derive(Clone, Copy, Debug)]
pub struct Mail<'a> {
    /// What its `Message-ID` is made of.
    pub id: &'a str,
    /// Its one recipient.
    pub to: &'a MailAddress,
    /// Its subject.
    pub subject: &'a str,
    /// Its body.
    pub text: &'a str,
}

/// Why there is no mailer, or a message was not taken. No message holds the password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MailError {
    /// The operator's settings are wrong.
    #[error("{0}")]
    Settings(&'static str),
    /// It is no address that mail is sent to.
    #[error("an e-mail address is written like name@example.com, at a public domain")]
    Address,
    /// The server could not be reached, or refused for now.
    #[error("the mail server did not take the message: {0}")]
    Send(String),
    /// The server answered 5xx, after which RFC 5321 asks that the same request not be repeated.
    #[error("the mail server refused the message for good: {0}")]
    Refused(String),
}

impl FromStr for MailAddress {
    type Err = MailError;

    fn from_str(text: &str) -> Result<Self, MailError> {
        let address: Address = text.parse().map_err(|_| MailError::Address)?;
        // Quotes, `%` and `!` can make a relay route the message to another host.
        let is_plain = address.user().chars().all(|it| it.is_ascii_alphanumeric() || "._+-='&".contains(it));
        let is_public =
            matches!(url::Host::parse(address.domain()), Ok(url::Host::Domain(name)) if is_public_name(&name));
        if is_plain && is_public { Ok(Self(address)) } else { Err(MailError::Address) }
    }
}

impl MailAddress {
    /// The mailbox that it most likely reaches: without case, `+tag` or dots before the `@`.
    pub fn inbox(&self) -> String {
        let user = self.0.user().split('+').next().unwrap_or_default().replace('.', "");
        format!("{user}@{}", self.0.domain()).to_lowercase()
    }
}

impl Mailer {
    /// `url` is `smtps://HOST`, `smtp://HOST?tls=required`, or plain `smtp://HOST`. Nothing is connected to yet.
    pub fn new(url: &str, from: &str, login: Option<(String, String)>) -> Result<Self, MailError> {
        let wrong_url =
            || MailError::Settings("`url` must be like smtps://HOST, smtp://HOST?tls=required or smtp://HOST:25");
        let parsed = Url::parse(url).map_err(|_| wrong_url())?;
        let is_encrypted = parsed.scheme() == "smtps" || parsed.query() == Some("tls=required");
        if (login.is_some() || parsed.password().is_some()) && !is_encrypted && !is_loopback(&parsed) {
            return Err(MailError::Settings("a password is sent only over smtps:// or with ?tls=required"));
        }
        install_cryptography();
        let mut builder = AsyncSmtpTransport::<Tokio1Executor>::from_url(url).map_err(|_| wrong_url())?;
        if let Some((user, password)) = login {
            builder = builder.credentials(Credentials::new(user, password));
        }
        let from =
            from.parse().map_err(|_| MailError::Settings("`from` must be like Inquest <inquest@example.com>"))?;
        Ok(Self { transport: builder.build(), from })
    }

    /// Hands one message to the server, once.
    pub async fn send(&self, mail: Mail<'_>, time_limit: Duration) -> Result<(), MailError> {
        let failed = |cause: &dyn ToString| MailError::Send(cause.to_string());
        let message = Message::builder()
            .message_id(Some(format!("<{}@{}>", mail.id, self.from.email.domain())))
            .from(self.from.clone())
            .to(mail.to.0.clone().into())
            .subject(mail.subject.replace(char::is_control, " "))
            .raw_header(HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".into()))
            .header(ContentType::TEXT_PLAIN)
            .body(mail.text.to_owned())
            .map_err(|error| failed(&error))?;
        match tokio::time::timeout(time_limit, self.transport.send(message)).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) if error.is_permanent() => Err(MailError::Refused(error.to_string())),
            Ok(Err(error)) => Err(failed(&error)),
            Err(_) => Err(failed(&"no reply in time")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_one_plain_mailbox_at_a_public_domain() {
        assert_eq!("A.b+x@Example.com".parse::<MailAddress>().unwrap().inbox(), "ab@example.com");
        for text in [
            "a@example.com\r\nBcc: b@example.com",
            "a@example.com, b@example.com",
            "A <a@example.com>",
            "a%inside@example.com",
            "root@localhost",
            "a@[127.0.0.1]",
            "a@127.0.0.1",
        ] {
            assert_eq!(text.parse::<MailAddress>(), Err(MailError::Address), "{text}");
        }
    }

    #[test]
    fn a_password_needs_tls() {
        let mailer = |url| Mailer::new(url, "a@example.com", Some(("user".into(), "s3cret".into())));
        assert!(
            mailer("smtp://mail.example.com").is_err() && mailer("smtp://mail.example.com?tls=opportunistic").is_err()
        );
        assert!(mailer("smtps://mail.example.com").is_ok() && mailer("smtp://127.0.0.1:2525").is_ok());
    }
}
