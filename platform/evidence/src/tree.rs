//! The RFC 6962 Merkle tree.
//!
//! A store keeps the hash of every complete subtree under its `tlog` storage index. Each operation here
//! first names the indexes that it needs, so that the store can fetch them in one query.

use std::{cell::RefCell, collections::HashMap};

use tlog_tiles::{Hash, HashReader};

use crate::Digest;

/// No log grows this large, and below it the index arithmetic cannot overflow.
const MAX_SIZE: u64 = 1 << 62;

/// Stored hashes by their storage index.
pub type StoredHashes = HashMap<u64, Digest>;

/// The tree's stored hashes lack one that an operation needs, or a position lies outside the tree.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the log's tree lacks a hash that is needed")]
pub struct TreeError;

/// The right edge of a tree: all that is needed to append to it and to know its root.
#[derive(Clone, Debug, Default)]
pub struct Frontier {
    size: u64,
    /// The roots of the complete subtrees, largest first.
    peaks: Vec<Digest>,
}

/// A proof that a store can make from its hashes.
#[derive(Clone, Copy, Debug)]
pub enum Proof {
    /// That a leaf is in a tree.
    Inclusion {
        /// The leaf's position.
        index: u64,
        /// The tree's size.
        size: u64,
    },
    /// That a tree extends an earlier one.
    Consistency {
        /// The earlier size, at least 1.
        old_size: u64,
        /// The later size.
        size: u64,
    },
}

/// The hash of a leaf's bytes.
pub fn leaf_hash(entry: &[u8]) -> Digest {
    Digest(tlog_tiles::record_hash(entry).0)
}

/// Whether `proof` shows that `leaf` is at `index` in the tree of this size and root.
pub fn is_included(leaf: Digest, index: u64, proof: &[Digest], size: u64, root: Digest) -> bool {
    size < MAX_SIZE && tlog_tiles::check_record(&hashes(proof), size, Hash(root.0), index, Hash(leaf.0)).is_ok()
}

/// Whether `proof` shows that the tree of this size and root extends the old one.
pub fn is_consistent(old_size: u64, old_root: Digest, proof: &[Digest], size: u64, root: Digest) -> bool {
    size < MAX_SIZE && tlog_tiles::check_tree(&hashes(proof), size, Hash(root.0), old_size, Hash(old_root.0)).is_ok()
}

impl Frontier {
    /// The storage indexes that [`Self::resume`] needs for a tree of this size.
    pub fn indexes(size: u64) -> Vec<u64> {
        tlog_tiles::sub_tree_index(0, size, Vec::new())
    }

    /// The right edge of the stored tree of this size.
    pub fn resume(size: u64, stored: &StoredHashes) -> Result<Self, TreeError> {
        let peaks = Self::indexes(size).iter().map(|index| stored.get(index).copied()).collect::<Option<_>>();
        Ok(Self { size, peaks: peaks.ok_or(TreeError)? })
    }

    /// The number of leaves.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Appends a leaf hash, and gives the hashes to store, each with its storage index.
    pub fn push(&mut self, leaf: Digest) -> Vec<(u64, Digest)> {
        let first_index = tlog_tiles::stored_hash_index(0, self.size);
        let completed = self.peaks.split_off(self.peaks.len().saturating_sub(self.size.trailing_ones() as usize));
        let mut new_hashes = vec![leaf];
        let peak = completed.iter().rev().fold(leaf, |right, left| {
            let parent = node_hash(*left, right);
            new_hashes.push(parent);
            parent
        });
        self.peaks.push(peak);
        self.size += 1;
        (first_index..).zip(new_hashes).collect()
    }

    /// The tree's root.
    pub fn root(&self) -> Digest {
        let root = self.peaks.iter().rev().copied().reduce(|right, left| node_hash(left, right));
        root.unwrap_or(Digest(tlog_tiles::EMPTY_HASH.0))
    }
}

impl Proof {
    /// The storage indexes that [`Self::make`] needs.
    pub fn indexes(self) -> Result<Vec<u64>, TreeError> {
        let asked = RefCell::new(Vec::new());
        self.run(|index| {
            asked.borrow_mut().push(index);
            Some(Digest([0; 32]))
        })?;
        Ok(asked.into_inner())
    }

    /// The proof's hashes.
    pub fn make(self, stored: &StoredHashes) -> Result<Vec<Digest>, TreeError> {
        self.run(|index| stored.get(&index).copied())
    }

    fn run(self, look_up: impl Fn(u64) -> Option<Digest>) -> Result<Vec<Digest>, TreeError> {
        let proof = match self {
            Self::Inclusion { index, size } => tlog_tiles::prove_record(size, index, &Reader(look_up)),
            Self::Consistency { old_size, size } => tlog_tiles::prove_tree(size, old_size, &Reader(look_up)),
        };
        Ok(proof.map_err(|_| TreeError)?.into_iter().map(|hash| Digest(hash.0)).collect())
    }
}

struct Reader<F>(F);

impl<F: Fn(u64) -> Option<Digest>> HashReader for Reader<F> {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, tlog_tiles::Error> {
        let found = indexes.iter().map(|index| Some(Hash(self.0(*index)?.0))).collect::<Option<_>>();
        found.ok_or_else(|| tlog_tiles::Error::InvalidInput("a stored hash is missing".into()))
    }
}

fn node_hash(left: Digest, right: Digest) -> Digest {
    Digest(tlog_tiles::node_hash(Hash(left.0), Hash(right.0)).0)
}

fn hashes(proof: &[Digest]) -> Vec<Hash> {
    proof.iter().map(|digest| Hash(digest.0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// RFC 6962's recursive definition of the root.
    fn defined_root(leaves: &[Digest]) -> Digest {
        match leaves {
            [] => Digest::of(""),
            [leaf] => *leaf,
            _ => {
                let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
                Digest::of([&[1][..], &defined_root(left).0, &defined_root(right).0].concat())
            }
        }
    }

    #[test]
    fn a_resumed_tree_has_the_defined_roots_and_proves_its_past() {
        let leaves: Vec<_> = (0..33_u8).map(|index| leaf_hash(&[index])).collect();
        let mut stored = StoredHashes::new();
        for (before, leaf) in (0..).zip(&leaves) {
            let mut frontier = Frontier::resume(before, &stored).unwrap();
            assert_eq!(frontier.root(), defined_root(&leaves[..before as usize]));
            stored.extend(frontier.push(*leaf));
            let (size, root) = (frontier.size(), frontier.root());
            let make = |proof: Proof| {
                let fetched = proof.indexes().unwrap().into_iter().map(|index| (index, stored[&index])).collect();
                proof.make(&fetched).unwrap()
            };
            for index in 0..size {
                let proof = make(Proof::Inclusion { index, size });
                assert!(is_included(leaves[index as usize], index, &proof, size, root));
                assert!(!is_included(leaf_hash(b"other"), index, &proof, size, root));
                let proof = make(Proof::Consistency { old_size: index + 1, size });
                assert!(is_consistent(index + 1, defined_root(&leaves[..=index as usize]), &proof, size, root));
            }
        }
    }
}
