//! Turns the steps' endings into findings whose citations are computed from the reads behind them.

use std::collections::{BTreeMap, BTreeSet};

use inquest_declaration::{Declaration, DeclaredFinding, Expression, Reference, Root, Step};
use inquest_evidence::ItemId;
use inquest_gateway::{Citations, Transcript};
use serde_json::Value;

use crate::{
    Finding, FindingOrigin, Outcome, ReportFinding, StepError, StepReport, StepStatus,
    evaluate::{Absent, Ending, Values},
    text, trust,
};

const MAX_LINE_CHARS: usize = 2000;

pub(crate) struct Conclusion<'a> {
    pub(crate) declaration: &'a Declaration,
    pub(crate) values: &'a Values,
    pub(crate) transcript: &'a Transcript,
}

impl Conclusion<'_> {
    pub(crate) fn findings(&self) -> Vec<ReportFinding> {
        let of_tools = self.declaration.steps.iter().flat_map(|step| self.of_step(step));
        let of_creator = self.declaration.findings.iter().filter_map(|declared| self.of_creator(declared));
        let of_tools = trust::findings(self.transcript)
            .into_iter()
            .chain(of_tools)
            .map(|finding| self.publish(finding, FindingOrigin::Tool));
        of_tools.chain(of_creator.map(|finding| self.publish(finding, FindingOrigin::Creator))).collect()
    }

    pub(crate) fn steps(&self) -> Vec<StepReport> {
        let report = |(step, cites): (&Step, &Citations)| {
            let (status, output, error) = match self.values.ending(&step.id) {
                Some(Ending::Done(output))
                    if output.findings.iter().any(|finding| finding.outcome != Outcome::NotChecked) =>
                {
                    (StepStatus::Done, Value::Null, None)
                }
                Some(Ending::Done(output)) => (StepStatus::Done, text::abridged(&output.value), None),
                Some(Ending::Failed(error)) => {
                    (StepStatus::Failed, Value::Null, Some(text::cut(&error.reason, MAX_LINE_CHARS)))
                }
                Some(Ending::Skipped) | None => (StepStatus::Skipped, Value::Null, None),
            };
            StepReport {
                id: step.id.clone(),
                tool: step.tool.to_string(),
                status,
                output,
                error,
                evidence: self.items(cites).0,
            }
        };
        self.declaration.steps.iter().zip(&self.transcript.step_cites).map(report).collect()
    }

    fn of_step(&self, step: &Step) -> Vec<Finding> {
        let mut findings = match self.values.ending(&step.id) {
            Some(Ending::Done(output)) => output.findings.clone(),
            Some(Ending::Failed(error)) => {
                vec![Finding::not_checked(&step.tool.name, &format!("Step {} failed", step.id), error.clone())]
            }
            Some(Ending::Skipped) | None => Vec::new(),
        };
        let of_arguments = self.cites_behind(step.with.values().flat_map(Expression::references));
        findings.iter_mut().for_each(|finding| finding.cites.add(&of_arguments));
        findings
    }

    /// `None` if the finding does not apply, because it rests on a skipped step.
    fn of_creator(&self, declared: &DeclaredFinding) -> Option<Finding> {
        let DeclaredFinding { check, when, severity, title, data } = declared;
        let as_text = Expression::Text(title.clone());
        let cites =
            self.cites_behind(data.values().chain([&as_text]).flat_map(Expression::references).chain(when.reference()));
        let with_gaps = self.values.title_with_gaps(title);
        let contents = || Ok((self.values.title(title)?, self.values.record(data)?));
        let finding = self.values.holds(when).and_then(|holds| match (holds, self.gap_behind(when.reference())) {
            (true, _) => match contents() {
                Ok((title, data)) => Ok(Finding::found(check, *severity, title, &cites).with_data(data)),
                // Its condition held, so it stands even though a value that it shows does not apply.
                Err(Absent::Skipped) if when.reference().is_some() => {
                    let value =
                        |(name, field): (&String, _)| (name.clone(), self.values.evaluate(field).unwrap_or_default());
                    Ok(Finding::found(check, *severity, with_gaps.clone(), &cites)
                        .with_data(data.iter().map(value).collect()))
                }
                Err(absent) => Err(absent),
            },
            // "No" is not an answer while part of the question went unread.
            (false, Some(step)) => {
                Err(Absent::Failed(StepError::new(format!("step {step} could not read everything"))))
            }
            (false, None) => {
                let finding = Finding::not_found(check, with_gaps.clone(), &cites);
                match self.failed_behind(data.values().chain([&as_text]).flat_map(Expression::references)) {
                    Some(step) => Err(Absent::Failed(StepError::new(format!("it needs step {step}, which failed")))),
                    None => Ok(self.values.record(data).into_iter().fold(finding, Finding::with_data)),
                }
            }
        });
        match finding {
            Ok(finding) => Some(finding),
            Err(Absent::Skipped) => None,
            Err(Absent::Failed(error)) => Some(Finding::not_checked(check, &with_gaps, StepError { cites, ..error })),
        }
    }

    /// The positions of the steps that these references reach, directly or through other steps.
    fn steps_behind<'r>(&'r self, references: impl IntoIterator<Item = &'r Reference>) -> BTreeSet<usize> {
        let (mut reached, mut unvisited) = (BTreeSet::new(), Vec::from_iter(references));
        while let Some(reference) = unvisited.pop() {
            if let Root::Step(id) = &reference.root
                && let Some(position) = self.values.steps.get_index_of(id)
                && reached.insert(position)
            {
                unvisited.extend(self.declaration.steps.get(position).into_iter().flat_map(Step::references));
            }
        }
        reached
    }

    fn cites_behind<'r>(&'r self, references: impl IntoIterator<Item = &'r Reference>) -> Citations {
        let steps = self.steps_behind(references).into_iter();
        steps.filter_map(|position| self.transcript.step_cites.get(position)).flat_map(Citations::reads).collect()
    }

    /// A step behind these references that has a result, but left something unchecked.
    fn gap_behind<'r>(&'r self, references: impl IntoIterator<Item = &'r Reference>) -> Option<&'r str> {
        self.find_behind(references, |ending| {
            matches!(ending, Ending::Done(output) if output.findings.iter().any(|finding| finding.outcome == Outcome::NotChecked))
        })
    }

    fn failed_behind<'r>(&'r self, references: impl IntoIterator<Item = &'r Reference>) -> Option<&'r str> {
        self.find_behind(references, |ending| matches!(ending, Ending::Failed(_)))
    }

    fn find_behind<'r>(
        &'r self,
        references: impl IntoIterator<Item = &'r Reference>,
        is_wanted: fn(&Ending) -> bool,
    ) -> Option<&'r str> {
        let mut steps =
            self.steps_behind(references).into_iter().filter_map(|position| self.values.steps.get_index(position));
        steps.find(|(_, ending)| ending.as_ref().is_some_and(is_wanted)).map(|(id, _)| id.as_str())
    }

    fn publish(&self, finding: Finding, origin: FindingOrigin) -> ReportFinding {
        let (mut evidence, places) = self.items(&finding.cites);
        if evidence.is_empty() && finding.outcome != Outcome::NotChecked {
            evidence.push(ItemId::Input);
        }
        let line = |line: &String| text::cut(line, MAX_LINE_CHARS);
        ReportFinding {
            check: finding.check,
            outcome: finding.outcome,
            severity: finding.severity,
            title: line(&finding.title),
            reason: finding.reason.as_ref().map(line),
            details: finding.details.iter().map(line).collect(),
            origin,
            trust: self.transcript.trust(&finding.cites),
            data: finding.data,
            evidence,
            places,
        }
    }

    fn items(&self, cites: &Citations) -> (Vec<ItemId>, BTreeMap<ItemId, Vec<u32>>) {
        let mut places = BTreeMap::<ItemId, Vec<u32>>::new();
        for (item, place) in cites.reads().flat_map(|read| self.transcript.places(read)) {
            places.entry(item).or_default().extend(place);
        }
        let items = places.keys().copied().collect();
        places.retain(|_, places| !places.is_empty());
        (items, places)
    }
}
