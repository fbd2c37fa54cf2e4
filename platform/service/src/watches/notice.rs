//! What a watch tells its destinations.

use std::collections::BTreeSet;

use inquest_engine::{EvidenceEntry, Report, text::typed};
use inquest_evidence::{AgentId, RunId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::WatchDefinition;
use crate::{Change, ChangeKind, describe_change, destinations::Message, stored::to_json};

/// Standard Webhooks advises bodies under 20 kB.
const MAX_CHANGES_BYTES: usize = 12_000;
const MAX_EVIDENCE_ITEMS: usize = 20;

/// Why a watch speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum NoticeKind {
    /// Findings changed in substance.
    #[serde(rename = "watch.changed")]
    Changed,
    /// Something could not be checked any more, and nothing else changed.
    #[serde(rename = "watch.not_checked")]
    NotChecked,
    /// Its runs keep failing. It goes on trying.
    #[serde(rename = "watch.failing")]
    Failing,
    /// They work again.
    #[serde(rename = "watch.recovered")]
    Recovered,
    /// It runs no more until it is resumed.
    #[serde(rename = "watch.stopped")]
    Stopped,
}

/// A webhook's body.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Notice {
    #[serde(rename = "type")]
    pub(super) kind: NoticeKind,
    timestamp: Timestamp,
    data: Data,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Data {
    watch: String,
    name: String,
    tick: i64,
    agent: AgentId,
    network: Option<String>,
    inputs: Map<String, Value>,
    run: Option<RunId>,
    block: Option<u64>,
    reason: Option<String>,
    changes: Vec<Change>,
    changes_left_out: usize,
    evidence: Vec<EvidenceEntry>,
}

/// What all notices of one tick share.
pub(super) struct Occasion<'a> {
    pub(super) watch: &'a str,
    pub(super) definition: &'a WatchDefinition,
    pub(super) tick: i64,
    pub(super) report: Option<&'a Report>,
}

impl Occasion<'_> {
    pub(super) fn notice(&self, kind: NoticeKind, reason: Option<String>) -> Notice {
        let WatchDefinition { name, agent, network, inputs, .. } = self.definition.clone();
        let data = Data {
            watch: self.watch.to_owned(),
            name,
            tick: self.tick,
            agent,
            network: self.report.map(|report| report.network.id.clone()).or(network),
            inputs,
            run: self.report.map(|report| report.run),
            block: self.report.and_then(|report| Some(report.network.block.as_ref()?.number)),
            reason,
            changes: Vec::new(),
            changes_left_out: 0,
            evidence: Vec::new(),
        };
        Notice { kind, timestamp: Timestamp::now(), data }
    }

    /// The first changes that fit, with the items that they cite.
    pub(super) fn notice_of(&self, changes: &[Change]) -> Notice {
        let only_gaps = changes.iter().all(|change| change.kind == ChangeKind::NotChecked);
        let mut notice = self.notice(if only_gaps { NoticeKind::NotChecked } else { NoticeKind::Changed }, None);
        let (data, mut bytes) = (&mut notice.data, 0);
        for change in changes {
            bytes += to_json(change).len();
            match bytes <= MAX_CHANGES_BYTES || data.changes.is_empty() {
                true => data.changes.push(change.clone()),
                false => data.changes_left_out += 1,
            }
        }
        let cited: BTreeSet<_> = data.changes.iter().flat_map(|it| &it.after).flat_map(|it| &it.evidence).collect();
        let items = self.report.iter().flat_map(|report| &report.evidence).filter(|item| cited.contains(&item.id));
        data.evidence = items.take(MAX_EVIDENCE_ITEMS).cloned().collect();
        notice
    }
}

impl Notice {
    pub(super) fn message(&self, id: String) -> Message {
        let Data {
            watch, name, agent, network, inputs, run, block, reason, changes, changes_left_out, evidence, ..
        } = &self.data;
        let headline = match self.kind {
            NoticeKind::Changed => "findings changed",
            NoticeKind::NotChecked => "some things could not be checked",
            NoticeKind::Failing => "its runs are failing, so changes would be missed",
            NoticeKind::Recovered => "its runs work again",
            NoticeKind::Stopped => "stopped, so changes will be missed",
        };
        let mut about = vec![format!("{}@{}", agent.name, agent.version)];
        about.extend(network.iter().map(|network| format!("on {network}")));
        about.extend(block.map(|block| format!("at block {block}")));
        about.extend(inputs.iter().map(|(name, value)| format!("{name}={}", typed(value))));

        // What leads to the rest comes first, since a chat message may be cut.
        let mut lines = vec![about.join(" ")];
        lines.extend(run.map(|run| format!("Evidence: inquest evidence export {run}")));
        let command = if self.kind == NoticeKind::Stopped { "resume" } else { "history" };
        lines.extend([format!("Next: inquest watch {command} {watch}"), String::new()]);
        lines.extend(reason.clone());
        lines.extend(changes.iter().flat_map(describe_change));
        lines.extend((*changes_left_out > 0).then(|| format!("and {changes_left_out} more")));
        lines.extend((!evidence.is_empty()).then(String::new));
        lines.extend(evidence.iter().map(|item| format!("{} {} sha256 {}", item.id, item.method, item.sha256)));
        Message { id, payload: json!(self), subject: format!("Inquest watch \"{name}\": {headline}"), lines }
    }
}
