use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Address;

/// The addresses that a run may read, each with the reason why.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    addresses: IndexMap<Address, Origin>,
}

/// How an address came into scope.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "origin", rename_all = "snake_case")]
pub enum Origin {
    /// The user gave it.
    Input {
        /// The input's name.
        input: String,
    },
    /// The declaration lists it.
    Declared,
    /// The catalogue lists it for this network.
    Fixed,
    /// The chain returned it, or a tool derived it from what the chain returned.
    Chain {
        /// The step whose tool admitted it.
        step: String,
        /// What the address is to that tool.
        reason: String,
        /// The position in the run record of the read behind it; none if it is derived from inputs alone.
        read: Option<u32>,
    },
}

/// An address in scope, as a report shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Admission {
    /// The address.
    pub address: Address,
    /// Why it could be read.
    #[serde(flatten)]
    pub origin: Origin,
}

impl Scope {
    /// Brings an address into scope. The first reason stands.
    pub(crate) fn admit(&mut self, address: Address, origin: Origin) {
        self.addresses.entry(address).or_insert(origin);
    }

    /// Why `address` is in scope, if it is.
    pub(crate) fn origin(&self, address: &Address) -> Option<&Origin> {
        self.addresses.get(address)
    }
}
