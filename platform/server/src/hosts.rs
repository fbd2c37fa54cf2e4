//! Keeps other sites' pages from using the server through a visitor's browser.
//!
//! A page that rebinds its own name to this server's address still sends that name as `Host`. An address or
//! `localhost` cannot be rebound, so those always pass.

use std::{str::FromStr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, header},
    middleware::Next,
    response::Response,
};
use inquest_service::ErrorCode;
use url::{Host, Url};

use crate::problem::{Answer, Problem};

/// A name by which clients reach the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicHost(Host);

impl FromStr for PublicHost {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let host = Host::parse(text).ok().filter(|_| !text.contains('*'));
        host.map(Self).ok_or("give one host's name alone, like inquest.example.com")
    }
}

pub(crate) async fn guard(State(public): State<Arc<[PublicHost]>>, request: Request, next: Next) -> Answer<Response> {
    let refuse = |header| {
        let detail = format!("the request's {header} is not a name of this server");
        Problem::new(ErrorCode::NotAllowed, detail, "the operator adds a name with `inquest serve --host NAME`")
    };
    check(&public, request.headers()).map_err(refuse)?;
    Ok(next.run(request).await)
}

/// Fails with the name of the header that is foreign.
fn check(public: &[PublicHost], headers: &HeaderMap) -> Result<(), &'static str> {
    let is_public = |url: &Url| url.host().is_some_and(|host| public.contains(&PublicHost(host.to_owned())));
    let mut hosts = headers.get_all(header::HOST).iter();
    let authority = hosts.next().filter(|_| hosts.next().is_none()).and_then(|host| host.to_str().ok());
    let authority = authority.filter(|text| !text.contains(['@', '/', '\\', '?', '#'])).ok_or("Host")?;
    let own = Url::parse(&format!("http://{authority}")).map_err(|_| "Host")?;
    if own.domain().is_some_and(|name| name != "localhost") && !is_public(&own) {
        return Err("Host");
    }
    let is_own = |origin: &Url| origin.host() == own.host() && origin.port() == own.port();
    headers.get_all(header::ORIGIN).iter().try_for_each(|origin| {
        let origin = origin.to_str().ok().and_then(|text| Url::parse(text).ok());
        origin.filter(|origin| is_own(origin) || is_public(origin)).map(drop).ok_or("Origin")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_localhost_and_the_operators_names_pass() {
        let public = ["Inquest.Example".parse().unwrap()];
        for (host, origin, expected) in [
            ("127.0.0.1:7878", None, Ok(())),
            ("[::1]:7878", Some("http://[::1]:7878"), Ok(())),
            ("LOCALHOST:7878", Some("http://localhost:7878"), Ok(())),
            ("inquest.example", Some("https://inquest.example"), Ok(())),
            ("127.0.0.1:7878", Some("https://inquest.example"), Ok(())),
            ("", None, Err("Host")),
            ("other.example:7878", None, Err("Host")),
            ("localhost.other.example", None, Err("Host")),
            ("127.0.0.1.other.example", None, Err("Host")),
            ("other.example@localhost", None, Err("Host")),
            ("localhost:7878", Some("http://localhost:3000"), Err("Origin")),
            ("localhost:7878", Some("http://192.0.2.1:7878"), Err("Origin")),
            ("localhost:7878", Some("null"), Err("Origin")),
        ] {
            let mut headers = HeaderMap::from_iter([(header::HOST, host.parse().unwrap())]);
            headers.extend(origin.map(|origin| (header::ORIGIN, origin.parse().unwrap())));
            assert_eq!(check(&public, &headers), expected, "{host} {origin:?}");
        }
    }
}
