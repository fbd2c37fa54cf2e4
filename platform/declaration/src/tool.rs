use std::{ops::Deref, sync::Arc};

use indexmap::IndexMap;
use inquest_policies::{Address, Capability, Target, ToolId};
use serde_json::{Map, Value};

use crate::ValueType;

/// What the checker knows of a tool.
#[derive(Clone, Debug)]
pub struct ToolDescription {
    /// Its name and the version of its interface.
    pub id: ToolId,
    /// Rises whenever its results can change, so that `verify` knows whether it can replay a run.
    pub revision: u32,
    /// The one kind of read that it may make.
    pub capability: Capability,
    /// For an adapter, the web hosts that it reads. Declaring the tool declares them.
    pub hosts: &'static [&'static str],
    /// What it does, in one sentence.
    pub summary: &'static str,
    /// What a step's `with` may hold.
    pub parameters: Vec<Parameter>,
    /// What a step's result holds.
    pub output: Shape,
    /// The calls that a step makes whatever the chain answers, when it repeats no other step's read.
    pub least_calls: u32,
    /// Further checks, for a tool whose arguments or result depend on one another.
    pub refine: Option<Refine>,
}

/// One key of a step's `with`.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    /// The key.
    pub name: &'static str,
    /// The values that it takes.
    pub value_type: ValueType,
    /// Whether a step must set it.
    pub required: bool,
    /// Whether the tool gets it as a [`Parted`](crate::Parted).
    pub is_in_parts: bool,
    /// What it means.
    pub description: &'static str,
}

/// The structure of a result, as far as it is known before the run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A single value, which may be null.
    Value(ValueType),
    /// Named fields, reached by dots.
    Record(ShapeFields),
    /// Elements, reached by their position.
    List(Box<Shape>),
    /// Known only at run time.
    Unknown,
}

/// A record's fields. Copies share them, since each reference copies a shape, and names can be long.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShapeFields(Arc<IndexMap<String, Shape>>);

/// Checks a step's arguments as written. Each value that holds a reference is null here.
pub type Refine = fn(&Map<String, Value>) -> Result<Refinement, ArgumentProblem>;

/// What a step's written arguments tell.
#[derive(Clone, Debug, Default)]
pub struct Refinement {
    /// The result's structure, where it is more exact than the tool's general one.
    pub output: Option<Shape>,
    /// Addresses written inside arguments, which the gateway will hold to the run's scope.
    pub addresses: Vec<Address>,
    /// The web request that it will make, which the declaration must cover.
    pub web: Option<Target>,
    /// Whether it builds a transaction or a request that changes something, which makes its agent a write agent.
    pub writes: bool,
}

/// A fault in one argument of a step.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{parameter}`: {message}")]
pub struct ArgumentProblem {
    /// The key in `with`.
    pub parameter: &'static str,
    /// The cause.
    pub message: String,
    /// The fix.
    pub help: String,
}

impl Parameter {
    /// A key that every step must set.
    pub const fn required(name: &'static str, value_type: ValueType, description: &'static str) -> Self {
        Self { name, value_type, required: true, is_in_parts: false, description }
    }

    /// A key that a step may leave out.
    pub const fn optional(name: &'static str, value_type: ValueType, description: &'static str) -> Self {
        Self { name, value_type, required: false, is_in_parts: false, description }
    }

    /// The same, for a tool that encodes each value in the text for its place. The type must be [`ValueType::Any`].
    #[must_use]
    pub const fn in_parts(self) -> Self {
        Self { is_in_parts: true, ..self }
    }
}

impl Shape {
    /// A record with these fields.
    pub fn record<S: Into<Self>>(fields: impl IntoIterator<Item = (&'static str, S)>) -> Self {
        Self::Record(fields.into_iter().map(|(name, shape)| (name.to_owned(), shape.into())).collect())
    }

    /// A list of such elements.
    pub fn list(element: impl Into<Self>) -> Self {
        Self::List(Box::new(element.into()))
    }
}

impl ShapeFields {
    /// Adds or replaces a field, in this copy only.
    pub fn insert(&mut self, name: String, shape: Shape) {
        Arc::make_mut(&mut self.0).insert(name, shape);
    }
}

impl Deref for ShapeFields {
    type Target = IndexMap<String, Shape>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl FromIterator<(String, Shape)> for ShapeFields {
    fn from_iter<I: IntoIterator<Item = (String, Shape)>>(fields: I) -> Self {
        Self(Arc::new(fields.into_iter().collect()))
    }
}

impl From<ValueType> for Shape {
    fn from(value_type: ValueType) -> Self {
        Self::Value(value_type)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_of_a_record_share_its_fields_until_one_changes() {
        let own = ShapeFields::from_iter([("a".to_owned(), Shape::Unknown)]);
        let mut copy = own.clone();
        assert!(std::ptr::eq(&raw const *own, &raw const *copy));
        copy.insert("b".into(), Shape::Unknown);
        assert_eq!((own.len(), copy.len()), (1, 2));
    }
}
