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
mod releases;
mod rows;
mod runs;
mod secrets;
mod sqlite;
mod store;
mod table;
mod writer;

pub use agents::{AgentSource, Published};
pub use audit::Audit;
pub use error::StoreError;
pub use releases::{Release, Standing, Visibility};
pub use runs::{RunFilter, RunSummary};
pub use secrets::SecretEntry;
pub use store::{LOCAL_ACCOUNT, Store};
