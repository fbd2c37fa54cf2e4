//! Runs an agent's test cases on snapshots. Nothing is sent anywhere, and nothing enters the log.

mod judge;
mod trial;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use inquest_declaration::{Declaration, Expected, TestCase, WebStub};
use inquest_engine::{Finished, Inputs, RunOptions, RunRequest, StepTrace};
use inquest_evidence::AgentId;
use inquest_gateway::{CannedReply, Connection, Endpoint, Web, WebAccess};
use inquest_policies::{Network, NetworkKind};
use inquest_snapshot::Snapshot;
use serde::Serialize;

pub use self::judge::Difference;
use crate::{Agent, ErrorCode, Service, ServiceError, StateFile, engine, files::read_text, locate::declared_networks};

/// An agent's cases, and the state files that they name.
pub struct TestSuite {
    cases: Vec<TestCase>,
    /// By the names that cases give them.
    snapshots: BTreeMap<String, StateFile>,
}

/// How an agent's cases ended.
#[derive(Debug, Serialize)]
pub struct TestResults {
    /// What was tested.
    pub agent: AgentId,
    /// How many cases passed.
    pub passed: usize,
    /// How many did not.
    pub failed: usize,
    /// Each case, in the order written.
    pub cases: Vec<CaseResult>,
}

/// How one case ended.
#[derive(Debug, Serialize)]
pub struct CaseResult {
    /// Its name.
    pub name: String,
    /// Whether all was as expected.
    pub passed: bool,
    /// What was not.
    pub differences: Vec<Difference>,
    /// For a case that failed, what its run could not check.
    pub not_checked: Vec<String>,
    /// Its steps, if they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<StepTrace>,
}

impl TestSuite {
    /// Where a declaration's cases are: `whale.test.yaml` beside `whale.yaml`, unless a `.yml` or `.json` is there.
    pub fn path_for(declaration: &Path) -> PathBuf {
        let [usual, others @ ..] = ["test.yaml", "test.yml", "test.json"].map(|end| declaration.with_extension(end));
        others.into_iter().find(|path| path.exists() && !usual.exists()).unwrap_or(usual)
    }

    /// Reads a file of cases, and the state files beside it.
    pub fn from_file(path: &Path, agent: &Agent) -> Result<Self, ServiceError> {
        let text = read_text(path).map_err(|error| match path.exists() {
            true => error,
            false => error.with_hint("write the cases there, or name their file with --cases"),
        })?;
        let mut suite = Self::from_text(&path.display().to_string(), &text, agent)?;
        for name in suite.cases.iter().filter_map(|case| case.snapshot.as_ref()) {
            if !suite.snapshots.contains_key(name) {
                let file = path.with_file_name(name);
                suite.snapshots.insert(name.clone(), StateFile::parse(&file, read_text(&file)?)?);
            }
        }
        Ok(suite)
    }

    /// Reads cases from their text. The caller adds the state files that they name.
    fn from_text(file_name: &str, text: &str, agent: &Agent) -> Result<Self, ServiceError> {
        let cases = TestCase::read_all(file_name, text, &agent.declaration)
            .map_err(|problems| ServiceError { code: ErrorCode::InvalidInput, ..problems.into() })?;
        Ok(Self { cases, snapshots: BTreeMap::new() })
    }

    /// The cases that come with a built-in agent.
    pub fn built_in(agent: &Agent) -> Option<Result<Self, ServiceError>> {
        Some(Self::from_text(&agent.declaration.name, agent.built_in_tests()?, agent))
    }

    /// Keeps the cases whose names hold these words.
    pub fn only(mut self, words: &str) -> Result<Self, ServiceError> {
        self.cases.retain(|case| case.name.to_lowercase().contains(&words.to_lowercase()));
        if self.cases.is_empty() {
            Err(ServiceError::invalid(format!("no case has {words:?} in its name")))
        } else {
            Ok(self)
        }
    }

