//! Every failure leaves as RFC 9457 problem details.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use inquest_service::{ErrorCode, Remains, ServiceError};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

pub(crate) type Answer<T> = Result<T, Problem>;

/// A failure, as RFC 9457 problem details.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`; `code` tells the kind.
    r#type: Box<str>,
    /// The status's name.
    title: Box<str>,
    status: u16,
    /// The cause. It can hold a stranger's text.
    detail: Box<str>,
    code: ErrorCode,
    /// What to do.
    hint: Option<Box<str>>,
    /// For a declaration, each fault with its place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Fault>,
    /// For an expired run: `run`, `expired_at`, and the hashes `record`, `report` and `items`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    expired: Option<Box<Remains>>,
    #[serde(skip)]
    retry_after_seconds: Option<u64>,
}

/// One fault of a declaration.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
struct Fault {
    line: usize,
    column: usize,
    message: String,
    help: String,
}

impl Problem {
    pub(crate) fn new(code: ErrorCode, detail: impl ToString, hint: impl ToString) -> Self {
        ServiceError::new(code, detail).with_hint(hint).into()
    }

    /// For a failure that HTTP names more exactly than its code does.
    pub(crate) fn with_status(self, status: StatusCode) -> Self {
        Self { status: status.as_u16(), title: status.canonical_reason().unwrap_or_default().into(), ..self }
    }

    pub(crate) fn code(&self) -> ErrorCode {
        self.code
    }

    /// The cause, if it lies with the server. Any other may repeat what the client sent.
    pub(crate) fn own_fault(&self) -> Option<&str> {
        matches!(self.code, ErrorCode::Storage | ErrorCode::InvalidConfiguration).then_some(&*self.detail)
    }
}

pub(crate) fn status(code: ErrorCode) -> StatusCode {
    match code {
        ErrorCode::InvalidInput | ErrorCode::NetworkRequired => StatusCode::BAD_REQUEST,
        ErrorCode::Unauthenticated => StatusCode::UNAUTHORIZED,
        ErrorCode::QuoteRequired | ErrorCode::InsufficientCredits => StatusCode::PAYMENT_REQUIRED,
        ErrorCode::Forbidden | ErrorCode::NotAllowed | ErrorCode::ConsentRequired | ErrorCode::ApprovalRequired => {
            StatusCode::FORBIDDEN
        }
        ErrorCode::NotFound => StatusCode::NOT_FOUND,
        ErrorCode::Conflict
        | ErrorCode::VersionExists
        | ErrorCode::QuoteInvalid
        | ErrorCode::PlanMismatch
        | ErrorCode::PlanClosed => StatusCode::CONFLICT,
        ErrorCode::Withdrawn | ErrorCode::Expired => StatusCode::GONE,
        ErrorCode::InvalidDeclaration => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorCode::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        ErrorCode::Internal | ErrorCode::InvalidConfiguration | ErrorCode::VerificationFailed => {
            StatusCode::INTERNAL_SERVER_ERROR
        }
        ErrorCode::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
        ErrorCode::Upstream => StatusCode::BAD_GATEWAY,
        ErrorCode::Storage | ErrorCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    }
}

impl From<ServiceError> for Problem {
    fn from(error: ServiceError) -> Self {
        let faults = error.problems.iter().flat_map(|problems| problems.iter()).map(|problem| Fault {
            line: problem.line,
            column: problem.column,
            message: problem.message.clone(),
            help: problem.help.clone(),
        });
        let problem = Self {
            r#type: "about:blank".into(),
            title: Box::default(),
            status: 0,
            retry_after_seconds: error.retry_after_seconds(),
            problems: faults.collect(),
            detail: error.message.into(),
            code: error.code,
            hint: error.hint.map(Into::into),
            expired: error.expired,
        };
        problem.with_status(status(error.code))
    }
}

impl From<Problem> for ServiceError {
    fn from(Problem { code, detail, hint, problems, expired, .. }: Problem) -> Self {
        let describe =
            |Fault { line, column, message, help }| format!("\nline {line}, column {column}: {message}; {help}");
        Self {
            hint: hint.map(Into::into),
            expired,
            ..Self::new(code, problems.into_iter().map(describe).fold(detail.into_string(), |text, line| text + &line))
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(&self)).into_response();
        if let Some(seconds) = self.retry_after_seconds {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response.extensions_mut().insert(self);
        response
    }
}
