use std::{path::Path, time::Duration};

use clap::Args;
use inquest_policies::Span;
use inquest_service::{DoctorRequest, Location, Works, diagnose};

use super::Ended;
use crate::{Exit, client::Client, output::Output};

#[derive(Args)]
pub(crate) struct DoctorOptions {
    /// Only this network; if left out, the main ones and those in config.toml
    #[arg(long, short)]
    network: Option<String>,
    /// Ask this node instead of the configured ones. Repeat it for a second node
    #[arg(long, value_name = "URL")]
    rpc: Vec<String>,
    /// How long a node may take over one question
    #[arg(long, value_name = "SECONDS", default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..=60))]
    timeout: u64,
}

pub(super) async fn doctor(options: DoctorOptions, server: Option<&str>, home: &Path, output: Output) -> Ended {
    if server.is_some_and(|server| !server.trim().is_empty()) {
        Client::open(server, home)?.require_local("`inquest doctor`")?;
    }
    let DoctorOptions { network, rpc, timeout } = options;
    let request = DoctorRequest { network, rpc, patience: Span(Duration::from_secs(timeout)) };
    let diagnosis = diagnose(Location::from_environment(home), &request).await?;
    output.page(&diagnosis)?;
    Ok(match diagnosis.ready {
        Works::Yes | Works::Partly => Exit::Success,
        Works::Unknown => Exit::NoVerdict,
        Works::No => Exit::Failure,
    })
}
