//! Inquest's one HTTP client.
//!
//! A [`Destination`] is one of the operator's own upstreams, which may be a private address. A URL that anyone else
//! chose goes through the [`Guard`].
#![expect(clippy::disallowed_types, reason = "this is the one crate that opens connections")]

mod destination;
mod dial;
mod guard;
mod mail;
mod public;

use std::{error::Error, time::Duration};

use bytes::Bytes;
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use url::{Host, Url};

pub use destination::{Destination, download};
pub use dial::{Connector, Resolver};
pub use guard::{Guard, GuardError, GuardSettings, GuardedReply, GuardedRequest, is_sendable_header};
pub use hyper::Method as HttpMethod;
pub use mail::{Mail, MailAddress, MailError, Mailer};

/// Above geth's 25 MB cap on a batch's reply. It counts decompressed bytes.
pub const MAX_REPLY_BYTES: usize = 32 << 20;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const OUR_NAME: &str = concat!("inquest/", env!("CARGO_PKG_VERSION"));

/// A whole HTTP reply.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// How long the server asked the client to wait.
    pub retry_after: Option<Duration>,
    /// The body, decompressed.
    pub body: Bytes,
}

/// Why no reply came. No message holds the URL, which may hold a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// No connection was made.
    #[error("could not connect: {0}")]
    Connect(String),
    /// The server took too long.
    #[error("no reply in time")]
    Timeout,
    /// The connection broke.
    #[error("the connection failed: {0}")]
    Broken(String),
    /// The reply passed [`MAX_REPLY_BYTES`].
    #[error("the reply is larger than {} MiB", MAX_REPLY_BYTES >> 20)]
    TooLarge,
}

/// A header that HTTP cannot carry.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the header {0:?} has a name or a value that HTTP does not allow")]
pub struct HeaderError(String);

fn is_loopback(url: &Url) -> bool {
    // Only in the web's own schemes does the parser tell an IPv4 address from a name.
    match url.host_str().map(Host::parse) {
        Some(Ok(Host::Domain(name))) => name == "localhost",
        Some(Ok(Host::Ipv4(address))) => address.is_loopback(),
        Some(Ok(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    }
}

fn cryptography() -> rustls::crypto::CryptoProvider {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but needs no CMake to build, and solana-client links it anyway"
    )]
    rustls::crypto::ring::default_provider()
}

fn install_cryptography() {
    // An error only means that a provider is installed already.
    let _ = cryptography().install_default();
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

/// `Retry-After` is a number of seconds or an HTTP date.
fn parse_retry_after(text: &str) -> Option<Duration> {
    text.trim().parse().ok().map(Duration::from_secs).or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(Timestamp::now().duration_until(date).try_into().unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(parse_retry_after("120"), Some(Duration::from_secs(120)));
        assert_eq!(parse_retry_after("Fri, 31 Dec 1999 23:59:59 GMT"), Some(Duration::ZERO));
        assert!(parse_retry_after("Fri, 31 Dec 2999 23:59:59 GMT").is_none(), "that day is a Tuesday");
        assert!(parse_retry_after("Tue, 31 Dec 2999 23:59:59 GMT").unwrap() > Duration::from_secs(86_400));
    }
}
