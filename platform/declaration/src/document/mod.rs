//! A YAML or JSON file as one tree that remembers where each part was written.

mod json;
mod outline;
mod yaml;

use std::{cell::OnceCell, collections::BTreeMap};

use serde_json::Value;

pub use self::outline::Outline;
use crate::problem::{Faults, Place};

/// The largest file, and the largest canonical form, in bytes.
pub(crate) const MAX_BYTES: usize = 1 << 20;
/// Each part repeats the keys above it in its path, so one with a longer path counts as its parent.
pub(crate) const MAX_PATH_BYTES: usize = 512;
/// Leaves room for an ABI with deeply nested tuples.
const MAX_DEPTH: usize = 64;
/// RFC 8785 writes numbers as doubles, which hold every integer up to this one.
const MAX_EXACT_INTEGER: u64 = 1 << 53;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) place: Place,
    pub(crate) content: Content,
    /// The value as the checker understood it, so that `2` and `"2"` share a digest where they mean the same.
    spelling: OnceCell<Value>,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    /// Null, a boolean, a small integer or text; never a float.
    Scalar(Value),
    List(Vec<Node>),
    Mapping(Mapping),
}

/// Sorted, because the canonical form forgets the order of keys and must mean the same.
pub(crate) type Mapping = BTreeMap<String, Entry>;

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) key_place: Place,
    pub(crate) value: Node,
}

/// Reads a file. There is no tree if a fault leaves the rest unreadable.
pub(crate) fn parse(text: &str, faults: &mut Faults) -> Option<Node> {
    if text.len() > MAX_BYTES {
        return too_large("the file is", faults);
    }
    // The YAML parser refuses some valid JSON, such as surrogate escapes, and a canonical form must always read back.
    match serde_json::from_str(text) {
        Ok(root) => json::read(text, root, 0, faults),
        Err(_) => yaml::read(text, faults),
    }
}

/// Places count from after it.
pub(crate) fn without_byte_order_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub(crate) fn too_large<T>(subject: &str, faults: &mut Faults) -> Option<T> {
    let message = format!("{subject} larger than {}", inquest_policies::Size(MAX_BYTES as u64));
    faults.reject(Place::default(), message, "shorten it; a call needs only its own function from an ABI")
}

fn too_deep<T>(place: Place, faults: &mut Faults) -> Option<T> {
    faults.reject(place, format!("lists and mappings are nested more than {MAX_DEPTH} deep"), "flatten this value")
}

/// The value of a scalar written without quotes.
pub(crate) fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" => Value::Null,
        "true" => true.into(),
        "false" => false.into(),
        _ => match text.parse::<i64>() {
            Ok(number) if number.unsigned_abs() <= MAX_EXACT_INTEGER && number.to_string() == text => number.into(),
            _ => text.into(),
        },
    }
}

fn insert(mapping: &mut Mapping, key: Node, value: Node, faults: &mut Faults) {
    let name = match key.content {
        Content::Scalar(Value::String(name)) => name,
        Content::Scalar(other) => other.to_string(),
        _ => return faults.add(key.place, "a key must be text", "write `key: value`"),
    };
    if mapping.contains_key(&name) {
        return faults.add(key.place, format!("the key `{name}` appears twice"), "remove one, or merge the two");
    }
    mapping.insert(name, Entry { key_place: key.place, value });
}

impl Node {
    pub(crate) fn new(place: Place, content: Content) -> Self {
        Self { place, content, spelling: OnceCell::new() }
    }

    /// The entry of this key, if it is a mapping that has one.
    pub(crate) fn entry(&self, key: &str) -> Option<&Entry> {
        if let Content::Mapping(entries) = &self.content { entries.get(key) } else { None }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Null))
    }

    /// Sets how the canonical form writes this node. Reading that spelling must give the same spelling again.
    pub(crate) fn respell(&self, value: Value) {
        self.spelling.get_or_init(|| value);
    }

    pub(crate) fn to_json(&self) -> Value {
        match (self.spelling.get(), &self.content) {
            (Some(value), _) | (None, Content::Scalar(value)) => value.clone(),
            (None, Content::List(elements)) => elements.iter().map(Self::to_json).collect(),
            (None, Content::Mapping(entries)) => {
                entries.iter().map(|(key, entry)| (key.clone(), entry.value.to_json())).collect()
            }
        }
    }
}
