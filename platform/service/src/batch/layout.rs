//! Finds a sheet's header, its column of addresses and its columns of networks.

use std::cmp::Reverse;

use inquest_engine::text;

use super::{
    cells::{names_chain, resembles_subject, words},
    grid::Record,
    header::{header_index, heads_remarks, is_network_heading, is_title},
};
use crate::ServiceError;

/// `ETH` and `SOL` are also currencies and symbols, so under a heading they do not make a column one of networks.
const TICKER_LENGTH: usize = 3;

/// What each row and column is. Every record is in exactly one of `header`, `skipped` and `data`.
pub(super) struct Layout {
    pub(super) header: Option<Record>,
    /// Titles, comments and repeats of the header.
    pub(super) skipped: Vec<Record>,
    pub(super) data: Vec<Record>,
    pub(super) width: usize,
    pub(super) address: usize,
    pub(super) networks: Vec<usize>,
}

impl Layout {
    /// `column` is the user's choice of the addresses' column.
    pub(super) fn of(mut records: Vec<Record>, column: Option<&str>) -> Result<Self, ServiceError> {
        let width = records.iter().map(|record| record.cells.len()).max().unwrap_or_default();
        let (address, named_header) = match column {
            Some(name) => chosen_column(&records, width, name)?,
            None => (likeliest_column(&records, width)?, None),
        };
        let first_subject = records.iter().position(|record| resembles_subject(record.cell(address)));
        let header_index = named_header.or_else(|| header_index(&records, address, first_subject.unwrap_or(0)));
        let header = header_index.map(|index| records.remove(index));
        let top = header_index.into_iter().chain(first_subject).min().unwrap_or_default();
        let (mut skipped, mut data) = (Vec::new(), Vec::new());
        for (index, record) in records.into_iter().enumerate() {
            let is_title = index < top
                && !record.filled().any(resembles_subject)
                && (header.is_some() || is_title(&record, address));
            let is_comment = ["# ", "```"].iter().any(|mark| record.cell(0).starts_with(mark))
                && !resembles_subject(record.cell(address));
            let is_header = header.as_ref().is_some_and(|header| header.cells == record.cells);
            if is_title || is_comment || is_header { skipped.push(record) } else { data.push(record) }
        }
        if data.is_empty() {
            return Err(no_addresses());
        }
        let mut layout = Self { header, skipped, data, width, address, networks: Vec::new() };
        if column.is_none() {
            layout.refuse_rivals()?;
        }
        layout.networks = layout.network_columns();
        layout.refuse_doubtful_networks()?;
        Ok(layout)
    }

    pub(super) fn heading(&self, column: usize) -> &str {
        self.header.as_ref().map_or("", |header| header.cell(column))
    }

    /// `column 2 ("Owner")`.
    pub(super) fn describe(&self, column: usize) -> String {
        match self.heading(column) {
            "" => format!("column {}", column + 1),
            heading => format!("column {} ({})", column + 1, text::quoted(heading)),
        }
    }

    fn refuse_rivals(&self) -> Result<(), ServiceError> {
        let could_be = |column: &usize| *column == self.address || self.is_mostly(*column, resembles_subject);
        let columns: Vec<_> = (0..self.width).filter(could_be).map(|column| self.describe(column)).collect();
        if columns.len() == 1 {
            return Ok(());
        }
        Err(ServiceError::invalid(format!("the addresses could be in {}", text::cut(&columns.join(" or "), 500)))
            .with_hint("a row gives one address: choose its column with --column, by heading or by number"))
    }

    /// Those that are headed so, or else those that hold networks' names.
    fn network_columns(&self) -> Vec<usize> {
        let others = (0..self.width).filter(|column| *column != self.address);
        let headed: Vec<_> = others.clone().filter(|column| is_network_heading(self.heading(*column))).collect();
        if !headed.is_empty() {
            return headed;
        }
        let holds_networks = |column: &usize| {
            let says_so = words(self.heading(*column)).iter().any(|word| is_network_heading(word));
            self.is_mostly(*column, names_chain)
                && (self.header.is_none() || says_so || self.data.iter().any(|row| is_telling(row.cell(*column))))
        };
        others.filter(holds_networks).collect()
    }

    /// A column that names a few chains may name others that we do not know, whose rows would be read on the wrong one.
    fn refuse_doubtful_networks(&self) -> Result<(), ServiceError> {
        // A token's name can be a chain's, and a note can start with one.
        let is_about_the_row = |column: &usize| *column == self.address || heads_remarks(self.heading(*column));
        let is_just_a_chain = |cell: &str| is_telling(cell) && words(cell).len() <= 2;
        let mut columns = (0..self.width).filter(|column| self.networks.is_empty() && !is_about_the_row(column));
        let Some(column) = columns.find(|column| self.data.iter().any(|row| is_just_a_chain(row.cell(*column)))) else {
            return Ok(());
        };
        Err(ServiceError::invalid(format!("{} names networks in some rows, and not in most", self.describe(column)))
            .with_hint("head it `network` if it gives each row's network, and else `note`"))
    }

    /// Whether at least half of a column's filled cells are so.
    fn is_mostly(&self, column: usize, is_so: fn(&str) -> bool) -> bool {
        let filled = self.data.iter().map(|record| record.cell(column)).filter(|cell| !cell.is_empty());
        let count = filled.clone().filter(|cell| is_so(cell)).count();
        count > 0 && 2 * count >= filled.count()
    }
}

fn likeliest_column(records: &[Record], width: usize) -> Result<usize, ServiceError> {
    let count = |column| records.iter().filter(|record| resembles_subject(record.cell(column))).count();
    let best = (0..width).map(|column| (count(column), Reverse(column))).max();
    best.filter(|(count, _)| *count > 0).map(|(_, Reverse(column))| column).ok_or_else(no_addresses)
}

/// The column with this number or heading, and the index of the row that has the heading.
fn chosen_column(records: &[Record], width: usize, name: &str) -> Result<(usize, Option<usize>), ServiceError> {
    if let Some(number) = name.trim().parse().ok().filter(|number: &usize| (1..=width).contains(number)) {
        return Ok((number - 1, None));
    }
    let wanted = name.trim().to_lowercase();
    let above_data = records.iter().take_while(|record| !record.filled().any(resembles_subject)).count();
    let is_header = |(_, record): &(usize, &Record)| {
        !record.filled().any(resembles_subject) && record.filled().any(|cell| cell.to_lowercase() == wanted)
    };
    // A title may say the same as a heading below it.
    let rows = records.iter().enumerate();
    let header = rows.clone().take(above_data).rfind(is_header).or_else(|| rows.clone().find(is_header));
    let columns = header.iter().flat_map(|(_, record)| record.cells.iter().enumerate());
    let columns: Vec<_> = columns.filter(|(_, cell)| cell.to_lowercase() == wanted).map(|(column, _)| column).collect();
    let message = match columns.as_slice() {
        [column] => return Ok((*column, header.map(|(index, _)| index))),
        [] => format!("there is no column {}", text::quoted(name)),
        _ => format!("several columns are headed {}", text::quoted(name)),
    };
    Err(ServiceError::invalid(message).with_hint(format!("--column takes a heading, or a number from 1 to {width}")))
}

fn is_telling(cell: &str) -> bool {
    names_chain(cell) && cell.len() > TICKER_LENGTH
}

fn no_addresses() -> ServiceError {
    ServiceError::invalid("no row holds an address")
        .with_hint("give one address a row, alone or in a cell between commas, semicolons or tabs")
}
