//! The harness of the end-to-end tests: the binary, real nodes, a recording proxy and fixtures.
//!
//! Everything here listens on loopback and stops when it is dropped. A fault in the harness is a panic.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "a panic fails the test"
)]
#![allow(clippy::disallowed_types, reason = "the harness starts processes and opens loopback connections")]

mod agent;
mod anvil;
mod browser;
mod cluster;
mod contract;
mod corpus;
mod demo;
mod demonstration;
mod go;
mod guests;
mod home;
mod inquest;
mod llama;
mod output;
mod postgres;
mod process;
mod proxy;
mod receivers;
mod rpc;
mod served;
mod session;
mod source;
mod surfpool;
mod trace;
mod wait;
mod wire;

pub use agent::Agent;
pub use anvil::Anvil;
pub use browser::browse;
pub use cluster::{Cluster, Worker};
pub use contract::{Contract, calldata, checksummed, contract, decimal};
pub use corpus::{World, corpus, corpus_json};
pub use demo::{demo_genesis, demo_node};
pub use demonstration::{POWER_CHECKS, assert_no_faults, check_demonstration};
pub use go::verify_with_go;
pub use guests::{assert_adds_up, compile_assemblyscript, compile_rust, script_engine, shared_cache};
pub use home::Home;
pub use inquest::{Inquest, dead_url};
pub use llama::Llama;
pub use output::{Output, finding, findings, refused_rules, step, step_output};
pub use postgres::Postgres;
pub use process::workspace;
pub use proxy::{Proxy, Reply, Request, WebServer};
pub use receivers::Smtp;
pub use served::{Answer, Served};
pub use session::Session;
pub use source::{ask_source, source_error, sources, with_sources};
pub use surfpool::Surfpool;
pub use trace::{assert_same_calls, trace};
pub use wait::eventually;
pub use wire::{Loss, Wire};
