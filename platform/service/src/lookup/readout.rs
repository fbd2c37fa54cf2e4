//! A reply as a list of values that a person can read.

use std::ops::Range;

use alloy::{
    primitives::{Address, B256, U256, hex},
    sol_types::SolValue as _,
};
use indexmap::IndexMap;
use inquest_engine::text;
use inquest_evidence::Item;
use inquest_gateway::{BulkValue, bulk_values};
use serde::Serialize;
use serde_json::value::RawValue;

const MAX_ROWS: usize = 500;
const MAX_DEPTH: usize = 12;
const MAX_VALUE_CHARS: usize = 300;
const WORD_BYTES: usize = 32;
/// A number of this many bits is far more likely an address than an amount.
const ADDRESS_LIKE_BITS: std::ops::RangeInclusive<usize> = 137..=160;
/// Their results are bytes of state or of a contract's answer.
const WORD_METHODS: [&str; 2] = ["eth_call", "eth_getStorageAt"];

/// One value in a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reading {
    /// Its position, in a reply that answers many reads.
    pub place: Option<u32>,
    /// Where that place's hex digits are among the reply's bytes.
    pub bytes: Option<Range<usize>>,
    /// What it is, or where it stands in the reply.
    pub what: String,
    /// The value, exactly or with `…` where it is cut.
    pub value: String,
}

/// Empty if the reply is not JSON.
pub fn readout(item: &Item) -> Vec<Reading> {
    if let Some(values) = bulk_values(item) {
        return values.into_iter().zip(0..).map(|((value, bytes), place)| of_bulk(value, place, bytes)).collect();
    }
    let Ok(reply) = serde_json::from_slice::<&RawValue>(&item.body) else { return Vec::new() };
    let method = item.header.method();
    let envelope = fields(reply).filter(|fields| fields.contains_key("jsonrpc"));
    let result = envelope.and_then(|fields| fields.get("result").copied());
    let bytes = result.and_then(|result| hex::decode(serde_json::from_str::<&str>(result.get()).ok()?).ok());
    let mut rows = Vec::new();
    match (bytes, result) {
        (Some(code), _) if method == "eth_getCode" => rows.push(row("Code", text::count(code.len(), "byte"))),
        (Some(bytes), _) if WORD_METHODS.contains(&method.as_str()) => rows = of_words(&bytes),
        (_, Some(result)) => flatten(result, "", 0, &mut rows),
        (_, None) => flatten(reply, "", 0, &mut rows),
    }
    if rows.len() > MAX_ROWS {
        rows.truncate(MAX_ROWS);
        rows.push(row("…", "The raw reply has more.".into()));
    }
    rows
}

fn row(what: &str, value: String) -> Reading {
    Reading {
        place: None,
        bytes: None,
        what: text::cut(what, MAX_VALUE_CHARS),
        value: text::cut(&value, MAX_VALUE_CHARS),
    }
}

fn of_bulk(value: BulkValue, place: u32, bytes: Option<Range<usize>>) -> Reading {
    let (what, value) = match value {
        BulkValue::Slot { address, slot, word } => (format!("Slot {slot:#x} of {address}"), in_words(word)),
        BulkValue::Account { address, code_size, balance } => (
            format!("The account {address}"),
            format!("{} wei, and {} of code", text::amount(balance, 0), text::count(code_size, "byte")),
        ),
        BulkValue::Unanswered(address) => (format!("A read of {address}"), "Not answered in this reply".into()),
    };
    Reading { place: Some(place), bytes, what, value }
}

/// A reply does not say its types, so this is how its words most likely read.
fn of_words(bytes: &[u8]) -> Vec<Reading> {
    let string = String::abi_decode(bytes).ok().filter(|string| !string.is_empty() && string.abi_encode() == bytes);
    match string {
        _ if bytes.is_empty() => vec![row("Result", "No data".into())],
        Some(string) => vec![row("As text", string)],
        None => {
            let word = |word: &[u8]| {
                B256::try_from(word).map_or_else(|_| hex::encode_prefixed(word), |it| in_words(it.into()))
            };
            bytes
                .chunks(WORD_BYTES)
                .take(MAX_ROWS + 1)
                .zip(1..)
                .map(|(it, n)| row(&format!("Word {n}"), word(it)))
                .collect()
        }
    }
}

fn in_words(word: U256) -> String {
    match word.bit_len() {
        bits if ADDRESS_LIKE_BITS.contains(&bits) => format!("{} (as an address)", Address::from_word(word.into())),
        bits if bits < *ADDRESS_LIKE_BITS.start() => text::amount(word, 0),
        _ => B256::from(word).to_string(),
    }
}

fn fields(value: &RawValue) -> Option<IndexMap<String, &RawValue>> {
    serde_json::from_str(value.get()).ok()
}

/// Numbers stay the text that they came as: a double would round them.
fn flatten(value: &RawValue, path: &str, depth: usize, rows: &mut Vec<Reading>) {
    let elements = || serde_json::from_str::<Vec<&RawValue>>(value.get()).ok();
    let numbered = || Some(elements()?.into_iter().enumerate().map(|(index, it)| (index.to_string(), it)).collect());
    let Some(parts) = fields(value).or_else(numbered).filter(|parts| !parts.is_empty() && depth < MAX_DEPTH) else {
        let shown = serde_json::from_str(value.get()).map_or_else(|_| value.get().to_owned(), with_decimal);
        return rows.push(row(if path.is_empty() { "Result" } else { path }, shown));
    };
    for (name, part) in parts {
        if rows.len() <= MAX_ROWS {
            flatten(part, &if path.is_empty() { name } else { format!("{path}.{name}") }, depth + 1, rows);
        }
    }
}

/// JSON-RPC writes a quantity in hex with no leading zero.
fn with_decimal(text: String) -> String {
    let digits = text.strip_prefix("0x").filter(|digits| !digits.starts_with(['0', '+']));
    match digits.and_then(|digits| u128::from_str_radix(digits, 16).ok()) {
        Some(number) => format!("{text} ({})", text::amount(number, 0)),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(rows: &[Reading]) -> Vec<(&str, &str)> {
        rows.iter().map(|row| (row.what.as_str(), row.value.as_str())).collect()
    }

    #[test]
    fn large_numbers_stay_exact_and_quantities_get_their_decimal() {
        let json = r#"{"a": [{"n": 18446744073709551617}], "gas": "0x5208", "none": []}"#;
        let mut rows = Vec::new();
        flatten(serde_json::from_str(json).unwrap(), "", 0, &mut rows);
        assert_eq!(values(&rows), [("a.0.n", "18446744073709551617"), ("gas", "0x5208 (21,000)"), ("none", "[]")]);
    }

    #[test]
    fn a_call_reads_as_text_only_if_it_is_exactly_that() {
        let text = hex::decode(format!("{:064x}{:064x}{:0<64}", 32, 2, "6869")).unwrap();
        assert_eq!(values(&of_words(&text)), [("As text", "hi")]);
        let numbers = hex::decode(format!("{:064x}{:064x}", 32, 1000)).unwrap();
        assert_eq!(values(&of_words(&numbers)), [("Word 1", "32"), ("Word 2", "1,000")]);
    }
}
