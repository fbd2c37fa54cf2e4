use indexmap::IndexMap;
use inquest_policies::{Address, Permissions};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Condition, DeclaredOutput, Input, Reference, Segment, Step, Template};

/// An agent: what it takes, what it may read, its steps and what it concludes.
///
/// Only the checker makes one, so its references resolve and its steps have no cycle.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Declaration {
    /// `publisher/agent`.
    pub name: String,
    /// Immutable once published.
    pub version: semver::Version,
    /// What it is for; may be empty.
    pub description: String,
    /// What the user gives it.
    pub inputs: IndexMap<String, Input>,
    /// The contract that it binds.
    pub contract: Option<Contract>,
    /// What it may read.
    pub permissions: Permissions,
    /// In the order written, which is the order in which their reads are judged.
    pub steps: Vec<Step>,
    /// Whether a step builds a transaction, or a request that changes something. It then runs only in an approved plan.
    pub writes: bool,
    /// Its own conclusions, besides those of its tools.
    pub findings: Vec<DeclaredFinding>,
    /// Its response and its output fields.
    pub output: DeclaredOutput,
    /// The files that its `module:` steps run, by name.
    pub modules: std::collections::BTreeMap<String, crate::Module>,
    /// The document as RFC 8785 JSON: the same for YAML and JSON, whatever the layout and comments.
    pub canonical: String,
}

/// The contract that an agent is about.
#[derive(Clone, Debug)]
pub struct Contract {
    /// Its address on each of the agent's networks, by the network's id.
    pub addresses: IndexMap<String, Address>,
    /// Its interface, as a JSON ABI.
    pub abi: Option<Value>,
}

/// A conclusion that the creator draws from steps' results.
#[derive(Clone, Debug)]
pub struct DeclaredFinding {
    /// The check's name, such as `owner.share`.
    pub check: String,
    /// `found` if this holds, else `not_found`.
    pub when: Condition,
    /// How much it matters when found.
    pub severity: Severity,
    /// One line in plain words.
    pub title: Template,
    /// Values for programs.
    pub data: IndexMap<String, Expression>,
}

/// A value in a declaration, which may hold references.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    /// A scalar with no reference.
    Literal(Value),
    /// A text that is one reference and nothing else. The value keeps its type.
    Reference(Reference),
    /// A text that mixes words and references. The value is text.
    Text(Template),
    /// A list.
    List(Vec<Expression>),
    /// A mapping.
    Record(IndexMap<String, Expression>),
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// A plain fact.
    Info,
    /// Worth knowing.
    Low,
    /// Can cost a holder something.
    Medium,
    /// Can cost a holder everything, at someone's will.
    High,
    /// Costs a holder everything now, or at anyone's will.
    Critical,
}

impl Severity {
    /// Every severity, lowest first.
    pub const ALL: [Self; 5] = [Self::Info, Self::Low, Self::Medium, Self::High, Self::Critical];

    /// Its name in declarations and reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}

impl Declaration {
    /// Every step in the order written, those in branches and loops too.
    pub fn all_steps(&self) -> Vec<&Step> {
        self.steps.iter().flat_map(Step::with_descendants).collect()
    }
}

impl Expression {
    /// Every reference in it, in the order written.
    pub fn references(&self) -> Vec<&Reference> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Reference(reference) => vec![reference],
            Self::Text(template) => template
                .segments
                .iter()
                .filter_map(|segment| match segment {
                    Segment::Text(_) => None,
                    Segment::Reference(reference) => Some(reference),
                })
                .collect(),
            Self::List(elements) => elements.iter().flat_map(Self::references).collect(),
            Self::Record(fields) => fields.values().flat_map(Self::references).collect(),
        }
    }
}
