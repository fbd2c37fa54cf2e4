mod deliver;

use std::{collections::HashMap, sync::Arc};

use futures::channel::oneshot;
use indexmap::{IndexMap, IndexSet};
use inquest_evidence::{Item, ReadEntry, SealedRun, StepRefusal};
use inquest_policies::{Capability, Claim, Host, Network, Origin, ToolId, Warden};

use crate::{
    Citations, Cited, ConnectError, Connection, ModelServer, ReadError, ReadId, ReadResult, Reader, Standing, Terms,
    Transcript,
    answer::Answer,
    courier::Courier,
    ledger::Ledger,
    model::{Consultant, ModelSource},
    pin::Anchor,
    read::{Read, TransactionRead},
    reader::{Purpose, Returned},
    recording::Recording,
    transport::Link,
    web::WebCourier,
};

/// Judges, delivers and records the reads of one run, a round at a time.
#[derive(Debug)]
pub struct Gateway {
    warden: Warden,
    network: Arc<Network>,
    source: Source,
    terms: Terms,
    sources: Arc<[Host]>,
    model: Option<Arc<ModelServer>>,
    desks: Vec<Desk>,
    ledger: Ledger,
    anchor: Option<Anchor>,
    /// Each allowed read and the desk that asked first. A read's position is its [`ReadId`].
    allowed: IndexMap<Read, usize>,
    entries: Vec<ReadEntry>,
    answers: Vec<Result<Answer, String>>,
    standings: Vec<Standing>,
    /// Each local call that met a disputed read, and that read. The node's own answer to it would be no better.
    tainted: HashMap<Arc<Read>, ReadId>,
    /// Reads that are allowed and under way, and whose steps wait until the others have nothing to ask.
    in_background: Vec<(usize, Read, oneshot::Sender<ReadResult<Answer>>)>,
    refusals: IndexSet<StepRefusal>,
    round: u32,
    deadline_round: Option<u32>,
}

#[derive(Debug)]
enum Source {
    Live(Box<Courier>, WebCourier),
    Replay(Recording),
}

/// One step's place at the gateway.
#[derive(Debug)]
struct Desk {
    rank: Vec<usize>,
    step: String,
    tool: ToolId,
    capability: Capability,
    reader: Reader,
    cites: Citations,
    calls: u32,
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

impl Gateway {
    /// A gateway to real nodes. The run's time starts now.
    pub fn live(
        warden: Warden,
        network: Arc<Network>,
        mut connection: Connection,
        terms: Terms,
        max_requests: u32,
    ) -> Self {
        let link = Arc::new(Link::new(warden.limits().time, max_requests));
        let web = WebCourier::new(connection.web.take(), Arc::clone(&link));
        let model = connection.model.take();
        let courier = Courier::new(Arc::clone(&network), connection, link);
        Self { model, ..Self::new(warden, network, Source::Live(Box::new(courier), web), terms, Ledger::default()) }
    }

    /// A gateway that answers from a recorded run, which was made on these terms, and sends nothing.
    pub fn replay(warden: Warden, network: Arc<Network>, run: &SealedRun, terms: Terms) -> Self {
        let mut ledger = Ledger::default();
        for (header, body) in run.record.items.iter().zip(&run.bodies) {
            ledger.insert(Item { header: header.clone(), body: body.clone() });
        }
        Self::new(warden, network, Source::Replay(Recording::new(&run.record)), terms, ledger)
    }

    fn new(warden: Warden, network: Arc<Network>, source: Source, terms: Terms, ledger: Ledger) -> Self {
        Self {
            warden,
            network,
            source,
            terms,
            sources: Arc::default(),
            model: None,
            desks: Vec::new(),
            ledger,
            anchor: None,
            allowed: IndexMap::new(),
            entries: Vec::new(),
            answers: Vec::new(),
            standings: Vec::new(),
            tainted: HashMap::new(),
            in_background: Vec::new(),
            refusals: IndexSet::new(),
            round: 0,
            deadline_round: None,
        }
    }

    /// Tells the steps which web hosts are set up.
    #[must_use]
    pub fn with_sources(self, sources: &[Host]) -> Self {
        Self { sources: sources.into(), ..self }
    }

