//! Each network's nodes, and what they can do together.

use std::{collections::BTreeSet, sync::Arc};

use futures::future::join_all;
use inquest_engine::text;
use inquest_gateway::{Endpoint, Examination, Head, Miss, Probe};
use inquest_policies::{Catalogue, Family, Network, NetworkKind, Span};
use jiff::Timestamp;

use super::{Checkup, DoctorRequest, Measure, NetworkDiagnosis, UpstreamDiagnosis, Works, abilities, readiness};
use crate::{OwnNodes, Service, ServiceError};

const REPORTS: (&str, &str) = ("reports", "Reports");
const PROVE: (&str, &str) = ("prove", "--prove");
const CROSS_CHECK: (&str, &str) = ("cross_check", "--cross-check");
const CONNECTION: (&str, &str) = ("connection", "Connection");
const HEAD: (&str, &str) = ("head", "Up to date");

/// Ten of Ethereum's blocks.
const STALE_SECONDS: i64 = 120;

impl Service {
    pub(super) async fn examine_networks(
        &self,
        named: Option<&'static Network>,
        DoctorRequest { rpc, patience, .. }: &DoctorRequest,
    ) -> Result<Vec<NetworkDiagnosis>, ServiceError> {
        let given = OwnNodes::new(rpc)?.endpoints(named)?;
        let networks = match named {
            Some(network) => vec![network],
            None if given.is_empty() => self.networks_in_use(),
            None => match network_of(&given, *patience).await {
                Ok(network) => vec![network],
                Err(upstreams) => {
                    return Ok(vec![NetworkDiagnosis { network: None, checks: vec![reports(&upstreams)], upstreams }]);
                }
            },
        };
        Ok(join_all(networks.into_iter().map(|network| self.examine_network(network, &given, *patience))).await)
    }

    fn networks_in_use(&self) -> Vec<&'static Network> {
        let is_in_use = |network: &&Network| {
            (network.kind == NetworkKind::Main || self.config.has_upstreams(network))
                && self.policy.allows_network(&network.id)
        };
        Catalogue::built_in().networks().iter().filter(is_in_use).collect()
    }

    async fn examine_network(
        &self,
        network: &'static Network,
        given: &[Arc<Endpoint>],
        patience: Span,
    ) -> NetworkDiagnosis {
        let diagnosis = |checks, upstreams| NetworkDiagnosis { network: Some(&network.id), checks, upstreams };
        let without_nodes = |check: Checkup| diagnosis(vec![check.needed()], Vec::new());
        if !self.policy.allows_network(&network.id) {
            return without_nodes(Checkup::new(REPORTS, Works::No, "policy.toml does not allow this network"));
        }
        if network.kind == NetworkKind::Snapshot {
            return without_nodes(Checkup::new(REPORTS, Works::Yes, "it is built in, and needs no node"));
        }
        let endpoints = match if given.is_empty() { self.endpoints(network) } else { Ok(given.to_vec()) } {
            Ok(endpoints) => endpoints,
            Err(ServiceError { message, hint, .. }) => {
                return without_nodes(Checkup { consequence: hint, ..Checkup::new(REPORTS, Works::No, message) });
            }
        };
        let seen = join_all(endpoints.iter().map(|endpoint| Probe { endpoint, patience }.examine(network))).await;
        let newest = seen.iter().flatten().map(|seen| seen.head).max_by_key(|head| head.number);
        let upstreams: Vec<_> = (endpoints.iter().zip(seen))
            .map(|(endpoint, seen)| match seen {
                Ok(seen) => answering(endpoint, network, newest.unwrap_or(seen.head), seen),
                Err(miss) => silent(endpoint, miss),
            })
            .collect();
        let mut checks = vec![reports(&upstreams)];
        if readiness(&checks) != Works::No {
            checks.extend((network.family() == Family::Evm).then(|| prove(&upstreams)));
            checks.push(cross_check(network, &upstreams));
        }
        diagnosis(checks, upstreams)
    }
}

/// The network of the first node that names one, or else what came of asking each.
async fn network_of(endpoints: &[Arc<Endpoint>], patience: Span) -> Result<&'static Network, Vec<UpstreamDiagnosis>> {
    let identities = join_all(endpoints.iter().map(|endpoint| Probe { endpoint, patience }.identify())).await;
    let mut upstreams = Vec::new();
    for (endpoint, identity) in endpoints.iter().zip(identities) {
        let unread = |identity| Miss::Refused(format!("it is on a chain that Inquest does not read: {identity}"));
        match identity.and_then(|identity| identity.network().ok_or_else(|| unread(identity))) {
            Ok(network) => return Ok(network),
            Err(miss) => upstreams.push(silent(endpoint, miss)),
        }
    }
    Err(upstreams)
}

