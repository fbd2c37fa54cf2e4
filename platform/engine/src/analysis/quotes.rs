//! Finds the addresses and amounts in a claim.

use std::sync::LazyLock;

use alloy::primitives::U256;
use regex::{Captures, Regex};

/// No word is this long, and no address is shorter.
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[0-9A-Za-z]{25,}"));
static SHORTENED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[0-9A-Za-z](…|\.\.+)[0-9A-Za-z]|0x[0-9A-Fa-f]* ?(…|\.\.)"));
static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi)
          (?<hex> 0x[0-9a-f]+ )
        | \b (?: (?:erc|eip|bep|sha)-?[0-9]{2,4} | token-?2022 | (?:u?int|bytes)[0-9]{1,3} | [vl][0-9] | e[0-9]{1,5}
               | b20 | permit2 | create2 ) \b
        | (?<number> (?: [0-9]+ (?:[,'\ ][0-9]{3}\b)* (?:\.[0-9]+)? | \B\.[0-9]+ ) (?:e[+-]?[0-9]{1,3})? )
          (?: \ ? (?<size> thousand|million|billion|trillion|bn|[kmbt] ) \b )?
          (?: \ ? (?<unit> % | (?:percent|w?eth|ether|gwei|w?sol|wei|lamports?|base\ units?|decimals)\b ) )?
        | (?<unreadable> \b (?:hundred|thousand|[mb]illion|trillion)s? \b | [\p{N}--0-9] )",
    )
});

/// Something in a claim that its evidence must hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Quote {
    /// An address, a hash or a signature.
    Identifier(String),
    /// A selector, or a number in hex; without its `0x`.
    ShortHex(String),
    Amount(Number, Unit),
    /// An address or an amount in a form that cannot be looked up: shortened, or in words.
    Unreadable,
}

/// What follows an amount, as far as it says by which power of ten the evidence may differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Percent,
    /// A unit with this many decimals.
    Fixed(i32),
    /// The amount is a token's number of decimals.
    Decimals,
    /// Perhaps whole tokens.
    Unstated,
}

/// An exact decimal without its sign, in one form whatever its spelling.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Number {
    /// With no zero at either end, so none at all for zero.
    digits: String,
    exponent: i32,
}

impl Number {
    /// Reads `1,200.50` or `12e3`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let all: String = mantissa.chars().filter(char::is_ascii_digit).collect();
        let zeros = all.len() - all.trim_end_matches('0').len();
        let shift = i32::try_from(zeros).ok()? - i32::try_from(places).ok()?;
        let number = Self { digits: all.trim_matches('0').to_owned(), exponent: 0 };
        Some(number.shifted(exponent.parse::<i32>().ok()?.checked_add(shift)?))
    }

    pub(super) fn of_hex(digits: &str) -> Option<Self> {
        Self::parse(&U256::from_str_radix(digits, 16).ok()?.to_string())
    }

    /// Times ten to this power.
    pub(super) fn shifted(&self, places: i32) -> Self {
        let exponent = if self.digits.is_empty() { 0 } else { self.exponent.saturating_add(places) };
        Self { digits: self.digits.clone(), exponent }
    }

    /// `None` unless it is whole and fits.
    pub(super) fn to_integer<T: TryFrom<U256>>(&self) -> Option<T> {
        let digits = U256::from_str_radix(&format!("0{}", self.digits), 10).ok()?;
        U256::from(10).checked_pow(self.exponent.try_into().ok()?)?.checked_mul(digits)?.try_into().ok()
    }
}

pub(super) fn quotes_in(claim: &str) -> Vec<Quote> {
    let mut quotes = Vec::from_iter(SHORTENED.is_match(claim).then_some(Quote::Unreadable));
    let rest = LONG_WORD.replace_all(claim, |found: &Captures<'_>| {
        let word = found.get_match().as_str();
        // Solana's system program is all digits, and is written in the evidence as it is here.
        if word.bytes().all(|byte| byte.is_ascii_digit()) {
            return word.to_owned();
        }
        quotes.push(Quote::Identifier(word.to_owned()));
        ";".to_owned()
    });
    quotes.extend(FIGURE.captures_iter(&rest).filter_map(|figure| quote_of(&figure)));
    quotes
}

/// `None` for a name with digits in it, such as ERC-20.
fn quote_of(figure: &Captures<'_>) -> Option<Quote> {
    let part = |name| figure.name(name).map(|part| part.as_str().to_lowercase());
    if let Some(hex) = part("hex") {
        return Some(Quote::ShortHex(hex.replace("0x", "")));
    }
    let Some(number) = part("number") else { return part("unreadable").map(|_| Quote::Unreadable) };
    let size = match part("size").as_deref() {
        None => 0,
        Some("k" | "thousand") => 3,
        Some("m" | "million") => 6,
        Some("b" | "bn" | "billion") => 9,
        Some(_) => 12,
    };
    let unit = match part("unit").as_deref() {
        None => Unit::Unstated,
        Some("%" | "percent") => Unit::Percent,
        Some("decimals") => Unit::Decimals,
        Some("eth" | "weth" | "ether") => Unit::Fixed(18),
        Some("gwei" | "sol" | "wsol") => Unit::Fixed(9),
        Some(_) => Unit::Fixed(0),
    };
    Some(Number::parse(&number).map_or(Quote::Unreadable, |number| Quote::Amount(number.shifted(size), unit)))
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use each")]
pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::text;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_amount_as_reports_write_it_is_its_base_units_shifted(units: u128, decimals in 0..30_u8) {
            let expected = Number::of_hex(&format!("{units:x}")).unwrap().shifted(-i32::from(decimals));
            let quotes = quotes_in(&format!("It holds {} of them.", text::amount(units, decimals)));
            prop_assert_eq!(quotes, [Quote::Amount(expected, Unit::Unstated)]);
        }

        #[test]
        fn a_number_is_seen_whatever_surrounds_it(before in "\\PC{0,12}", number in 100_000..u64::MAX, after in "\\PC{0,12}") {
            let claim = format!("{before}{number}{after}");
            prop_assert!(!quotes_in(&claim).is_empty());
        }
    }
}
