//! The graph as lines of text.

use indexmap::{IndexMap, IndexSet};

use super::{AccountKind, Graph, Nature};

impl<K: AccountKind> Graph<K> {
    /// Draws all that stands behind `root`. Each account is opened once.
    pub fn draw(&self, root: K::Address) -> Vec<String> {
        let mut tree = Tree { graph: self, lines: Vec::new(), path: Vec::new(), opened: IndexSet::new() };
        tree.add(root, "", "");
        tree.lines
    }
}

struct Tree<'g, K: AccountKind> {
    graph: &'g Graph<K>,
    lines: Vec<String>,
    path: Vec<K::Address>,
    opened: IndexSet<K::Address>,
}

impl<K: AccountKind> Tree<'_, K> {
    /// `lead` starts the account's own line, and `indent` each line below it.
    fn add(&mut self, address: K::Address, lead: &str, indent: &str) {
        let graph = self.graph;
        let is_repeat = !self.opened.insert(address);
        let mark = match graph.nature(address) {
            _ if self.path.last() == Some(&address) => " ↺ itself",
            _ if self.path.contains(&address) => " ↺ a cycle",
            Nature::Nobody => "",
            _ if is_repeat => " ↑ shown above",
            Nature::Unexamined => ", which was not examined",
            _ if graph.is_opaque(address) => ", which cannot be seen through",
            _ => "",
        };
        self.lines.push(format!("{lead}{}{mark}", graph.name(address)));
        if is_repeat {
            return;
        }
        let mut controllers = IndexMap::<K::Address, Vec<&str>>::new();
        graph.edges_from(address).for_each(|edge| controllers.entry(edge.to).or_default().push(&edge.relation));
        let mut notes = graph.kind(address).notes();
        if graph.nodes.get(&address).is_some_and(|node| node.has_unlisted_roles) {
            notes.push("it does not list its roles' members, so there may be more".into());
        }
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
