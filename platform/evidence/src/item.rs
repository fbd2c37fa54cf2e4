use std::{fmt, str::FromStr};

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Digest;

/// One request and the exact bytes of its reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// What the run record holds of it.
    pub header: ItemHeader,
    /// The reply. In a batch, that member's bytes.
    pub body: Bytes,
}

/// All of an [`Item`] but its body.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemHeader {
    /// Its name within the run.
    pub id: ItemId,
    /// Who answered: a scheme and a host, never a path, which may hold a key.
    pub source: String,
    /// When the reply arrived.
    pub time: Timestamp,
    /// The request as sent.
    pub request: String,
    /// The HTTP status under which the reply came.
    pub status: u16,
    /// The hash of the body.
    pub sha256: Digest,
    /// The length of the body.
    pub size: u64,
    /// Whether a secret that the reply echoed was replaced before hashing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
}

/// The name of an item within its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ItemId {
    /// `input`: the run's inputs, which a finding cites when it rests on no read.
    Input,
    /// `e1`, `e2`, …: replies that the run used, numbered in the order of its reads, whatever their timing.
    Used(u32),
    /// `x1`, `x2`, …: replies that were set aside, such as a rate limit that a retry overcame.
    SetAside(u32),
}

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input => f.write_str("input"),
            Self::Used(number) => write!(f, "e{number}"),
            Self::SetAside(number) => write!(f, "x{number}"),
        }
    }
}

impl FromStr for ItemId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |prefix| text.strip_prefix(prefix)?.parse().ok();
        let id = number('e').map(Self::Used).or_else(|| number('x').map(Self::SetAside)).unwrap_or(Self::Input);
        (id.to_string() == text).then_some(id).ok_or_else(|| format!("{text:?} is not an item's id, like e1"))
    }
}

inquest_policies::serde_as_text!(ItemId);

impl ItemHeader {
    /// The JSON-RPC method that was called, or a web request's HTTP method; empty for a whole batch and for the run's inputs.
    pub fn method(&self) -> String {
        #[derive(Deserialize)]
        struct Request {
            method: String,
        }
        serde_json::from_str(&self.request).map(|Request { method }| method).unwrap_or_default()
    }
}
