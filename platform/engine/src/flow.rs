//! Decides what each task does next: starts, branches, loops or ends. Nothing here waits.

use std::ops::Range;

use inquest_declaration::{Action, Branch, Guest, Loop};
use inquest_policies::ToolId;
use serde_json::{Value, json};

use crate::{
    Arguments, Finding, Output, Side, StepError, Tool,
    board::{Basis, Board, Ending, Pass, State},
    evaluate::{Absent, DEPENDENCY, Evaluator, failed, needs_failed},
    text,
};

/// Work that a task hands to the scheduler.
pub(crate) enum Job<'d> {
    Tool(&'d Tool, Arguments),
    Guest(&'d Guest, Value),
}

/// What a task that may run begins with.
enum Opening<'d> {
    Job(Job<'d>),
    Result(Value),
    Branch(Side),
    Loop(&'d Loop, Vec<Value>),
}

impl<'d> Board<'d> {
    /// Moves every task as far as it can go without a tool or a guest, and gives the jobs that begin.
    pub(crate) fn advance(&mut self, tools: &'d [Tool]) -> Vec<(usize, Job<'d>)> {
        let (mut jobs, mut has_moved) = (Vec::new(), true);
        while std::mem::take(&mut has_moved) {
            for position in 0..self.len() {
                let task = self.task(position);
                let next = match (&task.state, &task.step.action) {
                    (State::Waiting, _) => self.start(position, tools, &mut jobs),
                    (State::Branching(side), Action::If(branch)) => self.end_branch(position, branch, *side),
                    (State::Looping { frames, total }, Action::ForEach(each)) => {
                        self.end_loop(position, each, frames.clone(), *total)
                    }
                    _ => None,
                };
                if let Some(state) = next {
                    (self.task_mut(position).state, has_moved) = (state, true);
                }
            }
        }
        jobs
    }

    /// `None` while it has to wait.
    fn start(&mut self, position: usize, tools: &'d [Tool], jobs: &mut Vec<(usize, Job<'d>)>) -> Option<State> {
        let task = self.task(position);
        let (step, head) = (task.step, task.head.map(|head| self.task(head)));
        let side = task.within.last().and_then(|place| place.branch);
        let permission = match head.map(|head| (head, &head.state)) {
            Some((_, State::Waiting)) => return None,
            Some((head, State::Ended(Ending::Failed(_)))) => Err(needs_failed(&head.label()).into()),
            Some((_, State::Ended(_))) => Err(Absent::Skipped),
            Some((_, State::Branching(taken))) if Some(*taken) != side => Err(Absent::Skipped),
            _ if !self.have_ended(task.frame, &step.needs) => return None,
            _ => Ok(()),
        };
        let mut evaluator = Evaluator::new(self, task.frame);
        let holds = permission.and_then(|()| evaluator.holds(&step.when));
        let mut guard = std::mem::take(&mut evaluator.basis);
        guard.extend(head.into_iter().flat_map(|head| head.guard.iter().chain(&head.used)));
        let opening = holds
            .and_then(|holds| if holds { open(&step.action, &mut evaluator, tools) } else { Err(Absent::Skipped) });
        let used = evaluator.basis;
        let task = self.task_mut(position);
        (task.guard, task.used) = (guard, used);

        Some(match opening {
            Err(absent) => State::Ended(absent.into()),
            Ok(Opening::Result(value)) => done(value, Vec::new()),
            Ok(Opening::Branch(side)) => State::Branching(side),
            Ok(Opening::Job(job)) => {
                jobs.push((position, job));
                State::Running
            }
            Ok(Opening::Loop(each, items)) => {
                let (first, total) = (self.frame_count(), items.len());
                for (index, item) in items.into_iter().take(each.max as usize).enumerate() {
                    self.open_pass(&each.steps, Pass { each: position, index, item_name: &each.item, item });
                }
                State::Looping { frames: first..self.frame_count(), total }
            }
        })
    }

    fn parts_have_ended(&self, position: usize) -> bool {
        self.task(position).parts.iter().all(|part| self.task(*part).ending().is_some())
    }

    fn end_branch(&self, position: usize, branch: &Branch, side: Side) -> Option<State> {
        if !self.parts_have_ended(position) {
            return None;
        }
        let last = if side == Side::Then { branch.then.last() } else { branch.otherwise.last() };
        let value = match last.map(|last| Evaluator::new(self, self.task(position).frame).value_of(&last.id)) {
            Some(Err(Absent::Failed(error))) => return Some(State::Ended(Ending::Failed(error))),
            Some(Ok(value)) => value,
            Some(Err(Absent::Skipped)) | None => Value::Null,
        };
        Some(done(json!({ "holds": side == Side::Then, "value": value }), Vec::new()))
    }

    fn end_loop(&mut self, position: usize, each: &Loop, frames: Range<usize>, total: usize) -> Option<State> {
        let task = self.task(position);
        if !self.parts_have_ended(position) || !self.have_ended(task.frame, &each.collect_needs) {
            return None;
        }
        let (mut values, mut errors, mut findings, mut collected) = (Vec::new(), Vec::new(), Vec::new(), Basis::new());
        let unchecked = |what: String, error| Finding::not_checked("inquest.loop", &what, error);
        for (index, frame) in frames.clone().enumerate() {
            let mut evaluator = Evaluator::new(self, frame);
            let value = match &each.collect {
                Some(collect) => evaluator.evaluate(collect),
                None => each.steps.last().map_or(Err(Absent::Skipped), |last| evaluator.value_of(&last.id)),
            };
            collected.append(&mut evaluator.basis);
            match value {
                Ok(value) => values.push(value),
                Err(Absent::Skipped) => {}
                Err(Absent::Failed(error)) => {
                    errors.push(
                        json!({ "index": index.to_string(), "error": self.cause(frame, each, &error).to_value() }),
                    );
                    if error.code != DEPENDENCY && findings.is_empty() {
                        findings
                            .push(unchecked(format!("Loop {} could not collect pass {index}", task.label()), error));
                    }
                }
            }
        }
        let is_truncated = total > frames.len();
        if is_truncated {
            let left_out = text::count(total - frames.len(), "element");
            let reason = StepError::new(format!("its `max` is {}, and the list has {total}", each.max));
            let finding = unchecked(format!("Loop {} left out {left_out}", task.label()), reason);
            findings.push(finding.with_data(json!({ "max": each.max, "total": total })));
        }
        let result = json!({
            "count": values.len().to_string(),
            "total": total.to_string(),
            "truncated": is_truncated,
            "errors": errors,
            "value": values,
        });
        self.task_mut(position).parts.append(&mut collected);
        Some(done(result, findings))
    }

    /// Why a pass gave nothing: the error of the first of its steps that failed by itself.
    fn cause<'e>(&'e self, frame: usize, each: &Loop, error: &'e StepError) -> &'e StepError {
        let tasks = each.steps.iter().filter_map(|step| self.find(frame, &step.id)).map(|task| self.task(task));
        let mut errors =
            tasks.filter_map(|task| if let Ending::Failed(error) = task.ending()? { Some(error) } else { None });
        errors.find(|own| error.code == DEPENDENCY && own.code != DEPENDENCY).unwrap_or(error)
    }
}

fn open<'d>(action: &'d Action, evaluator: &mut Evaluator<'_>, tools: &'d [Tool]) -> Result<Opening<'d>, Absent> {
    Ok(match action {
        Action::Tool { tool, with } => {
            let tool = find_tool(tools, tool).ok_or_else(|| failed(format!("this release has no tool {tool}")))?;
            Opening::Job(Job::Tool(tool, evaluator.arguments(with, &tool.description.parameters)?))
        }
        Action::Guest { guest, with } => Opening::Job(Job::Guest(guest, evaluator.record(with)?)),
        Action::Transform(transform) => Opening::Result(evaluator.transform(transform)?),
        Action::If(branch) => {
            Opening::Branch(if evaluator.holds(&branch.condition)? { Side::Then } else { Side::Else })
        }
        Action::ForEach(each) => Opening::Loop(each, evaluator.list(&each.list)?),
        // The model is asked once the evidence is whole. Until then, its task only holds what it will be shown.
        Action::Ai { with, .. } => Opening::Result(evaluator.record(with)?),
    })
}

pub(crate) fn find_tool<'t>(tools: &'t [Tool], id: &ToolId) -> Option<&'t Tool> {
    tools.iter().find(|tool| tool.description.id == *id)
}

fn done(value: Value, findings: Vec<Finding>) -> State {
    State::Ended(Ending::Done(Output { value, findings }))
}
