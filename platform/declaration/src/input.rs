//! What the user gives an agent.

use std::fmt;

use alloy::{
    dyn_abi::DynSolType,
    primitives::{I256, U256},
};
use inquest_policies::{describe_value, parse_decimal};
use regex_lite::{Regex, RegexBuilder};
use serde_json::Value;

use crate::{Shape, ValueType};

/// The most elements of one list.
pub(crate) const MAX_ELEMENTS: usize = 1000;
const MAX_TYPE_BYTES: usize = 256;
const MAX_TYPE_DEPTH: usize = 8;
const MAX_PATTERN_MEMORY: usize = 32 << 10;
/// Matching takes time in proportion to pattern and text, so both are bounded.
const MAX_MATCHED_BYTES: usize = 64 << 10;

/// One thing that the user gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// Its type.
    pub input_type: InputType,
    /// What it means; may be empty.
    pub description: String,
    /// A regular expression that must be found in its value, or in each of its elements.
    pub pattern: Option<String>,
    /// Its value when the user gives none, normalised. Null if it is optional and has no default; `None` if required.
    pub default: Option<Value>,
}

/// The type of an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InputType {
    /// A type that tools' parameters have too.
    Plain(ValueType),
    /// `uintN`, of this many bits.
    Unsigned(usize),
    /// `intN`, of this many bits.
    Signed(usize),
    /// `bytesN`, of this many bytes.
    FixedBytes(usize),
    /// One of these texts.
    Enum(Vec<String>),
    /// Elements of one type, and their number if it is fixed.
    List(Box<InputType>, Option<usize>),
    /// One element of each of these types.
    Tuple(Vec<InputType>),
}

/// One value of an input that is not a list: its type, and how it was written.
pub type Leaf = (ValueType, Value);

impl Input {
    /// Checks a value, and gives it in its type's one spelling, with its leaves. The error names the cause.
    pub fn normalise(&self, value: &Value) -> Result<(Value, Vec<Leaf>), String> {
        let mut leaves = Vec::new();
        let value = self.input_type.normalise(value, &mut leaves)?;
        if let Some(pattern) = &self.pattern {
            if value.to_string().len() > MAX_MATCHED_BYTES {
                return Err(format!("a value with a pattern can have at most {MAX_MATCHED_BYTES} bytes"));
            }
            check_pattern(&compile_pattern(pattern)?, &value)?;
        }
        Ok((value, leaves))
    }
}

pub(crate) fn compile_pattern(pattern: &str) -> Result<Regex, String> {
    let built = RegexBuilder::new(pattern).size_limit(MAX_PATTERN_MEMORY).build();
    // The library's errors have no kinds to match.
    built.map_err(|error| match error.to_string() {
        cause if cause.contains("size limit") => {
            format!("the pattern compiles to more than {}", inquest_policies::Size(MAX_PATTERN_MEMORY as u64))
        }
        cause => format!("the pattern cannot be used: {cause}"),
    })
}

fn check_pattern(pattern: &Regex, value: &Value) -> Result<(), String> {
    match value {
        Value::Array(elements) => elements.iter().try_for_each(|element| check_pattern(pattern, element)),
        Value::String(text) if !pattern.is_match(text) => Err(format!("{value} does not match the pattern {pattern}")),
        _ => Ok(()),
    }
}

impl InputType {
    /// The types that have a name of their own.
    pub(crate) const PLAIN: [ValueType; 8] = [
        ValueType::Address,
        ValueType::String,
        ValueType::Boolean,
        ValueType::Number,
        ValueType::Uint256,
        ValueType::Bytes32,
        ValueType::Bytes,
        ValueType::Transaction,
    ];

    /// The type, if it is a plain one.
    pub fn value_type(&self) -> Option<ValueType> {
        if let Self::Plain(value_type) = self { Some(*value_type) } else { None }
    }

    pub(crate) fn check_size(name: &str) -> Result<(), String> {
        if name.len() > MAX_TYPE_BYTES || name.matches(['[', '(']).count() > MAX_TYPE_DEPTH {
            return Err(format!("a type can have at most {MAX_TYPE_BYTES} characters and {MAX_TYPE_DEPTH} brackets"));
        }
        Ok(())
    }

    /// Reads a plain type, a list of one, or an ABI type.
    pub(crate) fn parse(name: &str) -> Option<Self> {
        Self::check_size(name).ok()?;
        if let Some(element) = name.strip_suffix("[]") {
            return Self::list_of(Self::parse(element)?);
        }
        let plain = Self::PLAIN.into_iter().find(|value_type| value_type.name() == name);
        plain.map(Self::Plain).or_else(|| Self::of_abi(&DynSolType::parse(name).ok()?))
    }

    /// `None` for transactions, of which a run takes one at a time.
    pub(crate) fn list_of(element: Self) -> Option<Self> {
        (element != Self::Plain(ValueType::Transaction)).then(|| Self::List(Box::new(element), None))
    }

