//! Citations as links.

use std::collections::BTreeMap;

use inquest_engine::{Report, ReportFinding};
use inquest_evidence::ItemId;
use maud::{Markup, html};

/// Further citations of one finding are a click away.
const SHOWN: usize = 4;

/// Where a citation leads.
#[derive(Clone, Copy)]
pub(in crate::console) enum Cites<'a> {
    /// To a page below this path.
    Pages(&'a str),
    /// Further down the same file.
    Anchors,
    /// Nowhere: the run was not kept.
    Unlinked,
}

/// How many of a report's findings cite each item.
pub(in crate::console) struct Sharing(BTreeMap<ItemId, usize>);

impl Sharing {
    pub(in crate::console) fn of(report: &Report) -> Self {
        let mut counts = BTreeMap::new();
        for item in report.findings.iter().flat_map(|finding| &finding.evidence) {
            *counts.entry(*item).or_default() += 1;
        }
        Self(counts)
    }

    /// The least shared items lead: the block and the code, which most findings cite, say least about this one.
    pub(in crate::console) fn own_first(&self, finding: &ReportFinding) -> Vec<ItemId> {
        let mut items = finding.evidence.clone();
        items.sort_by_key(|item| self.0.get(item));
        items
    }
}

impl Cites<'_> {
    /// `finding` is the position in the report of the finding that cites the item.
    pub(in crate::console) fn one(self, item: ItemId, finding: Option<usize>) -> Markup {
        self.link(&item.to_string(), Some(item), finding)
    }

    pub(in crate::console) fn all(self, items: &[ItemId], finding: Option<usize>) -> Markup {
        let (first, rest) = items.split_at(items.len().min(SHOWN));
        html! {
            @if !items.is_empty() { span { "Evidence" } }
            @for item in first { (self.one(*item, finding)) }
            @match (self, finding) {
                _ if rest.is_empty() => {},
                (Self::Pages(_), Some(_)) => (self.link(&format!("+{} more", rest.len()), None, finding)),
                _ => details {
                    summary { (rest.len()) " more" }
                    .cites { @for item in rest { (self.one(*item, finding)) } }
                },
            }
        }
    }

    fn link(self, label: &str, item: Option<ItemId>, finding: Option<usize>) -> Markup {
        html! {
            @match self {
                Self::Pages(base) => a.cite href={
                    (base) "/evidence" @if let Some(item) = item { "/" (item) } @if let Some(finding) = finding { "?finding=" (finding) }
                } { (label) },
                Self::Anchors => a.cite href={ "#item-" (label) } { (label) },
                Self::Unlinked => span.cite { (label) },
            }
        }
    }
}
