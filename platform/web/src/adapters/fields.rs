//! Tables that give both a result's type and the way to it from a source's reply, so that the two cannot differ.

use inquest_declaration::{Shape, ValueType};
use inquest_engine::text;
use inquest_policies::Address;
use serde_json::{Map, Value};

/// The type of a part of a reply. Numbers arrive as decimal text.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    /// A value in the type's one spelling.
    Plain(ValueType),
    /// Words that a stranger chose, bounded.
    Text,
    /// An address, or null for what explorers write in its place, such as `GENESIS`.
    Party,
    /// A time in milliseconds, given in seconds.
    Milliseconds,
    /// Whether an error flag is `0`.
    NoError,
    /// The first four bytes of call data.
    Selector,
    /// The length of a list.
    Count,
    Record(&'static [Field]),
}

pub(super) const ADDRESS: Kind = Kind::Plain(ValueType::Address);
pub(super) const BOOLEAN: Kind = Kind::Plain(ValueType::Boolean);
pub(super) const HASH: Kind = Kind::Plain(ValueType::Bytes32);
pub(super) const INTEGER: Kind = Kind::Plain(ValueType::Uint256);
pub(super) const NUMBER: Kind = Kind::Plain(ValueType::Number);

/// One field of a result.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    name: &'static str,
    /// Its place in the reply, as a JSON pointer.
    pointer: &'static str,
    kind: Kind,
    is_required: bool,
}

/// A field without which the reply is not what was asked for.
pub(super) const fn required(name: &'static str, pointer: &'static str, kind: Kind) -> Field {
    Field { name, pointer, kind, is_required: true }
}

/// A field that is null where the source leaves it out or empty.
pub(super) const fn optional(name: &'static str, pointer: &'static str, kind: Kind) -> Field {
    Field { name, pointer, kind, is_required: false }
}

impl Kind {
    pub(super) fn shape(&self) -> Shape {
        match self {
            Self::Plain(value_type) => (*value_type).into(),
            Self::Text => ValueType::String.into(),
            Self::Party => ValueType::Address.into(),
            Self::Milliseconds | Self::Count => ValueType::Uint256.into(),
            Self::NoError => ValueType::Boolean.into(),
            Self::Selector => ValueType::Bytes.into(),
            Self::Record(fields) => Shape::record(fields.iter().map(|field| (field.name, field.kind.shape()))),
        }
    }

    /// The error names the field and the cause.
    pub(super) fn read(&self, value: &Value) -> Result<Value, String> {
        let string = || value.as_str().ok_or("it is not text");
        Ok(match self {
            // A link or a prefix would pass for an address where a person gives one.
            Self::Plain(ValueType::Address) => address(string()?).ok_or("it is not an address")?,
            Self::Plain(value_type) => value_type.normalise(value).map_err(|cause| text::foreign(&cause))?,
            Self::Text => text::foreign(string()?).into(),
            Self::Party => address(string()?).unwrap_or_default(),
            Self::Milliseconds => {
                let whole = string()?.split('.').next().and_then(|whole| whole.parse::<u64>().ok());
                (whole.ok_or("it is not a time")? / 1000).to_string().into()
            }
            Self::NoError => (string()? == "0").into(),
            Self::Selector => {
                string()?.get(..10).and_then(|head| ValueType::Bytes.normalise(&head.into()).ok()).unwrap_or_default()
            }
            Self::Count => value.as_array().ok_or("it is not a list")?.len().to_string().into(),
            Self::Record(_) if !value.is_object() && !value.is_array() => return Err("it is not a record".into()),
            Self::Record(fields) => {
                fields.iter().map(|field| field.read(value)).collect::<Result<Map<_, _>, _>>()?.into()
            }
        })
    }
}

impl Field {
    fn read(&self, record: &Value) -> Result<(String, Value), String> {
        let value = match record.pointer(self.pointer).filter(|value| !value.is_null() && *value != "") {
            Some(value) => self.kind.read(value).map_err(|cause| format!("{}: {cause}", self.pointer))?,
            None if self.is_required => return Err(format!("{} is missing", self.pointer)),
            None => Value::Null,
        };
        Ok((self.name.to_owned(), value))
    }
}

/// The text at a JSON pointer.
pub(super) fn text_at<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

fn address(text: &str) -> Option<Value> {
    Some(text.parse::<Address>().ok()?.to_string().into())
}
