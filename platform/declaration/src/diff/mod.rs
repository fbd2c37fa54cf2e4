//! What changed between two declarations, and whether the later one may do more.

mod document;
mod permissions;

use serde::Serialize;

pub use self::{
    document::Change,
    permissions::{PermissionChange, PermissionKind},
};
use crate::Declaration;

/// How one declaration differs from another.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    /// Whether any permission is new or larger.
    pub widened: bool,
    /// The permissions that differ, as they take effect: with their defaults, and with what the steps imply.
    pub permissions: Vec<PermissionChange>,
    /// Every other difference.
    pub changes: Vec<Change>,
}

impl Declaration {
    /// What changes on the way from this declaration to a `later` one.
    pub fn diff(&self, later: &Self) -> Diff {
        let permissions = permissions::compare(self, later);
        let widened = permissions.iter().any(|change| change.widens);
        Diff { widened, permissions, changes: document::compare(&self.canonical, &later.canonical) }
    }
}
