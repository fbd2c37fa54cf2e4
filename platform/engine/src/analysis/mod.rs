//! AI steps. They start from a finished report, and can only append claims to it.

mod claims;
mod contents;
mod prompt;
mod quotes;

use std::collections::BTreeMap;

use inquest_declaration::Severity;
use inquest_evidence::{Item, ItemId};
use inquest_gateway::{Consultant, Consultation, GatewayError, ModelProfile, Transcript};
use inquest_policies::Size;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::claims::DropReason;
use self::{
    claims::{Claim, Examiner},
    prompt::Material,
};
use crate::{
    FindingOrigin, Outcome, Progress, Report, ReportFinding, StepStatus, Trust, engine::evidence_entry, size, text,
};

/// What the title of every claim starts with, so that no format can show one without it.
pub const AI_LABEL: &str = "AI-assisted: ";

const MAX_ERROR_CHARS: usize = 400;

/// What became of one answer of a model. The claims that were kept are among the findings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportAnalysis {
    /// The AI step.
    pub step: String,
    /// The model, as the operator named it.
    pub model: String,
    /// How many claims passed the checks.
    pub kept: u32,
    /// How many did not.
    pub dropped: u32,
    /// The same, by reason.
    pub dropped_for: BTreeMap<DropReason, u32>,
    /// How many inputs, values, findings, results and items the model was not shown, for length.
    pub not_shown: u32,
}

/// An AI step whose `when` holds and whose `with` has a value.
pub(crate) struct Due {
    pub(crate) step: String,
    pub(crate) instructions: String,
    pub(crate) with: Value,
    /// The items behind `with`.
    pub(crate) evidence: Vec<ItemId>,
}

/// Runs the AI steps of one run.
pub(crate) struct Analyst<'a> {
    pub(crate) consultant: Consultant,
    pub(crate) model: Option<&'a ModelProfile>,
    /// The run's inputs as an item.
    pub(crate) input: Item,
    pub(crate) report_size: Size,
}

/// How an AI step ended.
struct Ending {
    step: String,
    calls: u32,
    exchange: Vec<ItemId>,
    result: Result<Answered, Failure>,
}

struct Answered {
    model: String,
    verdicts: Vec<Result<Claim, DropReason>>,
    not_shown: u32,
}

struct Failure {
    code: &'static str,
    reason: String,
}

impl Analyst<'_> {
    /// No step sees what another was told, and whatever does not fit the report is the model's loss.
    pub(crate) async fn run(
        mut self,
        due: Vec<Due>,
        report: &mut Report,
        transcript: &mut Transcript,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<(), GatewayError> {
        let used = transcript.items.iter().filter(|item| matches!(item.header.id, ItemId::Used(_)));
        let citable: Vec<_> = [&self.input].into_iter().chain(used).cloned().collect();
        let mut endings = Vec::new();
        for step in due {
            progress(Progress { steps: vec![step.step.clone()], calls: transcript.calls });
            endings.push(self.ask(step, report, &citable, transcript).await?);
        }
        self.consultant.finish()?;

        let cites_input = endings.iter().flat_map(Ending::claims).any(|claim| claim.evidence.contains(&ItemId::Input));
        if cites_input && transcript.items.iter().all(|item| item.header.id != ItemId::Input) {
            transcript.items.insert(0, self.input);
        }
        report.usage.requests = transcript.requests;
        loop {
            let mut extended = report.clone();
            (extended.usage.calls, extended.usage.rounds) = (transcript.calls, transcript.rounds);
            endings.iter().for_each(|ending| ending.append_to(&mut extended, transcript));
            if size::fits(&extended, self.report_size) {
                *report = extended;
                return Ok(());
            }
            let answers = endings.iter_mut().filter_map(|ending| ending.result.as_mut().ok());
            match answers.flat_map(|answer| &mut answer.verdicts).rfind(|verdict| verdict.is_ok()) {
                Some(last) => *last = Err(DropReason::Surplus),
                None => return Ok(()),
            }
        }
    }

    async fn ask(
        &mut self,
        Due { step, instructions, with, evidence }: Due,
        report: &Report,
        citable: &[Item],
        transcript: &mut Transcript,
    ) -> Result<Ending, GatewayError> {
        let unasked =
            |step, code, reason| Ending { step, calls: 0, exchange: Vec::new(), result: Err(Failure { code, reason }) };
        let Some(model) = self.model else {
            return Ok(unasked(step, "no_model", "the operator has named no model under [ai] in config.toml".into()));
        };
        let material = Material { report, items: citable, values: (&with, evidence) };
        let (question, not_shown) = material.question(&instructions, model.max_input_bytes.get() as usize);
        let Consultation { answer, items } = match self.consultant.ask(&step, model, &question, transcript).await? {
            Ok(consultation) => consultation,
            Err(refusal) => return Ok(unasked(step, "refused", refusal.message)),
        };
        let verdicts = answer.and_then(|answer| {
            let verdicts = Examiner::new(citable, report).examine(&answer);
            verdicts.ok_or_else(|| "the model's answer is not a list of claims in JSON".to_owned())
        });
        let result = verdicts
            .map(|verdicts| Answered { model: model.name.clone(), verdicts, not_shown })
            .map_err(|reason| Failure { code: "failed", reason: text::cut(&reason, MAX_ERROR_CHARS) });
        Ok(Ending { step, calls: 1, exchange: items, result })
    }
}

