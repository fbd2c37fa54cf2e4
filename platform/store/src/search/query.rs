//! The SQL of a search: it walks one index from its cursor on, tests the other filters, and stops at a full page.

use inquest_evidence::Digest;

use super::Search;
use crate::{
    database::{Argument, Pool, Statement},
    error::Result,
    rows::{self, RunRow},
    table::Row as _,
};

/// How many entries of each index are read to learn which is the sparsest.
const SAMPLE: i64 = 200;
const HASH: &str = "d.body";

/// What is sought, with the filter that only it has.
#[derive(Clone, Copy, Debug)]
pub(super) enum Sought<'a> {
    Runs,
    Items,
    /// The index by hash keeps expired items apart, so each kind is sought by itself.
    Replies {
        hash: Digest,
        expired: bool,
    },
    Refusals {
        rule: Option<&'a str>,
    },
}

/// An index in which an account's entries lie in the order of their runs' starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Index {
    Runs,
    Agent,
    Address,
    Hash,
    Refusals,
    Rule,
    RefusedAgent,
}

/// A search of one account.
pub(super) struct Query<'a> {
    pub(super) search: &'a Search,
    pub(super) account: &'a str,
    pub(super) sought: Sought<'a>,
}

impl Index {
    /// Its table, and that table's alias.
    fn table(self) -> (&'static str, &'static str) {
        match self {
            Self::Runs | Self::Agent => ("runs", "r"),
            Self::Address => ("subjects", "s"),
            Self::Hash => ("items", "d"),
            Self::Refusals | Self::Rule | Self::RefusedAgent => ("refusals", "d"),
        }
    }

    /// The run's start as the index spells it. The arithmetic tells it from the other indexes of its table.
    fn start(self) -> String {
        let sum = match self {
            Self::Runs | Self::Address | Self::Hash | Self::Refusals => "",
            Self::Agent | Self::Rule => " + 0",
            Self::RefusedAgent => " - 0",
        };
        format!("{}.started_at{sum}", self.table().1)
    }
}

