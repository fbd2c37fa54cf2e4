//! `script:` and `module:`.

use super::Checker;
use crate::{Guest, document::Node};

impl Checker<'_> {
    pub(super) fn script(&mut self, node: &Node) -> Option<Guest> {
        self.text(node).map(|source| Guest::Script(source.into()))
    }

    pub(super) fn module(&mut self, node: &Node) -> Option<Guest> {
        self.text(node).map(Guest::Module)
    }
}
