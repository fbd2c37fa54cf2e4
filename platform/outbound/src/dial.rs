//! The only place where the guard opens a connection: resolve once, check, and connect to what was checked.

use std::{
    collections::HashMap,
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use async_trait::async_trait;
use futures::{
    FutureExt,
    future::{BoxFuture, select_ok},
};
use hyper::Uri;
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};

use crate::{
    CONNECT_TIMEOUT, GuardError, SendError,
    public::{is_public_address, is_public_name},
};

const HTTPS_PORT: u16 = 443;
/// The head start of each address over the next, as in RFC 8305.
const STAGGER: Duration = Duration::from_millis(250);

/// Gives a name's addresses.
#[async_trait]
pub trait Resolver: Send + Sync {
    /// `name` is in lower case, with no trailing dot.
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>>;
}

/// Opens a connection to an address that has passed the guard.
#[async_trait]
pub trait Connector: Send + Sync {
    /// Connects to this address and no other.
    async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream>;
}

/// The operating system's resolver and sockets.
pub(crate) struct System;

#[derive(Clone)]
pub(crate) struct Dialler {
    pub(crate) resolver: Arc<dyn Resolver>,
    pub(crate) connector: Arc<dyn Connector>,
    pub(crate) routes: Arc<HashMap<String, SocketAddr>>,
}

#[async_trait]
impl Resolver for System {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect())
    }
}

#[async_trait]
impl Connector for System {
    async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}

impl Dialler {
    /// Where `host` may be reached. One address that is not public refuses them all.
    async fn addresses(&self, host: &str, port: Option<u16>) -> Result<Vec<SocketAddr>, GuardError> {
        if let Some(route) = self.routes.get(host).filter(|_| port.is_none()) {
            return Ok(vec![*route]);
        }
        let addresses = match host.trim_matches(['[', ']']).parse() {
            Ok(literal) => vec![literal],
            Err(_) if is_public_name(host) => self.resolver.resolve(host).await.map_err(unconnected)?,
            Err(_) => return Err(GuardError::NotPublic(host.to_owned())),
        };
        if addresses.is_empty() {
            return Err(unconnected("the name has no address"));
        }
        if !addresses.iter().copied().all(is_public_address) {
            return Err(GuardError::NotPublic(host.to_owned()));
        }
        Ok(addresses.into_iter().map(|address| SocketAddr::new(address, port.unwrap_or(HTTPS_PORT))).collect())
    }

    async fn dial(self, uri: Uri) -> Result<TokioIo<TcpStream>, GuardError> {
        let addresses = self.addresses(uri.host().unwrap_or_default(), uri.port_u16()).await?;
        let connector = &self.connector;
        let attempts = addresses
            .into_iter()
            .zip(0..)
            .map(|(address, place)| sleep(STAGGER * place).then(move |()| connector.connect(address)).boxed());
        let first = timeout(CONNECT_TIMEOUT, select_ok(attempts)).await.map_err(|_| unconnected("it took too long"))?;
        Ok(TokioIo::new(first.map_err(unconnected)?.0))
    }
}

impl tower_service::Service<Uri> for Dialler {
    type Response = TokioIo<TcpStream>;
    type Error = GuardError;
    type Future = BoxFuture<'static, Result<Self::Response, GuardError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), GuardError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        self.clone().dial(uri).boxed()
    }
}

pub(crate) fn unconnected(cause: impl ToString) -> GuardError {
    SendError::Connect(cause.to_string()).into()
}
