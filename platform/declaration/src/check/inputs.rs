//! The `inputs` section.

use indexmap::IndexMap;
use inquest_policies::Permissions;
use serde_json::Value;

use super::Checker;
use crate::{Input, ValueType, document::Node, problem::suggest};

const MAX_INPUTS: usize = 256;

const TYPES: [ValueType; 8] = [
    ValueType::Address,
    ValueType::String,
    ValueType::Boolean,
    ValueType::Number,
    ValueType::Uint256,
    ValueType::Bytes32,
    ValueType::Bytes,
    ValueType::Transaction,
];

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
        let fields =
            self.fields(node, &format!("the input `{name}`"), &["type", "description", "required", "default"])?;
        let description = fields.get("description").and_then(|node| self.text(node)).unwrap_or_default();
        let required = fields.get("required").and_then(|node| self.flag(node));
        let value_type = self.required(&fields, "type", "address").and_then(|node| self.input_type(node))?;
        let Some(node) = fields.get("default") else {
            return Some(Input { value_type, description, default: (required == Some(false)).then_some(Value::Null) });
        };
        if required == Some(true) {
            self.faults.add(node.place, "a required input cannot have a default", "remove `required` or `default`");
        }
        let default = self.typed(node, value_type)?;
        if value_type == ValueType::Address
            && let Some(permissions) = permissions
            && let Some(address) = default.as_str().and_then(|text| text.parse().ok())
            && !permissions.declared_addresses.contains(&address)
        {
            let message = format!("the default {address} would be in scope without being declared");
            self.faults.add(node.place, message, "add it to `permissions.addresses.declared`");
        }
        Some(Input { value_type, description, default: Some(default) })
    }

    fn input_type(&mut self, node: &Node) -> Option<ValueType> {
        let name = self.text(node)?;
        let wanted = if name == "bool" { "boolean" } else { &name };
        TYPES.into_iter().find(|value_type| value_type.name() == wanted).or_else(|| {
            let help = suggest(&name, "the types are", TYPES.map(ValueType::name));
            self.faults.reject(node.place, format!("there is no type `{name}`"), help)
        })
    }
}
