//! Checks the whole store: first every body, then the log a page of leaves at a time.

mod accounts;
mod bodies;
mod compare;
mod records;
mod tree;

use futures::TryStreamExt as _;
use serde::{Deserialize, Serialize};

pub use self::accounts::CreditTotals;
use self::{accounts::Facts, tree::TreeAudit};
use crate::{
    Store,
    bodies::BodyFault,
    database::{Connection, Statement},
    error::Result,
    log,
    rows::LeafRow,
    table::Hash,
};

/// A page ends at this many leaves, or once its records reach [`PAGE_BYTES`].
const PAGE_LEAVES: i64 = 1024;
const PAGE_BYTES: i64 = 4 << 20;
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

/// A leaf, with the columns of its index rows that its record does not give.
#[derive(sqlx::FromRow)]
struct PageLeaf {
    #[sqlx(flatten)]
    row: LeafRow,
    record_size: Option<i64>,
    run: Option<String>,
    source: Option<Hash>,
    /// From the run's row in `expiries`, which is checked with the page of its event.
    expired_at: Option<i64>,
    hold: Option<i64>,
}

/// The leaves in `first..=last`. Pages cover every integer, so that no stray row escapes them.
struct Page {
    first: i64,
    last: i64,
    leaves: Vec<PageLeaf>,
}

impl Store {
    /// Checks every body, leaf, index row, tree hash, checkpoint, account and credit, as of one moment.
    ///
    /// With a checkpoint saved `earlier`, also checks that the log still extends it. Only that can show
    /// that the store was rolled back, or rewritten by someone who holds its key.
    pub async fn audit(&self, earlier: Option<&str>) -> Result<Audit> {
        check(Some(self), &mut self.pool.begin_snapshot().await?, earlier).await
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
    let (mut next, mut facts) = (Some(i64::MIN), Facts::initial());
    while let Some(first) = next {
        let page = Page::read(snapshot, first).await?;
        records::check(snapshot, &page, &changed_bodies, &mut facts, &mut audit, &mut problems).await?;
        tree.check(snapshot, &page, &mut problems).await?;
        next = page.last.checked_add(1);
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

impl Page {
    async fn read(connection: &mut Connection, first: i64) -> Result<Self> {
        let sql = "SELECT l.leaf, l.account, l.kind, l.salt, l.record, b.size AS record_size, r.id AS run, a.source,
                          (SELECT x.expired_at FROM expiries x WHERE x.run = r.id) AS expired_at,
                          (SELECT h.leaf FROM holds h WHERE h.run = r.id LIMIT 1) AS hold
                   FROM leaves l
                   LEFT JOIN bodies b ON b.hash = l.record
                   LEFT JOIN runs r ON r.leaf = l.leaf
                   LEFT JOIN agents a ON a.leaf = l.leaf
                   WHERE l.leaf >= $1 ORDER BY l.leaf LIMIT $2";
        let mut rows = Statement::new(sql).bind(first).bind(PAGE_LEAVES).stream::<PageLeaf>(connection);
        let (mut leaves, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES
            && let Some(leaf) = rows.try_next().await?
        {
            bytes += leaf.record_size.unwrap_or_default().clamp(0, PAGE_BYTES);
            leaves.push(leaf);
        }
        Ok(Self { first, last: leaves.last().map_or(i64::MAX, |leaf| leaf.row.leaf), leaves })
    }
}

impl PageLeaf {
    /// What to call it when its record cannot say.
    fn name(&self) -> String {
        match &self.run {
            Some(run) => format!("run {} (leaf {})", run.escape_debug(), self.row.leaf),
            None => format!("leaf {}", self.row.leaf),
        }
    }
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
