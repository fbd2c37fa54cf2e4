use std::collections::BTreeMap;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{
    Checkpoint, CheckpointError, Digest, ItemId, Leaf, LeafKind, Modules, RunId, RunRecord, Salt, SealedRun,
    TrustedKeys, VerifyingKey, tree,
};

/// The format that this release writes.
pub const BUNDLE_FORMAT: u32 = 1;

/// One file from which a stranger can check a run offline.
///
/// Hashed documents are held as JSON strings, so that reformatting the file cannot change their bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bundle {
    format: u32,
    declaration: String,
    record: String,
    report: String,
    items: Vec<BundleItem>,
    /// In base64.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    modules: BTreeMap<Digest, String>,
    salt: Salt,
    proof: InclusionProof,
    checkpoint: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BundleItem {
    id: ItemId,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
    /// For a reply that is not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    body_base64: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct InclusionProof {
    index: u64,
    hashes: Vec<Digest>,
}

/// Where a record stands in the log.
#[derive(Clone, Debug)]
pub struct Inclusion {
    /// Its leaf's salt.
    pub salt: Salt,
    /// Its leaf's position.
    pub index: u64,
    /// The path from the leaf to the checkpoint's root.
    pub hashes: Vec<Digest>,
    /// The signed checkpoint.
    pub checkpoint: String,
}

/// A run whose every byte is what a trusted log signed. It has not been replayed.
#[derive(Clone, Debug)]
pub struct IntactRun {
    /// The run.
    pub run: SealedRun,
    /// Its position in the log.
    pub index: u64,
    /// The checkpoint that covers it.
    pub checkpoint: Checkpoint,
    /// The trusted key that signed that checkpoint.
    pub key: VerifyingKey,
}

/// What is wrong with a bundle.
#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    /// Not JSON, or not a bundle's fields. The cause can quote a stranger's field name, so it is kept to one line.
    #[error("this is not an intact bundle: {}", .0.to_string().replace('\n', " "))]
    Malformed(serde_json::Error),
    /// From a later release, or changed.
    #[error("the bundle's format is {0}, and this release reads format {BUNDLE_FORMAT}")]
    Format(serde_json::Value),
    /// The signature does not stand.
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
    /// The leaf is not in the signed tree.
    #[error("the record is not in the signed log: the record, its salt or the inclusion proof was changed")]
    NotIncluded,
    /// The log signed something that is not a run record.
    #[error("the record cannot be read: {0}")]
    Record(serde_json::Error),
    /// The declaration or the report differs from the record's hash of it.
    #[error("the {0} was changed: its hash is not the one in the record")]
    Changed(&'static str),
    /// A body differs from the record's hash of it.
    #[error("item {0} was changed: its hash is not the one in the record")]
    ItemChanged(ItemId),
    /// The record lists an item that the bundle lacks.
    #[error("item {0} is missing")]
    ItemMissing(ItemId),
    /// The bundle holds an item that the record does not list, or holds one twice.
    #[error("item {0} was added: the record does not list it, or lists it once")]
    ItemAdded(ItemId),
    /// The bundle's modules are not those that the record lists.
    #[error("the module {0} {1}")]
    Module(Digest, &'static str),
}

impl Bundle {
    /// The run that it claims to hold. Nothing is checked.
    pub fn run(&self) -> Option<RunId> {
        serde_json::from_str(&self.record).ok().map(|record: RunRecord| record.run)
    }

    /// The log that it claims to come from. Nothing is checked.
    pub fn origin(&self) -> &str {
        self.checkpoint.lines().next().unwrap_or_default()
    }

    /// Packs a run.
    pub fn new(run: SealedRun, inclusion: Inclusion) -> Self {
        let items = run.record.items.iter().zip(&run.bodies).map(|(header, body)| {
            let text = std::str::from_utf8(body).ok();
            let body_base64 = text.is_none().then(|| BASE64_STANDARD.encode(body));
            BundleItem { id: header.id, body: text.map(str::to_owned), body_base64 }
        });
        Self {
            format: BUNDLE_FORMAT,
            items: items.collect(),
            modules: run.modules.iter().map(|(digest, file)| (*digest, BASE64_STANDARD.encode(file))).collect(),
            declaration: run.declaration,
            record: run.record_json,
            report: run.report_json,
            salt: inclusion.salt,
            proof: InclusionProof { index: inclusion.index, hashes: inclusion.hashes },
            checkpoint: inclusion.checkpoint,
        }
    }

    /// Reads a bundle's text. The format is read first, so that a newer bundle is not called malformed.
    pub fn parse(text: &str) -> Result<Self, BundleError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: serde_json::Value,
        }
        let Versioned { format } = serde_json::from_str(text).map_err(BundleError::Malformed)?;
        if format != BUNDLE_FORMAT {
            return Err(BundleError::Format(format));
        }
        serde_json::from_str(text).map_err(BundleError::Malformed)
    }

    /// Checks the signature against `trusted`, then the proof, then every hash.
    pub fn open(self, trusted: &TrustedKeys) -> Result<IntactRun, BundleError> {
        let (checkpoint, key) = trusted.open(&self.checkpoint)?;
        let leaf = Leaf { kind: LeafKind::Run, salt: self.salt, record: Digest::of(&self.record) };
        if !tree::is_included(leaf.hash(), self.proof.index, &self.proof.hashes, checkpoint.size, checkpoint.root) {
            return Err(BundleError::NotIncluded);
        }
        let record: RunRecord = serde_json::from_str(&self.record).map_err(BundleError::Record)?;
        if Digest::of(&self.declaration) != record.agent.digest {
            return Err(BundleError::Changed("declaration"));
        }
        if Digest::of(&self.report) != record.report {
            return Err(BundleError::Changed("report"));
        }
        let bodies = bodies_of(&record, self.items)?;
        let run = SealedRun {
            modules: modules_of(&record, self.modules)?,
            record,
            record_json: self.record,
            declaration: self.declaration,
            report_json: self.report,
            bodies,
        };
        Ok(IntactRun { run, index: self.proof.index, checkpoint, key })
    }
}

