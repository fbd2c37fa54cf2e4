use std::time::Duration;

use inquest_declaration::Problems;
use inquest_engine::{InputError, RunError};
use inquest_policies::UnknownNetworkError;
use inquest_store::{Remains, Reservation, StoreError};
use serde::Serialize;

use crate::Intent;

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
    /// How long to wait before trying again.
    #[serde(skip)]
    pub retry_after: Option<Duration>,
    /// For an agent that needs an approved plan, what it was asked to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<Box<Intent>>,
    /// For an expired run, the date and the hashes that remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expired: Option<Box<Remains>>,
}

/// The kinds of failure. Their names never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize, utoipa::ToSchema)]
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
    /// Its publisher or the operator withdrew that version.
    Withdrawn,
    /// Retention removed the run's report and replies.
    Expired,
    /// There is no key, or it is unknown or revoked.
    Unauthenticated,
    /// The key lacks a scope.
    Forbidden,
    /// The user has not agreed that the inputs go to this version's hosts.
    ConsentRequired,
    /// The run has a price, which was not accepted.
    QuoteRequired,
    /// The quote is unknown, used, expired, or for another run.
    QuoteInvalid,
    /// The balance is below what the run reserves.
    InsufficientCredits,
    /// It can be done only in a plan that a person approved.
    ApprovalRequired,
    /// It is not what the plan's approval covers, or not its turn.
    PlanMismatch,
    /// The plan has ended: completed, failed, rejected, revoked or expired.
    PlanClosed,
    /// The object's present state does not allow it.
    Conflict,
    /// Too much was asked in too short a time.
    RateLimited,
    /// No node could be used.
    Upstream,
    /// A bundle is not intact, or does not replay.
    VerificationFailed,
    /// The store failed.
    Storage,
    /// The service cannot take work for now.
    Unavailable,
    /// The run passed its deadline.
    DeadlineExceeded,
    /// Inquest has a bug.
    Internal,
}

impl ServiceError {
    /// An error with no hint yet.
    pub fn new(code: ErrorCode, message: impl ToString) -> Self {
        Self {
            code,
            message: message.to_string(),
            hint: None,
            problems: None,
            retry_after: None,
            intent: None,
            expired: None,
        }
    }

    /// An argument, an input or a file is wrong.
    pub fn invalid(message: impl ToString) -> Self {
        Self::new(ErrorCode::InvalidInput, message)
    }

    /// Adds when to try again.
    #[must_use]
    pub fn with_retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    /// When to try again, in whole seconds, rounded up.
    pub fn retry_after_seconds(&self) -> Option<u64> {
        self.retry_after.map(|wait| (wait.as_secs() + u64::from(wait.subsec_nanos() > 0)).max(1))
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
        !matches!(
            self,
            Self::Upstream
                | Self::VerificationFailed
                | Self::Storage
                | Self::RateLimited
                | Self::Unavailable
                | Self::DeadlineExceeded
                | Self::Internal
        )
    }
}

impl From<Problems> for ServiceError {
    fn from(problems: Problems) -> Self {
        Self { problems: Some(Box::new(problems.clone())), ..Self::new(ErrorCode::InvalidDeclaration, problems) }
    }
}

impl From<InputError> for ServiceError {
    fn from(error: InputError) -> Self {
        Self::invalid(error.message).with_hint(error.hint)
    }
}

impl From<UnknownNetworkError> for ServiceError {
    fn from(error: UnknownNetworkError) -> Self {
        Self::invalid(&error).with_hint(error.hint)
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
            StoreError::Unmet(Reservation::IS_COVERED) => {
                return crate::quotes::insufficient_credits(
                    "other runs have just reserved the credits that this one needs",
                );
            }
            StoreError::Unmet(Reservation::QUOTE_IS_OPEN) => return crate::quotes::unknown_quote(),
            _ if error.is_unreachable() => return Self::outage(error),
            StoreError::Expired(ref remains) => {
                let hint = "a bundle that was exported earlier still verifies; for a fresh report, run the agent again";
                return Self {
                    expired: Some(remains.clone()),
                    ..Self::new(ErrorCode::Expired, &error).with_hint(hint)
                };
            }
            StoreError::Unmet(_) => ErrorCode::Conflict,
            StoreError::VersionExists { .. } => ErrorCode::VersionExists,
            StoreError::NameTaken(_) => ErrorCode::NotAllowed,
            _ => ErrorCode::Storage,
        };
        Self::new(code, error)
    }
}
