//! Builds the tree from JSON. Raw values keep each number's digits and tell where it stands.

use std::fmt;

use serde::{
    Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{Content, MAX_DEPTH, Mapping, Node, insert, plain, too_deep};
use crate::problem::{Faults, Place};

/// `raw` must borrow from `text`.
pub(super) fn read(text: &str, raw: &RawValue, depth: usize, faults: &mut Faults) -> Option<Node> {
    let raw = raw.get();
    let start = raw.as_ptr().addr() - text.as_ptr().addr();
    let place = Place { start, end: start + raw.len() };
    if depth > MAX_DEPTH {
        return too_deep(place, faults);
    }
    let content = match raw.as_bytes().first() {
        Some(b'{') => {
            let mut mapping = Mapping::new();
            for (key, value) in valid(serde_json::Deserializer::from_str(raw).deserialize_map(Pairs), place, faults)? {
                let (key, value) = (read(text, key, depth + 1, faults)?, read(text, value, depth + 1, faults)?);
                insert(&mut mapping, key, value, faults);
            }
            Content::Mapping(mapping)
        }
        Some(b'[') => {
            let elements: Vec<&RawValue> = valid(serde_json::from_str(raw), place, faults)?;
            Content::List(elements.into_iter().map(|raw| read(text, raw, depth + 1, faults)).collect::<Option<_>>()?)
        }
        Some(b'"') => Content::Scalar(valid(serde_json::from_str(raw), place, faults)?),
        _ => Content::Scalar(plain(raw)),
    };
    Some(Node::new(place, content))
}

/// The syntax has been checked, which leaves escapes that name no character.
fn valid<T>(result: serde_json::Result<T>, place: Place, faults: &mut Faults) -> Option<T> {
    result
        .ok()
        .or_else(|| faults.reject(place, "a \\u escape here is half of a surrogate pair", "write the character itself"))
}

/// Collects an object's members, repeated keys included.
struct Pairs;

impl<'de> Visitor<'de> for Pairs {
    type Value = Vec<(&'de RawValue, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose()).collect()
    }
}
