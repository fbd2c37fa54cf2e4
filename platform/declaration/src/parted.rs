//! Arguments that reach their tool with the written text and the run's values still apart.

use serde::Deserialize;
use serde_json::Value;

use crate::{Expression, Segment};

/// An argument of a parameter that is [in parts](crate::Parameter::in_parts).
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parted {
    /// It was written as text.
    Parts(Vec<Part>),
    /// It was one reference, a list, a mapping or another value.
    Value(Value),
}

/// A piece of such a text.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Part {
    /// What the creator wrote.
    Written(String),
    /// What a reference gave, which the tool must encode for its place.
    Given {
        /// Null before the run.
        value: Value,
    },
}

impl Expression {
    /// An expression whose value reads as a [`Parted`].
    pub(crate) fn into_parts(self) -> Self {
        let tagged = |tag: &str, inner| Self::Record([(tag.to_owned(), inner)].into());
        let part = |segment| match segment {
            Segment::Text(text) => Self::Literal(text.into()),
            Segment::Reference(reference) => tagged("value", Self::Reference(reference)),
        };
        match self {
            Self::Text(template) => tagged("parts", Self::List(template.segments.into_iter().map(part).collect())),
            Self::Literal(Value::String(_)) => tagged("parts", Self::List(vec![self])),
            _ => tagged("value", self),
        }
    }
}
