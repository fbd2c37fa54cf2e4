//! The one place that knows how providers word their refusals.
//!
//! Codes are overloaded (-32005 is a rate limit at one provider and a size limit at another), and any error can
//! come under any HTTP status, so the words decide first.

use std::{fmt, sync::LazyLock};

use alloy::primitives::Bytes;
use regex::Regex;
use serde_json::Value;

/// A node's message is shown in reports, so it is cut to a line.
const MAX_SHOWN_CHARS: usize = 200;

/// The contract's own verdict: geth, reth, anvil, Nethermind and Parity.
const EXECUTION: &[&str] = &[
    "execution reverted",
    "vm exception",
    "reverted 0x",
    "reverted with",
    "reverted without",
    "evm error: revert",
    "evm error revert",
    "invalid opcode",
    "invalidfeopcode",
    "opcodenotfound",
    "invalid jump",
    "invalidjump",
    "bad instruction",
    "badinstruction",
    "bad jump",
    "badjump",
    "stack underflow",
    "stackunderflow",
];
/// geth, Base, dRPC, and Surfpool, which takes no batch at all.
const BATCH: &[&str] = &["batch", "only method calls"];
/// A spent plan, which waiting does not cure.
const QUOTA: &[&str] =
    &["reached the free tier", "monthly capacity", "limit for your current plan", "/billing", "out of credits"];
/// Solana's public endpoints say this of a method that they never serve.
const METHOD_OFF: &[&str] =
    &["for a specific rpc call", "does not exist/is not available", "method not found", "not whitelisted"];
/// A node that takes no third parameter in `eth_call`: geth before 1.9.2, Besu, and gateways that filter it.
const NO_OVERRIDES: &[&str] = &["override", "too many arguments", "too many param", "number of param"];
/// One call was too dear or its result too long (Erigon), which says nothing of the next.
const CALL_TOO_LARGE: &[&str] = &["gas", "returndata.limit", "timeout", "timed out"];
/// A range of logs that is too wide, or a reply that is too large.
const TOO_WIDE: &[&str] = &[
    "block range",
    "blocks range",
    "max range",
    "range too large",
    "range is too large",
    "exceeds the range",
    "range limit",
    "ranges over",
    "exceeds limit of",
    "blocks distance",
    "eth_getlogs is limited",
    "max results",
    "too many results",
    "returned more than",
    "logs over more",
    "response size",
    "response too large",
    "too large, max is",
    "query exceeds limit",
    "limit the query",
    "smaller than size",
    "maximum is set to",
    "requested blocks",
    "try paginating",
    "is too big",
    "query timed out",
    "query timeout",
    // Base says this when a query for logs times out.
    "no backend is currently healthy",
];
const THROTTLED: &[&str] = &[
    "rate limit",
    "too many requests",
    "request limit",
    "requests limited",
    "limit exceeded",
    "has exceeded",
    "the quota",
    "too much load",
    "no server available",
    "upgrade your tier",
    "compute units",
    // QuickNode, under a code that Solana gives another meaning.
    "credits limited",
    "rate exceeded",
    "concurrent requests",
];
/// State or history that this node no longer has. PublicNode words it as a matter of payment.
const PRUNED: &[&str] = &[
    "missing trie node",
    "historical",
    "pruned",
    "no state available",
    "metadata is not found",
    "unknown state",
    "archive requests",
    "proof window",
    "blockoutofrange",
    // Solana's -32007 and -32009. The first is a rate limit at QuickNode.
    "was skipped, or missing",
];
/// One node behind a load balancer has not seen the pinned block yet.
const LAGGING: &[&str] = &[
    "header not found",
    "header for hash not found",
    "unknown block",
    "block not found",
    "beyond head",
    "beyond current head",
    "indexing is in progress",
    "node is behind",
    "node is unhealthy",
    "minimum context slot",
];

/// An error that a node or something in front of it replied with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeError {
    status: u16,
    code: Option<i64>,
    message: String,
    data: Value,
    is_json_rpc: bool,
}

