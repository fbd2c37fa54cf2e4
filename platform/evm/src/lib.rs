//! The EVM tools, and the local executor that they and the snapshots share.

mod abi;
mod b20;
mod bytecode;
mod code_cache;
mod control;
pub mod local;
mod powers;
mod proxy;
mod standards;
mod tools;
mod trade;
mod transaction;
mod unsigned;
mod wallet;
mod words;

pub use abi::AbiFunction;
pub use tools::tools;
pub use transaction::function_name;
pub use unsigned::{MinedCall, UnsignedCall, WalletFormat};
pub use wallet::normalise_name;
