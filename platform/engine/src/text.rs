//! Values as words, for titles and details.

use std::fmt::Display;

use serde_json::Value;

/// A longer list is shown cut.
const SHOWN_ELEMENTS: usize = 10;
/// The most that is kept of a name or any other text that a stranger chose.
const MAX_FOREIGN_CHARS: usize = 100;
/// The most that is shown of one value; a 256-bit number has 78 digits, and 500 bytes in hex fit too.
const MAX_VALUE_CHARS: usize = 1024;

/// A whole number of base units as an exact decimal: `1234500` with 3 decimals is `1,234.5`.
pub fn amount(base_units: impl Display, decimals: u8) -> String {
    let digits = format!("{:0>width$}", base_units.to_string(), width = usize::from(decimals) + 1);
    let (whole, fraction) = digits.split_at(digits.len() - usize::from(decimals));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    match fraction.trim_end_matches('0') {
        "" => groups.join(","),
        fraction => format!("{}.{fraction}", groups.join(",")),
    }
}

/// Basis points as a percentage: `250` is `2.5%`.
pub fn percent(basis_points: impl Display) -> String {
    format!("{}%", amount(basis_points, 2))
}

/// `1 owner`, `2 owners`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", amount(number, 0), if number == 1 { "" } else { "s" })
}

/// A wait, in the largest unit that gives it exactly: `172800` is `2 days`.
pub fn delay(seconds: impl Display + Copy + TryInto<usize>) -> String {
    let Ok(seconds) = seconds.try_into() else { return format!("{} seconds", amount(seconds, 0)) };
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds % length == 0).unwrap_or((1, "second"));
    if seconds == 0 { "no delay".into() } else { count(seconds / length, unit) }
}

/// Text that a stranger chose, bounded.
pub fn foreign(text: &str) -> String {
    cut(text, MAX_FOREIGN_CHARS)
}

/// Text that a stranger chose, bounded and in quotes that it cannot close, so that it cannot pass for ours.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", foreign(text).replace('\\', "\\\\").replace('"', "\\\""))
}

/// At most `limit` characters, the last of them `…` if any were dropped.
pub fn cut(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        text.to_owned()
    } else {
        text.chars().take(limit - 1).chain(['…']).collect()
    }
}

/// A result as a report holds it: long lists and texts are cut, and say so.
pub fn abridged(value: &Value) -> Value {
    match value {
        Value::String(text) => cut(text, MAX_VALUE_CHARS).into(),
        Value::Array(elements) => {
            let note = (elements.len() > SHOWN_ELEMENTS)
                .then(|| format!("… cut to the first {SHOWN_ELEMENTS} of {}", elements.len()));
            elements.iter().take(SHOWN_ELEMENTS).map(abridged).chain(note.map(Value::from)).collect()
        }
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), abridged(field))).collect(),
        scalar => scalar.clone(),
    }
}

/// A value as a user would type it: text as it is, and all else as JSON.
pub fn typed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Text with one space for each stretch of white space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A value inside a sentence.
pub fn shown(value: &Value) -> String {
    let join = |parts: &mut dyn Iterator<Item = String>| parts.collect::<Vec<_>>().join(", ");
    match value {
        Value::Null => "none".into(),
        Value::String(text) => text.clone(),
        Value::Array(elements) => format!("[{}]", join(&mut elements.iter().map(shown))),
        Value::Object(fields) => {
            format!("({})", join(&mut fields.iter().map(|(name, field)| format!("{name}: {}", shown(field)))))
        }
        scalar => scalar.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn amounts_are_exact() {
        assert_eq!(amount(10_000, 0), "10,000");
        assert_eq!(amount(1, 18), "0.000000000000000001");
        assert_eq!(amount(0, 6), "0");
        assert_eq!(amount(u128::MAX, 18), "340,282,366,920,938,463,463.374607431768211455");
        assert_eq!(percent(690), "6.9%");
    }

    #[test]
    fn a_long_list_is_cut_to_ten_and_says_so() {
        let list = |length| shown(&abridged(&json!({ "ids": (0..length).collect::<Vec<u8>>() })));
        assert_eq!(list(10), "(ids: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9])");
        assert_eq!(list(25), "(ids: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, … cut to the first 10 of 25])");
    }
}
