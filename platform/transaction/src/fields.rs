//! The fields of a request, in the spellings of the usual libraries.

use alloy::{
    hex,
    primitives::{Address, B256, Bytes, U256},
};
use inquest_policies::{AddressError, closest, describe_value, parse_integer, strip_hex_prefix};
use serde_json::Value;

use crate::{
    SubmissionError,
    error::{Result, refuse, refuse_with},
};

/// More calls, authorizations or blobs than this fit in no block.
const MAX_LIST_LENGTH: usize = 2000;
/// A number is at most 78 digits. Longer text is not repeated in an error, as it may be a signed transaction.
const MAX_NUMBER_CHARS: usize = 100;

/// An object whose keys match in any case, with or without underscores. Null and empty text count as absent.
pub(crate) struct Fields<'a>(Vec<(&'a str, &'a Value)>);

impl<'a> Fields<'a> {
    pub(crate) fn of(value: &'a Value) -> Result<Self> {
        let Value::Object(object) = value else { return mismatch("an object", value) };
        let present = object.iter().filter(|(_, value)| !value.is_null() && value.as_str() != Some(""));
        Ok(Self(present.map(|(key, value)| (key.as_str(), value)).collect()))
    }

    /// The fields that have one of these names.
    pub(crate) fn named(&self, names: &[&str]) -> Vec<(&'a str, &'a Value)> {
        self.0.iter().copied().filter(|(key, _)| names.iter().any(|name| is_same_name(key, name))).collect()
    }

    pub(crate) fn has(&self, names: &[&str]) -> bool {
        !self.named(names).is_empty()
    }

