//! Works out the structure of each step's result from those of the steps that it needs.

use std::{cell::OnceCell, collections::HashMap};

use serde_json::Value;

use crate::{Expression, Reference, Root, Shape, ShapeFields, Transform, ValueType};

/// Records of records can double with each step, so a larger shape counts as unknown.
const MAX_PARTS: usize = 500;

/// How a step's shape follows from others.
pub(super) enum Recipe {
    Known(Shape),
    Transform(Box<Transform>),
    /// The last step of each branch.
    Branch(Vec<String>),
    Loop {
        collect: Option<Expression>,
        last_step: String,
    },
    /// Nothing may refer to it.
    Withheld,
}

/// A name for each element of a list in turn.
pub(super) struct Binding {
    pub(super) name: String,
    /// `None` if the list is faulty.
    pub(super) list: Option<Expression>,
    /// The draft of the loop, unless it is a transform's.
    pub(super) each: Option<usize>,
    pub(super) shape: OnceCell<Shape>,
}

/// The shapes that references start from.
pub(super) struct Shapes<'c> {
    pub(super) inputs: Shape,
    pub(super) network: Shape,
    pub(super) contract: Shape,
    pub(super) error: Shape,
    pub(super) bindings: &'c [Binding],
    pub(super) steps: HashMap<&'c str, Shape>,
}

/// Where a path leaves its shape.
pub(super) struct Astray<'s> {
    pub(super) depth: usize,
    pub(super) shape: &'s Shape,
}

pub(super) fn error_shape() -> Shape {
    Shape::record(["code", "message", "rule"].map(|name| (name, ValueType::String)))
}

impl Shapes<'_> {
    /// The shape at the end of a reference's path.
    pub(super) fn of_reference(&self, Reference { root, path }: &Reference) -> Result<&Shape, Astray<'_>> {
        let mut shape = match root {
            Root::Input => &self.inputs,
            Root::Network => &self.network,
            Root::Contract => &self.contract,
            Root::Index => &Shape::Value(ValueType::Uint256),
            Root::Item { binding, .. } => self.bindings.get(*binding).map_or(&Shape::Unknown, |binding| {
                let list = || binding.list.as_ref().map_or(Shape::Unknown, |list| self.of(list));
                binding.shape.get_or_init(|| element(list()))
            }),
            Root::Step(id) => self.steps.get(id.as_str()).unwrap_or(&Shape::Unknown),
        };
        for (depth, field) in path.iter().enumerate() {
            shape = match shape {
                Shape::Unknown | Shape::Value(ValueType::Any) => return Ok(&Shape::Unknown),
                Shape::Record(fields) if depth == 0 && root.step().is_some() && field == "error" => {
                    if fields.contains_key(field) { &Shape::Unknown } else { &self.error }
                }
                Shape::Record(fields) => fields.get(field).ok_or(Astray { depth, shape })?,
                Shape::List(_) if field == "length" => &Shape::Value(ValueType::Uint256),
                Shape::List(element) if field.parse::<usize>().is_ok() => element,
                Shape::List(_) | Shape::Value(_) => return Err(Astray { depth, shape }),
            };
        }
        Ok(shape)
    }

    pub(super) fn of(&self, expression: &Expression) -> Shape {
        match expression {
            Expression::Literal(Value::Bool(_)) => ValueType::Boolean.into(),
            Expression::Literal(Value::Number(_)) => ValueType::Number.into(),
            Expression::Literal(Value::String(_)) | Expression::Text(_) => ValueType::String.into(),
            Expression::Literal(_) => Shape::Unknown,
            Expression::Reference(reference) => self.of_reference(reference).map_or(Shape::Unknown, Clone::clone),
            Expression::List(elements) => Shape::list(common(elements.iter().map(|element| self.of(element)))),
            Expression::Record(fields) => {
                let mut parts = 0;
                let field = |(name, field): (&String, _)| {
                    let shape = self.of(field);
                    parts += size(&shape);
                    (parts <= MAX_PARTS).then(|| (name.clone(), shape))
                };
                fields.iter().map(field).collect::<Option<_>>().map_or(Shape::Unknown, Shape::Record)
            }
        }
    }

    pub(super) fn of_recipe(&self, recipe: &Recipe) -> Shape {
        let whole = || Shape::from(ValueType::Uint256);
        let shape = match recipe {
            Recipe::Known(shape) => return shape.clone(),
            Recipe::Withheld => Shape::Unknown,
            Recipe::Transform(transform) => {
                let mut fields = ShapeFields::from_iter([("value".to_owned(), self.of_transform(transform))]);
                if matches!(**transform, Transform::JsonPath { .. }) {
                    fields.insert("values".into(), Shape::list(Shape::Unknown));
                }
                Shape::Record(fields)
            }
            Recipe::Branch(last_steps) => Shape::record([
                ("holds", ValueType::Boolean.into()),
                ("value", common(last_steps.iter().map(|step| self.value_of(step)))),
            ]),
            Recipe::Loop { collect, last_step } => Shape::record([
                ("value", Shape::list(collect.as_ref().map_or_else(|| self.value_of(last_step), |it| self.of(it)))),
                ("count", whole()),
                ("total", whole()),
                ("truncated", ValueType::Boolean.into()),
                ("errors", Shape::list(Shape::record([("index", whole()), ("error", error_shape())]))),
            ]),
        };
        if size(&shape) <= MAX_PARTS { shape } else { Shape::Unknown }
    }

    /// What a step gives to the branch or loop that it ends.
    fn value_of(&self, step: &str) -> Shape {
        match self.steps.get(step) {
            Some(whole @ Shape::Record(fields)) => fields.get("value").unwrap_or(whole).clone(),
            _ => Shape::Unknown,
        }
    }

    fn of_transform(&self, transform: &Transform) -> Shape {
        match transform {
            Transform::Math { .. } | Transform::Aggregate { .. } => ValueType::Number.into(),
            Transform::FormatNumber { .. }
            | Transform::FormatDate { .. }
            | Transform::Concatenate { .. }
            | Transform::Template { .. } => ValueType::String.into(),
            Transform::Map { to, .. } => Shape::list(self.of(to)),
            Transform::Filter { list, .. } | Transform::Sort { list, .. } => Shape::list(element(self.of(list))),
            Transform::Pick { from, fields } => picked(self.of(from), fields),
            Transform::Flatten { list, depth } => {
                let open = |shape, _| if let Shape::List(inner) = shape { *inner } else { shape };
                Shape::list((0..*depth).fold(element(self.of(list)), open))
            }
            Transform::JsonPath { .. } => Shape::Unknown,
        }
    }
}

pub(super) fn element(list: Shape) -> Shape {
    if let Shape::List(element) = list { *element } else { Shape::Unknown }
}

fn picked(shape: Shape, names: &[String]) -> Shape {
    match shape {
        Shape::List(element) => Shape::list(picked(*element, names)),
        Shape::Record(fields) => Shape::Record(
            names.iter().map(|name| (name.clone(), fields.get(name).cloned().unwrap_or(Shape::Unknown))).collect(),
        ),
        _ => Shape::Unknown,
    }
}

/// The shape that they all have, if they agree.
fn common(mut shapes: impl Iterator<Item = Shape>) -> Shape {
    shapes.next().filter(|first| shapes.all(|other| other == *first)).unwrap_or(Shape::Unknown)
}

fn size(shape: &Shape) -> usize {
    1 + match shape {
        Shape::Record(fields) => fields.values().map(size).sum(),
        Shape::List(element) => size(element),
        Shape::Value(_) | Shape::Unknown => 0,
    }
}
