//! Sends a live run's web reads: keys, rate limits, retries and redirects.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures::{FutureExt, StreamExt, stream};
use inquest_outbound::{GuardError, GuardedReply, GuardedRequest, HttpMethod, SendError};
use inquest_policies::{HostPolicy, Method, Refusal, Size, Target};
use serde::Serialize;

use super::{CannedReply, Key, Message, WebAccess, WebRequest, access::Way, signatures, source_of};
use crate::transport::{Exchange, Link};

const CONCURRENT_READS: usize = 8;
const MAX_REDIRECTS: usize = 3;
const REQUEST_TIME: Duration = Duration::from_secs(15);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_REPLY_BYTES: usize = 4 << 20;
/// All of a run's replies are held in memory. No request starts once they pass this.
const MAX_RUN_BYTES: usize = 32 << 20;
/// A longer reply is data, whatever words it holds.
const MAX_THROTTLE_BYTES: usize = 1024;

/// Judges one request of a read, which may be a redirect's.
type Judge<'a> = dyn Fn(&Message) -> Result<HostPolicy, Refusal> + Send + Sync + 'a;

#[derive(Debug)]
pub(crate) struct WebCourier {
    access: Option<WebAccess>,
    link: Arc<Link>,
    received: AtomicUsize,
}

/// What came for one read.
pub(crate) struct Fetched {
    /// Each redirect and then the reply, or why there is none.
    pub(crate) used: Result<Vec<Arc<Exchange>>, String>,
    /// Every reply, also those that a retry overcame.
    pub(crate) all: Vec<Arc<Exchange>>,
}

/// One request, ready to be sent.
struct Hop<'a> {
    access: &'a WebAccess,
    message: &'a Message,
    target: Target,
    policy: HostPolicy,
    key: Option<&'a Key>,
}

#[derive(Serialize)]
struct Recorded<'a> {
    #[serde(flatten)]
    message: &'a Message,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    keys: Vec<String>,
}

impl WebCourier {
    pub(crate) fn new(access: Option<WebAccess>, link: Arc<Link>) -> Self {
        Self { access, link, received: AtomicUsize::new(0) }
    }

