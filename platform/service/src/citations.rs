//! From a finding of a verified bundle to the bytes that it rests on.

use std::collections::BTreeSet;

use inquest_engine::ReportFinding;
use inquest_evidence::{Item, ItemHeader, ItemId};
use serde::Serialize;

use crate::{ErrorCode, Reading, ServiceError, Verification, readout};

/// The findings that were asked for, each with what it cites.
#[derive(Debug, Serialize)]
pub struct Followed {
    /// Whether the bundle's findings were also reached again from its evidence.
    pub replayed: bool,
    /// In the report's order.
    pub findings: Vec<FollowedFinding>,
}

/// A finding and its items.
#[derive(Debug, Serialize)]
pub struct FollowedFinding {
    /// As the report has it.
    pub finding: ReportFinding,
    /// What it cites.
    pub items: Vec<CitedItem>,
}

/// An item as far as a finding rests on it.
#[derive(Debug, Serialize)]
pub struct CitedItem {
    /// Its request, source, time and hash.
    pub item: ItemHeader,
    /// What the reply holds. Of a reply to many reads, only the cited places.
    pub values: Vec<Reading>,
}

impl Verification {
    /// One of the bundle's items.
    pub fn item(&self, id: ItemId) -> Result<&Item, ServiceError> {
        self.evidence.iter().find(|item| item.header.id == id).ok_or_else(|| {
            ServiceError::new(ErrorCode::NotFound, format!("the bundle has no item {id}"))
                .with_hint("--finding lists the items that a finding cites")
        })
    }

    /// The findings of the check `wanted`, or else those whose checks or titles hold these words.
    pub fn follow(&self, wanted: &str) -> Result<Followed, ServiceError> {
        let (all, words) = (&self.report.findings, wanted.trim().to_lowercase());
        let mut findings: Vec<_> = all.iter().filter(|finding| finding.check == wanted.trim()).collect();
        if findings.is_empty() {
            // A title can quote a token's name, which must not draw the search away from a check.
            let holds_words =
                |it: &&ReportFinding| it.check.contains(&words) || it.title.to_lowercase().contains(&words);
            findings.extend(all.iter().filter(holds_words));
        }
        if findings.is_empty() {
            let checks = Vec::from_iter(all.iter().map(|finding| finding.check.as_str()).collect::<BTreeSet<_>>());
            return Err(ServiceError::new(ErrorCode::NotFound, format!("no finding's check or title is {wanted:?}"))
                .with_hint(format!("the report's checks are: {}", checks.join(", "))));
        }
        let follow = |finding: &ReportFinding| {
            let cited = self.evidence.iter().filter(|item| finding.evidence.contains(&item.header.id));
            FollowedFinding { finding: finding.clone(), items: cited.map(|item| cited_item(item, finding)).collect() }
        };
        Ok(Followed { replayed: self.replayed, findings: findings.into_iter().map(follow).collect() })
    }
}

fn cited_item(item: &Item, finding: &ReportFinding) -> CitedItem {
    let mut values = readout(item);
    if let Some(places) = finding.places.get(&item.header.id) {
        values.retain(|value| value.place.is_none_or(|place| places.contains(&place)));
    }
    CitedItem { item: item.header.clone(), values }
}
