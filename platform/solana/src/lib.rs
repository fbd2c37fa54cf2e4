//! Inquest's Solana tools.

mod account;
mod mint;
mod subject;
mod token;

use inquest_engine::Tool;

/// Every Solana tool.
pub fn tools() -> Vec<Tool> {
    vec![account::tool(), mint::tool()]
}
