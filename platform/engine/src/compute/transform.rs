//! Runs transforms.

use inquest_declaration::{
    Aggregate, Arithmetic, Expression, Query, Rounding, Template, Transform, json_text, parse_integer,
};
use inquest_policies::describe_value;
use serde_json::{Map, Value, json};

use super::{
    format,
    number::{self, Number, Ranked},
};
use crate::{
    StepError,
    allowance::{Allowance, Weight, over_limit},
    evaluate::{Absent, Evaluator, failed},
    text,
};

/// Half of a run's allowance, so that a query that is refused leaves the run able to go on.
const MAX_QUERY_WORK: u64 = 64 << 20;

/// What a list is sorted by: numbers first, then texts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Number(Ranked),
    Text(String),
}

impl Evaluator<'_> {
    /// A transform's result.
    pub(crate) fn transform(&mut self, transform: &Transform) -> Result<Value, Absent> {
        self.stopwatch().time(|| self.compute(transform))?
    }

    fn compute(&mut self, transform: &Transform) -> Result<Value, Absent> {
        let value: Value = match transform {
            Transform::Math { formula, places, rounding } => {
                let places =
                    self.optional(places.as_ref())?.map(|it| number::digit_count(&it, "places")).transpose()?;
                number::write(&self.formula(formula)?, places, *rounding).into()
            }
            Transform::FormatNumber { value, style } => {
                let value = self.evaluate(value)?;
                self.styled(&value, style, false)?.1.into()
            }
            Transform::FormatDate { value, format, in_milliseconds } => {
                format::date(format::time(&self.evaluate(value)?, *in_milliseconds)?, format.as_deref())?.into()
            }
            Transform::Concatenate { list, separator } => {
                let texts = self.each(list, None, |_, element| match element {
                    Value::Null | Value::Array(_) | Value::Object(_) => {
                        Err(StepError::new(format!("expected text, found {}", describe_value(element))))
                    }
                    scalar => Ok(text::shown(scalar)),
                })?;
                self.allowance().spend((separator.len() * texts.len()) as u64)?;
                texts.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(separator).into()
            }
            Transform::Template { text } => self.text(text)?.into(),
            Transform::Map { list, to } => {
                self.visit(list, |this| this.evaluate(to))?.into_iter().map(|(_, it)| it).collect()
            }
            Transform::Filter { list, condition } => {
                let judged = self.visit(list, |this| this.holds(condition))?;
                judged.into_iter().filter_map(|(element, holds)| holds.then_some(element)).collect()
            }
            Transform::Sort { list, by, is_descending, limit } => {
                self.sort(list, by.as_ref(), *is_descending, limit.as_ref())?.into()
            }
            Transform::Pick { from, fields } => pick(&self.evaluate(from)?, fields, self.allowance())?,
            Transform::Flatten { list, depth } => {
                let mut flat = Vec::new();
                flatten(self.list(list)?, *depth, &mut flat);
                flat.into()
            }
            Transform::Aggregate { list, operation, of } => self.aggregate(list, *operation, of.as_ref())?.into(),
            Transform::JsonPath { from, path, is_text } => return self.json_path(from, path, *is_text),
        };
        Ok(Map::from_iter([("value".to_owned(), value)]).into())
    }

    /// Each element of a list, with what `look` makes of it as `item`.
    fn visit<T>(
        &mut self,
        list: &Expression,
        mut look: impl FnMut(&mut Self) -> Result<T, Absent>,
    ) -> Result<Vec<(Value, T)>, Absent> {
        let mut seen = Vec::new();
        for (index, element) in self.list(list)?.into_iter().enumerate() {
            self.element = Some((index, element));
            let (made, element) = (look(self), self.element.take());
            let made = made.map_err(|absent| match absent {
                Absent::Failed(error) => error.about(format_args!("at index {index}")).into(),
                skipped @ Absent::Skipped => skipped,
            })?;
            seen.extend(element.map(|(_, element)| (element, made)));
        }
        Ok(seen)
    }

    /// The same for a `part` of each element, or for the element itself.
    fn each<T>(
        &mut self,
        list: &Expression,
        part: Option<&Expression>,
        read: impl Fn(&Allowance, &Value) -> Result<T, StepError>,
    ) -> Result<Vec<(Value, T)>, Absent> {
        self.visit(list, |this| {
            let part = part.map(|part| this.evaluate(part)).transpose()?;
            let value = part.as_ref().or(this.element.as_ref().map(|(_, element)| element));
            Ok(read(this.allowance(), value.unwrap_or(&Value::Null))?)
        })
    }

    fn sort(
        &mut self,
        list: &Expression,
        by: Option<&Expression>,
        is_descending: bool,
        limit: Option<&Expression>,
    ) -> Result<Vec<Value>, Absent> {
        let limit = self.optional(limit)?.map(|limit| parse_integer(&limit)).transpose();
        let limit = limit.map_err(|cause| failed(format!("`limit`: {cause}")))?;
        let mut keyed = self.each(list, by, |allowance, value| match value {
            Value::Null => Ok(None),
            Value::Array(_) | Value::Object(_) => {
                Err(StepError::new(format!("{} has no order; give `by` a number or text", describe_value(value))))
            }
            Value::Number(_) => number::read(value, allowance).map(|number| Some(Key::Number(Ranked(number)))),
            _ => {
                let key = number::read(value, allowance)
                    .map(Ranked)
                    .map_or_else(|_| Key::Text(text::shown(value)), Key::Number);
                allowance.spend(1).map(|()| Some(key))
            }
        })?;
        keyed.sort_by(|(_, left), (_, right)| {
            let order = if is_descending { right.cmp(left) } else { left.cmp(right) };
            left.is_none().cmp(&right.is_none()).then(order)
        });
        Ok(keyed
            .into_iter()
            .map(|(element, _)| element)
            .take(limit.map_or(usize::MAX, |it| it.saturating_to()))
            .collect())
    }

    fn aggregate(
        &mut self,
        list: &Expression,
        operation: Aggregate,
        of: Option<&Expression>,
    ) -> Result<String, Absent> {
        let allowance = self.allowance();
        let mut numbers = || -> Result<Vec<Number>, Absent> {
            Ok(self
                .each(list, of, |allowance, it| number::read(it, allowance))?
                .into_iter()
                .map(|(_, it)| it)
                .collect())
        };
        let sum = |numbers: &[Number]| {
            numbers
                .iter()
                .try_fold(Number::default(), |sum, next| number::apply(Arithmetic::Add, &sum, next, allowance))
        };
        let result = match operation {
            Aggregate::Count => return Ok(self.list(list)?.len().to_string()),
            Aggregate::Sum => Some(sum(&numbers()?)?),
            Aggregate::Min => numbers()?.into_iter().min_by(number::compare),
            Aggregate::Max => numbers()?.into_iter().max_by(number::compare),
            Aggregate::Average => {
                let numbers = numbers()?;
                let (sum, count) = (sum(&numbers)?, Number::from_integer(numbers.len().into()));
                (!numbers.is_empty()).then(|| sum / count)
            }
        };
        Ok(number::write(&result.ok_or_else(|| failed("the list is empty".into()))?, None, Rounding::Nearest))
    }

    fn json_path(&mut self, from: &Expression, path: &Template, is_text: bool) -> Result<Value, Absent> {
        let allowance = self.allowance();
        // As a JSON scalar, a value is one literal of the query whatever it holds.
        let has_amount = std::cell::Cell::new(false);
        let path = self.fill(path, |this, reference| match this.required(reference)? {
            Value::Array(_) | Value::Object(_) => Err(failed(format!("{reference} cannot stand in a path"))),
            scalar => {
                has_amount.set(has_amount.get() || Query::holds_an_amount(&scalar));
                Ok(scalar.to_string())
            }
        })?;
        let query = Query::parse(&path).map_err(failed)?;
        let mut document = self.evaluate(from)?;
        if is_text {
            let text = document.as_str().ok_or_else(|| failed("`from` is not text".into()))?;
            document = json_text::parse_unrounded(text).map_err(|cause| failed(format!("`from` {cause}")))?;
        }
        if !is_text && query.may_misjudge_amounts(&document) || has_amount.get() && query.has_filter() {
            let fix = "select the list with the path, and compare its elements in a `filter` step";
            return Err(failed(format!("JSONPath cannot compare amounts, which are exact text: {fix}")));
        }
        let Weight { size, nodes, depth } = Weight::of(&document);
        let work = query.work(size, nodes, depth);
        if work > MAX_QUERY_WORK {
            return Err(over_limit("the path could take too long on a value of this size".into()).into());
        }
        allowance.spend(work)?;
        let selected = query.select(&document).map_err(over_limit)?;
        let values = selected.iter().map(|value| allowance.copy(value)).collect::<Result<Value, _>>()?;
        Ok(match selected.first() {
            Some(first) => json!({ "value": first, "values": values }),
            None => json!({ "values": values }),
        })
    }
}

fn pick(from: &Value, names: &[String], allowance: &Allowance) -> Result<Value, StepError> {
    let of_record = |record: &Value| {
        let field = |name: &String| {
            let missing = || StepError::new(format!("{} has no field `{name}`", describe_value(record)));
            Ok((name.clone(), allowance.copy(record.get(name).ok_or_else(missing)?)?))
        };
        names.iter().map(field).collect::<Result<Value, StepError>>()
    };
    match from {
        Value::Array(records) => records.iter().map(of_record).collect(),
        record => of_record(record),
    }
}

fn flatten(elements: Vec<Value>, depth: u32, flat: &mut Vec<Value>) {
    for element in elements {
        match element {
            Value::Array(inner) if depth > 0 => flatten(inner, depth - 1, flat),
            other => flat.push(other),
        }
    }
}
