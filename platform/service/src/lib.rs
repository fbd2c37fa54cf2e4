//! Inquest's use cases, each written once: run, verify, publish and audit. Interfaces stay thin over this crate.

mod agents;
mod config;
mod error;
mod evidence;
mod files;
mod locate;
mod names;
pub mod render;
mod run;
mod service;
mod verify;

pub use agents::{Agent, AgentSummary, AgentView};
pub use error::{ErrorCode, ServiceError};
pub use inquest_store::{Audit, Published, RunFilter, RunSummary};
pub use locate::{NodeChoice, Whereabouts};
pub use run::Stage;
pub use service::{Service, engine};
pub use verify::{Verification, verify};
