//! The parts that pages are made of. Every text that they take is treated as a stranger's.

use std::fmt::Display;

use inquest_declaration::Severity;
use inquest_service::{
    RunStatus, ServiceError,
    render::{escape, escape_json},
};
use maud::{Markup, html};
use serde::Serialize;

/// No word is this long, and every address and hash is.
const SHORTEST_ADDRESS: usize = 32;
/// Hints are written for the command line. These are their words for the same thing here.
const REWORDINGS: [(&str, &str); 13] = [
    ("`inquest agent list`", "the Agents page"),
    ("`inquest plan list`", "the Plans page"),
    ("`inquest watch list`", "the Watches page"),
    ("`inquest watch destination list`", "the Destinations tab"),
    ("`budget`, or --max-credits or --max-runs", "budget"),
    ("give it as --input ", "fill in "),
    ("pass it with --key", "enter it as the key to trust"),
    ("with --network", "in the list of networks"),
    ("with --from ADDRESS", "under Options"),
    ("--from", "the sender"),
    ("; --rpc URL reads from a node of your choice", ", then try again"),
    ("`inquest evidence list` shows the runs", "check the link, or sign in with the account that made the run"),
    ("`inquest evidence show RUN` lists its items", "the report lists its items"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tone {
    Neutral,
    Good,
    Info,
    Warn,
    Bad,
}

impl Tone {
    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Neutral => "neutral",
            Self::Good => "good",
            Self::Info => "info",
            Self::Warn => "warn",
            Self::Bad => "bad",
        }
    }
}

/// Text with its control and bidirectional characters spelt out, for attributes and titles.
pub(super) fn plain(value: impl Display) -> String {
    escape(&value.to_string())
}

/// Text that stays text, and cannot reorder what is around it.
pub(super) fn text(value: impl Display) -> Markup {
    html! { bdi dir="ltr" { (plain(value)) } }
}

pub(super) fn code(value: impl Display) -> Markup {
    html! { code dir="ltr" { (plain(value)) } }
}

pub(super) fn block(text: &str) -> Markup {
    html! { pre dir="ltr" tabindex="0" { (text.lines().map(escape).collect::<Vec<_>>().join("\n")) } }
}

pub(super) fn json(value: &impl Serialize) -> Markup {
    block(&escape_json(&serde_json::to_string_pretty(value).unwrap_or_default()))
}

/// Text whose addresses and hashes are in monospace.
pub(super) fn prose(text: &str) -> Markup {
    let is_gap = |character: char| !character.is_ascii_alphanumeric();
    html! {
        bdi dir="ltr" {
            @for piece in escape(text).split_inclusive(is_gap) {
                @let (word, gap) = piece.split_at(piece.trim_end_matches(is_gap).len());
                @if word.len() >= SHORTEST_ADDRESS { span.mono { (word) } (gap) } @else { (piece) }
            }
        }
    }
}

/// Prose that starts with a capital.
pub(super) fn sentence(text: &str) -> Markup {
    prose(&capitalised(text))
}

/// A sentence whose parts in backticks are code.
pub(super) fn marked(text: &str) -> Markup {
    html! {
        @for (place, part) in capitalised(text).split('`').enumerate() {
            @if place % 2 == 1 { (code(part)) } @else { (prose(part)) }
        }
    }
}

/// Changes only a plain word: in an address, case matters.
pub(super) fn capitalised(text: &str) -> String {
    let word = text.split([' ', ',', ':']).next().unwrap_or_default();
    let is_plain = word.len() < SHORTEST_ADDRESS && word.bytes().all(|byte| byte.is_ascii_lowercase());
    match text.split_at_checked(1).filter(|_| is_plain) {
        Some((first, rest)) => first.to_ascii_uppercase() + rest,
        None => text.to_owned(),
    }
}

/// A network's title, which is written for the middle of a sentence, as a label.
pub(super) fn network_name(title: &str) -> String {
    capitalised(title.trim_start_matches("the ").trim_start_matches("a "))
}

pub(super) fn heading(title: &str, lead: &str, actions: Markup) -> Markup {
    html! {
        .heading {
            div { h1 { (text(title)) } @if !lead.is_empty() { p { (text(lead)) } } }
            @if !actions.0.is_empty() { .row { (actions) } }
        }
    }
}

pub(super) fn badge(tone: Tone, label: &str) -> Markup {
    html! { span.badge.(tone.class()) { (text(label)) } }
}

