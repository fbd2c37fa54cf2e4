//! The product against published vectors and recorded mainnet data, which are kept outside the repository.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    clippy::string_slice,
    reason = "a panic fails the test"
)]

mod json_path;
mod powers;
mod proofs;
mod proxies;
mod replay;
mod rpc_errors;
mod solana;
mod solana_accounts;
mod solana_transactions;
mod sources;
mod trade;
mod vectors;
mod worlds;
