//! JSON Schemas of a declaration and of its test file, for editors.
//!
//! They know a document's shape. References, types and budgets are the checker's to judge.

use inquest_policies::Catalogue;
use serde_json::{Map, Value, json};

use crate::{InputType, Operator, Parameter, Severity, ToolDescription, TransformKind, ValueType};

const DRAFT: &str = "http://json-schema.org/draft-07/schema#";

/// The schema of a declaration that may use these tools.
pub fn declaration_schema(tools: &[ToolDescription]) -> Value {
    let identity = [
        ("name", matching("^[a-z0-9][a-z0-9-]{0,63}/[a-z0-9][a-z0-9-]{0,63}$"), "publisher/agent"),
        (
            "version",
            matching(r"^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$"),
            "A semantic version; it never changes once published",
        ),
        ("description", scalar(), "What the agent is for"),
    ];
    let contract = [
        ("address", json!({ "anyOf": [scalar(), each_value(scalar())] }), "One address, or one for each network"),
        ("abi", json!({ "type": ["array", "object", "string"] }), "Signatures, or a JSON ABI"),
    ];
    let inputs = json!({ "type": "object", "propertyNames": identifier(), "additionalProperties": named("input") });
    let sections = [
        ("inputs", inputs, "What the user gives, reachable as {{input.NAME}}"),
        ("contract", record(contract, &["address"]), "A contract, reachable as {{contract.address}}"),
        ("permissions", permissions(tools), "All that the agent may read"),
        ("steps", list(named("step"), 1), "Steps that do not refer to each other run together"),
        ("findings", list(finding(), 0), "The agent's own conclusions"),
        ("output", output(), "The response and the labelled values of the report"),
        ("modules", each_value(matching("^(0x)?[0-9a-fA-F]{64}$")), "Pins a module's file to its SHA-256"),
    ];
    let root = record(identity.into_iter().chain(sections), &["name", "version", "permissions", "steps"]);
    let definitions = json!({ "input": input(), "step": step(tools), "condition": condition() });
    merged(json!({ "$schema": DRAFT, "title": "An Inquest agent", "definitions": definitions }), root)
}

/// The schema of a file of test cases.
pub fn test_file_schema() -> Value {
    let finding = [
        ("check", text(), "The check's name"),
        ("outcome", one_of(["found", "not_found", "not_checked", "absent"]), "`found` if left out"),
        ("severity", severity(), "Its severity"),
        ("title", scalar(), "A part of its title"),
        ("data", mapping(), "Some of its data"),
    ];
    let expect = [
        ("status", one_of(["complete", "partial", "failed"]), "`complete` if left out"),
        ("findings", list(record(finding, &["check"]), 0), "Findings that the report must have"),
        ("outputs", mapping(), "Output fields by name: each one's value or text"),
        ("response", scalar(), "A part of the response"),
        ("error", scalar(), "A part of the error with which the inputs must be refused"),
    ];
    let reply = [
        ("url", matching("^https://"), "The request may have more query parameters"),
        ("method", one_of(["GET", "POST"]), "GET if left out"),
        ("status", count(), "200 if left out"),
        ("body", json!({}), "Text as it is, or anything else as JSON"),
    ];
    let case = [
        ("name", scalar(), "What the case shows"),
        ("network", network(), "The demo network of the inputs' family if left out"),
        ("snapshot", text(), "A state file, relative to this file"),
        ("inputs", mapping(), "The agent's inputs"),
        ("web", list(record(reply, &["url"]), 0), "What hosts answer"),
        ("expect", merged(record(expect, &[]), json!({ "minProperties": 1 })), "What the run must give"),
    ];
    let root = record([("cases", list(record(case, &["name", "expect"]), 1), "Each is one run")], &["cases"]);
    merged(json!({ "$schema": DRAFT, "title": "An Inquest agent's test cases" }), root)
}

fn input() -> Value {
    let names = InputType::PLAIN.map(ValueType::name).into_iter().chain(["bool", "enum", "list", "address[]"]);
    let abi = r"^(address|bool|boolean|string|number|enum|u?int\d*|bytes\d*|(tuple)?\(.*\))(\[\d*\])*$";
    let value_type = json!({ "anyOf": [one_of(names), matching(abi)] });
    let keys = [
        ("type", value_type.clone(), "An ABI type, `number`, `enum`, `list` or `transaction`"),
        ("description", scalar(), "What it means"),
        ("required", flag(), "True unless it has a default"),
        ("default", json!({}), "Its value when the user gives none"),
        ("pattern", text(), "A regular expression that it must match"),
        ("values", list(scalar(), 1), "The choices of an `enum`"),
        ("items", json!({ "anyOf": [value_type, named("input")] }), "The type of a `list`'s elements"),
    ];
    let needs = |kind: &str, key: &str| if_key("type", json!({ "const": kind }), json!({ "required": [key] }));
    merged(record(keys, &["type"]), json!({ "allOf": [needs("enum", "values"), needs("list", "items")] }))
}

