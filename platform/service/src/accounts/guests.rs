//! `[guests]` in `config.toml`: built-in agents for callers without a key.

use std::{
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
    sync::Arc,
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock as _};
use quick_cache::sync::Cache;
use serde::Deserialize;

use crate::{Agent, Caller, ErrorCode, Service, ServiceError, caller::key_required};

const RUNS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(10).unwrap();
const TOTAL_RUNS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(120).unwrap();
/// Beyond this many, an address is forgotten, and only the total holds it back.
const REMEMBERED_ADDRESSES: usize = 10_000;

/// Whether guests are let in, and what they have used.
#[derive(Deserialize)]
#[serde(from = "GuestsEntry")]
pub(crate) struct Guests {
    is_enabled: bool,
    quota: Quota,
    by_address: Cache<IpAddr, Arc<DefaultDirectRateLimiter>>,
    total: DefaultDirectRateLimiter,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GuestsEntry {
    enabled: bool,
    runs_per_minute: Option<NonZeroU32>,
    total_runs_per_minute: Option<NonZeroU32>,
}

impl From<GuestsEntry> for Guests {
    fn from(entry: GuestsEntry) -> Self {
        Self {
            is_enabled: entry.enabled,
            quota: Quota::per_minute(entry.runs_per_minute.unwrap_or(RUNS_PER_MINUTE)),
            by_address: Cache::new(REMEMBERED_ADDRESSES),
            total: RateLimiter::direct(Quota::per_minute(entry.total_runs_per_minute.unwrap_or(TOTAL_RUNS_PER_MINUTE))),
        }
    }
}

impl Service {
    /// The caller for a request that has no key, if guests are let in.
    pub fn guest(&self, from: IpAddr) -> Result<Caller, ServiceError> {
        self.guests().map(|_| Caller::guest(from))
    }

    /// Counts a guest's run, if guests may run this agent and have runs left.
    pub(crate) fn admit_guest(&self, from: IpAddr, agent: &Agent) -> Result<(), ServiceError> {
        if !agent.summary().built_in {
            return Err(ServiceError {
                message: "without a key, only built-in agents can be run".into(),
                ..key_required()
            });
        }
        self.guests()?.count_run(from)
    }

    fn guests(&self) -> Result<&Guests, ServiceError> {
        self.config.guests.as_ref().filter(|guests| guests.is_enabled).ok_or_else(key_required)
    }
}

impl Guests {
    fn count_run(&self, from: IpAddr) -> Result<(), ServiceError> {
        let fresh = || Ok::<_, ServiceError>(Arc::new(RateLimiter::direct(self.quota)));
        let own = self.by_address.get_or_insert_with(&subscriber(from), fresh)?;
        // The guest's own limit comes first, so that a flood from one address does not use up the total.
        [&*own, &self.total].into_iter().try_for_each(|limiter| {
            limiter.check().map_err(|until| {
                ServiceError::new(ErrorCode::RateLimited, "guests may start no more runs for now")
                    .with_hint("wait, or ask the operator for a key")
                    .with_retry_after(until.wait_time_from(limiter.clock().now()))
            })
        })
    }
}

/// An IPv6 subscriber has a whole /64 to choose addresses from.
pub fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address @ IpAddr::V4(_) => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subscriber_has_one_allowance_and_cannot_use_up_the_total() {
        let guests: Guests = toml::from_str("enabled = true\nruns_per_minute = 1\ntotal_runs_per_minute = 3").unwrap();
        for (from, is_admitted) in [
            ("192.0.2.1", true),
            ("::ffff:192.0.2.1", false),
            ("2001:db8::1", true),
            ("2001:db8::ffff:2", false),
            ("2001:db8:0:1::1", true),
            ("192.0.2.2", false),
        ] {
            assert_eq!(guests.count_run(from.parse().unwrap()).is_ok(), is_admitted, "{from}");
        }
    }
}