    /// The case's network and the only node that it has, if it needs one.
    fn node(
        &self,
        case: &TestCase,
        agent: &Declaration,
        inputs: &Inputs,
    ) -> Result<(&'static Network, Option<Arc<Endpoint>>), ServiceError> {
        let declared = declared_networks(agent);
        let named = case.network.or_else(|| inputs.networks().next());
        if !reads_a_chain(agent) {
            let fitting = declared.iter().copied().min_by_key(|network| Some(network.family()) != inputs.family());
            return Ok((fitting.map_or(Network::web(), |fitting| named.unwrap_or(fitting)), None));
        }
        if let Some(name) = &case.snapshot {
            let file = self.snapshots.get(name);
            let file = file.ok_or_else(|| ServiceError::invalid(format!("the snapshot {name} is missing")))?;
            let network = named.map_or_else(|| file.network(&declared), Ok)?;
            return Ok((network, Some(file.endpoint(network)?)));
        }
        let demos = declared.iter().copied().filter(|network| network.kind == NetworkKind::Snapshot);
        let network = named.or_else(|| demos.min_by_key(|network| Some(network.family()) != inputs.family()));
        let (network, snapshot) = network.and_then(|it| Some((it, Snapshot::embedded(it)?))).ok_or_else(|| {
            ServiceError::invalid("a test reads no live network").with_hint(
                "give the case a `snapshot`, or add `demo` or `demo-solana` to the agent's networks and test on that",
            )
        })?;
        let endpoint = snapshot.and_then(|snapshot| snapshot.into_endpoint(&network.id, network));
        Ok((network, Some(endpoint.map_err(ServiceError::invalid)?.into())))
    }
}

fn reads_a_chain(agent: &Declaration) -> bool {
    let mut of_chain = engine().descriptions().iter().filter(|tool| tool.capability.family().is_some());
    of_chain.any(|tool| agent.permissions.tools.contains_key(&tool.id))
}

impl Service {
    /// Runs every case under the operator's policy.
    pub async fn test(
        &self,
        account: &str,
        agent: &Agent,
        suite: &TestSuite,
        traced: bool,
    ) -> Result<TestResults, ServiceError> {
        let mut cases = Vec::new();
        for case in &suite.cases {
            let ended = self.run_case(account, &agent.declaration, suite, case).await;
            let differences = match (&case.expect, &ended) {
                (Expected::Report(expected), Ok(finished)) => judge::report(expected, &finished.report),
                (Expected::Report(_), Err(error)) => vec![judge::no_report(error)],
                (Expected::Error(words), ended) => judge::error(words, ended.as_ref().err()).into_iter().collect(),
            };
            let (passed, finished) = (differences.is_empty(), ended.ok());
            let not_checked =
                finished.iter().filter(|_| !passed).flat_map(|it| judge::not_checked(&it.report)).collect();
            let trace = match finished.filter(|_| traced) {
                Some(finished) => crate::trace::steps_of(&finished.sealed).await?,
                None => Vec::new(),
            };
            cases.push(CaseResult { name: case.name.clone(), passed, differences, not_checked, trace });
        }
        let passed = cases.iter().filter(|case| case.passed).count();
        Ok(TestResults { agent: agent.summary().id, passed, failed: cases.len() - passed, cases })
    }

    async fn run_case(
        &self,
        account: &str,
        declaration: &Declaration,
        suite: &TestSuite,
        case: &TestCase,
    ) -> Result<Finished, ServiceError> {
        let inputs = &Inputs::bind(declaration, &case.inputs)?;
        let (network, endpoint) = suite.node(case, declaration, inputs)?;
        if network != Network::web() {
            self.check_network(network, declaration, inputs)?;
        }
        let snapshot = case.snapshot.clone().or_else(|| Some(network.id.clone()));
        // A host that the case answers for counts as one that the operator has set up.
        let sources = case.web.iter().filter_map(|stub| stub.url.host_str()?.parse().ok()).collect();
        let options = &RunOptions { snapshot, sources, ..RunOptions::default() };
        let request = RunRequest {
            run: inquest_evidence::RunId::now(),
            account,
            declaration,
            inputs,
            network,
            policy: &self.policy,
            options,
        };
        let replies = case.web.iter().cloned();
        let replies =
            replies.map(|WebStub { method, url, status, body }| CannedReply { method, url, status, body: body.into() });
        let web = Some(WebAccess { web: Arc::new(Web::canned(replies.collect())), publishers_keys: BTreeMap::new() });
        let connection = Connection { endpoints: Vec::from_iter(endpoint), web, ..Connection::default() };
        Ok(engine().run(request, connection, &|_| ()).await?)
    }
}
