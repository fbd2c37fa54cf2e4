//! Evidence: items, run records, the signed Merkle log and bundles.
//!
//! A checkpoint signs a tree, a leaf of the tree commits to a record, and the record commits to a
//! declaration, a report and every reply. So one signature covers everything that a run saw and said.

mod bundle;
mod checkpoint;
mod digest;
mod event;
mod guests;
mod handover;
mod item;
mod leaf;
mod record;
pub mod tile;
pub mod tree;
mod trusted;

pub use bundle::{BUNDLE_FORMAT, Bundle, BundleError, Inclusion, IntactRun};
pub use checkpoint::{Checkpoint, CheckpointError, KeyError, SigningKey, VerifyingKey};
pub use digest::{Digest, DigestError};
pub use event::{Actor, Event};
pub use guests::{GuestRecord, GuestStop, Modules, pinned_modules};
pub use handover::{Handover, RotationReason};
pub use item::{Item, ItemHeader, ItemId};
pub use leaf::{EntropyError, Leaf, LeafKind, Salt, random_bytes};
pub use record::{
    AgentId, Amendment, AmendmentKind, Delivery, Pin, PinnedBlock, Publication, ReadEntry, RunId, RunRecord, SealedRun,
    Status, StepRefusal,
};
pub use trusted::{TrustedKey, TrustedKeys};
