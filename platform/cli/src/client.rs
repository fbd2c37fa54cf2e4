//! How a command reaches the use cases: through the API's routes, on a server or in this process.

use std::{cell::OnceCell, path::Path, sync::Arc, time::Duration};

use bytes::Bytes;
use inquest_engine::text::typed;
use inquest_outbound::{Destination, HttpMethod};
use inquest_server::{InProcess, Problem};
use inquest_service::{ErrorCode, Location, Paged, Paging, Service, ServiceError};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use url::Url;

const KEY_VARIABLE: &str = "INQUEST_KEY";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'@');
/// Longer than the server lets any request wait.
const ANSWER_TIME: Duration = Duration::from_secs(16 * 60);
/// An export holds many bundles.
const ANSWER_BYTES: usize = 1 << 30;

type Sent<T> = Result<T, ServiceError>;

pub(crate) enum Client {
    /// The routes are built on first use, which a report does without.
    Local(Arc<Service>, OnceCell<InProcess>),
    Remote {
        server: Url,
        /// `None` for a guest.
        key: Option<String>,
    },
}

/// A path and its query.
#[derive(Clone)]
pub(crate) struct Route {
    segments: Vec<String>,
    query: Vec<(String, String)>,
}

pub(crate) fn route<'a>(segments: impl IntoIterator<Item = &'a str>) -> Route {
    Route { segments: segments.into_iter().map(str::to_owned).collect(), query: Vec::new() }
}

/// The route of an agent or a secret, whose name has a slash.
pub(crate) fn named_route(kind: &str, name: &str, action: Option<&str>) -> Route {
    let (publisher, name) = name.trim().split_once('/').unwrap_or(("-", name));
    route(["v1", kind, publisher, name].into_iter().chain(action))
}

impl Route {
    /// Adds the fields of a flat struct, except the null ones.
    pub(crate) fn query(mut self, fields: &impl Serialize) -> Self {
        let fields = json!(fields);
        let given = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());

        self.query.extend(given.map(|(name, value)| (name.clone(), typed(value))));
        self
    }

    fn text(&self) -> Sent<String> {
        // A URL would drop such a segment, and so name another route.
        if let Some(name) = self.segments.iter().find(|segment| matches!(segment.as_str(), "" | "." | "..")) {
            return Err(ServiceError::invalid(format!("{name:?} is not a name")));
        }
        let path: String = self.segments.iter().map(|it| format!("/{}", utf8_percent_encode(it, ESCAPED))).collect();
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        Ok(if query.is_empty() { path } else { format!("{path}?{query}") })
    }
}

