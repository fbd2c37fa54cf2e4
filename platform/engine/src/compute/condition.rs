//! Decides conditions.

use inquest_declaration::{Condition, Expression, Operator};
use inquest_policies::{describe_value, strip_hex_prefix};
use serde_json::Value;

use super::number;
use crate::{
    StepError,
    allowance::{Allowance, NODE_SIZE},
    evaluate::{Absent, Evaluator, failed, keep_worst},
    text,
};

impl Evaluator<'_> {
    pub(crate) fn holds(&mut self, condition: &Condition) -> Result<bool, Absent> {
        match condition {
            Condition::Constant(holds) => Ok(*holds),
            Condition::Reference(reference) => self
                .resolve(reference)?
                .as_bool()
                .ok_or_else(|| failed(format!("{reference} is neither true nor false"))),
            Condition::Compare(operator, operands) => {
                let [left, right] = operands.as_ref();
                let is_of_an_error =
                    matches!(left, Expression::Reference(it) if it.path.first().is_some_and(|it| it == "error"));
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                // Null is what a source left out, which is not the same as an empty list. A null error is no error.
                if left.is_null() && !is_of_an_error && matches!(operator, Operator::Contains | Operator::NotContains) {
                    return Err(failed(format!("`{}`: there is no value to look in", operator.name())));
                }
                Ok(compare(*operator, &left, &right, self.allowance())
                    .map_err(|error| error.about(format_args!("`{}`", operator.name())))?)
            }
            Condition::All(parts) => self.first_that_is(false, parts),
            Condition::Any(parts) => self.first_that_is(true, parts),
            Condition::Not(inner) => self.holds(inner).map(|holds| !holds),
        }
    }

    /// One part with the decisive answer settles it, whatever became of the others.
    fn first_that_is(&mut self, decisive: bool, parts: &[Condition]) -> Result<bool, Absent> {
        let (mut worst, mut has_answer) = (None, false);
        for part in parts {
            self.allowance().spend(NODE_SIZE)?;
            match self.holds(part) {
                Ok(holds) if holds == decisive => return Ok(decisive),
                Ok(_) => has_answer = true,
                Err(absent) => keep_worst(&mut worst, absent),
            }
        }
        match worst {
            // `any` asks only of the parts that apply.
            Some(Absent::Skipped) if decisive && has_answer => Ok(false),
            Some(absent) => Err(absent),
            None => Ok(!decisive),
        }
    }
}

fn compare(operator: Operator, left: &Value, right: &Value, allowance: &Allowance) -> Result<bool, StepError> {
    let order =
        || Ok::<_, StepError>(number::compare(&number::read(left, allowance)?, &number::read(right, allowance)?));
    Ok(match operator {
        Operator::Eq => is_same(left, right, allowance)?,
        Operator::Neq => !is_same(left, right, allowance)?,
        Operator::Gt => order()?.is_gt(),
        Operator::Gte => order()?.is_ge(),
        Operator::Lt => order()?.is_lt(),
        Operator::Lte => order()?.is_le(),
        Operator::Contains => contains(left, right, allowance)?,
        Operator::NotContains => !contains(left, right, allowance)?,
        Operator::IsEmpty => is_empty(left),
        Operator::IsNotEmpty => !is_empty(left),
    })
}

/// Numbers are the same by value, and hex in either case.
fn is_same(left: &Value, right: &Value, allowance: &Allowance) -> Result<bool, StepError> {
    let all_same = |pairs: &mut dyn Iterator<Item = (&Value, Option<&Value>)>| {
        for (left, right) in pairs {
            if !right.map_or(Ok(false), |right| is_same(left, right, allowance))? {
                return Ok(false);
            }
        }
        Ok::<_, StepError>(true)
    };
    let is_same = match (left, right) {
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && all_same(&mut left.iter().zip(right.iter().map(Some)))?
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len() && all_same(&mut left.iter().map(|(name, field)| (field, right.get(name))))?
        }
        (Value::String(left), Value::String(right)) if is_hex(left) && left.eq_ignore_ascii_case(right) => true,
        (Value::Bool(flag), Value::String(text)) | (Value::String(text), Value::Bool(flag)) => {
            flag.to_string() == *text
        }
        _ => {
            left == right || number::read(left, allowance).is_ok_and(|left| number::read(right, allowance) == Ok(left))
        }
    };
    // This comes last, since a number that could not be read for want of allowance must not pass for a different one.
    allowance.spend(NODE_SIZE)?;
    Ok(is_same)
}

fn contains(whole: &Value, part: &Value, allowance: &Allowance) -> Result<bool, StepError> {
    match whole {
        Value::Array(elements) => {
            for element in elements {
                if is_same(element, part, allowance)? {
                    return Ok(true);
                }
            }
            Ok(false)
        }
        Value::Null => Ok(false),
        _ if part.is_null() => Err(StepError::new("there is no value to look for")),
        Value::String(whole) if is_hex(whole) => {
            Ok(whole.to_ascii_lowercase().contains(&text::shown(part).to_ascii_lowercase()))
        }
        Value::String(whole) => Ok(whole.contains(&text::shown(part))),
        Value::Object(fields) => Ok(fields.contains_key(&text::shown(part))),
        other => Err(StepError::new(format!("expected a list, text or a mapping, found {}", describe_value(other)))),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty() || text == "0x",
        Value::Array(elements) => elements.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn is_hex(text: &str) -> bool {
    strip_hex_prefix(text).is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
}
