//! Reports and agents for people. A page is built from plain text, and escaped only when it is written.

mod agent;
mod analysis;
mod answer;
mod authoring;
mod citations;
mod doctor;
mod escape;
mod inspection;
pub mod outline;
mod page;
mod plan;
mod report;

pub(crate) use analysis::summary as analysis_summary;
pub use escape::{escape, escape_json};
pub(crate) use escape::{escape_cell, is_hidden};
pub use page::Page;
