//! One run of a sketch on a demo network, step by step. Like a test, it is free and leaves nothing in the log.

use std::collections::BTreeMap;

use inquest_agents::TEMPLATES;
use inquest_declaration::{Expected, TestCase};
use inquest_policies::NetworkKind;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;

use super::TestSuite;
use crate::{
    Agent, Caller, ErrorCode, Scope, Service, ServiceError, Sketch, Traced, locate::declared_networks, trace::steps_of,
};

/// Trials bypass the scheduler's queue, so few run at once.
static AT_ONCE: Semaphore = Semaphore::const_new(2);

impl TestSuite {
    pub(crate) fn first_of_template(name: &str) -> Option<TestCase> {
        let template = TEMPLATES.iter().find(|template| template.name == name)?;
        let agent = Agent::embedded(template.name, template.source).ok()?;
        Self::from_text(name, template.tests?, &agent).ok()?.cases.into_iter().next()
    }
}

impl Service {
    /// Tries a sketch. No host is asked: web steps get the sample replies of the `template` that it came from, or fail.
    pub async fn try_sketch(
        &self,
        caller: &Caller,
        sketch: &Sketch,
        inputs: Map<String, Value>,
        template: Option<&str>,
    ) -> Result<Traced, ServiceError> {
        caller.require(Scope::Publish)?;
        let declaration = sketch.upload(false).open().await?.declaration;
        let mut networks = declared_networks(&declaration).into_iter();
        if super::reads_a_chain(&declaration) && networks.all(|network| network.kind != NetworkKind::Snapshot) {
            return Err(ServiceError::invalid("a trial reads a snapshot, and the agent declares none")
                .with_hint("add `demo` or `demo-solana` to its networks"));
        }
        let web = template.and_then(TestSuite::first_of_template).map(|case| case.web).unwrap_or_default();
        let expect = Expected::Error(String::new());
        let case = TestCase { name: String::new(), network: None, snapshot: None, inputs, web, expect };
        let suite = TestSuite { cases: Vec::new(), snapshots: BTreeMap::new() };
        let _turn = AT_ONCE.acquire().await.map_err(|error| ServiceError::new(ErrorCode::Internal, error))?;
        let finished = self.run_case(caller.account(), &declaration, &suite, &case).await?;
        Ok(Traced { trace: steps_of(&finished.sealed).await?, report: finished.report })
    }
}