    /// Gives a step its handle. Reads are judged in the order of their steps' ranks.
    pub fn open_step(&mut self, rank: &[usize], step: &str, tool: ToolId, capability: Capability) -> Reader {
        let reader = Reader::new(Arc::clone(&self.network), self.terms, Arc::clone(&self.sources));
        self.desks.push(Desk {
            rank: rank.to_vec(),
            step: step.to_owned(),
            tool,
            capability,
            reader: reader.clone(),
            cites: Citations::default(),
            calls: 0,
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
        // A step that only repeats reads is answered ahead of the others, so that its next reads can still join theirs.
        let only_repeats = |desk: &Desk| desk.reader.asks_only(|read| self.allowed.contains_key(read));
        let is_round = !self.desks.iter().any(only_repeats);
        let mut served: Vec<_> =
            self.desks.iter().enumerate().filter(|(_, desk)| is_round || only_repeats(desk)).collect();
        served.sort_by_key(|(_, desk)| &desk.rank);
        let outboxes: Vec<_> =
            served.into_iter().map(|(position, desk)| (position, desk.reader.take_outbox())).collect();
        let mut asks = Vec::new();
        for (desk, mut outbox) in outboxes {
            match self.desks.get(desk).filter(|desk| desk.capability == Capability::Web) {
                // A web reply is text, so its tool admits nothing.
                Some(Desk { tool, .. }) => {
                    for (read, ..) in &mut outbox.asks {
                        if let Read::Web(request) = read {
                            request.is_adapters = self.warden.is_adapter(tool);
                        }
                    }
                }
                None => {
                    outbox.transactions.into_iter().for_each(|hash| self.warden.admit_returned_transaction(hash));
                    outbox.addresses.into_iter().for_each(|returned| self.admit(desk, returned));
                }
            }
            asks.extend(outbox.asks.into_iter().map(|ask| (desk, ask)));
        }
        if asks.is_empty() && self.in_background.is_empty() {
            return Ok(false);
        }
        if is_round {
            self.watch_the_clock();
            self.round += 1;
        }
        let mut verdicts = Vec::new();
        for (desk, (read, purpose, reply_to)) in asks {
            let is_postponed = matches!(purpose, Purpose::Background) && !self.allowed.contains_key(&read);
            match is_postponed.then(|| self.claim(desk, &read)) {
                Some(Ok(())) => self.in_background.push((desk, read, reply_to)),
                Some(Err(refusal)) => verdicts.push((desk, Err(refusal), purpose, reply_to)),
                None => verdicts.push((desk, self.judge(desk, read, &purpose), purpose, reply_to)),
            }
        }
        if verdicts.is_empty() {
            for (desk, read, reply_to) in std::mem::take(&mut self.in_background) {
                verdicts.push((desk, Ok(self.allow(desk, read)), Purpose::Own, reply_to));
            }
        }
        if is_round {
            self.deliver_new_reads().await?;
            self.watch_the_clock();
        }
        for (desk, verdict, purpose, reply_to) in verdicts {
            // A tool that has already failed no longer listens.
            let _ = reply_to.send(verdict.and_then(|read| self.answer(desk, read, purpose)));
        }
        Ok(true)
    }

    /// Ends the steps' reads. From here on, only the model can be asked.
    pub fn finish(mut self) -> (Transcript, Consultant) {
        let (requests, source) = match &mut self.source {
            Source::Live(courier, _) => {
                let source = ModelSource::Live { server: self.model, link: Arc::clone(courier.link()) };
                (courier.finish(&mut self.ledger), source)
            }
            Source::Replay(recording) => {
                let reads = recording.take_rest();
                let items = reads.iter().flat_map(ReadEntry::items).filter_map(|id| self.ledger.remove(id)).collect();
                (recording.requests, ModelSource::Replay { reads, items })
            }
        };
        let transcript = Transcript {
            voucher: self.anchor.as_ref().and_then(|anchor| anchor.voucher(self.terms)),
            pin: self.anchor.map(|anchor| anchor.pin),
            standings: self.standings,
            items: self.ledger.into_items(),
            reads: self.entries,
            refusals: self.refusals.into_iter().collect(),
            scope: self.warden.admissions(),
            step_calls: self.desks.iter().map(|desk| desk.calls).collect(),
            step_cites: self.desks.into_iter().map(|desk| desk.cites).collect(),
            calls: self.warden.calls(),
            requests,
            rounds: self.round,
            deadline_round: self.deadline_round,
        };
        (transcript, Consultant { warden: self.warden, source })
    }

    fn watch_the_clock(&mut self) {
        let is_late = match &self.source {
            Source::Live(courier, _) => courier.link().is_late(),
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

    fn admit(&mut self, desk: usize, Returned { address, reason, read, parent, is_for_input }: Returned) {
        if parent.is_some_and(|parent| !self.warden.is_in_scope(&parent)) {
            return;
        }
        let origin = Origin::Chain { step: self.step_of(desk), reason, read: read.map(|read| read.0) };
        match read.and_then(|read| self.allowed.get_index(read.0 as usize)) {
            _ if is_for_input => self.warden.admit_reached(address, origin),
            Some((Read::Receipt(hash) | Read::EvmTransaction(TransactionRead::Mined(hash)), _)) => {
                self.warden.admit_from_transaction(*hash, address, origin)
            }
            _ => self.warden.admit_returned(address, origin),
        }
    }

    fn judge(&mut self, position: usize, read: Read, purpose: &Purpose) -> Result<ReadId, ReadError> {
        if let (Purpose::Behind(call), Read::Header | Read::CodeAndBalance(_) | Read::Storage(..)) = (purpose, &read) {
            let may_pass = |address| self.warden.allows_in_passing(address);
            if !self.allowed.contains_key(call.as_ref()) || !read.addresses().iter().all(may_pass) {
                let reason = format!("running the call locally would read {read}, which the run may not");
                return Err(ReadError::Failed { reason, cites: Citations::default() });
            }
            return Ok(self.allow(position, read));
        }
        self.claim(position, &read)?;
        let disputed = as_local(&read).and_then(|call| self.tainted.get(&call).copied());
        Ok(disputed.unwrap_or_else(|| self.allow(position, read)))
    }

    /// Puts a read to the policy, which counts it.
    fn claim(&mut self, position: usize, read: &Read) -> Result<(), ReadError> {
        #[expect(clippy::indexing_slicing, reason = "`round` took the position from `desks`")]
        let desk = &mut self.desks[position];
        let calls_before = self.warden.calls();
        let claim = Claim {
            tool: &desk.tool,
            capability: desk.capability,
            needs: read.capability(),
            addresses: &read.addresses(),
            is_repeat: [read].into_iter().chain(&as_local(read)).any(|read| self.allowed.contains_key(read))
                || self.in_background.iter().any(|(_, under_way, _)| under_way == read),
        };
        let of_web = read.as_web().map_or(Ok(()), |request| desk.check_web(&self.warden, &request.message).map(drop));
        if let Err(refusal) = of_web.and_then(|()| self.warden.judge(claim)) {
            self.refusals.insert(StepRefusal {
                step: Some(desk.step.clone()),
                rule: refusal.rule,
                message: refusal.message.clone(),
            });
            return Err(ReadError::Refused(refusal));
        }
        desk.calls += self.warden.calls() - calls_before;
        Ok(())
    }

    fn allow(&mut self, desk: usize, read: Read) -> ReadId {
        let entry = self.allowed.entry(read);
        let id = ReadId(entry.index() as u32);
        entry.or_insert(desk);
        id
    }

    fn answer(&mut self, desk: usize, read: ReadId, purpose: Purpose) -> ReadResult<Answer> {
        let cites = Citations::from_iter([read]);
        let is_disputed = self.standings.get(read.0 as usize).is_some_and(|standing| standing.dispute.is_some());
        if let Some(desk) = self.desks.get_mut(desk).filter(|_| is_disputed || !matches!(purpose, Purpose::Hint)) {
            desk.cites.add(&cites);
        }
        if let (Purpose::Behind(call), true) = (purpose, is_disputed) {
            self.tainted.entry(call).or_insert(read);
        }
        match self.answers.get(read.0 as usize).cloned().unwrap_or_else(|| Err(String::new())) {
            Ok(value) => Ok(Cited { value, cites }),
            Err(reason) => Err(ReadError::Failed { reason, cites }),
        }
    }
}

fn as_local(read: &Read) -> Option<Read> {
    if let Read::Call(call) = read { Some(Read::LocalCall(call.clone())) } else { None }
}

pub(crate) fn diverged(why: impl ToString) -> GatewayError {
    GatewayError::Diverged(why.to_string())
}