fn modules_of(record: &RunRecord, mut encoded: BTreeMap<Digest, String>) -> Result<Modules, BundleError> {
    let modules = record.guests.modules.iter().map(|&digest| {
        match encoded.remove(&digest).map(|file| BASE64_STANDARD.decode(file)) {
            Some(Ok(file)) if Digest::of(&file) == digest => Ok((digest, file.into())),
            Some(_) => Err(BundleError::Module(digest, "was changed: its hash is not the one in the record")),
            None => Err(BundleError::Module(digest, "is missing")),
        }
    });
    let modules = modules.collect::<Result<_, _>>()?;
    encoded
        .into_keys()
        .next()
        .map_or(Ok(modules), |digest| Err(BundleError::Module(digest, "was added: the record does not list it")))
}

fn bodies_of(record: &RunRecord, items: Vec<BundleItem>) -> Result<Vec<Bytes>, BundleError> {
    let mut by_id = BTreeMap::new();
    for item in items {
        let body = match (item.body, item.body_base64) {
            (Some(text), None) => Some(text.into_bytes()),
            (None, Some(encoded)) => BASE64_STANDARD.decode(encoded).ok(),
            _ => None,
        };
        if by_id.insert(item.id, Bytes::from(body.ok_or(BundleError::ItemChanged(item.id))?)).is_some() {
            return Err(BundleError::ItemAdded(item.id));
        }
    }
    let bodies = record.items.iter().map(|header| match by_id.remove(&header.id) {
        Some(body) if Digest::of(&body) == header.sha256 => Ok(body),
        Some(_) => Err(BundleError::ItemChanged(header.id)),
        None => Err(BundleError::ItemMissing(header.id)),
    });
    let bodies = bodies.collect::<Result<_, _>>()?;
    by_id.into_keys().next().map_or(Ok(bodies), |id| Err(BundleError::ItemAdded(id)))
}
