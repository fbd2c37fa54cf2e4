//! The store against real SQLite in temporary folders.
#![cfg(test)]

mod audit;
mod concurrency;
mod fixture;
mod folder;
mod reading;
