//! The second provider of a cross-check.

use std::time::Duration;

use tokio::time::sleep;

use super::{
    fetch::{Parcel, Shelf},
    route::Route,
};
use crate::{BlockId, Header, read::Read, transport::Outcome, wire};

/// The newest block reaches providers at different times, so one that lacks it is asked again after each of these.
const PAUSES: [Duration; 3] = [Duration::from_millis(200), Duration::from_millis(600), Duration::from_millis(1200)];

/// Is asked all that the first provider is, and shares no reply with it.
#[derive(Debug)]
pub(super) struct Witness {
    route: Route,
    shelf: Shelf,
}

impl Witness {
    pub(super) fn new(route: Route) -> Self {
        Self { route, shelf: Shelf::default() }
    }

    /// Its header at this height. Asked by hash, it could give a block that is not on its chain.
    pub(super) async fn header(&self, number: u64) -> Outcome {
        let mut pauses = PAUSES.into_iter();
        loop {
            let outcomes = self.route.send(vec![wire::evm::header_request(Some(BlockId::Number(number)))]).await;
            let reply = outcomes.into_iter().next().unwrap_or_else(|| Err(String::new()))?;
            match pauses.next().filter(|_| reply.result().is_ok_and(|result| result.get() == "null")) {
                Some(pause) => sleep(pause).await,
                None => return Ok(reply),
            }
        }
    }

    pub(super) async fn fetch(&mut self, reads: &[&Read], pinned: Option<&Header>) -> Vec<Result<Parcel, String>> {
        self.shelf.fetch(&self.route, reads, pinned).await
    }
}
