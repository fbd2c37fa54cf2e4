//! One read of logs, from the newest block back as far as the node lets it go.

use std::sync::Arc;

use alloy::{
    primitives::{Address, B256},
    sol_types::SolEvent,
};
use inquest_engine::StepError;
use inquest_gateway::{BlockSelector, Citations, Cited, Log, LogFilter, LogStart, Logs, Reader};

/// A busy token fills each page with thousands of logs, and its report waits for them.
const MAX_OWN_PAGES: u32 = 3;

/// The events that could be had, and which blocks they cover.
#[derive(Debug, Default)]
pub(crate) struct History {
    logs: Option<Arc<Logs>>,
    failure: Option<String>,
    pub(crate) cites: Citations,
}

impl History {
    /// Asks at once, so that the read is sent with the current round.
    pub(crate) fn read(
        reader: &Reader,
        addresses: Vec<Address>,
        topics: Vec<Vec<B256>>,
        max_pages: u32,
    ) -> impl Future<Output = Self> + use<> {
        let (start, end) = (LogStart::Block(0), BlockSelector::Pinned);
        let asked = reader.logs_in_background(LogFilter { addresses, topics, start, end, max_pages });
        async move {
            match asked.await.map_err(StepError::from) {
                Ok(Cited { value, cites }) => Self { logs: Some(value), failure: None, cites },
                Err(StepError { reason, cites, .. }) => Self { logs: None, failure: Some(reason), cites },
            }
        }
    }

    /// Every event of one contract. Tools that ask for it share the read, of which a node may take seconds.
    pub(crate) fn of(reader: &Reader, contract: Address) -> impl Future<Output = Self> + use<> {
        Self::read(reader, vec![contract], Vec::new(), MAX_OWN_PAGES)
    }

    /// Oldest first.
    pub(crate) fn logs(&self) -> &[Log] {
        self.logs.as_ref().map_or(&[], |found| &found.logs)
    }

    /// The events of one kind, oldest first, each with the contract that emitted it.
    pub(crate) fn events<E: SolEvent>(&self) -> impl DoubleEndedIterator<Item = (Address, E)> {
        self.logs().iter().filter_map(|log| Some((log.address, E::decode_raw_log(&log.topics, &log.data).ok()?)))
    }

    pub(crate) fn first_block(&self) -> Option<u64> {
        self.logs.as_ref().map(|found| found.first_block)
    }

    pub(crate) fn last_block(&self) -> Option<u64> {
        self.logs.as_ref().map(|found| found.last_block)
    }

    /// A line that says which blocks were searched for these events.
    pub(crate) fn covered(&self, events: &str) -> String {
        match &self.logs {
            Some(found) => format!("{events} were read from block {} to {}", found.first_block, found.last_block),
            None => format!("{events} could not be read"),
        }
    }

    /// Why it is not the chain's whole history, if it is not.
    pub(crate) fn gap(&self) -> Option<StepError> {
        let cut = self.logs.as_ref().filter(|found| !found.is_complete()).map(|found| {
            format!("the node gave the events of blocks {} to {} only", found.first_block, found.last_block)
        });
        let failed = self.failure.as_ref().map(|reason| format!("the node gave no events: {reason}"));
        cut.or(failed).map(|reason| StepError::citing(reason, self.cites.clone()))
    }
}
