//! Safe's service hands out owners' signatures, with which any reader of the evidence could execute the transaction.

use std::sync::LazyLock;

use bytes::Bytes;
use inquest_policies::Host;
use regex::bytes::Regex;

static SIGNATURE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?i-u)("\w*signatures?"\s*:\s*)"0x[0-9a-f]+""#).ok());

/// A reply without Safe's signatures, whichever tool asked, and whether it had any.
pub(super) fn blank(host: &Host, reply: Bytes) -> (Bytes, bool) {
    match SIGNATURE.as_ref().filter(|pattern| host.as_str().ends_with(".safe.global") && pattern.is_match(&reply)) {
        Some(pattern) => (pattern.replace_all(&reply, &br#"$1"[redacted]""#[..]).into_owned().into(), true),
        None => (reply, false),
    }
}
