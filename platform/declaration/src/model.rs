use indexmap::IndexMap;
use inquest_policies::{Permissions, ToolId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Reference, Segment, Template, ValueType};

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
    /// What it may read.
    pub permissions: Permissions,
    /// In the order written, which is the order in which their reads are judged.
    pub steps: Vec<Step>,
    /// Its own conclusions, besides those of its tools.
    pub findings: Vec<DeclaredFinding>,
    /// The document as RFC 8785 JSON: the same for YAML and JSON, whatever the layout and comments.
    pub canonical: String,
}

/// One thing that the user gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// Its type.
    pub value_type: ValueType,
    /// What it means; may be empty.
    pub description: String,
    /// Its value when the user gives none, normalised. Null if it is optional and has no default; `None` if required.
    pub default: Option<Value>,
}

/// One use of a tool.
#[derive(Clone, Debug)]
pub struct Step {
    /// The name by which others refer to its result.
    pub id: String,
    /// The tool, at the version that the permissions name.
    pub tool: ToolId,
    /// Its arguments.
    pub with: IndexMap<String, Expression>,
    /// The step is skipped unless this holds.
    pub when: Condition,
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

/// The value of a `when`. Left out, it is `Constant(true)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// `true` or `false`, as written.
    Constant(bool),
    /// A boolean that the run supplies.
    Reference(Reference),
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

impl Step {
    /// Every reference in its `when` and its arguments.
    pub fn references(&self) -> Vec<&Reference> {
        self.when.reference().into_iter().chain(self.with.values().flat_map(Expression::references)).collect()
    }
}

impl Condition {
    /// The reference that decides it, if any.
    pub fn reference(&self) -> Option<&Reference> {
        match self {
            Self::Constant(_) => None,
            Self::Reference(reference) => Some(reference),
        }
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
