//! A document as it was written, for an editor: its keys in their order, its comments, and where its parts are.

use std::sync::OnceLock;

use serde_json::Value;

use super::{Content, MAX_PATH_BYTES, Node, parse, without_byte_order_mark};
use crate::{Problem, Problems, problem::Faults};

/// A YAML or JSON text, read but not checked. Its parts are named by JSON pointers.
#[derive(Clone, Debug)]
pub struct Outline {
    /// The document.
    pub value: Value,
    text: String,
    /// Each key and element, in the order written.
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
struct Part {
    /// The byte at which it starts.
    start: usize,
    parent: Option<usize>,
    /// The end of its pointer.
    below_parent: String,
    pointer_bytes: usize,
    /// Spelt out only when asked for.
    pointer: OnceLock<String>,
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
        let mut parts = Vec::new();
        Ok(Self { value: in_written_order(&root, None, &mut parts), text: text.to_owned(), parts })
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
        self.pointer(self.parts.iter().rposition(|part| part.start <= offset))
    }

    fn pointer(&self, position: Option<usize>) -> &str {
        match position.and_then(|position| self.parts.get(position)) {
            None => "",
            Some(part) if part.pointer_bytes > MAX_PATH_BYTES => self.pointer(part.parent),
            Some(part) => part.pointer.get_or_init(|| [self.pointer(part.parent), &part.below_parent].concat()),
        }
    }

    /// The comment lines directly above each part that opens a line. A list's element has those of its first key.
    pub fn comments(&self) -> Vec<(&str, Vec<&str>)> {
        let (mut comments, mut last_line) = (Vec::new(), None);
        for (position, part) in self.parts.iter().enumerate().filter(|(_, it)| it.pointer_bytes <= MAX_PATH_BYTES) {
            let rest = self.text.get(..part.start).unwrap_or_default();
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
            comments.extend((!lines.is_empty()).then(|| (self.pointer(Some(position)), lines)));
        }
        comments
    }
}

fn in_written_order(node: &Node, parent: Option<usize>, parts: &mut Vec<Part>) -> Value {
    let above = parent.and_then(|parent| parts.get(parent)).map_or(0, |parent| parent.pointer_bytes);
    let mut part = |key: &str, start: usize, node: &Node| {
        let (below_parent, position) = (Outline::below("", key), parts.len());
        let pointer_bytes = above + below_parent.len();
        parts.push(Part { start, parent, below_parent, pointer_bytes, pointer: OnceLock::new() });
        in_written_order(node, Some(position), parts)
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
