//! The tables' rows, and how a record gives its index rows. The writer and the audit both derive them here.

use std::collections::BTreeSet;

use inquest_evidence::{Amendment, Event, Leaf, LeafKind, Publication, RunRecord, Salt};
use jiff::Timestamp;

use crate::{
    AccountChange,
    table::{Hash, row},
};

row!(BodyRow in "bodies" { hash: Hash, size: i64, zstd: Vec<u8>, kept: i64 });
row!(BodyKey in "bodies" { hash: Hash, kept: i64 });
row!(LeafRow in "leaves" { leaf: i64, account: String, kind: String, salt: Hash, record: Hash });
row!(TreeRow in "tree_hashes" { node: i64, hash: Hash });
row!(CheckpointRow in "checkpoints" { size: i64, signer: String, note: String });
row!(ItemRow in "items" {
    leaf: i64,
    id: String,
    account: String,
    source: String,
    received_at: i64,
    body: Hash,
    number: i64,
    started_at: i64,
    expired: i64,
});
row!(RefusalRow in "refusals" {
    leaf: i64,
    number: i64,
    account: String,
    started_at: i64,
    step: Option<String>,
    rule: String,
    message: String,
    agent_name: String,
});
row!(AccountRow in "accounts" { id: String, scopes: String });
row!(EventRow in "events" { leaf: i64, account: String, kind: String, subject: String });
row!(ExpiryRow in "expiries" { leaf: i64, run: String, expired_at: i64 });
row!(HoldRow in "holds" { leaf: i64, run: String, account: String, holder: String });
row!(GrantRow in "ledger" { leaf: i64, account: String, amount: i64 });
row!(SubjectRow in "subjects" { leaf: i64, address: String, account: String, started_at: i64 });
row!(RunRow in "runs" {
    leaf: i64,
    id: String,
    account: String,
    agent_name: String,
    agent_version: String,
    agent_digest: Hash,
    network: String,
    status: String,
    started_at: i64,
    report: Hash,
    subjects: String,
    items: i64,
    expired_at: Option<i64>,
});
row!(AgentRow in "agents" {
    leaf: i64,
    account: String,
    name: String,
    version: String,
    digest: Hash,
    source: Hash,
    published_at: i64,
});
row!(AmendmentRow in "amendments" { leaf: i64, account: String, name: String, version: String, kind: String, reason: String });

/// The index rows of some leaves.
#[derive(Debug, Default)]
pub(crate) struct IndexRows {
    pub(crate) runs: Vec<RunRow>,
    pub(crate) items: Vec<ItemRow>,
    pub(crate) subjects: Vec<SubjectRow>,
    /// New accounts, which their own leaves refer to.
    pub(crate) accounts: Vec<AccountRow>,
    pub(crate) refusals: Vec<RefusalRow>,
    pub(crate) events: Vec<EventRow>,
    pub(crate) agents: Vec<AgentRow>,
    pub(crate) amendments: Vec<AmendmentRow>,
}

impl IndexRows {
    pub(crate) fn add_run(&mut self, leaf: i64, record: &RunRecord) {
        let account = || record.account.clone();
        let (subjects, started_at) = (record.subjects.as_slice(), nanoseconds(record.started_at));
        self.runs.push(RunRow {
            leaf,
            id: record.run.to_string(),
            account: account(),
            agent_name: record.agent.name.clone(),
            agent_version: record.agent.version.clone(),
            agent_digest: Hash(record.agent.digest),
            network: record.network.clone(),
            status: record.status.as_str().to_owned(),
            started_at,
            report: Hash(record.report),
            subjects: serde_json::Value::from(subjects).to_string(),
            items: record.items.len() as i64,
            expired_at: None,
        });
        self.items.extend((0..).zip(&record.items).map(|(number, item)| ItemRow {
            leaf,
            id: item.id.to_string(),
            account: account(),
            source: item.source.clone(),
            received_at: nanoseconds(item.time),
            body: Hash(item.sha256),
            number,
            started_at,
            expired: 0,
        }));
        self.refusals.extend((0..).zip(&record.refusals).map(|(number, refusal)| RefusalRow {
            leaf,
            number,
            account: account(),
            started_at,
            step: refusal.step.clone(),
            rule: serde_json::json!(refusal.rule).as_str().unwrap_or_default().to_owned(),
            message: refusal.message.clone(),
            agent_name: record.agent.name.clone(),
        }));
        let addresses: BTreeSet<_> = subjects.iter().map(|subject| search_key(subject)).collect();
        self.subjects.extend(addresses.into_iter().map(|address| SubjectRow {
            leaf,
            address,
            account: account(),
            started_at,
        }));
    }

    pub(crate) fn add_event(&mut self, leaf: i64, event: &Event) {
        let Event { account, kind, subject, .. } = event;
        if let Some(AccountChange::Created { scopes, .. }) = AccountChange::of(event) {
            self.accounts.push(AccountRow { id: account.clone(), scopes: scopes.join(",") });
        }
        self.events.push(EventRow { leaf, account: account.clone(), kind: kind.clone(), subject: subject.clone() });
    }

    pub(crate) fn add_amendment(&mut self, leaf: i64, amendment: Amendment) {
        let Amendment { agent, account, kind, reason, .. } = amendment;
        let (name, version, kind) = (agent.name, agent.version, kind.as_str().to_owned());
        self.amendments.push(AmendmentRow { leaf, account, name, version, kind, reason });
    }

    pub(crate) fn add_publication(&mut self, leaf: i64, publication: &Publication, source: Hash) {
        self.agents.push(AgentRow {
            leaf,
            account: publication.account.clone(),
            name: publication.agent.name.clone(),
            version: publication.agent.version.clone(),
            digest: Hash(publication.agent.digest),
            source,
            published_at: nanoseconds(publication.published_at),
        });
    }
}

impl LeafRow {
    /// `None` if this release does not know its kind.
    pub(crate) fn to_leaf(&self) -> Option<Leaf> {
        Some(Leaf { kind: LeafKind::from_name(&self.kind)?, salt: Salt(self.salt.0), record: self.record.0 })
    }
}

/// Case is only a checksum in a hex address, but part of a base58 one.
pub(crate) fn search_key(address: &str) -> String {
    let lower_case = address.to_ascii_lowercase();
    if lower_case.starts_with("0x") { lower_case } else { address.to_owned() }
}

/// Exact for the years 1678 to 2261. The record keeps any time exactly.
pub(crate) fn nanoseconds(time: Timestamp) -> i64 {
    time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

pub(crate) fn timestamp(nanoseconds: i64) -> Timestamp {
    // Every `i64` of nanoseconds lies within a timestamp's range.
    Timestamp::from_nanosecond(nanoseconds.into()).unwrap_or_default()
}
