use std::fmt::Display;

const MAX_MESSAGE_CHARS: usize = 300;

/// Why a text is not a transaction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SubmissionError {
    /// The cause.
    pub message: String,
    /// What the user can do about it.
    pub hint: &'static str,
}

pub(crate) type Result<T> = std::result::Result<T, SubmissionError>;

impl SubmissionError {
    pub(crate) fn new(message: impl Display) -> Self {
        Self {
            // A key or a type is a stranger's text, and must not start a line of its own.
            message: message.to_string().replace(['\n', '\r'], " ").chars().take(MAX_MESSAGE_CHARS).collect(),
            hint: "copy it again, whole, from the wallet or program that made it",
        }
    }

    pub(crate) fn with_hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    /// Names the field that holds the fault. Nested fields read as a path.
    pub(crate) fn within(self, field: impl Display) -> Self {
        let message = match self.message.strip_prefix("at `") {
            Some(path) => format!("at `{field}.{path}"),
            None => format!("at `{field}`: {}", self.message),
        };
        Self::new(message).with_hint(self.hint)
    }
}

pub(crate) fn refuse<T>(message: impl Display) -> Result<T> {
    Err(SubmissionError::new(message))
}

pub(crate) fn refuse_with<T>(message: impl Display, hint: &'static str) -> Result<T> {
    Err(SubmissionError::new(message).with_hint(hint))
}
