//! The tools that read web sources.

mod adapters;
mod json;
mod request;

use inquest_engine::Tool;

pub use self::{
    adapters::{PairLink, SafeLink},
    request::WebChange,
};

/// Every web tool.
pub fn tools() -> Vec<Tool> {
    [vec![request::tool()], adapters::tools()].concat()
}