impl Query<'_> {
    /// Of the filters' indexes, the one whose next entries reach furthest back, and so has the fewest to pass over.
    pub(super) async fn sparsest_index(&self, pool: &Pool) -> Result<Index> {
        let indexes = self.indexes();
        if indexes.len() < 2 || self.search.run.is_some() {
            return Ok(indexes.first().copied().filter(|_| self.search.run.is_none()).unwrap_or(Index::Runs));
        }
        let mut reaches = Vec::new();
        for index in indexes {
            match self.reach(index).value::<i64>(pool).await? {
                Some(start) => reaches.push((start, index)),
                None => return Ok(index),
            }
        }
        Ok(reaches.into_iter().min_by_key(|(start, _)| *start).map_or(Index::Runs, |(_, index)| index))
    }

    /// The indexes that leave something out.
    pub(super) fn indexes(&self) -> Vec<Index> {
        let is_any_refusal = matches!(self.sought, Sought::Refusals { rule: None }) && self.search.agent.is_none();
        let refusals = is_any_refusal.then_some(Index::Refusals);
        let mut indexes = Vec::from_iter(self.filters().map(|(index, ..)| index).chain(refusals));
        indexes.dedup();
        indexes
    }

    /// Gives the start of the run of the entry that follows the sample, if there is one.
    pub(super) fn reach(&self, index: Index) -> Statement {
        let ((table, alias), start) = (index.table(), index.start());
        let mut query = Statement::new(format!("SELECT {start} FROM {table} {alias} WHERE {alias}.account = "));
        query.push_bind(self.account);
        for (_, column, value) in self.filters().filter(|(filtered, ..)| *filtered == index) {
            query.push(format_args!(" AND {column} = ")).push_bind(value);
        }
        self.push_period(&mut query, &start);
        query.push(format_args!(" ORDER BY {start} DESC LIMIT 1 OFFSET {SAMPLE}"));
        query
    }

    /// Gives a page by walking this index. A single run is looked up by its id.
    pub(super) fn page(&self, index: Index) -> Statement {
        let (details, columns, number) = match self.sought {
            Sought::Runs => (None, "", "CAST(0 AS BIGINT)"),
            Sought::Items | Sought::Replies { .. } => {
                (Some("items"), ", d.id AS item, d.source, d.received_at, d.body", "d.number")
            }
            Sought::Refusals { .. } => (Some("refusals"), ", d.step, d.rule, d.message", "d.number"),
        };
        let (lead, start) = (index.table().1, index.start());
        let subjects = self.search.address.as_ref().map(|_| ("subjects", "s"));
        let mut tables = Vec::from_iter(subjects.into_iter().chain([("runs", "r")]).chain(details.zip(Some("d"))));
        tables.sort_by_key(|(_, alias)| *alias != lead);

        // Both databases keep the order of a `CROSS JOIN`, so the plan does not depend on statistics.
        let from: Vec<_> = tables.iter().map(|(table, alias)| format!("{table} {alias}")).collect();
        let (run_columns, from) = (RunRow::COLUMNS.join(", r."), from.join(" CROSS JOIN "));
        let mut query =
            Statement::new(format!("SELECT r.{run_columns}, {number} AS number{columns} FROM {from} WHERE "));
        let mut order = Vec::new();
        if let Some(run) = self.search.run {
            // Joining the account to nothing keeps the planner from its indexes.
            query.push("r.id = ").push_bind(run.to_string()).push(" AND r.account || '' = ").push_bind(self.account);
        } else {
            query.push(format_args!("{lead}.account = ")).push_bind(self.account);
            order.push(format!("{start} DESC, {lead}.leaf DESC"));
        }
        for (_, alias) in tables.iter().skip(1) {
            query.push(format_args!(" AND {alias}.leaf = {lead}.leaf"));
        }
        for (_, column, value) in self.filters() {
            // Or the index by hash could be walked anew for each run.
            let column = if column == HASH && index != Index::Hash { "substr(d.body, 1)" } else { column };
            query.push(format_args!(" AND {column} = ")).push_bind(value);
        }
        self.push_period(&mut query, &start);
        self.push_cursor(&mut query, lead, number);
        order.extend(details.map(|_| number.to_owned()));
        if !order.is_empty() {
            query.push(" ORDER BY ").push(order.join(", "));
        }
        query.push(" LIMIT ").push_bind(i64::from(self.search.limit));
        query
    }

    /// Each filter that is set: its index, its column and its value.
    fn filters(&self) -> impl Iterator<Item = (Index, &'static str, Argument)> {
        let own = match self.sought {
            Sought::Runs | Sought::Items | Sought::Refusals { rule: None } => Vec::new(),
            Sought::Replies { hash, expired } => {
                vec![(Index::Hash, HASH, hash.into()), (Index::Hash, "d.expired", i64::from(expired).into())]
            }
            Sought::Refusals { rule: Some(rule) } => vec![(Index::Rule, "d.rule", rule.into())],
        };
        let Search { address, agent, .. } = self.search;
        let address = address.as_ref().map(|address| (Index::Address, "s.address", rows::search_key(address).into()));
        let agent = agent.as_ref().map(|agent| match self.sought {
            Sought::Refusals { .. } => (Index::RefusedAgent, "d.agent_name", agent.into()),
            _ => (Index::Agent, "r.agent_name", agent.into()),
        });
        address.into_iter().chain(own).chain(agent)
    }

    fn push_period(&self, query: &mut Statement, start: &str) {
        let Search { since, until, after, .. } = self.search;
        // One upper bound, since an index can start from only one.
        let until = until.map(|until| rows::nanoseconds(until).saturating_sub(1));
        let last = until.into_iter().chain(after.map(|after| after.started_at)).min().unwrap_or(i64::MAX);
        query.push(format_args!(" AND {start} BETWEEN "));
        query.push_bind(since.map_or(i64::MIN, rows::nanoseconds)).push(" AND ").push_bind(last);
    }

    fn push_cursor(&self, query: &mut Statement, lead: &str, number: &str) {
        if let Some(after) = self.search.after {
            query.push(format_args!(" AND ({lead}.started_at < ")).push_bind(after.started_at);
            query.push(format_args!(" OR {lead}.leaf < ")).push_bind(after.leaf);
            query.push(format_args!(" OR ({lead}.leaf = ")).push_bind(after.leaf);
            query.push(format_args!(" AND {number} > ")).push_bind(after.number).push("))");
        }
        if let Some(size) = self.search.log_size {
            // The sum keeps the planner from walking the leaves in place of the index.
            query.push(format_args!(" AND {lead}.leaf + 0 < ")).push_bind(size.cast_signed());
        }
    }
}
