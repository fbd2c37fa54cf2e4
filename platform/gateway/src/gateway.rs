use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use inquest_evidence::{Delivery, Item, ItemId, Pin, PinnedBlock, ReadEntry, SealedRun, StepRefusal};
use inquest_policies::{Admission, Claim, Family, Network, Origin, ToolId, Warden};
use serde_json::value::to_raw_value;

use crate::{
    Citations, Cited, ConnectError, Connection, Header, Identity, ReadError, ReadId, ReadResult, Reader,
    answer::Answer,
    courier::Courier,
    ledger::{Ledger, Unusable},
    read::Read,
    reader::Returned,
    recording::Recording,
    transport::Link,
    wire,
};

/// Judges, delivers and records the reads of one run, a round at a time.
#[derive(Debug)]
pub struct Gateway {
    warden: Warden,
    network: Arc<Network>,
    source: Source,
    /// The EVM block that the run was asked to pin.
    wanted_block: Option<u64>,
    desks: Vec<Desk>,
    ledger: Ledger,
    pin: Option<(Vec<ItemId>, Option<Header>)>,
    /// Each allowed read and the desk that asked first. A read's position is its [`ReadId`].
    allowed: IndexMap<Read, usize>,
    entries: Vec<ReadEntry>,
    answers: Vec<Result<Answer, String>>,
    refusals: IndexSet<StepRefusal>,
    round: u32,
    deadline_round: Option<u32>,
}

#[derive(Debug)]
enum Source {
    Live(Box<Courier>),
    Replay(Recording),
}

/// One step's place at the gateway.
#[derive(Debug)]
struct Desk {
    step: String,
    tool: ToolId,
    capability: Family,
    reader: Reader,
    cites: Citations,
}

/// Why a run cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GatewayError {
    /// No node could be reached, or none is on the run's chain.
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// A replay and its record part ways.
    #[error("{0}")]
    Diverged(String),
}

/// All that a run asked and was told.
#[derive(Debug)]
pub struct Transcript {
    /// The chain's identity and the pinned block; `None` if no read was allowed.
    pub pin: Option<Pin>,
    /// Every reply.
    pub items: Vec<Item>,
    /// Every allowed read.
    pub reads: Vec<ReadEntry>,
    /// Every distinct refusal.
    pub refusals: Vec<StepRefusal>,
    /// Why each address that was read was in scope.
    pub scope: Vec<Admission>,
    /// The reads that each step had answered, in the order in which the steps were opened.
    pub step_cites: Vec<Citations>,
    /// Reads counted against the limits.
    pub calls: u32,
    /// JSON-RPC members really sent.
    pub requests: u32,
    /// Rounds judged.
    pub rounds: u32,
    /// The round during which time ran out. Every later one was refused.
    pub deadline_round: Option<u32>,
}

impl Gateway {
    /// A gateway to real nodes. The run's time starts now.
    pub fn live(
        warden: Warden,
        network: Arc<Network>,
        connection: Connection,
        block: Option<u64>,
        max_requests: u32,
    ) -> Self {
        let link = Link::new(warden.limits().time, max_requests);
        let courier = Courier::new(Arc::clone(&network), connection, link);
        Self::new(warden, network, Source::Live(Box::new(courier)), block, Ledger::default())
    }

    /// A gateway that answers from a recorded run, which was asked to pin `block`, and sends nothing.
    pub fn replay(warden: Warden, network: Arc<Network>, run: &SealedRun, block: Option<u64>) -> Self {
        let mut ledger = Ledger::default();
        for (header, body) in run.record.items.iter().zip(&run.bodies) {
            ledger.insert(Item { header: header.clone(), body: body.clone() });
        }
        Self::new(warden, network, Source::Replay(Recording::new(&run.record)), block, ledger)
    }

    fn new(warden: Warden, network: Arc<Network>, source: Source, wanted_block: Option<u64>, ledger: Ledger) -> Self {
        Self {
            warden,
            network,
            source,
            wanted_block,
            desks: Vec::new(),
            ledger,
            pin: None,
            allowed: IndexMap::new(),
            entries: Vec::new(),
            answers: Vec::new(),
            refusals: IndexSet::new(),
            round: 0,
            deadline_round: None,
        }
    }

