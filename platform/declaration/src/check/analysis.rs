//! `ai:`.

use super::Checker;
use crate::{Analysis, document::Node};

impl Checker<'_> {
    pub(super) fn analysis(&mut self, node: &Node) -> Option<Analysis> {
        self.text(node).map(|instructions| Analysis { instructions })
    }
}