    fn of_abi(abi: &DynSolType) -> Option<Self> {
        Some(match abi {
            DynSolType::Address => Self::Plain(ValueType::Address),
            DynSolType::Bool => Self::Plain(ValueType::Boolean),
            DynSolType::String => Self::Plain(ValueType::String),
            DynSolType::Bytes => Self::Plain(ValueType::Bytes),
            DynSolType::Uint(256) => Self::Plain(ValueType::Uint256),
            DynSolType::FixedBytes(32) => Self::Plain(ValueType::Bytes32),
            DynSolType::Uint(bits) => Self::Unsigned(*bits),
            DynSolType::Int(bits) => Self::Signed(*bits),
            DynSolType::FixedBytes(length) => Self::FixedBytes(*length),
            DynSolType::Function => Self::FixedBytes(24),
            DynSolType::Array(element) => Self::List(Box::new(Self::of_abi(element)?), None),
            DynSolType::FixedArray(element, length) => Self::List(Box::new(Self::of_abi(element)?), Some(*length)),
            DynSolType::Tuple(fields) => Self::Tuple(fields.iter().map(Self::of_abi).collect::<Option<_>>()?),
            DynSolType::CustomStruct { .. } => return None,
        })
    }

    pub(crate) fn shape(&self) -> Shape {
        match self {
            Self::List(element, _) => Shape::list(element.shape()),
            Self::Tuple(_) => Shape::list(Shape::Unknown),
            scalar => scalar.nearest_plain().into(),
        }
    }

    pub(crate) fn hint(&self) -> &'static str {
        match self {
            Self::Enum(_) => "write one of its `values`",
            Self::List(..) | Self::Tuple(_) => "write a list, like `[a, b]`",
            scalar => scalar.nearest_plain().hint(),
        }
    }

    fn nearest_plain(&self) -> ValueType {
        match self {
            Self::Plain(value_type) => *value_type,
            Self::Unsigned(_) => ValueType::Uint256,
            Self::Signed(_) => ValueType::Number,
            Self::FixedBytes(_) => ValueType::Bytes,
            Self::Enum(_) => ValueType::String,
            Self::List(..) | Self::Tuple(_) => ValueType::Any,
        }
    }

    fn normalise(&self, value: &Value, leaves: &mut Vec<Leaf>) -> Result<Value, String> {
        match self {
            Self::List(element, length) => {
                normalise_elements(std::iter::repeat(element.as_ref()), *length, value, leaves)
            }
            Self::Tuple(fields) => normalise_elements(fields.iter(), Some(fields.len()), value, leaves),
            scalar => {
                let normalised = scalar.nearest_plain().normalise(value)?;
                scalar.check_range(normalised.as_str().unwrap_or_default())?;
                leaves.push((scalar.nearest_plain(), value.clone()));
                Ok(normalised)
            }
        }
    }

    fn check_range(&self, text: &str) -> Result<(), String> {
        let fits = match self {
            Self::Unsigned(bits) => text.parse::<U256>().is_ok_and(|number| number.bit_len() <= *bits),
            Self::Signed(bits) => I256::from_dec_str(text)
                .is_ok_and(|number| [I256::ZERO, I256::MINUS_ONE].contains(&number.asr(bits - 1))),
            Self::FixedBytes(length) => text.len() == "0x".len() + 2 * length,
            Self::Enum(values) if !values.iter().any(|value| value == text) => {
                return Err(format!("{text:?} is not one of {}", values.join(", ")));
            }
            _ => true,
        };
        if fits { Ok(()) } else { Err(format!("{text} does not fit the type {self}")) }
    }
}

fn normalise_elements<'t>(
    types: impl Iterator<Item = &'t InputType>,
    length: Option<usize>,
    value: &Value,
    leaves: &mut Vec<Leaf>,
) -> Result<Value, String> {
    let elements = elements_of(value)?;
    if let Some(length) = length.filter(|length| *length != elements.len()) {
        return Err(format!("expected {length} elements, found {}", elements.len()));
    }
    if elements.len() > MAX_ELEMENTS {
        return Err(format!("the list has more than {MAX_ELEMENTS} elements"));
    }
    let normalise = |(position, (element, input_type)): (usize, (&Value, &InputType))| {
        input_type.normalise(element, leaves).map_err(|cause| format!("element {}: {cause}", position + 1))
    };
    elements.iter().zip(types).enumerate().map(normalise).collect()
}

/// A command line gives a list as text: JSON, or elements parted by commas, with or without brackets.
fn elements_of(value: &Value) -> Result<Vec<Value>, String> {
    let text = match value {
        Value::Array(elements) => return Ok(elements.clone()),
        Value::String(text) => text.trim(),
        other => return Err(format!("expected a list, found {}", describe_value(other))),
    };
    if let Ok(elements) = serde_json::from_str::<Vec<&serde_json::value::RawValue>>(text) {
        return Ok(elements.into_iter().map(|raw| unrounded(raw.get())).collect());
    }
    let inner = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    Ok(inner.split(',').filter(|_| !inner.is_empty()).map(|element| element.trim().into()).collect())
}

/// Numbers and inner lists stay text, so that no digit is lost to a double.
fn unrounded(json: &str) -> Value {
    let is_kept = json.starts_with('[') || parse_decimal(&json.into()).is_ok();
    serde_json::from_str(json).ok().filter(|_| !is_kept).unwrap_or_else(|| json.into())
}

impl fmt::Display for InputType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(value_type) => f.write_str(value_type.name()),
            Self::Unsigned(bits) => write!(f, "uint{bits}"),
            Self::Signed(bits) => write!(f, "int{bits}"),
            Self::FixedBytes(length) => write!(f, "bytes{length}"),
            Self::Enum(values) => write!(f, "enum({})", values.join("|")),
            Self::List(element, None) => write!(f, "{element}[]"),
            Self::List(element, Some(length)) => write!(f, "{element}[{length}]"),
            Self::Tuple(fields) => {
                write!(f, "({})", fields.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
            }
        }
    }
}
