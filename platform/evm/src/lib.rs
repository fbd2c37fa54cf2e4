//! The EVM tools, and the local executor that they and the snapshots share.

mod abi;
pub mod local;
mod tools;

pub use tools::tools;
