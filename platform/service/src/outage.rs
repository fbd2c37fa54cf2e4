//! The database cannot be reached: a state that passes, and says nothing of what was asked.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable as _};

use crate::{ErrorCode, ServiceError};

const OUTAGE: &str = "the database cannot be reached";
const RETRY_AFTER: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_secs(1);
const RETRIES: usize = 30;

impl ServiceError {
    /// The database is away, for this reason.
    pub fn outage(cause: impl std::fmt::Display) -> Self {
        Self::new(ErrorCode::Unavailable, format!("{OUTAGE}: {cause}"))
            .with_hint(
                "try again shortly; a change that was under way may have been stored, so look before repeating it",
            )
            .with_retry_after(RETRY_AFTER)
    }

    /// Whether the database was away.
    pub fn is_outage(&self) -> bool {
        self.code == ErrorCode::Unavailable && self.message.starts_with(OUTAGE)
    }
}

/// Tries again while the database is away, for work that must outlast its restart and is safe to repeat.
pub(crate) async fn through_outage<T, F: Future<Output = Result<T, ServiceError>>>(
    work: impl FnMut() -> F,
) -> Result<T, ServiceError> {
    work.retry(ConstantBuilder::new().with_delay(PAUSE).with_max_times(RETRIES))
        .sleep(tokio::time::sleep)
        .when(ServiceError::is_outage)
        .await
}
