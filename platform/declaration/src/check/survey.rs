//! What the checker learns of a declaration that is still being written, faults and all.

use std::collections::HashSet;

use inquest_policies::{Address, Target};

use super::{
    Checker,
    references::Mention,
    shapes::{Recipe, Shapes, element},
    steps::Draft,
};
use crate::{Expression, Reference, Root, Shape, ToolDescription, Transform, ValueType, document};

/// Deeper fields can still be typed.
const MAX_OFFER_DEPTH: usize = 3;
/// So can longer references, which each step and each field below them would repeat.
const MAX_OFFER_BYTES: usize = 200;

/// What a declaration's steps offer to one another, and what they ask of its permissions.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    steps: Vec<SurveyedStep>,
    offers: Vec<Offer>,
    /// The addresses that are written in tools' arguments.
    pub addresses: Vec<Address>,
    /// The web requests, as far as they are known before the run.
    pub requests: Vec<Target>,
    /// Whether a tool is given what may be an address from the chain.
    pub passes_on_addresses: bool,
}

/// A reference that resolves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// As it is written, with its braces.
    pub reference: String,
    /// What it gives, in a word.
    pub kind: &'static str,
    /// The position of the step whose result it is.
    source: Option<usize>,
    /// The position of the loop or transform outside which it does not exist.
    scope: Option<usize>,
}

/// Where a reference would stand.
#[derive(Clone, Copy, Debug)]
pub enum Site<'a> {
    /// In the step with this id.
    Step(&'a str),
    /// In the `collect` of the loop with this id.
    Collect(&'a str),
    /// In a finding or the output.
    Conclusion,
}

#[derive(Clone, Debug)]
struct SurveyedStep {
    id: Option<String>,
    within: Vec<usize>,
    is_loop: bool,
    /// `None` unless it is a sound use of a tool.
    passes: Option<u64>,
}

impl Survey {
    /// Surveys a text. Whatever cannot be read is left out.
    pub fn of(text: &str, tools: &[ToolDescription]) -> Self {
        let text = document::without_byte_order_mark(text);
        let no_modules = |_: &str, _: Option<&[u8; 32]>| Err(String::new());
        let modules = super::guest::Modules::new(&no_modules);
        let mut checker = Checker { text, tools, modules, survey: Some(Self::default()), ..Checker::default() };
        if let Some(root) = document::parse(text, &mut checker.faults) {
            checker.declaration(&root);
        }
        checker.survey.unwrap_or_default()
    }

    /// The references to inputs, elements and earlier steps that can stand there, in the order written.
    pub fn offers(&self, site: Site<'_>) -> impl Iterator<Item = &Offer> {
        let step = match site {
            Site::Step(id) | Site::Collect(id) => self.step(id),
            Site::Conclusion => None,
        };
        let is_collect = matches!(site, Site::Collect(_));
        self.offers.iter().filter(move |offer| {
            let Some((position, step)) = step else { return offer.scope.is_none() };
            let is_inner = |other: usize| self.steps.get(other).is_some_and(|it| it.within.contains(&position));
            let is_earlier =
                |other| (other < position && !step.within.contains(&other)) || is_collect && is_inner(other);
            let is_open = |scope| step.within.contains(&scope) || (scope == position && (is_collect || !step.is_loop));
            offer.source.is_none_or(is_earlier) && offer.scope.is_none_or(is_open)
        })
    }

    /// In how many passes a tool's step can read something else. `None` if the step is faulty.
    pub fn passes(&self, id: &str) -> Option<u64> {
        self.step(id)?.1.passes
    }

    fn step(&self, id: &str) -> Option<(usize, &SurveyedStep)> {
        self.steps.iter().enumerate().find(|(_, step)| step.id.as_deref() == Some(id))
    }

    fn offer(&mut self, path: &str, shape: &Shape, source: Option<usize>, scope: Option<usize>) {
        let depth = path.matches('.').count();
        let kind = match shape {
            Shape::Value(value_type) => value_type.name(),
            Shape::Record(_) => "record",
            Shape::List(_) => "list",
            Shape::Unknown => "any",
        };
        let is_only_a_root = depth == 0 && kind == "record" && (source.is_some() || scope.is_none());
        let reference = format!("{{{{{path}}}}}");
        if !is_only_a_root && reference.len() <= MAX_OFFER_BYTES {
            self.offers.push(Offer { reference, kind, source, scope });
        }
        match shape {
            Shape::Record(fields) if depth < MAX_OFFER_DEPTH => {
                for (name, field) in fields.iter().filter(|(name, _)| path.len() + name.len() < MAX_OFFER_BYTES) {
                    self.offer(&format!("{path}.{name}"), field, source, scope);
                }
            }
            Shape::List(_) => self.offer(&format!("{path}.length"), &ValueType::Uint256.into(), source, scope),
            _ => {}
        }
    }

    fn offer_element(&mut self, name: &str, list: Shape, scope: usize) {
        self.offer(name, &element(list), None, Some(scope));
        self.offer("index", &ValueType::Uint256.into(), None, Some(scope));
    }
}

impl Checker<'_> {
    /// `order` has each draft after those that it waits for.
    pub(super) fn surveyed(&self, shapes: &Shapes<'_>, order: &[usize]) -> Survey {
        let uses = || self.drafts.iter().flat_map(|draft| &draft.tool_use);
        let step = |(draft, passes): (&Draft<'_>, u64)| SurveyedStep {
            id: draft.id.clone(),
            within: draft.within.clone(),
            is_loop: draft.passes.is_some(),
            passes: draft.tool_use.as_ref().map(|_| passes),
        };
        let sources = Sources::of(shapes);
        let from_chain = self.fed_by_chain(order, &sources);
        let is_chain_address = |reference: &Reference| {
            sources.is_from(reference, &from_chain) && shapes.of_reference(reference).is_ok_and(may_hold_address)
        };
        let mut given = uses().flat_map(|it| it.with.values()).flat_map(Expression::references);
        let mut survey = Survey {
            steps: self.drafts.iter().zip(self.distinct_passes(order)).map(step).collect(),
            offers: Vec::new(),
            addresses: uses().flat_map(|it| &it.addresses).map(|(address, _)| *address).collect(),
            requests: self.web_uses.iter().map(|it| it.target.clone()).collect(),
            passes_on_addresses: given.any(is_chain_address),
        };

        survey.offer("network", &shapes.network, None, None);
        if self.contract.is_some() {
            survey.offer("contract.address", &ValueType::Address.into(), None, None);
        }
        survey.offer("input", &shapes.inputs, None, None);
        for (position, draft) in self.drafts.iter().enumerate() {
            if let Some(binding) = self.bindings.iter().find(|binding| binding.each == Some(position)) {
                let list = binding.list.as_ref().map_or(Shape::Unknown, |list| shapes.of(list));
                survey.offer_element(&binding.name, list, position);
            } else if let Some(list) = walked_list(&draft.recipe) {
                survey.offer_element("item", shapes.of(list), position);
            }
            let is_loop = |head: &usize| self.drafts.get(*head).is_some_and(|head| head.passes.is_some());
            let id = draft.id.as_deref().filter(|_| !matches!(draft.recipe, Recipe::Withheld));
            if let Some((id, shape)) = id.and_then(|id| shapes.steps.get_key_value(id)) {
                survey.offer(id, shape, Some(position), draft.within.iter().copied().rfind(is_loop));
            }
        }
        survey
    }

    /// The steps whose results rest on a read of the chain.
    fn fed_by_chain(&self, order: &[usize], sources: &Sources<'_>) -> HashSet<&str> {
        let mut fed = HashSet::new();
        for draft in order.iter().filter_map(|position| self.drafts.get(*position)) {
            let reads = draft.tool_use.as_ref().is_some_and(|it| it.tool.capability.family().is_some());
            let mut mentions = self.mentions.get(draft.mentions.clone()).unwrap_or_default().iter();
            if reads || mentions.any(|Mention { reference, .. }| sources.is_from(reference, &fed)) {
                let heads = draft.within.iter().filter_map(|head| self.drafts.get(*head));
                fed.extend(heads.chain([draft]).filter_map(|it| it.id.as_deref()));
            }
        }
        fed
    }
}

