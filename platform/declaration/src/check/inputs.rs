//! The `inputs` section.

use indexmap::IndexMap;
use inquest_policies::{Permissions, Subject};
use serde_json::Value;

use super::{Checker, fields::Fields};
use crate::{
    Input, InputType, ValueType,
    document::{Content, Node},
    input::compile_pattern,
    problem::suggest,
};

const MAX_INPUTS: usize = 256;

/// A faulty input keeps its name, so that references to it are not reported too.
pub(super) type Inputs = IndexMap<String, Option<Input>>;

impl Checker<'_> {
    pub(super) fn inputs(&mut self, node: Option<&Node>, permissions: Option<&Permissions>) -> Inputs {
        let mut inputs = Inputs::new();
        for (name, entry) in node.and_then(|node| self.mapping(node, "`inputs`")).into_iter().flatten() {
            if inputs.len() == MAX_INPUTS {
                self.faults.add(entry.key_place, format!("there are more than {MAX_INPUTS} inputs"), "remove some");
                break;
            }
            self.identifier(name, entry.key_place, "an input's name");
            inputs.insert(name.clone(), self.input(name, &entry.value, permissions));
        }
        inputs
    }

    fn input(&mut self, name: &str, node: &Node, permissions: Option<&Permissions>) -> Option<Input> {
        let keys = ["type", "description", "required", "default", "pattern", "values", "items"];
        let fields = self.fields(node, &format!("the input `{name}`"), &keys)?;
        let description = fields.get("description").and_then(|node| self.text(node)).unwrap_or_default();
        let required = fields.get("required").and_then(|node| self.flag(node));
        let input_type = self.input_type(&fields)?;
        let pattern = fields.get("pattern").and_then(|node| self.pattern(node, &input_type));
        let input =
            Input { input_type, description, pattern, default: (required == Some(false)).then_some(Value::Null) };
        let Some(node) = fields.get("default") else { return Some(input) };
        if required == Some(true) {
            self.faults.add(node.place, "a required input cannot have a default", "remove `required` or `default`");
        }
        let (default, leaves) = match input.normalise(&node.to_json()) {
            Ok(normalised) => normalised,
            Err(cause) => return self.faults.reject(node.place, cause, input.input_type.hint()),
        };
        node.respell(default.clone());
        for (_, written) in leaves.iter().filter(|(value_type, _)| *value_type == ValueType::Address) {
            if let Some(permissions) = permissions
                && let Some(Subject { address, .. }) = written.as_str().and_then(|text| text.parse().ok())
                && !permissions.declared_addresses.contains(&address)
            {
                let message = format!("the default {address} would be in scope without being declared");
                self.faults.add(node.place, message, "add it to `permissions.addresses.declared`");
            }
        }
        Some(Input { default: Some(default), ..input })
    }

    fn pattern(&mut self, node: &Node, input_type: &InputType) -> Option<String> {
        if let InputType::Plain(ValueType::Boolean | ValueType::Transaction) | InputType::Enum(_) = input_type {
            return self.faults.reject(node.place, format!("the type {input_type} takes no pattern"), "remove it");
        }
        let pattern = self.text(node)?;
        match compile_pattern(&pattern) {
            Ok(_) => Some(pattern),
            Err(cause) => self.faults.reject(node.place, cause, "write a regular expression, like `^[A-Z]{2,8}$`"),
        }
    }

    fn input_type(&mut self, fields: &Fields<'_>) -> Option<InputType> {
        let node = self.required(fields, "type", "address")?;
        let name = self.text(node)?;
        for (key, owners) in [("values", ["enum", "enum[]"].as_slice()), ("items", &["list"])] {
            if let Some(stray) = fields.get(key).filter(|_| !owners.contains(&name.as_str())) {
                let help = format!("write `type: {}`, or remove `{key}`", owners.first().unwrap_or(&""));
                self.faults.add(stray.place, format!("the type {name} takes no `{key}`"), help);
            }
        }
        let element = match name.as_str() {
            "enum" => return self.enumeration(fields),
            "enum[]" => self.enumeration(fields)?,
            "list" => {
                let items = self.required(fields, "items", "address")?;
                match items.content {
                    Content::Mapping(_) => {
                        let fields = self.fields(items, "`items`", &["type", "values", "items"])?;
                        self.input_type(&fields)?
                    }
                    _ => self.named_type(items)?,
                }
            }
            _ => return self.named_type(node),
        };
        InputType::list_of(element)
            .or_else(|| self.faults.reject(node.place, "a list cannot hold transactions", "take one transaction"))
    }

    fn enumeration(&mut self, fields: &Fields<'_>) -> Option<InputType> {
        let node = self.required(fields, "values", "[buy, sell]")?;
        self.texts(node, "`values`").map(InputType::Enum)
    }

    fn named_type(&mut self, node: &Node) -> Option<InputType> {
        let name = self.text(node)?;
        if let Err(excess) = InputType::check_size(&name) {
            return self.faults.reject(node.place, excess, "take its parts as inputs of their own");
        }
        InputType::parse(&name).or_else(|| {
            let others = ["enum", "list", "uint8", "int256", "bytes4", "address[]"];
            let help = suggest(&name, "the types are", InputType::PLAIN.map(ValueType::name).into_iter().chain(others));
            self.faults.reject(node.place, format!("there is no type `{name}`"), help)
        })
    }
}
