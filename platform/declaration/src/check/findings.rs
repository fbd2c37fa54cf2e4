//! The `findings` section.

use super::Checker;
use crate::{DeclaredFinding, Severity, Template, document::Node};

/// A reader must be able to tell the platform's conclusions from a creator's.
pub(super) const RESERVED_PREFIXES: [&str; 5] = ["evm", "solana", "web", "ai", "inquest"];

impl Checker<'_> {
    pub(super) fn findings(&mut self, node: &Node) -> Vec<DeclaredFinding> {
        self.list(node, "`findings`").unwrap_or_default().iter().filter_map(|node| self.finding(node)).collect()
    }

    fn finding(&mut self, node: &Node) -> Option<DeclaredFinding> {
        let fields = self.fields(node, "a finding", &["check", "when", "severity", "title", "data"])?;
        let check = self.required(&fields, "check", "owner.share").and_then(|node| self.check_name(node));
        let when = self.when(&fields);
        let severity = fields.get("severity").map_or(Some(Severity::Info), |node| self.severity(node));
        let title = self.required(&fields, "title", "One line in plain words").and_then(|node| self.title(node));
        let data = self.record(fields.get("data"), "`data`")?;
        Some(DeclaredFinding { check: check?, when: when?, severity: severity?, title: title?, data })
    }

    pub(super) fn severity(&mut self, node: &Node) -> Option<Severity> {
        self.choice(node, "severity", &Severity::ALL.map(|it| (it.as_str(), it)))
    }

    fn check_name(&mut self, node: &Node) -> Option<String> {
        let name = self.text(node)?;
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
        };
        match name.split_once('.').filter(|_| name.split('.').all(is_word)) {
            Some((prefix, rest)) if RESERVED_PREFIXES.contains(&prefix) => {
                let message = format!("checks named `{prefix}.*` are reserved for Inquest's own tools");
                self.faults.reject(node.place, message, format!("start with a word of your own, like `acme.{rest}`"))
            }
            Some(_) => Some(name),
            None => {
                let help = "join two or more lower-case words with dots, like `owner.share`";
                self.faults.reject(node.place, format!("`{name}` is not a check's name"), help)
            }
        }
    }

    fn title(&mut self, node: &Node) -> Option<Template> {
        let text = self.text(node)?;
        if text.trim().is_empty() {
            return self.faults.reject(node.place, "the title is empty", "say in one line what was found");
        }
        // A YAML block scalar ends in a line break that nobody meant.
        self.template(text.trim_end_matches('\n'), node.place)
    }
}
