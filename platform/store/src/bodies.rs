//! Bytes stored compressed under their hash.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use bytes::Bytes;
use inquest_evidence::{Digest, Modules};
use zstd::bulk::{Compressor, Decompressor};

use crate::{
    StoreError,
    database::Connection,
    error::Result,
    rows::BodyRow,
    table::{self, Hash},
};

/// Half of what a column can hold. Also bounds what a damaged row can make us allocate.
const MAX_BODY_SIZE: usize = 512 << 20;

/// What keeps a body, as its column `kept` has it. An unexpired item that has the same bytes always does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kept {
    ByItems = 0,
    /// Until its one run expires.
    AsReport = 1,
    /// Records, declarations, their sources and modules.
    ForGood = 2,
}

/// Compresses the bodies of one entry, each distinct body once.
#[derive(Default)]
pub(crate) struct Packer {
    compressor: Compressor<'static>,
    rows: BTreeMap<Digest, BodyRow>,
}

/// Decompresses bodies and checks their hashes.
#[derive(Default)]
pub(crate) struct Unpacker(Decompressor<'static>);

/// Bodies as read from the database.
pub(crate) struct Bodies {
    rows: HashMap<Digest, BodyRow>,
    unpacker: Unpacker,
}

/// What is wrong with a stored body. Reads as the end of a sentence that names it.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum BodyFault {
    #[error("is missing")]
    Missing,
    #[error("was changed: its stored bytes do not match its hash")]
    Changed,
    #[error("is marked as free to expire, which it is not")]
    Unkept,
}

impl Packer {
    pub(crate) fn add(&mut self, body: &[u8], kept: Kept) -> Result<Digest> {
        if body.len() > MAX_BODY_SIZE {
            return Err(StoreError::Invalid(format!("a body has {} bytes; the limit is {MAX_BODY_SIZE}", body.len())));
        }
        let digest = Digest::of(body);
        if let Some(row) = self.rows.get_mut(&digest) {
            row.kept = kept_by_both(row.kept, kept as i64);
        } else {
            let zstd = self.compressor.compress(body).map_err(StoreError::invalid)?;
            self.rows.insert(digest, BodyRow { hash: Hash(digest), size: body.len() as i64, zstd, kept: kept as i64 });
        }
        Ok(digest)
    }

    pub(crate) fn finish(self) -> Vec<BodyRow> {
        self.rows.into_values().collect()
    }
}

impl Unpacker {
    pub(crate) fn unpack(&mut self, row: &BodyRow) -> Result<Vec<u8>, BodyFault> {
        let size = usize::try_from(row.size).ok().filter(|size| *size <= MAX_BODY_SIZE).ok_or(BodyFault::Changed)?;
        let body = self.0.decompress(&row.zstd, size).map_err(|_| BodyFault::Changed)?;
        (body.len() == size && Digest::of(&body) == row.hash.0).then_some(body).ok_or(BodyFault::Changed)
    }
}

impl Bodies {
    pub(crate) async fn fetch(connection: &mut Connection, digests: BTreeSet<Digest>) -> Result<Self> {
        let keys: Vec<_> = digests.into_iter().map(Hash).collect();
        let rows: Vec<BodyRow> = table::fetch(connection, &keys).await?;
        Ok(Self { rows: rows.into_iter().map(|row| (row.hash.0, row)).collect(), unpacker: Unpacker::default() })
    }

    pub(crate) fn get(&mut self, digest: Digest) -> Result<Vec<u8>, BodyFault> {
        self.unpacker.unpack(self.rows.get(&digest).ok_or(BodyFault::Missing)?)
    }

    /// Its column `kept`, if it is stored.
    pub(crate) fn kept(&self, digest: Digest) -> Option<i64> {
        self.rows.get(&digest).map(|row| row.kept)
    }

    /// The body, or an error that calls it `name`.
    pub(crate) fn bytes(&mut self, digest: Digest, name: &str) -> Result<Bytes> {
        self.get(digest).map(Bytes::from).map_err(|fault| StoreError::Damaged(format!("{name} {fault}")))
    }

    pub(crate) fn modules(&mut self, digests: &BTreeSet<Digest>) -> Result<Modules> {
        digests.iter().map(|&digest| Ok((digest, self.bytes(digest, &format!("the module {digest}"))?))).collect()
    }

    /// The body as text, or an error that calls it `name`.
    pub(crate) fn text(&mut self, digest: Digest, name: &str) -> Result<String> {
        String::from_utf8(self.bytes(digest, name)?.into())
            .map_err(|_| StoreError::Damaged(format!("{name} is not text")))
    }
}

/// Stores bodies. A stored copy that differs is replaced, so that a new run never rests on a damaged one.
pub(crate) async fn insert(connection: &mut Connection, mut rows: Vec<&BodyRow>) -> Result<()> {
    rows.sort_unstable_by_key(|row| row.hash);
    let merged = rows.chunk_by(|one, other| one.hash == other.hash).filter_map(|copies| {
        let kept = copies.iter().map(|row| row.kept).reduce(kept_by_both)?;
        let row = *copies.first()?;
        Some(if row.kept == kept { Cow::Borrowed(row) } else { Cow::Owned(BodyRow { kept, ..row.clone() }) })
    });
    let rows: Vec<_> = merged.collect();
    let on_conflict = "ON CONFLICT (hash) DO UPDATE SET size = excluded.size, zstd = excluded.zstd,
                       kept = CASE WHEN bodies.kept + excluded.kept > 2 THEN 2 ELSE bodies.kept + excluded.kept END
                       WHERE bodies.size <> excluded.size OR bodies.zstd <> excluded.zstd
                       OR (excluded.kept > 0 AND bodies.kept < 2)";
    table::insert_with(connection, &rows.iter().map(AsRef::as_ref).collect::<Vec<_>>(), on_conflict).await
}

/// The stronger of two claims. The report of two runs is kept for good, since neither knows of the other.
fn kept_by_both(one: i64, other: i64) -> i64 {
    (one + other).min(Kept::ForGood as i64)
}
