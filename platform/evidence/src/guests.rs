use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::Digest;

/// WebAssembly files, by their hashes.
pub type Modules = BTreeMap<Digest, Bytes>;

/// What a replay needs to know of a run's scripts, modules and transforms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestRecord {
    /// The declaration's modules, and the script engine if a script ran.
    pub modules: BTreeSet<Digest>,
    /// The calls that ended as they might not on another machine, by their position among the run's calls, from 0.
    pub stops: BTreeMap<u32, GuestStop>,
    /// The position of the first transform, from 0, for which no time was left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transforms_stopped_at: Option<u32>,
}

/// What stopped a call from outside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuestStop {
    /// The clock.
    Time,
    /// This fault of the machine.
    Host(String),
}

impl GuestRecord {
    /// Whether there is nothing to know.
    pub fn is_empty(&self) -> bool {
        self.modules.is_empty() && self.stops.is_empty() && self.transforms_stopped_at.is_none()
    }
}

/// The hashes of the modules that a canonical declaration pins.
pub fn pinned_modules(canonical: &str) -> BTreeSet<Digest> {
    #[derive(Deserialize)]
    struct Pins {
        modules: BTreeMap<String, Digest>,
    }
    serde_json::from_str(canonical).map(|Pins { modules }| modules.into_values().collect()).unwrap_or_default()
}
