//! Resolves references against what inputs, loops and steps give.

use std::collections::HashMap;

use super::{
    Checker,
    inputs::Inputs,
    order,
    shapes::{Astray, Recipe, Shapes, element, error_shape},
    steps::Draft,
};
use crate::{
    Expression, Operator, Reference, Root, Shape, ValueType,
    problem::{Faults, Place, suggest},
};

/// A reference, where it stands and what it must give.
pub(super) struct Mention {
    pub(super) reference: Reference,
    pub(super) place: Place,
    pub(super) wanted: Wanted,
    /// The drafts of the branches and loops around it, outermost first.
    pub(super) within: Vec<usize>,
}

/// What a key takes.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Anything,
    Condition(&'static str),
    List(&'static str),
    Value(&'static str, ValueType),
}

/// A field that a record, or each record of a list, must have.
pub(super) struct WantedFields {
    from: Expression,
    names: Vec<String>,
    place: Place,
}

impl Wanted {
    pub(super) fn operand(operator: Operator) -> Self {
        if operator.takes_numbers() { Self::Value(operator.name(), ValueType::Number) } else { Self::Anything }
    }
}

impl Checker<'_> {
    /// Says what each reference from this one on must give.
    pub(super) fn want(&mut self, first_mention: usize, wanted: Wanted) {
        self.mentions.iter_mut().skip(first_mention).for_each(|mention| mention.wanted = wanted);
    }

    pub(super) fn want_fields(&mut self, from: &Expression, names: &[String], place: Place) {
        self.wanted_fields.push(WantedFields { from: from.clone(), names: names.to_vec(), place });
    }

    /// Gives the positions of the drafts, each after those that it waits for.
    pub(super) fn resolve_references(&mut self, inputs: &Inputs) -> Vec<usize> {
        let input_shape =
            |input: &Option<crate::Input>| input.as_ref().map_or(Shape::Unknown, |it| it.input_type.shape());
        let network = Shape::record([
            ("id", ValueType::String),
            ("chainId", ValueType::Uint256),
            ("evm", ValueType::Boolean),
            ("solana", ValueType::Boolean),
        ]);
        let mut shapes = Shapes {
            inputs: Shape::Record(inputs.iter().map(|(name, input)| (name.clone(), input_shape(input))).collect()),
            contract: Shape::record([
                ("address", ValueType::Address.into()),
                ("network", network.clone()),
                ("abi", Shape::Unknown),
            ]),
            network,
            error: error_shape(),
            bindings: &self.bindings,
            steps: HashMap::new(),
        };
        let order = order::of(&self.drafts, &self.mentions, &mut self.faults);
        for draft in order.iter().filter_map(|position| self.drafts.get(*position)) {
            let shape = shapes.of_recipe(&draft.recipe);
            shapes.steps.extend(draft.id.as_deref().map(|id| (id, shape)));
        }

        for mention in &self.mentions {
            if self.faults.is_full() {
                break;
            }
            if let Some((message, help)) = fault_in_root(mention, &self.drafts, self.contract.is_some()) {
                self.faults.add(mention.place, message, help);
                continue;
            }
            match shapes.of_reference(&mention.reference) {
                Ok(shape) => check_fit(shape, mention, &mut self.faults),
                Err(astray) => report_path(&astray, mention, &mut self.faults),
            }
        }
        self.wanted_fields.iter().for_each(|wanted| wanted.check(&shapes, &mut self.faults));
        self.survey = self.survey.is_some().then(|| self.surveyed(&shapes, &order));
        order
    }
}

impl WantedFields {
    fn check(&self, shapes: &Shapes<'_>, faults: &mut Faults) {
        let shape = shapes.of(&self.from);
        match if matches!(shape, Shape::List(_)) { element(shape) } else { shape } {
            Shape::Record(fields) => {
                if let Some(name) = self.names.iter().find(|name| !fields.contains_key(*name)) {
                    let help = suggest(name, "its fields are", fields.keys().map(String::as_str));
                    faults.add(self.place, format!("`from` has no field `{name}`"), help);
                }
            }
            Shape::Unknown | Shape::Value(ValueType::Any) => {}
            _ => faults.add(self.place, "`from` has no fields", "give it a record, or a list of records"),
        }
    }
}

fn fault_in_root(mention: &Mention, drafts: &[Draft<'_>], has_contract: bool) -> Option<(String, String)> {
    let id = match &mention.reference.root {
        Root::Contract if !has_contract => {
            return Some(("the agent binds no contract".into(), "add `contract: { address: 0x… }`".into()));
        }
        root => root.step()?,
    };
    let Some(draft) = drafts.iter().find(|draft| draft.id.as_deref() == Some(id)) else {
        if matches!(id, "item" | "index") {
            let help = "use it in a `for_each`, by its `as` name if it has one, or in `to`, `where`, `by` or `of`";
            return Some((format!("there is no `{id}` here"), help.into()));
        }
        let roots = ["input", "network"].into_iter().chain(drafts.iter().filter_map(|draft| draft.id.as_deref()));
        return Some((format!("there is no step `{id}`"), suggest(id, "a reference starts with one of", roots)));
    };
    if matches!(draft.recipe, Recipe::Withheld) {
        let help = "remove the reference; a model's claims enter the report by themselves";
        return Some((format!("nothing can rest on the `ai` step `{id}`"), help.into()));
    }
    let outside = draft.within.iter().filter(|head| !mention.within.contains(head));
    let each = outside.filter_map(|head| drafts.get(*head)).find(|head| head.passes.is_some())?.id.as_ref()?;
    let help = format!("put it in the loop's `collect`, and refer to `{{{{{each}.value}}}}`");
    Some((format!("the step `{id}` exists only inside the loop `{each}`"), help))
}

fn report_path(&Astray { depth, shape }: &Astray<'_>, mention: &Mention, faults: &mut Faults) {
    let Reference { root, path } = &mention.reference;
    let parent = Reference { root: root.clone(), path: path.iter().take(depth).cloned().collect() };
    let field = path.get(depth).map_or("", String::as_str);
    let (message, help) = match shape {
        Shape::Record(fields) if *root == Root::Input && fields.is_empty() => {
            (format!("there is no input `{field}`"), "add it to `inputs`".into())
        }
        Shape::Record(fields) if *root == Root::Input => (
            format!("there is no input `{field}`"),
            suggest(field, "the inputs are", fields.keys().map(String::as_str)),
        ),
        Shape::Record(fields) => (
            format!("`{parent}` has no field `{field}`"),
            suggest(field, "its fields are", fields.keys().map(String::as_str)),
        ),
        Shape::Value(value_type) => {
            (format!("`{parent}` is {}, and has no field `{field}`", value_type.noun()), format!("write `{parent}`"))
        }
        Shape::List(_) | Shape::Unknown => (
            format!("`{parent}` is a list, and has no field `{field}`"),
            "pick an element with `.0`, or count them with `.length`".into(),
        ),
    };
    faults.add(mention.place, message, help);
}

fn check_fit(shape: &Shape, mention: &Mention, faults: &mut Faults) {
    let (key, wanted) = match mention.wanted {
        Wanted::Anything | Wanted::Value(_, ValueType::Any) => return,
        Wanted::Condition(key) => (key, ValueType::Boolean.noun()),
        Wanted::List(key) => (key, "a list"),
        Wanted::Value(key, value_type) => (key, value_type.noun()),
    };
    let fits = |shape: &Shape, exactly: bool| match (shape, mention.wanted) {
        (Shape::Unknown | Shape::Value(ValueType::Any), _) => !exactly,
        (Shape::List(_), Wanted::List(_)) | (Shape::Value(ValueType::Boolean), Wanted::Condition(_)) => true,
        (Shape::Value(found), Wanted::Value(_, wanted)) => {
            *found == wanted || (!exactly && may_convert(*found, wanted))
        }
        _ => false,
    };
    let (found, help) = match shape {
        _ if fits(shape, false) => return,
        Shape::Value(found) => (found.noun(), format!("refer to {wanted}")),
        Shape::List(_) | Shape::Unknown => ("a list", "pick an element with `.0`".to_owned()),
        Shape::Record(fields) => {
            let fitting = fields.iter().find(|(_, shape)| fits(shape, true)).or(fields.first());
            let mut example = mention.reference.clone();
            example.path.extend(fitting.map(|(name, _)| name.clone()));
            ("a record", format!("pick a field, like `{example}`"))
        }
    };
    faults.add(mention.place, format!("`{key}` takes {wanted}, but `{}` is {found}", mention.reference), help);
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