fn permissions(tools: &[ToolDescription]) -> Value {
    let grant = record([("max_calls", count(), "The most reads, over all of the tool's steps")], &["max_calls"]);
    let grants = tools.iter().map(|tool| (tool.id.to_string(), grant.clone(), tool.summary));
    let addresses = [
        ("declared", list(scalar(), 0), "Addresses in scope, besides the inputs"),
        ("returned_by_chain", flag(), "Whether an address that the chain returns comes into scope"),
    ];
    let limits = [
        ("calls", count(), "Reads in one run; the sum of `max_calls` if left out"),
        ("time", text(), "Such as 10s"),
        ("report_size", scalar(), "Such as 64KiB"),
    ];
    let keys = [
        ("networks", list(network(), 1), "The networks that it may run on"),
        ("tools", record(grants, &[]), "The tools that its steps may use"),
        ("addresses", record(addresses, &[]), "The addresses that it may read"),
        ("web", each_value(host()), "The hosts that `web.request` may read"),
        ("limits", record(limits, &[]), "What one run may use"),
        ("signing", json!({ "const": false }), "No agent can sign"),
        ("broadcasting", json!({ "const": false }), "No agent can broadcast"),
    ];
    let of_chain = tools.iter().filter(|tool| tool.capability.family().is_some()).map(|tool| tool.id.to_string());
    let only_the_web = json!({ "properties": { "tools": { "propertyNames": { "not": one_of(of_chain) } } } });
    merged(record(keys, &["tools"]), json!({ "if": only_the_web, "else": { "required": ["networks"] } }))
}

fn host() -> Value {
    let secret = [
        ("name", identifier(), "Its name among the publisher's secrets"),
        ("header", identifier(), "The header that carries it"),
        ("prefix", text(), "What stands before it there, such as Bearer"),
        ("query", text(), "Or the query parameter that carries it"),
    ];
    let one_place = json!({ "oneOf": [{ "required": ["header"] }, { "required": ["query"] }] });
    let keys = [
        ("paths", list(text(), 1), "Prefixes by whole segments; / if left out"),
        ("methods", list(one_of(["GET", "POST", "PUT", "DELETE"]), 1), "GET if left out"),
        ("secret", merged(record(secret, &["name"]), one_place), "A key from `inquest secret set`"),
    ];
    merged(record(keys, &[]), json!({ "type": ["object", "null"] }))
}

fn step(tools: &[ToolDescription]) -> Value {
    let spellings = |tool: &ToolDescription| [tool.id.name.clone(), tool.id.to_string()];
    let keys = [
        ("id", identifier(), "The name by which others refer to its result"),
        ("when", named("condition"), "The step is skipped unless this holds"),
        ("tool", one_of(tools.iter().flat_map(spellings)), "A tool from `permissions.tools`"),
        ("transform", one_of(TransformKind::ALL.map(TransformKind::name)), "Computes {{ID.value}} from other values"),
        ("script", text(), "JavaScript whose default export takes `with`"),
        ("module", matching(r"\.(wasm|wat)$"), "A WASI command that reads `with` as JSON"),
        ("ai", text(), "Instructions for the operator's model"),
        ("with", mapping(), "The arguments"),
        ("if", named("condition"), "Chooses between `then` and `else`"),
        ("then", list(named("step"), 0), "The steps to run if it holds"),
        ("else", list(named("step"), 0), "The steps to run if it does not"),
        ("for_each", json!({ "type": ["string", "array"] }), "A list; `steps` run once for each element"),
        ("as", identifier(), "The element's name; `item` if left out"),
        ("max", count(), "The most passes"),
        ("steps", list(named("step"), 1), "The steps of one pass"),
        ("collect", json!({}), "What each pass adds to {{ID.value}}"),
    ];
    let mut dependencies = Map::new();
    for (kind, companions) in crate::check::STEP_KINDS {
        let own = ["id", "when", kind].into_iter().chain(companions.iter().copied());
        let required = companions.iter().filter(|key| ["then", "steps"].contains(key));
        dependencies.insert(kind.into(), json!({ "propertyNames": one_of(own), "required": Vec::from_iter(required) }));
    }
    let kinds: Vec<_> = dependencies.keys().map(|kind| json!({ "required": [kind] })).collect();
    let of_tools = tools.iter().map(|tool| if_key("tool", one_of(spellings(tool)), arguments(&tool.parameters)));
    let of_transforms =
        TransformKind::ALL.map(|kind| if_key("transform", one_of([kind.name()]), arguments(&kind.parameters())));
    let rules: Vec<_> = of_tools.chain(of_transforms).collect();
    merged(record(keys, &["id"]), json!({ "anyOf": kinds, "dependencies": dependencies, "allOf": rules }))
}

