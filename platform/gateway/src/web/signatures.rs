//! Safe's service hands out owners' signatures, with which any reader of the evidence could execute the transaction.

use std::sync::LazyLock;

use bytes::Bytes;
use inquest_policies::Host;
use regex::bytes::Regex;

#[expect(clippy::expect_used, reason = "the pattern is a constant, and the tests use it")]
static SIGNATURE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i-u)("\w*signatures?"\s*:\s*)"0x[0-9a-f]+""#).expect("the pattern is valid"));

/// A reply without Safe's signatures, whichever tool asked, and whether it had any.
pub(super) fn blank(host: &Host, reply: Bytes) -> (Bytes, bool) {
    if host.as_str().ends_with(".safe.global") && SIGNATURE.is_match(&reply) {
        (SIGNATURE.replace_all(&reply, &br#"$1"[redacted]""#[..]).into_owned().into(), true)
    } else {
        (reply, false)
    }
}
