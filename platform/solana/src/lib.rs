//! Inquest's Solana tools.

mod account;
mod control;
mod history;
mod holders;
mod lookup;
mod market;
mod metaplex;
mod mint;
mod program;
mod squads;
mod subject;
mod token;
mod transaction;
mod transfer;
mod wallet;

use inquest_engine::Tool;

/// Every Solana tool.
pub fn tools() -> Vec<Tool> {
    vec![
        account::tool(),
        mint::tool(),
        holders::tool(),
        transfer::tool(),
        market::tool(),
        market::subject_pool::tool(),
        program::tool(),
        wallet::tool(),
        control::tool(),
        transaction::tool(),
    ]
}
