//! Several servers and workers on one PostgreSQL database.

mod chaos;
mod deployment;
mod limits;
mod log;
mod workers;
