//! What is wrong with a declaration, where, and how to mend it.

use std::{fmt, sync::Arc};

use miette::{Diagnostic, NamedSource, SourceCode, SourceSpan};
use serde::Serialize;

/// A file with more faults than this is not a declaration with mistakes, and the rest would not be read.
const MAX_PROBLEMS: usize = 200;
/// Messages quote the file, which can hold text of any length.
const MAX_MESSAGE_CHARACTERS: usize = 500;
/// A snippet shows its whole line, which helps nobody in minified JSON.
const MAX_SNIPPET_BYTES: usize = 2000;
/// The most alternatives that one help lists.
const MAX_CHOICES: usize = 24;

/// Every problem of one file, in the order of their places. Never empty.
#[derive(Clone, Debug)]
pub struct Problems {
    file: Arc<NamedSource<String>>,
    problems: Vec<Problem>,
}

/// One fault and its fix. Both texts are safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error, Diagnostic)]
pub struct Problem {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The cause.
    pub message: String,
    /// The fix.
    #[help]
    pub help: String,
    #[serde(skip)]
    #[label]
    underline: Option<SourceSpan>,
}

/// A range of bytes in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) start: usize,
    pub(crate) end: usize,
}

/// Gathers problems while a file is read.
#[derive(Debug, Default)]
pub(crate) struct Faults(Vec<(Place, String, String)>);

impl Problems {
    /// Each problem.
    pub fn iter(&self) -> std::slice::Iter<'_, Problem> {
        self.problems.iter()
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.file.name();
        match self.problems.len() {
            1 => write!(f, "{name} has 1 problem"),
            MAX_PROBLEMS.. => write!(f, "{name} has at least {MAX_PROBLEMS} problems"),
            count => write!(f, "{name} has {count} problems"),
        }
    }
}

impl std::error::Error for Problems {}

impl Diagnostic for Problems {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&*self.file)
    }

    fn related(&self) -> Option<Box<dyn Iterator<Item = &dyn Diagnostic> + '_>> {
        Some(Box::new(self.iter().map(|problem| problem as &dyn Diagnostic)))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.underline {
            Some(_) => f.write_str(&self.message),
            None => write!(f, "line {}, column {}: {}", self.line, self.column, self.message),
        }
    }
}

impl Faults {
    pub(crate) fn add(&mut self, place: Place, message: impl AsRef<str>, help: impl AsRef<str>) {
        let fault = (place, printable(message.as_ref()), printable(help.as_ref()));
        // An alias repeats its anchor's faults, at the anchor's place.
        if !self.is_full() && !self.0.contains(&fault) {
            self.0.push(fault);
        }
    }

    /// Records a fault in place of a value.
    pub(crate) fn reject<T>(&mut self, place: Place, message: impl AsRef<str>, help: impl AsRef<str>) -> Option<T> {
        self.add(place, message, help);
        None
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn are_all(&self, message: &str) -> bool {
        self.0.iter().all(|(_, own, _)| own == message)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.0.len() >= MAX_PROBLEMS
    }

    pub(crate) fn into_problems(mut self, file_name: &str, text: &str) -> Problems {
        let source = printable_source(text);
        self.0.sort_by_key(|(place, ..)| place.start);
        let problems = self.0.into_iter().map(|(place, message, help)| {
            let (before, after) = source.split_at(source.floor_char_boundary(place.start));
            let line_before = before.rsplit('\n').next().unwrap_or_default();
            let line_after = after.lines().next().unwrap_or_default();
            let marked = line_after.get(..place.end.saturating_sub(place.start)).unwrap_or(line_after).trim_end();
            let has_snippet = !after.is_empty() && line_before.len() + line_after.len() <= MAX_SNIPPET_BYTES;
            Problem {
                line: before.matches('\n').count() + 1,
                column: line_before.chars().count() + 1,
                message,
                help,
                underline: has_snippet.then(|| (before.len(), marked.len()).into()),
            }
        });
        let problems = problems.collect();
        Problems { file: Arc::new(NamedSource::new(printable(file_name), source)), problems }
    }
}

/// The choice that `typed` misspells, if any.
pub(crate) fn likely<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The comparison is quadratic, and a word of a very different length is no misspelling.
    let near = choices.into_iter().filter(|choice| choice.len() <= 128 && typed.len() <= 2 * choice.len() + 1);
    inquest_policies::closest(typed, near)
}

/// The likely spelling of `typed`, or else the choices after `lead`, such as "the keys are".
pub(crate) fn suggest<'a>(typed: &str, lead: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let choices: Vec<_> = choices.into_iter().collect();
    if let Some(choice) = likely(typed, choices.iter().copied()) {
        return format!("did you mean `{choice}`?");
    }
    let listed: Vec<_> = choices.iter().take(MAX_CHOICES).map(|choice| format!("`{choice}`")).collect();
    match choices.len() {
        0 => "there are none to choose from; remove it".to_owned(),
        1..=MAX_CHOICES => format!("{lead} {}", listed.join(", ")),
        _ => format!("{lead} {} and more", listed.join(", ")),
    }
}

fn printable(text: &str) -> String {
    let mut characters = text.chars().map(stand_in);
    let mut shown: String = characters.by_ref().take(MAX_MESSAGE_CHARACTERS).collect();
    shown.extend(characters.next().map(|_| '…'));
    shown
}

/// The text with its layout and byte offsets, and with nothing that a terminal would obey.
fn printable_source(text: &str) -> String {
    let shown = |(offset, character): (usize, char)| match character {
        '\r' if text.as_bytes().get(offset + 1) != Some(&b'\n') => '\n',
        '\r' | '\n' | '\t' => character,
        _ => stand_in(character),
    };
    text.char_indices().map(shown).collect()
}

/// Replaces a control or bidi character by a visible one of the same length in UTF-8.
fn stand_in(character: char) -> char {
    let steers = character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    match (steers, character.len_utf8()) {
        (false, _) => character,
        (true, 1) => '?',
        (true, 2) => '¿',
        (true, _) => char::REPLACEMENT_CHARACTER,
    }
}
