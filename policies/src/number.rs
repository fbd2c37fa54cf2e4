//! Exact numbers from text. Nothing here passes through a float.

use alloy::primitives::U256;
use serde_json::Value;

/// Keeps `1e999999999` from being written out.
const MAX_EXPONENT: u16 = 1000;

/// Reads a whole number from a JSON integer or from text. The error names the cause.
///
/// Text may be decimal, `0x` hex or an exact exponent form such as `1.5e18`, with `_` between digits.
pub fn parse_integer(value: &Value) -> Result<U256, String> {
    if !value.is_number() && !value.is_string() {
        return Err(format!("expected a whole number, found {}", describe_value(value)));
    }
    let decimal = parse_decimal(value)?;
    if decimal.starts_with('-') {
        return Err(format!("{value} is negative"));
    }
    if decimal.contains('.') {
        return Err(format!("{value} is not a whole number"));
    }
    U256::from_str_radix(&decimal, 10).map_err(|_| too_large(value))
}

/// Reads any number, and writes it in decimal with no exponent and no needless zero.
pub fn parse_decimal(value: &Value) -> Result<String, String> {
    let text = match value {
        Value::Number(number) if number.is_f64() => {
            return Err(format!("{number} may have been rounded as a JSON number; write it in quotes"));
        }
        Value::Number(number) => return Ok(number.to_string()),
        Value::String(text) => text.trim(),
        _ => return Err(format!("expected a number, found {}", describe_value(value))),
    };
    if text.is_empty() {
        return Err("the number is empty".to_owned());
    }
    if text.contains(',') {
        return Err(format!(
            "{value} is ambiguous: a comma can group digits or start a fraction; group with `_`, and start a fraction with `.`"
        ));
    }
    let malformed = || format!("{value} is not a number");
    if let Some(hex) = strip_hex_prefix(text) {
        let hex = digits(hex, 16).ok_or_else(|| format!("{value} is not a number: hex digits must follow 0x"))?;
        return U256::from_str_radix(&hex, 16).map(|number| number.to_string()).map_err(|_| too_large(value));
    }

    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let exponent: i64 = exponent.parse().map_err(|_| malformed())?;
    if exponent.unsigned_abs() > MAX_EXPONENT.into() {
        return Err(format!("the exponent of {value} is beyond {MAX_EXPONENT}"));
    }
    let (whole, fraction) = match mantissa.split_once('.') {
        Some(("", fraction)) => ("0", fraction),
        Some(parts) => parts,
        None => (mantissa, "0"),
    };
    let (whole, fraction) = digits(whole, 10).zip(digits(fraction, 10)).ok_or_else(malformed)?;
    let magnitude = shift_point(&whole, &fraction, exponent as isize);
    Ok(if text.starts_with('-') && magnitude != "0" { format!("-{magnitude}") } else { magnitude })
}

/// What kind of value this is, in words that fit in a sentence.
pub fn describe_value(value: &Value) -> &'static str {
    match value {
        Value::Null => "no value",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    }
}

/// What follows `0x`, if the text starts with it.
pub fn strip_hex_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// The digits of `text` without their separators, if it holds nothing else.
fn digits(text: &str, radix: u32) -> Option<String> {
    let is_group = |group: &str| !group.is_empty() && group.chars().all(|digit| digit.is_digit(radix));
    text.split('_').all(is_group).then(|| text.replace('_', ""))
}

fn shift_point(whole: &str, fraction: &str, exponent: isize) -> String {
    let padding = "0".repeat(exponent.unsigned_abs());
    let padded = format!("{padding}{whole}{fraction}{padding}");
    let (whole, fraction) = padded.split_at((padding.len() + whole.len()).saturating_add_signed(exponent));
    let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
    match fraction.trim_end_matches('0') {
        "" => whole.to_owned(),
        fraction => format!("{whole}.{fraction}"),
    }
}

fn too_large(value: &Value) -> String {
    format!("{value} is larger than 2^256 - 1")
}
