//! The changes that a form makes to a declaration. Parts are named by JSON pointers.

use std::collections::HashMap;

use inquest_declaration::Outline;
use inquest_evm::AbiFunction;
use serde_json::{Map, Value, json};

use super::{
    Palette, Sketch, least,
    parts::{RESERVED, gone, list_at, relocate, slot, step_ids, take},
    renames::Renames,
    yaml::{self, Document},
};
use crate::{ServiceError, render::is_hidden};

/// The keys under which a step holds other steps.
pub const STEP_LISTS: [&str; 3] = ["then", "else", "steps"];
/// The order in which a declaration's sections are usually read.
const SECTIONS: [&str; 9] =
    ["name", "version", "description", "inputs", "contract", "permissions", "steps", "findings", "output"];
/// Each one shifts the rest of its mapping. A person empties a few between two requests.
const MAX_EMPTIED_FIELDS: usize = 1000;

/// One change. Those that name a part that is not there fail.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Edit {
    /// Gives a part the value that a field's text stands for, or removes it if that is empty.
    /// References follow a step's new id.
    Set { pointer: String, text: String },
    /// Gives a part this list of words.
    SetList { pointer: String, words: Vec<String> },
    /// Renames an input, and the references to it.
    RenameInput { old: String, new: String },
    /// Adds an `input`, a `finding`, an `output` field or a step to a list. A step's kind is `if`, `for_each`,
    /// `script`, `ai`, or the name of a tool or a transform.
    Add { list: String, kind: String },
    /// Adds a call of the function with this signature to the top-level steps.
    AddCall { signature: String },
    /// Removes a part.
    Remove { pointer: String },
    /// Moves a list's element to a position in that list or another, counted before it is taken out.
    Move { pointer: String, list: String, position: usize },
    /// Replaces the permissions by the least that the steps need.
    LeastPermissions,
}

impl Sketch {
    /// The sketch after these edits, and the pointer to what the last of them added or moved.
    /// New names take effect together, after the other edits. Its text stays as written if they change nothing.
    pub fn edited(&self, edits: Vec<Edit>) -> Result<(Self, Option<String>), ServiceError> {
        if edits.is_empty() {
            return Ok((self.clone(), None));
        }
        let mut document = Document::from(self.outline()?);
        let (before, mut renames, mut touched) = (document.value.clone(), Renames::default(), None);
        require_few_emptied(&before, &edits)?;
        for edit in edits {
            touched = apply(&mut document.value, &before, &mut renames, edit)?;
        }
        renames.apply(&mut document)?;
        if let Value::Object(sections) = &mut document.value {
            let mut sorted = Vec::from_iter(std::mem::take(sections));
            sorted.sort_by_key(|(key, _)| SECTIONS.iter().position(|known| known == key).unwrap_or(SECTIONS.len()));
            sections.extend(sorted);
        }
        let is_same = document.value == before;
        Ok((if is_same { self.clone() } else { Self { source: document.to_string() } }, touched))
    }
}

/// How a form's field shows a value: text as it is, unless it would read as something else; all else as YAML.
pub fn field_text(value: &Value) -> String {
    match value {
        Value::String(text)
            if field_value(text) == *value && text.chars().all(|it| matches!(it, '\n' | '\t') || !is_hidden(it)) =>
        {
            text.clone()
        }
        Value::String(text) => yaml::quoted(text),
        other => yaml::flow(other),
    }
}

pub(super) fn field_value(text: &str) -> Value {
    let trimmed = text.trim();
    let is_enclosed = [('[', ']'), ('{', '}'), ('"', '"')]
        .iter()
        .any(|(open, close)| trimmed.starts_with(*open) && trimmed.ends_with(*close) && !trimmed.starts_with("{{"));
    let is_typed = matches!(trimmed, "true" | "false" | "null") || trimmed.parse::<i64>().is_ok();
    let read = || Outline::read("", &format!("v: {}", trimmed.replace('\n', "\n "))).ok()?.value.get("v").cloned();
    (is_enclosed || is_typed).then(read).flatten().unwrap_or_else(|| text.into())
}

fn require_few_emptied(before: &Value, edits: &[Edit]) -> Result<(), ServiceError> {
    let is_filled = |pointer: &str| before.pointer(pointer).is_some_and(|value| value != "");
    let empties = |edit: &&Edit| matches!(edit, Edit::Set { pointer, text } if text.is_empty() && is_filled(pointer));
    match edits.iter().filter(empties).count() {
        ..=MAX_EMPTIED_FIELDS => Ok(()),
        count => {
            Err(ServiceError::invalid(format!("one change empties at most {MAX_EMPTIED_FIELDS} fields, not {count}"))
                .with_hint("make this change in the YAML"))
        }
    }
}