/// What an error means for the request that met it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The contract reverted. That is an answer.
    Reverted,
    /// Send fewer requests at once.
    BatchTooLarge,
    /// Ask for fewer blocks.
    TooWide,
    /// Wait, then ask the same again.
    Throttled,
    /// The node is behind or unwell; asking again may work.
    Transient,
    /// This provider serves nothing more: a spent plan or a bad key.
    Denied,
    /// This provider no longer has the block.
    Pruned,
    /// This provider will not serve this request.
    Rejected,
}

impl NodeError {
    /// From the `error` member of a reply that came under this HTTP status.
    pub fn from_json(status: u16, error: &Value) -> Self {
        let message = error.get("message").unwrap_or(error);
        Self {
            status,
            code: error.get("code").and_then(Value::as_i64),
            message: message.as_str().map_or_else(|| message.to_string(), str::to_owned),
            data: error.get("data").cloned().unwrap_or_default(),
            is_json_rpc: true,
        }
    }

    /// From a body that is not a JSON-RPC reply, such as a proxy's page.
    pub(crate) fn from_text(status: u16, body: &[u8]) -> Self {
        let message = String::from_utf8_lossy(body.get(..MAX_SHOWN_CHARS).unwrap_or(body)).into_owned();
        Self { status, code: None, message, data: Value::Null, is_json_rpc: false }
    }

    /// Classifies it.
    pub fn fault(&self) -> Fault {
        let words = self.words();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        let is = |code| self.code == Some(code);
        // A contract chooses its own revert text, so that comes before any other phrase.
        match self.status {
            _ if self.is_json_rpc
                && (says(EXECUTION) || words.trim() == "revert" || is(3) && !self.revert_data().is_empty()) =>
            {
                Fault::Reverted
            }
            _ if says(BATCH) => Fault::BatchTooLarge,
            _ if says(METHOD_OFF) || says(NO_OVERRIDES) || is(-32601) => Fault::Rejected,
            _ if says(LAGGING) => Fault::Transient,
            _ if says(TOO_WIDE) => Fault::TooWide,
            _ if says(PRUNED) || is(4444) => Fault::Pruned,
            _ if says(QUOTA) => Fault::Denied,
            _ if says(THROTTLED) || [429, -32005, -32007, -32016, -32055].into_iter().any(is) => Fault::Throttled,
            429 => Fault::Throttled,
            401..=403 => Fault::Denied,
            413 => Fault::TooWide,
            408 | 500.. => Fault::Transient,
            200..300 if !self.is_json_rpc || is(-32603) => Fault::Transient,
            _ => Fault::Rejected,
        }
    }

    /// Whether, as the reply to a bulk call, it shows that the node will run none.
    pub(crate) fn refuses_overrides(&self) -> bool {
        let words = self.words();
        self.fault() == Fault::Rejected && !CALL_TOO_LARGE.iter().any(|phrase| words.contains(phrase))
    }

    fn words(&self) -> String {
        format!("{} {}", self.message, self.data.as_str().unwrap_or_default()).to_lowercase()
    }

    /// The bytes that the contract reverted with: in `data`, in `data.data`, or after a word.
    pub(crate) fn revert_data(&self) -> Bytes {
        let text = self.data.get("data").unwrap_or(&self.data).as_str().unwrap_or_default();
        text.split_whitespace()
            .last()
            .filter(|hex| hex.starts_with("0x"))
            .and_then(|hex| hex.parse().ok())
            .unwrap_or_default()
    }

    /// The number of blocks or batch members that the node says it would take, if less than `refused`.
    pub(crate) fn suggested_limit(&self, refused: u64) -> Option<u64> {
        #[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use both")]
        static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [r"\[0x([0-9a-f]+), *0x([0-9a-f]+)\]", r"\b(\d[\d,]*)(k?)\b"]
                .map(|pattern| Regex::new(pattern).expect("valid"))
        });
        let [range, number] = &*PATTERNS;
        let message = self.message.to_lowercase();
        let spans = range.captures_iter(&message).filter_map(|found| {
            let [first, last] = found.extract().1.map(|hex| u64::from_str_radix(hex, 16).ok());
            last?.checked_sub(first?)?.checked_add(1)
        });
        let numbers = number.captures_iter(&message).filter_map(|found| {
            let [digits, thousands] = found.extract().1;
            digits.replace(',', "").parse::<u64>().ok()?.checked_mul(if thousands.is_empty() { 1 } else { 1000 })
        });
        spans.chain(numbers).find(|limit| (1..refused).contains(limit))
    }
}

