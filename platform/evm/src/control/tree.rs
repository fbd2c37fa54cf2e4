//! The graph as lines of text.

use std::collections::BTreeSet;

use alloy::primitives::Address;
use indexmap::IndexMap;

use super::graph::{Graph, Kind};

/// Draws all that stands behind `root`. Each account is opened once.
pub(super) fn draw(graph: &Graph, root: Address) -> Vec<String> {
    let mut tree = Tree { graph, lines: Vec::new(), path: Vec::new(), opened: BTreeSet::new() };
    tree.add(root, "", "");
    tree.lines
}

struct Tree<'g> {
    graph: &'g Graph,
    lines: Vec<String>,
    path: Vec<Address>,
    opened: BTreeSet<Address>,
}

impl Tree<'_> {
    /// `lead` starts the account's own line, and `indent` each line below it.
    fn add(&mut self, address: Address, lead: &str, indent: &str) {
        let graph = self.graph;
        let is_repeat = !self.opened.insert(address);
        let mark = match graph.kind(address) {
            _ if self.path.last() == Some(&address) => " ↺ itself",
            _ if self.path.contains(&address) => " ↺ a cycle",
            Kind::Nobody => "",
            _ if is_repeat => " ↑ shown above",
            Kind::Unexamined => ", which was not examined",
            _ if graph.is_opaque(address) => ", which cannot be seen through",
            _ => "",
        };
        self.lines.push(format!("{lead}{}{mark}", graph.name(address)));
        if is_repeat {
            return;
        }
        let mut controllers = IndexMap::<Address, Vec<&str>>::new();
        graph.edges_from(address).for_each(|edge| controllers.entry(edge.to).or_default().push(&edge.relation));
        let notes = notes(graph, address);
        let mut left = notes.len() + controllers.len();
        let mut branch = || {
            left -= 1;
            let (fork, stem) = if left == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            (format!("{indent}{fork}"), format!("{indent}{stem}"))
        };
        self.path.push(address);
        for (controller, relations) in controllers {
            let (fork, stem) = branch();
            self.add(controller, &format!("{fork}{}: ", relations.join(", ")), &stem);
        }
        self.path.pop();
        self.lines.extend(notes.into_iter().map(|note| branch().0 + &note));
    }
}

fn notes(graph: &Graph, address: Address) -> Vec<String> {
    let mut notes = Vec::new();
    match graph.kind(address) {
        Kind::Key { delegate: Some(delegate) } => {
            notes.push(format!("delegate: {delegate}, whose code can act for it too"))
        }
        Kind::Timelock { is_open_to_execute: true, .. } => notes.push("EXECUTOR_ROLE: anyone".into()),
        Kind::Safe(safe) => {
            notes.extend(safe.fallback_handler.map(|handler| format!("fallback handler: {handler}")));
            notes.push(match safe.release {
                Some(release) => format!("singleton: {}, the official {release}", safe.singleton),
                None => format!("singleton: {}, not an official one, so the threshold may not bind", safe.singleton),
            });
            if !safe.has_bare_proxy {
                notes.push("its proxy does more than delegate, so the threshold may not bind".into());
            }
            if !safe.modules.is_empty() {
                notes.push("a module can act without the signers".into());
            }
        }
        _ => {}
    }
    if graph.nodes.get(&address).is_some_and(|node| node.has_unlisted_roles) {
        notes.push("it does not list its roles' members, so there may be more".into());
    }
    notes
}
