//! A stretch of the log, whose records are decompressed, hashed and parsed while the one before it is checked.

use futures::TryStreamExt as _;
use inquest_evidence::{Amendment, Event, LeafKind, Publication, RunRecord};

use crate::{
    bodies::{Bodies, BodyFault, Kept},
    database::{Connection, Statement},
    error::Result,
    rows::LeafRow,
    store::off_runtime,
    table::Hash,
};

/// A page ends at this many leaves, or once its records reach [`PAGE_BYTES`].
const PAGE_LEAVES: i64 = 1024;
const PAGE_BYTES: i64 = 4 << 20;

/// A leaf, with the columns of its index rows that its record does not give.
#[derive(sqlx::FromRow)]
pub(super) struct PageLeaf {
    #[sqlx(flatten)]
    pub(super) row: LeafRow,
    record_size: Option<i64>,
    run: Option<String>,
    pub(super) source: Option<Hash>,
    /// From the run's row in `expiries`, which is checked with the page of its event.
    pub(super) expired_at: Option<i64>,
    pub(super) hold: Option<i64>,
}

/// The leaves in `first..=last`. Pages cover every integer, so that no stray row escapes them.
pub(super) struct Page {
    pub(super) first: i64,
    pub(super) last: i64,
    pub(super) leaves: Vec<PageLeaf>,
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
    pub(super) fn name(&self) -> String {
        match &self.run {
            Some(run) => format!("run {} (leaf {})", run.escape_debug(), self.row.leaf),
            None => format!("leaf {}", self.row.leaf),
        }
    }
}

/// A leaf's record.
pub(super) enum Record {
    Run(Box<RunRecord>),
    Event(Event),
    Amendment(Amendment),
    Publication(Publication),
}

/// For each leaf of a page, its record or why that cannot be used.
pub(super) type Records = Vec<Result<Record, String>>;

/// The page that starts at `first`, and its records once they are parsed.
pub(super) async fn read(
    connection: &mut Connection,
    first: i64,
) -> Result<(Page, impl Future<Output = Result<Records>> + use<>)> {
    let page = Page::read(connection, first).await?;
    let rows: Vec<_> = page.leaves.iter().map(|leaf| leaf.row.clone()).collect();
    let mut bodies = Bodies::fetch(connection, rows.iter().map(|row| row.record.0).collect()).await?;
    Ok((page, off_runtime(move || Ok(rows.iter().map(|row| parse(row, &mut bodies)).collect()))))
}

fn parse(row: &LeafRow, bodies: &mut Bodies) -> Result<Record, String> {
    let kind = LeafKind::from_name(&row.kind).ok_or_else(|| format!("its kind {:?} is unknown", row.kind))?;
    let json = bodies.get(row.record.0).map_err(|fault| format!("its record {fault}"))?;
    let record = match kind {
        LeafKind::Run => serde_json::from_slice(&json).map(Record::Run),
        LeafKind::Event => serde_json::from_slice(&json).map(Record::Event),
        LeafKind::Amendment => serde_json::from_slice(&json).map(Record::Amendment),
        LeafKind::Publication => serde_json::from_slice(&json).map(Record::Publication),
    };
    let record = record.map_err(|error| format!("its record cannot be read: {error}"))?;
    let is_kept = bodies.kept(row.record.0) == Some(Kept::ForGood as i64);
    is_kept.then_some(record).ok_or_else(|| format!("its record {}", BodyFault::Unkept))
}