/// What a step must hold to give these parameters. Any value may be a reference, so only keys and conditions are known.
fn arguments(parameters: &[Parameter]) -> Value {
    let required: Vec<_> = parameters.iter().filter(|it| it.required).map(|it| it.name).collect();
    let value = |name| if name == "where" { named("condition") } else { json!({}) };
    let with = record(parameters.iter().map(|it| (it.name, value(it.name), it.description)), &required);
    json!({ "properties": { "with": with }, "required": Vec::from_iter(required.first().map(|_| "with")) })
}

fn condition() -> Value {
    let pair = json!({ "type": "array", "minItems": 2, "maxItems": 2 });
    let comparisons = Operator::ALL.map(|operator| match operator.is_unary() {
        true => (operator.name(), json!({}), "Looks at one value"),
        false => (operator.name(), pair.clone(), "Compares two values"),
    });
    let joins = [
        ("all", list(named("condition"), 1), "Every one holds"),
        ("any", list(named("condition"), 1), "At least one holds"),
        ("not", named("condition"), "It does not hold"),
    ];
    let one_key = json!({ "minProperties": 1, "maxProperties": 1 });
    json!({ "anyOf": [flag(), matching(r"\{\{"), merged(record(comparisons.into_iter().chain(joins), &[]), one_key)] })
}

fn finding() -> Value {
    let keys = [
        ("check", matching(r"^[a-z0-9_-]+(\.[a-z0-9_-]+)+$"), "A dotted name, like owner.share"),
        ("when", named("condition"), "`found` if this holds, else `not_found`"),
        ("severity", severity(), "How much it matters when found"),
        ("title", scalar(), "One line in plain words"),
        ("data", mapping(), "Values for programs"),
    ];
    record(keys, &["check", "title"])
}

fn output() -> Value {
    let field = [
        ("name", identifier(), "Its name for programs"),
        ("label", scalar(), "Its name for people"),
        ("value", json!({}), "Its value"),
        ("format", one_of(["number", "date", "currency"]), "How it is written for people"),
        ("unit", scalar(), "What follows it"),
        ("decimals", scalar(), "The number is divided by ten to this power first"),
        ("places", scalar(), "The digits after the point"),
        ("locale", text(), "Whose separators to use, such as de-CH"),
    ];
    let keys = [
        ("response", scalar(), "The answer in a sentence"),
        ("fields", list(record(field, &["name", "value"]), 0), "Labelled values"),
    ];
    record(keys, &[])
}

/// A mapping with these keys, each with its schema and meaning, and no others.
fn record<'a>(keys: impl IntoIterator<Item = (impl Into<String>, Value, &'a str)>, required: &[&str]) -> Value {
    let described = |(key, schema, meaning)| (Into::into(key), merged(json!({ "description": meaning }), schema));
    let properties: Map<_, _> = keys.into_iter().map(described).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn merged(mut schema: Value, more: Value) -> Value {
    if let (Value::Object(keywords), Value::Object(more)) = (&mut schema, more) {
        keywords.extend(more);
    }
    schema
}

fn if_key(key: &str, value: Value, then: Value) -> Value {
    json!({ "if": { "properties": { key: value }, "required": [key] }, "then": then })
}

fn named(definition: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{definition}") })
}

fn list(element: Value, least: usize) -> Value {
    json!({ "type": "array", "items": element, "minItems": least })
}

fn each_value(value: Value) -> Value {
    json!({ "type": "object", "additionalProperties": value })
}

fn one_of(names: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    json!({ "enum": Value::from_iter(names) })
}

fn matching(pattern: &str) -> Value {
    json!({ "type": "string", "pattern": pattern })
}

fn network() -> Value {
    let networks = Catalogue::built_in().networks().iter();
    let names = networks.flat_map(|network| network.aliases.iter().chain([&network.id])).map(String::as_str);
    json!({ "anyOf": [one_of(names), { "type": "integer" }] })
}

fn severity() -> Value {
    one_of(Severity::ALL.map(Severity::as_str))
}

fn identifier() -> Value {
    matching("^[A-Za-z0-9_-]{1,64}$")
}

/// Editors read an address without quotes as a number.
fn scalar() -> Value {
    json!({ "type": ["string", "number", "boolean"] })
}

fn count() -> Value {
    json!({ "type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]" })
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn flag() -> Value {
    json!({ "type": "boolean" })
}

fn mapping() -> Value {
    json!({ "type": "object" })
}
