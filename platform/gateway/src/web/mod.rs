//! Web reads: what a tool asks, how it travels, and how its items are read back.

mod access;
mod canned;
mod fetch;

pub use canned::CannedReply;
mod signatures;

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use inquest_evidence::Item;
use inquest_policies::{Address, Method, Refusal, Target};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

pub use self::access::{Key, Web, WebAccess};
pub(crate) use self::fetch::{Fetched, WebCourier};
use crate::{answer::Answer, ledger::Unusable, wire::mismatch};

/// All but RFC 3986's unreserved characters.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// An HTTPS request that only reads. It never holds a key: the gateway adds those as it sends.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct WebRequest {
    #[serde(flatten)]
    pub(crate) message: Message,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) addresses: Vec<Address>,
    /// Whether the operator's keys go with it. The gateway sets it, from the tool that asks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_adapters: bool,
    #[serde(skip)]
    throttle_phrases: &'static [&'static str],
}

/// A request as its item records it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Message {
    method: Method,
    url: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) body: String,
}

/// What a host answered, under any status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebReply {
    /// The HTTP status.
    pub status: u16,
    /// The body, decompressed, and with any key redacted.
    pub body: Bytes,
}

impl WebRequest {
    /// A request for a URL whose values are already encoded.
    pub fn new(method: Method, url: String, body: String) -> Self {
        let message = Message { method, url, headers: BTreeMap::new(), body };
        Self { message, addresses: Vec::new(), is_adapters: false, throttle_phrases: &[] }
    }

    /// A GET whose path segments and query are encoded here.
    pub fn get(host: &str, segments: &[&str], query: &[(&str, &str)]) -> Self {
        let path: Vec<_> = segments.iter().copied().map(Self::encode).collect();
        let mark = if query.is_empty() { "" } else { "?" };
        let url = format!("https://{host}/{}{mark}{}", path.join("/"), Self::encode_pairs(query.iter().copied()));
        Self::new(Method::Get, url, String::new())
    }

    /// Text as one path segment, or as one name or value of a query or a form.
    pub fn encode(text: &str) -> String {
        utf8_percent_encode(text, RESERVED).to_string()
    }

    /// Names and values as a query or a form.
    pub fn encode_pairs(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
        let pair = |(name, value): (_, _)| [AsRef::as_ref(&name), AsRef::as_ref(&value)].map(Self::encode).join("=");
        pairs.into_iter().map(pair).collect::<Vec<_>>().join("&")
    }

    /// Sets a header.
    #[must_use]
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.message.headers.insert(name.to_ascii_lowercase(), value.to_owned());
        self
    }

    /// Holds an address that it asks about to the run's scope.
    #[must_use]
    pub fn about(mut self, address: impl Into<Address>) -> Self {
        self.addresses.push(address.into());
        self
    }

    /// Has a short reply that holds one of these phrases, in any letter case, waited out like a 429.
    #[must_use]
    pub fn retrying_on(self, throttle_phrases: &'static [&'static str]) -> Self {
        Self { throttle_phrases, ..self }
    }
}

impl Message {
    pub(crate) fn target(&self) -> Result<Target, Refusal> {
        Target::parse(self.method, &self.url)
    }

    /// What a redirect under this status asks for. Headers stay with their host.
    fn redirected(&self, status: u16, url: &str) -> Result<Self, Refusal> {
        let method = if matches!(status, 307 | 308) { self.method } else { Method::Get };
        let target = Target::parse(method, url)?;
        let body = if method == Method::Post { self.body.clone() } else { String::new() };
        let (mut headers, is_same_host) = (self.headers.clone(), self.target()?.host() == target.host());
        headers.retain(|name, _| if name == "content-type" { method == Method::Post } else { is_same_host });
        Ok(Self { method, url: target.url().to_string(), headers, body })
    }
}

/// The answer that `items` give: one for each redirect, then the reply. `allows` judges each redirect again.
pub(crate) fn decode(
    request: &WebRequest,
    items: &[&Item],
    allows: impl Fn(&Message) -> bool,
) -> Result<Answer, Unusable> {
    let mut previous: Option<(Message, &Item)> = None;
    for item in items {
        let asked: Message = serde_json::from_str(&item.header.request).map_err(|_| mismatch(item))?;
        let is_due = previous.map_or(asked == request.message, |(before, redirect)| {
            let status = redirect.header.status;
            status / 100 == 3 && before.redirected(status, &asked.url).as_ref() == Ok(&asked) && allows(&asked)
        });
        if !is_due || asked.target().ok().map(|target| source_of(&target)).as_ref() != Some(&item.header.source) {
            return Err(mismatch(item));
        }
        previous = Some((asked, item));
    }
    let (_, last) = previous.ok_or_else(|| Unusable::Mismatch("a web read cites no item".into()))?;
    Ok(Answer::Web(Arc::new(WebReply { status: last.header.status, body: last.body.clone() })))
}

fn source_of(target: &Target) -> String {
    format!("https://{}", target.host())
}
