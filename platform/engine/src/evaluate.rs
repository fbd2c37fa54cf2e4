//! Gives references their values. A value is only ever copied, never parsed as a template again.

use indexmap::IndexMap;
use inquest_declaration::{Expression, Parameter, Reference, Root, Segment, Template};
use serde_json::{Value, json};

use crate::{
    Arguments, StepError,
    allowance::{Allowance, NODE_SIZE},
    board::{Basis, Board, Ending},
    compute::stopwatch::Stopwatch,
    text,
};

/// The code of a step that failed only because one that it needs did.
pub(crate) const DEPENDENCY: &str = "dependency";

/// Why an expression has no value.
#[derive(Debug)]
pub(crate) enum Absent {
    /// It refers to a skipped step, so whatever needs it does not apply.
    Skipped,
    Failed(StepError),
}

/// Evaluates expressions in one frame, and notes the tasks that they draw on.
pub(crate) struct Evaluator<'b> {
    board: &'b Board<'b>,
    frame: usize,
    /// The position and the element that a transform is looking at.
    pub(crate) element: Option<(usize, Value)>,
    pub(crate) basis: Basis,
}

impl From<StepError> for Absent {
    fn from(error: StepError) -> Self {
        Self::Failed(error)
    }
}

impl From<Absent> for Ending {
    fn from(absent: Absent) -> Self {
        match absent {
            Absent::Skipped => Self::Skipped,
            Absent::Failed(error) => Self::Failed(error),
        }
    }
}

impl<'b> Evaluator<'b> {
    pub(crate) fn new(board: &'b Board<'b>, frame: usize) -> Self {
        Self { board, frame, element: None, basis: Basis::new() }
    }