fn apply(root: &mut Value, before: &Value, renames: &mut Renames, edit: Edit) -> Result<Option<String>, ServiceError> {
    match edit {
        // A form sends every field, and one that was left alone must not undo what another brought about.
        Edit::Set { pointer, text } if before.pointer(&pointer).map(field_text).unwrap_or_default() == text => {}
        Edit::Set { pointer, text } => set(root, renames, &pointer, &text)?,
        Edit::SetList { pointer, mut words } => {
            let old = before.pointer(&pointer).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
            let places: HashMap<_, _> = old.iter().enumerate().rev().map(|(at, it)| (field_text(it), at)).collect();
            words.sort_by_cached_key(|word| places.get(word).copied().unwrap_or(old.len()));
            if !(words.is_empty() && old.is_empty()) {
                *slot(root, &pointer)? = words.iter().map(|word| field_value(word)).collect();
            }
        }
        Edit::RenameInput { old, new } if old != new.trim() => renames.inputs.push((old, new.trim().to_owned())),
        Edit::RenameInput { .. } => {}
        Edit::Add { list, kind } => return add(root, &list, &kind).map(Some),
        Edit::AddCall { signature } => {
            let name = AbiFunction::parse(&signature).map_err(ServiceError::invalid)?.name.replace('$', "_");
            let (id, step) = (fresh(root, &name), add(root, "/steps", "evm.call")?);
            *slot(root, &format!("{step}/id"))? = id.into();
            set(root, renames, &format!("{step}/with/function"), &signature)?;
            return Ok(Some(step));
        }
        Edit::Remove { pointer } => drop(take(root, &pointer).ok_or_else(gone)?),
        Edit::Move { pointer, list, position } => return relocate(root, &pointer, &list, position).map(Some),
        Edit::LeastPermissions => *slot(root, "/permissions")? = least::permissions(root)?,
    }
    Ok(None)
}

fn set(root: &mut Value, renames: &mut Renames, pointer: &str, text: &str) -> Result<(), ServiceError> {
    let (parent, key) = pointer.rsplit_once('/').ok_or_else(gone)?;
    if text.is_empty() && !root.pointer(parent).is_some_and(Value::is_array) {
        take(root, pointer);
        return Ok(());
    }
    let old = std::mem::replace(slot(root, pointer)?, field_value(text));
    let is_step = parent.rsplit('/').nth(1).is_some_and(|list| STEP_LISTS.contains(&list));
    if let Some(old) = old.as_str().filter(|_| is_step && key == "id") {
        renames.steps.push((old.to_owned(), text.to_owned()));
    }
    if let (Ok(function), "function") = (AbiFunction::parse(text), key) {
        let arguments = format!("{parent}/args");
        match (root.pointer(&arguments), function.parameters.len()) {
            (Some(Value::Array(_)), 0) => drop(take(root, &arguments)),
            (Some(Value::Array(_)) | None, count @ 1..) => list_at(root, &arguments)?.resize(count, "".into()),
            _ => {}
        }
    }
    Ok(())
}

