//! Finds out who is asking, and holds each to the rate.

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroU32,
    sync::Arc,
    time::Duration,
};

use axum::{
    Extension,
    extract::{Request, State},
    http::{HeaderMap, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use inquest_service::{Caller, ErrorCode, Limits, Quota, ServiceError, subscriber};

use crate::{
    Problem, Settings,
    extract::Identity,
    routes::{PROBES, Shared},
};

/// How many seconds' worth of requests may come at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(2).unwrap();
/// A database that has frozen neither answers nor hangs up.
const LOOKUP_TIME: Duration = Duration::from_secs(12);

pub(crate) struct Admission {
    service: Shared,
    behind_proxy: bool,
    limits: Option<Limits>,
}

/// Whose allowance a request uses. More keys give an account no more.
#[derive(Clone)]
pub(crate) enum Sender {
    Account(String),
    Address(IpAddr),
}

impl Admission {
    pub(crate) fn new(service: Shared, settings: &Settings) -> Self {
        let quota = |rate: NonZeroU32| Quota::per_second(rate).allow_burst(rate.saturating_mul(BURST_SECONDS));
        let limits = NonZeroU32::new(settings.rate).map(|rate| service.pacer().limits("requests of", quota(rate)));
        Self { service, behind_proxy: settings.behind_proxy, limits }
    }

    /// Only the last entry of `X-Forwarded-For` is the proxy's own word.
    fn address(&self, peer: SocketAddr, headers: &HeaderMap) -> IpAddr {
        let forwarded = headers.get_all("x-forwarded-for").iter().next_back().filter(|_| self.behind_proxy);
        forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok()).unwrap_or(peer.ip())
    }

    async fn identify(&self, from: IpAddr, headers: &HeaderMap) -> Result<Caller, ServiceError> {
        let Some(credential) = headers.get(header::AUTHORIZATION) else { return self.service.guest(from) };
        match credential.to_str().ok().and_then(|text| text.split_once(' ')) {
            Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => {
                in_time(self.service.authenticate(key.trim())).await
            }
            _ => Err(ServiceError::new(ErrorCode::Unauthenticated, "the Authorization header holds no bearer key")
                .with_hint("send `Authorization: Bearer KEY`")),
        }
    }

    async fn count(&self, sender: &Sender) -> Result<(), ServiceError> {
        let Some(limits) = &self.limits else { return Ok(()) };
        let subject = match sender {
            Sender::Account(account) => format!("account {account}"),
            Sender::Address(address) => format!("address {address}"),
        };
        limits.check(&subject).await.map_err(|wait| {
            ServiceError::new(ErrorCode::RateLimited, "too many requests")
                .with_hint("wait as long as Retry-After says")
                .with_retry_after(wait)
        })
    }
}

/// Bounds the lookup of a credential, which is where a request first meets the database.
pub(crate) async fn in_time<T>(lookup: impl Future<Output = Result<T, ServiceError>>) -> Result<T, ServiceError> {
    tokio::time::timeout(LOOKUP_TIME, lookup).await.map_err(|_| ServiceError::outage("it does not answer"))?
}

pub(crate) async fn admit(
    State(admission): State<Arc<Admission>>,
    Extension(peer): Extension<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    if PROBES.contains(&request.uri().path()) {
        return next.run(request).await;
    }
    let from = admission.address(peer, request.headers());
    let caller = match admission.identify(from, request.headers()).await {
        // The key may be good, so it is not treated like none.
        Err(error) if error.is_outage() => return Problem::from(error).into_response(),
        caller => caller,
    };
    let sender = match &caller {
        Ok(caller) if !caller.is_guest() => Sender::Account(caller.account().to_owned()),
        _ => Sender::Address(subscriber(from)),
    };
    request.extensions_mut().insert(Identity(caller.map_err(Problem::from)));
    let mut response = match admission.count(&sender).await {
        Ok(()) => next.run(request).await,
        Err(error) => Problem::from(error).into_response(),
    };
    response.extensions_mut().insert(sender);
    response
}
