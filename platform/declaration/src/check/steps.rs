//! The `steps` section.

use std::{collections::HashMap, ops::Range};

use indexmap::IndexMap;
use inquest_policies::{Address, Permissions, Subject};
use inquest_transaction::Submission;

use super::{Checker, references::Wanted};
use crate::{
    Expression, Parameter, Refinement, Shape, Step, ToolDescription, ValueType,
    document::{Content, Mapping, Node},
    problem::{Place, likely, suggest},
};

const MAX_STEPS: usize = 256;
const RESERVED_IDS: [&str; 3] = ["input", "network", "contract"];

/// What is known of a step, even a faulty one, so that references to it are not reported too.
pub(super) struct Draft<'a> {
    pub(super) id: String,
    pub(super) output: Shape,
    /// Its part of the checker's mentions.
    pub(super) mentions: Range<usize>,
    pub(super) step: Option<PlacedStep<'a>>,
}

/// A sound step, and where its parts were written.
pub(super) struct PlacedStep<'a> {
    pub(super) step: Step,
    pub(super) tool: &'a ToolDescription,
    pub(super) tool_place: Place,
    /// The addresses written in its arguments.
    pub(super) addresses: Vec<(Address, Place)>,
}

struct Arguments {
    with: IndexMap<String, Expression>,
    output: Shape,
    addresses: Vec<(Address, Place)>,
}

