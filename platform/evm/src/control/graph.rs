//! Who controls whom.

use alloy::primitives::{Address, U256};
use indexmap::{IndexMap, IndexSet};
use inquest_engine::text;
use serde_json::{Value, json};

use super::safe::Safe;

/// Accounts, and the say that one has over another.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    /// Nearest first.
    pub(super) nodes: IndexMap<Address, Node>,
    pub(super) edges: IndexSet<Edge>,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    /// Whether it has a role table that does not list its members.
    pub(super) has_unlisted_roles: bool,
    /// Whether it has more members than are followed.
    pub(super) is_cut: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// An address for which no key can be found.
    Nobody,
    /// An address with no code, or with an EIP-7702 delegate.
    Key {
        delegate: Option<Address>,
    },
    Safe(Safe),
    Timelock {
        seconds: U256,
        is_open_to_execute: bool,
    },
    ProxyAdmin,
    Contract,
    /// Beyond the walk's bounds, or not readable.
    Unexamined,
}

/// `to` is the `relation` of `from`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Edge {
    pub(super) from: Address,
    pub(super) to: Address,
    pub(super) relation: String,
}

impl From<Kind> for Node {
    fn from(kind: Kind) -> Self {
        Self { kind, has_unlisted_roles: false, is_cut: false }
    }
}

impl Graph {
    /// A phrase for a sentence, such as "the 2-of-3 Safe 0x…".
    pub(crate) fn describe(&self, address: Address) -> String {
        let owner = self.edges_from(address).next().filter(|_| matches!(self.kind(address), Kind::ProxyAdmin));
        match owner {
            Some(edge) => format!("{} (owned by {})", self.name(address), self.name(edge.to)),
            None => self.name(address),
        }
    }

    /// The same, without what stands behind it.
    pub(super) fn name(&self, address: Address) -> String {
        match self.kind(address) {
            Kind::Nobody => format!("nobody ({address})"),
            Kind::Key { delegate: None } => format!("the key {address}"),
            Kind::Key { delegate: Some(_) } => format!("the key {address} (with an EIP-7702 delegate)"),
            Kind::Safe(safe) => {
                let caveat = if safe.is_official() { "" } else { " (unofficial code)" };
                format!("the {}-of-{} Safe {address}{caveat}", safe.threshold, safe.owner_count)
            }
            Kind::Timelock { seconds, .. } => format!("the timelock {address} ({})", duration(*seconds)),
            Kind::ProxyAdmin => format!("the proxy admin {address}"),
            Kind::Contract => format!("the contract {address}"),
            Kind::Unexamined => format!("the address {address}"),
        }
    }

    pub(super) fn kind(&self, address: Address) -> &Kind {
        self.nodes.get(&address).map_or(&Kind::Unexamined, |node| &node.kind)
    }

    pub(super) fn link(&mut self, from: Address, relation: impl Into<String>, to: Address) {
        self.edges.insert(Edge { from, to, relation: relation.into() });
    }

    pub(super) fn edges_from(&self, address: Address) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(move |edge| edge.from == address)
    }

    /// Whether it is a contract behind which no other account was found.
    pub(super) fn is_opaque(&self, address: Address) -> bool {
        matches!(self.kind(address), Kind::Contract | Kind::ProxyAdmin | Kind::Timelock { .. })
            && self.edges_from(address).all(|edge| edge.to == address)
    }

    pub(super) fn keys(&self) -> Vec<String> {
        let keys = self.nodes.iter().filter(|(_, node)| matches!(node.kind, Kind::Key { .. }));
        keys.map(|(address, _)| address.to_string()).collect()
    }

    pub(super) fn to_json(&self) -> Value {
        let nodes = self.nodes.iter().map(|(address, node)| {
            let (kind, more) = match &node.kind {
                Kind::Nobody => ("nobody", Value::Null),
                Kind::Key { delegate } => ("key", json!({ "delegate": delegate.map(|code| code.to_string()) })),
                Kind::Safe(safe) => ("safe", safe.to_json()),
                Kind::Timelock { seconds, is_open_to_execute } => {
                    ("timelock", json!({ "delay": seconds.to_string(), "anyone_can_execute": is_open_to_execute }))
                }
                Kind::ProxyAdmin => ("proxy-admin", Value::Null),
                Kind::Contract => ("contract", Value::Null),
                Kind::Unexamined => ("unexamined", Value::Null),
            };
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
}

/// In the largest unit that gives it exactly.
fn duration(seconds: U256) -> String {
    let Ok(seconds) = usize::try_from(seconds) else { return format!("{} seconds", text::amount(seconds, 0)) };
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds % length == 0).unwrap_or((1, "second"));
    if seconds == 0 { "no delay".into() } else { text::count(seconds / length, unit) }
}
