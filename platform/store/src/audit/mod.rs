//! Checks the whole store: first every body, then the log a page of leaves at a time.

mod accounts;
mod bodies;
mod compare;
mod page;
mod records;
mod tree;

use serde::{Deserialize, Serialize};

pub use self::accounts::CreditTotals;
use self::{
    accounts::Facts,
    page::{Page, PageLeaf},
    tree::TreeAudit,
};
use crate::{Store, bodies::BodyFault, database::Connection, error::Result, log};

/// Problems beyond these are only counted.
const MAX_PROBLEMS: usize = 1000;

/// What an audit checked and found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audit {
    /// The leaves in the log.
    pub leaves: u64,
    /// How many of them are runs.
    pub runs: u64,
    /// How many of the runs have expired, as events in the log say.
    pub expired: u64,
    /// How many are publications.
    pub publications: u64,
    /// How many made a version public or private, or withdrew it.
    pub amendments: u64,
    /// How many are administrative events.
    pub events: u64,
    /// The ledger of credits, added up.
    pub credits: CreditTotals,
    /// The distinct replies, records, reports and declarations.
    pub bodies: u64,
    /// Their size, uncompressed.
    pub bytes: u64,
    /// The latest signed checkpoint.
    pub checkpoint: String,
    /// The size of the earlier checkpoint, if one was given and this log signed it.
    pub earlier_size: Option<u64>,
    /// What is wrong. Empty if the store is intact.
    pub problems: Vec<String>,
}

#[derive(Default)]
struct Problems {
    listed: Vec<String>,
    unlisted: u64,
}

impl Store {
    /// Checks every body, leaf, index row, tree hash, checkpoint, account and credit, as of one moment.
    ///
    /// With a checkpoint saved `earlier`, also checks that the log still extends it. Only that can show
    /// that the store was rolled back, or rewritten by someone who holds its key.
    pub async fn audit(&self, earlier: Option<&str>) -> Result<Audit> {
        let mut snapshot = self.pool.begin_snapshot().await?;
        self.witness.observe(&mut snapshot).await?;
        check(Some(self), &mut snapshot, earlier).await
    }
}

/// Audits a database that no store has open, whatever keys this node holds.
pub(crate) async fn of_copy(transaction: &mut Connection) -> Result<Audit> {
    check(None, transaction, None).await
}

async fn check(store: Option<&Store>, snapshot: &mut Connection, earlier: Option<&str>) -> Result<Audit> {
    let (mut audit, mut problems) = (Audit::default(), Problems::default());
    let mut tree = TreeAudit::new(store, snapshot, earlier, &mut problems).await?;
    let changed_bodies = bodies::check(snapshot, &mut audit, &mut problems).await?;
    let (mut next, mut facts) = (Some(page::read(snapshot, i64::MIN).await?), Facts::initial());
    while let Some((page, parsed)) = next.take() {
        if let Some(first) = page.last.checked_add(1) {
            next = Some(page::read(snapshot, first).await?);
        }
        records::check(snapshot, &page, parsed.await?, &changed_bodies, &mut facts, &mut audit, &mut problems).await?;
        tree.check(snapshot, &page, &mut problems).await?;
    }
    facts.check(snapshot, &mut problems).await?;
    audit.credits = accounts::check_ledger(snapshot, &mut problems).await?;
    let latest = log::latest(snapshot).await?;
    audit.earlier_size = tree.finish(latest.as_ref(), &mut problems);
    audit.checkpoint = latest.map(|row| row.note).unwrap_or_default();
    for digest in changed_bodies {
        problems.add(format!("body {digest} {}", BodyFault::Changed));
    }
    audit.problems = problems.finish();
    Ok(audit)
}

impl Problems {
    fn add(&mut self, problem: String) {
        if self.listed.len() < MAX_PROBLEMS {
            self.listed.push(problem);
        } else {
            self.unlisted += 1;
        }
    }

    fn finish(mut self) -> Vec<String> {
        if self.unlisted > 0 {
            self.listed.push(format!("and {} more problems", self.unlisted));
        }
        self.listed
    }
}
