//! How a tool that starts from logs states what it covered, and what it did not.

use alloy::primitives::Address;
use indexmap::IndexSet;
use inquest_declaration::{Shape, ValueType};
use inquest_engine::{Finding, Outcome, Output, StepError, text};
use serde_json::{Value, json};

use super::{History, getters::Answered};

/// The gaps of one check.
pub(super) struct Survey<'h> {
    check: &'static str,
    history: &'h History,
    events: &'static str,
    gaps: Vec<Finding>,
}

impl<'h> Survey<'h> {
    /// `events` names what was read, and `missed` what older blocks may hold.
    pub(super) fn new(check: &'static str, history: &'h History, events: &'static str, missed: &str) -> Self {
        let gaps = Vec::from_iter(history.gap().map(|gap| Finding::not_checked(check, missed, gap)));
        Self { check, history, events, gaps }
    }

    /// The shape of a result with these fields and those that [`Self::conclude`] adds.
    pub(super) fn shape(fields: impl IntoIterator<Item = (&'static str, Shape)>) -> Shape {
        let own =
            [("from_block", ValueType::Uint256), ("to_block", ValueType::Uint256), ("complete", ValueType::Boolean)];
        Shape::record(fields.into_iter().chain(own.map(|(name, value_type)| (name, value_type.into()))))
    }

    pub(super) fn add_gap(&mut self, what: &str, why: StepError) {
        self.gaps.push(Finding::not_checked(self.check, what, why));
    }

    /// Notes the addresses for which a getter could not be read, or else any other read that failed.
    pub(super) fn add_unread<T>(&mut self, what: &str, addresses: impl Iterator<Item = Address>, of: &Answered<T>) {
        let addresses: IndexSet<_> = addresses.map(|address| address.to_string()).collect();
        if !addresses.is_empty() {
            let list = text::abridged(&addresses.into_iter().collect());
            self.add_gap(&format!("{what} {}", text::shown(&list)), of.gap());
        } else if let Some(failure) = &of.failure {
            self.add_gap("Some details of its result", failure.clone());
        }
    }

    /// The words that go before a count which may be too low.
    pub(super) fn at_least(&self) -> &'static str {
        if self.gaps.is_empty() { "" } else { "at least " }
    }

    /// The summary and the gaps. The first of them carries the result and says what was tried.
    pub(super) fn conclude(
        self,
        summary: Finding,
        tried: impl IntoIterator<Item = String>,
        mut value: Value,
    ) -> Output {
        if let Some(fields) = value.as_object_mut() {
            fields.insert("from_block".into(), json!(self.history.first_block()));
            fields.insert("to_block".into(), json!(self.history.last_block()));
            fields.insert("complete".into(), self.gaps.is_empty().into());
        }
        // "Nothing" is no answer while part of the question went unread.
        let stands = summary.outcome() != Outcome::NotFound || self.gaps.is_empty();
        let mut findings = stands.then_some(summary).into_iter().chain(self.gaps);
        let first = findings.next().map(|first| {
            first.with_details(tried).with_details([self.history.covered(self.events)]).with_data(value.clone())
        });
        Output { findings: first.into_iter().chain(findings).collect(), value }
    }
}
