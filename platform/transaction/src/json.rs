//! JSON as people paste it, which is often an object printed by JavaScript or Python.

use std::{fmt, sync::LazyLock};

use regex::{Captures, Regex};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, error::Category};

use crate::error::{Result, refuse};

/// Strings in three kinds of quotes, comments, a class's name before its object, bare words, and a comma that ends a list.
const TOKENS: &str =
    r#"(?s)"(?:[^"\\]|\\.)*"|'[^'\\]*'|“[^”]*”|//[^\n]*|[A-Z][A-Za-z]+ \{|[A-Za-z0-9_$.+-]+|,[ \t\r\n]*[}\]]|\u{a0}"#;

/// Reads a document. A number that is not a small whole one stays text, and a key that comes twice is an error.
pub(crate) fn parse(text: &str) -> Result<Value> {
    #[expect(clippy::expect_used, reason = "the pattern is a constant, and every test uses it")]
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(TOKENS).expect("the pattern is valid"));
    let strict = PATTERN.replace_all(text, |found: &Captures<'_>| strict_token(found.get_match().as_str()));
    match serde_json::from_str(&strict) {
        Ok(Unambiguous(value)) => Ok(value),
        Err(error) if error.classify() == Category::Eof => refuse("the JSON is cut off"),
        Err(_) if !text.trim_end().ends_with(['}', ']']) => refuse("the JSON is cut off, or other text follows it"),
        Err(error) => {
            // The added quotes have moved the columns.
            let cause = error.to_string();
            refuse(format!(
                "the JSON is malformed: {}",
                cause.rsplit_once(" column ").map_or(&*cause, |(head, _)| head)
            ))
        }
    }
}

fn strict_token(token: &str) -> String {
    let quoted = |text: &str| Value::from(text).to_string();
    match token {
        "true" | "True" => "true".into(),
        "false" | "False" => "false".into(),
        "null" | "None" | "undefined" => "null".into(),
        _ if token == "\u{a0}" || token.starts_with("//") => " ".into(),
        // Mail and terminals wrap long call data.
        _ if token.starts_with("\"0x") => token.replace(['\r', '\n'], ""),
        _ if token.starts_with('"') => token.into(),
        _ if token.starts_with(['\'', '“']) => quoted(token.trim_matches(['\'', '“', '”'])),
        _ if token.ends_with('{') => "{".into(),
        _ if token.starts_with(',') => token.trim_start_matches(',').into(),
        _ if token.parse::<u64>().is_ok_and(|number| number.to_string() == token) => token.into(),
        _ => quoted(token),
    }
}

/// Parsers disagree on which of two equal keys counts, so a wallet might sign what we did not show.
struct Unambiguous(Value);

impl<'de> Deserialize<'de> for Unambiguous {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(Builder).map(Self)
    }
}

struct Builder;

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> std::result::Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> std::result::Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> std::result::Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> std::result::Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose()).map(|next| next.map(|Unambiguous(v)| v)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> std::result::Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some((key, Unambiguous(value))) = access.next_entry::<String, _>()? {
            if object.contains_key(&key) {
                return Err(A::Error::custom(format!("`{key:.40}` is given twice")));
            }
            object.insert(key, value);
        }
        Ok(object.into())
    }
}
