//! Writes a declaration as YAML that reads back as the same value, with its comments.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    ops::Bound,
};

use inquest_declaration::Outline;
use serde_json::Value;

use super::parts::key_of;
use crate::render::{escape, is_hidden};

/// A list or mapping stays on its key's line if that line is no longer than this.
const WIDTH: usize = 100;
/// These hold what a reader looks for line by line.
const ALWAYS_BROKEN: [&str; 10] =
    ["inputs", "permissions", "tools", "web", "steps", "then", "else", "findings", "output", "fields"];

/// A declaration's value, and the comments above its parts.
pub(super) struct Document {
    pub(super) value: Value,
    /// By anchor, which for a step is its id, so that a comment moves with it.
    comments: BTreeMap<String, Vec<String>>,
}

impl Document {
    /// Keeps steps' comments when their ids change.
    pub(super) fn rename_anchors(&mut self, ids: &HashMap<String, String>) {
        let renamed = |anchor: &str| {
            let (old, rest) = anchor.strip_prefix('#')?.split_once('/')?;
            Some(format!("#{}/{rest}", ids.get(old)?))
        };
        let moved = |(anchor, lines): (String, _)| (renamed(&anchor).unwrap_or(anchor), lines);
        self.comments = std::mem::take(&mut self.comments).into_iter().map(moved).collect();
    }

    /// The lines of a list or mapping that is written one part to a line, at this indentation.
    fn lines(&self, value: &Value, anchor: &str, indent: usize) -> Vec<String> {
        let (mut lines, margin) = (Vec::new(), " ".repeat(indent));
        for (key, part) in parts(value) {
            let anchor = anchor_of(anchor, &key, part);
            let comments = self.comments.get(&anchor).into_iter().flatten();
            lines.extend(comments.map(|comment| format!("{margin}{}", escape(comment))));
            let head =
                if value.is_array() { format!("{margin}-") } else { format!("{margin}{}:", scalar(&key, false)) };
            let inline = part.as_str().map_or_else(|| flow(part), |text| scalar(text, false));
            let next = self.comments.range::<str, _>((Bound::Excluded(anchor.as_str()), Bound::Unbounded)).next();
            let has_comments = next.is_some_and(|(other, _)| other.starts_with(&anchor));
            let is_broken = head.len() + inline.len() >= WIDTH
                || has_comments
                || ALWAYS_BROKEN.contains(&key.as_str())
                || (value.is_array() && ["id", "check"].iter().any(|key| part.get(key).is_some()));
            if let Some((chomping, text)) = part.as_str().and_then(literal) {
                lines.push(format!("{head} |{chomping}"));
                lines.extend(
                    text.lines().map(|it| if it.is_empty() { String::new() } else { format!("{margin}  {it}") }),
                );
            } else if is_broken && !parts(part).is_empty() {
                let mut inner = self.lines(part, &anchor, indent + 2);
                match inner.iter_mut().find(|line| !line.trim_start().starts_with('#')).filter(|_| value.is_array()) {
                    Some(first) => first.replace_range(..head.len(), &head),
                    None => lines.push(head),
                }
                lines.extend(inner);
            } else {
                lines.push(format!("{head} {inline}"));
            }
        }
        lines
    }
}

impl From<Value> for Document {
    fn from(value: Value) -> Self {
        Self { value, comments: BTreeMap::new() }
    }
}

