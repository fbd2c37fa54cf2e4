//! The door: whatever a person is asked to sign comes in as text, and goes on as a [`Submission`] without its signatures.
//!
//! Nothing here does I/O. No error repeats the input, since that may hold a signature.

mod canonical;
mod contents;
mod error;
mod evm;
mod fields;
mod json;
mod model;
mod paste;
mod signatures;
mod solana;
mod wrapper;

pub use error::SubmissionError;
pub use model::{Authorization, Batch, Call, EvmTransaction, SafeAction, SafeTransaction, Submission, TypedMessage};
pub use paste::{MAX_TEXT_BYTES, Pasted};
pub use signatures::holds_signature;
pub use solana::{has_durable_nonce, solana_message, unsigned_solana_transaction};
