//! A search as people write it.

use std::{fmt, str::FromStr};

use inquest_engine::text::quoted;
use inquest_policies::Subject;
use inquest_store::{Position, Search};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::{Caller, Paging, Service, ServiceError, accounts::no_such_account};

/// Which runs to look at. Every filter that is given must hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunQuery {
    /// One run, by its id.
    pub run: Option<String>,
    /// Runs of the agent with this name, in any version.
    pub agent: Option<String>,
    /// Runs that were given this address, or whose transaction names it.
    pub address: Option<String>,
    /// Runs that started on or after this date (UTC) or RFC 3339 time.
    pub since: Option<String>,
    /// Runs that started on or before this date (UTC), or before this RFC 3339 time.
    pub until: Option<String>,
    /// For an auditor: only this one of the accounts that the key may read.
    pub account: Option<String>,
}

/// Where a page ended and, in an export, the size of its checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cursor {
    pub(super) position: Position,
    pub(super) log_size: Option<u64>,
}

impl Service {
    /// Checks a query, and limits it to the accounts that the caller may read.
    pub(super) async fn search_for(
        &self,
        caller: &Caller,
        query: &RunQuery,
        paging: &Paging,
    ) -> Result<Search, ServiceError> {
        let mut accounts = self.readable_accounts(caller).await?;
        accounts.retain(|account| query.account.as_ref().is_none_or(|wanted| wanted == account));
        if accounts.is_empty() {
            return Err(no_such_account());
        }
        let address = |text: &String| match text.parse::<Subject>() {
            Ok(subject) => Ok(subject.address.to_string()),
            Err(error) => Err(ServiceError::invalid(&error).with_hint(error.hint())),
        };
        let since = query.since.as_deref().map(|text| moment(text, Ok)).transpose()?;
        let until = query.until.as_deref().map(|text| moment(text, Date::tomorrow)).transpose()?;
        if since.zip(until).is_some_and(|(since, until)| since >= until) {
            return Err(ServiceError::invalid("the range is empty: `since` is not before `until`"));
        }
        if let Some(agent) = query.agent.as_ref().filter(|agent| agent.contains('@')) {
            return Err(ServiceError::invalid(format!("{} names a version", quoted(agent)))
                .with_hint("search by the name alone"));
        }
        let run = match &query.run {
            Some(name) => Some(self.readable_run(caller, name).await?.1),
            None => None,
        };
        let cursor: Option<Cursor> = paging.after()?;
        Ok(Search {
            accounts,
            run,
            agent: query.agent.as_ref().map(|agent| agent.trim().to_owned()),
            address: query.address.as_ref().map(address).transpose()?,
            since,
            until,
            log_size: cursor.and_then(|cursor| cursor.log_size),
            after: cursor.map(|cursor| cursor.position),
            limit: paging.fetch()?,
        })
    }
}

/// A time, or the start of the day that `day` picks for a date.
fn moment(text: &str, day: fn(Date) -> Result<Date, jiff::Error>) -> Result<Timestamp, ServiceError> {
    let text = text.trim();
    // A date's parser would take a time without an offset too, and drop it.
    let of_date = || TimeZone::UTC.to_timestamp(day(Date::strptime("%F", text).ok()?).ok()?.into()).ok();
    text.parse().ok().or_else(of_date).ok_or_else(|| {
        ServiceError::invalid(format!("{} is not a date or a time", quoted(text)))
            .with_hint("write it like 2026-12-31 or 2026-12-31T18:00:00Z")
    })
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Position { started_at, leaf, number } = self.position;
        write!(f, "{started_at}.{leaf}.{number}")?;
        self.log_size.map_or(Ok(()), |size| write!(f, ".{size}"))
    }
}

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let numbers: Vec<i64> = text.split('.').map(str::parse).collect::<Result<_, _>>().map_err(drop)?;
        let (&[started_at, leaf, number], rest) = numbers.split_first_chunk().ok_or(())?;
        let log_size = match rest {
            [] => None,
            &[size] => Some(size.try_into().map_err(drop)?),
            _ => return Err(()),
        };
        Ok(Self { position: Position { started_at, leaf, number }, log_size })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_date_covers_its_whole_day_and_a_time_needs_its_offset() {
        let until = |text| moment(text, Date::tomorrow).ok().map(|time| time.to_string());
        assert_eq!(until("2026-12-31").unwrap(), "2027-01-01T00:00:00Z");
        assert_eq!(until("2026-12-31T18:00:00+02:00").unwrap(), "2026-12-31T16:00:00Z");
        for wrong in ["2026-12-31T18:00:00", "2026-02-30", "9999-12-31", "yesterday", ""] {
            assert_eq!(until(wrong), None, "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_cursor_reads_back(started_at: i64, leaf: i64, number: i64, size: Option<u32>) {
            let cursor = Cursor { position: Position { started_at, leaf, number }, log_size: size.map(u64::from) };
            prop_assert_eq!(cursor.to_string().parse(), Ok(cursor));
        }
    }
}