impl Client {
    pub(crate) fn open(server: Option<&str>, home: &Path) -> Sent<Self> {
        let Some(server) = server.map(str::trim).filter(|server| !server.is_empty()) else {
            return Ok(Self::Local(Arc::new(Service::open(Location::from_environment(home))?), OnceCell::new()));
        };
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && !url.authority().contains('@')
                && url.query().or(url.fragment()).is_none()
        };
        let server = Url::parse(server).ok().filter(is_plain).ok_or_else(|| {
            ServiceError::invalid("--server is not a plain HTTP or HTTPS URL")
                .with_hint(format!("write it like https://inquest.example.com, and put the key in {KEY_VARIABLE}"))
        })?;
        let key = std::env::var(KEY_VARIABLE).ok().filter(|key| !key.trim().is_empty());
        Ok(Self::Remote { server, key: key.map(|key| key.trim().to_owned()) })
    }

    pub(crate) async fn close(self) {
        if let Self::Local(service, routes) = self {
            drop(routes);
            service.stop_runs().await;
            if let Some(service) = Arc::into_inner(service) {
                service.close().await;
            }
        }
    }

    /// The server with the key, which tells one account's work from another's. It is not to be shown.
    pub(crate) fn server_identity(&self) -> Option<String> {
        if let Self::Remote { server, key } = self { Some(format!("{server} {key:?}")) } else { None }
    }

    /// The data folder's service; `None` with `--server`.
    pub(crate) fn local(&self) -> Option<&Arc<Service>> {
        if let Self::Local(service, _) = self { Some(service) } else { None }
    }

    /// The same, for `what` cannot be done on a server.
    pub(crate) fn require_local(&self, what: &str) -> Sent<&Arc<Service>> {
        self.local().ok_or_else(|| {
            ServiceError::invalid(format!("{what} works only on your own data folder"))
                .with_hint("leave out --server, and unset INQUEST_SERVER")
        })
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, route: Route) -> Sent<T> {
        decode(&self.bytes(route).await?)
    }

    pub(crate) async fn post<T: DeserializeOwned>(&self, route: Route, body: &impl Serialize) -> Sent<T> {
        self.post_once(route, body, None).await
    }

    /// Under the same idempotency key, a server acts once. A guest pays nothing and may have no such key, so sends none.
    pub(crate) async fn post_once<T: DeserializeOwned>(
        &self,
        route: Route,
        body: &impl Serialize,
        key: Option<&str>,
    ) -> Sent<T> {
        decode(&self.send(HttpMethod::POST, &route, json!(body).to_string().into(), key).await?)
    }

    pub(crate) async fn put<T: DeserializeOwned>(&self, route: Route, body: &impl Serialize) -> Sent<T> {
        decode(&self.send(HttpMethod::PUT, &route, json!(body).to_string().into(), None).await?)
    }

    pub(crate) async fn delete<T: DeserializeOwned>(&self, route: Route) -> Sent<T> {
        decode(&self.send(HttpMethod::DELETE, &route, Bytes::new(), None).await?)
    }

    pub(crate) async fn bytes(&self, route: Route) -> Sent<Bytes> {
        self.send(HttpMethod::GET, &route, Bytes::new(), None).await
    }

    pub(crate) async fn text(&self, route: Route) -> Sent<String> {
        Ok(String::from_utf8_lossy(&self.bytes(route).await?).into_owned())
    }

    /// Follows a list's pages, to its end or until it has `most` entries.
    pub(crate) async fn list<T: DeserializeOwned>(&self, route: Route, most: Option<u32>) -> Sent<Vec<T>> {
        let (mut entries, mut cursor, most) = (Vec::new(), None, most.unwrap_or(u32::MAX) as usize);
        while entries.len() < most {
            let limit = (most - entries.len()).min(Paging::MAX_LIMIT as usize) as u32;
            let page: Paged<T> = self.get(route.clone().query(&Paging { limit: Some(limit), cursor })).await?;
            entries.extend(page.items);
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        Ok(entries)
    }

    async fn send(&self, method: HttpMethod, route: &Route, body: Bytes, idempotency_key: Option<&str>) -> Sent<Bytes> {
        let path = route.text()?;
        let (status, answer) = match self {
            Self::Local(service, routes) => {
                routes.get_or_init(|| InProcess::new(service.clone())).send(method.as_str(), &path, body).await?
            }
            Self::Remote { server, key } => {
                let authorization = key.as_ref().map(|key| ("authorization".to_owned(), format!("Bearer {key}")));
                let once = key.as_ref().and(idempotency_key).map(|key| ("idempotency-key".to_owned(), key.to_owned()));
                let headers = &Vec::from_iter(authorization.into_iter().chain(once));
                let url = format!("{}{path}", server.as_str().trim_end_matches('/'))
                    .parse::<Url>()
                    .map_err(ServiceError::invalid)?;
                let destination =
                    Destination::new(url, headers).map_err(ServiceError::invalid)?.with_timeout(ANSWER_TIME);
                let reply = destination.send(method, body, ANSWER_BYTES).await.map_err(|error| {
                    ServiceError::new(ErrorCode::Upstream, format!("the server at {server} gave no answer: {error}"))
                        .with_hint("check --server, and that `inquest serve` runs there")
                })?;
                (reply.status, reply.body)
            }
        };
        if (200..300).contains(&status) { Ok(answer) } else { Err(failure(status, &answer)) }
    }
}

fn failure(status: u16, answer: &[u8]) -> ServiceError {
    match serde_json::from_slice::<Problem>(answer).map(ServiceError::from) {
        Ok(error) if error.code == ErrorCode::Unauthenticated => error.with_hint(format!(
            "put a key of that server in {KEY_VARIABLE}; its operator makes one with `inquest account create NAME`"
        )),
        Ok(error) => error,
        Err(_) => foreign(format!("it has the HTTP status {status}")),
    }
}

fn decode<T: DeserializeOwned>(answer: &[u8]) -> Sent<T> {
    serde_json::from_slice(if answer.is_empty() { b"null" } else { answer }).map_err(foreign)
}

pub(crate) fn foreign(cause: impl std::fmt::Display) -> ServiceError {
    ServiceError::new(ErrorCode::Upstream, format!("the server's answer is not understood: {cause}"))
        .with_hint("check that --server names an Inquest server of this release")
}
