//! Follows owners, admins, beacons and roles to the keys at the end.

mod graph;
mod nobody;
mod roles;
pub(crate) mod safe;
mod tool;
mod walk;

use alloy::primitives::Address;
use inquest_engine::Tool;

pub(crate) use self::{
    graph::Graph,
    nobody::{BURN_ADDRESSES, is_nobody},
    roles::name as role_name,
    walk::posts,
};
use crate::local::Lab;

pub(crate) fn tools() -> Vec<Tool> {
    vec![tool::tool()]
}

/// Finds what each root is and who controls it, as far as state alone shows.
pub(crate) fn walk(lab: &mut Lab<'_>, roots: &[Address]) -> Graph {
    walk::walk(lab, roots, &roles::Grants::new())
}
