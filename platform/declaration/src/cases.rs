//! An agent's test cases.

use inquest_policies::{Method, Network};
use serde_json::{Map, Value};
use url::Url;

use crate::Severity;

/// One run on a snapshot, and what it must give.
#[derive(Clone, Debug)]
pub struct TestCase {
    /// What it shows.
    pub name: String,
    /// The network, if the case names one.
    pub network: Option<&'static Network>,
    /// The name of a state file, in place of a demo network.
    pub snapshot: Option<String>,
    /// The agent's inputs.
    pub inputs: Map<String, Value>,
    /// What hosts answer. The first that fits a request is its reply.
    pub web: Vec<WebStub>,
    /// What must come of it.
    pub expect: Expected,
}

/// A host's reply in a test.
#[derive(Clone, Debug)]
pub struct WebStub {
    /// The request's method.
    pub method: Method,
    /// Its URL.
    pub url: Url,
    /// The reply's status.
    pub status: u16,
    /// Its body.
    pub body: String,
}

/// How a case must end.
#[derive(Clone, Debug)]
pub enum Expected {
    /// With no run, and an error that holds this text.
    Error(String),
    /// With a report.
    Report(Box<ExpectedReport>),
}

/// What a report must hold. Whatever is left out may be anything.
#[derive(Clone, Debug)]
pub struct ExpectedReport {
    /// `complete` unless the case says otherwise, so that a failed step cannot go unnoticed.
    pub status: &'static str,
    /// Each needs a finding of its own.
    pub findings: Vec<ExpectedFinding>,
    /// Output fields by name.
    pub outputs: Map<String, Value>,
    /// A part of the response.
    pub response: Option<String>,
}

/// One finding that a report must have, or must not.
#[derive(Clone, Debug)]
pub struct ExpectedFinding {
    /// The check's name.
    pub check: String,
    /// Its outcome, as reports spell it. `None` if the check must be left out.
    pub outcome: Option<&'static str>,
    /// Its severity.
    pub severity: Option<Severity>,
    /// A part of its title.
    pub title: Option<String>,
    /// Some of its data.
    pub data: Map<String, Value>,
}
