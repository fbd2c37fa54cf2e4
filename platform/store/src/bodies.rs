//! Bytes stored compressed under their hash.

use std::{
    borrow::Cow,
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, LazyLock},
};

use bytes::Bytes;
use inquest_evidence::{Digest, Modules};
use quick_cache::sync::Cache;
use zstd::{
    dict::{DecoderDictionary, EncoderDictionary},
    zstd_safe::{self, CCtx, DCtx},
};

use crate::{
    StoreError,
    database::Connection,
    error::Result,
    rows::BodyRow,
    table::{self, Hash},
};

/// Half of what a column can hold. Also bounds what a damaged row can make us allocate.
const MAX_BODY_SIZE: usize = 512 << 20;

/// Text that most records and reports repeat, which makes a small one a third of the size. Stored bodies refer to it, so
/// it never changes. Those that were compressed without it decompress with it all the same.
const DICTIONARY: &[u8] = include_bytes!("../migrations/bodies.dictionary");
const LEVEL: i32 = 1;
/// How many declarations and modules are kept compressed. A module can be megabytes.
const RECURRING_BODIES: usize = 32;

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
    rows: BTreeMap<Digest, Arc<BodyRow>>,
}

/// Decompresses bodies and checks their hashes.
#[derive(Default)]
pub(crate) struct Unpacker(DCtx<'static>);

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
        let digest = Digest::of(body);
        if let Some(row) = self.rows.get_mut(&digest) {
            Arc::make_mut(row).kept = kept_by_both(row.kept, kept as i64);
        } else {
            self.rows.insert(digest, pack(body, digest, kept)?);
        }
        Ok(digest)
    }

    /// Adds a declaration or a module. Every run of its agent has the same, so it is compressed only once.
    pub(crate) fn add_recurring(&mut self, body: &[u8]) -> Result<Digest> {
        static PACKED: LazyLock<Cache<Digest, Arc<BodyRow>>> = LazyLock::new(|| Cache::new(RECURRING_BODIES));
        let digest = Digest::of(body);
        self.rows.insert(digest, PACKED.get_or_insert_with(&digest, || pack(body, digest, Kept::ForGood))?);
        Ok(digest)
    }

    pub(crate) fn finish(self) -> Vec<Arc<BodyRow>> {
        self.rows.into_values().collect()
    }
}

fn pack(body: &[u8], digest: Digest, kept: Kept) -> Result<Arc<BodyRow>> {
    static PREPARED: LazyLock<EncoderDictionary<'static>> =
        LazyLock::new(|| EncoderDictionary::copy(DICTIONARY, LEVEL));
    thread_local! {
        /// Making one costs more than compressing a small run.
        static CONTEXT: RefCell<CCtx<'static>> = RefCell::default();
    }
    if body.len() > MAX_BODY_SIZE {
        return Err(StoreError::Invalid(format!("a body has {} bytes; the limit is {MAX_BODY_SIZE}", body.len())));
    }
    let mut zstd = Vec::with_capacity(zstd_safe::compress_bound(body.len()));
    let done = CONTEXT.with_borrow_mut(|context| context.compress_using_cdict(&mut zstd, body, PREPARED.as_cdict()));
    done.map_err(|code| StoreError::invalid(zstd_safe::get_error_name(code)))?;
    zstd.shrink_to_fit();
    Ok(Arc::new(BodyRow { hash: Hash(digest), size: body.len() as i64, zstd, kept: kept as i64 }))
}

impl Unpacker {
    pub(crate) fn unpack(&mut self, row: &BodyRow) -> Result<Vec<u8>, BodyFault> {
        static PREPARED: LazyLock<DecoderDictionary<'static>> = LazyLock::new(|| DecoderDictionary::copy(DICTIONARY));
        let size = usize::try_from(row.size).ok().filter(|size| *size <= MAX_BODY_SIZE).ok_or(BodyFault::Changed)?;
        let mut body = Vec::with_capacity(size);
        self.0.decompress_using_ddict(&mut body, &row.zstd, PREPARED.as_ddict()).map_err(|_| BodyFault::Changed)?;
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
