//! The `steps` section, with its branches and loops.

use std::ops::Range;

use indexmap::IndexSet;
use inquest_policies::Permissions;

use super::{Checker, arguments::ToolUse, fields::Fields, references::Wanted, shapes::Recipe};
use crate::{
    Action, Branch, Condition, Expression, Loop, Root, Shape, Step, TransformKind, document::Node, problem::Place,
    template::ROOTS,
};

const MAX_STEPS: usize = 256;
const MAX_NESTING: usize = 8;
const MAX_PASSES: u32 = 1000;
/// In one run, if every loop meets its bound.
const MAX_STEP_RUNS: u64 = 10_000;
const MAX_GUEST_RUNS: u64 = 256;

/// The keys that say what a step does, each with the keys that go with it.
pub(crate) const KINDS: [(&str, &[&str]); 7] = [
    ("tool", &["with"]),
    ("transform", &["with"]),
    ("if", &["then", "else"]),
    ("for_each", &["as", "max", "steps", "collect"]),
    ("script", &["with"]),
    ("module", &["with"]),
    ("ai", &["with"]),
];

/// What is known of a step, even a faulty one, so that references to it are not reported too.
pub(super) struct Draft<'a> {
    pub(super) id: Option<String>,
    pub(super) when: Option<Condition>,
    /// The drafts of the branches and loops around it, outermost first.
    pub(super) within: Vec<usize>,
    /// The most passes, if it is a loop.
    pub(super) passes: Option<u32>,
    /// The checker's mentions that it needs in order to start.
    pub(super) mentions: Range<usize>,
    /// Those that it needs only in order to end.
    pub(super) late_mentions: Range<usize>,
    pub(super) recipe: Recipe,
    pub(super) tool_use: Option<ToolUse<'a>>,
}

