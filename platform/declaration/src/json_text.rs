//! Looks at a stranger's JSON as text, for what parsing it into a [`Value`] would hide.

use serde_json::Value;

/// What the keys that serde_json keeps for itself start with.
pub const RESERVED_PREFIX: &str = "$serde_json::";

/// An object that opens with this key becomes the JSON in the key's string, which no check of the outer text has seen.
pub const RESERVED_KEY: &str = "$serde_json::private::RawValue";

/// Each string with its quotes, each number, and every other byte alone. It does not check the syntax.
pub fn tokens(mut json: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let token;
        (token, json) = json.split_at_checked(token_length(json))?;
        Some(token)
    })
}

/// Whether a token is [`RESERVED_KEY`], however it is escaped.
pub fn is_reserved_key(token: &[u8]) -> bool {
    matches!(token, [b'"', b'$' | b'\\', ..])
        && serde_json::from_slice::<String>(token).is_ok_and(|text| text == RESERVED_KEY)
}

/// Reads JSON to query, unless that would round one of its numbers. The error can follow the text's name.
pub fn parse_unrounded(text: &str) -> Result<Value, String> {
    for token in tokens(text.as_bytes()) {
        if is_reserved_key(token) {
            return Err(format!("holds the reserved key {RESERVED_KEY}"));
        }
        if let [b'-' | b'0'..=b'9', ..] = token
            && let Ok(written) = str::from_utf8(token)
            && let Ok(read) = written.parse::<serde_json::Number>()
            && significant_digits(&read.to_string()) != significant_digits(written)
        {
            return Err(format!("holds the number {written:.40}, which JSONPath would round"));
        }
    }
    serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}"))
}

/// A number and its nearest float are equal if these are, whatever the exponent. Zero has none.
fn significant_digits(number: &str) -> String {
    let digits: String =
        number.chars().take_while(|it| !matches!(it, 'e' | 'E')).filter(char::is_ascii_digit).collect();
    digits.trim_matches('0').to_owned()
}

/// The length of the string or the number that valid JSON starts with here; 1 for anything else.
fn token_length(json: &[u8]) -> usize {
    match json {
        [b'"', inner @ ..] => {
            let mut is_escaped = false;
            let is_inside = |byte: &&u8| {
                let is_end = !is_escaped && **byte == b'"';
                is_escaped = !is_escaped && **byte == b'\\';
                !is_end
            };
            (inner.iter().take_while(is_inside).count() + 2).min(json.len())
        }
        [b'-' | b'0'..=b'9', ..] => json.iter().take_while(|byte| b"0123456789+-.eE".contains(byte)).count(),
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_one_token_whatever_it_holds() {
        let found: Vec<_> = tokens(br#"["a\"1\\",-2e3]"#).map(String::from_utf8_lossy).collect();
        assert_eq!(found, ["[", r#""a\"1\\""#, ",", "-2e3", "]"]);
    }

    #[test]
    fn what_parsing_would_alter_is_refused() {
        assert!(parse_unrounded(r#"{"18446744073709551617": [0.1, 18446744073709551615]}"#).is_ok());
        assert!(parse_unrounded("[18446744073709551617]").unwrap_err().contains("would round"));
        assert!(parse_unrounded("[0, -0, 0.00, 0e-400, 1e300, 12.50E-300, 5e-324, 1200]").is_ok());
        for number in ["1e-400", "-0.1E-999", "3e-324", "1.00000000000000000001e300", "1.00000000000000000001e-300"] {
            assert!(parse_unrounded(number).unwrap_err().contains("would round"), "{number}");
        }
        let hidden = r#"{"\u0024serde_json::private::RawValue": "[18446744073709551617]"}"#;
        assert!(parse_unrounded(hidden).unwrap_err().contains("reserved key"));
    }
}