pub(super) fn notice(tone: Tone, content: Markup) -> Markup {
    html! { .notice.(tone.class()) { (content) } }
}

/// The cause, and what to do.
pub(super) fn error(error: &ServiceError) -> Markup {
    let worded = |line: &str| {
        let line = REWORDINGS.iter().fold(line.to_owned(), |line, (there, here)| line.replace(there, here));
        marked(&(line.trim_end_matches('.').to_owned() + "."))
    };
    html! {
        .notice.bad role="alert" {
            @for line in error.message.lines() { p { strong { (worded(line)) } } }
            @if let Some(hint) = &error.hint { p { (worded(hint)) } }
        }
    }
}

pub(super) fn empty(title: &str, what_to_do: Markup) -> Markup {
    html! { .empty { strong { (text(title)) } div { (what_to_do) } } }
}

/// A moment in RFC 3339 and UTC, to the minute.
pub(super) fn time(moment: impl Display) -> Markup {
    let exact = plain(moment);
    let minute = exact.get(..16).unwrap_or(&exact).replace('T', " ");
    html! { time datetime=(exact) title=(exact) { (minute) " UTC" } }
}

pub(super) fn copy(value: &str) -> Markup {
    html! { button.quiet.small type="button" data-copy=(plain(value)) aria-live="polite" hidden { "Copy" } }
}

pub(super) fn field(label: &str, hint: &str, control: Markup) -> Markup {
    html! {
        label.field { span { (text(label)) } (control) @if !hint.is_empty() { span.muted.small { (text(hint)) } } }
    }
}

pub(super) fn facts<L: Display>(facts: impl IntoIterator<Item = (L, Markup)>) -> Markup {
    html! { dl.facts { @for (label, value) in facts { dt { (text(label)) } dd { (value) } } } }
}

pub(super) fn table(label: &str, columns: &[&str], rows: Markup) -> Markup {
    html! {
        .table role="group" aria-label=(plain(label)) tabindex="0" {
            table {
                thead { tr { @for column in columns { th scope="col" { (text(column)) } } } }
                tbody { (rows) }
            }
        }
    }
}

/// A path with further query fields.
pub(super) fn link(path: &str, fields: impl Serialize) -> String {
    match serde_urlencoded::to_string(fields).unwrap_or_default().as_str() {
        "" => path.to_owned(),
        query => format!("{path}{}{query}", if path.contains('?') { '&' } else { '?' }),
    }
}

/// The way to a list's next page, if it has one.
pub(super) fn more(path: &str, next: Option<&str>) -> Markup {
    html! { @if let Some(cursor) = next { .row { a.button href=(link(path, [("cursor", cursor)])) { "Older" } } } }
}

pub(super) fn severity_style(severity: Severity) -> (Tone, &'static str) {
    match severity {
        Severity::Critical => (Tone::Bad, "Critical"),
        Severity::High => (Tone::Bad, "High"),
        Severity::Medium => (Tone::Warn, "Medium"),
        Severity::Low => (Tone::Info, "Low"),
        Severity::Info => (Tone::Neutral, "Fact"),
    }
}

pub(super) fn severity(severity: Severity) -> Markup {
    let (tone, name) = severity_style(severity);
    html! { span.critical[severity == Severity::Critical] { (badge(tone, name)) } }
}

/// A complete report is not green: that would read as a verdict on its subject.
pub(super) fn status(status: RunStatus) -> Markup {
    let tone = match status {
        RunStatus::Queued | RunStatus::Running => Tone::Info,
        RunStatus::Complete | RunStatus::Cancelled => Tone::Neutral,
        RunStatus::Partial => Tone::Warn,
        RunStatus::Failed => Tone::Bad,
    };
    badge(tone, &capitalised(status.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_hidden_characters_are_spelt_out() {
        for shown in [text("<b>\u{202e}"), code("<b>\u{202e}"), block("<b>\u{202e}"), prose("<b>\u{202e}")] {
            assert!(shown.0.contains(r">&lt;b&gt;\u{202e}<"), "{}", shown.0);
        }
    }

    #[test]
    fn an_address_keeps_its_case() {
        assert_eq!(capitalised("the key"), "The key");
        assert_eq!(
            capitalised("so11111111111111111111111111111111111111112 is"),
            "so11111111111111111111111111111111111111112 is"
        );
    }
}
