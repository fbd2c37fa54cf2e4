//! Reads values that may hold `{{…}}` references.

use serde_json::Value;

use super::{
    Checker,
    references::{Mention, Wanted},
};
use crate::{
    Condition, Expression, Reference, Segment, Template, ValueType,
    document::{Content, Node},
    problem::Place,
};

impl Checker<'_> {
    /// Reads a value. If it is one reference and nothing else, that reference must give what is `wanted`.
    pub(super) fn expression(&mut self, node: &Node, wanted: Wanted) -> Option<Expression> {
        Some(match &node.content {
            Content::Scalar(Value::String(text)) if text.contains("{{") => {
                let template = self.template(text, node.place)?;
                match (template.segments.as_slice(), self.mentions.last_mut()) {
                    ([Segment::Reference(reference)], Some(mention)) => {
                        mention.wanted = wanted;
                        Expression::Reference(reference.clone())
                    }
                    _ => Expression::Text(template),
                }
            }
            Content::Scalar(value) => Expression::Literal(value.clone()),
            Content::List(elements) => {
                let elements: Vec<_> = elements.iter().map(|node| self.expression(node, Wanted::Anything)).collect();
                Expression::List(elements.into_iter().collect::<Option<_>>()?)
            }
            Content::Mapping(entries) => {
                let fields: Vec<_> = entries
                    .iter()
                    .map(|(key, entry)| Some((key.clone(), self.expression(&entry.value, Wanted::Anything)?)))
                    .collect();
                Expression::Record(fields.into_iter().collect::<Option<_>>()?)
            }
        })
    }

    pub(super) fn condition(&mut self, node: Option<&Node>) -> Option<Condition> {
        let Some(node) = node else { return Some(Condition::Constant(true)) };
        match self.expression(node, Wanted::Condition)? {
            Expression::Reference(reference) => Some(Condition::Reference(reference)),
            Expression::Literal(value) if ValueType::Boolean.normalise(&value).is_ok() => {
                self.flag(node).map(Condition::Constant)
            }
            _ => self.faults.reject(
                node.place,
                "`when` must be true, false or exactly one reference",
                "refer to a boolean, like \"{{network.evm}}\"; there are no operators",
            ),
        }
    }

    pub(super) fn template(&mut self, text: &str, place: Place) -> Option<Template> {
        let (mut segments, mut rest, mut unsearched, mut is_sound) = (Vec::new(), text, place, true);
        while let Some((before, after)) = rest.split_once("{{") {
            let Some((inner, after)) = after.split_once("}}") else {
                return self.faults.reject(
                    place,
                    "a reference is opened with `{{` and never closed",
                    "end it with `}}`",
                );
            };
            segments.extend((!before.is_empty()).then(|| Segment::Text(before.to_owned())));
            let written = format!("{{{{{inner}}}}}");
            let place = self.locate(&written, &mut unsearched).unwrap_or(place);
            if let Some(reference) = Reference::parse(inner) {
                self.mentions.push(Mention { reference: reference.clone(), place, wanted: Wanted::Anything });
                segments.push(Segment::Reference(reference));
            } else {
                let help = "write a path, like `{{input.token}}` or `{{step.field.0}}`; there are no operators";
                self.faults.add(place, format!("`{written}` is not a reference"), help);
                is_sound = false;
            }
            rest = after;
        }
        segments.extend((!rest.is_empty()).then(|| Segment::Text(rest.to_owned())));
        is_sound.then_some(Template { segments })
    }

    /// Finds `written` in the file and moves `within` past it. Escapes and folded lines can hide it.
    fn locate(&self, written: &str, within: &mut Place) -> Option<Place> {
        let found = self.text.get(within.start..within.end).and_then(|source| source.find(written));
        let found =
            found.map(|offset| Place { start: within.start + offset, end: within.start + offset + written.len() });
        within.start = found.map_or(within.end, |place| place.end);
        found
    }
}

impl Expression {
    /// The value as far as it is known before the run: null wherever a reference is involved.
    pub(super) fn known_part(&self) -> Value {
        match self {
            Self::Literal(value) => value.clone(),
            Self::Reference(_) | Self::Text(_) => Value::Null,
            Self::List(elements) => elements.iter().map(Self::known_part).collect(),
            Self::Record(fields) => fields.iter().map(|(key, field)| (key.clone(), field.known_part())).collect(),
        }
    }
}
