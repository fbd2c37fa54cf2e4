//! The client for the operator's own upstreams.

use std::{sync::OnceLock, time::Duration};

use bytes::{Bytes, BytesMut};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use url::Url;

use crate::{
    CONNECT_TIMEOUT, HeaderError, HttpMethod, MAX_REPLY_BYTES, OUR_NAME, Reply, SendError, install_cryptography,
    is_loopback, parse_retry_after, root_cause,
};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

/// A URL that JSON is posted to, with the headers that it needs.
pub struct Destination {
    url: Url,
    headers: HeaderMap,
    timeout: Duration,
}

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

fn builder() -> reqwest::ClientBuilder {
    install_cryptography();
    reqwest::Client::builder()
        .user_agent(OUR_NAME)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(REQUEST_TIMEOUT)
}

fn describe(error: reqwest::Error) -> SendError {
    let error = error.without_url();
    match (error.is_connect(), error.is_timeout()) {
        (true, _) => SendError::Connect(root_cause(&error)),
        (false, true) => SendError::Timeout,
        (false, false) => SendError::Broken(root_cause(&error)),
    }
}
