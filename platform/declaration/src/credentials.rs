//! Finds credentials that were written into a declaration, by their form or by the name before them.

use std::sync::LazyLock;

use inquest_policies::{Address, strip_hex_prefix};
use regex::Regex;

use crate::{
    Problems,
    problem::{Faults, Place},
};

/// Between a name and its value, in YAML, JSON, a query or a script; also through an input's `default`.
const IS: &str = r#"\\?["']?[ \t]*[:=][ \t]*(?:\{"default":)?\\?["'`]?"#;
const KNOWN_FORMS: &str = concat!(
    r"sk-(?:ant|proj)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}|[sr]k_(?:live|test)_\w{16,}|CG-[A-Za-z0-9]{20,}|proapi_\w{16,}|",
    r"gh[opsu]_\w{30,}|github_pat_\w{30,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|xox[abps]-[\w-]{16,}|whsec_[\w+/]{24,}|",
    r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}|BEGIN [A-Z ]*PRIVATE KEY[-\s\w+/=\\]*",
);
/// A word of this length with both letters and digits is not language.
const RANDOM_CHARS: usize = 16;
const LONGEST_NAME_CHARS: usize = 24;

/// What else must hold of a suspect, which is its pattern's first group.
type Test = fn(&str) -> bool;

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use them")]
static SIGNS: LazyLock<Vec<(Regex, Test)>> = LazyLock::new(|| {
    let strong =
        "(?:api|access|secret|subscription)[-_]?key|(?:api|access|auth|bearer)[-_]?token|client[-_]?secret|password";
    let signs: [(String, Test); 7] = [
        (format!(r"\b({KNOWN_FORMS})"), |_| true),
        (r"https?://([\w.~%!$&*+,;=:-]+)@".into(), |_| true),
        (format!(r"(?i)private[-_]?key{IS}((?:0x)?[0-9a-f]{{64}})"), |_| true),
        (format!(r"(?i)(?:{strong}){IS}([\w+/=%.-]{{8,}})"), is_keylike),
        (format!(r"(?i)authorization{IS}(?:[a-z]+ )?([\w+/=.-]{{8,}})"), is_keylike),
        (format!(r"(?i)(?:\b(?:key|token|secret|auth){IS}|\bbearer )([\w-]{{16,}})"), is_random),
        // Node providers put the key last in the path.
        (r"(?:alchemy\.com|alchemyapi\.io|infura\.io|quiknode\.pro)/(?:[\w]{1,4}/)*([\w-]{20,})".into(), is_keylike),
    ];
    // Keys are ASCII, and Unicode's classes would take milliseconds to compile.
    let compile = |(pattern, holds)| (Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid"), holds);
    signs.into_iter().map(compile).collect()
});

/// Fails if a file holds a credential, in its text or in its canonical form. The problems do not show it.
///
/// This is no part of checking, so that a sharper test in a later release stops no published agent and no replay.
pub fn refuse_credentials(file_name: &str, text: &str, canonical: &str) -> Result<(), Problems> {
    let (mut faults, mut masked) = (Faults::default(), text.to_owned());
    let mut suspects: Vec<&str> = [text, canonical].into_iter().flat_map(suspects_in).collect();
    suspects.dedup();
    for suspect in suspects {
        if faults.is_full() {
            // What is left unmasked must not be shown.
            masked.clear();
            break;
        }
        let place = text.find(suspect).map(|start| Place { start, end: start + suspect.len() });
        masked = masked.replace(suspect, &"*".repeat(suspect.len()));
        faults.add(
            place.unwrap_or_default(),
            "this looks like a credential, and a declaration is shown to everyone who runs it",
            "keep it with `inquest secret set`, and name it under its host in `permissions.web`, like \
             `secret: { name: example-key, header: X-Api-Key }`",
        );
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.into_problems(file_name, &masked)) }
}

fn suspects_in(text: &str) -> impl Iterator<Item = &str> {
    SIGNS.iter().flat_map(move |(pattern, holds)| {
        pattern.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).filter(|suspect| holds(suspect))
    })
}

/// Under a name that means a key, this tells a key from a word or a script's variable.
fn is_keylike(value: &str) -> bool {
    let is_wordy = value.contains('.') || value.len() < LONGEST_NAME_CHARS;
    strip_hex_prefix(value).is_none() && (value.contains(|it: char| it.is_ascii_digit()) || !is_wordy)
}

/// `token` and `key` more often name an address, a hash or a coin's id.
fn is_random(value: &str) -> bool {
    let is_mixed = |word: &str| word.contains(char::is_alphabetic) && word.contains(char::is_numeric);
    let is_uuid = value.len() == 36 && value.matches('-').count() == 4 && !value.contains(|it: char| it > 'f');
    let is_of_chain = strip_hex_prefix(value).is_some() || value.len() >= 64 || value.parse::<Address>().is_ok();
    !is_of_chain && (is_uuid || value.split(['-', '_']).any(|word| word.len() >= RANDOM_CHARS && is_mixed(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_found_and_chain_data_is_not() {
        let random = "Zq7RtL2mXw9KpB4vNc8Hs3Jd";
        for written in [
            "url: https://a.io/api?module=x&apikey=KEY",
            "headers: { X-Api-Key: KEY }",
            r#"{"x-cg-demo-api-key": "KEY"}"#,
            "Authorization: 'Basic KEY=='",
            "# use Bearer KEY",
            "query: { token: KEY }",
            r#""api_key":{"default":"KEY"}"#,
            "url: https://ann:KEY@a.io/",
            "url: https://eth-mainnet.g.alchemy.com/v2/KEY",
            "const k = 'CG-KEY'",
        ] {
            let text = written.replace("KEY", random);
            assert!(suspects_in(&text).any(|suspect| suspect.contains(random)), "{written}");
        }
        for text in [
            "token: 0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48",
            "token: EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",
            "token: bridged-usdc-polygon-pos-bridge-2",
            "url: https://a.io/api?apikey={{input.key}}",
            "secret: { name: etherscan-key-2, query: apikey }",
            "api_key: { type: string }",
            "script: ({ apiKey: input.settings.apiKey })",
            "description: Needs no API key: nothing to configure.",
        ] {
            assert_eq!(suspects_in(text).next(), None, "{text}");
        }
    }
}
