//! Resolves references against what inputs and steps give, and looks for cycles.

use indexmap::IndexMap;

use super::{Checker, inputs::Inputs, steps::Draft};
use crate::{
    Parameter, Reference, Root, Shape, ValueType,
    problem::{Faults, Place, suggest},
};

/// A reference, where it stands and what it must give.
pub(super) struct Mention {
    pub(super) reference: Reference,
    pub(super) place: Place,
    pub(super) wanted: Wanted,
}

#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Anything,
    Condition,
    Argument(Parameter),
}

impl Checker<'_> {
    pub(super) fn resolve_references(&mut self, inputs: &Inputs, drafts: &[Draft<'_>]) {
        let input_shape =
            |input: &Option<crate::Input>| input.as_ref().map_or(Shape::Unknown, |input| input.value_type.into());
        let inputs = Shape::Record(inputs.iter().map(|(name, input)| (name.clone(), input_shape(input))).collect());
        let network =
            Shape::record([("id", ValueType::String), ("evm", ValueType::Boolean), ("solana", ValueType::Boolean)]);
        let steps: IndexMap<_, _> = drafts.iter().map(|draft| (draft.id.as_str(), draft)).collect();

        for mention in &self.mentions {
            if self.faults.is_full() {
                break;
            }
            let root = match &mention.reference.root {
                Root::Input => Some(&inputs),
                Root::Network => Some(&network),
                Root::Step(id) => steps.get(id.as_str()).map(|draft| &draft.output).or_else(|| {
                    let roots = ["input", "network"].into_iter().chain(steps.keys().copied());
                    let help = suggest(id, "a reference starts with one of", roots);
                    self.faults.reject(mention.place, format!("there is no step `{id}`"), help)
                }),
            };
            if let Some(shape) = root.and_then(|root| follow(root, mention, &mut self.faults)) {
                check_fit(shape, mention, &mut self.faults);
            }
        }

        let mut search = CycleSearch { steps: &steps, mentions: &self.mentions, trail: Vec::new(), done: Vec::new() };
        drafts.iter().for_each(|draft| search.visit(draft, &mut self.faults));
    }
}

/// The shape at the end of a reference's path.
fn follow<'s>(mut shape: &'s Shape, mention: &Mention, faults: &mut Faults) -> Option<&'s Shape> {
    let Reference { root, path } = &mention.reference;
    for (depth, field) in path.iter().enumerate() {
        let parent = || Reference { root: root.clone(), path: path.iter().take(depth).cloned().collect() };
        shape = match shape {
            Shape::Unknown | Shape::Value(ValueType::Any) => return Some(&Shape::Unknown),
            Shape::Record(fields) => fields.get(field).or_else(|| {
                let names = fields.keys().map(String::as_str);
                if *root != Root::Input {
                    let help = suggest(field, "its fields are", names);
                    return faults.reject(mention.place, format!("`{}` has no field `{field}`", parent()), help);
                }
                let help = if fields.is_empty() {
                    "add it to `inputs`".into()
                } else {
                    suggest(field, "the inputs are", names)
                };
                faults.reject(mention.place, format!("there is no input `{field}`"), help)
            })?,
            Shape::List(_) if field == "length" => &Shape::Value(ValueType::Uint256),
            Shape::List(element) if field.parse::<usize>().is_ok() => element,
            Shape::List(_) => {
                let message = format!("`{}` is a list, and has no field `{field}`", parent());
                return faults.reject(
                    mention.place,
                    message,
                    "pick an element with `.0`, or count them with `.length`",
                );
            }
            Shape::Value(value_type) => {
                let message = format!("`{}` is {}, and has no field `{field}`", parent(), value_type.noun());
                return faults.reject(mention.place, message, format!("write `{}`", parent()));
            }
        };
    }
    Some(shape)
}

fn check_fit(shape: &Shape, mention: &Mention, faults: &mut Faults) {
    let (key, wanted) = match mention.wanted {
        Wanted::Anything | Wanted::Argument(Parameter { value_type: ValueType::Any, .. }) => return,
        Wanted::Condition => ("when", ValueType::Boolean),
        Wanted::Argument(parameter) => (parameter.name, parameter.value_type),
    };
    let is_argument = matches!(mention.wanted, Wanted::Argument(_));
    let (found, help) = match shape {
        Shape::Unknown | Shape::Value(ValueType::Any) => return,
        Shape::Value(found) if *found == wanted || (is_argument && may_convert(*found, wanted)) => return,
        Shape::Value(found) => (found.noun(), format!("refer to {}", wanted.noun())),
        Shape::List(_) => ("a list", "pick an element with `.0`".to_owned()),
        Shape::Record(fields) => {
            let fitting = fields.iter().find(|(_, shape)| **shape == Shape::Value(wanted)).or(fields.first());
            let mut example = mention.reference.clone();
            example.path.extend(fitting.map(|(name, _)| name.clone()));
            ("a record", format!("pick a field, like `{example}`"))
        }
    };
    faults.add(mention.place, format!("`{key}` takes {}, but `{}` is {found}", wanted.noun(), mention.reference), help);
}

/// Whether some value of one type is also a value of another.
fn may_convert(found: ValueType, wanted: ValueType) -> bool {
    use ValueType::{Address, Bytes, Bytes32, Number, String, Transaction, Uint256};
    matches!(
        (found, wanted),
        (String, _)
            | (_, String)
            | (Number | Uint256 | Bytes | Bytes32, Number | Uint256)
            | (Address | Bytes32, Bytes)
            | (Bytes, Address | Bytes32)
            | (Bytes32, Transaction)
    )
}

/// A depth-first search, which reports each reference that leads back into its own trail.
struct CycleSearch<'s> {
    steps: &'s IndexMap<&'s str, &'s Draft<'s>>,
    mentions: &'s [Mention],
    trail: Vec<&'s str>,
    done: Vec<&'s str>,
}

impl<'s> CycleSearch<'s> {
    fn visit(&mut self, draft: &'s Draft<'s>, faults: &mut Faults) {
        if self.done.contains(&draft.id.as_str()) {
            return;
        }
        self.trail.push(&draft.id);
        for mention in self.mentions.get(draft.mentions.clone()).unwrap_or_default() {
            let Root::Step(id) = &mention.reference.root else { continue };
            if faults.is_full() {
                break;
            }
            let cycle: Vec<_> = self.trail.iter().copied().skip_while(|earlier| earlier != id).collect();
            match (cycle.as_slice(), self.steps.get(id.as_str())) {
                ([], Some(next)) => self.visit(next, faults),
                ([], None) => {}
                ([_], _) => {
                    faults.add(mention.place, format!("the step `{id}` refers to itself"), "refer to another step")
                }
                _ => {
                    let message = format!("steps wait for each other in a cycle: {} → {id}", cycle.join(" → "));
                    faults.add(mention.place, message, "remove one of these references");
                }
            }
        }
        self.done.extend(self.trail.pop());
    }
}
