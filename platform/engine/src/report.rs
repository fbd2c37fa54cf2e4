use std::collections::BTreeMap;

use inquest_declaration::{OutputFormat, Severity};
use inquest_evidence::{AgentId, Digest, ItemId, PinnedBlock, RunId, Status, StepRefusal};
use inquest_gateway::{Trust, Voucher};
use inquest_policies::Admission;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Inspection, ReportAnalysis, StepReport};

/// What a run found. This is the JSON that `--json` prints.
///
/// Stored reports are read back through this type, so a field that is added needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The run.
    pub run: RunId,
    /// What ran.
    pub agent: AgentId,
    /// How far it got.
    pub status: Status,
    /// If an input is a transaction: what it is, and that it was not broadcast.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inspection: Option<Inspection>,
    /// What it read.
    pub network: ReportNetwork,
    /// How far what it read can be believed.
    #[serde(default)]
    pub trust: ReportTrust,
    /// The inputs, normalised.
    pub inputs: Map<String, Value>,
    /// The inputs that were given as ENS names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<ResolvedName>,
    /// The agent's answer, if it declares one that applies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<ReportResponse>,
    /// The agent's output fields that apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<ReportOutput>,
    /// What came of checking the reads, then tools' findings in the order of their steps, then the creator's, then a model's claims.
    pub findings: Vec<ReportFinding>,
    /// What became of each answer of a model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub analyses: Vec<ReportAnalysis>,
    /// How each step ended.
    pub steps: Vec<StepReport>,
    /// The replies that the run used.
    pub evidence: Vec<EvidenceEntry>,
    /// What the policy refused.
    pub refusals: Vec<StepRefusal>,
    /// Why each address that was read was in scope.
    pub scope: Vec<Admission>,
    /// What it cost.
    pub usage: Usage,
}

/// An input that was given as a name or as a source's link. The evidence for its value is another run's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResolvedName {
    /// The input, whose value is the name's address.
    pub input: String,
    /// The name, normalised, or the link.
    pub name: String,
    /// The id of the network on which it was resolved.
    pub network: String,
    /// The run that resolved it.
    pub run: RunId,
    /// For a link, what its source said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

/// Where and when a run read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportNetwork {
    /// Its id in the catalogue.
    pub id: String,
    /// Its name in a sentence.
    pub title: String,
    /// The name of the state file, if the run read one and no live chain.
    pub snapshot: Option<String>,
    /// If the user named no network: those that were searched, of which only this one knew the address or hash.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub searched: Vec<String>,
    /// The pinned block, on EVM.
    pub block: Option<PinnedBlock>,
}

/// How one check ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportFinding {
    /// The check's name.
    pub check: String,
    /// Its outcome.
    pub outcome: Outcome,
    /// How much it matters; `info` unless it is `found`, or stands for findings that did not fit the report.
    pub severity: Severity,
    /// One line in plain words.
    pub title: String,
    /// Why it is `not_checked`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// More lines in plain words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// Whose conclusion it is.
    pub origin: FindingOrigin,
    /// The strength of its weakest read.
    pub trust: Trust,
    /// Values for programs.
    pub data: Value,
    /// The items that it rests on.
    pub evidence: Vec<ItemId>,
    /// For each cited item that answers many reads, the positions of those that it rests on.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub places: BTreeMap<ItemId, Vec<u32>>,
}

/// The three ways in which a check can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is there.
    Found,
    /// It was looked for, and is not there.
    NotFound,
    /// Nothing is known.
    NotChecked,
}

/// Whose conclusion a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingOrigin {
    /// Inquest's.
    Tool,
    /// The agent's creator's.
    Creator,
    /// A model's. It decides nothing.
    Ai,
}

/// How far a run's reads can be believed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReportTrust {
    /// Who vouched for the pinned block's hash; `None` without a block, or if its header is disputed.
    pub vouched_by: Option<Voucher>,
    /// How many reads have each strength. Left out unless the run proved or cross-checked.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub reads: BTreeMap<Trust, u32>,
    /// How many reads were contradicted, and so failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disputed: Option<u32>,
    /// The kinds of read that were made and for which no proof exists.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unprovable: Vec<String>,
}

/// The agent's answer in its creator's words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportResponse {
    /// The words, with `…` for each value that is not known.
    pub text: String,
    /// Why it lacks something, or may.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The items that it rests on.
    pub evidence: Vec<ItemId>,
}

/// One of the agent's output fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportOutput {
    /// Its name for programs.
    pub name: String,
    /// Its name for people.
    pub label: String,
    /// Its value, never rounded; null if it is not known.
    pub value: Value,
    /// Its value for people, with its unit.
    pub text: String,
    /// How `text` is written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<OutputFormat>,
    /// What the value is counted in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Why it is not known, or may be incomplete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The items that it rests on.
    pub evidence: Vec<ItemId>,
}

/// One item, as a report lists it. The bundle holds its request and its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EvidenceEntry {
    /// Its name in citations.
    pub id: ItemId,
    /// The hash of the reply.
    pub sha256: Digest,
    /// Who answered.
    pub source: String,
    /// The JSON-RPC method.
    pub method: String,
    /// When the reply came, in RFC 3339.
    pub time: String,
    /// Whether a secret was replaced in the reply before hashing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
}

/// What a run cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Reads counted against the limits.
    pub calls: u32,
    /// JSON-RPC members really sent.
    pub requests: u32,
    /// Times that the run waited for the gateway.
    pub rounds: u32,
}

impl Report {
    /// Whether something of this severity or above was found. A model's claims do not count.
    pub fn reaches(&self, bar: Severity) -> bool {
        let counts = |finding: &&ReportFinding| finding.outcome == Outcome::Found || finding.severity > Severity::Info;
        self.findings
            .iter()
            .filter(|finding| finding.origin != FindingOrigin::Ai)
            .filter(counts)
            .any(|finding| finding.severity >= bar)
    }

    /// The items that its findings, its response and its output fields cite.
    pub(crate) fn cited(&self) -> impl Iterator<Item = ItemId> {
        let of_findings = self.findings.iter().map(|finding| &finding.evidence);
        let of_outputs = self.outputs.iter().map(|output| &output.evidence);
        of_findings.chain(of_outputs).chain(self.response.iter().map(|response| &response.evidence)).flatten().copied()
    }

    /// The compact JSON that is hashed, and that `report_size` limits.
    pub fn to_json(&self) -> String {
        json_of(self)
    }
}

#[expect(clippy::expect_used, reason = "it is used on plain data whose maps have text keys, which always serialises")]
pub(crate) fn raw_json_of(value: &impl Serialize) -> Box<serde_json::value::RawValue> {
    serde_json::value::to_raw_value(value).expect("plain data serialises")
}

#[expect(clippy::expect_used, reason = "it is used on plain data whose maps have text keys, which always serialises")]
pub(crate) fn json_of(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data serialises")
}
