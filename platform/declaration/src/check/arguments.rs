//! A step's tool and its arguments.

use std::collections::HashMap;

use indexmap::IndexMap;
use inquest_policies::{Address, Permissions, Subject};
use inquest_transaction::Submission;

use super::{Checker, references::Wanted};
use crate::{
    Action, Expression, Parameter, Refinement, Shape, ToolDescription, ValueType,
    document::{Content, Mapping, Node},
    problem::{Place, likely, suggest},
};

/// A sound use of a tool, and where its parts were written.
pub(super) struct ToolUse<'a> {
    pub(super) tool: &'a ToolDescription,
    pub(super) tool_place: Place,
    pub(super) with: IndexMap<String, Expression>,
    /// The addresses written in its arguments.
    pub(super) addresses: Vec<(Address, Place)>,
}

struct Arguments {
    with: IndexMap<String, Expression>,
    output: Shape,
    addresses: Vec<(Address, Place)>,
}

impl ToolUse<'_> {
    pub(super) fn action(&self) -> Action {
        Action::Tool { tool: self.tool.id.clone(), with: self.with.clone() }
    }
}

impl<'a> Checker<'a> {
    /// Gives the shape of the result even if the step is faulty.
    pub(super) fn tool_use(
        &mut self,
        name: &Node,
        with: Option<&Node>,
        permissions: Option<&Permissions>,
    ) -> (Shape, Option<ToolUse<'a>>) {
        let Some(tool) = self.step_tool(name, permissions) else { return (Shape::Unknown, None) };
        let arguments = match with {
            Some(node) => self.mapping(node, "`with`").and_then(|entries| self.arguments(tool, entries, node.place)),
            None => self.arguments(tool, &Mapping::new(), name.place),
        };
        match arguments {
            Some(Arguments { with, output, addresses }) => {
                (output, Some(ToolUse { tool, tool_place: name.place, with, addresses }))
            }
            None if tool.refine.is_none() => (tool.output.clone(), None),
            None => (Shape::Unknown, None),
        }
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
                if !tool.capability.suits(address.family()) {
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
            with.insert(key.clone(), if parameter.is_in_parts { argument.into_parts() } else { argument });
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

        if let Some(abi) = self.bound_abi(&with).filter(|_| names().any(|name| name == "abi")) {
            with.insert("abi".into(), abi);
        }
        let known = with.iter().map(|(key, argument)| (key.clone(), argument.known_part())).collect();
        match tool.refine.map_or_else(|| Ok(Refinement::default()), |refine| refine(&known)) {
            Ok(refinement) => {
                self.writes |= refinement.writes;
                let url_place = entries.get("url").map_or(place, |entry| entry.value.place);
                self.web_uses.extend(refinement.web.map(|target| super::web::WebUse {
                    tool: tool.id.clone(),
                    target,
                    place: url_place,
                }));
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
        let argument = self.expression(node, Wanted::Value(parameter.name, parameter.value_type))?;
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
