//! A batch's result: one row for each row of the list, as JSON, as CSV and for a terminal.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use inquest_declaration::Severity;
use inquest_engine::text;
use inquest_evidence::{RunId, Status};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    sheet::{Sheet, SheetRow},
    summary::{Fact, Facts, Headline, Summary},
};
use crate::{ErrorCode, RunFailure, ServiceError, render::escape_cell, stored::name_of};

/// A spreadsheet's cell holds 32,767 UTF-16 units, and escaping makes some characters ten.
const MAX_LIST_CHARS: usize = 3000;
const NOT_CHECKED: &str = "not_checked";

/// What became of every row. This is the JSON that `--json` prints.
#[derive(Debug, Serialize)]
pub struct BatchTable {
    /// How the list was understood, and whether earlier reports were used.
    pub notes: Vec<String>,
    /// In the list's order.
    pub rows: Vec<BatchRow>,
    #[serde(skip)]
    pub(super) delimiter: u8,
}

/// How a row ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RowStatus {
    /// Its report checked everything.
    Complete,
    /// Its report could not check something.
    Partial,
    /// It has no report, and `error` says why.
    Failed,
    /// The batch was stopped first.
    NotRun,
}

/// One row of the list, with what was found.
#[derive(Debug, Serialize)]
pub struct BatchRow {
    /// Its number in the spreadsheet.
    pub row: usize,
    input: IndexMap<String, String>,
    #[serde(skip)]
    subject: String,
    address: Option<String>,
    network: Option<String>,
    /// How it ended.
    pub status: RowStatus,
    /// Of what was found; `None` without a report.
    pub highest_severity: Option<Severity>,
    #[serde(flatten)]
    facts: Facts,
    findings: Option<Vec<Headline>>,
    not_checked: Vec<String>,
    run: Option<RunId>,
    time: Option<Timestamp>,
    same_as_row: Option<usize>,
    /// Why it failed.
    pub error: Option<RunFailure>,
}

impl BatchRow {
    /// `ending` is `None` if its turn did not come.
    pub(super) fn new(
        sheet: &Sheet,
        SheetRow { record, job }: &SheetRow,
        ending: Option<Result<&Summary, &ServiceError>>,
        same_as_row: Option<usize>,
    ) -> Self {
        let cells = sheet.headings.iter().map(|(column, _)| record.cell(*column).to_owned());
        let unreported = Self {
            row: record.number,
            input: distinct_headings(sheet).zip(cells).collect(),
            subject: record.cell(sheet.address_column).to_owned(),
            address: None,
            network: job.as_ref().ok().and_then(|job| job.network.clone()),
            status: RowStatus::NotRun,
            highest_severity: None,
            facts: Facts::default(),
            findings: None,
            not_checked: vec!["everything".into()],
            run: None,
            time: None,
            same_as_row,
            error: None,
        };
        match ending.map(|ending| ending.cloned()) {
            None => unreported,
            Some(Err(ServiceError { code, message, hint, .. })) => {
                let error = RunFailure { code: *code, message: message.clone(), hint: hint.clone() };
                Self { status: RowStatus::Failed, error: Some(error), ..unreported }
            }
            Some(Ok(summary)) => Self {
                address: Some(summary.address),
                network: Some(summary.network),
                status: if summary.status == Status::Complete { RowStatus::Complete } else { RowStatus::Partial },
                highest_severity: Some(summary.highest_severity),
                facts: summary.facts,
                findings: Some(summary.findings),
                not_checked: summary.not_checked,
                run: Some(summary.run),
                time: Some(summary.time),
                ..unreported
            },
        }
    }

    /// Its error with the hint, on one line.
    pub fn failure(&self) -> Option<String> {
        let RunFailure { message, hint, .. } = self.error.as_ref()?;
        let message = message.replace(":\n", ": ").replace('\n', "; ");
        Some(hint.iter().fold(message, |message, hint| format!("{message} ({hint})")))
    }

    /// The cells under [`BatchTable::BRIEF_HEADINGS`].
    pub fn brief(&self) -> [String; 7] {
        let is_honeypot = self.facts.sellable == Fact::Known(false.into());
        let name = |finding: &Headline| match finding.check.rsplit('.').next().unwrap_or_default() {
            "trade" if is_honeypot => "honeypot".to_owned(),
            name => name.to_owned(),
        };
        let found: IndexSet<_> = self.findings.iter().flatten().map(name).collect();
        [
            self.row.to_string(),
            self.address.clone().unwrap_or_else(|| text::cut(&self.subject, 44)),
            self.network.clone().unwrap_or_else(|| "?".into()),
            match &self.facts.symbol {
                Fact::Known(symbol) => text::quoted(&text::cut(&text::shown(symbol), 12)),
                _ => text::shown(&json!(self.facts.kind)),
            },
            name_of(self.status),
            self.severity(),
            self.found(Vec::from_iter(found).join(", ")),
        ]
    }

