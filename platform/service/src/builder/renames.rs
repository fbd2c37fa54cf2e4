//! The new names that one form gives to steps and inputs. They take effect together, in one pass over the document.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{
    parts::{RESERVED, gone, step_ids},
    yaml::Document,
};
use crate::ServiceError;

/// Twice what the checker allows, so that it gets to explain a name that is a little too long.
const MAX_NAME_BYTES: usize = 128;

/// Pairs of an old name and a new one.
#[derive(Default)]
pub(super) struct Renames {
    /// These steps have their new ids already.
    pub(super) steps: Vec<(String, String)>,
    pub(super) inputs: Vec<(String, String)>,
}

impl Renames {
    /// Renames the inputs, and has references and comments follow.
    pub(super) fn apply(self, document: &mut Document) -> Result<(), ServiceError> {
        let lengths = self.steps.iter().chain(&self.inputs).map(|(old, new)| old.len().max(new.len()));
        if let Some(bytes) = lengths.max().filter(|bytes| *bytes > MAX_NAME_BYTES) {
            let message = format!("references follow a name of at most {MAX_NAME_BYTES} bytes, not {bytes}");
            return Err(ServiceError::invalid(message).with_hint("choose a shorter one, or rename it in the YAML"));
        }
        // With a name that is taken, the references could never be told apart again.
        let ids = step_ids(&document.value);
        let is_taken = |id: &str| ids.get(id).is_some_and(|count| *count > 1) || RESERVED.contains(&id);
        if let Some((_, id)) = self.steps.iter().find(|(_, id)| is_taken(id)) {
            return Err(
                ServiceError::invalid(format!("the name {id:?} is taken")).with_hint("give the step another id")
            );
        }
        let (mut roots, inputs): (HashMap<_, _>, HashMap<_, _>) =
            (self.steps.into_iter().collect(), self.inputs.into_iter().collect());
        document.rename_anchors(&roots);
        // No reference ever meant a step of such a name.
        roots.retain(|old, _| !RESERVED.contains(&old.as_str()));
        if !inputs.is_empty() {
            rename_inputs(document.value.get_mut("inputs").and_then(Value::as_object_mut).ok_or_else(gone)?, &inputs)?;
        }
        roots.extend(inputs.iter().map(|(old, new)| (format!("input.{old}"), format!("input.{new}"))));
        rename_references(&mut document.value, &roots);
        Ok(())
    }
}

fn rename_inputs(inputs: &mut Map<String, Value>, names: &HashMap<String, String>) -> Result<(), ServiceError> {
    for (old, input) in std::mem::take(inputs) {
        let name = names.get(&old).unwrap_or(&old);
        if (name.is_empty() && *name != old) || inputs.insert(name.clone(), input).is_some() {
            return Err(ServiceError::invalid(format!("an input cannot be called {name:?}"))
                .with_hint("give each a name of its own"));
        }
    }
    Ok(())
}

fn rename_references(value: &mut Value, roots: &HashMap<String, String>) {
    match value {
        Value::String(text) => {
            let mut written = String::new();
            for piece in text.split_inclusive('{') {
                let renamed = written.ends_with("{{").then(|| with_new_root(piece, roots)).flatten();
                written += renamed.as_deref().unwrap_or(piece);
            }
            *text = written;
        }
        Value::Array(elements) => elements.iter_mut().for_each(|it| rename_references(it, roots)),
        Value::Object(fields) => {
            let is_script = |key: &str, field: &Value| key == "script" && field.is_string();
            let templates = fields.iter_mut().filter(|(key, field)| !is_script(key, field));
            templates.for_each(|(_, field)| rename_references(field, roots));
        }
        _ => {}
    }
}

/// What follows a `{{`, if it starts with an old name. That may hold a space or a dot, and be renamed for that reason.
fn with_new_root(piece: &str, roots: &HashMap<String, String>) -> Option<String> {
    let path = piece.trim_start();
    let ends = path.match_indices(['.', '}', '[', ' ']).map(|(end, _)| end);
    let splits = ends.take_while(|end| *end <= "input.".len() + MAX_NAME_BYTES).map(|end| path.split_at(end));
    let (new, rest) = splits.filter_map(|(old, rest)| Some((roots.get(old)?, rest))).last()?;
    Some(format!("{}{new}{rest}", piece.strip_suffix(path)?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Edit, Sketch};

    fn edited(source: &str, edits: impl IntoIterator<Item = Edit>) -> Result<Sketch, ServiceError> {
        Ok(Sketch::new(source).edited(edits.into_iter().collect())?.0)
    }

    fn id(position: usize, text: &str) -> Edit {
        Edit::Set { pointer: format!("/steps/{position}/id"), text: text.into() }
    }

    fn input(old: &str, new: &str) -> Edit {
        Edit::RenameInput { old: old.into(), new: new.into() }
    }

    const SOURCE: &str = r#"
inputs: { a: { type: bool }, b: { type: string } }
steps:
  # Of the first.
  - { id: a, script: "{{b.value}}" }
  - { id: b, when: "{{{a[0]}} {{  input.a }} {{input.b}} {{ab.c}} {a.c} {{my step.c}}" }
  - { id: my step }
  - { id: input }
"#;

    #[test]
    fn names_can_be_swapped_and_faulty_ones_mended() {
        let edits = [id(0, "b"), id(1, "a"), id(2, "mine"), id(3, "last"), input("a", "b"), input("b", "a")];
        let sketch = edited(SOURCE, edits).unwrap();
        assert!(sketch.source().contains("# Of the first.\n  - id: b\n"), "{}", sketch.source());
        let value = sketch.outline().unwrap().value;
        assert_eq!(value["inputs"], json!({ "b": { "type": "bool" }, "a": { "type": "string" } }));
        assert_eq!(value["steps"][0]["script"], "{{b.value}}");
        assert_eq!(value["steps"][1]["when"], "{{{b[0]}} {{  input.b }} {{input.a}} {{ab.c}} {a.c} {{mine.c}}");
    }

    #[test]
    fn a_name_that_is_taken_empty_or_overlong_is_refused() {
        let refusal = |edits: &[Edit]| edited(SOURCE, edits.to_vec()).unwrap_err().message;
        assert_eq!(refusal(&[input("a", "b")]), r#"an input cannot be called "b""#);
        assert_eq!(refusal(&[input("a", " ")]), r#"an input cannot be called """#);
        assert_eq!(refusal(&[id(0, "c"), id(1, "c")]), r#"the name "c" is taken"#);
        assert!(refusal(&[id(0, &"c".repeat(129))]).ends_with("at most 128 bytes, not 129"));
        assert!(edited(SOURCE, [input("a", &"c".repeat(128))]).unwrap().source().contains(&"c".repeat(128)));
    }

    #[test]
    fn thousands_of_names_change_in_one_request() {
        const COUNT: usize = 4000;
        let source = |step: &str, input: &str| {
            let inputs = (0..COUNT).map(|at| format!("  {input}{at}: {{}}\n"));
            let steps = (0..COUNT).map(|at| {
                format!("  # {at}\n  - id: {step}{at}\n    when: \"{{{{{step}{at}.ok}}}}{{{{input.{input}{at}}}}}\"\n")
            });
            format!("inputs:\n{}steps:\n{}", String::from_iter(inputs), String::from_iter(steps))
        };
        let edits = (0..COUNT).flat_map(|at| [id(at, &format!("t{at}")), input(&format!("i{at}"), &format!("j{at}"))]);
        assert!(edited(&source("s", "i"), edits).unwrap().source() == source("t", "j"));
    }
}
