//! Inquest's HTTP API. A route reads its request, calls one use case of `inquest-service`, and writes the answer.

mod admission;
mod app;
mod console;
mod download;
mod extract;
mod hosts;
mod in_process;
mod limits;
mod mcp;
mod observe;
mod openapi;
mod problem;
mod routes;
mod serve;
mod shapes;
mod worker;

pub use console::report_file;
pub use hosts::PublicHost;
pub use in_process::InProcess;
pub use mcp::serve_stdio;
pub use problem::Problem;
pub use serve::{Server, Settings};
pub use worker::Worker;