pub(super) fn position_of(drafts: &[Draft<'_>], id: &str) -> Option<usize> {
    drafts.iter().position(|draft| draft.id.as_deref() == Some(id))
}

/// How often steps can run, over all that were read so far.
#[derive(Default)]
pub(super) struct Runs {
    steps: u64,
    guests: u64,
}

impl<'a> Checker<'a> {
    pub(super) fn steps(&mut self, node: &Node, owner: &str, permissions: Option<&Permissions>) -> Option<Vec<Step>> {
        let elements = self.list(node, owner)?;
        if elements.is_empty() && owner == "`steps`" {
            self.faults.add(node.place, "there are no steps", "add one, with an `id` and a `tool`");
        }
        let mut steps = Vec::new();
        for node in elements {
            if self.drafts.len() == MAX_STEPS {
                let message = format!("there are more than {MAX_STEPS} steps");
                return self.faults.reject(node.place, message, "split the agent in two");
            }
            steps.push(self.step(node, permissions));
        }
        steps.into_iter().collect()
    }

    fn step(&mut self, node: &Node, permissions: Option<&Permissions>) -> Option<Step> {
        let written = |key: &str| node.entry(key).is_some();
        let kinds: Vec<_> = KINDS.into_iter().filter(|(kind, _)| written(kind)).collect();
        let known = if kinds.is_empty() { &KINDS } else { kinds.as_slice() };
        let of_kinds = known.iter().flat_map(|(kind, keys)| [kind].into_iter().chain(*keys)).copied();
        let keys: IndexSet<_> = ["id"].into_iter().chain(of_kinds).chain(["when"]).collect();
        if let Some(transform) = TransformKind::ALL.into_iter().find(|kind| kinds.is_empty() && written(kind.name())) {
            let (name, id) = (transform.name(), node.entry("id").and_then(|entry| self.step_id(&entry.value)));
            self.open_draft(id, None, self.mentions.len());
            let help = format!("write `transform: {name}`, and its arguments under `with`");
            return self.faults.reject(node.place, format!("a step has no key `{name}`"), help);
        }
        let fields = self.fields(node, "a step", &Vec::from_iter(keys))?;
        let first_mention = self.mentions.len();
        let id = self.required(&fields, "id", "owner").and_then(|node| self.step_id(node));
        let when = self.when(&fields);
        let draft = self.open_draft(id.clone(), when.clone(), first_mention);
        let action = match kinds.as_slice() {
            [(kind, _)] => {
                self.count_runs(kind, node.place);
                self.action(kind, &fields, draft, permissions)
            }
            [] if fields.has_misspelt_key() => None,
            [] => {
                let help = "add `tool: evm.call`, or one of `transform`, `if`, `for_each`, `script`, `module` and `ai`";
                self.faults.reject(node.place, "a step needs `tool`, or another key that says what it does", help)
            }
            [(first, _), (second, _), ..] => {
                let place = node.entry(second).map_or(node.place, |entry| entry.key_place);
                let help = if *second == "if" { "to skip a step, write `when`" } else { "make them two steps" };
                self.faults.reject(place, format!("a step cannot have both `{first}` and `{second}`"), help)
            }
        };
        let needs = self.steps_in(self.drafts.get(draft)?.mentions.clone());
        Some(Step { id: id?, when: when?, action: action?, needs })
    }

    fn open_draft(&mut self, id: Option<String>, when: Option<Condition>, first_mention: usize) -> usize {
        self.drafts.push(Draft {
            id,
            when,
            within: self.within.clone(),
            passes: None,
            mentions: first_mention..self.mentions.len(),
            late_mentions: 0..0,
            recipe: Recipe::Known(Shape::Unknown),
            tool_use: None,
        });
        self.drafts.len() - 1
    }

    /// Notes that the step needs all that was mentioned since it began, and what it gives.
    fn close_head(&mut self, draft: usize, recipe: Recipe) -> Option<&mut Draft<'a>> {
        let draft = self.drafts.get_mut(draft)?;
        (draft.mentions.end, draft.recipe) = (self.mentions.len(), recipe);
        Some(draft)
    }

    fn action(
        &mut self,
        kind: &str,
        fields: &Fields<'_>,
        draft: usize,
        permissions: Option<&Permissions>,
    ) -> Option<Action> {
        let node = self.required(fields, kind, "…")?;
        match kind {
            "tool" => {
                let (shape, tool_use) = self.tool_use(node, fields.get("with"), permissions);
                let action = tool_use.as_ref().map(ToolUse::action);
                self.close_head(draft, Recipe::Known(shape))?.tool_use = tool_use;
                action
            }
            "transform" => {
                let transform = self.transform(node, fields.get("with"));
                let recipe = transform.clone().map_or(Recipe::Known(Shape::Unknown), |it| Recipe::Transform(it.into()));
                self.close_head(draft, recipe);
                transform.map(Action::Transform)
            }
            "if" => self.branch(node, fields, draft, permissions).map(Action::If),
            "for_each" => self.each(node, fields, draft, permissions).map(Action::ForEach),
            "ai" => {
                if !self.within.is_empty() {
                    let help = "move it to the top level, and give it a `when`";
                    self.faults.add(node.place, "an `ai` step cannot be in a branch or a loop", help);
                }
                let (analysis, with) = (self.analysis(node), self.record(fields.get("with"), "`with`"));
                self.close_head(draft, Recipe::Withheld);
                Some(Action::Ai { analysis: analysis?, with: with? })
            }
            _ => {
                let guest = if kind == "script" { self.script(node) } else { self.module(node) };
                let with = self.record(fields.get("with"), "`with`");
                self.close_head(draft, Recipe::Known(Shape::Unknown));
                Some(Action::Guest { guest: guest?, with: with? })
            }
        }
    }

    fn branch(
        &mut self,
        node: &Node,
        fields: &Fields<'_>,
        draft: usize,
        permissions: Option<&Permissions>,
    ) -> Option<Branch> {
        let condition = self.condition(node, "if");
        self.close_head(draft, Recipe::Known(Shape::Unknown));
        self.enter(draft, node.place)?;
        let then = self
            .required(fields, "then", "[{ id: …, tool: … }]")
            .and_then(|node| self.steps(node, "`then`", permissions));
        let otherwise = fields.get("else").map_or(Some(Vec::new()), |node| self.steps(node, "`else`", permissions));
        self.within.pop();
        let (then, otherwise) = then.zip(otherwise)?;
        let last_steps = [&then, &otherwise].into_iter().filter_map(|steps| Some(steps.last()?.id.clone()));
        self.drafts.get_mut(draft)?.recipe = Recipe::Branch(last_steps.collect());
        Some(Branch { condition: condition?, then, otherwise })
    }

    fn each(
        &mut self,
        node: &Node,
        fields: &Fields<'_>,
        draft: usize,
        permissions: Option<&Permissions>,
    ) -> Option<Loop> {
        let list = self.list_expression(node, "for_each");
        let max = self.passes(fields, list.as_ref());
        let item = fields.get("as").and_then(|node| self.item_name(node)).unwrap_or_else(|| "item".into());
        self.close_head(draft, Recipe::Known(Shape::Unknown))?.passes = Some(max.unwrap_or(1));
        self.enter(draft, node.place)?;
        let (steps, collect, late_mentions) = self.with_item(&item, list.as_ref(), Some(draft), |checker| {
            let steps = checker
                .required(fields, "steps", "[{ id: …, tool: … }]")
                .and_then(|node| checker.steps(node, "`steps`", permissions));
            let first = checker.mentions.len();
            let collect = checker.optional(fields.get("collect"), |it, node| it.expression(node, Wanted::Anything));
            (steps, collect, first..checker.mentions.len())
        });
        self.within.pop();
        let collect_needs = self.steps_in(late_mentions.clone());
        let draft = self.drafts.get_mut(draft)?;
        draft.late_mentions = late_mentions;
        let (steps, collect) = steps.zip(collect)?;
        draft.recipe = Recipe::Loop { collect: collect.clone(), last_step: steps.last()?.id.clone() };
        Some(Loop { list: list?, item, max: max?, steps, collect, collect_needs })
    }

    fn passes(&mut self, fields: &Fields<'_>, list: Option<&Expression>) -> Option<u32> {
        let written = match list {
            Some(Expression::List(elements)) => u32::try_from(elements.len()).ok().filter(|it| *it <= MAX_PASSES),
            _ => None,
        };
        if fields.get("max").is_none() && written.is_some() {
            return written;
        }
        let node = self.required(fields, "max", "20")?;
        let max = self.bounded(node, "max", 1..=MAX_PASSES)?;
        Some(written.map_or(max, |length| length.min(max)))
    }

    fn enter(&mut self, draft: usize, place: Place) -> Option<()> {
        if self.within.len() == MAX_NESTING {
            let message = format!("branches and loops are nested more than {MAX_NESTING} deep");
            return self.faults.reject(place, message, "join conditions with `all`, or give steps a `when`");
        }
        self.within.push(draft);
        Some(())
    }

    fn count_runs(&mut self, kind: &str, place: Place) {
        let passes = self.within.iter().filter_map(|draft| self.drafts.get(*draft)?.passes);
        let runs = passes.map(u64::from).fold(1, u64::saturating_mul);
        let of_guests = if matches!(kind, "script" | "module") { runs } else { 0 };
        for (total, more, limit, what) in [
            (&mut self.runs.steps, runs, MAX_STEP_RUNS, "steps"),
            (&mut self.runs.guests, of_guests, MAX_GUEST_RUNS, "scripts and modules"),
        ] {
            let before = *total;
            *total = before.saturating_add(more);
            if before <= limit && *total > limit {
                let message = format!("with this step, {what} could run {total} times; the limit is {limit}");
                self.faults.add(place, message, "lower the `max` of a loop");
            }
        }
    }

    fn step_id(&mut self, node: &Node) -> Option<String> {
        let id = self.fresh_name(node, "a step's id")?;
        if self.drafts.iter().any(|draft| draft.id.as_ref() == Some(&id)) {
            return self.faults.reject(node.place, format!("two steps have the id `{id}`"), "rename one of them");
        }
        if self.bindings.iter().any(|binding| binding.name == id) && id != "item" {
            self.faults.add(node.place, format!("a loop's element has the name `{id}` too"), "rename one of them");
        }
        Some(id)
    }

    fn item_name(&mut self, node: &Node) -> Option<String> {
        if node.to_json() == "item" {
            return None;
        }
        let name = self.fresh_name(node, "an element's name")?;
        if self.drafts.iter().any(|draft| draft.id.as_ref() == Some(&name)) {
            self.faults.add(node.place, format!("a step has the name `{name}` too"), "rename one of them");
        }
        Some(name)
    }

    fn fresh_name(&mut self, node: &Node, role: &str) -> Option<String> {
        let name = self.text(node)?;
        self.identifier(&name, node.place, role);
        if ROOTS.contains(&name.as_str()) {
            let help = format!("use another, like `{name}_info`");
            self.faults.add(node.place, format!("the name `{name}` is reserved"), help);
        }
        Some(name)
    }

    /// The steps that these mentions name.
    pub(super) fn steps_in(&self, mentions: Range<usize>) -> Vec<String> {
        let roots = self.mentions.get(mentions).unwrap_or_default().iter().map(|mention| &mention.reference.root);
        let ids: IndexSet<_> = roots.filter_map(Root::step).collect();
        ids.into_iter().map(str::to_owned).collect()
    }
}
