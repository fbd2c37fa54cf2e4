//! Turns the tasks' endings into findings whose citations are computed from the reads behind them.

use std::collections::{BTreeMap, HashMap};

use inquest_declaration::{Action, Condition, Declaration, DeclaredFinding};
use inquest_evidence::ItemId;
use inquest_gateway::{Citations, Transcript};
use serde_json::Value;

use crate::{
    Finding, FindingOrigin, Outcome, ReportFinding, StepError, StepKind, StepReport, StepStatus,
    allowance::Weight,
    analysis::Due,
    board::{Basis, Board, Ending, TOP, Task},
    evaluate::{Absent, DEPENDENCY, Evaluator, keep_worst},
    text, trust,
};

pub(crate) const MAX_LINE_CHARS: usize = 2000;
/// Further failures of one step in a loop are only counted. The report's `steps` has each.
const MAX_LISTED_FAILURES: usize = 10;

pub(crate) struct Conclusion<'a> {
    pub(crate) declaration: &'a Declaration,
    pub(crate) board: &'a Board<'a>,
    pub(crate) transcript: &'a Transcript,
}

impl<'a> Conclusion<'a> {
    pub(crate) fn findings(&self) -> Vec<ReportFinding> {
        let of_creator = self.declaration.findings.iter().filter_map(|declared| self.of_creator(declared));
        let of_tools = trust::findings(self.transcript).into_iter().chain(self.of_tasks()).map(|finding| {
            // Why a guest failed is told in its creator's words.
            let is_of_guest = matches!(finding.check.as_str(), "inquest.script" | "inquest.module");
            self.publish(finding, if is_of_guest { FindingOrigin::Creator } else { FindingOrigin::Tool })
        });
        of_tools.chain(of_creator.map(|finding| self.publish(finding, FindingOrigin::Creator))).collect()
    }

    pub(crate) fn steps(&self) -> Vec<StepReport> {
        self.board.ranked().into_iter().map(|task| self.step_report(task)).collect()
    }

