use std::{
    fmt,
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use async_trait::async_trait;
use bytes::Bytes;
use governor::Quota;
use inquest_outbound::{Destination, HeaderError, Reply, SendError};
use quick_cache::{Weighter, sync::Cache};
use url::Url;

use super::{Exchange, secrets::Secrets};
use crate::{Limit, Pacer, wire::Request};

/// The reads of about a hundred token reports. They serve only runs that pin the same block.
const CACHE_BYTES: u64 = 16 << 20;
/// What an entry takes beside its texts.
const ENTRY_BYTES: usize = 512;
const CACHE_ITEMS_ESTIMATE: usize = 1024;

/// Something that answers JSON-RPC: a node over HTTP, or a snapshot in this process.
#[async_trait]
pub trait Upstream: Send + Sync {
    /// Answers one request or one batch.
    async fn send(&self, body: Bytes) -> Result<Reply, SendError>;
}

/// An upstream and what all runs share of it: its rate limit, its secrets, and what was learnt of it.
pub struct Endpoint {
    source: String,
    upstream: Box<dyn Upstream>,
    pub(super) secrets: Secrets,
    batch_size: AtomicUsize,
    takes_overrides: AtomicBool,
    rate: Option<Limit>,
    cache: Cache<Request, Arc<Exchange>, BySize>,
}

/// How hard an endpoint may be driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EndpointLimits {
    /// The most requests in one batch. A node's refusal lowers it.
    pub batch_size: usize,
    /// The most HTTP requests in a second.
    pub per_second: Option<NonZeroU32>,
}

/// A node as the operator configures it.
#[derive(Clone)]
pub struct EndpointSettings {
    /// Its URL, which may hold a key.
    pub url: String,
    /// Headers to send, which may hold keys.
    pub headers: Vec<(String, String)>,
    /// Values that are secret wherever they stand.
    pub secrets: Vec<String>,
    /// How hard it may be driven.
    pub limits: EndpointLimits,
}

/// Settings that cannot be used. No message repeats them, since they may hold a key.
#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    /// Not an HTTP URL.
    #[error("an upstream's URL must start with http:// or https:// and name a host")]
    Url,
    /// A header is malformed.
    #[error(transparent)]
    Header(#[from] HeaderError),
    /// The URL or a header is too large to search replies for.
    #[error("an upstream's URL or headers are too long")]
    TooLong,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Request, Arc<Exchange>> for BySize {
    fn weight(&self, _: &Request, exchange: &Arc<Exchange>) -> u64 {
        (ENTRY_BYTES + 2 * exchange.request.len() + exchange.body.len()) as u64
    }
}

#[async_trait]
impl Upstream for Destination {
    async fn send(&self, body: Bytes) -> Result<Reply, SendError> {
        self.post(body).await
    }
}

impl EndpointLimits {
    /// For a node of the operator's own.
    pub const OWN: Self = Self { batch_size: 50, per_second: None };
    /// For a keyless public endpoint: Base takes batches of 10, and Solana's allows 10 requests a second.
    pub const PUBLIC: Self = Self { batch_size: 10, per_second: NonZeroU32::new(10) };

    fn rate(self, pacer: &Pacer, name: &str) -> Option<Limit> {
        self.per_second.map(|rate| pacer.limit(&format!("upstream {name}"), Quota::per_second(rate)))
    }
}

impl Endpoint {
    /// Wraps an upstream that has no secrets. `source` names it in evidence.
    pub fn new(source: impl Into<String>, upstream: impl Upstream + 'static, limits: EndpointLimits) -> Self {
        let source = source.into();
        Self {
            rate: limits.rate(&Pacer::default(), &source),
            source,
            upstream: Box::new(upstream),
            secrets: Secrets::default(),
            batch_size: AtomicUsize::new(limits.batch_size.max(1)),
            takes_overrides: AtomicBool::new(true),
            cache: Cache::with_weighter(CACHE_ITEMS_ESTIMATE, CACHE_BYTES, BySize),
        }
    }

    /// A node over HTTP. Nothing is sent yet.
    pub fn http(settings: &EndpointSettings) -> Result<Self, EndpointError> {
        Self::over(settings, |url| Destination::new(url, &settings.headers))
    }

    /// The same, sharing its rate with the cluster's other endpoints of this URL and these headers.
    pub fn paced(settings: &EndpointSettings, pacer: &Pacer) -> Result<Self, EndpointError> {
        let name = serde_json::json!([settings.url.trim(), settings.headers]).to_string();
        Ok(Self { rate: settings.limits.rate(pacer, &name), ..Self::http(settings)? })
    }

    /// What `destination` adds to the settings' URL and headers is no secret.
    pub(super) fn over(
        settings: &EndpointSettings,
        destination: impl FnOnce(Url) -> Result<Destination, HeaderError>,
    ) -> Result<Self, EndpointError> {
        let url = Url::parse(settings.url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(EndpointError::Url)?;
        let secrets = Secrets::of(&url, &settings.headers, &settings.secrets).map_err(|_| EndpointError::TooLong)?;
        // Only a value that is named as a secret is hidden in the host; a path often repeats a word of the host.
        let in_host = settings.secrets.iter().map(|secret| secret.to_lowercase()).filter(|secret| !secret.is_empty());
        let source =
            in_host.fold(url.origin().ascii_serialization(), |source, secret| source.replace(&secret, "[redacted]"));
        Ok(Self { secrets, ..Self::new(source, destination(url)?, settings.limits) })
    }

    /// Its name in evidence and in messages.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Why no reply came, without secrets.
    pub(super) fn describe(&self, error: &SendError) -> String {
        format!("{}: {}", self.source, self.secrets.redact_text(error.to_string()))
    }

    pub(crate) fn batch_size(&self) -> usize {
        self.batch_size.load(Ordering::Relaxed)
    }

    pub(super) fn lower_batch_size(&self, size: usize) {
        self.batch_size.fetch_min(size.max(1), Ordering::Relaxed);
    }

    pub(crate) fn takes_overrides(&self) -> bool {
        self.takes_overrides.load(Ordering::Relaxed)
    }

    pub(crate) fn forgo_overrides(&self) {
        self.takes_overrides.store(false, Ordering::Relaxed);
    }

    pub(super) fn cached(&self, request: &Request) -> Option<Arc<Exchange>> {
        self.cache.get(request)
    }

    pub(super) fn remember(&self, request: &Request, exchange: &Arc<Exchange>) {
        if request.is_immutable() && exchange.error.is_none() {
            self.cache.insert(request.clone(), Arc::clone(exchange));
        }
    }

    pub(super) async fn wait_for_rate_limit(&self) {
        if let Some(rate) = &self.rate {
            rate.wait().await;
        }
    }

    pub(super) async fn send(&self, body: Bytes) -> Result<Reply, SendError> {
        self.upstream.send(body).await
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("source", &self.source).finish_non_exhaustive()
    }
}
