//! Reads nodes as mappings, lists and typed values.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::Checker;
use crate::{
    ValueType,
    document::{Content, Mapping, Node},
    parse_integer,
    problem::{Place, likely, suggest},
    template::is_name_character,
};

pub(super) const MAX_NAME_BYTES: usize = 64;

/// A mapping with a fixed set of keys.
pub(super) struct Fields<'n> {
    entries: &'n Mapping,
    /// What the mapping is, in words that fit in a sentence.
    owner: String,
    place: Place,
    /// Keys that were reported as misspelt, and so are not also reported as missing.
    misspelt: Vec<&'static str>,
}

impl<'n> Fields<'n> {
    /// A key's value, unless it is missing or null.
    pub(super) fn get(&self, key: &str) -> Option<&'n Node> {
        self.written(key).filter(|node| !node.is_null())
    }

    pub(super) fn has_misspelt_key(&self) -> bool {
        !self.misspelt.is_empty()
    }

    /// A key's value, even if it is null.
    pub(super) fn written(&self, key: &str) -> Option<&'n Node> {
        self.entries.get(key).map(|entry| &entry.value)
    }
}

impl Checker<'_> {
    pub(super) fn mapping<'n>(&mut self, node: &'n Node, owner: &str) -> Option<&'n Mapping> {
        if let Content::Mapping(entries) = &node.content {
            return Some(entries);
        }
        let message = format!("{owner} must be a mapping, but it is {}", kind(node));
        self.faults.reject(node.place, message, "write `key: value` pairs, with a space after each colon")
    }

    pub(super) fn list<'n>(&mut self, node: &'n Node, owner: &str) -> Option<&'n [Node]> {
        if let Content::List(elements) = &node.content {
            return Some(elements);
        }
        let message = format!("{owner} must be a list, but it is {}", kind(node));
        self.faults.reject(node.place, message, "write `[a, b]`, or start each element's line with `- `")
    }

    pub(super) fn fields<'n>(&mut self, node: &'n Node, owner: &str, keys: &[&'static str]) -> Option<Fields<'n>> {
        if !matches!(node.content, Content::Mapping(_)) {
            let message = format!("{owner} must be a mapping, but it is {}", kind(node));
            let help = format!("write `{{ {}: … }}`; the keys are {}", keys.first().unwrap_or(&"key"), keys.join(", "));
            return self.faults.reject(node.place, message, help);
        }
        let entries = self.mapping(node, owner)?;
        let mut misspelt = Vec::new();
        for (key, entry) in entries.iter().filter(|(key, _)| !keys.contains(&key.as_str())) {
            if self.faults.is_full() {
                break;
            }
            let help = suggest(key, "the keys are", keys.iter().copied());
            self.faults.add(entry.key_place, format!("{owner} has no key `{key}`"), help);
            misspelt.extend(likely(key, keys.iter().copied()));
        }
        Some(Fields { entries, owner: owner.to_owned(), place: node.place, misspelt })
    }

    pub(super) fn required<'n>(&mut self, fields: &Fields<'n>, key: &str, example: &str) -> Option<&'n Node> {
        let node = fields.get(key);
        if node.is_none() && !fields.misspelt.contains(&key) {
            let place = fields.entries.get(key).map_or(fields.place, |entry| entry.key_place);
            self.faults.add(place, format!("{} needs `{key}`", fields.owner), format!("add `{key}: {example}`"));
        }
        node
    }

    pub(super) fn typed(&mut self, node: &Node, value_type: ValueType) -> Option<Value> {
        match value_type.normalise(&node.to_json()) {
            Ok(value) => {
                node.respell(value.clone());
                Some(value)
            }
            Err(message) => self.faults.reject(node.place, message, value_type.hint()),
        }
    }

    pub(super) fn text(&mut self, node: &Node) -> Option<String> {
        self.typed(node, ValueType::String)?.as_str().map(str::to_owned)
    }

    pub(super) fn flag(&mut self, node: &Node) -> Option<bool> {
        self.typed(node, ValueType::Boolean)?.as_bool()
    }

    pub(super) fn count(&mut self, node: &Node) -> Option<u32> {
        let count = parse_integer(&node.to_json())
            .and_then(|count| u32::try_from(count).map_err(|_| format!("{count} is more than {}", u32::MAX)));
        match count {
            Ok(count) => {
                node.respell(count.into());
                Some(count)
            }
            Err(message) => self.faults.reject(node.place, message, "write a number of calls, like 10"),
        }
    }

    /// Reads a whole number within a range.
    pub(super) fn bounded(&mut self, node: &Node, key: &str, range: RangeInclusive<u32>) -> Option<u32> {
        let number = parse_integer(&node.to_json()).ok().and_then(|number| u32::try_from(number).ok());
        let Some(number) = number.filter(|number| range.contains(number)) else {
            let help = format!("write a whole number from {} to {}", range.start(), range.end());
            return self.faults.reject(node.place, format!("`{key}` is out of range"), help);
        };
        node.respell(number.into());
        Some(number)
    }

    /// Reads one of a few words.
    pub(super) fn choice<T: Copy>(&mut self, node: &Node, noun: &str, choices: &[(&str, T)]) -> Option<T> {
        let word = self.text(node)?;
        choices.iter().find(|(name, _)| *name == word).map(|(_, choice)| *choice).or_else(|| {
            let help = suggest(&word, "write one of", choices.iter().map(|(name, _)| *name));
            self.faults.reject(node.place, format!("there is no {noun} `{word}`"), help)
        })
    }

    /// Reads a list of at least one text.
    pub(super) fn texts(&mut self, node: &Node, owner: &str) -> Option<Vec<String>> {
        let texts: Vec<_> = self.list(node, owner)?.iter().map(|node| self.text(node)).collect();
        if texts.is_empty() {
            return self.faults.reject(node.place, format!("{owner} is empty"), "list at least one");
        }
        texts.into_iter().collect()
    }

    /// Reads a key that may be left out. The outer `None` is a fault, as everywhere.
    pub(super) fn optional<T>(
        &mut self,
        node: Option<&Node>,
        read: impl FnOnce(&mut Self, &Node) -> Option<T>,
    ) -> Option<Option<T>> {
        node.map_or(Some(None), |node| read(self, node).map(Some))
    }

    /// Checks a name that references will use.
    pub(super) fn identifier(&mut self, name: &str, place: Place, role: &str) {
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.chars().all(is_name_character) {
            let help = format!("use up to {MAX_NAME_BYTES} letters, digits, `_` and `-`");
            self.faults.add(place, format!("`{name}` cannot be {role}"), help);
        }
    }
}

fn kind(node: &Node) -> &'static str {
    if node.is_null() { "empty" } else { inquest_policies::describe_value(&node.to_json()) }
}
