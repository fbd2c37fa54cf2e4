//! Several servers and workers on one PostgreSQL database.

mod log;

mod limits;
mod deployment;
mod chaos;
mod workers;
