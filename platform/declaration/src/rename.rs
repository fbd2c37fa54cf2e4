//! A copy of a declaration under another name.

use serde_json::Value;

use crate::{document, problem::Faults};

/// The text with another `name` and `version`, and with its comments and layout. `None` if it has no such keys.
pub fn renamed(text: &str, name: &str, version: &str) -> Option<String> {
    let text = document::without_byte_order_mark(text);
    let root = document::parse(text, &mut Faults::default())?;
    let mut edits = [(root.entry("name")?.value.place, name), (root.entry("version")?.value.place, version)];
    edits.sort_by_key(|(place, _)| std::cmp::Reverse(*place));
    edits.into_iter().try_fold(text.to_owned(), |text, (place, value)| {
        let old = text.get(place.start..place.end)?.trim_end();
        let new = if old.starts_with('"') { Value::from(value).to_string() } else { value.to_owned() };
        Some([text.get(..place.start)?, &new, text.get(place.start + old.len()..)?].concat())
    })
}
