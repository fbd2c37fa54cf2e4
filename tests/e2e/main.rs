//! The binary against real local nodes. These tests need nothing from outside the repository but their tools.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    clippy::string_slice,
    reason = "a panic fails the test"
)]
#![allow(clippy::disallowed_types, reason = "tests start other programs")]

mod accounts;
mod ai;
mod api;
mod auditor;
mod authoring;
mod batch;
mod bulk;
mod bundles;
mod calls;
mod cluster;
mod completions;
mod console;
mod control;
mod determinism;
mod doctor;
mod effects;
mod expect;
mod fixtures;
mod forgery;
mod hostile;
mod input;
mod inspect_input;
mod inspect_solana;
mod isolation;
mod known_faults;
mod language;
mod limits;
mod log;
mod logs;
mod manual;
mod mcp;
mod networks;
mod plans;
mod powers;
mod providers;
mod proxies;
mod publishing;
mod refusals;
mod reports;
mod research;
mod sandbox;
mod scheduler;
mod scope;
mod secrets;
mod solana;
mod sources;
mod storage;
mod tokens;
mod tools;
mod traces;
mod trade;
mod trust;
mod wallets;
mod watches;
mod web;
