//! Builds the tree from YAML events, so that no scalar is ever read as a float.

use std::collections::HashMap;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput};

use super::{Content, MAX_BYTES, MAX_DEPTH, Mapping, Node, insert, plain, too_deep};
use crate::problem::{Faults, Place};

/// The one fault that loses nothing of what was written.
pub(super) const UNQUOTED_REFERENCE: &str = "YAML reads an unquoted reference as a mapping";

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The byte offset of each character, and for each line the number of characters before it.
    offsets: Vec<usize>,
    line_starts: Vec<usize>,
    anchors: HashMap<usize, Node>,
    /// Roughly how many more bytes aliases may add.
    alias_budget: usize,
    faults: &'a mut Faults,
}

pub(super) fn read(text: &str, faults: &mut Faults) -> Option<Node> {
    // The parser takes a NUL for the end, and would drop what follows.
    if let Some(start) = text.find('\0') {
        return faults.reject(Place { start, end: start + 1 }, "the file holds a NUL character", "save it as UTF-8");
    }
    let (mut offsets, mut line_starts) = (Vec::new(), vec![0]);
    for (offset, character) in text.char_indices() {
        offsets.push(offset);
        if character == '\n' || (character == '\r' && text.as_bytes().get(offset + 1) != Some(&b'\n')) {
            line_starts.push(offsets.len());
        }
    }
    let parser = Parser::new_from_str(text);
    Reader { text, parser, offsets, line_starts, anchors: HashMap::new(), alias_budget: MAX_BYTES, faults }.document()
}

impl<'a> Reader<'a> {
    fn document(mut self) -> Option<Node> {
        let mut root = None;
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => break,
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                // A closing `---` opens a document with nothing in it.
                (Event::Scalar(text, ScalarStyle::Plain, ..), _) if plain(&text).is_null() => {}
                (_, place) if root.is_some() => {
                    let help = "keep one agent in each file";
                    return self.faults.reject(place, "the file holds more than one document", help);
                }
                (event, place) => root = Some(self.node(event, place, 0)?),
            }
        }
        root.or_else(|| {
            let help = "a declaration needs `name`, `version`, `permissions` and `steps`; a test file needs `cases`";
            self.faults.reject(Place::default(), "the file is empty", help)
        })
    }

    fn node(&mut self, event: Event<'a>, mut place: Place, depth: usize) -> Option<Node> {
        if depth > MAX_DEPTH {
            return too_deep(place, self.faults);
        }
        let (content, anchor, tag) = match event {
            Event::Scalar(text, ScalarStyle::Plain, anchor, tag) => (Content::Scalar(plain(&text)), anchor, tag),
            Event::Scalar(text, _, anchor, tag) => (Content::Scalar(text.into()), anchor, tag),
            Event::SequenceStart(anchor, tag) => (Content::List(self.children(&mut place, depth)?), anchor, tag),
            Event::MappingStart(anchor, tag) => {
                let children = self.children(&mut place, depth)?;
                (self.mapping(children, &mut place), anchor, tag)
            }
            Event::Alias(anchor) => return self.alias(anchor, place, depth),
            _ => return self.faults.reject(place, "a value is missing here", "write `key: value`"),
        };
        if tag.is_some() {
            self.faults.add(place, "YAML tags are not supported", "remove the tag, or quote text that starts with `!`");
        }
        let node = Node::new(place, content);
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Some(node)
    }

    /// Reads to the end of a list or mapping, and stretches `place` over it.
    fn children(&mut self, place: &mut Place, depth: usize) -> Option<Vec<Node>> {
        let mut children = Vec::new();
        loop {
            let (event, next) = self.next()?;
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                place.end = next.end;
                return Some(children);
            }
            children.push(self.node(event, next, depth + 1)?);
        }
    }

    fn mapping(&mut self, children: Vec<Node>, place: &mut Place) -> Content {
        let rest = self.text.get(place.start..place.end).unwrap_or_default();
        if rest.starts_with("{{") {
            let reference = rest.split_inclusive("}}").next().unwrap_or(rest);
            place.end = place.start + reference.len();
            self.unquoted_reference(*place);
            return Content::Scalar(reference.into());
        }
        let mut mapping = Mapping::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            if self.text.get(key.place.start..key.place.end) == Some("<<") {
                let help = "write the keys out, or use an alias for the whole mapping";
                self.faults.add(key.place, "YAML merge keys are not supported", help);
            } else {
                insert(&mut mapping, key, value, self.faults);
            }
        }
        Content::Mapping(mapping)
    }

    fn alias(&mut self, anchor: usize, place: Place, depth: usize) -> Option<Node> {
        let help = "write the value out";
        let Some(node) = self.anchors.get(&anchor) else {
            return self.faults.reject(place, "this alias is inside its own anchor", help);
        };
        let (weight, height) = measure(node);
        if depth + height > MAX_DEPTH {
            return too_deep(place, self.faults);
        }
        let Some(budget) = self.alias_budget.checked_sub(weight) else {
            return self.faults.reject(place, "the aliases expand to too much text", "use fewer or smaller aliases");
        };
        self.alias_budget = budget;
        Some(Node::new(place, node.content.clone()))
    }

    fn next(&mut self) -> Option<(Event<'a>, Place)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                Some((event, Place { start: self.offset(span.start), end: self.offset(span.end) }))
            }
            Some(Err(error)) => {
                self.syntax_error(&error);
                None
            }
            None => Some((Event::StreamEnd, Place::default())),
        }
    }

    fn syntax_error(&mut self, error: &ScanError) {
        let line_start = self.offset(Marker::new(0, error.marker().line(), 0));
        let line = self.text.get(line_start..).and_then(|rest| rest.lines().next()).unwrap_or_default();
        if let Some((before, after)) = line.split_once("{{")
            && ['"', '\''].iter().all(|quote| before.matches(*quote).count() % 2 == 0)
            && let Some(length) = after.find("}}")
        {
            let start = line_start + before.len();
            return self.unquoted_reference(Place { start, end: start + length + "{{}}".len() });
        }
        let help = if line.starts_with('\t') {
            "indent YAML with spaces, not tabs"
        } else {
            "check the indentation, commas and brackets up to here, and quote text that holds `: ` or `#`"
        };
        let start = self.offset(*error.marker());
        self.faults.add(Place { start, end: start + 1 }, format!("this is not YAML or JSON: {}", error.info()), help);
    }

    fn unquoted_reference(&mut self, place: Place) {
        let reference = self.text.get(place.start..place.end).unwrap_or_default();
        let help = format!("put the whole value in quotes, like \"{reference}\"");
        self.faults.add(place, UNQUOTED_REFERENCE, help);
    }

    fn offset(&self, marker: Marker) -> usize {
        let line_start = self.line_starts.get(marker.line().saturating_sub(1));
        line_start.and_then(|start| self.offsets.get(start + marker.col())).copied().unwrap_or(self.text.len())
    }
}

/// Roughly a node's size as JSON, and how many levels lie below it.
fn measure(node: &Node) -> (usize, usize) {
    let add = |(weight, height): (usize, usize), (key, child): (usize, &Node)| {
        let (child_weight, child_height) = measure(child);
        (weight + key + child_weight, height.max(child_height + 1))
    };
    match &node.content {
        Content::Scalar(value) => (value.as_str().map_or(0, str::len) + 2, 0),
        Content::List(elements) => elements.iter().map(|element| (0, element)).fold((2, 0), add),
        Content::Mapping(entries) => entries.iter().map(|(key, entry)| (key.len(), &entry.value)).fold((2, 0), add),
    }
}
