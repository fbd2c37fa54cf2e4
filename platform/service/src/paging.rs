//! Lists come in pages. A cursor names where one ended, so rows that arrive meanwhile shift nothing.

use std::{fmt::Display, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::ServiceError;

const DEFAULT_LIMIT: u32 = 50;

/// Which page of a list is wanted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most entries; 50 if left out.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// One page of a list.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Paged<T> {
    /// Its entries.
    pub items: Vec<T>,
    /// The cursor of the next page; null on the last.
    pub next: Option<String>,
}

impl Paging {
    /// The most entries of one page.
    pub const MAX_LIMIT: u32 = 1000;

    /// Where the page before ended.
    pub(crate) fn after<C: FromStr>(&self) -> Result<Option<C>, ServiceError> {
        let foreign = |_| {
            ServiceError::invalid("the cursor is not one of this list").with_hint("pass on a page's `next` as it is")
        };
        self.cursor.as_deref().map(|cursor| cursor.parse().map_err(foreign)).transpose()
    }

    /// How many rows to fetch: one more than the page holds, which shows whether another follows.
    pub(crate) fn fetch(&self) -> Result<u32, ServiceError> {
        match self.limit.unwrap_or(DEFAULT_LIMIT) {
            limit @ 1..=Self::MAX_LIMIT => Ok(limit + 1),
            limit => {
                Err(ServiceError::invalid(format!("the limit must be from 1 to {}, not {limit}", Self::MAX_LIMIT)))
            }
        }
    }

    /// Cuts the page out of a whole list. A cursor whose entry has gone is refused, since its place is unknown.
    pub(crate) fn slice<T>(&self, mut all: Vec<T>, cursor: impl Fn(&T) -> String) -> Result<Paged<T>, ServiceError> {
        self.fetch()?;
        if let Some(after) = &self.cursor {
            let place = all.iter().position(|entry| cursor(entry) == *after);
            all.drain(
                ..=place.ok_or_else(|| {
                    ServiceError::invalid("the cursor is not one of this list").with_hint("start again")
                })?,
            );
        }
        Ok(self.page(all, cursor))
    }

    /// Makes a page of the fetched rows.
    pub(crate) fn page<T, C: Display>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> C) -> Paged<T> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT) as usize;
        let has_more = items.len() > limit;
        items.truncate(limit);
        Paged { next: items.last().filter(|_| has_more).map(|last| cursor(last).to_string()), items }
    }
}

impl<T> Paged<T> {
    /// The same page, with each entry changed.
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Paged<U> {
        Paged { items: self.items.into_iter().map(change).collect(), next: self.next }
    }
}
