use serde::{Deserialize, Serialize};

use crate::{Digest, tree};

/// One entry of the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// What the record is of.
    pub kind: LeafKind,
    /// Keeps the public log from confirming a guess at the record.
    pub salt: Salt,
    /// The hash of the record's bytes.
    pub record: Digest,
}

/// What a leaf records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeafKind {
    /// A [`RunRecord`](crate::RunRecord).
    Run,
    /// A [`Publication`](crate::Publication).
    Publication,
    /// An [`Amendment`](crate::Amendment).
    Amendment,
    /// An [`Event`](crate::Event).
    Event,
}

/// Thirty-two random bytes, written like a digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Salt(pub Digest);

/// The operating system gave no random bytes.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the system gave no random bytes: {0}")]
pub struct EntropyError(getrandom::Error);

/// Thirty-two bytes from the operating system's generator.
pub fn random_bytes() -> Result<[u8; 32], EntropyError> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(EntropyError)?;
    Ok(bytes)
}

impl Leaf {
    /// A leaf for the record that has this hash, with a fresh salt.
    pub fn new(kind: LeafKind, record: Digest) -> Result<Self, EntropyError> {
        Ok(Self { kind, salt: Salt(Digest(random_bytes()?)), record })
    }

    /// The 32 bytes that the public log shows.
    pub fn entry(&self) -> Digest {
        Digest::of([b"inquest/", self.kind.as_str().as_bytes(), b"\n", &self.salt.0.0, &self.record.0].concat())
    }

    /// The RFC 6962 leaf hash of [`Self::entry`].
    pub fn hash(&self) -> Digest {
        tree::leaf_hash(&self.entry().0)
    }
}

impl LeafKind {
    /// Its name in the hashed entry and in the store.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Publication => "publication",
            Self::Amendment => "amendment",
            Self::Event => "event",
        }
    }

    /// The kind with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Run, Self::Publication, Self::Amendment, Self::Event].into_iter().find(|kind| kind.as_str() == name)
    }
}
