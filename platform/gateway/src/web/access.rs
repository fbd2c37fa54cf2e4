//! The keys and rate limits with which hosts are reached.

use std::{collections::BTreeMap, fmt, num::NonZeroU32, sync::Arc};

use governor::Quota;
use inquest_outbound::{Guard, GuardedRequest};
use inquest_policies::{Host, HostPolicy, KeyPlace};
use parking_lot::Mutex;

use crate::{CannedReply, Limit, Pacer, WebRequest, transport::Secrets};

/// What all runs share of the web: the guard, the operator's keys, and each host's rate limit.
pub struct Web {
    pub(super) way: Way,
    /// A key that cannot be had fails its host's reads, with this reason, and no others.
    pub(super) operators_keys: BTreeMap<Host, Result<Key, String>>,
    pacer: Pacer,
    limits: Mutex<BTreeMap<Host, Arc<[Limit]>>>,
}

/// Who answers.
pub(super) enum Way {
    Guard(Box<Guard>),
    Canned(Vec<CannedReply>),
}

/// One run's way to the web.
#[derive(Clone, Debug)]
pub struct WebAccess {
    /// What it shares with other runs.
    pub web: Arc<Web>,
    /// The secrets that its declaration names, or why each cannot be had.
    pub publishers_keys: BTreeMap<Host, Result<Key, String>>,
}

/// All that proves the caller to one host. It cannot be printed.
#[derive(Clone)]
pub struct Key {
    parts: Vec<(KeyPlace, String)>,
    pub(super) secrets: Arc<Secrets>,
}

impl Web {
    /// The operator's keys go only with adapters' requests, whose paths no creator chooses.
    pub fn new(guard: Guard, operators_keys: BTreeMap<Host, Result<Key, String>>) -> Self {
        Self { way: Way::Guard(guard.into()), operators_keys, pacer: Pacer::default(), limits: Mutex::default() }
    }

    /// Shares each host's rate with the pacer's cluster.
    #[must_use]
    pub fn paced(self, pacer: &Pacer) -> Self {
        Self { pacer: pacer.clone(), ..self }
    }

    /// A web of these replies alone, which has no client and so can send nothing.
    pub fn canned(replies: Vec<CannedReply>) -> Self {
        Self {
            way: Way::Canned(replies),
            operators_keys: BTreeMap::new(),
            pacer: Pacer::default(),
            limits: Mutex::default(),
        }
    }

    pub(super) async fn wait_for_rate_limit(&self, host: &Host, policy: HostPolicy) {
        let new = || {
            let spaced = Quota::per_second(policy.requests_per_second).allow_burst(NonZeroU32::MIN);
            let by_minute = policy.requests_per_minute.map(|rate| ("minute", Quota::per_minute(rate)));
            let quotas = by_minute.into_iter().chain([("second", spaced)]);
            quotas.map(|(span, quota)| self.pacer.limit(&format!("host {host} {span}"), quota)).collect()
        };
        let limits = Arc::clone(self.limits.lock().entry(host.clone()).or_insert_with(new));
        for limit in limits.iter() {
            limit.wait().await;
        }
    }
}

impl Key {
    /// Values and their places. `within` are parts of them that are secret by themselves.
    pub fn new(parts: Vec<(KeyPlace, String)>, within: &[String]) -> Result<Self, String> {
        let values = parts.iter().flat_map(|(_, value)| [Some(value.as_str()), value.rsplit(' ').next()]).flatten();
        let secrets = Secrets::of_keys(values.chain(within.iter().map(String::as_str)));
        Ok(Self { secrets: Arc::new(secrets.map_err(|_| "the key is too long")?), parts })
    }

    /// Puts it into a request, in place of whatever stood there.
    pub fn add_to(&self, request: &mut GuardedRequest) {
        for (place, value) in &self.parts {
            match place {
                KeyPlace::Header { name, prefix } => request.headers.push((name.clone(), format!("{prefix}{value}"))),
                KeyPlace::Query(name) => {
                    let is_other =
                        |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).any(|(it, _)| it != *name);
                    let others = request.url.query().unwrap_or_default().split('&').filter(is_other);
                    let query =
                        others.chain([&*WebRequest::encode_pairs([(name, value)])]).collect::<Vec<_>>().join("&");
                    request.url.set_query(Some(&query));
                }
            }
        }
    }

    /// Text with every spelling of it blotted out.
    pub fn redact(&self, text: String) -> String {
        self.secrets.redact_text(text)
    }

    /// Where it is carried, for the evidence.
    pub(super) fn places(&self) -> Vec<String> {
        self.parts.iter().map(|(place, _)| format!("[redacted] in {place}")).collect()
    }
}

impl fmt::Debug for Web {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Web").finish_non_exhaustive()
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.places()).finish()
    }
}