/// For each binding, the steps that its list comes from, through outer bindings too.
struct Sources<'c>(Vec<HashSet<&'c str>>);

impl<'c> Sources<'c> {
    fn of(shapes: &Shapes<'c>) -> Self {
        let mut sources: Vec<HashSet<&str>> = Vec::new();
        // A list can only name bindings that were made before its own.
        for binding in shapes.bindings {
            let (mut steps, mut outer) = (HashSet::new(), HashSet::new());
            for reference in binding.list.iter().flat_map(Expression::references) {
                match &reference.root {
                    Root::Item { binding, .. } => outer.extend([*binding]),
                    root => steps.extend(root.step().filter(|id| shapes.steps.contains_key(id))),
                }
            }
            steps.extend(outer.into_iter().filter_map(|outer| sources.get(outer)).flatten().copied());
            sources.push(steps);
        }
        Self(sources)
    }

    fn is_from(&self, reference: &Reference, steps: &HashSet<&str>) -> bool {
        match &reference.root {
            Root::Item { binding, .. } => self.0.get(*binding).is_some_and(|own| !own.is_disjoint(steps)),
            root => root.step().is_some_and(|id| steps.contains(id)),
        }
    }
}

/// The list whose elements a transform's arguments call `item`.
fn walked_list(recipe: &Recipe) -> Option<&Expression> {
    let Recipe::Transform(transform) = recipe else { return None };
    match &**transform {
        Transform::Map { list, .. }
        | Transform::Filter { list, .. }
        | Transform::Sort { list, .. }
        | Transform::Aggregate { list, .. } => Some(list),
        _ => None,
    }
}

fn may_hold_address(shape: &Shape) -> bool {
    match shape {
        Shape::Value(value_type) => matches!(value_type, ValueType::Address | ValueType::Any),
        Shape::Record(fields) => fields.values().any(may_hold_address),
        Shape::List(element) => may_hold_address(element),
        Shape::Unknown => true,
    }
}
