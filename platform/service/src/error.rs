use inquest_declaration::Problems;
use inquest_engine::{InputError, RunError};
use inquest_policies::UnknownNetworkError;
use inquest_store::StoreError;
use serde::Serialize;

/// A failure as data: a stable code, the cause, and what to do.
#[derive(Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct ServiceError {
    /// For programs.
    pub code: ErrorCode,
    /// The cause. It can hold a stranger's text, so escape it for its place.
    pub message: String,
    /// The fix.
    pub hint: Option<String>,
    /// For a declaration, each fault with its place.
    #[serde(skip)]
    pub problems: Option<Box<Problems>>,
}

/// The kinds of failure. Their names never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    /// An argument, an input or a file is wrong.
    InvalidInput,
    /// A declaration has faults.
    InvalidDeclaration,
    /// The configuration or the policy file is wrong.
    InvalidConfiguration,
    /// The network must be named.
    NetworkRequired,
    /// The agent or the operator does not allow it.
    NotAllowed,
    /// No such agent, run or item.
    NotFound,
    /// That version is published with other content.
    VersionExists,
    /// Its publisher withdrew that version.
    Withdrawn,
    /// No node could be used.
    Upstream,
    /// A bundle is not intact, or does not replay.
    VerificationFailed,
    /// The store failed.
    Storage,
}

impl ServiceError {
    /// An error with no hint yet.
    pub fn new(code: ErrorCode, message: impl ToString) -> Self {
        Self { code, message: message.to_string(), hint: None, problems: None }
    }

    /// Adds what the user can do.
    #[must_use]
    pub fn with_hint(self, hint: impl ToString) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }
}

impl ErrorCode {
    /// Whether the user asked for something wrong, as opposed to something failing.
    pub fn is_bad_usage(self) -> bool {
        !matches!(self, Self::Upstream | Self::VerificationFailed | Self::Storage)
    }
}

impl From<Problems> for ServiceError {
    fn from(problems: Problems) -> Self {
        Self { problems: Some(Box::new(problems.clone())), ..Self::new(ErrorCode::InvalidDeclaration, problems) }
    }
}

impl From<InputError> for ServiceError {
    fn from(error: InputError) -> Self {
        Self::new(ErrorCode::InvalidInput, error.message).with_hint(error.hint)
    }
}

impl From<UnknownNetworkError> for ServiceError {
    fn from(error: UnknownNetworkError) -> Self {
        Self::new(ErrorCode::InvalidInput, &error).with_hint(error.hint)
    }
}

impl From<RunError> for ServiceError {
    fn from(error: RunError) -> Self {
        if let RunError::Guest(error) = error {
            return error.into();
        }
        Self::new(ErrorCode::Upstream, format!("no report was made: {error}"))
            .with_hint("check the node and the network's name; --rpc URL reads from a node of your choice")
    }
}

impl From<StoreError> for ServiceError {
    fn from(error: StoreError) -> Self {
        let code = match error {
            StoreError::VersionExists { .. } => ErrorCode::VersionExists,
            StoreError::NameTaken(_) => ErrorCode::NotAllowed,
            _ => ErrorCode::Storage,
        };
        Self::new(code, error)
    }
}
