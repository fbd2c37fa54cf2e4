use std::fmt;

use serde::Serialize;

use crate::Family;

/// The one kind of read that a tool may make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    /// Reads of an EVM network.
    Evm,
    /// Reads of a Solana cluster.
    Solana,
    /// HTTPS requests to public hosts, on a run of any network.
    Web,
}

impl Capability {
    /// The networks that it reads, if it reads a chain.
    pub fn family(self) -> Option<Family> {
        match self {
            Self::Evm => Some(Family::Evm),
            Self::Solana => Some(Family::Solana),
            Self::Web => None,
        }
    }

    /// Whether it can be used on a network of this family, and with its addresses.
    pub fn suits(self, family: Family) -> bool {
        self.family().is_none_or(|own| own == family)
    }
}

impl From<Family> for Capability {
    fn from(family: Family) -> Self {
        match family {
            Family::Evm => Self::Evm,
            Family::Solana => Self::Solana,
        }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.family() {
            Some(family) => family.fmt(f),
            None => f.write_str("web"),
        }
    }
}
