use inquest_declaration::Severity;
use inquest_gateway::Citations;
use serde_json::{Map, Value};

use crate::{Outcome, StepError};

/// How one check ended, while it still cites reads and not yet items.
#[derive(Clone, Debug)]
pub struct Finding {
    pub(crate) check: String,
    pub(crate) outcome: Outcome,
    pub(crate) severity: Severity,
    pub(crate) title: String,
    pub(crate) reason: Option<String>,
    pub(crate) details: Vec<String>,
    pub(crate) data: Value,
    pub(crate) cites: Citations,
}

impl Finding {
    /// The thing is there. `title` is one plain sentence without a full stop.
    pub fn found(check: &str, severity: Severity, title: impl Into<String>, cites: &Citations) -> Self {
        Self {
            check: check.to_owned(),
            outcome: Outcome::Found,
            severity,
            title: title.into(),
            reason: None,
            details: Vec::new(),
            data: Map::new().into(),
            cites: cites.clone(),
        }
    }

    /// The thing was looked for and is not there. The title or a detail says what was tried.
    pub fn not_found(check: &str, title: impl Into<String>, cites: &Citations) -> Self {
        Self { outcome: Outcome::NotFound, ..Self::found(check, Severity::Info, title, cites) }
    }

    /// Nothing is known. `what` names the question, and the title goes on to give the reason.
    pub fn not_checked(check: &str, what: &str, error: impl Into<StepError>) -> Self {
        let StepError { reason, cites, .. } = error.into();
        let title = format!("{what}: {reason}");
        Self { outcome: Outcome::NotChecked, reason: Some(reason), ..Self::found(check, Severity::Info, title, &cites) }
    }

    /// Sets the values for programs: a JSON object, with amounts as decimal strings.
    #[must_use]
    pub fn with_data(self, data: Value) -> Self {
        Self { data, ..self }
    }

    /// Adds lines for people, shown under the title.
    #[must_use]
    pub fn with_details(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(lines);
        self
    }

    /// Starts the title with what it is about.
    #[must_use]
    pub fn about(self, subject: impl std::fmt::Display) -> Self {
        Self { title: format!("{subject}: {}", self.title), ..self }
    }

    /// The check's name.
    pub fn check(&self) -> &str {
        &self.check
    }

    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Its one line.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Its values for programs.
    pub fn data(&self) -> &Value {
        &self.data
    }
}
