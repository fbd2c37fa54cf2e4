//! Inquest's one HTTP client.
//!
//! A [`Destination`] is one of the operator's own upstreams, which may be a private address. A URL that anyone else
//! chose goes through the [`Guard`].
#![expect(clippy::disallowed_types, reason = "this is the one crate that opens connections")]

mod dial;
mod guard;
mod mail;
mod public;

use std::{error::Error, sync::OnceLock, time::Duration};

use bytes::{Bytes, BytesMut};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use url::{Host, Url};

pub use dial::{Connector, Resolver};
pub use guard::{Guard, GuardError, GuardSettings, GuardedReply, GuardedRequest, is_sendable_header};
pub use hyper::Method as HttpMethod;
pub use mail::{Mail, MailAddress, MailError, Mailer};

/// Above geth's 25 MB cap on a batch's reply. It counts decompressed bytes.
pub const MAX_REPLY_BYTES: usize = 32 << 20;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// A URL that JSON is posted to, with the headers that it needs.
pub struct Destination {
    url: Url,
    headers: HeaderMap,
    timeout: Duration,
}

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

impl Destination {
    /// Checks the headers. Nothing is sent or resolved yet.
    pub fn new(url: Url, headers: &[(String, String)]) -> Result<Self, HeaderError> {
        let mut map = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in headers {
            let (Ok(header), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                return Err(HeaderError(name.clone()));
            };
            value.set_sensitive(true);
            map.insert(header, value);
        }
        Ok(Self { url, headers: map, timeout: REQUEST_TIMEOUT })
    }

    /// Waits this long for a reply, for a server that is slow by nature.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Posts a JSON body. Redirects are not followed, since they would carry the headers to another host.
    pub async fn post(&self, body: Bytes) -> Result<Reply, SendError> {
        self.send(HttpMethod::POST, body, MAX_REPLY_BYTES).await
    }

    /// The same with any method, and another limit on the reply.
    pub async fn send(&self, method: HttpMethod, body: Bytes, max_bytes: usize) -> Result<Reply, SendError> {
        let request = self.client()?.request(method, self.url.clone()).headers(self.headers.clone());
        receive(request.timeout(self.timeout).body(body), max_bytes).await
    }

    /// Loading the system's certificates takes tens of milliseconds, so plain HTTP to this machine has a client without them.
    fn client(&self) -> Result<&'static reqwest::Client, SendError> {
        static REMOTE: OnceLock<Result<reqwest::Client, SendError>> = OnceLock::new();
        static LOCAL: OnceLock<Result<reqwest::Client, SendError>> = OnceLock::new();
        let client = if is_loopback(&self.url) && self.url.scheme() == "http" {
            LOCAL.get_or_init(|| builder().no_proxy().tls_certs_only([]).build().map_err(describe))
        } else {
            REMOTE.get_or_init(|| builder().build().map_err(describe))
        };
        client.as_ref().map_err(Clone::clone)
    }
}

/// Fetches a file from a server of the operator's choice, following its redirects. The caller checks the file's hash.
pub async fn download(url: Url) -> Result<Reply, SendError> {
    let client = builder().redirect(reqwest::redirect::Policy::default()).timeout(DOWNLOAD_TIMEOUT).build();
    receive(client.map_err(describe)?.get(url), MAX_REPLY_BYTES).await
}

async fn receive(request: reqwest::RequestBuilder, max_bytes: usize) -> Result<Reply, SendError> {
    let mut response = request.send().await.map_err(describe)?;
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| parse_retry_after(value.to_str().ok()?));
    let mut body = BytesMut::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        if body.len() + chunk.len() > max_bytes {
            return Err(SendError::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Reply { status: response.status().as_u16(), retry_after, body: body.freeze() })
}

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

fn builder() -> reqwest::ClientBuilder {
    // An error only means that a provider is installed already.
    let _ = cryptography().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("inquest/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(REQUEST_TIMEOUT)
}

fn describe(error: reqwest::Error) -> SendError {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    let root_cause = causes.last().map(ToString::to_string).unwrap_or_default();
    match (error.is_connect(), error.is_timeout()) {
        (true, _) => SendError::Connect(root_cause),
        (false, true) => SendError::Timeout,
        (false, false) => SendError::Broken(root_cause),
    }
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