impl From<Outline> for Document {
    fn from(outline: Outline) -> Self {
        let anchored = |(pointer, lines): (&str, Vec<&str>)| {
            let (mut anchor, mut value) = (String::new(), &outline.value);
            for token in pointer.split('/').skip(1) {
                value = value.pointer(&format!("/{token}"))?;
                anchor = anchor_of(&anchor, &key_of(token), value);
            }
            Some((anchor, lines.into_iter().map(str::to_owned).collect()))
        };
        Self { comments: outline.comments().into_iter().filter_map(anchored).collect(), value: outline.value }
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if parts(&self.value).is_empty() {
            return writeln!(f, "{}", flow(&self.value));
        }
        self.lines(&self.value, "", 0).iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// A value on one line.
pub(super) fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text, true),
        Value::Array(elements) => format!("[{}]", elements.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) if !fields.is_empty() => {
            let fields = fields.iter().map(|(key, field)| format!("{}: {}", scalar(key, true), flow(field)));
            format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// In double quotes, with whatever hides spelt out.
pub(super) fn quoted(text: &str) -> String {
    let spelt = |character: char| match character {
        '"' | '\\' | '\n' | '\t' | '\r' => character.escape_default().to_string(),
        '\u{10000}'.. if is_hidden(character) => format!("\\U{:08x}", u32::from(character)),
        _ if is_hidden(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(spelt).collect::<String>())
}

fn scalar(text: &str, is_in_flow: bool) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " _-./@()'%".contains(it) || (it == ',' && !is_in_flow);
    let is_word = text.starts_with(|it: char| it.is_ascii_alphanumeric() || it == '/')
        && !text.ends_with([' ', '-'])
        && text.chars().all(is_plain);
    let has_another_type = matches!(text, "null" | "true" | "false") || text.bytes().all(|it| it.is_ascii_digit());
    if is_word && !has_another_type { text.to_owned() } else { quoted(text) }
}

/// A text of several lines that can stand as it is below a `|`, and the sign that says how it ends.
fn literal(text: &str) -> Option<(&'static str, &str)> {
    let (chomping, body) = text.strip_suffix('\n').map_or(("-", text), |body| ("", body));
    let is_safe = text.contains('\n')
        && body.starts_with(|it: char| !it.is_whitespace())
        && body.ends_with(|it: char| !it.is_whitespace())
        && body.lines().all(|line| !line.ends_with(' '))
        && body.chars().all(|it| it == '\n' || !is_hidden(it));
    is_safe.then_some((chomping, body))
}

fn parts(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Array(elements) => elements.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), field)).collect(),
        _ => Vec::new(),
    }
}

fn anchor_of(parent: &str, key: &str, part: &Value) -> String {
    let id = ["id", "check"].iter().find_map(|name| part.get(name)?.as_str()).filter(|_| key.parse::<usize>().is_ok());
    id.map_or_else(|| format!("{parent}{key}/"), |id| format!("#{id}/"))
}

#[cfg(test)]
mod tests {
    use inquest_agents::{BUILT_IN, TEMPLATES};
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn every_embedded_agent_keeps_its_value_and_its_comments() {
        for agent in BUILT_IN.iter().chain(TEMPLATES) {
            let outline = Outline::read(agent.name, agent.source).unwrap();
            let written = Document::from(outline.clone()).to_string();
            assert_eq!(Outline::read(agent.name, &written).unwrap().value, outline.value, "{written}");
            let comments = |text: &str| text.lines().filter(|line| line.trim_start().starts_with('#')).count();
            assert_eq!(comments(&written), comments(agent.source), "{written}");
        }
    }

    fn value() -> impl Strategy<Value = Value> {
        let text = "([a1 :#,'\"{}\\[\\]\n\t\\\\~é\u{202e}\u{e0041}-]|true|null|\\{\\{a\\}\\}){0,6}";
        let leaf = prop_oneof![text.prop_map(Value::from), any::<i32>().prop_map(Value::from), Just(json!(true))];
        leaf.prop_recursive(4, 24, 4, move |inner| {
            let key = prop_oneof![text, "steps|id"];
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((key, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_written_reads_back(part in value()) {
            let value = json!({ "steps": part });
            let written = Document::from(value.clone()).to_string();
            prop_assert_eq!(Outline::read("test", &written).map(|it| it.value).ok(), Some(value), "{}", written);
            prop_assert!(written.chars().all(|it| it == '\n' || !is_hidden(it)));
        }

        #[test]
        fn a_field_reads_back(value in value()) {
            let shown = crate::field_text(&value);
            prop_assert_eq!(super::super::edit::field_value(&shown), value, "{}", shown);
        }
    }
}
