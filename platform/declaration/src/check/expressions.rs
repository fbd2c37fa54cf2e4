//! Reads values that may hold `{{…}}` references.

use std::cell::OnceCell;

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    Checker,
    references::{Mention, Wanted},
    shapes::Binding,
};
use crate::{
    Expression, Reference, Root, Segment, Template, ValueType,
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
            Content::Mapping(_) => Expression::Record(self.record(Some(node), "a record")?),
        })
    }

    /// Reads a value of one type, or a reference to one.
    pub(super) fn typed_expression(
        &mut self,
        node: &Node,
        key: &'static str,
        value_type: ValueType,
    ) -> Option<Expression> {
        match self.expression(node, Wanted::Value(key, value_type))? {
            unknown @ (Expression::Reference(_) | Expression::Text(_)) => Some(unknown),
            _ => self.typed(node, value_type).map(Expression::Literal),
        }
    }

    pub(super) fn list_expression(&mut self, node: &Node, key: &'static str) -> Option<Expression> {
        match self.expression(node, Wanted::List(key))? {
            list @ (Expression::Reference(_) | Expression::List(_)) => Some(list),
            _ => self.faults.reject(node.place, format!("`{key}` takes a list"), "write `[a, b]`, or refer to a list"),
        }
    }

    /// Reads a mapping of any values, which may be left out.
    pub(super) fn record(&mut self, node: Option<&Node>, owner: &str) -> Option<IndexMap<String, Expression>> {
        let Some(node) = node else { return Some(IndexMap::new()) };
        let entries = self.mapping(node, owner)?;
        let fields: Vec<_> = entries
            .iter()
            .map(|(key, entry)| Some((key.clone(), self.expression(&entry.value, Wanted::Anything)?)))
            .collect();
        fields.into_iter().collect()
    }

    /// Lets what `read` reads refer to an element of `list` by this name. `each` is the loop's draft, if it is a loop's.
    pub(super) fn with_item<T>(
        &mut self,
        name: &str,
        list: Option<&Expression>,
        each: Option<usize>,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.open_bindings.push(self.bindings.len());
        self.bindings.push(Binding { name: name.to_owned(), list: list.cloned(), each, shape: OnceCell::new() });
        let made = read(self);
        self.open_bindings.pop();
        made
    }

    /// Tells an element's name from a step's id.
    fn bind(&self, Reference { root, path }: Reference) -> Reference {
        let is_named = |binding: &&usize| self.bindings.get(**binding).is_some_and(|it| root.step() == Some(&it.name));
        let binding = self.open_bindings.iter().rev().find(is_named).copied();
        let root = match (root, binding) {
            (Root::Step(name), Some(binding)) => Root::Item { name, binding },
            (Root::Step(name), None) if name == "index" && !self.open_bindings.is_empty() => Root::Index,
            (root, _) => root,
        };
        Reference { root, path }
    }

    pub(super) fn text_template(&mut self, node: &Node) -> Option<Template> {
        let text = self.text(node)?;
        self.template(&text, node.place)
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
            if let Some(reference) = Reference::parse(inner).map(|reference| self.bind(reference)) {
                self.mentions.push(Mention {
                    reference: reference.clone(),
                    place,
                    wanted: Wanted::Anything,
                    within: self.within.clone(),
                });
                segments.push(Segment::Reference(reference));
            } else {
                let help =
                    "write a path, like `{{input.token}}` or `{{step.field.0}}`; operators stand outside the braces";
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