    pub(crate) fn allowance(&self) -> &'b Allowance {
        &self.board.allowance
    }

    pub(crate) fn stopwatch(&self) -> &'b Stopwatch {
        &self.board.stopwatch
    }

    /// A tool's arguments.
    pub(crate) fn arguments(
        &mut self,
        with: &IndexMap<String, Expression>,
        parameters: &[Parameter],
    ) -> Result<Arguments, Absent> {
        let mut arguments = Arguments::default();
        for Parameter { name, value_type, required, .. } in parameters {
            let written = with.get(*name);
            match written.map(|expression| self.argument(expression)).transpose()? {
                None | Some(Value::Null) if *required || written.is_some_and(is_result) => {
                    return Err(failed(format!("`{name}` has no value")));
                }
                None | Some(Value::Null) => {}
                Some(value) => {
                    let value = value_type.normalise(&value).map_err(|cause| failed(format!("`{name}`: {cause}")))?;
                    if self.board.users_transactions.contains(&value) {
                        arguments.users_transactions.push(name);
                    }
                    arguments.values.insert((*name).to_owned(), value);
                }
            }
        }
        Ok(arguments)
    }

    /// A null that is written inside an argument means "any", so a reference must not turn into one.
    fn argument(&mut self, expression: &Expression) -> Result<Value, Absent> {
        if !matches!(expression, Expression::Reference(_)) {
            for reference in expression.references() {
                self.required(reference)?;
            }
        }
        self.evaluate(expression)
    }

    pub(crate) fn evaluate(&mut self, expression: &Expression) -> Result<Value, Absent> {
        self.allowance().spend(NODE_SIZE)?;
        match expression {
            Expression::Literal(value) => Ok(self.allowance().copy(value)?),
            Expression::Reference(reference) => self.resolve(reference),
            Expression::Text(template) => self.text(template).map(Value::from),
            Expression::List(elements) => elements.iter().map(|element| self.evaluate(element)).collect(),
            Expression::Record(fields) => self.record(fields),
        }
    }

    /// The value of a key that may be left out, or refer to null.
    pub(crate) fn optional(&mut self, expression: Option<&Expression>) -> Result<Option<Value>, Absent> {
        Ok(expression.map(|expression| self.evaluate(expression)).transpose()?.filter(|value| !value.is_null()))
    }

    pub(crate) fn list(&mut self, expression: &Expression) -> Result<Vec<Value>, Absent> {
        match self.evaluate(expression)? {
            Value::Array(elements) => Ok(elements),
            other => Err(failed(format!("expected a list, found {}", inquest_policies::describe_value(&other)))),
        }
    }

    pub(crate) fn record(&mut self, fields: &IndexMap<String, Expression>) -> Result<Value, Absent> {
        self.allowance().spend(fields.keys().map(|name| name.len() as u64).sum())?;
        fields.iter().map(|(name, field)| Ok((name.clone(), self.evaluate(field)?))).collect()
    }

    pub(crate) fn text(&mut self, template: &Template) -> Result<String, Absent> {
        self.fill(template, |this, reference| Ok(text::shown(&this.required(reference)?)))
    }

    /// Words for people, with long values cut. A value that is absent shows as `…`, and the worst cause comes too.
    pub(crate) fn sentence(&mut self, template: &Template) -> (String, Option<Absent>) {
        let mut worst = None;
        let filled = self.fill(template, |this, reference| {
            Ok(this.resolve(reference).map_or_else(
                |absent| {
                    keep_worst(&mut worst, absent);
                    "…".into()
                },
                |value| text::shown(&text::abridged(&value)),
            ))
        });
        filled.map_or_else(|absent| ("…".into(), Some(absent)), |sentence| (sentence, worst))
    }

    pub(crate) fn fill(
        &mut self,
        template: &Template,
        mut show: impl FnMut(&mut Self, &Reference) -> Result<String, Absent>,
    ) -> Result<String, Absent> {
        let part = |segment: &Segment| match segment {
            Segment::Text(words) => Ok(self.allowance().spend(words.len() as u64).map(|()| words.clone())?),
            Segment::Reference(reference) => show(self, reference),
        };
        template.segments.iter().map(part).collect()
    }

    pub(crate) fn required(&mut self, reference: &Reference) -> Result<Value, Absent> {
        match self.resolve(reference)? {
            Value::Null => Err(failed(format!("{reference} has no value"))),
            value => Ok(value),
        }
    }

    pub(crate) fn resolve(&mut self, reference: &Reference) -> Result<Value, Absent> {
        let board = self.board;
        let asks_for_error = reference.path.first().is_some_and(|field| field == "error");
        let made;
        let mut value = match (&reference.root, &self.element) {
            (Root::Input, _) => &board.inputs,
            (Root::Network, _) => &board.network,
            (Root::Contract, _) => &board.contract,
            (Root::Index, element) => {
                let of_pass = board.passes(self.frame).next().map(|pass| pass.index);
                return Ok(element.as_ref().map(|(index, _)| *index).or(of_pass).map(|index| index.to_string()).into());
            }
            (Root::Item { name, .. }, Some((_, element))) if name == "item" => element,
            (Root::Item { name, .. }, _) => {
                let pass =
                    board.passes(self.frame).find(|pass| pass.item_name == name).ok_or_else(|| lost(reference))?;
                self.basis.extend(&board.task(pass.each).used);
                &pass.item
            }
            (Root::Step(id), _) => {
                let position = board.find(self.frame, id).ok_or_else(|| lost(reference))?;
                self.basis.insert(position);
                match board.task(position).ending() {
                    Some(Ending::Done(output))
                        if asks_for_error && output.value.get("error").is_none_or(Value::is_null) =>
                    {
                        return Ok(Value::Null);
                    }
                    Some(Ending::Failed(error)) if asks_for_error => {
                        made = json!({ "error": error.to_value() });
                        &made
                    }
                    _ => self.result_of(position)?,
                }
            }
        };
        for field in &reference.path {
            let inner = match value {
                Value::Array(elements) if field == "length" => return Ok(elements.len().to_string().into()),
                Value::Array(elements) => field.parse().ok().and_then(|position: usize| elements.get(position)),
                other => other.get(field),
            };
            value = inner.ok_or_else(|| failed(format!("{reference} does not exist: there is no `{field}`")))?;
        }
        Ok(board.allowance.copy(value)?)
    }

    /// What a step gives to the branch or loop that it ends: its `value`, or else its whole result.
    pub(crate) fn value_of(&self, id: &str) -> Result<Value, Absent> {
        let result = self.result_of(self.board.find(self.frame, id).ok_or_else(|| lost(id))?)?;
        Ok(self.allowance().copy(result.get("value").unwrap_or(result))?)
    }

    fn result_of(&self, position: usize) -> Result<&'b Value, Absent> {
        let task = self.board.task(position);
        match task.ending() {
            Some(Ending::Done(output)) => Ok(&output.value),
            Some(Ending::Skipped) => Err(Absent::Skipped),
            Some(Ending::Failed(_)) | None => Err(needs_failed(&task.label()).into()),
        }
    }
}

/// Whether a value is one that the run worked out. A null there means "unknown", where an input's means "the default".
fn is_result(expression: &Expression) -> bool {
    matches!(expression, Expression::Reference(Reference { root: Root::Step(_) | Root::Item { .. }, .. }))
}

/// A failure outranks a skip, so that nothing that went unread passes for something that does not apply.
pub(crate) fn keep_worst(worst: &mut Option<Absent>, absent: Absent) {
    if !matches!(worst, Some(Absent::Failed(_))) {
        *worst = Some(absent);
    }
}

pub(crate) fn needs_failed(step: &str) -> StepError {
    StepError::new(format!("it needs step {step}, which failed")).with_code(DEPENDENCY)
}

pub(crate) fn failed(reason: String) -> Absent {
    Absent::Failed(StepError::new(reason))
}

fn lost(name: impl std::fmt::Display) -> Absent {
    failed(format!("a bug in Inquest lost {name}"))
}
