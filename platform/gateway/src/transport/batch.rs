//! One HTTP exchange: joins requests into a batch, and cuts the reply into its members' exact bytes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use inquest_evidence::{Digest, Item, ItemHeader, ItemId};
use jiff::Timestamp;
use serde_json::value::RawValue;

use super::{Endpoint, Fault, NodeError, SendError};
use crate::wire::{Envelope, Request, result_of};

/// A request and its reply, redacted, before it has a place in a run.
#[derive(Debug)]
pub(crate) struct Exchange {
    source: String,
    time: Timestamp,
    pub(super) request: String,
    status: u16,
    pub(super) body: Bytes,
    sha256: Digest,
    redacted: bool,
    pub(crate) error: Option<NodeError>,
}

/// What one HTTP exchange gave.
pub(super) struct BatchReply {
    pub(super) retry_after: Option<Duration>,
    /// The reply to each request, in the order asked.
    pub(super) members: Vec<Option<Arc<Exchange>>>,
    /// The whole reply, where it left a request unanswered.
    pub(super) whole: Option<Arc<Exchange>>,
}

impl Exchange {
    /// A reply that has just come.
    pub(super) fn of(endpoint: &Endpoint, request: String, status: u16, body: Bytes) -> Self {
        let (body, redacted) = endpoint.secrets.redact(body);
        let error = result_of(status, &body).err();
        Self { error, ..Self::new(endpoint.source().to_owned(), request, status, body, redacted) }
    }

    pub(crate) fn of_web(source: String, request: String, status: u16, body: Bytes, redacted: bool) -> Arc<Self> {
        Arc::new(Self::new(source, request, status, body, redacted))
    }

    fn new(source: String, request: String, status: u16, body: Bytes, redacted: bool) -> Self {
        Self { source, time: Timestamp::now(), request, status, sha256: Digest::of(&body), body, redacted, error: None }
    }

    pub(crate) fn fault(&self) -> Option<Fault> {
        self.error.as_ref().map(NodeError::fault)
    }

    pub(crate) fn result(&self) -> Result<&RawValue, NodeError> {
        result_of(self.status, &self.body)
    }

    pub(crate) fn to_item(&self, id: ItemId) -> Item {
        let header = ItemHeader {
            id,
            source: self.source.clone(),
            time: self.time,
            request: self.request.clone(),
            status: self.status,
            sha256: self.sha256,
            size: self.body.len() as u64,
            redacted: self.redacted,
        };
        Item { header, body: self.body.clone() }
    }
}

/// Sends `requests` under the ids from `first_id` on. A single request is not wrapped in a batch.
pub(super) async fn post(endpoint: &Endpoint, requests: &[&Request], first_id: u32) -> Result<BatchReply, SendError> {
    let texts: Vec<String> = requests.iter().zip(first_id..).map(|(request, id)| request.to_json(id)).collect();
    let batch_text =
        if let [single] = texts.as_slice() { single.clone() } else { ["[", &texts.join(","), "]"].concat() };
    let reply = endpoint.send(batch_text.clone().into()).await?;
    let time = Timestamp::now();
    // A copy, or one cached member would keep its whole batch in memory.
    let exchange = |request, body: &[u8]| {
        Arc::new(Exchange { time, ..Exchange::of(endpoint, request, reply.status, Bytes::copy_from_slice(body)) })
    };

    let members: Vec<_> = if texts.len() == 1 {
        // An error may come with no id, or as a page that is not JSON. A result must carry the right one.
        let is_ours = result_of(reply.status, &reply.body).is_err() || id_of(&reply.body) == Some(first_id.into());
        texts.into_iter().map(|text| is_ours.then(|| exchange(text, &reply.body))).collect()
    } else {
        let mut by_id = members_by_id(&reply.body);
        let ids = u64::from(first_id)..;
        texts.into_iter().zip(ids).map(|(text, id)| Some(exchange(text, by_id.remove(&id)??))).collect()
    };
    let whole = members.iter().any(Option::is_none).then(|| exchange(batch_text, &reply.body));
    Ok(BatchReply { retry_after: reply.retry_after, members, whole })
}

/// Members may come in any order. An id that comes twice maps to `None`, since either could be the true one.
fn members_by_id(body: &[u8]) -> HashMap<u64, Option<&[u8]>> {
    let mut by_id = HashMap::new();
    for member in serde_json::from_slice::<Vec<&RawValue>>(body).unwrap_or_default() {
        let bytes = member.get().as_bytes();
        if let Some(id) = id_of(bytes) {
            by_id.entry(id).and_modify(|first| *first = None).or_insert(Some(bytes));
        }
    }
    by_id
}

fn id_of(reply: &[u8]) -> Option<u64> {
    let id = serde_json::from_slice::<Envelope<'_>>(reply).ok()?.id;
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}
