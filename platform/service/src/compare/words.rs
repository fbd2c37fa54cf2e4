//! A change in plain lines, which are not yet escaped. Of a list they name only what came and what went.

use indexmap::IndexMap;
use inquest_engine::text::{count, shown};
use serde_json::Value;

use super::{Change, ChangeKind, FieldChange, compare};

/// A chat message has little room.
const MAX_FIELD_LINES: usize = 6;

/// The finding now, as it was, and the first of its values that differ.
pub fn describe_change(change: &Change) -> Vec<String> {
    let (before, after) = (change.before.as_ref().map(|it| &it.title), change.after.as_ref().map(|it| &it.title));
    let label = match change.kind {
        ChangeKind::Appeared => "New",
        ChangeKind::Changed => "Changed",
        ChangeKind::Resolved => "No longer found",
        ChangeKind::NotChecked => "Not checked",
        ChangeKind::CheckedAgain => "Checked again",
    };
    let now = format!("{label} ({}){}", change.check, after.map(|title| format!(": {title}")).unwrap_or_default());
    let was = before.filter(|_| before != after).map(|title| format!("was: {title}"));
    let mut fields: Vec<_> = change.fields.iter().flat_map(FieldChange::lines).collect();
    if fields.len() > MAX_FIELD_LINES {
        let rest = fields.drain(MAX_FIELD_LINES..).count();
        fields.push(format!("and {}", count(rest, "more difference")));
    }
    [now].into_iter().chain(was.into_iter().chain(fields).map(|line| format!("  {line}"))).collect()
}

impl FieldChange {
    /// One line for each difference, and never none.
    pub fn lines(&self) -> Vec<String> {
        let Self { path, before, after } = self;
        let lists = before.as_array().zip(after.as_array());
        let lines = lists.map(|(old, new)| of_list(path, old, new)).filter(|lines| !lines.is_empty());
        lines.unwrap_or_else(|| vec![format!("{path} went from {} to {}", shown(before), shown(after))])
    }
}

/// Empty if only the order differs.
fn of_list(path: &str, old: &[Value], new: &[Value]) -> Vec<String> {
    let mut gains = IndexMap::<&Value, isize>::new();
    old.iter().for_each(|entry| *gains.entry(entry).or_default() -= 1);
    new.iter().for_each(|entry| *gains.entry(entry).or_default() += 1);
    let [mut removed, added] =
        [-1, 1].map(|sign| Vec::from_iter(gains.iter().filter(|(_, gain)| gain.signum() == sign).map(|(it, _)| *it)));
    let mut lines = Vec::new();
    for entry in added {
        let address = entry.get("address");
        match address.zip(removed.iter().position(|earlier| earlier.get("address") == address)) {
            Some((address, place)) => {
                let mut fields = Vec::new();
                compare("", removed.remove(place), entry, &mut fields);
                lines.extend(fields.iter().flat_map(FieldChange::lines).map(|it| format!("{}: {it}", shown(address))));
            }
            None => lines.push(of_entry(path, "added", entry)),
        }
    }
    lines.extend(removed.into_iter().map(|entry| of_entry(path, "removed", entry)));
    lines
}

/// Only a tool's paths can be `edges` and `nodes`: a creator's start with `data`.
fn of_entry(path: &str, verb: &str, entry: &Value) -> String {
    let field = |name| entry.get(name).and_then(Value::as_str);
    match (path, ["from", "relation", "to"].map(field), ["address", "kind"].map(field)) {
        ("edges", [Some(from), Some(relation), Some(to)], _) => format!("{relation} of {from}: {verb} {to}"),
        ("nodes", _, [Some(address), Some(kind)]) => format!("accounts: {verb} {address} ({kind})"),
        _ => format!("{path}: {verb} {}", shown(entry)),
    }
}
