//! Runs contracts in this process.

mod executor;

pub use executor::{BlockContext, Message, Verdict, execute};
