//! Reads JSON so that no number passes through a double.

use inquest_declaration::json_text::{RESERVED_KEY, is_reserved_key, tokens};
use inquest_policies::parse_decimal;
use serde::de::IgnoredAny;
use serde_json::Value;

/// Leaves room for the report around it, which a replay must be able to read.
const MAX_DEPTH: usize = 48;
/// A value in memory is some fifty times its shortest text.
const MAX_VALUES: usize = 250_000;
/// A number that would be longer when written out keeps its exponent.
const MAX_NUMBER_CHARS: usize = 100;

/// The value, with every number as exact decimal text. The error names the cause, and does not quote the reply.
pub(crate) fn exact(bytes: &[u8]) -> Result<Value, String> {
    let not_json = |error| format!("the reply is not JSON: {error}");
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice::<IgnoredAny>(bytes).map_err(not_json)?;

    let (mut quoted, mut depth, mut values) = (Vec::with_capacity(bytes.len()), 0, 0);
    for token in tokens(bytes) {
        match token {
            [b'-' | b'0'..=b'9', ..] => {
                quoted.extend(format!("\"{}\"", decimal(&String::from_utf8_lossy(token))).bytes());
                continue;
            }
            _ if is_reserved_key(token) => return Err(format!("the reply holds the reserved key {RESERVED_KEY}")),
            b"[" | b"{" => (depth, values) = (depth + 1, values + 1),
            b"]" | b"}" => depth -= 1,
            b"," => values += 1,
            _ => {}
        }
        if depth > MAX_DEPTH || values > MAX_VALUES {
            return Err(format!("the reply nests more than {MAX_DEPTH} deep, or holds more than {MAX_VALUES} values"));
        }
        quoted.extend_from_slice(token);
    }
    serde_json::from_slice(&quoted).map_err(not_json)
}

fn decimal(number: &str) -> String {
    let plain = parse_decimal(&number.into()).ok().filter(|plain| plain.len() <= MAX_NUMBER_CHARS);
    plain.unwrap_or_else(|| number.to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn text_is_never_parsed_a_second_time() {
        assert!(exact(br#"{"\u0024serde_json::private::RawValue": "[1.5]"}"#).unwrap_err().contains("reserved key"));
    }

    #[test]
    fn numbers_keep_every_digit() {
        let read = exact(br#"[18446744073709551617, 0.30000000000000000001, -1.5E-7, 2e3, 1e999, true, null, "1e3"]"#);
        let expected = json!([
            "18446744073709551617",
            "0.30000000000000000001",
            "-0.00000015",
            "2000",
            "1e999",
            true,
            null,
            "1e3"
        ]);
        assert_eq!(read.unwrap(), expected);
    }

    #[test]
    fn what_is_not_json_or_too_big_is_refused() {
        let (deep, wide) = ("[".repeat(49) + &"]".repeat(49), format!("[{}0]", "0,".repeat(MAX_VALUES)));
        for text in ["", "01", "{1: 2}", "[1,]", "1 2", "<html>", "\"open", &deep, &wide] {
            assert!(exact(text.as_bytes()).is_err(), "{text:.20}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_numbers_change(text in r#"["\\0-9e\-\[\]{},é ]{0,12}"#, number in any::<i64>()) {
            let written = json!({ &text: [number, text] }).to_string();
            prop_assert_eq!(exact(written.as_bytes()).unwrap(), json!({ &text: [number.to_string(), text] }));
        }
    }
}