fn silent(endpoint: &Endpoint, miss: Miss) -> UpstreamDiagnosis {
    let check = match miss {
        Miss::Refused(reason) | Miss::Down(reason) => {
            Checkup::new(CONNECTION, Works::No, reason).or_else("Runs cannot use it. Check its URL and its key.")
        }
        Miss::Unclear(reason) => {
            Checkup::new(CONNECTION, Works::Unknown, reason).or_else("Try again, or with a longer --timeout.")
        }
    };
    UpstreamDiagnosis { source: endpoint.source().to_owned(), checks: vec![check.needed()] }
}

fn answering(endpoint: &Endpoint, network: &Network, newest: Head, seen: Examination) -> UpstreamDiagnosis {
    let latency_ms = seen.latency.as_millis();
    let connection = Checkup::new(CONNECTION, Works::Yes, format!("on {}, {latency_ms} ms away", network.title));
    let mut checks =
        vec![connection.needed().measuring(Measure::Latency { latency_ms }), head(network, seen.head, newest)];
    checks.extend(seen.abilities.into_iter().map(|(ability, answer)| abilities::checkup(ability, answer)));
    UpstreamDiagnosis { source: endpoint.source().to_owned(), checks }
}

fn head(network: &Network, Head { number, timestamp }: Head, newest: Head) -> Checkup {
    let unit = if network.family() == Family::Evm { "block" } else { "slot" };
    let (age_seconds, behind) = (Timestamp::now().as_second().saturating_sub(timestamp).max(0), newest.number - number);
    let mut detail = format!("{unit} {}, {} old", text::amount(number, 0), text::count(age_seconds as usize, "second"));
    if behind > 0 {
        detail += &format!(", {} behind another upstream", text::count(behind as usize, unit));
    }
    // A developer's node makes a block only when it is sent something.
    let lag = if network.kind == NetworkKind::Local { newest.timestamp.saturating_sub(timestamp) } else { age_seconds };
    Checkup::new(HEAD, if lag > STALE_SECONDS { Works::No } else { Works::Yes }, detail)
        .or_else("Its reports describe the chain as it was then, unless this machine's clock is wrong.")
        .measuring(Measure::Head { number, age_seconds, behind })
}

fn reports(upstreams: &[UpstreamDiagnosis]) -> Checkup {
    let usable: Vec<_> = upstreams.iter().filter(|upstream| upstream.is_usable() == Works::Yes).collect();
    let best = upstreams.iter().map(UpstreamDiagnosis::is_usable).min().unwrap_or(Works::No);
    let detail = format!("{} of {} can be used", usable.len(), text::count(upstreams.len(), "upstream"));
    match usable.first() {
        Some(first) if first.works(HEAD.0) == Works::No => Checkup::new(REPORTS, Works::Partly, detail)
            .or_else(format!("Runs ask {} first, which is behind.", first.source)),
        Some(_) => Checkup::new(REPORTS, Works::Yes, detail),
        None if best == Works::Unknown => Checkup::new(REPORTS, best, "no upstream gave a clear answer"),
        None => Checkup::new(REPORTS, best, detail).or_else("No report can be made on this network."),
    }
    .needed()
}

fn prove(upstreams: &[UpstreamDiagnosis]) -> Checkup {
    let proves = |upstream: &UpstreamDiagnosis| match upstream.is_usable() {
        Works::Yes => upstream.works(abilities::PROOFS.0),
        unusable => unusable,
    };
    match upstreams.iter().map(|upstream| (proves(upstream), &upstream.source)).min_by_key(|(works, _)| *works) {
        Some((Works::Yes, source)) => Checkup::new(PROVE, Works::Yes, format!("{source} gives proofs")),
        Some((Works::Unknown, _)) => Checkup::new(PROVE, Works::Unknown, "no upstream was seen to give proofs"),
        _ => {
            Checkup::new(PROVE, Works::No, "no upstream gives proofs that hold").or_else("A report with it is partial.")
        }
    }
}

fn cross_check(network: &Network, upstreams: &[UpstreamDiagnosis]) -> Checkup {
    let providers = |worst| {
        let fitting = upstreams.iter().filter(|upstream| upstream.is_usable() <= worst);
        fitting.map(|upstream| &upstream.source).collect::<BTreeSet<_>>().len()
    };
    let works = [Works::Yes, Works::Unknown].into_iter().find(|worst| providers(*worst) > 1).unwrap_or(Works::No);
    let detail = format!("{} can be used", text::count(providers(Works::Yes), "provider"));
    Checkup::new(CROSS_CHECK, works, detail).or_else(format!(
        "It needs two hosts: give --rpc twice, or list them under [networks.{}] in config.toml.",
        network.id
    ))
}

impl UpstreamDiagnosis {
    fn is_usable(&self) -> Works {
        readiness(&self.checks)
    }

    fn works(&self, name: &str) -> Works {
        self.checks.iter().find(|check| check.check == name).map_or(Works::Unknown, |check| check.works)
    }
}
