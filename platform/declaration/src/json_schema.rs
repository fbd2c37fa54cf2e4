//! What an agent takes and gives, as JSON Schema 2020-12.

use serde_json::{Map, Value, json};

use crate::{Declaration, Input, InputType, OutputField, OutputFormat, Severity, ValueType, input::MAX_ELEMENTS};

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";
const WHOLE: &str = "^[0-9]+$";
const SIGNED: &str = "^-?[0-9]+$";
const DECIMAL: &str = r"^-?[0-9]+(\.[0-9]+)?$";

impl Declaration {
    /// The schema of its inputs in their plain spelling. Numbers are text, since a JSON number may be rounded.
    pub fn input_schema(&self) -> Value {
        let properties: Map<_, _> = self.inputs.iter().map(|(name, input)| (name.clone(), of_input(input))).collect();
        let required: Vec<_> =
            self.inputs.iter().filter(|(_, input)| input.default.is_none()).map(|(name, _)| name).collect();
        json!({
            "$schema": DIALECT,
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        })
    }

    /// The schema of its report, as far as a program needs it to read the results.
    pub fn output_schema(&self) -> Value {
        let text = json!({ "type": "string" });
        let finding = json!({
            "check": text,
            "outcome": {
                "enum": ["found", "not_found", "not_checked"],
                "description": "not_checked means that nothing is known, not that nothing is there",
            },
            "severity": { "enum": Severity::ALL },
            "title": text,
            "origin": { "enum": ["tool", "creator", "ai"] },
            "data": { "type": "object" },
        });
        let mut properties = json!({
            "run": text,
            "agent": object(json!({ "name": text, "version": text, "digest": text })),
            "status": { "enum": ["complete", "partial", "failed"] },
            "inputs": { "type": "object" },
            "findings": list(cited(finding)),
            "evidence": list(object(json!({ "id": text, "sha256": text }))),
            "refusals": list(object(json!({ "rule": text, "message": text }))),
            "usage": object(json!({ "calls": { "type": "integer" }, "requests": { "type": "integer" } })),
        });
        let required = keys(&properties);
        if self.output.response.is_some() {
            set(&mut properties, "response", cited(json!({ "text": text })));
        }
        if !self.output.fields.is_empty() {
            let fields: Vec<_> = self.output.fields.iter().map(of_field).collect();
            set(&mut properties, "outputs", list(json!({ "anyOf": fields })));
        }
        json!({ "$schema": DIALECT, "type": "object", "properties": properties, "required": required })
    }
}

fn of_input(input: &Input) -> Value {
    let mut schema = of_type(&input.input_type, input.pattern.as_deref());
    if !input.description.is_empty() {
        set(&mut schema, "description", input.description.clone());
    }
    if let Some(default) = input.default.as_ref().filter(|default| !default.is_null()) {
        set(&mut schema, "default", default.clone());
    }
    schema
}

fn of_type(input_type: &InputType, own_pattern: Option<&str>) -> Value {
    let text = |pattern: &str| json!({ "type": "string", "pattern": pattern });
    let bytes = |length: usize| text(&format!("^0x[0-9a-fA-F]{{{}}}$", 2 * length));
    let sized = |mut schema: Value, length: Option<usize>| {
        set(&mut schema, "maxItems", length.unwrap_or(MAX_ELEMENTS));
        length.into_iter().for_each(|length| set(&mut schema, "minItems", length));
        schema
    };
    let mut schema = match input_type {
        InputType::List(element, length) => return sized(list(of_type(element, own_pattern)), *length),
        InputType::Tuple(fields) => {
            let items: Vec<_> = fields.iter().map(|field| of_type(field, own_pattern)).collect();
            return sized(json!({ "type": "array", "prefixItems": items }), Some(fields.len()));
        }
        InputType::Plain(ValueType::Boolean) => return json!({ "type": "boolean" }),
        InputType::Enum(values) => return json!({ "type": "string", "enum": values }),
        InputType::Plain(ValueType::Transaction) => json!({ "type": ["string", "object"] }),
        // An address may be a link or a name too.
        InputType::Plain(ValueType::Address | ValueType::String | ValueType::Any) => json!({ "type": "string" }),
        InputType::Plain(ValueType::Number) => text(DECIMAL),
        InputType::Plain(ValueType::Uint256) | InputType::Unsigned(_) => text(WHOLE),
        InputType::Signed(_) => text(SIGNED),
        InputType::Plain(ValueType::Bytes) => text("^0x([0-9a-fA-F]{2})*$"),
        InputType::Plain(ValueType::Bytes32) => bytes(32),
        InputType::FixedBytes(length) => bytes(*length),
    };
    set(&mut schema, "title", input_type.to_string());
    match own_pattern {
        Some(pattern) if schema.get("pattern").is_some() => set(&mut schema, "allOf", json!([{ "pattern": pattern }])),
        Some(pattern) => set(&mut schema, "pattern", pattern),
        None => {}
    }
    schema
}

fn of_field(field: &OutputField) -> Value {
    let value = match field.format {
        Some(OutputFormat::Number | OutputFormat::Currency) => {
            json!({ "type": ["string", "null"], "pattern": DECIMAL })
        }
        Some(OutputFormat::Date) => json!({ "type": ["string", "null"], "format": "date-time" }),
        None => json!({}),
    };
    let (name, label) = (json!({ "const": field.name }), json!({ "const": field.label }));
    cited(json!({ "name": name, "label": label, "value": value, "text": { "type": "string" } }))
}

/// An object that cites evidence, and may say why it is not whole.
fn cited(mut properties: Value) -> Value {
    set(&mut properties, "evidence", list(json!({ "type": "string" })));
    let required = keys(&properties);
    set(&mut properties, "reason", json!({ "type": "string", "description": "Why it is missing or incomplete" }));
    json!({ "type": "object", "properties": properties, "required": required })
}

fn object(properties: Value) -> Value {
    json!({ "type": "object", "required": keys(&properties), "properties": properties })
}

fn list(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

fn keys(properties: &Value) -> Vec<String> {
    properties.as_object().into_iter().flat_map(Map::keys).cloned().collect()
}

fn set(object: &mut Value, key: &str, value: impl Into<Value>) {
    if let Value::Object(members) = object {
        members.insert(key.to_owned(), value.into());
    }
}
