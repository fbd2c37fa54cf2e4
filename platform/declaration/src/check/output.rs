//! The `output` section.

use super::{Checker, references::Wanted};
use crate::{DeclaredOutput, OutputField, OutputFormat, ValueType, document::Node};

const MAX_FIELDS: usize = 64;
const FORMATS: [(&str, OutputFormat); 3] =
    [("number", OutputFormat::Number), ("date", OutputFormat::Date), ("currency", OutputFormat::Currency)];

impl Checker<'_> {
    pub(super) fn output(&mut self, node: &Node) -> Option<DeclaredOutput> {
        let section = self.fields(node, "`output`", &["response", "fields"])?;
        let response = section.get("response").and_then(|node| self.text_template(node));
        let nodes = section.get("fields").and_then(|node| self.list(node, "`fields`")).unwrap_or_default();
        if let Some(extra) = nodes.get(MAX_FIELDS) {
            self.faults.add(extra.place, format!("there are more than {MAX_FIELDS} output fields"), "remove some");
        }
        let mut fields: Vec<OutputField> = Vec::new();
        for node in nodes.iter().take(MAX_FIELDS) {
            let Some(field) = self.output_field(node) else { continue };
            if fields.iter().any(|other| other.name == field.name) {
                let message = format!("two output fields have the name `{}`", field.name);
                self.faults.add(node.place, message, "rename one of them");
            }
            fields.push(field);
        }
        Some(DeclaredOutput { response, fields })
    }

    fn output_field(&mut self, node: &Node) -> Option<OutputField> {
        let keys = ["name", "label", "value", "format", "unit", "decimals", "places", "locale"];
        let fields = self.fields(node, "an output field", &keys)?;
        let name = self.required(&fields, "name", "share").and_then(|node| {
            self.text(node).inspect(|name| self.identifier(name, node.place, "an output field's name"))
        });
        let label = self.optional(fields.get("label"), Self::text);
        let format = self.optional(fields.get("format"), |it, node| it.choice(node, "format", &FORMATS))?;
        let is_number = matches!(format, Some(OutputFormat::Number | OutputFormat::Currency));
        let value = self.required(&fields, "value", "\"{{step.value}}\"").and_then(|node| match format {
            None => self.expression(node, Wanted::Anything),
            Some(_) => {
                self.typed_expression(node, "value", if is_number { ValueType::Number } else { ValueType::String })
            }
        });
        let unit = self.optional(fields.get("unit"), Self::text_template);
        for key in ["decimals", "places", "locale"] {
            if let Some(node) = fields.get(key).filter(|_| !is_number) {
                self.faults.add(node.place, format!("`{key}` is for numbers"), "add `format: number`");
            }
        }
        let (style, name) = (self.number_style(&fields)?, name?);
        Some(OutputField {
            label: label?.unwrap_or_else(|| name.clone()),
            name,
            value: value?,
            format,
            unit: unit?,
            style,
        })
    }
}
