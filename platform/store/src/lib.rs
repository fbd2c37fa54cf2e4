//! Inquest's durable storage: runs, published agents and the signed log that covers both.
//!
//! Only records are signed. Every other row indexes them, and [`Store::audit`] derives those rows again.

mod accounts;
mod agents;
mod audit;
mod bodies;
mod credits;
mod database;
mod entry;
mod error;
mod events;
mod folder;
mod health;
mod jobs;
mod keys;
mod location;
mod log;
mod paces;
mod plans;
mod queue;
mod releases;
mod retention;
mod rows;
mod runs;
mod search;
mod secrets;
mod sessions;
mod shares;
mod store;
mod table;
mod transfer;
mod watches;
mod writer;

pub use accounts::{AccountChange, GUEST_ACCOUNT, NewKey, StoredAccount, StoredKey};
pub use agents::{AgentSource, Published};
pub use audit::{Audit, CreditTotals};
pub use credits::{MAX_CREDITS, Movement, Reservation, StoredQuote};
pub use database::Schema;
pub use error::StoreError;
pub use health::Health;
pub use jobs::{Ending, Idempotency, Job, StoredJob};
pub use keys::{KeySource, Rotated, new_secrets_key, save_key};
pub use location::{DatabaseUrl, Location};
pub use paces::Paces;
pub use plans::PlanWrite;
pub use queue::{Advance, Claim, Listener, News, Queue, Turn, Waiting};
pub use releases::{Release, Standing, Visibility};
pub use retention::{Expiry, Hold, HoldChange, RemainingItem, Remains};
pub use search::{Found, Position, Search, StoredItem, StoredRefusal, StoredRun};
pub use secrets::SecretEntry;
pub use shares::Share;
pub use store::{LOCAL_ACCOUNT, Store};
pub use transfer::{Copied, Restore};
pub use watches::{Attempted, Challenge, NewDelivery, StoredDelivery, StoredDestination, StoredWatch, TickEnd};