impl<'a> Checker<'a> {
    pub(super) fn steps(&mut self, node: &Node, permissions: Option<&Permissions>) -> Option<Vec<Draft<'a>>> {
        let elements = self.list(node, "`steps`")?;
        if elements.is_empty() {
            self.faults.add(node.place, "the agent has no steps", "add one, with an `id` and a `tool`");
        }
        if let Some(extra) = elements.get(MAX_STEPS) {
            self.faults.add(extra.place, format!("there are more than {MAX_STEPS} steps"), "split the agent in two");
        }
        let mut drafts = Vec::new();
        for node in elements.iter().take(MAX_STEPS) {
            let draft = self.step(node, permissions, &drafts);
            drafts.extend(draft);
        }
        Some(drafts)
    }

    fn step(&mut self, node: &Node, permissions: Option<&Permissions>, earlier: &[Draft<'_>]) -> Option<Draft<'a>> {
        let fields = self.fields(node, "a step", &["id", "tool", "with", "when"])?;
        let first_mention = self.mentions.len();
        let id = self.required(&fields, "id", "owner").and_then(|node| self.step_id(node, earlier));
        let when = self.condition(fields.written("when"));
        let tool = self
            .required(&fields, "tool", "evm.call")
            .and_then(|node| Some((self.step_tool(node, permissions)?, node.place)));
        let arguments = tool.and_then(|(tool, tool_place)| match fields.get("with") {
            Some(node) => self.mapping(node, "`with`").and_then(|entries| self.arguments(tool, entries, node.place)),
            None => self.arguments(tool, &Mapping::new(), tool_place),
        });

        let id = id?;
        let output = match (&arguments, tool) {
            (Some(arguments), _) => arguments.output.clone(),
            (None, Some((tool, _))) if tool.refine.is_none() => tool.output.clone(),
            (None, _) => Shape::Unknown,
        };
        let step = tool.zip(arguments).zip(when).map(|(((tool, tool_place), arguments), when)| PlacedStep {
            step: Step { id: id.clone(), tool: tool.id.clone(), with: arguments.with, when },
            tool,
            tool_place,
            addresses: arguments.addresses,
        });
        Some(Draft { id, output, mentions: first_mention..self.mentions.len(), step })
    }

    fn step_id(&mut self, node: &Node, earlier: &[Draft<'_>]) -> Option<String> {
        let id = self.text(node)?;
        self.identifier(&id, node.place, "a step's id");
        if RESERVED_IDS.contains(&id.as_str()) {
            self.faults.add(node.place, format!("the id `{id}` is reserved"), format!("use another, like `{id}_info`"));
        }
        if earlier.iter().any(|draft| draft.id == id) {
            return self.faults.reject(node.place, format!("two steps have the id `{id}`"), "rename one of them");
        }
        Some(id)
    }

    fn step_tool(&mut self, node: &Node, permissions: Option<&Permissions>) -> Option<&'a ToolDescription> {
        let written = self.text(node)?;
        let named = || self.tools.iter().filter(|tool| tool.id.name == written || tool.id.to_string() == written);
        let Some(newest) = named().max_by_key(|tool| tool.id.version) else {
            let spell = |tool: &ToolDescription| match written.contains('@') {
                true => tool.id.to_string(),
                false => tool.id.name.clone(),
            };
            let names: Vec<_> = self.tools.iter().map(spell).collect();
            let help = suggest(&written, "the tools are", names.iter().map(String::as_str));
            return self.faults.reject(node.place, format!("there is no tool `{written}`"), help);
        };
        let Some(permissions) = permissions else { return Some(newest) };
        let granted: Vec<_> = named().filter(|tool| permissions.tools.contains_key(&tool.id)).collect();
        let (message, help) = match granted.as_slice() {
            [tool] => return Some(tool),
            [] => (
                format!("`{written}` is not in `permissions.tools`"),
                format!("add `{}: {{ max_calls: {} }}` there", newest.id, newest.least_calls.max(1)),
            ),
            [.., last] => (
                format!("the permissions name several versions of `{written}`"),
                format!("pick one, like `{}`", last.id),
            ),
        };
        self.faults.add(node.place, message, help);
        Some(newest)
    }

    fn arguments(&mut self, tool: &ToolDescription, entries: &Mapping, place: Place) -> Option<Arguments> {
        let name = &tool.id.name;
        let names = || tool.parameters.iter().map(|parameter| parameter.name);
        let (mut with, mut addresses, mut misspelt) = (IndexMap::new(), Vec::new(), Vec::new());
        for (key, entry) in entries {
            let Some(parameter) = tool.parameters.iter().find(|parameter| parameter.name == key) else {
                let help = suggest(key, "it takes", names());
                self.faults.add(entry.key_place, format!("`{name}` takes no `{key}`"), help);
                misspelt.extend(likely(key, names()));
                continue;
            };
            let Some(argument) = self.argument(parameter, &entry.value) else { continue };
            if parameter.value_type == ValueType::Address
                && let Some(address) = argument.known_part().as_str().and_then(|text| text.parse::<Address>().ok())
            {
                if address.family() != tool.capability {
                    let message = format!("`{name}` cannot read {} addresses", address.family());
                    self.faults.add(entry.value.place, message, format!("it reads {} networks only", tool.capability));
                }
                addresses.push((address, entry.value.place));
            }
            if parameter.value_type == ValueType::Transaction
                && argument.references().is_empty()
                && let Ok(written) = Submission::from_value(&argument.known_part())
            {
                addresses.extend(written.addresses().into_iter().map(|address| (address, entry.value.place)));
            }
            with.insert(key.clone(), argument);
        }
        let mut is_sound = with.len() == entries.len();
        for Parameter { name: key, description, .. } in tool.parameters.iter().filter(|parameter| parameter.required) {
            if !entries.contains_key(*key) && !misspelt.contains(key) {
                self.faults.add(
                    place,
                    format!("`{name}` needs `{key}`"),
                    format!("add `{key}` to `with`: {description}"),
                );
                is_sound = false;
            }
        }
        if !is_sound {
            return None;
        }

        let known = with.iter().map(|(key, argument)| (key.clone(), argument.known_part())).collect();
        match tool.refine.map_or_else(|| Ok(Refinement::default()), |refine| refine(&known)) {
            Ok(refinement) => {
                let mut written = HashMap::new();
                entries.values().for_each(|entry| find_addresses(&entry.value, &mut written));
                let placed = |address| (address, written.get(&address).copied().unwrap_or(place));
                addresses.extend(refinement.addresses.into_iter().map(placed));
                Some(Arguments { with, output: refinement.output.unwrap_or_else(|| tool.output.clone()), addresses })
            }
            Err(problem) => {
                let place = entries.get(problem.parameter).map_or(place, |entry| entry.value.place);
                self.faults.reject(place, problem.to_string(), problem.help)
            }
        }
    }

    fn argument(&mut self, parameter: &Parameter, node: &Node) -> Option<Expression> {
        let argument = self.expression(node, Wanted::Argument(*parameter))?;
        let is_unfinished = parameter.value_type == ValueType::Transaction && !argument.references().is_empty();
        if is_unfinished || matches!(argument, Expression::Reference(_) | Expression::Text(_)) {
            return Some(argument);
        }
        let value = self.typed(node, parameter.value_type)?;
        Some(if matches!(argument, Expression::Literal(_)) { Expression::Literal(value) } else { argument })
    }
}

/// Notes where each address below `node` is first written.
fn find_addresses(node: &Node, places: &mut HashMap<Address, Place>) {
    match &node.content {
        Content::Scalar(value) => {
            if let Some(subject) = value.as_str().and_then(|text| text.parse::<Subject>().ok()) {
                places.entry(subject.address).or_insert(node.place);
            }
        }
        Content::List(elements) => elements.iter().for_each(|element| find_addresses(element, places)),
        Content::Mapping(entries) => entries.values().for_each(|entry| find_addresses(&entry.value, places)),
    }
}
