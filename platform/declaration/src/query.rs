//! JSONPath (RFC 9535) within bounds. The library has none, so a query's work is bounded before it runs.

use std::{cell::RefCell, collections::HashMap, sync::LazyLock};

use inquest_policies::parse_decimal;
use regex::{Regex, RegexBuilder};
use serde_json::Value;
use serde_json_path::{
    JsonPath,
    functions::{LogicalType, ValueType},
};

use crate::query_constants::settled;

pub(crate) const MAX_QUERY_BYTES: usize = 1024;
/// The parser backtracks, so its time doubles with each level.
const MAX_NESTING: u32 = 6;
const MAX_PATTERNS: usize = 16;
const MAX_PATTERN_MEMORY: usize = 256 << 10;

#[expect(clippy::expect_used, reason = "the pattern is a constant, and the tests use it")]
static EQUALS_A_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[=!]=\s*-?[0-9]|[?(&|]\s*-?[0-9.]+\s*[=!]=").expect("the pattern is valid"));

thread_local! {
    /// The library gives a function no context, and would compile its pattern again for each node.
    static PATTERNS: RefCell<Patterns> = RefCell::default();
}

/// A JSONPath query.
#[derive(Clone, Debug)]
pub struct Query {
    text: String,
    path: JsonPath,
    outline: Outline,
}

/// What in a query's text multiplies its work.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outline {
    /// The product, over all brackets, of the selectors in each.
    selectors: u64,
    /// Descendant segments and filters, each of which can visit a node once for each of its ancestors.
    descents: u32,
    /// Queries from the root inside filters, each of which can visit the whole value for each node.
    restarts: u32,
    nesting: u32,
    pub(crate) ends_in_quotes: bool,
    /// Whether a filter orders values, or compares one with a number.
    compares_numbers: bool,
    has_filter: bool,
}

#[derive(Default)]
struct Patterns {
    /// `None` for a pattern that is not valid, and so matches nothing.
    compiled: HashMap<String, Option<Regex>>,
    is_over_limit: bool,
}

impl Query {
    /// Reads a query. The error names the cause.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_QUERY_BYTES {
            return Err(format!("the path is longer than {MAX_QUERY_BYTES} bytes"));
        }
        let outline = Outline::of(text);
        if outline.nesting > MAX_NESTING {
            return Err(format!("the path nests brackets more than {MAX_NESTING} deep"));
        }
        let path = JsonPath::parse(text).map_err(|error| format!("the path is not JSONPath: {error}"))?;
        Ok(Self { text: text.to_owned(), path, outline })
    }

    /// The most work that it can take on a value of this size and depth, in the size's unit.
    pub fn work(&self, size: u64, nodes: u64, depth: u64) -> u64 {
        let Outline { selectors, descents, restarts, .. } = self.outline;
        let revisits = depth.max(1).saturating_pow(descents.saturating_sub(1));
        size.saturating_mul(selectors).saturating_mul(revisits).saturating_mul(nodes.saturating_pow(restarts))
    }

    /// Whether a filter could meet an amount, which is decimal text, and would then silently match nothing.
    pub fn may_misjudge_amounts(&self, value: &Value) -> bool {
        self.outline.compares_numbers && Self::holds_an_amount(value)
    }

    /// Whether it has a filter.
    pub fn has_filter(&self) -> bool {
        self.outline.has_filter
    }

    /// Whether a value is, or holds, decimal text.
    pub fn holds_an_amount(value: &Value) -> bool {
        match value {
            Value::String(text) => !text.starts_with("0x") && parse_decimal(value).is_ok(),
            Value::Array(elements) => elements.iter().any(Self::holds_an_amount),
            Value::Object(fields) => fields.values().any(Self::holds_an_amount),
            _ => false,
        }
    }

    /// The values that it selects.
    pub fn select<'v>(&self, value: &'v Value) -> Result<Vec<&'v Value>, String> {
        let text = settled(&self.text, value);
        let shortened = (text != self.text).then(|| JsonPath::parse(&text).ok()).flatten();
        let selected = shortened.as_ref().unwrap_or(&self.path).query(value).all();
        match PATTERNS.take().is_over_limit {
            true => Err(format!("the path uses more than {MAX_PATTERNS} patterns, or one that is too large")),
            false => Ok(selected),
        }
    }
}

impl Outline {
    pub(crate) fn of(text: &str) -> Self {
        let mut outline = Self { selectors: 1, ..Self::default() };
        // For each open bracket, its selectors so far. The commas in round brackets part arguments.
        let mut open: Vec<Option<u64>> = Vec::new();
        let reads_texts = ["length(", "match(", "search("].into_iter().any(|call| text.contains(call));
        let (mut quote, mut characters) = (None, text.chars().peekable());
        while let Some(character) = characters.next() {
            match (quote, character) {
                (Some(_), '\\') => drop(characters.next()),
                (Some(mark), _) => quote = (character != mark).then_some(mark),
                (None, '\'' | '"') => quote = Some(character),
                (None, '[' | '(') => open.push((character == '[').then_some(1)),
                (None, ']' | ')') => {
                    outline.selectors = outline.selectors.saturating_mul(open.pop().flatten().unwrap_or(1))
                }
                (None, ',') => open.last_mut().into_iter().flatten().for_each(|selectors| *selectors += 1),
                (None, '.') if characters.next_if_eq(&'.').is_some() => outline.descents += 1,
                (None, '?') => (outline.descents, outline.has_filter) = (outline.descents + 1, true),
                (None, '<' | '>') => outline.compares_numbers = true,
                (None, '$') if !open.is_empty() && (reads_texts || !is_plain_path(characters.clone())) => {
                    outline.restarts += 1
                }
                _ => {}
            }
            outline.nesting = outline.nesting.max(open.len() as u32);
        }
        let compares_numbers = outline.compares_numbers || EQUALS_A_NUMBER.is_match(text);
        Self { ends_in_quotes: quote.is_some(), compares_numbers, ..outline }
    }
}

/// Whether what follows a `$` is only names, which lead to one node at once.
fn is_plain_path(rest: impl Iterator<Item = char>) -> bool {
    let path: String = rest.take_while(|character| !"=!<>&|,)]".contains(*character)).collect();
    !path.contains(['[', '*']) && !path.contains("..")
}

impl Patterns {
    fn is_match(&mut self, pattern: String, text: &str) -> bool {
        if self.compiled.len() == MAX_PATTERNS && !self.compiled.contains_key(&pattern) {
            self.is_over_limit = true;
            return false;
        }
        let compiled = self.compiled.entry(pattern).or_insert_with_key(|pattern| {
            let built = RegexBuilder::new(pattern).crlf(true).size_limit(MAX_PATTERN_MEMORY).build();
            self.is_over_limit |= matches!(built, Err(regex::Error::CompiledTooBig(_)));
            built.ok()
        });
        compiled.as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

fn finds(text: &ValueType<'_>, pattern: &ValueType<'_>, frame: fn(&str) -> String) -> LogicalType {
    let Some((Value::String(text), Value::String(pattern))) = text.as_value().zip(pattern.as_value()) else {
        return LogicalType::False;
    };
    PATTERNS.with_borrow_mut(|patterns| patterns.is_match(frame(pattern), text)).into()
}

#[serde_json_path::function(name = "match")]
fn match_whole(text: ValueType, pattern: ValueType) -> LogicalType {
    finds(&text, &pattern, |pattern| format!("^(?:{pattern})$"))
}

#[serde_json_path::function]
fn search(text: ValueType, pattern: ValueType) -> LogicalType {
    finds(&text, &pattern, str::to_owned)
}
