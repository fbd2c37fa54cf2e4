use base64::{Engine as _, prelude::BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use regex::bytes::{NoExpand, Regex};
use url::Url;

use crate::wire::result_of;

const MARK: &str = "[redacted]";
/// Shorter path segments are words such as `v2` and `rpc`.
const MIN_PATH_KEY_CHARS: usize = 8;
/// Shorter values would match the JSON around them.
const MIN_SECRET_CHARS: usize = 4;
/// What every reply is made of.
const JSON_WORDS: [&str; 9] = ["true", "false", "null", "jsonrpc", "result", "error", "code", "message", "data"];
/// A value this long never occurs by chance, so it is replaced even inside a longer word.
const UNMISTAKABLE_CHARS: usize = 12;

/// Whatever in an endpoint's URL and headers may be a key, in each spelling in which a reply could echo it.
#[derive(Default)]
pub(crate) struct Secrets {
    all: Option<Regex>,
    unmistakable: Option<Regex>,
}

impl Secrets {
    /// Providers put keys in the path, the query, the password or a header, so all of these count.
    pub(crate) fn of(url: &Url, headers: &[(String, String)], named: &[String]) -> Result<Self, regex::Error> {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut values = named.to_vec();
        let segments = url.path_segments().into_iter().flatten().filter(|segment| segment.len() >= MIN_PATH_KEY_CHARS);
        let query = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.splitn(2, '=').last());
        for written in segments.chain(query).chain(url.password()).chain([url.username()]) {
            values.extend([written.to_owned(), decode(written)]);
        }
        if !url.username().is_empty() || url.password().is_some() {
            let credentials = format!("{}:{}", decode(url.username()), decode(url.password().unwrap_or_default()));
            values.push(BASE64_STANDARD_NO_PAD.encode(credentials));
        }
        for (_, value) in headers {
            let parts = value.split([' ', ';', ',', '=']).filter(|part| !["Bearer", "Basic"].contains(part));
            values.extend(parts.chain([value.as_str()]).map(str::to_owned));
        }

        values.retain(|value| value.len() >= MIN_SECRET_CHARS && !JSON_WORDS.contains(&value.as_str()));
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        let of_length = |min_chars| {
            let long_enough = values.iter().filter(|value| value.len() >= min_chars);
            matcher(long_enough.map(|value| pattern(value, value.len() >= UNMISTAKABLE_CHARS)))
        };
        Ok(Self { all: of_length(0)?, unmistakable: of_length(UNMISTAKABLE_CHARS)? })
    }

    /// Values that are known to be keys. They are replaced in every part of a reply.
    pub(crate) fn of_keys<'a>(keys: impl Iterator<Item = &'a str>) -> Result<Self, regex::Error> {
        let keys = keys.filter(|key| key.len() >= MIN_SECRET_CHARS);
        let mut values: Vec<_> = keys.flat_map(|key| [key.to_owned(), BASE64_STANDARD_NO_PAD.encode(key)]).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        values.dedup();
        let all = matcher(values.iter().map(|value| pattern(value, value.len() >= MIN_PATH_KEY_CHARS)))?;
        Ok(Self { unmistakable: all.clone(), all })
    }

    pub(crate) fn occur_in(&self, text: &str) -> bool {
        self.all.as_ref().is_some_and(|all| all.is_match(text.as_bytes()))
    }

    /// A reply with every secret replaced, and whether there was one. Within `result`, which is the chain's data, a
    /// short value is a coincidence: `?chain=0x2105` must not blot out the chain id.
    pub(crate) fn redact(&self, reply: Bytes) -> (Bytes, bool) {
        if !self.all.as_ref().is_some_and(|all| all.is_match(&reply)) {
            return (reply, false);
        }
        let result = result_of(200, &reply).map(|result| result.get().as_bytes()).unwrap_or_default();
        let start = result.first().map_or(0, |_| result.as_ptr().addr() - reply.as_ptr().addr());
        let parts = [
            (reply.slice(..start), &self.all),
            (reply.slice_ref(result), &self.unmistakable),
            (reply.slice(start + result.len()..), &self.all),
        ];
        let replace = |(part, secrets): &(Bytes, &Option<Regex>)| match secrets {
            Some(secrets) => secrets.replace_all(part, NoExpand(MARK.as_bytes())).into_owned(),
            None => part.to_vec(),
        };
        let redacted: Bytes = parts.iter().flat_map(replace).collect();
        let is_changed = redacted != reply;
        (redacted, is_changed)
    }

    pub(crate) fn redact_text(&self, text: String) -> String {
        String::from_utf8_lossy(&self.redact(text.into()).0).into_owned()
    }
}

/// Matches a value whichever of its characters are escaped for a URL or for JSON, even repeatedly.
fn pattern(value: &str, is_unmistakable: bool) -> String {
    let spellings = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        b' ' => r"(?:[ +]|%(?:25)*20)".to_owned(),
        _ => format!(r"(?:\\*\x{byte:02x}|%(?:25)*{byte:02x}|\\+u00{byte:02x}|&#x{byte:02x};|&#{byte};)"),
    };
    let spelt: String = value.bytes().map(spellings).collect();
    if is_unmistakable { spelt } else { format!(r"\b{{start-half}}{spelt}\b{{end-half}}") }
}

fn matcher(patterns: impl Iterator<Item = String>) -> Result<Option<Regex>, regex::Error> {
    let patterns: Vec<String> = patterns.collect();
    (!patterns.is_empty()).then(|| Regex::new(&format!("(?i-u){}", patterns.join("|")))).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_and_spelling_of_a_key_is_redacted() {
        let url = "https://ann:hunter2@node.test/v2/PathKey0123456789?token=a%2Fb%2Bc".parse().unwrap();
        let secrets = Secrets::of(&url, &[("Authorization".into(), "Bearer beef".into())], &[]).unwrap();
        let redact = |text: &str| secrets.redact_text(text.to_owned());
        assert_eq!(redact("/v2/pathkey0123456789x"), "/v2/[redacted]x");
        assert_eq!(redact(r"a/b+c a\/b+c a%2Fb%2Bc"), "[redacted] [redacted] [redacted]");
        assert_eq!(redact("hunter2 YW5uOmh1bnRlcjI="), "[redacted] [redacted]=");
        assert_eq!(redact("key beef, 0xdeadbeef00"), "key [redacted], 0xdeadbeef00");
        assert_eq!(redact(r#"{"result":"beef","echo":"beef"}"#), r#"{"result":"beef","echo":"[redacted]"}"#);
    }
}
