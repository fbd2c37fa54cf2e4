//! Inquest's durable storage: runs, published agents and the signed log that covers both.
//!
//! Only records are signed. Every other row indexes them, and [`Store::audit`] derives those rows again.

mod agents;
mod audit;
mod bodies;
mod entry;
mod error;
mod folder;
mod log;
mod rows;
mod runs;
mod sqlite;
mod store;
mod table;
mod writer;

pub use agents::{AgentSource, Published};
pub use audit::Audit;
pub use error::StoreError;
pub use runs::{RunFilter, RunSummary};
pub use store::{LOCAL_ACCOUNT, Store};
