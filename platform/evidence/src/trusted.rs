//! The keys of one log, as its operator hands them out.

use std::{fmt, str::FromStr};

use crate::{Checkpoint, CheckpointError, KeyError, VerifyingKey};

/// A key that is trusted, for good or up to its retirement. Written `KEY` or `KEY@SIZE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrustedKey {
    /// The key.
    pub key: VerifyingKey,
    /// The size of the last checkpoint that it signed.
    pub last_size: Option<u64>,
}

/// The keys that somebody trusts, newest first. Written with commas between them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrustedKeys(pub Vec<TrustedKey>);

impl TrustedKeys {
    /// Reads a signed checkpoint, if one of the keys signed it before it was retired, and gives that key.
    pub fn open(&self, note: &str) -> Result<(Checkpoint, VerifyingKey), CheckpointError> {
        let keys: Vec<_> = self.0.iter().map(|trusted| trusted.key.clone()).collect();
        let (checkpoint, key) = Checkpoint::open(note, &keys)?;
        let ends = self.0.iter().filter(|trusted| trusted.key == *key).filter_map(|trusted| trusted.last_size);
        match ends.min() {
            Some(last_size) if checkpoint.size > last_size => Err(CheckpointError::Retired { last_size }),
            _ => Ok((checkpoint, key.clone())),
        }
    }

    /// Whether `key` is trusted only up to its retirement.
    pub fn is_retired(&self, key: &VerifyingKey) -> bool {
        self.0.iter().any(|trusted| trusted.key == *key && trusted.last_size.is_some())
    }
}

impl From<VerifyingKey> for TrustedKeys {
    fn from(key: VerifyingKey) -> Self {
        Self(vec![TrustedKey { key, last_size: None }])
    }
}

impl FromStr for TrustedKeys {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let parse = |text: &str| {
            let (key, size) = text.split_once('@').map_or((text, None), |(key, size)| (key, Some(size)));
            let last_size = size.map(|size| size.trim().parse()).transpose().map_err(|_| KeyError::Verifying)?;
            Ok(TrustedKey { key: key.parse()?, last_size })
        };
        text.trim().split([',', '\n']).map(parse).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for TrustedKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |TrustedKey { key, last_size }: &TrustedKey| match last_size {
            Some(size) => format!("{key}@{size}"),
            None => key.to_string(),
        };
        f.write_str(&self.0.iter().map(text).collect::<Vec<_>>().join(","))
    }
}
