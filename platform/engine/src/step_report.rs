use inquest_declaration::{Action, Guest};
use inquest_evidence::ItemId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How one run of a step ended. A step in a loop has one for each pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepReport {
    /// Its id.
    pub id: String,
    /// What sort of step it is.
    pub kind: StepKind,
    /// Its tool and version, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Its transform, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transform: Option<String>,
    /// The branches and passes around it, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub within: Vec<Within>,
    /// Its status.
    pub status: StepStatus,
    /// Its own reads that counted against the limits.
    pub calls: u32,
    /// The fuel that its script or module burnt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fuel: Option<u64>,
    /// Its result, with long lists and texts cut; left out where its findings hold it.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub output: Value,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The kind of that failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    /// The items that it read.
    pub evidence: Vec<ItemId>,
}

/// The key that says what a step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is the key of that name")]
pub enum StepKind {
    Tool,
    Transform,
    Script,
    Module,
    Ai,
    If,
    ForEach,
}

/// The ways in which a step can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    /// It has a result.
    Done,
    /// It did not apply, which is no failure.
    Skipped,
    /// It has no result.
    Failed,
}

/// A branch, or a pass of a loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Within {
    /// The id of the `if` or `for_each` step.
    pub step: String,
    /// For an `if`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<Side>,
    /// For a `for_each`, counted from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass: Option<u32>,
}

/// One of the two branches of an `if`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The condition holds.
    Then,
    /// It does not.
    Else,
}

impl StepReport {
    /// Its id with its passes, such as `held[2]`, as refusals and findings name it.
    pub fn label(&self) -> String {
        label(&self.id, &self.within)
    }

    /// Its tool, its transform, or else its kind.
    pub fn doer(&self) -> &str {
        self.tool.as_deref().or(self.transform.as_deref()).unwrap_or(self.kind.as_str())
    }
}

pub(crate) fn label(id: &str, within: &[Within]) -> String {
    within.iter().filter_map(|place| place.pass).fold(id.to_owned(), |label, pass| format!("{label}[{pass}]"))
}

impl StepKind {
    pub(crate) fn of(action: &Action) -> Self {
        match action {
            Action::Tool { .. } => Self::Tool,
            Action::Transform(_) => Self::Transform,
            Action::Guest { guest: Guest::Script(..), .. } => Self::Script,
            Action::Guest { guest: Guest::Module(..), .. } => Self::Module,
            Action::Ai { .. } => Self::Ai,
            Action::If(_) => Self::If,
            Action::ForEach(_) => Self::ForEach,
        }
    }

    /// The key, as declarations and reports write it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Transform => "transform",
            Self::Script => "script",
            Self::Module => "module",
            Self::Ai => "ai",
            Self::If => "if",
            Self::ForEach => "for_each",
        }
    }
}

impl Side {
    /// The key, as declarations and reports write it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Then => "then",
            Self::Else => "else",
        }
    }
}
