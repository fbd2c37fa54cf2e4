//! Builds the Merkle tree again from the leaves, and holds the stored hashes and every checkpoint against it.

use std::{collections::HashMap, slice};

use futures::TryStreamExt as _;
use inquest_evidence::{Checkpoint, CheckpointError, Digest, tree::Frontier};

use super::{
    Page, Problems,
    compare::{between, compare},
};
use crate::{
    Store, StoreError,
    database::Connection,
    error::Result,
    keys::{History, Signer},
    log,
    rows::CheckpointRow,
};

pub(super) struct TreeAudit {
    history: History,
    /// `None` from the first leaf that is missing or of an unknown kind: no later root can be known.
    frontier: Option<Frontier>,
    next_leaf: i64,
    next_node: i64,
    earlier: Option<Checkpoint>,
    /// The root that the tree now has at the earlier checkpoint's size.
    root_at_earlier: Option<Digest>,
    /// One changed leaf spoils every later root, so only the first is reported.
    has_wrong_root: bool,
}

impl TreeAudit {
    pub(super) async fn new(
        store: Option<&Store>,
        connection: &mut Connection,
        earlier: Option<&str>,
        problems: &mut Problems,
    ) -> Result<Self> {
        let history = match (History::read(connection).await, store) {
            (Err(StoreError::Damaged(problem)), Some(store)) => {
                problems.add(problem);
                History { handovers: Vec::new(), current: (*store.key).clone() }
            }
            (history, _) => history?,
        };
        // A missing key only stops writes. Another key may mean that the log was signed anew, or rolled back.
        if let Some(Err(error @ (StoreError::KeyMismatch { .. } | StoreError::KeyRetired(_)))) =
            store.map(|store| Signer::new(&store.location.log_key, &history.current, &store.witness))
        {
            problems.add(error.to_string());
        }
        let earlier = earlier.and_then(|text| open_saved(text, &history).map_err(|problem| problems.add(problem)).ok());
        let frontier = Some(Frontier::default());
        Ok(Self {
            history,
            frontier,
            next_leaf: 0,
            next_node: i64::MIN,
            earlier,
            root_at_earlier: None,
            has_wrong_root: false,
        })
    }

    pub(super) async fn check(
        &mut self,
        connection: &mut Connection,
        page: &Page,
        problems: &mut Problems,
    ) -> Result<()> {
        let mut roots: HashMap<_, _> = self.frontier.iter().map(|tree| (tree.size(), tree.root())).collect();
        let (mut hashes, mut completed_by) = (Vec::new(), HashMap::new());
        for leaf in &page.leaves {
            let (position, hash) = (leaf.row.leaf, leaf.row.to_leaf().map(|leaf| leaf.hash()));
            let is_next = position == self.next_leaf;
            if !is_next {
                problems.add(missing_leaves(self.next_leaf, position));
            }
            self.next_leaf = position.saturating_add(1);
            let (Some(tree), Some(hash), true) = (&mut self.frontier, hash, is_next) else {
                self.frontier = None;
                continue;
            };
            for (level, row) in log::push(tree, hash).enumerate() {
                completed_by.insert(row.node, (leaf, level));
                hashes.push(row);
            }
            roots.insert(tree.size(), tree.root());
        }
        if let Some(root) = self.earlier.as_ref().and_then(|earlier| roots.get(&earlier.size)) {
            self.root_at_earlier = Some(*root);
        }
        for handover in &self.history.handovers {
            let is_here = (page.first..=page.last).contains(&handover.size.cast_signed());
            if is_here && roots.get(&handover.size).is_some_and(|root| *root != handover.root) {
                problems.add(format!("leaf {} hands over another tree than the leaves before it give", handover.size));
            }
        }

        let is_whole = page.leaves.is_empty() && self.frontier.is_some();
        if let Some(last_node) = hashes.last().map(|row| row.node).or(is_whole.then_some(i64::MAX)) {
            compare(connection, (self.next_node, last_node), &hashes, |row, difference| {
                problems.add(match completed_by.get(&row.node) {
                    Some((leaf, 0)) => format!("{}: the leaf or its stored hash {difference}", leaf.name()),
                    Some((leaf, _)) => {
                        format!("tree hash {}, which ends at leaf {}, {difference}", row.node, leaf.row.leaf)
                    }
                    None => format!("tree hash {} {difference}", row.node),
                });
            })
            .await?;
            self.next_node = last_node.saturating_add(1);
        }

        // The checkpoint of size n ends with leaf n - 1.
        let query = between::<CheckpointRow>(page.first.saturating_add(1), page.last.saturating_add(1));
        let mut rows = query.stream::<CheckpointRow>(connection);
        while let Some(row) = rows.try_next().await? {
            if let Some(fault) = self.fault_of(&row, &roots) {
                problems.add(format!("the checkpoint of size {}: {fault}", row.size));
            }
        }
        Ok(())
    }

