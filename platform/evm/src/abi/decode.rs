use alloy::{
    dyn_abi::{DynSolType, DynSolValue},
    hex,
    primitives::{Address, B256, I256, U256},
};
use inquest_declaration::{Shape, ValueType};
use inquest_gateway::Log;
use serde_json::{Map, Value};

use super::{Field, Kind, Signature};

/// Decoded values by name, with whole numbers as decimal strings.
#[derive(Debug, Default)]
pub(crate) struct Decoded {
    pub(crate) values: Map<String, Value>,
    /// Every value of type `address` among them.
    pub(crate) addresses: Vec<Address>,
}

/// Decodes a function's results. `None` if the data is not of these types, out-of-range values included.
pub(crate) fn decode_values(fields: &[Field], data: &[u8]) -> Option<Decoded> {
    let mut decoded = Decoded::default();
    for (position, (field, value)) in fields.iter().zip(decode_sequence(fields.iter(), data)?).enumerate() {
        let value = decoded.convert(&field.kind, &value)?;
        decoded.values.insert(result_key(fields, position), value);
    }
    Some(decoded)
}

/// Decodes a log. An indexed string, array or tuple is only its hash. `None` if the log is another event's.
pub(crate) fn decode_event(event: &Signature, log: &Log) -> Option<Decoded> {
    let mut topics = log.topics.iter().skip(usize::from(!event.is_anonymous));
    let mut in_data = decode_sequence(event.inputs.iter().filter(|field| !field.is_indexed), &log.data)?.into_iter();
    let mut decoded = Decoded::default();
    for (position, field) in event.inputs.iter().enumerate() {
        let value = match &field.kind {
            kind if !field.is_indexed => decoded.convert(kind, &in_data.next()?)?,
            Kind::Scalar(scalar) if !scalar.is_dynamic() => decoded.word(scalar, *topics.next()?)?,
            _ => topics.next()?.to_string().into(),
        };
        decoded.values.insert(result_key(&event.inputs, position), value);
    }
    topics.next().is_none().then_some(decoded)
}

/// The structure of what [`decode_values`] gives.
pub(crate) fn shape_of(fields: &[Field]) -> Shape {
    Shape::Record(
        fields.iter().enumerate().map(|(position, field)| (result_key(fields, position), shape(&field.kind))).collect(),
    )
}

pub(super) fn fits_signed(number: I256, bits: usize) -> bool {
    let rest = number.asr(bits - 1);
    rest == I256::ZERO || rest == I256::MINUS_ONE
}

fn decode_sequence<'a>(fields: impl Iterator<Item = &'a Field>, data: &[u8]) -> Option<Vec<DynSolValue>> {
    let types: Vec<_> = fields.map(|field| as_words(&field.kind)).collect();
    if types.is_empty() {
        return Some(Vec::new());
    }
    match DynSolType::Tuple(types).abi_decode_sequence(data) {
        Ok(DynSolValue::Tuple(values)) => Some(values),
        _ => None,
    }
}

/// alloy truncates a word that is too large for its type, which would turn any number into an address.
/// So words are decoded whole, and checked here.
fn as_words(kind: &Kind) -> DynSolType {
    match kind {
        Kind::Scalar(DynSolType::Bytes | DynSolType::String) => DynSolType::Bytes,
        Kind::Scalar(_) => DynSolType::FixedBytes(32),
        Kind::Array(element, None) => DynSolType::Array(Box::new(as_words(element))),
        Kind::Array(element, Some(length)) => DynSolType::FixedArray(Box::new(as_words(element)), *length),
        Kind::Tuple(fields) => DynSolType::Tuple(fields.iter().map(|field| as_words(&field.kind)).collect()),
    }
}

impl Decoded {
    fn convert(&mut self, kind: &Kind, value: &DynSolValue) -> Option<Value> {
        match kind {
            Kind::Scalar(DynSolType::Bytes) => Some(hex::encode_prefixed(value.as_bytes()?).into()),
            Kind::Scalar(DynSolType::String) => Some(String::from_utf8_lossy(value.as_bytes()?).into()),
            Kind::Scalar(scalar) => self.word(scalar, value.as_word()?),
            Kind::Array(element, _) => {
                value.as_array().or(value.as_fixed_array())?.iter().map(|value| self.convert(element, value)).collect()
            }
            Kind::Tuple(fields) => {
                let convert = |(position, (field, value)): (usize, (&Field, _))| {
                    Some((tuple_key(fields, position), self.convert(&field.kind, value)?))
                };
                fields.iter().zip(value.as_tuple()?).enumerate().map(convert).collect()
            }
        }
    }

    fn word(&mut self, scalar: &DynSolType, word: B256) -> Option<Value> {
        let number = U256::from_be_bytes(word.0);
        match scalar {
            DynSolType::Bool => (number.bit_len() <= 1).then(|| (!number.is_zero()).into()),
            DynSolType::Uint(bits) => (number.bit_len() <= *bits).then(|| number.to_string().into()),
            DynSolType::Int(bits) => {
                fits_signed(I256::from_raw(number), *bits).then(|| I256::from_raw(number).to_string().into())
            }
            DynSolType::Address => (number.bit_len() <= 160).then(|| {
                self.addresses.push(Address::from_word(word));
                Address::from_word(word).to_string().into()
            }),
            DynSolType::FixedBytes(length) => leading_bytes(word, *length),
            // What is left is `function`: an address and a selector.
            _ => leading_bytes(word, 24),
        }
    }
}

fn leading_bytes(word: B256, length: usize) -> Option<Value> {
    let (bytes, padding) = word.split_at_checked(length)?;
    padding.iter().all(|byte| *byte == 0).then(|| hex::encode_prefixed(bytes).into())
}

fn shape(kind: &Kind) -> Shape {
    match kind {
        Kind::Scalar(DynSolType::Bool) => ValueType::Boolean.into(),
        Kind::Scalar(DynSolType::Uint(_)) => ValueType::Uint256.into(),
        Kind::Scalar(DynSolType::Int(_)) => ValueType::Number.into(),
        Kind::Scalar(DynSolType::Address) => ValueType::Address.into(),
        Kind::Scalar(DynSolType::String) => ValueType::String.into(),
        Kind::Scalar(DynSolType::FixedBytes(32)) => ValueType::Bytes32.into(),
        Kind::Scalar(_) => ValueType::Bytes.into(),
        Kind::Array(element, _) => Shape::list(shape(element)),
        Kind::Tuple(fields) => Shape::Record(
            fields
                .iter()
                .enumerate()
                .map(|(position, field)| (tuple_key(fields, position), shape(&field.kind)))
                .collect(),
        ),
    }
}

/// A result's ABI name, else `value`, or `value_0` and so on among several.
fn result_key(fields: &[Field], position: usize) -> String {
    own_name(fields, position)
        .unwrap_or_else(|| if fields.len() == 1 { "value".into() } else { format!("value_{position}") })
}

/// A field's name, else its position.
fn tuple_key(fields: &[Field], position: usize) -> String {
    own_name(fields, position).unwrap_or_else(|| position.to_string())
}

/// A name that an earlier field has too would hide that field, so it does not count.
fn own_name(fields: &[Field], position: usize) -> Option<String> {
    let name = &fields.get(position)?.name;
    (!name.is_empty() && fields.iter().position(|field| field.name == *name) == Some(position)).then(|| name.clone())
}
