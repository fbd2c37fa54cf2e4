//! The graph in one phrase or sentence.

use indexmap::IndexSet;

use super::{AccountKind, Graph, Nature};
use crate::text;

const NAMED_IN_TITLE: usize = 2;

impl<K: AccountKind> Graph<K> {
    /// An account's name and, if it is only a front, its owner's.
    pub fn describe(&self, address: K::Address) -> String {
        match self.edges_from(address).next().filter(|_| self.nature(address) == Nature::Front) {
            Some(edge) => format!("{} (owned by {})", self.name(address), self.name(edge.to)),
            None => self.name(address),
        }
    }

    /// A title that says who controls `subject`. `None` if no controller was found.
    pub fn summary(&self, subject: K::Address) -> Option<String> {
        let (nobodies, deciders): (Vec<_>, Vec<_>) =
            self.deciders(subject).into_iter().partition(|address| self.nature(*address) == Nature::Nobody);
        if deciders.is_empty() {
            return nobodies
                .first()
                .map(|nobody| format!("The only controller that it names is {}", self.name(*nobody)));
        }
        let mut names: Vec<_> = deciders.iter().take(NAMED_IN_TITLE).map(|address| self.name(*address)).collect();
        names.extend((deciders.len() > NAMED_IN_TITLE).then(|| text::count(deciders.len() - NAMED_IN_TITLE, "other")));
        let keys = self.keys().len();
        let ending = if self.nodes.keys().any(|address| *address != subject && self.is_opaque(*address)) {
            format!("; not every {} among its controllers can be seen through", K::CODE)
        } else if keys == 0 || deciders.iter().all(|address| self.nature(*address) == Nature::Key) {
            String::new()
        } else {
            format!(", with {} at the end", text::count(keys, "key"))
        };
        Some(format!("It is controlled by {}{ending}", names.join(" and ")))
    }

    /// The nearest controllers that are more than a go-between, as a proxy admin, a beacon or a vault is.
    fn deciders(&self, subject: K::Address) -> Vec<K::Address> {
        let is_go_between =
            |address| matches!(self.nature(address), Nature::Code | Nature::Front) && !self.is_opaque(address);
        let mut reached = IndexSet::from([subject]);
        let mut next = 0;
        while let Some(&address) = reached.get_index(next) {
            if address == subject || is_go_between(address) {
                reached.extend(self.edges_from(address).map(|edge| edge.to));
            }
            next += 1;
        }
        let (between, ends): (Vec<_>, Vec<_>) =
            reached.into_iter().skip(1).partition(|address| is_go_between(*address));
        // Contracts that only own each other have no end.
        if ends.is_empty() { between } else { ends }
    }
}
