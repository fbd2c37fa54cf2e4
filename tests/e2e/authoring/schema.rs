use inquest_agents::{BUILT_IN, TEMPLATES};
use inquest_declaration::Declaration;
use inquest_service::engine;
use inquest_tests::Inquest;
use jsonschema::Validator;
use serde_json::{Value, json};

fn schema(options: &[&str]) -> Validator {
    let schema = Inquest::new().json(&[&["agent", "schema"], options].concat());
    jsonschema::meta::validate(&schema).unwrap();
    jsonschema::validator_for(&schema).unwrap()
}

/// As an editor reads it, with a parser that is not ours.
fn document(yaml: &str) -> Value {
    serde_norway::from_str(yaml).unwrap()
}

fn passes_the_checker(document: &Value) -> bool {
    Declaration::check("it", &document.to_string(), engine().descriptions()).is_ok()
}

/// The JSON pointer of every mapping in a document.
fn mappings(value: &Value, pointer: String) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            let inner =
                fields.iter().flat_map(|(key, field)| mappings(field, format!("{pointer}/{}", key.replace('/', "~1"))));
            inner.chain([pointer.clone()]).collect()
        }
        Value::Array(elements) => {
            (0..).zip(elements).flat_map(|(n, it)| mappings(it, format!("{pointer}/{n}"))).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn every_embedded_agent_and_test_file_fits_its_schema() {
    let (of_agents, of_tests) = (schema(&[]), schema(&["--tests"]));
    for agent in BUILT_IN.iter().chain(TEMPLATES) {
        for (schema, text) in
            agent.tests.map(|tests| (&of_tests, tests)).into_iter().chain([(&of_agents, agent.source)])
        {
            schema.validate(&document(text)).unwrap_or_else(|error| panic!("{}: {error}", agent.name));
        }
    }
    assert!(!of_tests.is_valid(&json!({"cases": [{"name": "x", "expect": {"finding": []}}]})));
}

#[test]
fn the_schema_and_the_checker_agree_on_a_stray_key_anywhere() {
    let schema = schema(&[]);
    for template in TEMPLATES {
        let original = document(template.source);
        assert!(passes_the_checker(&original), "{}", template.name);
        for pointer in mappings(&original, String::new()) {
            let mut changed = original.clone();
            changed.pointer_mut(&pointer).unwrap()["stray"] = true.into();
            assert_eq!(schema.is_valid(&changed), passes_the_checker(&changed), "{} at {pointer}", template.name);
        }
    }
}

#[test]
fn the_schema_rejects_the_shapes_that_the_checker_rejects() {
    let (schema, original) = (schema(&[]), document(TEMPLATES[0].source));
    let wrong = json!({
        "/name": ["whale", "Acme/x", null], "/version": ["1.0", 1], "/steps": [[], {}], "/findings": [{}],
        "/inputs/token": ["address", {}, {"type": "adress"}, {"type": "enum"}, {"type": "list"}],
        "/permissions": [{"networks": ["demo"]}, {"networks": ["demo"], "tools": {"evm.call@1": {"max_calls": 3}}, "signing": true}],
        "/permissions/networks": [[], ["mars"], "demo"],
        "/permissions/tools": [{"evm.call": {"max_calls": 3}}, {"evm.call@1": {}}, {"evm.call@1": {"max_calls": -1}}],
        "/steps/0/tool": ["evm.send"], "/steps/0/id": ["a b"], "/steps/0/with": [{"address": "{{input.token}}"}, []],
        "/steps/3": [
            {"id": "share"}, {"id": "share", "transform": "math"}, {"id": "share", "transform": "maths", "with": {}},
            {"id": "share", "if": true}, {"id": "share", "for_each": [1], "max": 1}, {"id": "share", "module": "x.js"},
            {"id": "share", "script": "export default 1", "module": "x.wasm"}, {"id": "share", "script": "export default 1", "max": 1},
        ],
        "/findings/0/check": ["owner"], "/findings/0/severity": ["severe"],
        "/findings/0/when": ["sometimes", {"gt": [1]}, {"all": []}, {"over": [1, 2]}, {}],
        "/output/fields/1/format": ["percent"], "/output/fields/1": [{"name": "x"}],
    });
    for (pointer, values) in wrong.as_object().unwrap() {
        for value in values.as_array().unwrap() {
            let mut changed = original.clone();
            *changed.pointer_mut(pointer).unwrap() = value.clone();
            assert_eq!((schema.is_valid(&changed), passes_the_checker(&changed)), (false, false), "{pointer}: {value}");
        }
    }
}
