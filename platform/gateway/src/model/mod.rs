//! A run's reads of the operator's model. They come after all others, so no answer can lead to a read.

mod provider;

use std::{collections::VecDeque, sync::Arc};

use inquest_evidence::{Delivery, Item, ItemId, ReadEntry, StepRefusal};
use inquest_policies::{Refusal, Warden};
use serde_json::{json, value::to_raw_value};

pub(crate) use self::provider::is_transient;
pub use self::provider::{ModelProfile, Provider, Question};
use crate::{GatewayError, ModelServer, Standing, Transcript, gateway::diverged, transport::Link};

/// What is left of the gateway once the steps have ended: it judges, delivers and records questions to the model.
#[derive(Debug)]
pub struct Consultant {
    pub(crate) warden: Warden,
    pub(crate) source: ModelSource,
}

#[derive(Debug)]
pub(crate) enum ModelSource {
    Live {
        server: Option<Arc<ModelServer>>,
        link: Arc<Link>,
    },
    /// The record's remaining reads, and their items.
    Replay {
        reads: VecDeque<ReadEntry>,
        items: Vec<Item>,
    },
}

/// What came of an allowed question.
#[derive(Clone, Debug)]
pub struct Consultation {
    /// The model's text, which nobody has checked, or why there is none.
    pub answer: Result<String, String>,
    /// The exchange, with any tries that failed first.
    pub items: Vec<ItemId>,
}

impl Consultant {
    /// Asks one question as one call of the run, and adds it to the transcript.
    pub async fn ask(
        &mut self,
        step: &str,
        model: &ModelProfile,
        question: &Question,
        transcript: &mut Transcript,
    ) -> Result<Result<Consultation, Refusal>, GatewayError> {
        if let Err(refusal) = self.warden.charge() {
            let Refusal { rule, message } = refusal.clone();
            transcript.refusals.push(StepRefusal { step: Some(step.to_owned()), rule, message });
            return Ok(Err(refusal));
        }
        (transcript.calls, transcript.rounds) = (self.warden.calls(), transcript.rounds + 1);
        let request = model.request(question);
        let read = to_raw_value(&json!({ "model": model.name })).map_err(diverged)?;
        let replies = match &mut self.source {
            ModelSource::Live { server: None, .. } => Err("the model has no server".to_owned()),
            ModelSource::Live { server: Some(server), link } => {
                let sent_before = link.requests();
                let replies = server.post(link, &request).await;
                transcript.requests += link.requests() - sent_before;
                let ids = (last_used(transcript) + 1..).map(ItemId::Used);
                replies.map(|replies| replies.iter().zip(ids).map(|(reply, id)| reply.to_item(id)).collect())
            }
            ModelSource::Replay { reads, items } => {
                let is_this = |entry: &ReadEntry| {
                    entry.step == step && entry.round == transcript.rounds && entry.read.get() == read.get()
                };
                let recorded = reads.pop_front().filter(is_this).and_then(|entry| replies_to(&request, entry, items));
                recorded.ok_or_else(|| diverged(format!("the record does not hold what step {step} asks the model")))?
            }
        };
        let answer = replies.as_ref().map_err(Clone::clone).and_then(|replies: &Vec<Item>| {
            let last = replies.last().ok_or("no reply came")?;
            model.provider.answer(last.header.status, &last.body)
        });
        let items: Vec<_> = replies.iter().flatten().map(|item| item.header.id).collect();
        let outcome =
            replies.as_ref().map_or_else(|why| Delivery::Undelivered(why.clone()), |_| Delivery::Items(items.clone()));
        let (step, round) = (step.to_owned(), transcript.rounds);
        transcript.reads.push(ReadEntry { step, round, read, outcome, proof: None, second: None });
        transcript.standings.push(Standing::default());
        transcript.items.extend(replies.into_iter().flatten());
        transcript.items.sort_by_key(|item| item.header.id);
        Ok(Ok(Consultation { answer, items }))
    }

    /// Fails if the record holds a read that the replay never made, as one that the policy refuses would be.
    pub fn finish(self) -> Result<(), GatewayError> {
        let ModelSource::Replay { reads, .. } = self.source else { return Ok(()) };
        reads.front().map_or(Ok(()), |entry| {
            Err(diverged(format!("the record holds a read by step {} that the replay does not make", entry.step)))
        })
    }
}

/// `None` if the entry points at anything but replies to this very request.
fn replies_to(request: &str, entry: ReadEntry, items: &[Item]) -> Option<Result<Vec<Item>, String>> {
    let find = |id| items.iter().find(|item| item.header.id == id && item.header.request == request).cloned();
    match entry.outcome {
        Delivery::Items(ids) => ids.into_iter().map(find).collect::<Option<_>>().map(Ok),
        Delivery::Undelivered(reason) => Some(Err(reason)),
        Delivery::Bulk { .. } => None,
    }
}

fn last_used(transcript: &Transcript) -> u32 {
    let number = |item: &Item| if let ItemId::Used(number) = item.header.id { number } else { 0 };
    transcript.items.iter().map(number).max().unwrap_or_default()
}
