use std::fmt::Write;

/// Makes text safe for one line of a terminal: whatever could move the cursor, reorder the line or hide is spelt out.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hidden(character) { escaped.extend(character.escape_default()) } else { escaped.push(character) }
    }
    escaped
}

/// The same for a JSON document, whose values stay what they were.
pub fn escape_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && is_hidden(character) {
            // Writing to a `String` cannot fail.
            let _ = character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(escaped, "\\u{unit:04x}"));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Also keeps text from becoming markup, HTML or a link.
pub(super) fn escape_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in escape(text).chars() {
        let continues_link = match character {
            '.' => escaped.chars().rev().take(3).eq("www".chars()) || escaped.ends_with("WWW"),
            '/' => escaped.ends_with(':'),
            _ => false,
        };
        if continues_link || "\\`*_{}[]<>#!|~&$@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Also keeps a spreadsheet from running a CSV cell as a formula, or rounding it, by putting an apostrophe first.
///
/// One that expects the other delimiter splits the cell in spite of its quotes, so each part is guarded.
pub(crate) fn escape_cell(text: &str) -> String {
    const EXACT_DIGITS: usize = 15;
    let is_number = text.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'.' | b','));
    let is_long_number = is_number && text.bytes().filter(u8::is_ascii_digit).count() > EXACT_DIGITS;
    let mut escaped = String::from(if is_long_number { "'" } else { "" });
    for part in escape(text).split_inclusive([',', ';']) {
        let start = part.trim_start_matches(|character: char| character.is_whitespace() || character == '"');
        if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            escaped.push('\'');
        }
        escaped.push_str(part);
    }
    escaped
}

/// Control characters, line separators, and the format characters that reorder or take no room.
pub(crate) fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}')
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn hostile_text_is_spelt_out() {
        assert_eq!(escape("a\x1b[2J\r\nb\u{202e}é"), r"a\u{1b}[2J\r\nb\u{202e}é");
        assert_eq!(escape_markdown("[x](https://a.b) <b> www.a.b"), r"\[x\](https:\//a.b) \<b\> www\.a.b");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn escaped_json_has_the_same_value_and_nothing_hidden(characters: Vec<char>) {
            let text = String::from_iter(characters);
            let json = escape_json(&serde_json::to_string(&text).unwrap());
            prop_assert!(!json.chars().any(is_hidden));
            prop_assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        }
    }
}