    pub(crate) fn due_analyses(&self) -> Vec<Due> {
        let due = |task: &Task<'a>| match (&task.step.action, task.ending()?) {
            (Action::Ai { analysis, .. }, Ending::Done(shown)) => Some(Due {
                step: task.step.id.clone(),
                instructions: analysis.instructions.clone(),
                with: shown.value.clone(),
                evidence: self.items(&self.cites_behind(&task.used)).0,
            }),
            _ => None,
        };
        self.board.ranked().into_iter().filter_map(due).collect()
    }

    fn step_report(&self, task: &Task<'_>) -> StepReport {
        let (action, mut output, mut error) = (&task.step.action, Value::Null, None);
        let status = match (task.ending(), action) {
            (Some(Ending::Failed(failure)), _) => {
                error = Some(failure);
                StepStatus::Failed
            }
            (Some(Ending::Skipped) | None, _) | (_, Action::Ai { .. }) => StepStatus::Skipped,
            (Some(Ending::Done(done)), _) => {
                let is_in_findings = done.findings.iter().any(|finding| finding.outcome != Outcome::NotChecked);
                if !is_in_findings && !Weight::of(&done.value).is_too_deep() {
                    output = text::abridged(&done.value);
                }
                StepStatus::Done
            }
        };
        StepReport {
            id: task.step.id.clone(),
            kind: StepKind::of(action),
            tool: if let Action::Tool { tool, .. } = action { Some(tool.to_string()) } else { None },
            transform: if let Action::Transform(it) = action { Some(it.kind().name().to_owned()) } else { None },
            within: task.within.clone(),
            status,
            calls: task.desk.and_then(|desk| self.transcript.step_calls.get(desk)).copied().unwrap_or_default(),
            fuel: task.fuel,
            output,
            error: error.map(|error| text::cut(&error.reason, MAX_LINE_CHARS)),
            error_code: error.map(|error| error.code.to_owned()),
            evidence: self.own_cites(task).map(|cites| self.items(cites).0).unwrap_or_default(),
        }
    }

    fn of_tasks(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut failures = HashMap::<&str, (usize, usize)>::new();
        for task in self.board.ranked() {
            let own = match task.ending() {
                Some(Ending::Done(output)) if !output.findings.is_empty() => output.findings.clone(),
                Some(Ending::Failed(error)) => {
                    let Some(check) = unmade_check(&task.step.action, error) else { continue };
                    let (count, last) = failures.entry(&task.step.id).or_default();
                    *count += 1;
                    if *count > MAX_LISTED_FAILURES {
                        let more = format!("It failed {count} times in all; the report's `steps` has each.");
                        findings
                            .get_mut(*last)
                            .into_iter()
                            .for_each(|it: &mut Finding| it.details = vec![more.clone()]);
                        continue;
                    }
                    *last = findings.len();
                    vec![Finding::not_checked(&check, &format!("Step {} failed", task.label()), error.clone())]
                }
                _ => continue,
            };
            let of_arguments = self.cites_behind(&task.used);
            findings.extend(own.into_iter().map(|mut finding| {
                finding.cites.add(&of_arguments);
                finding
            }));
        }
        findings
    }

    /// `None` if the finding does not apply, because it rests on a skipped step.
    fn of_creator(&self, declared: &DeclaredFinding) -> Option<Finding> {
        let DeclaredFinding { check, when, severity, title, data } = declared;
        let mut evaluator = Evaluator::new(self.board, TOP);
        let holds = evaluator.holds(when);
        let gap_in_condition = self.gap_behind(&evaluator.basis);
        let (title, mut absent) = evaluator.sentence(title);
        let mut value = |field| {
            evaluator.evaluate(field).unwrap_or_else(|cause| {
                keep_worst(&mut absent, cause);
                Value::Null
            })
        };
        let data: Value = data.iter().map(|(name, field)| (name.clone(), value(field))).collect();
        let (cites, gap) = (self.cites_behind(&evaluator.basis), self.gap_behind(&evaluator.basis));
        let has_failed = |task: &&Task<'_>| matches!(task.ending(), Some(Ending::Failed(_)));
        let failure = || self.board.behind(&evaluator.basis).find(has_failed).and_then(Task::gap);

        let reason = match (holds, absent) {
            (Err(Absent::Failed(error)), _) | (Ok(true), Some(Absent::Failed(error))) => error.reason,
            // What was skipped for want of a read is unknown, not absent.
            (Err(Absent::Skipped), _) => gap_in_condition?,
            (Ok(true), Some(Absent::Skipped)) if matches!(when, Condition::Constant(_)) => gap?,
            // Its condition held, so it stands even if a value that it shows does not apply.
            (Ok(true), _) => {
                let caveat = gap.map(|gap| format!("This may be incomplete: {gap}."));
                return Some(Finding::found(check, *severity, title, &cites).with_data(data).with_details(caveat));
            }
            // "No" is not an answer while part of the question went unread.
            (Ok(false), _) => match gap_in_condition.or_else(failure) {
                Some(gap) => gap,
                None => return Some(Finding::not_found(check, title, &cites).with_data(data)),
            },
        };
        Some(Finding::not_checked(check, &title, StepError::citing(reason, cites)))
    }

    fn own_cites(&self, task: &Task<'_>) -> Option<&Citations> {
        self.transcript.step_cites.get(task.desk?)
    }

    pub(crate) fn cites_behind(&self, basis: &Basis) -> Citations {
        self.board.behind(basis).filter_map(|task| self.own_cites(task)).flat_map(Citations::reads).collect()
    }

    /// Why a value from these tasks may lack something, even if the declaration handled the error.
    pub(crate) fn gap_behind(&self, basis: &Basis) -> Option<String> {
        self.board.behind(basis).find_map(Task::gap)
    }

    /// The items that a conclusion cites. What rests on no read cites the input.
    pub(crate) fn evidence_behind(&self, basis: &Basis) -> Vec<ItemId> {
        Some(self.items(&self.cites_behind(basis)).0).filter(|items| !items.is_empty()).unwrap_or(vec![ItemId::Input])
    }

    pub(crate) fn publish(&self, finding: Finding, origin: FindingOrigin) -> ReportFinding {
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

/// The check that a failed step leaves unmade. A step that reads nothing and only passes a failure on adds none.
fn unmade_check(action: &Action, error: &StepError) -> Option<String> {
    match action {
        Action::Tool { tool, .. } => Some(tool.name.clone()),
        // If the model fails, the report stands.
        Action::Ai { .. } => None,
        _ if error.code == DEPENDENCY => None,
        Action::ForEach(_) => Some("inquest.loop".into()),
        _ => Some(format!("inquest.{}", StepKind::of(action).as_str())),
    }
}
