//! Splits a spreadsheet's export into numbered rows of cells.

use std::cmp::Reverse;

use super::cells::resembles_subject;

/// In a bare list any of them fits, and the first is taken. A comma comes late, since it also starts a fraction.
pub(super) const DELIMITERS: [u8; 4] = *b"\t;,|";
/// How many rows decide the delimiter.
const SAMPLE_ROWS: usize = 1000;

/// A row that has content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Record {
    /// As a spreadsheet counts: blank rows too, and a cell of several lines once.
    pub(super) number: usize,
    /// Trimmed, and without the empty ones at the end.
    pub(super) cells: Vec<String>,
}

impl Record {
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub(super) fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }
}

/// The delimiter, and up to `most` rows. Without a `sep=` line, it is the one that sets the most addresses apart.
pub(super) fn split(text: &str, most: usize) -> (u8, Vec<Record>) {
    let (declared, text) = without_sep_line(text);
    let fit = |delimiter: &u8| {
        let sample = records(text, *delimiter, SAMPLE_ROWS);
        Reverse(sample.iter().filter(|record| record.filled().any(resembles_subject)).count())
    };
    let delimiter = declared.or_else(|| DELIMITERS.into_iter().min_by_key(fit)).unwrap_or(b',');
    (delimiter, records(text, delimiter, most))
}

fn without_sep_line(text: &str) -> (Option<u8>, &str) {
    let (line, rest) = text
        .split_once("\r\n")
        .filter(|(line, _)| !line.contains(is_break))
        .unwrap_or_else(|| text.split_once(is_break).unwrap_or((text, "")));
    match line.trim_start_matches('"').as_bytes().split_at_checked("sep=".len()) {
        Some((key, [delimiter, ..])) if key.eq_ignore_ascii_case(b"sep=") && delimiter.is_ascii() => {
            (Some(*delimiter), rest)
        }
        _ => (None, text),
    }
}

fn records(text: &str, delimiter: u8, most: usize) -> Vec<Record> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut found, mut fields) = (Vec::new(), csv::ByteRecord::new());
    let (mut number, mut start) = (1, 0);
    // Bytes in memory, in rows of any length, cannot fail to be read.
    while found.len() < most && reader.read_byte_record(&mut fields).unwrap_or(false) {
        // The reader passes over empty lines, so they are counted in the text.
        let read = text.get(start..reader.position().byte() as usize).unwrap_or_default().trim_end_matches(is_break);
        let source = read.trim_start_matches(is_break);
        number += lines(read.strip_suffix(source).unwrap_or_default()).len() - 1;
        start += read.len();
        if source.contains(is_break) && source.matches('"').count() % 2 == 1 {
            // A quote that is never closed would swallow the rows below it.
            let swallowed = lines(source);
            let alone = swallowed.iter().zip(number..).flat_map(|(line, number)| {
                records(line, delimiter, 1).into_iter().map(move |record| Record { number, ..record })
            });
            found.extend(alone.take(most - found.len()));
            number += swallowed.len() - 1;
            continue;
        }
        let cells = fields.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned());
        let mut cells: Vec<_> = cells.collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        found.extend((!cells.is_empty()).then_some(Record { number, cells }));
    }
    found
}

/// The lines of a text, however they end. There is at least one.
pub(super) fn lines(text: &str) -> Vec<&str> {
    text.split("\r\n").flat_map(|part| part.split(is_break)).collect()
}

fn is_break(character: char) -> bool {
    matches!(character, '\r' | '\n')
}
