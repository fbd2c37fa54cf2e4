use anstyle::{AnsiColor, Style};
use inquest_declaration::Severity;

use super::escape::{escape, escape_markdown};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// Text with structure, not yet escaped.
#[derive(Clone, Debug, Default)]
pub struct Page {
    blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
enum Block {
    Title(String),
    Line(String),
    Section(Option<&'static str>, Vec<Entry>),
}

/// One point of a section.
#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    pub(super) severity: Option<Severity>,
    pub(super) text: String,
    /// Shown dim, after the text.
    pub(super) aside: String,
    /// Shown below, with their indentation kept.
    pub(super) details: Vec<String>,
}

impl From<String> for Entry {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Page {
    pub(super) fn title(&mut self, text: String) {
        self.blocks.push(Block::Title(text));
    }

    pub(super) fn line(&mut self, text: String) {
        self.blocks.push(Block::Line(text));
    }

    /// Adds nothing if there are no entries.
    pub(super) fn section<E: Into<Entry>>(
        &mut self,
        heading: Option<&'static str>,
        entries: impl IntoIterator<Item = E>,
    ) {
        let entries: Vec<Entry> = entries.into_iter().map(Into::into).collect();
        if !entries.is_empty() {
            self.blocks.push(Block::Section(heading, entries));
        }
    }

    /// With ANSI colours, which the output stream strips where they do not belong.
    pub fn to_terminal(&self) -> String {
        let mut lines = Vec::new();
        let mut follows_section = false;
        for block in &self.blocks {
            let is_section = matches!(block, Block::Section(..));
            lines.extend((is_section || follows_section).then(String::new));
            follows_section = is_section;
            match block {
                Block::Title(text) => lines.push(format!("{BOLD}{}{BOLD:#}", escape(text))),
                Block::Line(text) => lines.push(escape(text)),
                Block::Section(heading, entries) => {
                    lines.extend(heading.map(|heading| format!("{BOLD}{heading}{BOLD:#}")));
                    lines.extend(entries.iter().flat_map(terminal_lines));
                }
            }
        }
        lines.join("\n") + "\n"
    }

    /// As CommonMark.
    pub fn to_markdown(&self) -> String {
        let paragraph = |block: &Block| match block {
            Block::Title(text) => format!("# {}", escape_markdown(text)),
            Block::Line(text) => escape_markdown(text),
            Block::Section(heading, entries) => {
                let heading = heading.map(|heading| format!("## {heading}\n"));
                heading.into_iter().chain(entries.iter().map(markdown_item)).collect::<Vec<_>>().join("\n")
            }
        };
        self.blocks.iter().map(paragraph).collect::<Vec<_>>().join("\n\n") + "\n"
    }
}

fn terminal_lines(entry: &Entry) -> Vec<String> {
    let marker = entry.severity.map_or_else(
        || "- ".to_owned(),
        |severity| {
            let style = match severity {
                Severity::Critical | Severity::High => AnsiColor::Red.on_default().bold(),
                Severity::Medium => AnsiColor::Yellow.on_default().bold(),
                Severity::Low => AnsiColor::Cyan.on_default(),
                Severity::Info => DIM,
            };
            format!("{style}{:<9}{style:#} ", severity.as_str().to_uppercase())
        },
    );
    let aside = if entry.aside.is_empty() { String::new() } else { format!(" {DIM}[{}]{DIM:#}", escape(&entry.aside)) };
    let details = entry.details.iter().map(|line| format!("      {}", escape(line)));
    [format!("  {marker}{}{aside}", escape(&entry.text))].into_iter().chain(details).collect()
}

fn markdown_item(entry: &Entry) -> String {
    let marker =
        entry.severity.map(|severity| format!("**{}** ", severity.as_str().to_uppercase())).unwrap_or_default();
    let aside = if entry.aside.is_empty() { String::new() } else { format!(" ({})", escape_markdown(&entry.aside)) };
    // A hard break and spaces that Markdown does not collapse keep a tree's shape.
    let details =
        entry.details.iter().map(|line| format!("\\\n  \u{a0}{}", escape_markdown(line).replace("  ", "\u{a0}\u{a0}")));
    details.fold(format!("- {marker}{}{aside}", escape_markdown(entry.text.trim_start())), |item, line| item + &line)
}
