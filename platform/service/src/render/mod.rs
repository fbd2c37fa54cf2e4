//! Reports and agents for people. A page is built from plain text, and escaped only when it is written.

mod agent;
mod answer;
mod escape;
mod inspection;
mod page;
mod report;

pub use escape::{escape, escape_json};
pub use page::Page;
