//! Finds out who is asking, and holds each to the rate.

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroU32,
    sync::Arc,
};

use axum::{
    Extension,
    extract::{Request, State},
    http::{HeaderMap, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock as _};
use inquest_service::{Caller, ErrorCode, ServiceError, subscriber};

use crate::{
    Problem, Settings,
    extract::Identity,
    routes::{PROBES, Shared},
};

/// How many seconds' worth of requests may come at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(2).unwrap();

pub(crate) struct Admission {
    service: Shared,
    behind_proxy: bool,
    limiter: Option<DefaultKeyedRateLimiter<Sender>>,
}

/// Whose allowance a request uses. More keys give an account no more.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Sender {
    Account(String),
    Address(IpAddr),
}

impl Admission {
    pub(crate) fn new(service: Shared, settings: &Settings) -> Self {
        let quota = |rate: NonZeroU32| Quota::per_second(rate).allow_burst(rate.saturating_mul(BURST_SECONDS));
        let limiter = NonZeroU32::new(settings.rate).map(quota).map(RateLimiter::keyed);
        Self { service, behind_proxy: settings.behind_proxy, limiter }
    }

    /// Forgets the senders whose allowance is whole again.
    pub(crate) fn tidy(&self) {
        self.limiter.iter().for_each(DefaultKeyedRateLimiter::retain_recent);
    }

    /// Only the last entry of `X-Forwarded-For` is the proxy's own word.
    fn address(&self, peer: SocketAddr, headers: &HeaderMap) -> IpAddr {
        let forwarded = headers.get_all("x-forwarded-for").iter().next_back().filter(|_| self.behind_proxy);
        forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok()).unwrap_or(peer.ip())
    }

    async fn identify(&self, from: IpAddr, headers: &HeaderMap) -> Result<Caller, ServiceError> {
        let Some(credential) = headers.get(header::AUTHORIZATION) else { return self.service.guest(from) };
        match credential.to_str().ok().and_then(|text| text.split_once(' ')) {
            Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => self.service.authenticate(key.trim()).await,
            _ => Err(ServiceError::new(ErrorCode::Unauthenticated, "the Authorization header holds no bearer key")
                .with_hint("send `Authorization: Bearer KEY`")),
        }
    }

    fn count(&self, sender: &Sender) -> Result<(), ServiceError> {
        let Some(limiter) = &self.limiter else { return Ok(()) };
        limiter.check_key(sender).map_err(|until| {
            ServiceError::new(ErrorCode::RateLimited, "too many requests")
                .with_hint("wait as long as Retry-After says")
                .with_retry_after(until.wait_time_from(limiter.clock().now()))
        })
    }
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
    let caller = admission.identify(from, request.headers()).await;
    let sender = match &caller {
        Ok(caller) if !caller.is_guest() => Sender::Account(caller.account().to_owned()),
        _ => Sender::Address(subscriber(from)),
    };
    request.extensions_mut().insert(Identity(caller.map_err(Problem::from)));
    let mut response = match admission.count(&sender) {
        Ok(()) => next.run(request).await,
        Err(error) => Problem::from(error).into_response(),
    };
    response.extensions_mut().insert(sender);
    response
}
