//! Gives references their values. A value is only ever copied, never parsed as a template again.

use indexmap::IndexMap;
use inquest_declaration::{Condition, Expression, Parameter, Reference, Root, Segment, Step, Template};
use inquest_gateway::Citations;
use inquest_policies::{Family, Network};
use serde_json::{Value, json};

use crate::{Arguments, Inputs, Output, StepError, text};

/// How a step ended.
#[derive(Debug)]
pub(crate) enum Ending {
    Done(Output),
    Skipped,
    Failed(StepError),
}

/// Why an expression has no value.
#[derive(Debug)]
pub(crate) enum Absent {
    /// It refers to a skipped step, so whatever needs it does not apply.
    Skipped,
    Failed(StepError),
}

/// All that references can reach.
#[derive(Debug)]
pub(crate) struct Values {
    inputs: Value,
    network: Value,
    /// The transactions that the user gave, in canonical JSON.
    users_transactions: Vec<Value>,
    /// In the declaration's order; `None` until the step ends.
    pub(crate) steps: IndexMap<String, Option<Ending>>,
}

impl Values {
    pub(crate) fn new(steps: &[Step], inputs: &Inputs, network: &Network) -> Self {
        let family = network.family();
        Self {
            inputs: inputs.values.clone().into(),
            network: json!({ "id": network.id, "evm": family == Family::Evm, "solana": family == Family::Solana }),
            users_transactions: inputs.users_transactions().map(|(_, submission)| submission.to_value()).collect(),
            steps: steps.iter().map(|step| (step.id.clone(), None)).collect(),
        }
    }

    pub(crate) fn ending(&self, step: &str) -> Option<&Ending> {
        self.steps.get(step)?.as_ref()
    }

    /// Whether every step that `step` refers to has ended.
    pub(crate) fn is_ready(&self, step: &Step) -> bool {
        step.references()
            .iter()
            .all(|reference| !matches!(&reference.root, Root::Step(id) if self.ending(id).is_none()))
    }

    pub(crate) fn holds(&self, condition: &Condition) -> Result<bool, Absent> {
        match condition {
            Condition::Constant(holds) => Ok(*holds),
            Condition::Reference(reference) => self
                .resolve(reference)?
                .as_bool()
                .ok_or_else(|| failed(format!("{reference} is neither true nor false"))),
        }
    }

    /// A step's arguments, if its `when` holds.
    pub(crate) fn arguments(&self, step: &Step, parameters: &[Parameter]) -> Result<Arguments, Absent> {
        if !self.holds(&step.when)? {
            return Err(Absent::Skipped);
        }
        let mut arguments = Arguments::default();
        for Parameter { name, value_type, required, .. } in parameters {
            match step.with.get(*name).map(|expression| self.argument(expression)).transpose()? {
                None | Some(Value::Null) if *required => return Err(failed(format!("`{name}` has no value"))),
                None | Some(Value::Null) => {}
                Some(value) => {
                    let value = value_type.normalise(&value).map_err(|cause| failed(format!("`{name}`: {cause}")))?;
                    if self.users_transactions.contains(&value) {
                        arguments.users_transactions.push(name);
                    }
                    arguments.values.insert((*name).to_owned(), value);
                }
            }
        }
        Ok(arguments)
    }

    /// A null that is written inside an argument means "any", so a reference must not turn into one.
    fn argument(&self, expression: &Expression) -> Result<Value, Absent> {
        if !matches!(expression, Expression::Reference(_)) {
            for reference in expression.references() {
                if self.resolve(reference)?.is_null() {
                    return Err(failed(format!("{reference} has no value")));
                }
            }
        }
        self.evaluate(expression)
    }

    pub(crate) fn evaluate(&self, expression: &Expression) -> Result<Value, Absent> {
        match expression {
            Expression::Literal(value) => Ok(value.clone()),
            Expression::Reference(reference) => self.resolve(reference),
            Expression::Text(template) => fill(template, |reference| match self.resolve(reference)? {
                Value::Null => Err(failed(format!("{reference} has no value"))),
                value => Ok(text::shown(&value)),
            })
            .map(Value::from),
            Expression::List(elements) => elements.iter().map(|element| self.evaluate(element)).collect(),
            Expression::Record(fields) => self.record(fields),
        }
    }

    pub(crate) fn record(&self, fields: &IndexMap<String, Expression>) -> Result<Value, Absent> {
        fields.iter().map(|(name, field)| Ok((name.clone(), self.evaluate(field)?))).collect()
    }

    /// A title, with long values cut.
    pub(crate) fn title(&self, template: &Template) -> Result<String, Absent> {
        fill(template, |reference| Ok(text::shown(&text::abridged(&self.resolve(reference)?))))
    }

    /// A title, with `…` for each value that is absent.
    pub(crate) fn title_with_gaps(&self, template: &Template) -> String {
        let gap_or_value = |reference: &Reference| {
            self.resolve(reference).map_or_else(|_| "…".into(), |value| text::shown(&text::abridged(&value)))
        };
        fill(template, |reference| Ok(gap_or_value(reference))).unwrap_or_default()
    }

    fn resolve(&self, reference: &Reference) -> Result<Value, Absent> {
        let mut value = match &reference.root {
            Root::Input => &self.inputs,
            Root::Network => &self.network,
            Root::Step(id) => match self.ending(id) {
                Some(Ending::Done(output)) => &output.value,
                Some(Ending::Skipped) => return Err(Absent::Skipped),
                Some(Ending::Failed(_)) | None => return Err(failed(format!("it needs step {id}, which failed"))),
            },
        };
        for field in &reference.path {
            let inner = match value {
                Value::Array(elements) if field == "length" => return Ok(elements.len().to_string().into()),
                Value::Array(elements) => field.parse().ok().and_then(|position: usize| elements.get(position)),
                other => other.get(field),
            };
            value = inner.ok_or_else(|| failed(format!("{reference} does not exist: there is no `{field}`")))?;
        }
        Ok(value.clone())
    }
}

fn fill(template: &Template, show: impl Fn(&Reference) -> Result<String, Absent>) -> Result<String, Absent> {
    let part = |segment: &Segment| match segment {
        Segment::Text(words) => Ok(words.clone()),
        Segment::Reference(reference) => show(reference),
    };
    template.segments.iter().map(part).collect()
}

fn failed(reason: String) -> Absent {
    Absent::Failed(StepError::citing(reason, Citations::default()))
}
