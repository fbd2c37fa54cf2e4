//! A document as it was written, for an editor: its keys in their order, its comments, and where its parts are.

use serde_json::Value;

use super::{Content, Node, parse, without_byte_order_mark};
use crate::{Problem, Problems, problem::Faults};

/// A YAML or JSON text, read but not checked. Its parts are named by JSON pointers.
#[derive(Clone, Debug)]
pub struct Outline {
    /// The document.
    pub value: Value,
    text: String,
    /// The byte at which each key and element starts, in the order written.
    starts: Vec<(String, usize)>,
}

impl Outline {
    /// Fails if anything that is written would be lost. A reference without quotes is read as if it had them.
    pub fn read(file_name: &str, text: &str) -> Result<Self, Problems> {
        let text = without_byte_order_mark(text);
        let mut faults = Faults::default();
        let root = parse(text, &mut faults);
        let Some(root) = root.filter(|_| faults.are_all(super::yaml::UNQUOTED_REFERENCE)) else {
            return Err(faults.into_problems(file_name, text));
        };
        let mut starts = Vec::new();
        Ok(Self { value: in_written_order(&root, "", &mut starts), text: text.to_owned(), starts })
    }

    /// The pointer to a key or position below another pointer.
    pub fn below(pointer: &str, key: impl ToString) -> String {
        format!("{pointer}/{}", key.to_string().replace('~', "~0").replace('/', "~1"))
    }

    /// The part that a problem of this text lies in.
    pub fn pointer_to(&self, problem: &Problem) -> &str {
        let mut lines = self.text.split_inclusive('\n');
        let before: usize = lines.by_ref().take(problem.line.saturating_sub(1)).map(str::len).sum();
        let line = lines.next().unwrap_or_default();
        let offset = before + line.chars().take(problem.column.saturating_sub(1)).map(char::len_utf8).sum::<usize>();
        self.starts.iter().rfind(|(_, start)| *start <= offset).map_or("", |(pointer, _)| pointer)
    }

    /// The comment lines directly above each part that opens a line. A list's element has those of its first key.
    pub fn comments(&self) -> Vec<(&str, Vec<&str>)> {
        let (mut comments, mut last_line) = (Vec::new(), None);
        for (pointer, start) in &self.starts {
            let rest = self.text.get(..*start).unwrap_or_default();
            let above = rest.trim_end_matches([' ', '-']);
            if !above.ends_with('\n') || last_line.replace(above.len()) == Some(above.len()) {
                continue;
            }
            // A line that is indented further belongs to the text of the value above.
            let is_comment = |line: &&str| {
                let words = line.trim_start();
                words.starts_with('#') && line.len() - words.len() <= rest.len() - above.len()
            };
            let mut lines: Vec<_> = above.lines().rev().take_while(is_comment).map(str::trim).collect();
            lines.reverse();
            comments.extend((!lines.is_empty()).then_some((pointer.as_str(), lines)));
        }
        comments
    }
}

fn in_written_order(node: &Node, pointer: &str, starts: &mut Vec<(String, usize)>) -> Value {
    let mut part = |key: &str, start: usize, node: &Node| {
        let pointer = Outline::below(pointer, key);
        starts.push((pointer.clone(), start));
        in_written_order(node, &pointer, starts)
    };
    match &node.content {
        Content::Scalar(value) => value.clone(),
        Content::List(elements) => {
            elements.iter().enumerate().map(|(position, it)| part(&position.to_string(), start_of(it), it)).collect()
        }
        Content::Mapping(entries) => {
            let mut entries = Vec::from_iter(entries);
            entries.sort_by_key(|(_, entry)| entry.key_place);
            entries.into_iter().map(|(key, it)| (key.clone(), part(key, it.key_place.start, &it.value))).collect()
        }
    }
}

/// The parser places a mapping without braces after its first key.
fn start_of(node: &Node) -> usize {
    let Content::Mapping(entries) = &node.content else { return node.place.start };
    entries.values().map(|entry| entry.key_place.start).fold(node.place.start, usize::min)
}
