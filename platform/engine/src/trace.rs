//! What each step of a run was given, and what it gave.

use inquest_declaration::{Action, Condition, Expression, Formula, Reference, Transform};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    StepReport, StepStatus,
    allowance::Allowance,
    board::{Board, Ending, Task},
    evaluate::Evaluator,
};

/// One run of a step, with the values that a report leaves out or cuts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepTrace {
    /// How it ended, and its calls and fuel.
    #[serde(flatten)]
    pub step: StepReport,
    /// Its `with`; for a transform, a branch or a loop, what it worked on. A value that is missing is null.
    pub arguments: Value,
    /// All that references to it can reach.
    pub result: Value,
}

/// `steps` are the reports of the board's tasks, in their order.
pub(crate) fn of(board: &mut Board<'_>, steps: Vec<StepReport>) -> Vec<StepTrace> {
    board.allowance = Allowance::full();
    let trace = |(task, step): (&Task<'_>, StepReport)| StepTrace {
        arguments: if step.status == StepStatus::Skipped { Value::Null } else { arguments(board, task) },
        result: match (task.ending(), &task.step.action) {
            // An `ai` step's task holds only what the model is shown.
            (_, Action::Ai { .. }) => step.output.clone(),
            (Some(Ending::Done(output)), _) => output.value.clone(),
            _ => Value::Null,
        },
        step: StepReport { output: Value::Null, ..step },
    };
    board.ranked().into_iter().zip(steps).map(trace).collect()
}

/// Values never change once they are made, so evaluating again gives what the step got.
fn arguments(board: &Board<'_>, task: &Task<'_>) -> Value {
    let mut evaluator = Evaluator::new(board, task.frame);
    let by_name = |key: &str, expression: &Expression| vec![(key.to_owned(), expression.clone())];
    let by_reference = |references: Vec<&Reference>| {
        references.into_iter().map(|it| (it.to_string(), Expression::Reference(it.clone()))).collect()
    };
    let operands: Vec<(String, Expression)> = match &task.step.action {
        Action::Tool { with, .. } | Action::Guest { with, .. } | Action::Ai { with, .. } => {
            with.clone().into_iter().collect()
        }
        Action::If(branch) => by_reference(in_condition(&branch.condition)),
        Action::ForEach(each) => by_name("list", &each.list),
        Action::Transform(transform) => match transform {
            Transform::Math { formula, .. } => by_reference(in_formula(formula)),
            Transform::Template { text } => by_reference(Expression::Text(text.clone()).references()),
            Transform::FormatNumber { value, .. } | Transform::FormatDate { value, .. } => by_name("value", value),
            Transform::Pick { from, .. } | Transform::JsonPath { from, .. } => by_name("from", from),
            Transform::Concatenate { list, .. }
            | Transform::Map { list, .. }
            | Transform::Filter { list, .. }
            | Transform::Sort { list, .. }
            | Transform::Flatten { list, .. }
            | Transform::Aggregate { list, .. } => by_name("list", list),
        },
    };
    operands.into_iter().map(|(name, operand)| (name, evaluator.evaluate(&operand).unwrap_or_default())).collect()
}

fn in_condition(condition: &Condition) -> Vec<&Reference> {
    match condition {
        Condition::Constant(_) => Vec::new(),
        Condition::Reference(reference) => vec![reference],
        Condition::Compare(_, operands) => operands.iter().flat_map(Expression::references).collect(),
        Condition::All(parts) | Condition::Any(parts) => parts.iter().flat_map(in_condition).collect(),
        Condition::Not(inner) => in_condition(inner),
    }
}

fn in_formula(formula: &Formula) -> Vec<&Reference> {
    match formula {
        Formula::Number(_) => Vec::new(),
        Formula::Reference(reference) => vec![reference],
        Formula::Negated(inner) => in_formula(inner),
        Formula::Binary(_, operands) => operands.iter().flat_map(in_formula).collect(),
    }
}
