//! A process that only works on runs. At most it answers a supervisor's probes.

use std::{net::SocketAddr, sync::Arc};

use axum::{Extension, Router};
use hyper_util::server::graceful::GracefulShutdown;
use inquest_service::{Role, ServiceError};
use tokio::net::TcpListener;

use crate::{
    observe::Metrics,
    routes::{self, Shared},
    serve::{accept, bind},
};

/// A worker that has its port, if it wants one, and takes no run yet.
pub struct Worker {
    service: Shared,
    port: Option<(TcpListener, SocketAddr)>,
}

impl Worker {
    /// Checks that it can store runs, and takes the port.
    pub async fn bind(service: Shared, listen: Option<&str>) -> Result<Self, ServiceError> {
        service.require_cluster("`inquest worker`")?;
        service.require_keys().await?;
        let port = match listen {
            Some(listen) => Some(bind(listen).await?),
            None => None,
        };
        Ok(Self { service, port })
    }

    /// Where its probes and metrics are.
    pub fn address(&self) -> Option<SocketAddr> {
        self.port.as_ref().map(|(_, address)| *address)
    }

    /// Works until `stop` is ready, and then for the grace, during which the probes still answer.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<(), ServiceError> {
        let Self { service, port } = self;
        let resumed = service.resume_runs(Role::Worker).await?;
        tracing::info!(resumed, "working");
        let answer = async {
            let Some((listener, _)) = port else { return std::future::pending().await };
            let metrics = Arc::new(Metrics::new());
            let app = Router::from(routes::supervision()).with_state(service.clone()).layer(Extension(metrics.clone()));
            accept(listener, app, &GracefulShutdown::new(), &metrics).await;
        };
        let work = async {
            stop.await;
            tracing::info!("stopping");
            service.stop_runs().await;
        };
        tokio::select! {
            () = work => {}
            () = answer => {}
        }
        Ok(())
    }
}