    fn fault_of(&mut self, row: &CheckpointRow, roots: &HashMap<u64, Digest>) -> Option<String> {
        let key = self.history.key_at(row.size.cast_unsigned());
        let checkpoint = match Checkpoint::open(&row.note, slice::from_ref(key)) {
            Ok((checkpoint, _)) => checkpoint,
            Err(error) => return Some(error.to_string()),
        };
        if checkpoint.size.cast_signed() != row.size || row.signer != key.to_string() {
            return Some("its row names another size or key than its note".into());
        }
        let is_wrong = roots.get(&checkpoint.size).is_some_and(|root| *root != checkpoint.root);
        let is_first = is_wrong && !std::mem::replace(&mut self.has_wrong_root, true);
        is_first.then(|| "it signs another root than the leaves give, so the log was rewritten".into())
    }

    /// Checks the log's length against the latest and the earlier checkpoint, and gives the earlier one's size.
    pub(super) fn finish(self, latest: Option<&CheckpointRow>, problems: &mut Problems) -> Option<u64> {
        let leaves = self.next_leaf;
        match latest.map(|row| row.size) {
            None => problems.add("the log has no checkpoint".into()),
            Some(size) if size < leaves => problems.add(format!("no checkpoint covers leaf {size} and those after it")),
            Some(size) if size > leaves => {
                problems.add(format!("the log was truncated: {}", missing_leaves(leaves, size)))
            }
            Some(_) => {}
        }
        let Checkpoint { size, root, .. } = self.earlier?;
        if size > leaves.cast_unsigned() {
            problems.add(format!(
                "the log was truncated: the earlier checkpoint has size {size}, and the log now has size {leaves}"
            ));
        } else if self.root_at_earlier != Some(root) {
            problems
                .add(format!("the log was rewritten: up to size {size} it is not what the earlier checkpoint signs"));
        }
        Some(size)
    }
}

/// Reads a checkpoint that has been through a shell, an editor or a mail.
fn open_saved(text: &str, history: &History) -> Result<Checkpoint, String> {
    let note = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n") + "\n";
    Checkpoint::open(&note, &history.keys()).map(|(checkpoint, _)| checkpoint).map_err(|error| match error {
        CheckpointError::Malformed => "the earlier checkpoint is not a signed checkpoint".into(),
        CheckpointError::Untrusted { signer } if signer == history.current.name() => {
            "the earlier checkpoint is signed by a key that this log never had: it may have been rolled back".into()
        }
        CheckpointError::Untrusted { signer } => format!("the earlier checkpoint is signed by another log: {signer:?}"),
        CheckpointError::BadSignature => "the earlier checkpoint was changed after signing".into(),
        CheckpointError::Retired { .. } => error.to_string(),
    })
}

fn missing_leaves(first: i64, end: i64) -> String {
    match end.saturating_sub(1) {
        last if last == first => format!("leaf {first} is missing"),
        last => format!("leaves {first} to {last} are missing"),
    }
}
