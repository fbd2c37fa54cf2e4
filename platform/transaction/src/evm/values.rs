//! Holds JSON values to Solidity types, and gives each its one spelling.

use alloy::{
    dyn_abi::DynSolType,
    primitives::{Address, I256, Sign, U160, U256},
};
use serde_json::{Map, Value};

use crate::{
    error::{Result, refuse},
    fields::{address, bytes, flag, mismatch, number},
    json,
};

/// Bounds how deep arrays nest. Seaport's largest bulk order has 87 characters.
const MAX_TYPE_CHARS: usize = 128;

/// Who wrote the values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    TypedData,
    /// Safe's Transaction Builder, whose values are the text of a form's fields.
    Builder,
}

pub(super) fn normalise(ty: &DynSolType, value: &Value, dialect: Dialect) -> Result<Value> {
    let is_form = dialect == Dialect::Builder;
    let is_compound = !matches!(ty, DynSolType::String | DynSolType::Bytes)
        && value.as_str().is_some_and(|text| text.trim_start().starts_with('['));
    match (ty, value) {
        (_, Value::Null) => refuse("it has no value"),
        (_, Value::String(text)) if is_form && is_compound => normalise(ty, &json::parse(text)?, dialect),
        (DynSolType::Bool, Value::String(_) | Value::Number(_)) if is_form => {
            match value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase()).as_str() {
                "true" | "1" => Ok(true.into()),
                "false" | "0" => Ok(false.into()),
                _ => mismatch("true or false", value),
            }
        }
        // Some wallets sign the text "false" as true.
        (DynSolType::Bool, _) => flag(value).map(Value::from),
        (DynSolType::Uint(bits), _) => match number::<U256>(value)? {
            number if number.bit_len() <= *bits => Ok(number.to_string().into()),
            number => refuse(format!("{number} does not fit in a {ty}")),
        },
        (DynSolType::Int(bits), _) => signed(value, *bits).map(|number| number.to_string().into()),
        (DynSolType::Address, _) => any_address(value).map(|address| address.to_string().into()),
        (DynSolType::FixedBytes(length), _) => match bytes(value)? {
            bytes if bytes.len() == *length => Ok(bytes.to_string().into()),
            bytes => refuse(format!("expected {length} bytes, found {}", bytes.len())),
        },
        (DynSolType::Bytes | DynSolType::Function, _) => bytes(value).map(|bytes| bytes.to_string().into()),
        (DynSolType::String, Value::String(_)) => Ok(value.clone()),
        (DynSolType::String, Value::Number(number)) if !number.is_f64() => Ok(number.to_string().into()),
        (DynSolType::Array(inner), Value::Array(elements)) => each(std::iter::repeat(&**inner), elements, dialect),
        (DynSolType::FixedArray(inner, length), Value::Array(elements)) if elements.len() == *length => {
            each(std::iter::repeat(&**inner), elements, dialect)
        }
        (DynSolType::Tuple(types), Value::Array(elements)) if elements.len() == types.len() => {
            each(types.iter(), elements, dialect)
        }
        (DynSolType::CustomStruct { prop_names, tuple, .. }, Value::Array(elements))
            if is_form && elements.len() == tuple.len() =>
        {
            normalise(ty, &prop_names.iter().cloned().zip(elements.iter().cloned()).collect(), dialect)
        }
        (DynSolType::CustomStruct { prop_names, tuple, .. }, Value::Object(fields)) => {
            let field = |(name, ty): (&String, _)| {
                let value = normalise(ty, fields.get(name).unwrap_or(&Value::Null), dialect);
                Ok((name.clone(), value.map_err(|error| error.within(name))?))
            };
            prop_names.iter().zip(tuple).map(field).collect::<Result<Map<_, _>>>().map(Value::from)
        }
        (_, Value::Array(elements)) => refuse(format!("a list of {} is no {ty}", elements.len())),
        _ => mismatch(&ty.to_string(), value),
    }
}

/// Refuses a `type`, anywhere below `value`, that would exhaust the stack.
pub(super) fn check_type_names(value: &Value) -> Result<()> {
    match value {
        Value::Object(fields)
            if fields.get("type").and_then(Value::as_str).is_some_and(|name| name.len() > MAX_TYPE_CHARS) =>
        {
            refuse(format!("a type's name is too long: the limit is {MAX_TYPE_CHARS} characters"))
        }
        Value::Object(fields) => fields.values().try_for_each(check_type_names),
        Value::Array(elements) => elements.iter().try_for_each(check_type_names),
        _ => Ok(()),
    }
}

/// Wallets also sign an address that is written in decimal, which drainers use to get past scanners.
pub(super) fn any_address(value: &Value) -> Result<Address> {
    let is_decimal = value
        .as_str()
        .map_or(value.is_u64(), |text| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()));
    if !is_decimal {
        return address(value);
    }
    U160::checked_from_limbs_slice(number::<U256>(value)?.as_limbs())
        .map(Address::from)
        .map_or_else(|| refuse("this is too large for an address"), Ok)
}

fn each<'a>(types: impl Iterator<Item = &'a DynSolType>, elements: &[Value], dialect: Dialect) -> Result<Value> {
    let element = |(index, (ty, value)): (usize, _)| normalise(ty, value, dialect).map_err(|error| error.within(index));
    types.zip(elements).enumerate().map(element).collect()
}

fn signed(value: &Value, bits: usize) -> Result<I256> {
    let written = value.as_i64().map(|number| number.to_string());
    let (sign, magnitude) = match written.as_deref().or(value.as_str()).and_then(|text| text.trim().strip_prefix('-')) {
        Some(digits) => (Sign::Negative, number(&digits.into())?),
        None => (Sign::Positive, number(value)?),
    };
    let number = I256::checked_from_sign_and_abs(sign, magnitude).filter(|number| number.bits() as usize <= bits);
    number.map_or_else(|| refuse(format!("the number does not fit in an int{bits}")), Ok)
}
