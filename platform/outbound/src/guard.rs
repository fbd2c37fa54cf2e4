//! The client for URLs that someone other than the operator chose.
//!
//! It is built on hyper, since reqwest takes no connector. So nothing here reads a proxy variable.

use std::{
    collections::HashMap,
    error::Error,
    io::Read,
    net::SocketAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{
    HeaderMap, Method, Request,
    header::{ACCEPT_ENCODING, CONTENT_ENCODING, HeaderName, HeaderValue, LOCATION, RETRY_AFTER, USER_AGENT},
};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioTimer},
};
use rustls::{ClientConfig, pki_types::CertificateDer};
use rustls_platform_verifier::Verifier;
use url::Url;

use crate::{
    Connector, HeaderError, OUR_NAME, Resolver, SendError, causes,
    dial::{Dialler, System, unconnected},
    parse_retry_after, root_cause,
};

/// They say where a request goes and how it is framed, so only the client sets them.
const CLIENTS_HEADERS: [&str; 9] = [
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

type HttpsClient = Client<HttpsConnector<Dialler>, Full<Bytes>>;

/// Sends HTTPS requests to public addresses only. It follows no redirect: the caller judges the new URL, and sends again.
pub struct Guard {
    settings: GuardSettings,
    /// Made on first use, since loading the system's certificates takes tens of milliseconds.
    client: OnceLock<Result<HttpsClient, GuardError>>,
}

/// How a guard reaches the network. Only the operator may have a say in these.
#[derive(Clone)]
pub struct GuardSettings {
    /// The system's by default.
    pub resolver: Arc<dyn Resolver>,
    /// The system's by default.
    pub connector: Arc<dyn Connector>,
    /// Host names, in lower case, whose port 443 is reached at this address, which may be private. TLS still checks the name.
    pub routes: HashMap<String, SocketAddr>,
    /// Trusted besides the system's roots.
    pub certificates: Vec<CertificateDer<'static>>,
}

/// One request. It may hold keys, so it cannot be printed.
pub struct GuardedRequest {
    /// Such as `GET`.
    pub method: Method,
    /// Where it goes.
    pub url: Url,
    /// Of two with one name, the later is sent.
    pub headers: Vec<(String, String)>,
    /// Empty for none.
    pub body: Bytes,
    /// For all of it, from resolving the name to the reply's last byte.
    pub time_limit: Duration,
    /// The largest reply, both as sent and decompressed.
    pub max_reply_bytes: usize,
}

/// A whole reply.
#[derive(Clone, Debug)]
pub struct GuardedReply {
    /// The status code.
    pub status: u16,
    /// How long the server asked the client to wait.
    pub retry_after: Option<Duration>,
    /// Where a redirect points. It has not been checked.
    pub redirect: Option<Url>,
    /// The body, decompressed.
    pub body: Bytes,
}

/// Why no reply came. No message holds a path or a query, which may hold a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GuardError {
    /// The URL is not of the kind that may be asked.
    #[error("the URL must start with https://, name a host, and hold no user or password")]
    Url,
    /// The host is not on the public internet. What it resolved to is not told, since that would map the operator's network.
    #[error("{0} is not a public address, so nothing was sent")]
    NotPublic(String),
    /// A header cannot be sent.
    #[error(transparent)]
    Header(#[from] HeaderError),
    /// The reply passed this many bytes.
    #[error("the reply is larger than {0} bytes")]
    TooLarge(usize),
    /// The reply cannot be decompressed.
    #[error("the reply is compressed, and is not valid gzip")]
    Encoding,
    /// The network or the server failed.
    #[error(transparent)]
    Send(#[from] SendError),
}

impl Default for GuardSettings {
    fn default() -> Self {
        Self {
            resolver: Arc::new(System),
            connector: Arc::new(System),
            routes: HashMap::new(),
            certificates: Vec::new(),
        }
    }
}

impl GuardSettings {
    /// Trusts the certificates in a PEM file.
    pub fn trust(&mut self, pem: &str) -> Result<(), &'static str> {
        use rustls::pki_types::pem::PemObject;
        let read: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
        self.certificates.extend(read.ok().filter(|read| !read.is_empty()).ok_or("it holds no certificate in PEM")?);
        Ok(())
    }
}

impl Guard {
    /// Nothing is resolved or sent yet.
    pub fn new(settings: GuardSettings) -> Self {
        Self { settings, client: OnceLock::new() }
    }

    /// Sends one request, once.
    pub async fn send(&self, request: GuardedRequest) -> Result<GuardedReply, GuardError> {
        tokio::time::timeout(request.time_limit, self.exchange(request)).await.map_err(|_| SendError::Timeout)?
    }

    async fn exchange(&self, request: GuardedRequest) -> Result<GuardedReply, GuardError> {
        let GuardedRequest { method, url, headers, body, max_reply_bytes: limit, .. } = request;
        let url = normalise(url).ok_or(GuardError::Url)?;
        let builder = Request::builder().method(method).uri(url.as_str());
        let mut request = builder.body(Full::new(body)).map_err(|_| GuardError::Url)?;
        *request.headers_mut() = header_map(&headers)?;

        let client = self.client.get_or_init(|| self.build_client()).as_ref().map_err(Clone::clone)?;
        let response = client.request(request).await.map_err(|error| describe(&error, error.is_connect()))?;
        let (head, body) = response.into_parts();
        let body = Limited::new(body, limit).collect().await.map_err(|error| match error.is::<LengthLimitError>() {
            true => GuardError::TooLarge(limit),
            false => describe(&*error, false),
        })?;
        let header = |name| head.headers.get(name)?.to_str().ok();
        let is_redirect = matches!(head.status.as_u16(), 301..=303 | 307 | 308);
        Ok(GuardedReply {
            status: head.status.as_u16(),
            retry_after: header(RETRY_AFTER).and_then(parse_retry_after),
            redirect: header(LOCATION).filter(|_| is_redirect).and_then(|location| url.join(location).ok()),
            body: decompress(body.to_bytes(), header(CONTENT_ENCODING).unwrap_or("identity"), limit)?,
        })
    }

    fn build_client(&self) -> Result<HttpsClient, GuardError> {
        let GuardSettings { resolver, connector, routes, certificates } = self.settings.clone();
        let provider = Arc::new(crate::cryptography());
        let verifier = Verifier::new_with_extra_roots(certificates, Arc::clone(&provider)).map_err(unconnected)?;
        let tls = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(unconnected)?
            .dangerous() // rustls's word for any verifier but its own; this is the platform's, as in reqwest.
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        let https = HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http1().enable_http2();
        let https = https.wrap_connector(Dialler { resolver, connector, routes: Arc::new(routes) });
        Ok(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(https))
    }
}

/// The parser has already lowered the case, and read every spelling of an IP address.
fn normalise(mut url: Url) -> Option<Url> {
    if let Some(bare) = url.domain().and_then(|name| name.strip_suffix('.')).map(str::to_owned) {
        url.set_host(Some(&bare)).ok()?;
    }
    url.set_fragment(None);
    (url.scheme() == "https" && url.username().is_empty() && url.password().is_none()).then_some(url)
}

fn header_map(headers: &[(String, String)]) -> Result<HeaderMap, HeaderError> {
    let mut map = HeaderMap::from_iter([
        (USER_AGENT, HeaderValue::from_static(OUR_NAME)),
        (ACCEPT_ENCODING, HeaderValue::from_static("gzip")),
    ]);
    for (name, value) in headers {
        let header = HeaderName::try_from(name).ok().filter(|header| !CLIENTS_HEADERS.contains(&header.as_str()));
        let (header, mut value) = header.zip(HeaderValue::try_from(value).ok()).ok_or(HeaderError(name.clone()))?;
        value.set_sensitive(true);
        map.insert(header, value);
    }
    Ok(map)
}

/// Whether a request may carry this header.
pub fn is_sendable_header(name: &str, value: &str) -> bool {
    header_map(&[(name.to_owned(), value.to_owned())]).is_ok()
}

fn decompress(body: Bytes, encoding: &str, limit: usize) -> Result<Bytes, GuardError> {
    match encoding.trim().to_ascii_lowercase().as_str() {
        _ if body.is_empty() => Ok(body),
        "" | "identity" => Ok(body),
        "gzip" | "x-gzip" => {
            let mut plain = Vec::new();
            let mut decoder = MultiGzDecoder::new(body.as_ref()).take((limit as u64).saturating_add(1));
            decoder.read_to_end(&mut plain).map_err(|_| GuardError::Encoding)?;
            if plain.len() > limit { Err(GuardError::TooLarge(limit)) } else { Ok(plain.into()) }
        }
        _ => Err(GuardError::Encoding),
    }
}

fn describe(error: &(dyn Error + 'static), is_connecting: bool) -> GuardError {
    let root_cause = root_cause(error);
    let other = if is_connecting { SendError::Connect(root_cause) } else { SendError::Broken(root_cause) };
    causes(error).find_map(|cause| cause.downcast_ref().cloned()).unwrap_or(other.into())
}
