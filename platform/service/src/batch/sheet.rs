//! The user's list, read into rows that each ask for one report.

use std::path::Path;

use inquest_engine::text;
use inquest_policies::Catalogue;

use super::{
    BatchJob,
    cells::resembles_subject,
    grid::{self, Record},
    layout::Layout,
};
use crate::{
    ServiceError,
    files::{decode_text, read_start, unreadable},
};

const MAX_BYTES: usize = 16 << 20;
const MAX_ROWS: usize = 100_000;
const MAX_COLUMNS: usize = 500;
/// How a ZIP file (`.xlsx`, `.ods`, `.numbers`) and an `.xls` file begin.
const WORKBOOK_MARKS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];
const SAVE_AS_CSV: &str = "in the spreadsheet, choose Save As or Download, and then \"CSV UTF-8\"";

/// A list of addresses, with whatever else its rows hold.
#[derive(Debug)]
pub struct Sheet {
    pub(super) delimiter: u8,
    /// Of the columns that have content; empty where there is no heading.
    pub(super) headings: Vec<(usize, String)>,
    pub(super) address_column: usize,
    pub(super) rows: Vec<SheetRow>,
    /// How it was understood, with each row that gets no report.
    pub(super) notes: Vec<String>,
}

#[derive(Debug)]
pub(super) struct SheetRow {
    pub(super) record: Record,
    pub(super) job: Result<BatchJob, ServiceError>,
}

impl Sheet {
    /// Reads a file, or standard input for `-`. `column` holds the addresses, and `network` is for rows that name none.
    pub fn read(path: &Path, column: Option<&str>, network: Option<&str>) -> Result<Self, ServiceError> {
        let (name, bytes) = read_start(path, MAX_BYTES as u64 + 1)?;
        if WORKBOOK_MARKS.iter().any(|mark| bytes.starts_with(mark)) {
            return Err(unreadable(name, "it is a workbook, such as .xlsx, and not CSV").with_hint(SAVE_AS_CSV));
        }
        if bytes.len() > MAX_BYTES {
            return Err(too_large(format!("{} MiB", MAX_BYTES >> 20)));
        }
        Self::parse(&decode_text(&bytes, name).map_err(|error| error.with_hint(SAVE_AS_CSV))?, column, network)
    }

    pub(super) fn parse(text: &str, column: Option<&str>, network: Option<&str>) -> Result<Self, ServiceError> {
        let fallback = network.map(|name| Catalogue::built_in().find(name)).transpose()?;
        let (delimiter, records) = grid::split(text, MAX_ROWS + 1);
        if records.len() > MAX_ROWS {
            return Err(too_large(text::count(MAX_ROWS, "row")));
        }
        if records.iter().any(|record| record.cells.len() > MAX_COLUMNS) {
            return Err(too_large(text::count(MAX_COLUMNS, "column")));
        }
        let layout = Layout::of(records, column)?;
        let has_content =
            |column: &usize| layout.header.iter().chain(&layout.data).any(|it| !it.cell(*column).is_empty());
        let headings = (0..layout.width).filter(has_content).map(|it| (it, layout.heading(it).to_owned())).collect();
        let notes = notes(&layout);
        let Layout { data, address, networks, .. } = layout;
        let row = |record: Record| SheetRow {
            job: refuse_hidden_rows(&record, delimiter).and_then(|()| {
                BatchJob::of(record.cell(address), networks.iter().map(|column| record.cell(*column)), fallback)
            }),
            record,
        };
        Ok(Self { delimiter, headings, address_column: address, rows: data.into_iter().map(row).collect(), notes })
    }
}

/// Two stray quotes make one cell of the rows between them.
fn refuse_hidden_rows(record: &Record, delimiter: u8) -> Result<(), ServiceError> {
    let later_lines = record.filled().flat_map(|cell| grid::lines(cell).into_iter().skip(1));
    if later_lines.flat_map(|line| line.split(char::from(delimiter))).any(|part| resembles_subject(part.trim())) {
        return Err(ServiceError::invalid(
            "a cell of several lines holds further addresses, which would get no report",
        )
        .with_hint("remove a stray quote, or put the cell on one line"));
    }
    Ok(())
}

fn notes(layout: &Layout) -> Vec<String> {
    let content = |record: &Record| text::quoted(&record.filled().collect::<Vec<_>>().join(", "));
    let header = layout.header.iter().map(|row| (row.number, format!("is the header: {}", content(row))));
    let skipped = layout.skipped.iter().map(|row| (row.number, format!("is left out: {}", content(row))));
    let mut rows: Vec<_> = header.chain(skipped).collect();
    rows.sort();

    let networks: Vec<_> = layout.networks.iter().map(|column| layout.describe(*column)).collect();
    let networks = if networks.is_empty() { "no column".to_owned() } else { networks.join(" and ") };
    let columns = format!("Addresses are in {}, and networks in {networks}.", layout.describe(layout.address));
    let rows = rows.into_iter().map(|(number, note)| format!("Row {number} {note}."));
    let doubtful =
        layout.data.first().filter(|row| layout.header.is_none() && !resembles_subject(row.cell(layout.address)));
    let doubt = doubtful.map(|row| {
        format!(
            "No header was recognised, so row {} counts as data. If it is a header, head the addresses `address`; \
             if it is a title, start it with `# `.",
            row.number
        )
    });
    rows.chain(doubt).chain((layout.width > 1).then_some(columns)).collect()
}

fn too_large(limit: String) -> ServiceError {
    ServiceError::invalid(format!("the list is too large: the limit is {limit}"))
        .with_hint("split it into several files")
}