    /// Our columns, by their headings.
    fn cells(&self) -> Vec<(String, String)> {
        let known = |value: Option<String>| value.unwrap_or_else(|| NOT_CHECKED.into());
        let list = |items: Vec<String>| text::cut(&items.join(" | "), MAX_LIST_CHARS);
        let findings = self.findings.iter().flatten().map(|it| format!("{}: {}", it.severity.as_str(), it.title));
        let not_checked = match list(self.not_checked.clone()) {
            none if none.is_empty() && self.status == RowStatus::Complete => "nothing".to_owned(),
            none if none.is_empty() => "see the run's report".to_owned(),
            some => some,
        };
        let first = [
            ("address", known(self.address.clone())),
            ("network", known(self.network.clone())),
            ("status", name_of(self.status)),
            ("highest_severity", self.severity()),
        ];
        let last = [
            ("findings", self.found(list(findings.collect()))),
            ("not_checked", not_checked),
            ("run", self.run.map(|run| run.to_string()).unwrap_or_default()),
            ("time", self.time.map(|time| format!("{time:.0}")).unwrap_or_default()),
            ("same_as_row", self.same_as_row.map(|row| row.to_string()).unwrap_or_default()),
            ("error", self.failure().map(|error| list(vec![error])).unwrap_or_default()),
        ];
        let facts = json!(self.facts);
        let facts = facts.as_object().into_iter().flatten().map(|(name, fact)| match fact {
            Value::Bool(is_so) => (name.as_str(), if *is_so { "yes" } else { "no" }.to_owned()),
            fact => (name.as_str(), text::shown(fact)),
        });
        first.into_iter().chain(facts).chain(last).map(|(name, cell)| (name.to_owned(), cell)).collect()
    }

    fn severity(&self) -> String {
        match self.highest_severity {
            None => NOT_CHECKED.into(),
            Some(severity) if self.status == RowStatus::Complete || severity == Severity::Critical => name_of(severity),
            Some(severity) => format!("{} or above", severity.as_str()),
        }
    }

    /// An empty list of findings never stands as a blank.
    fn found(&self, listed: String) -> String {
        match self.status {
            _ if !listed.is_empty() => listed,
            RowStatus::Complete => "nothing above info".into(),
            RowStatus::Partial => "not everything was checked".into(),
            RowStatus::Failed | RowStatus::NotRun => NOT_CHECKED.into(),
        }
    }
}

impl BatchTable {
    /// The columns that fit a terminal.
    pub const BRIEF_HEADINGS: [&str; 7] = ["ROW", "ADDRESS", "NETWORK", "IS", "STATUS", "SEVERITY", "FOUND"];

    /// How many rows ended so.
    pub fn count(&self, status: RowStatus) -> usize {
        self.rows.iter().filter(|row| row.status == status).count()
    }

    /// `5 rows: 3 complete, 2 failed.`
    pub fn totals(&self) -> String {
        let statuses = [RowStatus::Complete, RowStatus::Partial, RowStatus::Failed, RowStatus::NotRun];
        let counts = statuses.into_iter().map(|status| (self.count(status), name_of(status).replace('_', " ")));
        let counts: Vec<_> = counts.filter(|(count, _)| *count > 0).map(|(n, name)| format!("{n} {name}")).collect();
        format!("{}: {}.", text::count(self.rows.len(), "row"), counts.join(", "))
    }

    /// With the byte order mark by which Excel knows UTF-8. A list with semicolons came from a spreadsheet that wants them.
    pub fn to_csv(&self, with_tabs: bool) -> Result<Vec<u8>, ServiceError> {
        let delimiter = match self.delimiter {
            _ if with_tabs => b'\t',
            b';' => b';',
            _ => b',',
        };
        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .terminator(csv::Terminator::CRLF)
            .from_writer(Vec::from("\u{feff}"));
        let bug = |error: &dyn ToString| ServiceError::new(ErrorCode::Internal, error.to_string());
        let mut write = |cells: Vec<String>| {
            writer.write_record(cells.iter().map(|cell| escape_cell(cell))).map_err(|error| bug(&error))
        };
        for (index, row) in self.rows.iter().enumerate() {
            let (ours, cells): (Vec<_>, Vec<_>) = row.cells().into_iter().unzip();
            if index == 0 {
                write(headings(row.input.keys(), ours))?;
            }
            write([row.row.to_string()].into_iter().chain(row.input.values().cloned()).chain(cells).collect())?;
        }
        writer.into_inner().map_err(|error| bug(&error))
    }
}

/// Scripts depend on our headings, so where one of the user's is the same, theirs gives way.
fn headings<'h>(theirs: impl Iterator<Item = &'h String>, ours: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<_> = ours.iter().cloned().chain(["row".to_owned()]).collect();
    let theirs = theirs.cloned().map(|mut heading| {
        while !taken.insert(heading.to_lowercase()) {
            heading.insert_str(0, "input ");
        }
        heading
    });
    ["row".to_owned()].into_iter().chain(theirs).chain(ours).collect()
}

/// A column with no heading, or with an earlier one's, is told by its number.
fn distinct_headings(sheet: &Sheet) -> impl Iterator<Item = String> {
    let mut taken = HashSet::from([String::new()]);
    sheet.headings.iter().map(move |(column, heading)| {
        let mut heading = heading.clone();
        while !taken.insert(heading.clone()) {
            heading = format!("{heading} column {}", column + 1).trim_start().to_owned();
        }
        heading
    })
}
