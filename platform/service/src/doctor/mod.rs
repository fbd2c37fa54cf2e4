//! What works in an installation and on its nodes, and what follows from what does not. Nothing is created or stored.

mod abilities;
mod installation;
mod nodes;

use inquest_policies::{Catalogue, Span};
use inquest_store::Location;
use serde::Serialize;

use crate::{Service, ServiceError};

/// What to examine.
pub struct DoctorRequest {
    /// One network; else the main ones, and those with configured upstreams.
    pub network: Option<String>,
    /// These URLs, in place of the network's upstreams. They may hold keys.
    pub rpc: Vec<String>,
    /// How long a node may take over one question.
    pub patience: Span,
}

/// All that was found.
#[derive(Debug, Serialize)]
pub struct Diagnosis {
    /// Whether reports can be made on every network that was examined.
    pub ready: Works,
    /// The configuration, data folder, database, keys and script engine.
    pub installation: Vec<Checkup>,
    /// None if the configuration cannot be read.
    pub networks: Vec<NetworkDiagnosis>,
}

/// One network.
#[derive(Debug, Serialize)]
pub struct NetworkDiagnosis {
    /// Its id; `None` if no node of `--rpc` told it.
    pub network: Option<&'static str>,
    /// What its nodes can do together.
    pub checks: Vec<Checkup>,
    /// Its nodes, in the order in which they are tried.
    pub upstreams: Vec<UpstreamDiagnosis>,
}

/// One node.
#[derive(Debug, Serialize)]
pub struct UpstreamDiagnosis {
    /// Its scheme, host and port.
    pub source: String,
    /// What it can do.
    pub checks: Vec<Checkup>,
}

/// One question and its answer.
#[derive(Debug, Serialize)]
pub struct Checkup {
    /// Its name for programs.
    pub check: &'static str,
    /// Its name for people.
    pub title: &'static str,
    /// The answer.
    pub works: Works,
    /// Whether no report can be made without it.
    pub needed: bool,
    /// What was seen. It may quote a node.
    pub detail: String,
    /// What that means for the user, unless all is well.
    pub consequence: Option<String>,
    /// The number that was measured, if any.
    #[serde(flatten)]
    pub measure: Option<Measure>,
}

/// Whether something works, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Works {
    /// It was seen to.
    Yes,
    /// Within a limit.
    Partly,
    /// It could not be told.
    Unknown,
    /// It was seen not to.
    No,
}

/// A checkup's numbers.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(untagged)]
#[expect(missing_docs, reason = "the fields' names say it")]
pub enum Measure {
    Latency { latency_ms: u128 },
    Head { number: u64, age_seconds: i64, behind: u64 },
    Limit { limit: u64 },
}

impl Checkup {
    fn new((check, title): (&'static str, &'static str), works: Works, detail: impl ToString) -> Self {
        Self { check, title, works, needed: false, detail: detail.to_string(), consequence: None, measure: None }
    }

    fn needed(self) -> Self {
        Self { needed: true, ..self }
    }

    /// Adds what follows, unless it works.
    fn or_else(self, consequence: impl ToString) -> Self {
        Self { consequence: (self.works != Works::Yes).then(|| consequence.to_string()), ..self }
    }

    fn measuring(self, measure: Measure) -> Self {
        Self { measure: Some(measure), ..self }
    }
}

/// The state of the worst of those that reports need.
fn readiness<'a>(checks: impl IntoIterator<Item = &'a Checkup>) -> Works {
    let needed = checks.into_iter().filter(|check| check.needed).map(|check| check.works);
    needed.filter(|works| *works != Works::Partly).max().unwrap_or(Works::Yes)
}

/// Examines an installation, also one that does not open. It fails only for a request that is wrong.
pub async fn diagnose(location: Location, request: &DoctorRequest) -> Result<Diagnosis, ServiceError> {
    let network = request.network.as_deref().map(|name| Catalogue::built_in().find(name)).transpose()?;
    let service = Service::open(location.clone());
    let networks = async {
        match &service {
            Ok(service) => service.examine_networks(network, request).await,
            // The keyless endpoints must not stand in for those that the operator meant.
            Err(_) => Ok(Vec::new()),
        }
    };
    let (installation, networks) = futures::join!(installation::examine(&location, service.as_ref()), networks);
    let networks = networks?;
    let ready = readiness(installation.iter().chain(networks.iter().flat_map(|network| &network.checks)));
    Ok(Diagnosis { ready, installation, networks })
}
