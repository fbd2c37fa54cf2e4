//! The stored Merkle tree and its checkpoints.

use std::slice;

use inquest_evidence::{
    Checkpoint, Digest, Inclusion, Leaf, SigningKey, VerifyingKey,
    tile::{Tile, TileContents},
    tree::{self, Frontier, Proof, StoredHashes},
};

use crate::{
    StoreError,
    database::{Connection, Statement},
    error::Result,
    rows::{CheckpointRow, LeafRow, TreeRow},
    table::{self, Hash, Row as _},
};

/// A checkpoint, with its signature checked under the key that its row names.
pub(crate) struct Head {
    pub(crate) note: String,
    checkpoint: Checkpoint,
    signer: VerifyingKey,
}

pub(crate) fn no_checkpoint() -> StoreError {
    StoreError::Damaged("the log has no checkpoint".into())
}

pub(crate) async fn latest(connection: &mut Connection) -> Result<Option<CheckpointRow>> {
    CheckpointRow::select("ORDER BY size DESC LIMIT 1").optional(connection).await
}

/// The key that the latest checkpoint names.
pub(crate) async fn signer(connection: &mut Connection) -> Result<Option<VerifyingKey>> {
    latest(connection).await?.as_ref().map(signer_of).transpose()
}

fn signer_of(row: &CheckpointRow) -> Result<VerifyingKey> {
    row.signer
        .parse()
        .map_err(|_| StoreError::Damaged(format!("the checkpoint of size {} names no valid key", row.size)))
}

/// The checkpoint of this size, or the latest.
pub(crate) async fn checkpoint_at(connection: &mut Connection, size: Option<u64>) -> Result<Option<CheckpointRow>> {
    match size {
        Some(size) => Ok(table::fetch(connection, &[size.cast_signed()]).await?.pop()),
        None => latest(connection).await,
    }
}

pub(crate) async fn head(connection: &mut Connection) -> Result<Head> {
    head_at(connection, None).await
}

async fn head_at(connection: &mut Connection, size: Option<u64>) -> Result<Head> {
    open(checkpoint_at(connection, size).await?)
}

fn open(row: Option<CheckpointRow>) -> Result<Head> {
    let row = row.ok_or_else(no_checkpoint)?;
    let signer = signer_of(&row)?;
    let opened = Checkpoint::open(&row.note, slice::from_ref(&signer));
    let (checkpoint, _) = opened.map_err(|error| StoreError::Damaged(error.to_string()))?;
    Ok(Head { note: row.note, checkpoint, signer })
}

/// One more than the last leaf's position.
pub(crate) async fn leaf_count(connection: &mut Connection) -> Result<u64> {
    let last: Option<i64> =
        Statement::new("SELECT leaf FROM leaves ORDER BY leaf DESC LIMIT 1").value(connection).await?;
    Ok(last.map_or(0, |last| last.cast_unsigned().saturating_add(1)))
}

/// The tree to append to, and its signer. It must be the one last signed, or the next signature would vouch for a change.
pub(crate) async fn frontier(connection: &mut Connection) -> Result<(Frontier, VerifyingKey)> {
    let latest = latest(connection).await?;
    frontier_at(connection, latest).await
}

/// The same, given the latest checkpoint.
pub(crate) async fn frontier_at(
    connection: &mut Connection,
    latest: Option<CheckpointRow>,
) -> Result<(Frontier, VerifyingKey)> {
    let Head { checkpoint: Checkpoint { size, root, .. }, signer, .. } = open(latest)?;
    let frontier = Frontier::resume(size, &stored_hashes(connection, Frontier::indexes(size)).await?)?;
    if frontier.root() != root || leaf_count(connection).await? != size {
        return Err(StoreError::Damaged("the log is not the one that its latest checkpoint signs".into()));
    }
    Ok((frontier, signer))
}

/// Appends a leaf hash to `frontier`, and gives the rows to store for it.
pub(crate) fn push(frontier: &mut Frontier, leaf: Digest) -> impl Iterator<Item = TreeRow> + use<> {
    frontier.push(leaf).into_iter().map(|(node, hash)| TreeRow { node: node.cast_signed(), hash: Hash(hash) })
}

/// Signs the tree and stores the checkpoint.
pub(crate) async fn sign(connection: &mut Connection, key: &SigningKey, tree: &Frontier) -> Result<CheckpointRow> {
    let note = key.sign(tree.size(), tree.root()).map_err(StoreError::invalid)?;
    let row = CheckpointRow { size: tree.size().cast_signed(), signer: key.verifying_key().to_string(), note };
    table::insert(connection, slice::from_ref(&row)).await.map(|()| row)
}

/// Proves the leaf at `index` against the checkpoint of this size, or the latest.
pub(crate) async fn prove(connection: &mut Connection, size: Option<u64>, index: u64, leaf: Leaf) -> Result<Inclusion> {
    let Head { note, checkpoint: Checkpoint { size, root, .. }, .. } = head_at(connection, size).await?;
    let unsigned = || StoreError::Damaged(format!("leaf {index} is not in the tree that the latest checkpoint signs"));
    let proof = Proof::Inclusion { index, size };
    let hashes = proof.make(&stored_hashes(connection, proof.indexes().map_err(|_| unsigned())?).await?)?;
    if !tree::is_included(leaf.hash(), index, &hashes, size, root) {
        return Err(unsigned());
    }
    Ok(Inclusion { salt: leaf.salt, index, hashes, checkpoint: note })
}

/// A tile's bytes, if the latest checkpoint covers all of it.
pub(crate) async fn tile(connection: &mut Connection, tile: Tile) -> Result<Option<Vec<u8>>> {
    let pieces: Option<Vec<Vec<u8>>> = match tile.contents(head(connection).await?.checkpoint.size) {
        None => return Ok(None),
        Some(TileContents::Hashes(indexes)) => {
            let stored = stored_hashes(connection, indexes.clone()).await?;
            indexes.iter().map(|index| Some(stored.get(index)?.0.to_vec())).collect()
        }
        Some(TileContents::Entries(positions)) => {
            let positions: Vec<_> = positions.map(u64::cast_signed).collect();
            let rows: Vec<LeafRow> = table::fetch(connection, &positions).await?;
            let entry = |position: &i64| Some(rows.iter().find(|row| row.leaf == *position)?.to_leaf()?.entry().0);
            let with_length = |entry: [u8; 32]| [&32_u16.to_be_bytes()[..], &entry].concat();
            positions.iter().map(|position| entry(position).map(with_length)).collect()
        }
    };
    Ok(Some(pieces.ok_or_else(|| StoreError::Damaged(format!("a part of the tile {tile} is missing")))?.concat()))
}

async fn stored_hashes(connection: &mut Connection, indexes: Vec<u64>) -> Result<StoredHashes> {
    let nodes: Vec<_> = indexes.into_iter().map(u64::cast_signed).collect();
    let rows: Vec<TreeRow> = table::fetch(connection, &nodes).await?;
    Ok(rows.into_iter().map(|row| (row.node.cast_unsigned(), row.hash.0)).collect())
}
