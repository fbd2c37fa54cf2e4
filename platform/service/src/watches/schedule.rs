//! When a watch runs.

use std::time::Duration;

use croner::parser::{CronParser, Seconds, Year};
use inquest_policies::Span;
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ServiceError;

const MAX_INTERVAL: Duration = Duration::from_secs(366 * 86_400);
const MAX_TEXT_BYTES: usize = 200;
/// How many of a schedule's times are held against the shortest interval.
const TIMES_TRIED: usize = 100;

/// When a watch runs, after a first run at once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// At an interval, like `15m`.
    Every(String),
    /// At the times of a five-field cron expression, in UTC.
    Cron(String),
}

impl Schedule {
    /// Refuses one that cannot be read, never comes, or comes more often than the operator allows.
    pub(super) fn check(&self, shortest: Duration, now: Timestamp) -> Result<(), ServiceError> {
        let mut time = self.after(now)?;
        for _ in 0..TIMES_TRIED {
            let next = self.after(time)?;
            if time.duration_until(next).unsigned_abs() < shortest {
                return Err(ServiceError::invalid(format!("a watch runs at most once in {}", Span(shortest)))
                    .with_hint("the operator sets this as `min_interval` under [watches] in config.toml"));
            }
            time = next;
        }
        Ok(())
    }

    /// The first time after `now`. It never looks at earlier ticks, so missed ones do not pile up.
    pub(super) fn after(&self, now: Timestamp) -> Result<Timestamp, ServiceError> {
        match self {
            Self::Every(text) | Self::Cron(text) if text.len() > MAX_TEXT_BYTES => {
                Err(ServiceError::invalid(format!("a schedule has at most {MAX_TEXT_BYTES} characters")))
            }
            Self::Every(text) => match text.parse().map_err(ServiceError::invalid)? {
                Span(interval) if interval.is_zero() || interval > MAX_INTERVAL => {
                    Err(ServiceError::invalid("an interval is longer than nothing, and at most a year"))
                }
                Span(interval) => now.checked_add(interval).map_err(ServiceError::invalid),
            },
            Self::Cron(text) => {
                let wrong = |cause| {
                    ServiceError::invalid(format!("the cron expression {text:?} cannot be used: {cause}"))
                        .with_hint("give minute, hour, day, month and weekday, in UTC, like \"*/15 * * * *\"")
                };
                let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
                let now = Timestamp::from_second(now.as_second())
                    .map_err(ServiceError::invalid)?
                    .to_zoned_datetime(TimeZone::UTC);
                let next = parser.parse(text).and_then(|cron| cron.find_next_occurrence(&now, false));
                Ok(next.map_err(wrong)?.timestamp())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn monday() -> Timestamp {
        "2027-01-04T11:07:30.5Z".parse().unwrap()
    }

    #[test]
    fn the_next_time_is_counted_from_now() {
        let next = |schedule: Schedule| schedule.after(monday()).unwrap().to_string();
        assert_eq!(next(Schedule::Every("90m".into())), "2027-01-04T12:37:30.5Z");
        assert_eq!(next(Schedule::Cron("*/15 * * * *".into())), "2027-01-04T11:15:00Z");
        assert_eq!(next(Schedule::Cron("0 9 * * 0".into())), "2027-01-10T09:00:00Z");
        assert_eq!(next(Schedule::Cron("0 0 29 2 *".into())), "2028-02-29T00:00:00Z");
    }

    #[test]
    fn a_schedule_that_never_comes_or_comes_too_often_is_refused() {
        let check = |schedule: Schedule| schedule.check(Duration::from_secs(300), monday());
        assert!(check(Schedule::Cron("@daily".into())).is_ok() && check(Schedule::Every("5m".into())).is_ok());
        for text in ["0 0 30 2 *", "0,1 0 1 * *", "* * * * * *", "61 * * * *", ""] {
            assert!(check(Schedule::Cron(text.into())).is_err(), "{text}");
        }
        for text in ["0s", "299s", "2y", "soon"] {
            assert!(check(Schedule::Every(text.into())).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_expression_is_refused_or_lies_ahead(text in "([0-9*/,LW#é-]{1,3} ){4}[0-7*L#]{1,3}") {
            prop_assert!(Schedule::Cron(text).after(monday()).ok().is_none_or(|next| next > monday()));
        }
    }
}
