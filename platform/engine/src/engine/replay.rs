//! Runs a recorded run again, and holds its report against the recorded one.

use std::sync::Arc;

use inquest_declaration::Declaration;
use inquest_evidence::{Digest, RunRecord, SealedRun};
use inquest_gateway::{Gateway, Transcript};
use serde_json::{Map, Value};

use super::{Engine, RunRequest, all_refusals};
use crate::{
    Inputs, Report, StepTrace, aside,
    compute::stopwatch::Stopwatch,
    guest::{Clock, Guests},
};

/// What came of replaying an intact run.
#[derive(Clone, Debug, PartialEq)]
pub enum Replay {
    /// The same findings follow from the recorded replies.
    Reproduced,
    /// This release would compute other results for these parts, so it did not try.
    OtherRevision(Vec<String>),
}

/// A signed run whose report does not follow from its own evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the replay does not reproduce the report: {0}")]
pub struct ReplayError(String);

impl Engine {
    /// Runs a recorded run again, policy included, on its recorded replies, and compares the reports.
    pub async fn replay(&self, run: &SealedRun) -> Result<Replay, ReplayError> {
        self.replay_into(run, None).await
    }

    /// Replays a run to learn what each step was given and what it gave.
    pub async fn trace(&self, run: &SealedRun) -> Result<Vec<StepTrace>, ReplayError> {
        let mut trace = Vec::new();
        if self.replay_into(run, Some(&mut trace)).await? == Replay::Reproduced {
            return Ok(trace);
        }
        Err(ReplayError(format!("this release cannot trace the run, which release {} made", run.record.release)))
    }

    async fn replay_into(&self, run: &SealedRun, trace: Option<&mut Vec<StepTrace>>) -> Result<Replay, ReplayError> {
        let record = &run.record;
        let ours = self.revisions(record.revisions.keys().cloned());
        let other: Vec<_> =
            record.revisions.iter().filter(|(part, revision)| ours.get(*part) != Some(revision)).collect();
        if !other.is_empty() {
            return Ok(Replay::OtherRevision(other.into_iter().map(|(part, _)| part.clone()).collect()));
        }
        let load = |_: &str, pin: Option<&[u8; 32]>| {
            pin.and_then(|pin| run.modules.get(&Digest(*pin))).cloned().ok_or_else(|| "is not in the record".to_owned())
        };
        let declaration = Declaration::check_with("the declaration", &run.declaration, &self.descriptions, &load)
            .map_err(ReplayError::from)?
            .declaration;
        let request = RunRequest {
            run: record.run,
            account: &record.account,
            declaration: &declaration,
            inputs: &Inputs::bind(&declaration, &record.inputs).map_err(ReplayError::from)?,
            network: &serde_json::from_str(record.catalogue.get()).map_err(ReplayError::from)?,
            policy: &serde_json::from_str(record.policy.get()).map_err(ReplayError::from)?,
            options: &serde_json::from_str(record.options.get()).map_err(ReplayError::from)?,
        };
        let programs = self.host.prepare(&declaration, request.policy, Some(run)).await.map_err(ReplayError::from)?;
        let stopwatch = Stopwatch::replay(record.guests.transforms_stopped_at);
        let guests = Guests::new(programs, Clock::Replay(record.guests.stops.clone()), stopwatch);
        let gateway = Gateway::replay(request.warden(), Arc::new(request.network.clone()), run, request.options.terms)
            .with_sources(&request.options.sources);
        let running =
            Box::pin(self.execute(request, gateway, &guests, (record.run, record.started_at), &|_| (), trace));
        let (replayed, _, transcript) =
            aside::if_it_computes(&declaration, running).await.map_err(ReplayError::from)?;
        // As plain JSON, since the type would drop a field that it does not know.
        let recorded: Map<String, Value> = serde_json::from_str(&run.report_json).map_err(ReplayError::from)?;
        match first_difference(&recorded, &replayed).or_else(|| false_claim(record, &replayed, &transcript)) {
            Some(difference) => Err(ReplayError(difference)),
            None => Ok(Replay::Reproduced),
        }
    }
}

impl ReplayError {
    fn from(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

fn first_difference(recorded: &Map<String, Value>, replayed: &Report) -> Option<String> {
    let findings = recorded.get("findings").and_then(Value::as_array).into_iter().flatten();
    if let Some((_, finding)) =
        findings.zip(&replayed.findings).find(|(recorded, replayed)| **recorded != serde_json::json!(replayed))
    {
        return Some(format!("the finding {} differs", finding.check));
    }
    let replayed = serde_json::json!(replayed);
    let mut fields = replayed.as_object()?.keys().chain(recorded.keys());
    let field = fields.find(|field| recorded.get(*field) != replayed.get(field))?;
    Some(format!("its `{}` differs", field.escape_debug()))
}

/// What the record says of the run's result is shown to people too, so it is held to the replay like the report.
fn false_claim(record: &RunRecord, replayed: &Report, transcript: &Transcript) -> Option<String> {
    let claims = [
        ("agent", record.agent == replayed.agent),
        ("network", record.network == replayed.network.id),
        ("status", record.status == replayed.status),
        ("pin", record.pin == transcript.pin),
        ("refusals", record.refusals == all_refusals(replayed, transcript)),
    ];
    let (field, _) = claims.into_iter().find(|(_, holds)| !holds)?;
    Some(format!("the record's `{field}` differs"))
}
