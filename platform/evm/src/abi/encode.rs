use alloy::{
    dyn_abi::{DynSolType, DynSolValue},
    primitives::{Address, B256, Bytes, I256, Sign},
};
use inquest_declaration::{ValueType, parse_integer};
use inquest_gateway::{address_in_word, addresses_in_bytes};
use serde_json::Value;

use super::{Field, Kind};

/// Turns JSON into ABI values, and notes the addresses that pass through.
#[derive(Debug)]
pub(crate) struct Encoder {
    nulls: Nulls,
    /// Address arguments, and address-shaped words in `bytes` arguments.
    pub(crate) mentions: Vec<Address>,
    /// Whether an argument is `bytes` that a contract could execute or pass on.
    pub(crate) carries_bytes: bool,
}

/// What a null argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nulls {
    /// A reference whose value only the run will know.
    AreUnknownYet,
    /// A mistake.
    AreErrors,
}

impl Encoder {
    pub(crate) fn new(nulls: Nulls) -> Self {
        Self { nulls, mentions: Vec::new(), carries_bytes: false }
    }

    /// Encodes a list of values, or a mapping by the fields' names.
    pub(crate) fn fields(&mut self, fields: &[Field], values: &Value) -> Result<Vec<DynSolValue>, String> {
        let values: Vec<&Value> = match values {
            Value::Null if self.nulls == Nulls::AreUnknownYet => return Ok(Vec::new()),
            Value::Array(values) => values.iter().collect(),
            Value::Object(named) if named.len() == fields.len() => {
                let by_name = |(position, field): (usize, &Field)| {
                    let key = if field.name.is_empty() { position.to_string() } else { field.name.clone() };
                    named.get(&key).ok_or_else(|| format!("`{key}` is missing"))
                };
                fields.iter().enumerate().map(by_name).collect::<Result<_, _>>()?
            }
            Value::Object(named) => named.values().collect(),
            single => vec![single],
        };
        if values.len() != fields.len() {
            return Err(format!(
                "{} takes {} values, not {}",
                Kind::Tuple(fields.to_vec()).name(),
                fields.len(),
                values.len()
            ));
        }
        let encode = |(position, (field, value)): (usize, (&Field, &Value))| {
            self.value(&field.kind, value)
                .map_err(|cause| format!("value {} ({}): {cause}", position + 1, field.kind.name()))
        };
        fields.iter().zip(values).enumerate().map(encode).collect()
    }

    pub(crate) fn value(&mut self, kind: &Kind, value: &Value) -> Result<DynSolValue, String> {
        match (kind, value) {
            (_, Value::Null) if self.nulls == Nulls::AreUnknownYet => Ok(DynSolValue::Bool(false)),
            (Kind::Scalar(scalar), _) => self.scalar(scalar, value),
            (Kind::Tuple(fields), _) => self.fields(fields, value).map(DynSolValue::Tuple),
            (Kind::Array(_, Some(length)), Value::Array(elements)) if elements.len() != *length => {
                Err(format!("it needs {length} elements, not {}", elements.len()))
            }
            (Kind::Array(element, length), Value::Array(elements)) => {
                let elements = elements.iter().map(|value| self.value(element, value)).collect::<Result<_, _>>()?;
                Ok(if length.is_some() { DynSolValue::FixedArray(elements) } else { DynSolValue::Array(elements) })
            }
            (Kind::Array(..), _) => Err("it needs a list".into()),
        }
    }

    fn scalar(&mut self, scalar: &DynSolType, value: &Value) -> Result<DynSolValue, String> {
        let text = |value_type: ValueType| {
            value_type.normalise(value).map(|value| value.as_str().unwrap_or_default().to_owned())
        };
        let bytes = |length: Option<usize>| match text(ValueType::Bytes)?.parse::<Bytes>() {
            Ok(bytes) if length.is_none_or(|length| length == bytes.len()) => Ok(bytes),
            _ => Err(format!("it needs exactly {} bytes", length.unwrap_or_default())),
        };
        let out_of_range = || "the number does not fit".to_owned();
        Ok(match scalar {
            DynSolType::Bool => DynSolValue::Bool(ValueType::Boolean.normalise(value)? == true),
            DynSolType::String => DynSolValue::String(text(ValueType::String)?),
            DynSolType::Address => {
                let address = text(ValueType::Address)?.parse().map_err(|_| "it is not an EVM address")?;
                self.mentions.push(address);
                DynSolValue::Address(address)
            }
            DynSolType::Uint(bits) => {
                let number = parse_integer(value)?;
                (number.bit_len() <= *bits).then_some(DynSolValue::Uint(number, *bits)).ok_or_else(out_of_range)?
            }
            DynSolType::Int(bits) => {
                let written = text(ValueType::String)?;
                let (sign, digits) = written
                    .trim()
                    .strip_prefix('-')
                    .map_or((Sign::Positive, written.as_str()), |digits| (Sign::Negative, digits));
                let number = I256::checked_from_sign_and_abs(sign, parse_integer(&digits.into())?);
                DynSolValue::Int(
                    number.filter(|number| super::decode::fits_signed(*number, *bits)).ok_or_else(out_of_range)?,
                    *bits,
                )
            }
            DynSolType::Bytes => {
                let bytes = bytes(None)?;
                self.mentions.extend(addresses_in_bytes(&bytes));
                self.carries_bytes |= !bytes.is_empty();
                DynSolValue::Bytes(bytes.into())
            }
            DynSolType::FixedBytes(length) => {
                let bytes = bytes(Some(*length))?;
                let word = B256::right_padding_from(&bytes);
                self.mentions.extend(
                    Address::try_from(bytes.as_ref()).ok().or(address_in_word(&word).filter(|_| *length == 32)),
                );
                DynSolValue::FixedBytes(word, *length)
            }
            // What is left is `function`: an address and a selector.
            _ => {
                let bytes = bytes(Some(24))?;
                self.mentions.extend(bytes.first_chunk::<20>().map(Address::from));
                DynSolValue::FixedBytes(B256::right_padding_from(&bytes), 24)
            }
        })
    }
}