    /// Gives a step its handle. Reads are judged in the order in which their steps were opened.
    pub fn open_step(&mut self, step: &str, tool: ToolId, capability: Family) -> Reader {
        let reader = Reader::new(Arc::clone(&self.network));
        self.desks.push(Desk {
            step: step.to_owned(),
            tool,
            capability,
            reader: reader.clone(),
            cites: Citations::default(),
        });
        reader
    }

    /// The reads allowed so far.
    pub fn calls(&self) -> u32 {
        self.warden.calls()
    }

    /// Judges all that the steps have asked, delivers what is allowed, and wakes them. Call it when every running
    /// step waits. Gives `false` if nothing was asked.
    pub async fn round(&mut self) -> Result<bool, GatewayError> {
        let mut asks = Vec::new();
        let outboxes: Vec<_> = self.desks.iter().map(|desk| desk.reader.take_outbox()).collect();
        for (desk, outbox) in outboxes.into_iter().enumerate() {
            outbox.transactions.into_iter().for_each(|hash| self.warden.admit_returned_transaction(hash));
            outbox.addresses.into_iter().for_each(|returned| self.admit(desk, returned));
            asks.extend(outbox.asks.into_iter().map(|(read, reply_to)| (desk, read, reply_to)));
        }
        if asks.is_empty() {
            return Ok(false);
        }
        self.watch_the_clock();
        self.round += 1;
        let verdicts: Vec<_> =
            asks.into_iter().map(|(desk, read, reply_to)| (desk, self.judge(desk, read), reply_to)).collect();
        self.deliver_new_reads().await?;
        self.watch_the_clock();
        for (desk, verdict, reply_to) in verdicts {
            // A tool that has already failed no longer listens.
            let _ = reply_to.send(verdict.and_then(|read| self.answer(desk, read)));
        }
        Ok(true)
    }

    /// Ends the run.
    pub fn finish(self) -> Result<Transcript, GatewayError> {
        let requests = match &self.source {
            Source::Live(courier) => courier.link().requests(),
            Source::Replay(recording) => {
                recording.finish().map(|()| recording.requests).map_err(GatewayError::Diverged)?
            }
        };
        let block = |header: Header| PinnedBlock {
            number: header.number,
            hash: header.hash.to_string(),
            timestamp: header.timestamp,
        };
        Ok(Transcript {
            pin: self.pin.map(|(items, header)| Pin { items, block: header.map(block) }),
            items: self.ledger.into_items(),
            reads: self.entries,
            refusals: self.refusals.into_iter().collect(),
            scope: self.warden.admissions(),
            step_cites: self.desks.into_iter().map(|desk| desk.cites).collect(),
            calls: self.warden.calls(),
            requests,
            rounds: self.round,
            deadline_round: self.deadline_round,
        })
    }

    fn watch_the_clock(&mut self) {
        let is_late = match &self.source {
            Source::Live(courier) => courier.link().is_late(),
            Source::Replay(recording) => recording.deadline_round.is_some_and(|cut| cut <= self.round),
        };
        if is_late {
            self.deadline_round.get_or_insert(self.round);
            self.warden.run_out_of_time();
        }
    }

    fn step_of(&self, desk: usize) -> String {
        self.desks.get(desk).map(|desk| desk.step.clone()).unwrap_or_default()
    }

    fn admit(&mut self, desk: usize, Returned { address, reason, read }: Returned) {
        let origin = Origin::Chain { step: self.step_of(desk), reason, read: read.map(|read| read.0) };
        match read.and_then(|read| self.allowed.get_index(read.0 as usize)) {
            Some((Read::Receipt(hash), _)) => self.warden.admit_from_transaction(*hash, address, origin),
            _ => self.warden.admit_returned(address, origin),
        }
    }

    fn judge(&mut self, position: usize, read: Read) -> Result<ReadId, ReadError> {
        #[expect(clippy::indexing_slicing, reason = "`round` took the position from `desks`")]
        let desk = &self.desks[position];
        let claim = Claim {
            tool: &desk.tool,
            capability: desk.capability,
            family: read.family(),
            addresses: &read.addresses(),
            is_repeat: self.allowed.contains_key(&read),
        };
        if let Err(refusal) = self.warden.judge(claim) {
            self.refusals.insert(StepRefusal {
                step: Some(desk.step.clone()),
                rule: refusal.rule,
                message: refusal.message.clone(),
            });
            return Err(ReadError::Refused(refusal));
        }
        let entry = self.allowed.entry(read);
        let id = ReadId(entry.index() as u32);
        entry.or_insert(position);
        Ok(id)
    }

