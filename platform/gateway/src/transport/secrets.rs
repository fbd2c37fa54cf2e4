use base64::{Engine as _, prelude::BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::bytes::{NoExpand, Regex};
use url::Url;

const MARK: &str = "[redacted]";
/// Shorter path segments are words such as `v2` and `rpc`.
const MIN_PATH_KEY_CHARS: usize = 8;
/// Shorter values would match the JSON around them.
const MIN_SECRET_CHARS: usize = 4;
/// A value this long never occurs by chance, so it is replaced even inside a longer word.
const UNMISTAKABLE_CHARS: usize = 12;

/// Whatever in an endpoint's URL and headers may be a key, in each spelling in which a reply could echo it.
#[derive(Default)]
pub(crate) struct Secrets(Option<Regex>);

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
        values.extend(headers.iter().filter_map(|(_, value)| value.split_whitespace().last()).map(str::to_owned));

        values.retain(|value| value.len() >= MIN_SECRET_CHARS);
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        let patterns: Vec<String> =
            values.iter().flat_map(|value| spellings(value)).map(|text| pattern(&text)).collect();
        if patterns.is_empty() {
            return Ok(Self(None));
        }
        Regex::new(&format!("(?i-u){}", patterns.join("|"))).map(|regex| Self(Some(regex)))
    }

    /// The bytes with every secret replaced, and whether there was one.
    pub(crate) fn redact(&self, bytes: Bytes) -> (Bytes, bool) {
        match &self.0 {
            Some(regex) if regex.is_match(&bytes) => {
                (regex.replace_all(&bytes, NoExpand(MARK.as_bytes())).into_owned().into(), true)
            }
            _ => (bytes, false),
        }
    }

    pub(crate) fn redact_text(&self, text: String) -> String {
        String::from_utf8_lossy(&self.redact(text.into()).0).into_owned()
    }
}

fn spellings(value: &str) -> [String; 4] {
    let in_json = value.replace('\\', "\\\\").replace('"', "\\\"");
    [utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(), in_json.replace('/', "\\/"), in_json, value.to_owned()]
}

fn pattern(text: &str) -> String {
    let literal: String = text.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
    if text.len() >= UNMISTAKABLE_CHARS { literal } else { format!(r"\b{{start-half}}{literal}\b{{end-half}}") }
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
        assert_eq!(redact("Bearer beef, 0xdeadbeef00"), "Bearer [redacted], 0xdeadbeef00");
    }
}
