//! What a wallet holds and has approved, who holds a token, and what a token or a name stands for.

mod approvals;
mod asset;
mod distribution;
mod ens;
mod getters;
pub(crate) mod grants;
mod history;
mod holders;
mod holdings;
mod identity;
mod imitation;
mod spender;
mod survey;

pub(crate) use asset::{Asset, known_token};
pub use ens::normalise_name;
pub(crate) use getters::{Getters, Unread, ask_node};
pub(crate) use history::History;
use inquest_engine::Tool;
pub(crate) use spender::Spender;

pub(crate) fn tools() -> Vec<Tool> {
    vec![approvals::tool(), ens::tool(), holders::tool(), holdings::tool(), identity::tool()]
}
