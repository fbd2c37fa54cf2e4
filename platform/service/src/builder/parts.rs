//! Reaches, makes, moves and takes out the parts of a document, by JSON pointer.

use std::collections::HashMap;

use inquest_declaration::Outline;
use serde_json::{Value, json};

use super::STEP_LISTS;
use crate::ServiceError;

/// References that start with these mean something else than a step.
pub(super) const RESERVED: [&str; 5] = ["input", "network", "contract", "item", "index"];
/// Far more than any field of a form lies below the root.
const MAX_POINTER_DEPTH: usize = 32;

/// The part at this pointer. It is made null if it is missing, and so are the mappings above it.
pub(super) fn slot<'a>(root: &'a mut Value, pointer: &str) -> Result<&'a mut Value, ServiceError> {
    let tokens: Vec<_> = pointer.split('/').skip(1).collect();
    if !(1..=MAX_POINTER_DEPTH).contains(&tokens.len()) {
        return Err(gone());
    }
    tokens.into_iter().try_fold(root, |value, token| {
        if value.is_null() {
            *value = json!({});
        }
        match value {
            Value::Object(fields) => Ok(fields.entry(key_of(token)).or_insert(Value::Null)),
            Value::Array(elements) => token.parse().ok().and_then(|at: usize| elements.get_mut(at)).ok_or_else(gone),
            _ => Err(gone()),
        }
    })
}

pub(super) fn list_at<'a>(root: &'a mut Value, pointer: &str) -> Result<&'a mut Vec<Value>, ServiceError> {
    let list = slot(root, pointer)?;
    if list.is_null() {
        *list = json!([]);
    }
    list.as_array_mut().ok_or_else(gone)
}

/// Takes a part out, and with it each optional list or mapping that this leaves empty.
pub(super) fn take(root: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, token) = pointer.rsplit_once('/')?;
    let (taken, is_empty) = match root.pointer_mut(parent)? {
        Value::Object(fields) => (fields.shift_remove(&key_of(token))?, fields.is_empty()),
        Value::Array(all) => {
            (token.parse().ok().filter(|at| *at < all.len()).map(|at| all.remove(at))?, all.is_empty())
        }
        _ => return None,
    };
    let optional = ["inputs", "contract", "addresses", "limits", "else", "findings", "output", "fields"];
    if is_empty && parent.rsplit('/').next().is_some_and(|key| optional.contains(&key)) {
        take(root, parent);
    }
    Some(taken)
}

pub(super) fn relocate(root: &mut Value, pointer: &str, list: &str, position: usize) -> Result<String, ServiceError> {
    if list.starts_with(&format!("{pointer}/")) {
        return Err(ServiceError::invalid("a block cannot be moved into itself"));
    }
    // No document holds a fraction. This one keeps the place, so that neither pointer shifts until the element has arrived.
    let (mark, owner) = (Value::from(0.5), pointer.rsplit_once('/').ok_or_else(gone)?.0);
    let element = std::mem::replace(root.pointer_mut(pointer).ok_or_else(gone)?, mark.clone());
    let target = list_at(root, list)?;
    target.insert(position.min(target.len()), element.clone());
    let mut lists = Vec::new();
    visit(root, "", &mut |_, value| value.as_array_mut().into_iter().for_each(|it| it.retain(|other| *other != mark)));
    visit(root, "", &mut |at, value| lists.extend((*value == element).then(|| at.to_owned())));
    Ok(lists.pop().unwrap_or_else(|| owner.to_owned()))
}

/// How many steps have each id.
pub(super) fn step_ids(root: &Value) -> HashMap<&str, usize> {
    let (mut counts, mut holders) = (HashMap::new(), vec![root]);
    while let Some(holder) = holders.pop() {
        for step in STEP_LISTS.iter().filter_map(|key| holder.get(key)?.as_array()).flatten() {
            if let Some(id) = step.get("id").and_then(Value::as_str) {
                *counts.entry(id).or_default() += 1;
            }
            holders.push(step);
        }
    }
    counts
}

fn visit(value: &mut Value, pointer: &str, act: &mut impl FnMut(&str, &mut Value)) {
    act(pointer, value);
    match value {
        Value::Array(all) => {
            all.iter_mut().enumerate().for_each(|(at, it)| visit(it, &Outline::below(pointer, at), act))
        }
        Value::Object(all) => all.iter_mut().for_each(|(key, it)| visit(it, &Outline::below(pointer, key), act)),
        _ => {}
    }
}

pub(super) fn key_of(token: &str) -> String {
    token.replace("~1", "/").replace("~0", "~")
}

pub(super) fn gone() -> ServiceError {
    ServiceError::invalid("the declaration has no such part").with_hint("make this change in the YAML")
}
