//! Compares stored rows with the rows that should be there.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use futures::TryStreamExt as _;

use crate::{
    database::{Connection, Statement, storable},
    error::Result,
    rows::{
        AgentRow, AmendmentRow, EventRow, ExpiryRow, GrantRow, HoldRow, ItemRow, RefusalRow, RunRow, SubjectRow,
        TreeRow,
    },
    table::{self, Row},
};

/// A row that can be derived again.
pub(super) trait Derived: Row + PartialEq {
    /// Its first column, and what tells it from the other rows that share that.
    fn key(&self) -> (i64, Cow<'_, str>);
}

/// How a stored row differs. Reads as the end of a sentence that names the row.
#[derive(Clone, Copy)]
pub(super) enum Difference {
    Missing,
    Extra,
    Changed,
}

/// A query for the rows whose first column is in `first..=last`.
pub(super) fn between<R: Row>(first: i64, last: i64) -> Statement {
    let column = table::key_column::<R>();
    R::select(&format!("WHERE {column} BETWEEN $1 AND $2 ORDER BY {column}")).bind(first).bind(last)
}

/// Reports each difference between `expected` and the stored rows whose first column is in `first..=last`.
pub(super) async fn compare<R: Derived>(
    connection: &mut Connection,
    (first, last): (i64, i64),
    expected: &[R],
    mut report: impl FnMut(&R, Difference),
) -> Result<()> {
    let mut unseen: BTreeMap<i64, BTreeMap<Cow<'_, str>, &R>> = BTreeMap::new();
    for row in expected {
        let (number, text) = row.key();
        unseen.entry(number).or_default().insert(storable(text), row);
    }
    let mut rows = between::<R>(first, last).stream::<R>(connection);
    while let Some(stored) = rows.try_next().await? {
        let (number, text) = stored.key();
        match unseen.get_mut(&number).and_then(|rows| rows.remove(&*text)) {
            // What is stored has a symbol for each NUL.
            Some(row) if *row == stored || row.values() == stored.values() => {}
            Some(row) => report(row, Difference::Changed),
            None => report(&stored, Difference::Extra),
        }
    }
    unseen.into_values().flat_map(BTreeMap::into_values).for_each(|row| report(row, Difference::Missing));
    Ok(())
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missing => "is missing",
            Self::Extra => "was added: the log does not account for it",
            Self::Changed => "was changed: it differs from what the log gives",
        })
    }
}

impl Derived for RunRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.leaf, "".into())
    }
}

impl Derived for ItemRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.leaf, self.id.as_str().into())
    }
}

impl Derived for SubjectRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.leaf, self.address.as_str().into())
    }
}

impl Derived for AgentRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.leaf, "".into())
    }
}

impl Derived for AmendmentRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.leaf, "".into())
    }
}

impl Derived for TreeRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.node, "".into())
    }
}

impl Derived for RefusalRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.leaf, self.number.to_string().into())
    }
}

impl Derived for EventRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.leaf, "".into())
    }
}

impl Derived for ExpiryRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.leaf, self.run.as_str().into())
    }
}

impl Derived for HoldRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.leaf, self.run.as_str().into())
    }
}

impl Derived for GrantRow {
    fn key(&self) -> (i64, Cow<'_, str>) {
        (self.leaf, self.account.as_str().into())
    }
}