fn add(root: &mut Value, list: &str, kind: &str) -> Result<String, ServiceError> {
    if kind == "input" {
        let name = numbered("address", |name| root.pointer(&Outline::below("/inputs", name)).is_some());
        let pointer = Outline::below("/inputs", name);
        *slot(root, &pointer)? = json!({ "type": "address" });
        return Ok(pointer);
    }
    let (id, palette) = (fresh(root, kind.rsplit('.').next().unwrap_or(kind)), Palette::new());
    let count = root.pointer(list).and_then(Value::as_array).map_or(0, Vec::len);
    let element = match (kind, palette.tool(kind)) {
        ("finding", _) => json!({ "check": format!("custom.check_{}", count + 1), "severity": "medium" }),
        ("output", _) => json!({ "name": format!("value_{}", count + 1) }),
        ("if", _) => json!({ "id": fresh(root, "branch"), "if": true, "then": [] }),
        ("for_each", _) => json!({ "id": fresh(root, "each"), "for_each": [], "max": 20, "steps": [] }),
        ("script", _) => json!({ "id": id, "script": "export default (input) => ({\n  value: input,\n});\n" }),
        ("ai", _) => json!({ "id": id, "ai": "Sum up what was found, for a holder of the token." }),
        (_, Some(tool)) => {
            let budget = slot(root, &Outline::below("/permissions/tools", &tool.id))?;
            let calls = budget.get("max_calls").and_then(Value::as_u64).unwrap_or_default();
            *budget = json!({ "max_calls": calls.saturating_add(least::calls_of(tool, &Value::Null)?) });
            let takes_address = tool.parameters.iter().any(|it| it.required && it.name == "address");
            let with = usual_address(root).filter(|_| takes_address).map(|it| ("address".to_owned(), it.into()));
            json!({ "id": id, "tool": tool.id.name, "with": Map::from_iter(with) })
        }
        _ if palette.transforms.iter().any(|it| it.name() == kind) => {
            json!({ "id": id, "transform": kind, "with": {} })
        }
        _ => {
            return Err(ServiceError::invalid("no kind of block was chosen")
                .with_hint("choose one in the list beside the button"));
        }
    };
    list_at(root, list)?.push(element);
    Ok(Outline::below(list, count))
}

/// The contract that the agent binds, or else its first address input.
fn usual_address(root: &Value) -> Option<String> {
    let mut inputs = root.get("inputs").and_then(Value::as_object).into_iter().flatten();
    let input = inputs.find(|(_, input)| input.get("type").is_some_and(|it| it == "address"));
    let contract = root.get("contract").map(|_| "{{contract.address}}".to_owned());
    contract.or_else(|| input.map(|(name, _)| format!("{{{{input.{name}}}}}")))
}

fn fresh(root: &Value, name: &str) -> String {
    let ids = step_ids(root);
    numbered(name, |id| ids.contains_key(id) || RESERVED.contains(&id))
}

fn numbered(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"
steps:
  - { id: first, transform: template, with: { text: a } }
  - { id: side, if: "{{first.value}} == a", then: [], else: [{ id: first_too, when: "{{ first.error }} is_empty" }] }
"#;

    fn edited(edit: Edit) -> Result<Value, ServiceError> {
        Sketch::new(SOURCE).edited(vec![edit]).map(|(sketch, _)| sketch.outline().unwrap().value)
    }

    #[test]
    fn a_step_moves_into_a_later_branch_but_not_into_itself() {
        let to_else = |pointer: &str| Edit::Move { pointer: pointer.into(), list: "/steps/1/else".into(), position: 9 };
        assert_eq!(edited(to_else("/steps/0")).unwrap()["steps"][0]["else"][1]["id"], "first");
        assert!(edited(to_else("/steps/1")).unwrap_err().message.contains("into itself"));
    }

    #[test]
    fn references_follow_a_new_id_unless_it_is_taken() {
        let renamed = |id: &str| edited(Edit::Set { pointer: "/steps/0/id".into(), text: id.into() });
        let side = renamed("word").unwrap()["steps"][1].take();
        assert_eq!([&side["if"], &side["else"][0]["when"]], ["{{word.value}} == a", "{{ word.error }} is_empty"]);
        assert!(["first_too", "input"].iter().all(|id| renamed(id).unwrap_err().message.contains("is taken")));
    }

    #[test]
    fn a_long_list_keeps_its_order_and_new_words_come_last() {
        let words = |range: std::ops::Range<u32>| Vec::from_iter(range.map(|at| format!("w{at}")));
        let sent = words(1..10_001).into_iter().rev().collect();
        let sketch = Sketch::new(&format!("list: [{}]", words(0..10_000).join(", ")));
        let (sketch, _) = sketch.edited(vec![Edit::SetList { pointer: "/list".into(), words: sent }]).unwrap();
        assert!(sketch.outline().unwrap().value["list"] == json!(words(1..10_001)));
    }

    #[test]
    fn one_change_empties_a_bounded_number_of_fields() {
        let sketch = Sketch::new(&String::from_iter((0..=1000).map(|at| format!("k{at}: a\n"))));
        let emptied = |count| {
            sketch.edited((0..count).map(|at| Edit::Set { pointer: format!("/k{at}"), text: String::new() }).collect())
        };
        assert_eq!(emptied(1000).unwrap().0.source(), "k1000: a\n");
        assert_eq!(emptied(1001).unwrap_err().message, "one change empties at most 1000 fields, not 1001");
    }
}
