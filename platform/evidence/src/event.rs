use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What the log holds for an administrative act, such as a grant or an approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// What happened, such as `key.revoked`.
    pub kind: String,
    /// Whose object it happened to.
    pub account: String,
    /// That object's id.
    pub subject: String,
    /// Who did it.
    pub actor: Actor,
    /// What else its kind records.
    pub details: Value,
    /// When.
    pub made_at: Timestamp,
}

/// Who did something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    /// Their account.
    pub account: String,
    /// The id of their key. `None` at the data folder's own terminal, and for background work.
    pub key: Option<String>,
}
