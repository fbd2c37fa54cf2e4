//! Hashes every body, on blocking threads beside the reads.

use std::collections::BTreeSet;

use futures::{StreamExt as _, TryStreamExt as _, stream::FuturesOrdered};
use inquest_evidence::Digest;

use super::{Audit, MAX_PROBLEMS, Problems};
use crate::{
    bodies::Unpacker, database::Connection, error::Result, rows::BodyRow, store::off_runtime, table::Row as _,
};

/// A batch ends at this many bodies, or once they reach [`BATCH_BYTES`] compressed.
const BATCH_BODIES: usize = 2048;
const BATCH_BYTES: usize = 1 << 20;
const BATCHES_AT_ONCE: usize = 4;

/// Gives the bodies that fail, so that the runs that rest on them can be named.
pub(super) async fn check(
    connection: &mut Connection,
    audit: &mut Audit,
    problems: &mut Problems,
) -> Result<BTreeSet<Digest>> {
    let (mut changed, mut hashing) = (BTreeSet::new(), FuturesOrdered::new());
    // No order is asked for, so the table is read as it lies on the disk.
    let mut rows = BodyRow::select("").stream::<BodyRow>(connection).fuse();
    while !(rows.is_done() && hashing.is_empty()) {
        if hashing.len() < BATCHES_AT_ONCE && !rows.is_done() {
            let (mut batch, mut batch_bytes) = (Vec::new(), 0);
            while batch.len() < BATCH_BODIES
                && batch_bytes < BATCH_BYTES
                && let Some(row) = rows.try_next().await?
            {
                batch_bytes += row.zstd.len();
                batch.push(row);
            }
            audit.bodies += batch.len() as u64;
            hashing.push_back(off_runtime(move || Ok(hash(&batch))));
        } else if let Some((bytes, failed)) = hashing.try_next().await? {
            audit.bytes += bytes;
            for digest in failed {
                if changed.len() < MAX_PROBLEMS {
                    changed.insert(digest);
                } else {
                    problems.unlisted += 1;
                }
            }
        }
    }
    Ok(changed)
}

/// The size of the intact bodies, and the hashes of the others.
fn hash(rows: &[BodyRow]) -> (u64, Vec<Digest>) {
    let (mut unpacker, mut bytes, mut failed) = (Unpacker::default(), 0, Vec::new());
    for row in rows {
        match unpacker.unpack(row) {
            Ok(body) => bytes += body.len() as u64,
            Err(_) => failed.push(row.hash.0),
        }
    }
    (bytes, failed)
}
