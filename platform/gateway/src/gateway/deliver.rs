//! Has a round's new reads delivered, by nodes, hosts or a recording, and decodes them.

use futures::future::{OptionFuture, join};
use inquest_evidence::{Delivery, ReadEntry};
use inquest_policies::{HostPolicy, Refusal, Warden};
use serde_json::value::to_raw_value;

use super::{Desk, Gateway, GatewayError, Source, diverged};
use crate::{
    Shortfall, Standing, Terms,
    answer::Answer,
    courier::Deliveries,
    ledger::Unusable,
    pin::Anchor,
    read::{Read, TransactionRead},
    trust::Case,
    web::{self, Message},
};

impl Gateway {
    pub(super) async fn deliver_new_reads(&mut self) -> Result<(), GatewayError> {
        let new: Vec<_> =
            self.allowed.iter().skip(self.entries.len()).map(|(read, desk)| (read.clone(), *desk)).collect();
        // A run that reads only the web needs no node.
        if self.anchor.is_none() && new.iter().any(|(read, _)| read.as_web().is_none()) {
            self.anchor = Some(self.pin().await?);
        }
        let mut live = self.send(&new).await.into_iter();
        for (read, desk) in new {
            let (step, json) = (self.step_of(desk), to_raw_value(&read).map_err(diverged)?);
            let Deliveries { outcome, proof, second } = match &mut self.source {
                Source::Live(..) => live.next().ok_or_else(|| diverged("a bug in Inquest lost a reply"))?,
                Source::Replay(recording) => recording.deliver(&step, self.round, &json).map_err(diverged)?,
            };
            let entry = ReadEntry { step, round: self.round, read: json, outcome, proof, second };
            let answer = match self.decode(&read, desk, &entry.outcome) {
                Ok(answer) => Ok(answer),
                Err(Unusable::Reply(reason)) => Err(reason),
                Err(Unusable::Mismatch(why)) => return Err(diverged(why)),
            };
            let standing = self.weigh(&read, answer.as_ref().ok(), &entry)?;
            self.answers
                .push(standing.dispute.as_ref().map_or(answer, |how| Err(format!("a read is disputed: {how}"))));
            self.standings.push(standing);
            self.entries.push(entry);
        }
        Ok(())
    }

    /// Asks the nodes and the hosts at once. A replay sends nothing.
    async fn send(&mut self, new: &[(Read, usize)]) -> Vec<Deliveries> {
        let Source::Live(courier, web_courier) = &mut self.source else { return Vec::new() };
        let of_chain: Vec<_> = new.iter().map(|(read, _)| read).filter(|read| read.as_web().is_none()).collect();
        let of_web = new.iter().filter_map(|(read, desk)| {
            let (warden, desk) = (&self.warden, self.desks.get(*desk)?);
            Some((read.as_web()?, Box::new(move |message: &Message| desk.check_web(warden, message)) as Box<_>))
        });
        let from_nodes = self.anchor.as_ref().filter(|_| !of_chain.is_empty()).map(|anchor| {
            self.in_background.iter().for_each(|(_, read, _)| courier.start(read, anchor));
            courier.deliver(&of_chain, anchor, &mut self.ledger)
        });
        let (from_nodes, from_hosts) = join(OptionFuture::from(from_nodes), web_courier.fetch(of_web.collect())).await;
        let (mut from_nodes, mut from_hosts) = (from_nodes.into_iter().flatten(), from_hosts.into_iter());
        let next = |(read, _): &(Read, usize)| match read.as_web() {
            Some(_) => from_hosts.next().map(|fetched| courier.file_web(fetched, &mut self.ledger)),
            None => from_nodes.next(),
        };
        new.iter().map_while(next).collect()
    }

    fn decode(&mut self, read: &Read, desk: usize, outcome: &Delivery) -> Result<Answer, Unusable> {
        match (read.as_web().zip(self.desks.get(desk)), outcome) {
            (Some((request, desk)), Delivery::Items(items)) => {
                web::decode(request, &self.ledger.get_all(items)?, |message| {
                    desk.check_web(&self.warden, message).is_ok()
                })
            }
            _ => self.ledger.decode(read, outcome, self.anchor.as_ref().and_then(|anchor| anchor.header.as_ref())),
        }
    }

    fn weigh(&mut self, read: &Read, answer: Option<&Answer>, entry: &ReadEntry) -> Result<Standing, GatewayError> {
        let Some(anchor) = self.anchor.as_ref().filter(|_| read.as_web().is_none()) else {
            let shortfall = self.terms.prove.then_some(Shortfall::Unprovable("web replies"));
            return Ok(Standing { shortfall, ..Standing::default() });
        };
        match (anchor.dispute(), answer) {
            (Some(how), _) => Ok(Standing::disputed(how)),
            (None, Some(answer)) => {
                Case { read, answer, entry, anchor }.weigh(&mut self.ledger, self.terms).map_err(diverged)
            }
            (None, None) => Ok(Standing::default()),
        }
    }

    /// The first reads of the chain decide: a mined transaction that the user gave runs on its block's parent.
    async fn pin(&mut self) -> Result<Anchor, GatewayError> {
        let reads: Vec<&Read> = self.allowed.keys().collect();
        let mined = reads.iter().copied().filter(|_| self.terms.block.is_none()).find(|read| {
            matches!(read, Read::EvmTransaction(TransactionRead::Mined(hash)) if self.warden.is_input_transaction(hash))
        });
        let pin = match &mut self.source {
            Source::Live(courier, _) => courier.pin(self.terms, &reads, mined, &mut self.ledger).await?,
            Source::Replay(recording) => recording.pin().map_err(diverged)?,
        };
        let block = if mined.is_some() { Anchor::height_asked(&pin, &self.ledger) } else { self.terms.block };
        Anchor::decode(pin, &self.ledger, &self.network, Terms { block, ..self.terms }).map_err(diverged)
    }
}

impl Desk {
    pub(super) fn check_web(&self, warden: &Warden, message: &Message) -> Result<HostPolicy, Refusal> {
        warden.check_web(&self.tool, &message.target()?, &message.body)
    }
}
