use alloy::hex;
use inquest_policies::{Subject, describe_value, parse_decimal, parse_integer, strip_hex_prefix};
use inquest_transaction::Submission;
use serde_json::Value;

/// The type of an input, an argument or a result's field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    /// An address of either family.
    Address,
    /// Any text.
    String,
    /// `true` or `false`.
    Boolean,
    /// An exact decimal number, with a sign and a fraction if need be.
    Number,
    /// A whole number from 0 to 2^256 - 1.
    Uint256,
    /// Thirty-two bytes in hex, such as a transaction hash.
    Bytes32,
    /// Any number of bytes in hex.
    Bytes,
    /// A transaction of either family, in any form that `inquest inspect` reads. It loses its signatures.
    Transaction,
    /// Any value, lists and records included. Only tools' parameters have this type.
    Any,
}

impl ValueType {
    /// Its name in declarations.
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::String => "string",
            Self::Boolean => "boolean",
            Self::Number => "number",
            Self::Uint256 => "uint256",
            Self::Bytes32 => "bytes32",
            Self::Bytes => "bytes",
            Self::Transaction => "transaction",
            Self::Any => "any",
        }
    }

    /// Checks a value, and gives it in the type's one spelling. The error names the cause.
    pub fn normalise(self, value: &Value) -> Result<Value, String> {
        match (self, value) {
            (_, Value::Null) => Err(self.mismatch(value)),
            (Self::Any, _) | (Self::String, Value::String(_)) | (Self::Boolean, Value::Bool(_)) => Ok(value.clone()),
            (Self::String, Value::Number(_) | Value::Bool(_)) => Ok(value.to_string().into()),
            (Self::Address, Value::String(text)) => match text.parse::<Subject>() {
                Ok(subject) => Ok(subject.address.to_string().into()),
                Err(error) => Err(error.to_string()),
            },
            (Self::Boolean, Value::String(text)) => match text.trim().to_ascii_lowercase().as_str() {
                "true" | "yes" => Ok(true.into()),
                "false" | "no" => Ok(false.into()),
                _ => Err(format!("{text:?} is neither true nor false")),
            },
            (Self::Uint256, _) => parse_integer(value).map(|number| number.to_string().into()),
            (Self::Number, _) => parse_decimal(value).map(Value::from),
            (Self::Bytes, Value::String(text)) => {
                // Without the prefix, a decimal number would pass for other bytes.
                let digits = strip_hex_prefix(text.trim()).ok_or("bytes are written in hex and start with 0x")?;
                normalise_hex(digits, None)
            }
            (Self::Bytes32, Value::String(text)) => {
                normalise_hex(strip_hex_prefix(text.trim()).unwrap_or(text.trim()), Some(64))
            }
            (Self::Transaction, _) => {
                Submission::from_value(value).map(|submission| submission.to_value()).map_err(|error| error.message)
            }
            _ => Err(self.mismatch(value)),
        }
    }

    /// What its values are, in words that fit in a sentence.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Address => "an address",
            Self::String => "text",
            Self::Boolean => "a boolean",
            Self::Number => "a number",
            Self::Uint256 => "a whole number",
            Self::Bytes32 => "32 bytes in hex",
            Self::Bytes => "bytes in hex",
            Self::Transaction => "a transaction",
            Self::Any => "a value",
        }
    }

    /// How to write one of its values.
    pub(crate) fn hint(self) -> &'static str {
        match self {
            Self::Address => "copy the whole address from its source",
            Self::String => "write one piece of text",
            Self::Boolean => "write true or false",
            Self::Number => "write a number, like 12, -0.5 or 1e18",
            Self::Uint256 => "write a whole number, like 1000, 1e18 or 0xff",
            Self::Bytes32 => "write 0x and 64 hex digits",
            Self::Bytes => "write 0x and two hex digits for each byte",
            Self::Transaction => "write a request with `from`, `to` and `data`, raw bytes, or a hash",
            Self::Any => "give it a value, or remove the key",
        }
    }

    pub(crate) fn mismatch(self, value: &Value) -> String {
        format!("expected {}, found {}", self.noun(), describe_value(value))
    }
}

fn normalise_hex(digits: &str, length: Option<usize>) -> Result<Value, String> {
    if let Some(stray) = digits.chars().find(|character| !character.is_ascii_hexdigit()) {
        return Err(format!("{stray:?} is not a hex digit"));
    }
    if let Some(length) = length.filter(|length| *length != digits.len()) {
        return Err(format!("expected {length} hex digits, found {}", digits.len()));
    }
    let bytes = hex::decode(digits).map_err(|_| format!("the number of hex digits is odd: {}", digits.len()))?;
    Ok(hex::encode_prefixed(bytes).into())
}
