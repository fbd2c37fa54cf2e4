//! Who controls whom, on any chain: the graph, its data, and its words.

mod summary;
mod tree;

use std::{fmt::Display, hash::Hash};

use indexmap::{IndexMap, IndexSet};
use inquest_gateway::Citations;
use serde_json::{Value, json};

use crate::StepError;

/// A token, its proxy admin, a timelock, a Safe, a Safe among its signers and a key take five steps.
pub const MAX_DEPTH: usize = 8;
/// The most accounts that one walk examines.
pub const MAX_NODES: usize = 64;

/// The kinds of account that a family of chains has.
pub trait AccountKind: Sized + 'static {
    /// The family's address.
    type Address: Copy + Eq + Hash + Display;
    /// The family's word for an account that code runs.
    const CODE: &'static str;
    /// An account beyond the walk's bounds, or not readable.
    const UNEXAMINED: &'static Self;

    /// How the graph treats it.
    fn nature(&self) -> Nature;
    /// A phrase for a sentence, such as "the 2-of-3 Safe 0x…".
    fn name(&self, address: Self::Address) -> String;
    /// Its `kind` in data, and an object with any further fields.
    fn data(&self) -> (&'static str, Value);
    /// Lines that the tree shows under it.
    fn notes(&self) -> Vec<String>;
}

/// What an account does with a say that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Nothing: no key can be found for it.
    Nobody,
    /// One private key decides.
    Key,
    /// Its signers decide together.
    Multisig,
    /// Its controllers decide, and then have to wait.
    Timelock,
    /// It only stands for its one owner.
    Front,
    /// Its code decides, which may obey its controllers.
    Code,
    /// Unknown.
    Unexamined,
}

/// Accounts, and the say that one has over another.
#[derive(Clone, Debug)]
pub struct Graph<K: AccountKind> {
    /// Nearest first.
    pub nodes: IndexMap<K::Address, Node<K>>,
    /// In the order found.
    pub edges: IndexSet<Edge<K::Address>>,
}

/// One account.
#[derive(Clone, Debug)]
pub struct Node<K> {
    /// What it is.
    pub kind: K,
    /// Whether it has a role table that does not list its members.
    pub has_unlisted_roles: bool,
    /// Whether it has more members than are followed.
    pub is_cut: bool,
}

/// `to` is the `relation` of `from`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edge<A> {
    /// The controlled account.
    pub from: A,
    /// Its controller.
    pub to: A,
    /// A noun, such as "owner".
    pub relation: String,
}

impl<K> From<K> for Node<K> {
    fn from(kind: K) -> Self {
        Self { kind, has_unlisted_roles: false, is_cut: false }
    }
}

impl<K: AccountKind> Default for Graph<K> {
    fn default() -> Self {
        Self { nodes: IndexMap::new(), edges: IndexSet::new() }
    }
}

impl<K: AccountKind> Graph<K> {
    /// What an account is.
    pub fn kind(&self, address: K::Address) -> &K {
        self.nodes.get(&address).map_or(K::UNEXAMINED, |node| &node.kind)
    }

    /// A phrase for a sentence, without what stands behind the account.
    pub fn name(&self, address: K::Address) -> String {
        self.kind(address).name(address)
    }

    /// Records that `to` is the `relation` of `from`.
    pub fn link(&mut self, from: K::Address, relation: impl Into<String>, to: K::Address) {
        self.edges.insert(Edge { from, to, relation: relation.into() });
    }

    /// The ways to an account's controllers.
    pub fn edges_from(&self, address: K::Address) -> impl Iterator<Item = &Edge<K::Address>> {
        self.edges.iter().filter(move |edge| edge.from == address)
    }

    /// The keys at the end.
    pub fn keys(&self) -> Vec<String> {
        let keys = self.nodes.iter().filter(|(_, node)| node.kind.nature() == Nature::Key);
        keys.map(|(address, _)| address.to_string()).collect()
    }

    /// The `data` of a finding about control.
    pub fn to_json(&self) -> Value {
        let nodes = self.nodes.iter().map(|(address, node)| {
            let (kind, more) = node.kind.data();
            let always = [
                ("address", json!(address.to_string())),
                ("kind", json!(kind)),
                ("is_opaque", json!(self.is_opaque(*address))),
                ("has_unlisted_roles", json!(node.has_unlisted_roles)),
            ];
            let more = more.as_object().cloned().unwrap_or_default();
            always.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(more).collect::<Value>()
        });
        let edges = self.edges.iter().map(
            |Edge { from, to, relation }| json!({ "from": from.to_string(), "to": to.to_string(), "relation": relation }),
        );
        json!({ "nodes": nodes.collect::<Vec<_>>(), "edges": edges.collect::<Vec<_>>(), "keys": self.keys() })
    }

    fn nature(&self, address: K::Address) -> Nature {
        self.kind(address).nature()
    }

    /// Whether it is code behind which no other account was found.
    fn is_opaque(&self, address: K::Address) -> bool {
        matches!(self.nature(address), Nature::Code | Nature::Front | Nature::Timelock)
            && self.edges_from(address).all(|edge| edge.to == address)
    }
}

/// Why a walk that met its bounds is incomplete.
pub fn out_of_bounds(cites: &Citations) -> StepError {
    let reason = format!(
        "it goes beyond what one report follows: {MAX_DEPTH} steps, {MAX_NODES} accounts, \
         and the first members of each list"
    );
    StepError::citing(reason, cites.clone())
}
