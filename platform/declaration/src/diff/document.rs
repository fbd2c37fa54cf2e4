use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use crate::document::MAX_PATH_BYTES;

/// The keys that tell a list's elements apart, so that adding a step does not show as a change to all after it.
const LABELS: [&str; 3] = ["id", "check", "name"];

/// One value that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// Where, such as `steps.held.with.function`.
    pub path: String,
    /// What it was; left out if it is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Value>,
    /// What it is; left out if it was removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Value>,
}

/// Compares two canonical forms, but for their permissions and versions.
pub(super) fn compare(earlier: &str, later: &str) -> Vec<Change> {
    let [earlier, later] = [earlier, later].map(|canonical| {
        let mut document: serde_json::Map<_, _> = serde_json::from_str(canonical).unwrap_or_default();
        document.retain(|key, _| key != "permissions" && key != "version");
        Value::Object(document)
    });
    let mut changes = Vec::new();
    descend("", Some(&earlier), Some(&later), &mut changes);
    changes
}

fn descend(path: &str, from: Option<&Value>, to: Option<&Value>, changes: &mut Vec<Change>) {
    if from == to {
        return;
    }
    let is_list = from.is_some_and(Value::is_array);
    let parts = from.and_then(parts_of).zip(to.filter(|to| to.is_array() == is_list).and_then(parts_of));
    let Some((earlier, later)) = parts.filter(|_| path.len() <= MAX_PATH_BYTES) else {
        return changes.push(Change { path: path.to_owned(), from: from.cloned(), to: to.cloned() });
    };
    let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    for key in earlier.keys().chain(later.keys()).collect::<IndexSet<_>>() {
        descend(&below(key), earlier.get(key).copied(), later.get(key).copied(), changes);
    }
    let [before, after] = [(&earlier, &later), (&later, &earlier)]
        .map(|(own, other)| own.keys().copied().filter(|key| other.contains_key(key)).collect::<Value>());
    if is_list && before != after {
        changes.push(Change { path: below("(order)"), from: Some(before), to: Some(after) });
    }
}

/// A mapping's entries, or the elements of a list in which each has a label of its own.
fn parts_of(value: &Value) -> Option<IndexMap<&str, &Value>> {
    match value {
        Value::Object(fields) => Some(fields.iter().map(|(key, field)| (key.as_str(), field)).collect()),
        Value::Array(elements) => LABELS.iter().find_map(|label| {
            let labelled = elements.iter().map(|element| Some((element.get(label)?.as_str()?, element)));
            labelled.collect::<Option<IndexMap<_, _>>>().filter(|parts| parts.len() == elements.len())
        }),
        _ => None,
    }
}