impl Ending {
    fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.result.iter().flat_map(|answered| answered.verdicts.iter().flatten())
    }

    fn append_to(&self, report: &mut Report, transcript: &Transcript) {
        if let Some(step) = report.steps.iter_mut().find(|step| step.id == self.step) {
            (step.calls, step.evidence) = (self.calls, self.exchange.clone());
            (step.status, step.error, step.error_code) = match &self.result {
                Ok(_) => (StepStatus::Done, None, None),
                Err(Failure { code, reason }) => (StepStatus::Failed, Some(reason.clone()), Some((*code).to_owned())),
            };
        }
        if let Ok(answered) = &self.result {
            report.analyses.push(answered.summary(&self.step));
            report.findings.extend(self.claims().map(|claim| self.finding(claim, &answered.model)));
        }
        let cited: Vec<_> = self.claims().flat_map(|claim| &claim.evidence).chain(&self.exchange).collect();
        for item in transcript.items.iter().filter(|item| cited.contains(&&item.header.id)) {
            if let Err(position) = report.evidence.binary_search_by_key(&item.header.id, |entry| entry.id) {
                report.evidence.insert(position, evidence_entry(item));
            }
        }
    }

    /// The model chooses the words and the citations, and nothing that a program acts on.
    fn finding(&self, claim: &Claim, model: &str) -> ReportFinding {
        ReportFinding {
            check: format!("ai.{}", self.step),
            outcome: Outcome::Found,
            severity: Severity::Info,
            title: format!("{AI_LABEL}{}", claim.text),
            reason: None,
            details: Vec::new(),
            origin: FindingOrigin::Ai,
            trust: Trust::Observed,
            data: json!({ "model": model }),
            evidence: claim.evidence.clone(),
            places: BTreeMap::new(),
        }
    }
}

impl Answered {
    fn summary(&self, step: &str) -> ReportAnalysis {
        let mut dropped_for = BTreeMap::new();
        for reason in self.verdicts.iter().filter_map(|verdict| verdict.as_ref().err()) {
            *dropped_for.entry(*reason).or_default() += 1;
        }
        ReportAnalysis {
            step: step.to_owned(),
            model: self.model.clone(),
            kept: self.verdicts.iter().flatten().count() as u32,
            dropped: dropped_for.values().sum(),
            dropped_for,
            not_shown: self.not_shown,
        }
    }
}