    async fn deliver_new_reads(&mut self) -> Result<(), GatewayError> {
        if self.allowed.len() == self.entries.len() {
            return Ok(());
        }
        if self.pin.is_none() {
            let items = match &mut self.source {
                Source::Live(courier) => courier.pin(self.wanted_block, &mut self.ledger).await?,
                Source::Replay(recording) => recording.pin().map_err(GatewayError::Diverged)?,
            };
            let header = self.decode_pin(&items).map_err(|why| GatewayError::Diverged(why.to_string()))?;
            self.pin = Some((items, header));
        }
        let pinned = self.pin.as_ref().and_then(|(_, header)| header.as_ref());
        let new: Vec<(&Read, String)> =
            self.allowed.iter().skip(self.entries.len()).map(|(read, desk)| (read, self.step_of(*desk))).collect();
        let mut live = match &mut self.source {
            Source::Live(courier) => {
                let reads: Vec<&Read> = new.iter().map(|(read, _)| *read).collect();
                courier.deliver(&reads, pinned, &mut self.ledger).await.into_iter()
            }
            Source::Replay(_) => Vec::new().into_iter(),
        };
        for (read, step) in new {
            let json = to_raw_value(read).map_err(|error| GatewayError::Diverged(error.to_string()))?;
            let outcome = match &mut self.source {
                Source::Live(_) => live.next().unwrap_or_else(|| Delivery::Undelivered(String::new())),
                Source::Replay(recording) => {
                    recording.deliver(&step, self.round, &json).map_err(GatewayError::Diverged)?
                }
            };
            self.answers.push(match self.ledger.decode(read, &outcome, pinned) {
                Ok(answer) => Ok(answer),
                Err(Unusable::Reply(reason)) => Err(reason),
                Err(Unusable::Mismatch(why)) => return Err(GatewayError::Diverged(why)),
            });
            self.entries.push(ReadEntry { step, round: self.round, read: json, outcome });
        }
        Ok(())
    }

    fn decode_pin(&self, items: &[ItemId]) -> Result<Option<Header>, Unusable> {
        let family = self.network.family();
        let (identity, header) = match (family, self.ledger.get_all(items)?.as_slice()) {
            (Family::Evm, [identity, header]) => (*identity, Some(*header)),
            (Family::Solana, [identity]) => (*identity, None),
            _ => return Err(Unusable::Mismatch("the pin cites the wrong number of items".into())),
        };
        Identity::request(family).check(identity)?;
        Identity::check(identity, &self.network).map_err(Unusable::Mismatch)?;
        let decode = |item| {
            wire::evm::header_request(self.wanted_block)
                .check(item)
                .and_then(|()| wire::evm::header(item, self.wanted_block))
        };
        header.map(decode).transpose()
    }

    fn answer(&mut self, desk: usize, read: ReadId) -> ReadResult<Answer> {
        let cites = Citations::from_iter([read]);
        if let Some(desk) = self.desks.get_mut(desk) {
            desk.cites.add(&cites);
        }
        match self.answers.get(read.0 as usize).cloned().unwrap_or_else(|| Err(String::new())) {
            Ok(value) => Ok(Cited { value, cites }),
            Err(reason) => Err(ReadError::Failed { reason, cites }),
        }
    }
}

impl Transcript {
    /// The items that answer a read, each with the read's place in it if it answers many.
    pub fn places(&self, read: ReadId) -> Vec<(ItemId, Option<u32>)> {
        match self.reads.get(read.0 as usize).map(|entry| &entry.outcome) {
            Some(Delivery::Bulk { item, place, nonce }) => {
                [(*item, Some(*place))].into_iter().chain(nonce.map(|nonce| (nonce, None))).collect()
            }
            // The pinned block's header needs no request of its own.
            Some(Delivery::Items(items)) if items.is_empty() => {
                self.pin.iter().filter_map(|pin| Some((*pin.items.last()?, None))).collect()
            }
            Some(Delivery::Items(items)) => items.iter().map(|item| (*item, None)).collect(),
            Some(Delivery::Undelivered(_)) | None => Vec::new(),
        }
    }
}
