//! The store against real SQLite, or real PostgreSQL: `tests/run` does both.
#![cfg(test)]

mod audit;
mod concurrency;
mod fixture;
mod folder;
mod reading;
mod retention;
