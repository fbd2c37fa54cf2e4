//! The log's keys that a node holds: one a line, oldest first, each with a word after it once it is retired.

use std::{fmt, mem, str::FromStr};

use inquest_evidence::{KeyError, SigningKey, TrustedKey, TrustedKeys, VerifyingKey};

use super::KeySource;
use crate::{Location, error::Result};

/// The keys, and the comments after the last.
#[derive(Default)]
pub(super) struct Ring(pub(super) Vec<Line>, Vec<String>);

pub(super) struct Line {
    /// The comments and empty lines above it.
    notes: Vec<String>,
    text: String,
    pub(super) public: VerifyingKey,
    /// A retired key's public half is enough to verify with.
    pub(super) private: Option<SigningKey>,
    pub(super) mark: Option<Mark>,
}

/// Why a key signs no checkpoint, even if a database that was rolled back asks for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Retired { last_size: Option<u64> },
    Leaked,
}

impl Location {
    /// The keys that this node holds and trusts, as those of the log `origin`. Creates nothing, and opens no database.
    pub fn trusted_keys(&self, origin: &str) -> Result<TrustedKeys> {
        let trust = |line: &Line| {
            let last_size = match line.mark {
                Some(Mark::Leaked) => return None,
                Some(Mark::Retired { last_size }) => last_size,
                None => None,
            };
            Some(TrustedKey { key: line.public.named(origin).unwrap_or_else(|_| line.public.clone()), last_size })
        };
        let ring = Ring::read(&self.log_key)?.unwrap_or_default();
        Ok(TrustedKeys(ring.0.iter().rev().filter_map(trust).collect()))
    }
}

impl Ring {
    pub(super) fn read(source: &KeySource) -> Result<Option<Self>> {
        source.read(str::parse)
    }

    /// The line that holds this key, under any name.
    pub(super) fn find(&self, key: &VerifyingKey) -> Option<&Line> {
        self.0.iter().find(|line| line.is(key))
    }

    /// The last key, if it can sign.
    pub(super) fn newest(&self) -> Option<&SigningKey> {
        self.0.last().filter(|line| line.mark.is_none())?.private.as_ref()
    }

    /// Makes a key, and saves the ring with it before it can sign anything.
    pub(super) fn grow(&mut self, source: &KeySource) -> Result<()> {
        self.add_new(source)?;
        source.write(&self.to_string())
    }

    /// Makes a key the last, and gives its text, which the caller must save before it signs.
    pub(super) fn add_new(&mut self, source: &KeySource) -> Result<String> {
        let text = SigningKey::generate()?;
        self.push(text.parse().map_err(|error| source.fault(error))?);
        Ok(text)
    }

    fn push(&mut self, line: Line) {
        self.0.push(Line { notes: mem::take(&mut self.1), ..line });
    }
}

impl Line {
    pub(super) fn is(&self, key: &VerifyingKey) -> bool {
        self.public.named(key.name()).is_ok_and(|named| named == *key)
    }
}

impl FromStr for Ring {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Files that were joined each bring their byte order mark.
        let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()).zip(1..);
        let mut ring = Self::default();
        for (line, number) in lines {
            if line.is_empty() || line.starts_with('#') {
                ring.1.push(line.to_owned());
            } else {
                ring.push(line.parse().map_err(|error| format!("{error} (line {number})"))?);
            }
        }
        if ring.0.is_empty() { Err("it holds no key; `inquest log new-key` makes one".into()) } else { Ok(ring) }
    }
}

impl FromStr for Line {
    type Err = KeyError;

    fn from_str(line: &str) -> Result<Self, KeyError> {
        let mut words = line.split_whitespace();
        let text = words.next().unwrap_or_default().to_owned();
        let mark = match words.collect::<Vec<_>>()[..] {
            [] => None,
            ["leaked"] => Some(Mark::Leaked),
            ["retired"] => Some(Mark::Retired { last_size: None }),
            ["retired", size] => Some(Mark::Retired { last_size: Some(size.parse().map_err(|_| KeyError::Signing)?) }),
            _ => return Err(KeyError::Signing),
        };
        let private = text.parse::<SigningKey>().ok();
        let public = match &private {
            Some(key) => key.verifying_key().clone(),
            None => text.parse().ok().filter(|_| mark.is_some()).ok_or(KeyError::Signing)?,
        };
        Ok(Self { notes: Vec::new(), text, public, private, mark })
    }
}

impl fmt::Display for Ring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |Line { text, mark, .. }: &Line| match mark {
            None => text.clone(),
            Some(Mark::Leaked) => format!("{text} leaked"),
            Some(Mark::Retired { last_size: None }) => format!("{text} retired"),
            Some(Mark::Retired { last_size: Some(size) }) => format!("{text} retired {size}"),
        };
        let lines = self.0.iter().flat_map(|line| line.notes.iter().cloned().chain([text(line)]));
        f.write_str(&lines.chain(self.1.iter().cloned()).collect::<Vec<_>>().join("\n"))
    }
}
