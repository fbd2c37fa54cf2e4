//! Results that are lists: how many rows to fetch, and what to say when there are more.

use inquest_declaration::{Parameter, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError};
use serde_json::{Value, json};

use super::{
    fields::Kind,
    source::{Client, Fault},
};

const DEFAULT_LIMIT: usize = 100;
/// Etherscan pages through 10,000 rows at most, and one more than the limit is fetched.
const MAX_LIMIT: usize = 5000;

pub(super) const LIMIT: Parameter =
    Parameter::optional("limit", ValueType::Uint256, "The most rows wanted, up to 5000; 100 if left out");

/// The rows of the pages read so far.
pub(super) struct List {
    rows: Vec<Value>,
    limit: usize,
    /// A step that states its limit gets what it asked for, however many more rows there are.
    is_limit_stated: bool,
}

impl List {
    pub(super) fn new(arguments: &Arguments) -> Result<Self, StepError> {
        match arguments.integer(LIMIT.name)? {
            None => Ok(Self { is_limit_stated: false, ..Self::of_first(DEFAULT_LIMIT) }),
            Some(limit @ 1..=MAX_LIMIT) => Ok(Self::of_first(limit)),
            Some(limit) => Err(StepError::new(format!("`limit`: {limit} is not from 1 to {MAX_LIMIT}"))),
        }
    }

    pub(super) fn of_first(limit: usize) -> Self {
        Self { rows: Vec::new(), limit, is_limit_stated: true }
    }

    /// With the fields of `more`.
    pub(super) fn shape(row: &Kind, more: &[(&'static str, ValueType)]) -> Shape {
        let own = [("count", ValueType::Uint256), ("truncated", ValueType::Boolean)];
        let plain = own.iter().chain(more).map(|(name, value_type)| (*name, Shape::from(*value_type)));
        Shape::record([("value", Shape::list(row.shape()))].into_iter().chain(plain))
    }

    /// One row more than the limit tells whether the list goes on.
    pub(super) fn page_size(&self, largest: usize) -> usize {
        largest.min(self.limit + 1)
    }

    /// Adds a page, and tells whether to read the next. A source that repeats itself would never end.
    pub(super) fn add(&mut self, client: &Client, page: Vec<Value>, has_next: bool) -> Result<bool, StepError> {
        if page.len() > 1 && self.rows.ends_with(&page) || page.is_empty() && has_next {
            return Err(client.malformed("its pages do not advance"));
        }
        self.rows.extend(page);
        Ok(has_next && !self.is_truncated())
    }

    pub(super) fn rows(&self) -> &[Value] {
        self.rows.get(..self.limit).unwrap_or(&self.rows)
    }

    pub(super) fn is_truncated(&self) -> bool {
        self.rows.len() > self.limit
    }

    /// For a source whose empty list may also mean that it does not know the subject.
    pub(super) fn not_empty(self, client: &Client, predicate: &str) -> Result<Self, StepError> {
        if self.rows.is_empty() { Err(client.fault(Fault::Unknown, predicate)) } else { Ok(self) }
    }

    pub(super) fn output(&self, client: &Client, check: &str) -> Output {
        let gap = (self.is_truncated() && !self.is_limit_stated).then(|| {
            let cause = client.fault(Fault::Failed, "has more, and the step states no `limit`");
            Finding::not_checked(check, &format!("The rows after the first {DEFAULT_LIMIT}"), cause)
        });
        let rows = self.rows();
        client.output(json!({ "value": rows, "count": rows.len().to_string(), "truncated": self.is_truncated() }), gap)
    }
}
