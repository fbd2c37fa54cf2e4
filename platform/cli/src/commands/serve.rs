use std::net::{Ipv4Addr, SocketAddr};

use clap::Args;
use inquest_server::{PublicHost, Server, Settings, Worker};
use inquest_service::{ErrorCode, ServiceError};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::Ended;
use crate::{Exit, client::Client, output::Output};

#[derive(Args)]
pub(crate) struct ServeOptions {
    /// The address and port; a port alone is on loopback
    #[arg(long, value_name = "ADDR", env = "INQUEST_LISTEN", default_value = "127.0.0.1:7878")]
    listen: String,
    /// A name by which clients reach it, besides localhost and its addresses; repeat for each
    #[arg(long = "host", value_name = "NAME", env = "INQUEST_HOSTS", value_delimiter = ',')]
    hosts: Vec<PublicHost>,
    /// Requests a second for each account, and for each address that sends no key; 0 for no limit
    #[arg(long, value_name = "N", default_value_t = 500)]
    rate: u32,
    /// Take clients' addresses from X-Forwarded-For. Only for a server that nothing but your proxy can reach
    #[arg(long)]
    behind_proxy: bool,
    /// Make no admin key at the first start, where what it prints is logged; `inquest account key local` makes one
    #[arg(long, env = "INQUEST_NO_ADMIN_KEY", value_parser = clap::builder::FalseyValueParser::new())]
    no_admin_key: bool,
    /// Leave all runs to `inquest worker`. Needs PostgreSQL
    #[arg(long, env = "INQUEST_NO_WORKER", value_parser = clap::builder::FalseyValueParser::new())]
    no_worker: bool,
}

#[derive(Args)]
pub(crate) struct WorkerOptions {
    /// Where /healthz, /readyz and /metrics are served, if anywhere; a port alone is on loopback
    #[arg(long, value_name = "ADDR", env = "INQUEST_WORKER_LISTEN")]
    listen: Option<String>,
}

pub(super) async fn serve(client: &Client, options: ServeOptions, output: Output) -> Ended {
    let ServeOptions { listen, hosts, rate, behind_proxy, no_admin_key, no_worker } = options;
    let service = client.require_local("`inquest serve`")?;
    let (listen, stop) = (with_host(listen), stop_signal()?);
    let server = Server::bind(service.clone(), Settings { listen, hosts, rate, behind_proxy, no_worker }).await?;
    // The key is shown only once, so it is made after all that can fail.
    let key = if no_admin_key { None } else { service.first_admin_key().await? };
    announce(server.address(), key.as_deref(), output)?;
    server.run(stop).await?;
    Ok(Exit::Success)
}

pub(super) async fn work(client: &Client, WorkerOptions { listen }: WorkerOptions, output: Output) -> Ended {
    let (service, stop) = (client.require_local("`inquest worker`")?, stop_signal()?);
    let worker = Worker::bind(service.clone(), listen.map(with_host).as_deref()).await?;
    let url = worker.address().map(|address| format!("http://{address}"));
    let probes = url.iter().map(|url| format!("Its probes and metrics are at {url}"));
    output.lines(&json!({ "url": url }), ["Inquest is working on queued runs".to_owned()].into_iter().chain(probes))?;
    worker.run(stop).await?;
    Ok(Exit::Success)
}

fn with_host(listen: String) -> String {
    listen.parse().map_or(listen, |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)).to_string())
}

/// Catches the signals from now on.
pub(super) fn stop_signal() -> Result<impl Future<Output = ()>, ServiceError> {
    let watch = |kind| signal(kind).map_err(|error| ServiceError::new(ErrorCode::Internal, error));
    // Once SIGXFSZ is caught, a file-size limit fails a write like a full disk, and does not end the process.
    drop(watch(SignalKind::from_raw(25))?);
    let (mut interrupt, mut terminate) = (watch(SignalKind::interrupt())?, watch(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

fn announce(mut address: SocketAddr, key: Option<&str>, output: Output) -> Result<(), ServiceError> {
    if !address.ip().is_loopback() {
        output.note("note: it speaks plain HTTP beyond this machine; put a proxy with TLS in front, since keys travel in headers");
    }
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let url = format!("http://{address}");
    let about_key = match key {
        Some(_) => "Sign in with this admin key, which is shown only once:",
        None => "Sign in with a key; `inquest account create NAME` makes one:",
    };
    let lines = [
        format!("Inquest is listening on {url}"),
        String::new(),
        about_key.to_owned(),
        format!("  export INQUEST_KEY={}", key.unwrap_or("YOUR_KEY")),
        format!("  inquest --server {url} agent list"),
        format!("  curl -H \"Authorization: Bearer $INQUEST_KEY\" {url}/v1/agents"),
        String::new(),
        format!("The API is described at {url}/openapi.json, and MCP is at {url}/mcp."),
    ];
    output.lines(&json!({ "url": url, "key": key }), lines)
}
