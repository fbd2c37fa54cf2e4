//! The addresses and amounts that an item holds, in whatever encoding.

use std::{
    collections::{BTreeSet, HashSet},
    sync::LazyLock,
};

use alloy::{hex, primitives::U256};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use inquest_evidence::Item;
use regex::Regex;

use super::quotes::{Number, Quote, Unit, pattern};

const WORD_DIGITS: usize = 64;
const SELECTOR_DIGITS: usize = 8;
/// Shorter runs of printable bytes occur by chance in binary data.
const MIN_TEXT_BYTES: usize = 8;
const DECIMALS_SELECTOR: &str = "\"0x313ce567\"";

/// Its numbers say nothing of the subject.
static ENVELOPE: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(jsonrpc|id)": ?("2\.0"|[0-9]+)"#));
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x-u)
          "(?<base64> [0-9A-Za-z+/=]+ )",\ ?"base64"
        | \b 0x(?<hex> [0-9A-Fa-f]+ ) \b
        | \b (?<number> [0-9]+ (?:\.[0-9]+)? (?:[eE][+-]?[0-9]{1,3})? ) \b"#,
    )
});
/// In JSON, its commas would part the elements of a list, so both readings count.
static GROUPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\b[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?\b"));
static STATED_DECIMALS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[dD]ecimals?": ?"?([0-9]{1,2})(?-u:\b)"#));
static RETURNED_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#""result": ?"(0x[0-9a-fA-F]{64})""#));

/// One item's request and reply, decoded.
#[derive(Default)]
pub(super) struct Contents {
    /// As written, followed by the text within its binary data.
    text: String,
    lower_case: String,
    numbers: HashSet<Number>,
    /// Solana accounts' data.
    accounts: Vec<Vec<u8>>,
}

impl Contents {
    pub(super) fn of(item: &Item) -> Self {
        let written = format!("{}\n{}", item.header.request, String::from_utf8_lossy(&item.body));
        let is_rpc = item.header.request.contains("\"jsonrpc\"");
        let written = if is_rpc { ENVELOPE.replace_all(&written, "").into_owned() } else { written };
        let mut contents = Self::default();
        let within = contents.scan(&written);
        contents.scan(&within);
        contents.text = written + &within;
        contents.lower_case = contents.text.to_ascii_lowercase();
        contents
    }

    /// Notes numbers and accounts, and gives the text that is encoded among them.
    fn scan(&mut self, text: &str) -> String {
        let mut within = String::new();
        self.numbers.extend(GROUPED.find_iter(text).filter_map(|number| Number::parse(number.as_str())));
        for value in VALUE.captures_iter(text) {
            let part = |name| value.name(name).map(|part| part.as_str());
            self.numbers.extend(part("number").and_then(Number::parse));
            if let Some(digits) = part("hex") {
                // Counted from the end, words are aligned after a selector too.
                let words = digits.as_bytes().rchunks(WORD_DIGITS).filter_map(|word| str::from_utf8(word).ok());
                self.numbers.extend(words.filter_map(Number::of_hex));
                within.extend(texts_in(&hex::decode(digits).unwrap_or_default()));
            }
            if let Some(data) = part("base64").and_then(|data| BASE64_STANDARD.decode(data).ok()) {
                within.extend(texts_in(&data));
                self.accounts.push(data);
            }
        }
        within
    }

    /// `decimals` are those of the run's tokens.
    pub(super) fn holds(&self, quote: &Quote, decimals: &BTreeSet<i32>) -> bool {
        match quote {
            Quote::Identifier(word) => self.holds_identifier(word),
            Quote::ShortHex(digits) => {
                (digits.len() == SELECTOR_DIGITS && self.lower_case.contains(&format!("0x{digits}")))
                    || Number::of_hex(digits).is_some_and(|number| self.holds_number(&number))
            }
            Quote::Amount(number, unit) => {
                let holds_shifted = |places: &i32| self.holds_number(&number.shifted(*places));
                self.holds_number(number)
                    || match unit {
                        Unit::Fixed(places) => holds_shifted(places),
                        Unit::Unstated => decimals.iter().any(holds_shifted),
                        Unit::Decimals => number.to_integer().is_some_and(|places| decimals.contains(&places)),
                        // As a fraction or in basis points, which Solana keeps in two bytes.
                        Unit::Percent => {
                            let points = number.shifted(2).to_integer::<u16>();
                            [-2, 2].iter().any(holds_shifted)
                                || points.is_some_and(|points| self.holds_bytes(&points.to_le_bytes()))
                        }
                    }
            }
            Quote::Unreadable => false,
        }
    }

    fn holds_identifier(&self, word: &str) -> bool {
        let lower_case = word.to_ascii_lowercase();
        let digits = lower_case.strip_prefix("0x").unwrap_or(&lower_case);
        if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            // Any other length would be part of an address, or an address and more.
            return matches!(digits.len(), 40 | WORD_DIGITS) && self.lower_case.contains(digits)
                || self.holds_word(word)
                || Number::of_hex(digits).is_some_and(|number| self.numbers.contains(&number));
        }
        self.holds_word(word)
            || bs58::decode(word).into_vec().is_ok_and(|key| key.len() == 32 && self.holds_bytes(&key))
    }

    fn holds_word(&self, word: &str) -> bool {
        self.text.split(|character: char| !character.is_ascii_alphanumeric()).any(|known| known == word)
    }

    fn holds_number(&self, number: &Number) -> bool {
        // A bulk reply has balances between code of any length. A large number is not met there by chance.
        let is_unaligned =
            |word: U256| word > U256::from(u32::MAX) && self.lower_case.contains(&format!("{word:064x}"));
        self.numbers.contains(number)
            || number.to_integer().is_some_and(is_unaligned)
            || number.to_integer::<u64>().is_some_and(|number| self.holds_bytes(&number.to_le_bytes()))
    }

    fn holds_bytes(&self, bytes: &[u8]) -> bool {
        self.accounts.iter().any(|data| data.windows(bytes.len()).any(|window| window == bytes))
    }
}

/// The decimals that a JSON text gives for any token.
pub(super) fn stated_decimals(json: &str) -> Vec<i32> {
    STATED_DECIMALS.captures_iter(json).filter_map(|found| found.get(1)?.as_str().parse().ok()).collect()
}

/// The decimals that a reply gives for any token, by name or in answer to `decimals()`.
pub(super) fn decimals_in(item: &Item) -> Vec<i32> {
    let reply = String::from_utf8_lossy(&item.body);
    let returned = item.header.request.contains(DECIMALS_SELECTOR).then(|| {
        let word: U256 = RETURNED_WORD.captures(&reply)?.get(1)?.as_str().parse().ok()?;
        u8::try_from(word).ok().map(i32::from)
    });
    stated_decimals(&reply).into_iter().chain(returned.flatten()).collect()
}

fn texts_in(bytes: &[u8]) -> impl Iterator<Item = String> {
    let runs = bytes.split(|byte| !(b' '..=b'~').contains(byte)).filter(|run| run.len() >= MIN_TEXT_BYTES);
    runs.map(|run| format!("\n{}", String::from_utf8_lossy(run)))
}