    /// The value that these names stand for. Where several are given, they must agree.
    pub(crate) fn get<T: PartialEq>(&self, names: &[&str], read: impl Fn(&'a Value) -> Result<T>) -> Result<Option<T>> {
        let mut found: Option<(&str, T)> = None;
        for (key, value) in self.named(names) {
            let value = read(value).map_err(|error| error.within(key))?;
            if let Some((first, _)) = found.as_ref().filter(|(_, first)| *first != value) {
                return refuse_with(format!("`{first}` and `{key}` differ"), "keep only the one that is meant");
            }
            found = Some((key, value));
        }
        Ok(found.map(|(_, value)| value))
    }

    pub(crate) fn require<T: PartialEq>(&self, names: &[&str], read: impl Fn(&'a Value) -> Result<T>) -> Result<T> {
        self.get(names, read)?.map_or_else(|| refuse(format!("`{}` is missing", names.first().unwrap_or(&""))), Ok)
    }

    /// Other fields are ignored, so a misspelling of one that matters would silently change the transaction.
    pub(crate) fn refuse_misspelt(&self, names: &[&str]) -> Result<()> {
        let unknown =
            self.0.iter().filter(|(key, _)| key.len() < 40 && !names.iter().any(|name| is_same_name(key, name)));
        match unknown.filter_map(|(key, _)| Some((key, closest(key, names.iter().copied())?))).next() {
            Some((key, name)) => {
                refuse_with(format!("`{key}` is no field of a transaction; is it `{name}`?"), "correct or remove it")
            }
            None => Ok(()),
        }
    }
}

fn is_same_name(key: &str, name: &str) -> bool {
    key.bytes()
        .filter(|byte| *byte != b'_')
        .map(|byte| byte.to_ascii_lowercase())
        .eq(name.bytes().map(|byte| byte.to_ascii_lowercase()))
}

pub(crate) fn mismatch<T>(expected: &str, value: &Value) -> Result<T> {
    refuse(format!("expected {expected}, found {}", describe_value(value)))
}

pub(crate) fn text(value: &Value) -> Result<&str> {
    value.as_str().map_or_else(|| mismatch("text", value), Ok)
}

pub(crate) fn flag(value: &Value) -> Result<bool> {
    value.as_bool().map_or_else(|| mismatch("true or false", value), Ok)
}

pub(crate) fn list<'a, T>(value: &'a Value, read: impl Fn(&'a Value) -> Result<T>) -> Result<Vec<T>> {
    let Value::Array(elements) = value else { return mismatch("a list", value) };
    if elements.len() > MAX_LIST_LENGTH {
        return refuse(format!(
            "the list is too long: it has {} entries, and the limit is {MAX_LIST_LENGTH}",
            elements.len()
        ));
    }
    elements.iter().enumerate().map(|(index, element)| read(element).map_err(|error| error.within(index))).collect()
}

/// A whole number in decimal or hex, a JavaScript `123n`, or ethers 5's `BigNumber`.
pub(crate) fn number<T: TryFrom<U256>>(value: &Value) -> Result<T> {
    let value = value.get("hex").or(value.get("_hex")).unwrap_or(value);
    let number = match value.as_str().map(str::trim) {
        Some("0x") => Ok(U256::ZERO),
        Some(digits) if digits.len() > MAX_NUMBER_CHARS => {
            return refuse_with("this is too long to be a number", "the limit is 100 characters");
        }
        Some(digits) => parse_integer(&digits.strip_suffix('n').unwrap_or(digits).into()),
        None => parse_integer(value),
    };
    let hint = "write a whole number in decimal or 0x hex; amounts are in base units, such as wei";
    let number = number.or_else(|cause| refuse_with(cause, hint))?;
    T::try_from(number).or_else(|_| refuse(format!("{number} is too large")))
}

/// A chain's id, also as CAIP-2 or viem's chain object writes it.
pub(crate) fn chain_id(value: &Value) -> Result<u64> {
    match value.as_str().and_then(|text| text.strip_prefix("eip155:")) {
        Some(id) => number(&id.into()),
        None => number(value.get("id").unwrap_or(value)),
    }
}

/// An address, also inside viem's account object.
pub(crate) fn address(value: &Value) -> Result<Address> {
    let value = value.get("address").unwrap_or(value);
    match value.as_str().map_or_else(|| mismatch("an address", value), Ok)?.trim().parse() {
        Ok(inquest_policies::Address::Evm(address)) => Ok(address),
        Ok(inquest_policies::Address::Solana(_)) => refuse("this is a Solana address, not an EVM one"),
        Err(AddressError::Transaction(_)) => refuse("this is too long for an address"),
        Err(error) => refuse_with(&error, error.hint()),
    }
}

pub(crate) fn bytes(value: &Value) -> Result<Bytes> {
    if let Some(elements) = byte_list(value) {
        return Ok(elements.into());
    }
    let digits: String =
        value.as_str().map_or_else(|| mismatch("bytes in hex", value), Ok)?.split_whitespace().collect();
    from_hex(strip_hex_prefix(&digits).unwrap_or(&digits))
}

/// A list of numbers below 256, also inside Node's `Buffer` object.
pub(crate) fn byte_list(value: &Value) -> Option<Vec<u8>> {
    let is_buffer = value.get("type").is_some_and(|kind| kind == "Buffer");
    let elements = if is_buffer { value.get("data")? } else { value }.as_array()?;
    elements.iter().map(|element| element.as_u64()?.try_into().ok()).collect()
}

pub(crate) fn from_hex(digits: &str) -> Result<Bytes> {
    match digits.chars().find(|character| !character.is_ascii_hexdigit()) {
        Some('.' | '…') => refuse("the bytes are cut off: a part was replaced by dots"),
        Some('x') => refuse_with("0x comes twice, as if two values were joined", "give one at a time"),
        Some(stray) => refuse(format!("{stray:?} is not a hex digit")),
        None => hex::decode(digits).map(Bytes::from).map_err(|_| {
            SubmissionError::new(format!("the bytes are cut off: the number of hex digits is odd ({})", digits.len()))
        }),
    }
}

pub(crate) fn word(value: &Value) -> Result<B256> {
    let bytes = bytes(value)?;
    B256::try_from(bytes.as_ref()).or_else(|_| refuse(format!("expected 32 bytes, found {}", bytes.len())))
}