    pub(crate) async fn fetch(&self, reads: Vec<(&WebRequest, Box<Judge<'_>>)>) -> Vec<Fetched> {
        let fetches: Vec<_> = reads.iter().map(|(request, judge)| self.fetch_one(request, judge).boxed()).collect();
        stream::iter(fetches).buffered(CONCURRENT_READS).collect().await
    }

    async fn fetch_one(&self, request: &WebRequest, judge: &Judge<'_>) -> Fetched {
        let mut all = Vec::new();
        let used = self.link.in_time(self.follow(request, judge, &mut all)).await.flatten();
        Fetched { used, all }
    }

    async fn follow(
        &self,
        request: &WebRequest,
        judge: &Judge<'_>,
        all: &mut Vec<Arc<Exchange>>,
    ) -> Result<Vec<Arc<Exchange>>, String> {
        let access = self.access.as_ref().ok_or("this run has no way to the web")?;
        let host = request.message.target().map_err(|refusal| refusal.message)?.host().clone();
        let operators = access.web.operators_keys.get(&host).filter(|_| request.is_adapters);
        let key = access.publishers_keys.get(&host).or(operators).map(Result::as_ref).transpose()?;
        let not_followed = |why: &str| format!("{host} redirected, and was not followed: {why}");

        let (mut message, mut used) = (request.message.clone(), Vec::new());
        while used.len() <= MAX_REDIRECTS {
            let judged = message.target().and_then(|target| Ok((target, judge(&message)?)));
            let (target, policy) = judged.map_err(|refusal| not_followed(&refusal.message))?;
            let hop = Hop { access, message: &message, target, policy, key: key.filter(|_| used.is_empty()) };
            let reply = self.persist(&hop, request, key, all).await?;
            used.extend(all.last().cloned());
            let Some(url) = reply.redirect else { return Ok(used) };
            if key.is_some_and(|key| key.secrets.occur_in(url.as_str())) {
                return Err(not_followed("the new URL holds the key"));
            }
            message = message.redirected(reply.status, url.as_str()).map_err(|it| not_followed(&it.message))?;
        }
        Err(not_followed(&format!("there were more than {MAX_REDIRECTS} redirects")))
    }

    /// Tries until a reply is final, or no try or time is left. `hidden` is redacted even from a hop that does not carry it.
    async fn persist(
        &self,
        hop: &Hop<'_>,
        request: &WebRequest,
        hidden: Option<&Key>,
        all: &mut Vec<Arc<Exchange>>,
    ) -> Result<GuardedReply, String> {
        let (source, secrets) =
            (source_of(&hop.target), hidden.map(|key| Arc::clone(&key.secrets)).unwrap_or_default());
        let recorded = Recorded { message: hop.message, keys: hop.key.map(Key::places).unwrap_or_default() };
        let recorded = serde_json::to_string(&recorded).map_err(|error| error.to_string())?;
        let guard = match &hop.access.web.way {
            Way::Guard(guard) => guard,
            Way::Canned(replies) => {
                let (method, url) = (hop.target.method(), hop.target.url());
                let reply = replies.iter().find(|reply| reply.answers(method, url));
                let CannedReply { status, body, .. } =
                    reply.cloned().ok_or_else(|| format!("the case's `web` has no reply for {method} {url}"))?;
                self.link.reserve(1)?;
                all.push(Exchange::of_web(source, recorded, status, body.clone(), false));
                return Ok(GuardedReply { status, retry_after: None, redirect: None, body });
            }
        };
        let (mut retries, mut backoff) = (hop.policy.retries, FIRST_BACKOFF);
        loop {
            hop.access.web.wait_for_rate_limit(hop.target.host(), hop.policy).await;
            if self.received.load(Ordering::Relaxed) >= MAX_RUN_BYTES {
                return Err(format!("the run has had its limit of {} of web replies", Size(MAX_RUN_BYTES as u64)));
            }
            self.link.reserve(1)?;
            let sent = guard.send(hop.request()).await;
            let pause = match &sent {
                Ok(reply) => {
                    let (body, had_key) = secrets.redact(reply.body.clone());
                    let (body, had_signatures) = signatures::blank(hop.target.host(), body);
                    let redacted = had_key || had_signatures;
                    self.received.fetch_add(body.len(), Ordering::Relaxed);
                    all.push(Exchange::of_web(source.clone(), recorded.clone(), reply.status, body, redacted));
                    is_passing(reply, request).then(|| backoff.max(reply.retry_after.unwrap_or_default()))
                }
                Err(GuardError::Send(SendError::Connect(_) | SendError::Broken(_))) => Some(backoff),
                Err(_) => None,
            };
            let Some(pause) = pause.filter(|pause| retries > 0 && *pause < self.link.time_left().min(REQUEST_TIME))
            else {
                return sent.map_err(|error| secrets.redact_text(format!("{source}: {error}")));
            };
            tracing::debug!(source, ?pause, "retrying");
            tokio::time::sleep(pause).await;
            (retries, backoff) = (retries - 1, backoff * 2);
        }
    }
}

impl Hop<'_> {
    fn request(&self) -> GuardedRequest {
        let mut request = GuardedRequest {
            // The policy has refused every other method, and the gateway has no way to send one.
            method: if self.target.method() == Method::Post { HttpMethod::POST } else { HttpMethod::GET },
            url: self.target.url().clone(),
            headers: self.message.headers.clone().into_iter().collect(),
            body: self.message.body.clone().into(),
            time_limit: REQUEST_TIME,
            max_reply_bytes: MAX_REPLY_BYTES,
        };
        self.key.inspect(|key| key.add_to(&mut request));
        request
    }
}

/// Whether a reply is a rate limit or a fault that may be over soon.
fn is_passing(reply: &GuardedReply, request: &WebRequest) -> bool {
    let says = |phrase: &&str| String::from_utf8_lossy(&reply.body).to_lowercase().contains(&phrase.to_lowercase());
    matches!(reply.status, 408 | 429 | 500 | 502..=504)
        || (reply.body.len() < MAX_THROTTLE_BYTES && request.throttle_phrases.iter().any(says))
}
