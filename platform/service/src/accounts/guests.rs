//! `[guests]` in `config.toml`: built-in agents for callers without a key.

use std::{
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
    time::Duration,
};

use inquest_gateway::{Limit, Limits, Pacer, Quota};
use serde::Deserialize;

use crate::{Agent, Caller, ErrorCode, Service, ServiceError, caller::key_required};

const RUNS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(10).unwrap();
const TOTAL_RUNS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(120).unwrap();

/// What guests have used.
pub(crate) struct Guests {
    by_address: Limits,
    total: Limit,
}

/// Whether guests are let in, and how often.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GuestsEntry {
    enabled: bool,
    runs_per_minute: Option<NonZeroU32>,
    total_runs_per_minute: Option<NonZeroU32>,
}

impl Service {
    /// The caller for a request that has no key, if guests are let in.
    pub fn guest(&self, from: IpAddr) -> Result<Caller, ServiceError> {
        self.guests().map(|_| Caller::guest(from))
    }

    /// Counts a guest's run, if guests may run this agent and have runs left.
    pub(crate) async fn admit_guest(&self, from: IpAddr, agent: &Agent) -> Result<(), ServiceError> {
        if !agent.summary().built_in {
            return Err(ServiceError {
                message: "without a key, only built-in agents can be run".into(),
                ..key_required()
            });
        }
        self.guests()?.count_run(from).await
    }

    fn guests(&self) -> Result<&Guests, ServiceError> {
        self.guests.as_ref().ok_or_else(key_required)
    }
}

impl Guests {
    /// `None` if they are not let in.
    pub(crate) fn new(entry: &GuestsEntry, pacer: &Pacer) -> Option<Self> {
        let quota = |given: Option<NonZeroU32>, default| Quota::per_minute(given.unwrap_or(default));
        entry.enabled.then(|| Self {
            by_address: pacer.limits("runs of the guest", quota(entry.runs_per_minute, RUNS_PER_MINUTE)),
            total: pacer.limit("runs of all guests", quota(entry.total_runs_per_minute, TOTAL_RUNS_PER_MINUTE)),
        })
    }

    async fn count_run(&self, from: IpAddr) -> Result<(), ServiceError> {
        let refused = |wait: Duration| {
            ServiceError::new(ErrorCode::RateLimited, "guests may start no more runs for now")
                .with_hint("wait, or ask the operator for a key")
                .with_retry_after(wait)
        };
        // The guest's own limit comes first, so that a flood from one address does not use up the total.
        self.by_address.check(&subscriber(from).to_string()).await.map_err(refused)?;
        self.total.check().await.map_err(refused)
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

    #[tokio::test]
    async fn a_subscriber_has_one_allowance_and_cannot_use_up_the_total() {
        let entry = toml::from_str("enabled = true\nruns_per_minute = 1\ntotal_runs_per_minute = 3").unwrap();
        let guests = Guests::new(&entry, &Pacer::default()).unwrap();
        for (from, is_admitted) in [
            ("192.0.2.1", true),
            ("::ffff:192.0.2.1", false),
            ("2001:db8::1", true),
            ("2001:db8::ffff:2", false),
            ("2001:db8:0:1::1", true),
            ("192.0.2.2", false),
        ] {
            assert_eq!(guests.count_run(from.parse().unwrap()).await.is_ok(), is_admitted, "{from}");
        }
    }
}