impl fmt::Display for NodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = self.message.replace('\n', " ");
        match (self.is_json_rpc, self.fault()) {
            (false, _) => write!(f, "the node answered HTTP {} with something that is not JSON-RPC", self.status),
            (true, Fault::Pruned) => {
                write!(f, "the node no longer has that block (it said: {message:.MAX_SHOWN_CHARS$})")
            }
            (true, _) => write!(f, "the node said: {message:.MAX_SHOWN_CHARS$}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn error(status: u16, code: i64, message: &str) -> NodeError {
        NodeError::from_json(status, &json!({ "code": code, "message": message }))
    }

    #[test]
    fn words_outrank_codes_and_statuses() {
        for (status, code, message, fault) in [
            (200, 3, "execution reverted: rate limit", Fault::Reverted),
            (200, -32603, "upstream failed, reverting to a fallback", Fault::Transient),
            (200, 3, "internal error", Fault::Rejected),
            (200, -32016, "over rate limit", Fault::Throttled),
            (200, -32012, "credits limited to 6000/sec", Fault::Throttled),
            (200, -32000, "project ID request rate exceeded", Fault::Throttled),
            (200, -32000, "maximum number of concurrent requests reached", Fault::Throttled),
            (200, -32005, "query returned more than 10000 results", Fault::TooWide),
            (500, 31, "Batch of more than 3 requests are not allowed", Fault::BatchTooLarge),
            (403, -32602, "Archive requests require a personal token", Fault::Pruned),
            (200, -32000, "block range extends beyond current head block", Fault::Transient),
            (429, 429, "Too many requests for a specific RPC call", Fault::Rejected),
            (200, -32000, "out of gas", Fault::Rejected),
            (200, -32007, "100/second request limit reached", Fault::Throttled),
            (200, -32007, "Slot 7 was skipped, or missing due to ledger jump to recent snapshot", Fault::Pruned),
            (200, -32009, "Slot 7 was skipped, or missing in long-term storage", Fault::Pruned),
            (200, -32005, "Node is behind by 42 slots", Fault::Transient),
            (200, -32016, "Minimum context slot has not been reached", Fault::Transient),
        ] {
            assert_eq!(error(status, code, message).fault(), fault, "{message}");
        }
        assert_eq!(NodeError::from_text(502, b"<p>reverted to the old server</p>").fault(), Fault::Transient);
    }

    #[test]
    fn one_slow_bulk_call_does_not_end_them_all() {
        assert!(!error(200, -32002, "request timed out").refuses_overrides());
        assert!(error(200, -32602, "too many arguments, want at most 2").refuses_overrides());
    }

    #[test]
    fn a_suggested_limit_is_always_a_step_down() {
        let limit = |message, refused| error(200, -32000, message).suggested_limit(refused);
        assert_eq!(limit("limited to a 2,000 range", 5000), Some(2000));
        assert_eq!(limit("max is 1k blocks", 5000), Some(1000));
        assert_eq!(limit("range 5000 exceeds limit of 100", 5000), Some(100));
        assert_eq!(limit("this should work: [0x10, 0x19]", 5000), Some(10));
        assert_eq!(limit("this should work: [0x10, 0x19]", 10), None);
    }

    #[test]
    fn revert_data_is_found_in_each_shape() {
        for data in [json!("0x1234"), json!("Reverted 0x1234"), json!({ "data": "0x1234" })] {
            let error = NodeError::from_json(200, &json!({ "code": -32015, "message": "VM error", "data": data }));
            assert_eq!(error.revert_data().to_vec(), [0x12, 0x34]);
        }
    }
}
