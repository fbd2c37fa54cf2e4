//! Accepts connections until told to stop, and then lets the work in hand end.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use inquest_service::{ErrorCode, Role, ServiceError, Watchtower};
use tokio::{net::TcpListener, sync::Semaphore};
use tower::Layer as _;

use crate::{PublicHost, admission::Admission, app::app, observe::Metrics, routes::Shared};

/// How long a connection may idle, or take over a request's headers. It outlasts a proxy's usual minute.
const HEADER_TIME: Duration = Duration::from_secs(75);
const HEADER_BYTES: usize = 64 << 10;
/// Further clients wait in the system's queue.
const MAX_CONNECTIONS: usize = 4096;
/// How long answers may still take once the runs have ended.
const DRAIN_TIME: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// What the operator chose.
#[derive(Clone, Debug)]
pub struct Settings {
    /// An address and a port.
    pub listen: String,
    /// The server's names, besides `localhost` and its addresses.
    pub hosts: Vec<PublicHost>,
    /// Requests a second for each account, and for each address that sends no key; 0 for no limit.
    pub rate: u32,
    /// Whether a proxy in front tells the client's address in `X-Forwarded-For`.
    pub behind_proxy: bool,
    /// Whether it leaves all runs to workers.
    pub no_worker: bool,
}

/// A server that has its port, and does not answer yet.
pub struct Server {
    service: Shared,
    settings: Settings,
    listener: TcpListener,
    address: SocketAddr,
}

impl Server {
    /// Takes the port.
    pub async fn bind(service: Shared, settings: Settings) -> Result<Self, ServiceError> {
        if settings.no_worker {
            service.require_cluster("--no-worker")?;
        }
        service.require_keys().await?;
        let (listener, address) = bind(&settings.listen).await?;
        Ok(Self { service, settings, listener, address })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` is ready.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<(), ServiceError> {
        let Self { service, settings, listener, address } = self;
        let (metrics, admission) = (Arc::new(Metrics::new()), Arc::new(Admission::new(service.clone(), &settings)));
        let connections = GracefulShutdown::new();
        let app = app(&service, &settings.hosts, admission, metrics.clone());
        let resumed = service.resume_runs(if settings.no_worker { Role::Bystander } else { Role::Worker }).await?;
        tracing::info!(%address, resumed, "listening");
        let mut watchtower = Watchtower::new(service.clone());
        tokio::select! {
            () = stop => {}
            () = accept(listener, app, &connections, &metrics) => {}
            () = service.keep_tidy() => {}
            () = watchtower.run() => {}
            () = service.apply_retention() => {}
        }
        tracing::info!("stopping");
        let drained = tokio::spawn(connections.shutdown());
        // This also releases the requests that wait for a run.
        tokio::join!(service.stop_runs(), watchtower.finish());
        if tokio::time::timeout(DRAIN_TIME, drained).await.is_err() {
            tracing::warn!("some answers were cut off");
        }
        Ok(())
    }
}

pub(crate) async fn bind(listen: &str) -> Result<(TcpListener, SocketAddr), ServiceError> {
    let refused = |error| {
        ServiceError::new(ErrorCode::InvalidInput, format!("cannot listen on {listen}: {error}"))
            .with_hint("give a free port with --listen, like 127.0.0.1:8080")
    };
    let listener = TcpListener::bind(listen).await.map_err(refused)?;
    let address = listener.local_addr().map_err(refused)?;
    Ok((listener, address))
}

/// `axum::serve` bounds neither the number of connections nor how long one may take over its headers.
pub(crate) async fn accept(listener: TcpListener, app: Router, connections: &GracefulShutdown, metrics: &Metrics) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(HEADER_BYTES);
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, peer)) = listener.accept().await else {
            // Most likely there is no file descriptor left, until a connection ends.
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        // Without it, small events wait for each other; nothing else depends on it.
        let _ = stream.set_nodelay(true);
        let service = TowerToHyperService::new(Extension(peer).layer(app.clone()));
        let (connection, open) =
            (connections.watch(http.serve_connection(TokioIo::new(stream), service)), metrics.connections.clone());
        tokio::spawn(async move {
            open.inc();
            // A broken connection is the client's affair.
            let _ = connection.await;
            open.dec();
            drop(place);
        });
    }
}
