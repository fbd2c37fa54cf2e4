//! JSON as it crosses the sandbox's wall. Most languages read a number as a double, so large ones travel as text.

use indexmap::IndexMap;
use inquest_declaration::json_text::RESERVED_PREFIX;
use serde::Deserialize;
use serde_json::{Number, Value};

/// Leaves room for the report around it, since parsers stop at 128 levels.
const MAX_DEPTH: usize = 32;
const MAX_EXACT: f64 = ((1_u64 << 53) - 1) as f64;

/// Keeps a key with [`RESERVED_PREFIX`] as a key, so that it can be refused.
#[derive(Deserialize)]
#[serde(untagged)]
enum Plain {
    List(Vec<Plain>),
    Record(IndexMap<String, Plain>),
    Scalar(Value),
}

/// A guest's standard input.
pub(super) fn encode(mut input: Value) -> Vec<u8> {
    quote_large_integers(&mut input);
    input.to_string().into_bytes()
}

/// A guest's result, or what is wrong with it in words that follow a subject.
pub(super) fn decode(output: &[u8]) -> Result<Value, String> {
    if output.trim_ascii().is_empty() {
        return Err("wrote nothing to standard output".into());
    }
    let value = serde_json::from_slice(output).map_err(|error| format!("did not write one JSON value: {error}"))?;
    accept(value, 0)
}

fn is_large(number: &Number) -> bool {
    number.as_f64().is_none_or(|number| number.abs() > MAX_EXACT)
}

fn quote_large_integers(value: &mut Value) {
    match value {
        Value::Number(number) if !number.is_f64() && is_large(number) => *value = number.to_string().into(),
        Value::Array(elements) => elements.iter_mut().for_each(quote_large_integers),
        Value::Object(fields) => fields.values_mut().for_each(quote_large_integers),
        _ => {}
    }
}

fn accept(value: Plain, depth: usize) -> Result<Value, String> {
    let field = |(key, field): (String, _)| match key.starts_with(RESERVED_PREFIX) {
        true => Err(format!("gave a key that starts with {RESERVED_PREFIX:?}, which is reserved")),
        false => Ok((key, accept(field, depth + 1)?)),
    };
    match value {
        _ if depth > MAX_DEPTH => Err(format!("gave a result that nests more than {MAX_DEPTH} levels deep")),
        Plain::Scalar(Value::Number(number)) if is_large(&number) => {
            Err(format!("gave the number {number}, which is too large to be exact: give it as a string or a BigInt"))
        }
        Plain::Scalar(scalar) => Ok(scalar),
        Plain::List(elements) => elements.into_iter().map(|element| accept(element, depth + 1)).collect(),
        Plain::Record(fields) => fields.into_iter().map(field).collect(),
    }
}
